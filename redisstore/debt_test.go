package redisstore_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/testenv"
	"github.com/weir/weir/redisstore"
	"github.com/weir/weir/storetest"
)

// overdraw leaves a key with fifty hours' worth of debt under tenAnHour.
func overdraw(t *testing.T, l *weir.Limiter) {
	weir.Must(l.Settle(t.Context(), "k", 1, 510, weir.Must(l.Allow(t.Context(), "k"))))
}

func tenAnHour(name string, algorithm weir.Algorithm) weir.Limit {
	return weir.Limit{Name: name + algorithm.String(), Count: 10, Period: time.Hour, Algorithm: algorithm}
}

func owesFiftyHours(t *testing.T, l *weir.Limiter) bool {
	wait := weir.Must(l.Peek(t.Context(), "k")).RetryAfter
	return wait > 49*time.Hour && wait < 53*time.Hour
}

func TestADebtKeepsItsKeyAndPassesToANewName(t *testing.T) {
	t.Parallel()
	server := testenv.StartRedis(t)
	store := open(t, redisstore.Options{URL: server.URL()})
	for _, algorithm := range storetest.Algorithms {
		former := tenAnHour("former-", algorithm)
		overdraw(t, limiterOn(store, former))
		heir := weir.Must(weir.New(tenAnHour("", algorithm), weir.WithStore(store), weir.WithFormerNames(former.Name)))
		if !owesFiftyHours(t, heir) {
			t.Errorf("%v: the debt is lost under a new name", algorithm)
		}
	}
	keys := slices.DeleteFunc(strings.Fields(server.CLI("KEYS", "*")), isOwnKey)
	for _, key := range keys {
		if life := weir.Must(time.ParseDuration(strings.TrimSpace(server.CLI("TTL", key)) + "s")); life < 50*time.Hour {
			t.Errorf("%s lasts %v", key, life)
		}
	}
	if len(keys) != 2*len(storetest.Algorithms) {
		t.Errorf("keys: %q", keys)
	}
}

func TestACostSettledWhileRedisIsAwayReachesIt(t *testing.T) {
	t.Parallel()
	server := testenv.StartRedis(t)
	server.Kill()
	store := open(t, redisstore.Options{URL: server.URL(), Timeout: shortTimeout})
	for _, algorithm := range storetest.Algorithms {
		l := limiterOn(store, tenAnHour("", algorithm))
		overdraw(t, l)
		if !owesFiftyHours(t, l) {
			t.Errorf("%v: the node does not hold the debt meanwhile", algorithm)
		}
	}
	server.Restart(t)
	awaitUp(t, store)
	other := open(t, redisstore.Options{URL: server.URL()})
	for _, algorithm := range storetest.Algorithms {
		if !owesFiftyHours(t, limiterOn(other, tenAnHour("", algorithm))) {
			t.Errorf("%v: another node does not see the debt", algorithm)
		}
	}
}
