package redisstore_test

import (
	"crypto/rand"
	"log/slog"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/testenv"
	"github.com/weir/weir/redisstore"
	"github.com/weir/weir/storetest"
)

func TestCallersOwnClient(t *testing.T) {
	t.Parallel()
	server := testenv.StartRedis(t)
	options := weir.Must(redis.ParseURL(server.URL()))
	options.ReadTimeout = -1 // it would wait for ever
	client := redis.NewClient(options)
	defer client.Close()

	storetest.Run(t, func(t *testing.T, clock func() time.Time) weir.Store {
		store := weir.Must(redisstore.New(client, redisstore.Options{
			Prefix: rand.Text(), Clock: clock, Timeout: time.Minute, OnFailure: weir.FailClosed,
		}))
		t.Cleanup(func() { _ = store.Close() })
		return store
	})
	if err := client.Ping(t.Context()).Err(); err != nil {
		t.Fatalf("after its stores were closed: %v", err)
	}

	quiet := slog.New(slog.DiscardHandler)
	store := weir.Must(redisstore.New(client, redisstore.Options{Timeout: shortTimeout, Logger: quiet}))
	defer store.Close()
	awaitUp(t, store)
	l := limiterOn(store, yearly("a", 10, weir.FixedWindow))
	server.Signal(syscall.SIGSTOP)
	passed := admitted(t, l, "k", 1)
	server.Signal(syscall.SIGCONT)
	awaitUp(t, store)
	if left := remaining(t, l, "k"); passed != 1 || left != 9 {
		t.Errorf("while Redis was frozen %d passed, which left %d", passed, left)
	}
}

func TestNewSaysWhatItCannotUse(t *testing.T) {
	cluster := redis.NewClusterClient(&redis.ClusterOptions{})
	defer cluster.Close()
	for want, options := range map[string]redisstore.Options{
		"ContextTimeoutEnabled": {}, "leave out URL": {URL: "redis://127.0.0.1"}, "braces": {Prefix: "{a}"},
	} {
		if _, err := redisstore.New(cluster, options); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
