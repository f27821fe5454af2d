package jwtkey

import (
	"hash/maphash"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// DefaultCacheBytes holds about 70,000 tokens of 700 bytes.
	DefaultCacheBytes = 64 << 20

	cacheShards = 64
	// verdictBytes is what a verdict takes beside its token and its claims' text.
	verdictBytes = 220
	// evictionSample is how many verdicts are looked at to find one that ends soon.
	evictionSample = 4
)

// A verdict holds for one set of keys, until a time.
type verdict struct {
	token string
	keys  *keySet
	until time.Time
	// failure is empty for a good token, and claims has the values of the names asked for so far.
	failure Failure
	claims  [][]string
}

func (v *verdict) size() int {
	size := verdictBytes + len(v.token)
	for _, values := range v.claims {
		for _, value := range values {
			size += 16 + len(value)
		}
	}
	return size
}

// A cache compares whole tokens, so no hash needs to be trusted. Bad tokens have a
// small table of their own: anyone can make them, and they must not push out good ones.
type cache struct {
	seed       maphash.Seed
	shardBytes int
	good       [cacheShards]cacheShard
	bad        [1024]atomic.Pointer[verdict]
}

type cacheShard struct {
	sync.RWMutex
	verdicts map[string]*verdict
	bytes    int
}

func newCache(maxBytes int) *cache {
	c := &cache{seed: maphash.MakeSeed(), shardBytes: maxBytes / cacheShards}
	for i := range c.good {
		c.good[i].verdicts = map[string]*verdict{}
	}
	return c
}

// places hashes only the end of the signature, which is as good as random.
func (c *cache) places(token string) (*cacheShard, *atomic.Pointer[verdict]) {
	hash := maphash.String(c.seed, token[max(len(token)-16, 0):])
	return &c.good[hash%cacheShards], &c.bad[hash%uint64(len(c.bad))]
}

// find returns nil unless a verdict still holds.
func (c *cache) find(token string, keys *keySet, now time.Time) *verdict {
	shard, slot := c.places(token)
	shard.RLock()
	good := shard.verdicts[token]
	shard.RUnlock()
	if good != nil && good.keys == keys && now.Before(good.until) {
		return good
	}
	bad := slot.Load()
	if bad != nil && bad.token == token && bad.keys == keys && now.Before(bad.until) {
		return bad
	}
	return nil
}

func (c *cache) add(fresh *verdict) {
	shard, slot := c.places(fresh.token)
	if fresh.failure != "" {
		slot.Store(fresh)
		return
	}
	shard.Lock()
	defer shard.Unlock()
	if stale := shard.verdicts[fresh.token]; stale != nil {
		shard.remove(stale)
	}
	for shard.bytes+fresh.size() > c.shardBytes && len(shard.verdicts) > 0 {
		shard.remove(shard.endingSoon())
	}
	shard.verdicts[fresh.token] = fresh
	shard.bytes += fresh.size()
}

func (s *cacheShard) remove(v *verdict) {
	delete(s.verdicts, v.token)
	s.bytes -= v.size()
}

// endingSoon relies on a map's iteration starting at a random place.
func (s *cacheShard) endingSoon() (soonest *verdict) {
	seen := 0
	for _, v := range s.verdicts {
		if soonest == nil || v.until.Before(soonest.until) {
			soonest = v
		}
		seen++
		if seen == evictionSample {
			break
		}
	}
	return soonest
}
