// Command mailer shows a paced pool: 10,000 emails at 5 a second. It prints each
// one where a real program would send it. Ctrl-C stops it, and it says what is left.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"time"

	"github.com/weir/weir"
)

func main() {
	count := flag.Int("count", 10_000, "emails to send")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()

	queued, failed := 0, 0
	pool := weir.NewPool(ctx, weir.PoolOptions[string]{
		Workers: 4,
		Queue:   100,
		Limiter: weir.Must(weir.New(weir.Limit{Count: 5, Period: time.Second, Burst: 1})),
		OnError: func(string, error) { failed++ },
	}, send)
	for queued < *count && pool.Submit(ctx, fmt.Sprintf("user-%d@example.org", queued)) == nil {
		queued++
	}
	if err := pool.Wait(); err != nil {
		fmt.Println("stopped:", err)
	}
	fmt.Printf("%d sent, %d left\n", queued-failed, *count-queued+failed)
}

func send(_ context.Context, to string) error {
	_, err := fmt.Println(time.Now().Format("15:04:05.000"), to)
	return err
}
