package main

import (
	"context"
	"fmt"
	"log/slog"
	"path/filepath"
	"sync"

	"github.com/redis/go-redis/v9"

	"github.com/weir/weir/bench/internal/rig"
	"github.com/weir/weir/e2e"
	"github.com/weir/weir/internal/accounts"
	"github.com/weir/weir/internal/rules"
)

const issuers = 2000

// fill issues keys as the admin API does, into a stopped node's folder or, if there is a client, into Redis.
func fill(r *rig.Run, w *e2e.Weir, client redis.UniversalClient, count int) (keys []string) {
	options := accounts.Options{Dir: filepath.Join(w.Dir, "weir-data"), Redis: client, Prefix: "weir:", Log: slog.Default()}
	store := accounts.New(options)
	store.Configure(rules.Config{Keys: &rules.KeyOptions{}})
	keys = make([]string, count)
	var issuing sync.WaitGroup
	for first := range issuers {
		issuing.Go(func() {
			for i := first; i < count; i += issuers {
				order := accounts.Order{Account: fmt.Sprint("customer-", i%*accountCount), Plan: "pro"}
				issued, err := store.Issue(context.Background(), order)
				r.Check(err)
				keys[i] = issued.Secret
			}
		})
	}
	issuing.Wait()
	return keys
}
