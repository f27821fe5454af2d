package redisstore_test

import (
	"crypto/rand"
	"fmt"
	"log/slog"
	mathrand "math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/testenv"
	"github.com/weir/weir/redisstore"
	"github.com/weir/weir/storetest"
)

// open fails closed unless told otherwise, so that no fallback can hide a fault.
func open(t *testing.T, options redisstore.Options) *redisstore.Store {
	t.Helper()
	if options.Timeout == 0 {
		options.Timeout, options.OnFailure = 30*time.Second, weir.FailClosed
	}
	if options.Logger == nil {
		options.Logger = slog.New(slog.DiscardHandler)
	}
	store := weir.Must(redisstore.Open(options))
	t.Cleanup(func() { _ = store.Close() })
	return store
}

func limiterOn(store weir.Store, limit weir.Limit) *weir.Limiter {
	return weir.Must(weir.New(limit, weir.WithStore(store)))
}

func TestConforms(t *testing.T) {
	for name, start := range map[string]func(*testing.T) redisstore.Options{
		"redis": func(t *testing.T) redisstore.Options { return redisstore.Options{URL: testenv.StartRedis(t).URL()} },
		"valkey": func(t *testing.T) redisstore.Options {
			return redisstore.Options{URL: testenv.StartRedisProgram(t, "valkey-server").URL(), AlwaysAsk: true}
		},
		"cluster": func(t *testing.T) redisstore.Options {
			return redisstore.Options{URL: testenv.StartRedisCluster(t)[0].URL(), Cluster: true}
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			options := start(t)
			storetest.Run(t, func(t *testing.T, clock func() time.Time) weir.Store {
				options.Prefix, options.Clock = rand.Text(), clock
				return open(t, options)
			})
		})
	}
}

func TestDecidesExactlyAsMemoryDoes(t *testing.T) {
	t.Parallel()
	var clock storetest.Clock
	stores := []weir.Store{
		weir.NewMemory(weir.MemoryOptions{Clock: clock.Now}),
		open(t, redisstore.Options{URL: testenv.StartRedis(t).URL(), Clock: clock.Now, AlwaysAsk: true}),
	}
	ops := []weir.Op{weir.OpPeek, weir.OpRefund, weir.OpRefund, weir.OpRenew, weir.OpReset}
	for seed := range uint64(40) {
		random := mathrand.New(mathrand.NewPCG(seed, 2))
		var limits []weir.Limit
		var groups [2][]weir.Check
		var rates [2][3][2]*weir.Limiter                   // by store and limit: two rates under one name
		magnitude := []int64{1, 1, 997, 1_000_003}[seed%4] // large counts take doubles past 2^53
		for i := range 3 {
			limit := storetest.RandomLimit(random, fmt.Sprint(seed, "-", i))
			limit.Count, limit.Burst = limit.Count*magnitude, limit.Burst*magnitude
			if magnitude > 1000 {
				limit.Period *= 20_000
			}
			limits = append(limits, limit)
			other := limit
			other.Count = limit.Count*(1+random.Int64N(6))/3 + 1
			// The other algorithms may be swept while a longer period would still count them.
			if limit.Algorithm <= weir.FixedWindow {
				other.Period *= time.Duration(1 + random.IntN(2))
			}
			for s, store := range stores {
				rates[s][i] = [2]*weir.Limiter{limiterOn(store, limit), limiterOn(store, other)}
				groups[s] = append(groups[s], weir.Check{Limiter: rates[s][i][0], Key: "k"})
			}
		}
		for step := range 150 {
			from := random.IntN(3)
			to := from + 1 + random.IntN(3-from)
			clock.Advance(storetest.RandomPause(random, limits[from]))
			for i := from; i < to; i++ {
				op, cost, shadow := weir.OpTake, 1+random.Int64N(4*magnitude), random.IntN(8) == 0
				if roll := random.IntN(20); roll < len(ops) {
					op = ops[roll]
				}
				// An idle debt is paid at whichever rate next looks at it, and the stores look at different times.
				if seed < 16 && random.IntN(12) == 0 {
					op, cost = weir.OpCharge, cost*(1+random.Int64N(8))
				}
				switches, rate := seed >= 16 && random.IntN(4) == 0, random.IntN(2)
				for s := range stores {
					if switches {
						groups[s][i].Limiter = rates[s][i][rate]
					}
					groups[s][i].Op, groups[s][i].Cost, groups[s][i].Shadow = op, cost, shadow
				}
			}
			for s := range stores {
				weir.Must(weir.AllowAll(t.Context(), groups[s][from:to]...))
			}
			for i := from; i < to; i++ {
				if memory, redis := groups[0][i], groups[1][i]; memory.Decision != redis.Decision {
					t.Fatalf("seed %d, step %d, op %d, %+v:\nmemory %+v\nredis  %+v", seed, step, memory.Op,
						limits[i], memory.Decision, redis.Decision)
				}
			}
		}
	}
}

