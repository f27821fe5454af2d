package jwtkey

import (
	"hash/maphash"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// DefaultCacheBytes holds about 70,000 tokens of 700 bytes.
	DefaultCacheBytes = 64 << 20

	cacheShards = 64
	// verdictBytes is what a verdict takes beside its token and its claims' text.
	verdictBytes = 240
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
	// claimRoom and valueRoom hold the claims of most verdicts, which saves a cache miss each.
	claimRoom [2][]string
	valueRoom [2]string
}

// keep copies a token and its claims' values into one piece of memory, as they are read together.
func (v *verdict) keep(token string, claims [][]string) {
	length := len(token)
	for _, values := range claims {
		for _, value := range values {
			length += len(value)
		}
	}
	var text strings.Builder
	text.Grow(length)
	copyOf := func(part string) string {
		text.WriteString(part)
		return text.String()[text.Len()-len(part):]
	}
	v.token = copyOf(token)
	v.claims = v.claimRoom[:0]
	kept := v.valueRoom[:0]
	for _, values := range claims {
		first := len(kept)
		for _, value := range values {
			kept = append(kept, copyOf(value))
		}
		v.claims = append(v.claims, kept[first:len(kept):len(kept)])
	}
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
	// verdicts go by their token's hash. Of two tokens with one hash, the later is kept.
	verdicts map[uint64]cached
	bytes    int
}

// cached repeats its verdict's token, so that the processor can fetch the text and the verdict at once.
type cached struct {
	token   string
	verdict *verdict
}

func newCache(maxBytes int) *cache {
	c := &cache{seed: maphash.MakeSeed(), shardBytes: maxBytes / cacheShards}
	for i := range c.good {
		c.good[i].verdicts = map[uint64]cached{}
	}
	return c
}

// hashOf reads only the end of the signature, which is as good as random.
func (c *cache) hashOf(token string) uint64 {
	return maphash.String(c.seed, token[max(len(token)-16, 0):])
}

func (c *cache) places(hash uint64) (*cacheShard, *atomic.Pointer[verdict]) {
	return &c.good[hash%cacheShards], &c.bad[hash%uint64(len(c.bad))]
}

// find returns nil unless a verdict still holds.
func (c *cache) find(token string, keys *keySet, now time.Time) *verdict {
	hash := c.hashOf(token)
	shard, slot := c.places(hash)
	shard.RLock()
	good, found := shard.verdicts[hash]
	shard.RUnlock()
	if found && good.verdict.keys == keys && good.token == token && now.Before(good.verdict.until) {
		return good.verdict
	}
	bad := slot.Load()
	if bad != nil && bad.token == token && bad.keys == keys && now.Before(bad.until) {
		return bad
	}
	return nil
}

func (c *cache) add(fresh *verdict) {
	hash := c.hashOf(fresh.token)
	shard, slot := c.places(hash)
	if fresh.failure != "" {
		slot.Store(fresh)
		return
	}
	shard.Lock()
	defer shard.Unlock()
	shard.remove(hash)
	for shard.bytes+fresh.size() > c.shardBytes && len(shard.verdicts) > 0 {
		shard.remove(shard.endingSoon())
	}
	shard.verdicts[hash] = cached{token: fresh.token, verdict: fresh}
	shard.bytes += fresh.size()
}

func (s *cacheShard) remove(hash uint64) {
	if held, found := s.verdicts[hash]; found {
		delete(s.verdicts, hash)
		s.bytes -= held.verdict.size()
	}
}

// endingSoon relies on a map's iteration starting at a random place.
func (s *cacheShard) endingSoon() (soonest uint64) {
	var until time.Time
	seen := 0
	for hash, held := range s.verdicts {
		if seen == 0 || held.verdict.until.Before(until) {
			soonest = hash
			until = held.verdict.until
		}
		seen++
		if seen == evictionSample {
			break
		}
	}
	return soonest
}
