package redisstore

import (
	"context"
	"errors"
	"hash/maphash"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/weir/weir"
)

const (
	// A window and a bucket are stored as this many numbers, and one more while in debt.
	windowNumbers, bucketNumbers = 3, 4
	// longestLifeMillis is over a century, and still fits a Duration.
	longestLifeMillis = 1 << 42
)

// inheritance is the search for counters under a former name or salt. It costs a round
// trip when a node first sees a key, and ends once all such counters must have expired.
type inheritance struct {
	// firstUsed holds, by a limit's name, the time.Time at which any node first used it.
	firstUsed sync.Map
	// searched holds hashes of keys. Forgetting one merely costs another search.
	searched [1 << 15]atomic.Uint64
	seed     maphash.Seed
}

// heir is an entry, and the commands that read its former counters.
type heir struct {
	*entry
	values []*redis.SliceCmd
	logs   []*redis.ZSliceCmd
}

func (h *inheritance) slot(key string) (slot *atomic.Uint64, hash uint64) {
	hash = maphash.String(h.seed, key)
	return &h.searched[hash%uint64(len(h.searched))], hash
}

// inherit gives keys that have no counter a copy of their former ones. The originals
// stay, for nodes that still use them.
func (s *Store) inherit(ctx context.Context, calls []*call) error {
	heirs, err := s.findHeirs(ctx, calls)
	if len(heirs) == 0 || err != nil {
		return err
	}
	pipeline := s.client.Pipeline()
	for _, h := range heirs {
		s.readFormer(ctx, pipeline, h)
	}
	if _, err := pipeline.Exec(ctx); err != nil {
		return err
	}
	for _, h := range heirs {
		h.queueCopy(ctx, pipeline, s.now().UnixMicro())
	}
	if _, err := pipeline.Exec(ctx); err != nil {
		return err
	}
	for _, h := range heirs {
		slot, hash := s.inheritance.slot(h.key)
		slot.Store(hash)
	}
	return nil
}

func (s *Store) findHeirs(ctx context.Context, calls []*call) (heirs []*heir, err error) {
	for _, c := range calls {
		for i := range c.entries {
			e := &c.entries[i]
			m := e.meter()
			if (len(m.FormerNames) == 0 && len(e.salts.Salts) == 1) || m.Limit.Algorithm == weir.InFlight {
				continue
			}
			slot, hash := s.inheritance.slot(e.key)
			if slot.Load() == hash && e.Op != weir.OpReset {
				continue
			}
			firstUsed, err := s.firstUseOf(ctx, m.Limit.Name)
			if err != nil {
				return nil, err
			}
			// The extra hour is for nodes that went on writing the former counters.
			if s.now().Sub(firstUsed).Milliseconds() <= lifetimeMillis(m)+time.Hour.Milliseconds() {
				heirs = append(heirs, &heir{entry: e})
			}
		}
	}
	return heirs, nil
}

func (s *Store) firstUseOf(ctx context.Context, limit string) (time.Time, error) {
	if known, ok := s.inheritance.firstUsed.Load(limit); ok {
		return known.(time.Time), nil
	}
	first := s.now()
	ifAbsent := redis.SetArgs{Mode: "NX", Get: true, TTL: recordLife}
	earlier, err := s.client.SetArgs(ctx, s.ownKey(0, "first-used:"+limit), first.Unix(), ifAbsent).Result()
	if err != nil && !errors.Is(err, redis.Nil) {
		return first, err
	}
	if seconds, err := strconv.ParseInt(earlier, 10, 64); err == nil {
		first = time.Unix(seconds, 0)
	}
	s.inheritance.firstUsed.Store(limit, first)
	return first, nil
}