// isOwnKey tells the keys that a store keeps for itself from counters.
func isOwnKey(key string) bool { return strings.Contains(key, "}#") }

func TestKeysHaveAPrefixAnExpiryAndNothingInTheClear(t *testing.T) {
	t.Parallel()
	server := testenv.StartRedis(t)
	const id = "109990123456789012"
	for _, secret := range []string{"one secret", "another"} {
		store := open(t, redisstore.Options{URL: server.URL(), Prefix: "app:", Secret: []byte(secret)})
		for _, algorithm := range append(slices.Clone(storetest.Algorithms), weir.InFlight) {
			l := limiterOn(store, weir.Limit{Count: 3, Period: time.Hour, Algorithm: algorithm})
			weir.Must(l.Allow(t.Context(), id))
			if err := l.Refund(t.Context(), id, 1, weir.Must(l.Allow(t.Context(), id))); err != nil {
				t.Fatal(err)
			}
			weir.Must(l.Peek(t.Context(), "only peeked at"))
		}
	}
	keys := strings.Fields(server.CLI("KEYS", "*"))
	if counters := slices.DeleteFunc(slices.Clone(keys), isOwnKey); len(counters) != 12 {
		t.Errorf("keys: %q", keys)
	}
	for _, key := range keys {
		ttl := server.CLI("TTL", key)
		if !strings.HasPrefix(key, "app:") || strings.Contains(key, id) ||
			strings.HasPrefix(ttl, "-") {
			t.Errorf("%s has the time to live %s", key, ttl)
		}
	}
}

func TestTLSAndPassword(t *testing.T) {
	t.Parallel()
	certificate, addr := testenv.WriteCertificate(t, t.TempDir(), "redis"), testenv.FreeAddr(t)
	server := testenv.StartRedis(t, "--tls-port", testenv.Port(addr), "--tls-cert-file", certificate.CertFile,
		"--tls-key-file", certificate.KeyFile,
		"--tls-ca-cert-file", certificate.CertFile, "--user", "app", "on", ">p@ss", "~weir:*", "+@all")
	server.AwaitPort(t, addr)
	options := redisstore.Options{URL: "rediss://app:p%40ss@" + addr + "/2", TLS: certificate.Config}
	if err := open(t, options).Ping(t.Context()); err != nil {
		t.Error(err)
	}
	for cause, options := range map[string]redisstore.Options{
		"WRONGPASS":   {URL: "rediss://app:wrong@" + addr, TLS: certificate.Config},
		"certificate": {URL: "rediss://app:p%40ss@" + addr},
	} {
		if err := open(t, options).Ping(t.Context()); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v, want %s", err, cause)
		}
	}
	if _, err := redisstore.Open(redisstore.Options{URL: "redis://:hunter2%@host"}); err == nil ||
		strings.Contains(err.Error(), "hunter2") {
		t.Errorf("a bad URL gave %v", err)
	}
}

func TestABucketsKeyLastsOnlyUntilItHasRefilled(t *testing.T) {
	server := testenv.StartRedis(t)
	limiter := limiterOn(open(t, redisstore.Options{URL: server.URL()}), weir.Limit{Count: 100, Period: 100 * time.Hour})
	for _, step := range []struct{ cost, hours int64 }{{1, 1}, {9, 10}, {90, 100}} {
		weir.Must(limiter.AllowN(t.Context(), "k", step.cost))
		key := slices.DeleteFunc(strings.Fields(server.CLI("KEYS", "*")), isOwnKey)[0]
		left := weir.Must(time.ParseDuration(strings.TrimSpace(server.CLI("PTTL", key)) + "ms"))
		if left.Round(10*time.Minute) != time.Duration(step.hours)*time.Hour {
			t.Errorf("with %d hours to refill, the key lasts %v", step.hours, left)
		}
	}
}
