package store

import (
	"fmt"
	"log/slog"
	"maps"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"pgregory.net/rapid"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/keyring"
	"github.com/weir/weir/internal/testenv"
)

func TestNodesPutBackWhatRedisLosesButNothingRemoved(t *testing.T) {
	client := redis.NewClient(&redis.Options{Addr: testenv.StartRedis(t).Addr})
	defer client.Close()
	start := func(dir string, secrets ...string) Store {
		return Mirrored(MirrorOptions{Client: client, Ring: secrets, Dir: dir, Log: slog.New(slog.DiscardHandler)})
	}
	names := func(s Store) string {
		return fmt.Sprint(slices.Sorted(maps.Keys(weir.Must(s.All(t.Context(), "staff")))))
	}
	put := func(s Store, name string, value []byte) {
		if err := s.Put(t.Context(), "staff", name, value); err != nil {
			t.Fatal(err)
		}
	}
	current, stale := t.TempDir(), t.TempDir()
	put(InRedis(client, "", keyring.Keyring{"s"}), "bare", []byte("true"))
	put(start(current, "s"), "kept", []byte(`{"a":1}`))
	put(start(current, "s"), "ended", []byte(`{"until":"2001-01-01T00:00:00Z"}`))
	put(start(stale, "s"), "removed", []byte(`{"a":2}`))
	put(start(current, "s"), "removed", nil)

	for _, order := range [][]string{{stale, current}, {current, stale}} {
		client.FlushAll(t.Context())
		for _, dir := range order {
			copied := t.TempDir()
			_ = os.CopyFS(copied, os.DirFS(dir))
			names(start(copied, "s"))
		}
		if got := names(start("", "s")); got != "[bare kept]" {
			t.Errorf("a new node finds %s", got)
		}
	}

	client.FlushAll(t.Context())
	node := start(current, "s")
	for _, name := range []string{"kept", "removed", "kept", "never"} {
		if value := weir.Must(node.Get(t.Context(), "staff", name)); (value != nil) != (name == "kept") {
			t.Errorf("%s is %s", name, value)
		}
	}

	put(start("", "other"), "kept", nil)
	if got := names(start(current, "s")); got != "[bare]" {
		t.Errorf("after a removal under another secret there are %s", got)
	}
}

func TestCopiesAgreeWhateverTheOrderOfChanges(t *testing.T) {
	anyChange := rapid.Custom(func(t *rapid.T) versioned {
		value := rapid.SampledFrom([][]byte{nil, []byte("1"), []byte("2")}).Draw(t, "value")
		return versioned{Version: rapid.Int64Range(1, 3).Draw(t, "version"), Value: value}
	})
	after := func(changes []versioned) versioned {
		all := versions{}
		for _, change := range changes {
			all.merge(versions{"a": change})
		}
		return all["a"]
	}
	rapid.Check(t, func(t *rapid.T) {
		changes := rapid.SliceOf(anyChange).Draw(t, "changes")
		one, other := after(changes), after(rapid.Permutation(changes).Draw(t, "shuffled"))
		isItsRemoval := func(v versioned) bool { return v.Version == one.Version && v.Value == nil }
		if fmt.Sprint(one) != fmt.Sprint(other) || (one.Value != nil && slices.ContainsFunc(changes, isItsRemoval)) {
			t.Fatalf("%v and %v", one, other)
		}
	})
}

func TestOnlyTheOldestRemovalsAreForgotten(t *testing.T) {
	all := versions{"live": {Version: 1, Value: []byte("1"), Until: time.Now().Add(time.Hour)}}
	for i := range int64(maxRemovals + 1) {
		all[fmt.Sprint(i)] = versioned{Version: 2 + i}
	}
	all.prune()
	if len(all) != maxRemovals+1 || all["0"].Version != 0 || all["live"].Value == nil {
		t.Errorf("%d are left, with %v and %v", len(all), all["0"], all["live"])
	}
}
