// Command results measures how soon after a draw its results are on every receipt, on both databases.
package main

import (
	"bytes"
	"encoding/csv"
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/weir/weir/bench/internal/rig"
	"github.com/weir/weir/e2e"
)

var (
	engines = flag.String("engines", "sqlite,postgres", "any of sqlite, postgres and pgbouncer")
	rows    = flag.Int("rows", 1_400_000, "registrations")
	winners = flag.Int("winners", 50_000, "and as many on the reserve list")
	samples = flag.Int("samples", 1000, "receipts to compare with results.csv")
)

const settings = `    order: draw
sms: {http: {url: "%s/?to={to}&text={text}"}, regions: [DZ], rate: 50/1s, daily_budget: 100000}`

func main() {
	flag.Parse()
	gateway := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer gateway.Close()
	rig.Main(func(r *rig.Run) {
		rig.Header("database", "seal", "from `draw run` to every receipt", "target", "a receipt meanwhile")
		for engine := range strings.SplitSeq(*engines, ",") {
			r.Scope(func() {
				b := &bench{r, engine, r.StartFilled(engine, *rows, fmt.Sprintf(settings, gateway.URL))}
				b.measure()
			})
		}
	})
}

type bench struct {
	*rig.Run
	engine string
	weir   *e2e.Weir
}

func (b *bench) command(args ...string) (output []byte, took time.Duration, err error) {
	cmd := exec.Command(e2e.WeirBinary(b), args...)
	cmd.Dir = b.weir.Dir
	started := time.Now()
	output, err = cmd.CombinedOutput()
	return output, time.Since(started), err
}

// seal returns once the time of the draw has come. That must be later than the seal, however long it takes.
func (b *bench) seal() time.Duration {
	places := strconv.Itoa(*winners)
	for notice := 2*time.Second + time.Duration(*rows)*10*time.Microsecond; ; notice *= 2 {
		at := time.Now().Add(notice)
		output, took, err := b.command("draw", "seal", "housing", "--winners", places, "--reserve", places,
			"--ceremony", "dice", "--at", at.Format(time.RFC3339))
		if err == nil {
			time.Sleep(time.Until(at))
			return took
		}
		if !bytes.Contains(output, []byte("not in the future")) {
			b.Fatalf("%s", output)
		}
	}
}

// One commit shows every result, and the command returns after it. So its time is that of the last receipt.
func (b *bench) measure() {
	sealing := b.seal()
	output, running, err := b.command("draw", "run", "housing", "--randomness", "4166253124",
		"--accept-by", "2090-01-01T00:00:00Z")
	if err != nil {
		b.Fatalf("%s", output)
	}
	rig.Row(b.engine, fmt.Sprintf("%.1f s", sealing.Seconds()), fmt.Sprintf("%.1f s", running.Seconds()), "60 s",
		fmt.Sprintf("%.1f ms", b.checkReceipts().Seconds()*1000))
}

// checkReceipts returns the mean time of a receipt, while the SMS are being queued.
func (b *bench) checkReceipts() time.Duration {
	text, err := os.ReadFile(filepath.Join(b.weir.Dir, "draw", "results.csv"))
	b.Check(err)
	lines := bytes.Split(bytes.TrimSpace(text), []byte("\n"))[1:]
	if len(lines) != *rows {
		b.Fatalf("%d were ranked", len(lines))
	}
	random := rand.New(rand.NewPCG(1, 2))
	started := time.Now()
	for range *samples {
		row, err := csv.NewReader(bytes.NewReader(lines[random.IntN(len(lines))])).Read()
		b.Check(err)
		receipt := e2e.SendBy(http.DefaultClient, "GET", b.weir.URL+"/_weir/forms/housing/"+row[1], "")
		if receipt.Field("result") != row[4] {
			b.Fatalf("results.csv has %v, and the receipt is %v", row, receipt)
		}
	}
	return time.Since(started) / time.Duration(*samples)
}