// readFormer deletes the former counters instead for a reset, or they would be copied again.
func (s *Store) readFormer(ctx context.Context, pipeline redis.Pipeliner, h *heir) {
	m := h.meter()
	for i := range h.salts.Salts {
		var keys []string // all in one Cluster slot
		for _, name := range append([]string{m.Limit.Name}, m.FormerNames...) {
			if key, _ := s.counterKey(&h.salts.Salts[i], name, m, h.Key); key != h.key {
				keys = append(keys, key)
			}
		}
		switch {
		case len(keys) == 0:
		case h.Op == weir.OpReset:
			pipeline.Unlink(ctx, keys...)
		case m.Shape == weir.Log:
			for _, key := range keys {
				h.logs = append(h.logs, pipeline.ZRangeWithScores(ctx, key, 0, -1))
			}
		default:
			h.values = append(h.values, pipeline.MGet(ctx, keys...))
		}
	}
}

// createLog takes the expiry in milliseconds, then scores and members.
const createLog = `
if redis.call('EXISTS', KEYS[1]) == 1 then return 0 end
for i = 2, #ARGV, 2 do redis.call('ZADD', KEYS[1], ARGV[i], ARGV[i + 1]) end
return redis.call('PEXPIRE', KEYS[1], ARGV[1])`

func (h *heir) queueCopy(ctx context.Context, pipeline redis.Pipeliner, now int64) {
	life := lifetimeMillis(h.meter()) + time.Second.Milliseconds()
	if log := h.fullestLog(); log != nil {
		newest := int64(log[len(log)-1].Score) // in the future, for a debt
		args := []any{life + max(newest-now, 0)/1000}
		for _, member := range log {
			args = append(args, member.Score, member.Member)
		}
		pipeline.Eval(ctx, createLog, []string{h.key}, args...)
	}
	merge := addWindows
	if h.meter().Shape == weir.Schedule {
		merge = largestDebt
	}
	if numbers, end := merge(h.storedNumbers(), now); numbers != nil {
		if m := h.meter(); m.Shape == weir.Window && len(numbers) > windowNumbers {
			windows := numbers[windowNumbers]/max(m.Size, 1) + 1
			life += min(windows, longestLifeMillis/life) * life
		}
		life += max(end-now, 0) / 1000
		pipeline.SetNX(ctx, h.key, appendNumbers(nil, numbers...), time.Duration(life)*time.Millisecond)
	}
}

// fullestLog goes by the first member's score, which is the negated total less one.
func (h *heir) fullestLog() (fullest []redis.Z) {
	for _, command := range h.logs {
		if log := command.Val(); len(log) > 0 && (fullest == nil || log[0].Score < fullest[0].Score) {
			fullest = log
		}
	}
	return fullest
}

func (h *heir) storedNumbers() (counters [][]int64) {
	for _, command := range h.values {
		for _, value := range command.Val() {
			if text, found := value.(string); found {
				counters = append(counters, readNumbers([]byte(text)))
			}
		}
	}
	return counters
}

// addWindows sums the windows that are still open or, if none is, returns the latest.
func addWindows(windows [][]int64, now int64) (sum []int64, end int64) {
	for _, window := range windows {
		switch {
		case len(window) < windowNumbers:
		case window[0] > now && end > now:
			end = max(end, window[0])
			sum = addWindow(sum, window)
			sum[0] = end
		case window[0] > end:
			sum, end = window, window[0]
		}
	}
	return sum, end
}

func addWindow(sum, window []int64) []int64 {
	if len(sum) < len(window) {
		sum, window = window, sum
	}
	for i, number := range window {
		sum[i] += number
	}
	return sum
}

// largestDebt returns the bucket that lacks most tokens now, and when it will be full.
func largestDebt(buckets [][]int64, now int64) (largest []int64, end int64) {
	var most float64
	for _, bucket := range buckets {
		if len(bucket) < bucketNumbers || bucket[2] < 1 || bucket[3] < 1 {
			continue
		}
		since, debt, scale, refill := bucket[0], bucket[1], bucket[2], bucket[3]
		if tokens := float64(debt-max(now-since, 0)*refill) / float64(scale); tokens > most {
			largest, most, end = bucket, tokens, since+debt/refill
		}
	}
	return largest, end
}
