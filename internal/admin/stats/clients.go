// Package stats measures what the dashboard shows, in bounded memory: the rate of
// every metric, the heaviest clients, and how many clients come near each limit.
package stats

import (
	"cmp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/weir/weir/internal/rules"
)

const (
	heavySlots  = 4096
	heavyWindow = 5 * time.Second
	maxKeyBytes = 1024
	// Of the heavy clients that are shown, no rule has so many that it hides the other rules'.
	heavyShown, heavyPerRule = 24, 8
	// Clients are counted over this window and the one before it.
	distinctWindow = 30 * time.Second
)

// Clients finds the heaviest of the keys that rules see, and counts the distinct ones.
type Clients struct {
	slots [heavySlots]slot
	// filling says which of each rule's two counters is the current window's.
	filling atomic.Uint32

	mu            sync.Mutex
	distinct      map[string]*[2]distinctCounter
	distinctSince time.Time
	heavy         []Heavy
	heavySince    time.Time
}

// slot holds a majority vote among the clients that hash to it. A flood of one-off
// keys cancels itself out, and cannot unseat a client that sends more than they do.
type slot struct {
	mu sync.Mutex
	leader
}

// leader is the client that is ahead in a slot.
type leader struct {
	hash              uint64
	votes             int
	rule, key         string
	requests, refused int
}

// Heavy is one client's rates under one rule. They err on the low side.
type Heavy struct {
	Rule string `json:"rule"`
	// Key is bytes, as it need not be valid text.
	Key              []byte  `json:"key"`
	PerSecond        float64 `json:"per_second"`
	RefusedPerSecond float64 `json:"refused_per_second"`
}

// NewClients starts watching at now.
func NewClients(now time.Time) *Clients {
	return &Clients{distinct: map[string]*[2]distinctCounter{}, heavySince: now, distinctSince: now}
}

// Observer returns the function for a rule's Observe.
func (c *Clients) Observer(rule string) func(rules.Event) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.distinct[rule] == nil {
		c.distinct[rule] = new([2]distinctCounter)
	}
	windows := c.distinct[rule]
	salt := xxhash.Sum64String(rule)
	return func(event rules.Event) {
		// The hash has no seed, so that the nodes' sketches can be joined.
		hash := xxhash.Sum64String(event.Key)
		verdict := event.Verdict
		isOver := verdict == rules.Refused || verdict == rules.Banned || verdict == rules.WouldRefuse
		isLow := verdict != rules.Failed && event.Decision.Remaining <= event.Decision.Limit/5
		distinct := &windows[c.filling.Load()]
		distinct.all.add(hash)
		if isOver || isLow {
			distinct.near.add(hash)
		}
		if isOver {
			distinct.over.add(hash)
		}
		c.vote(hash^salt, rule, event.Key, isOver)
	}
}

// KeyObserver is Observer for requests that are counted under a name which no rule has.
func (c *Clients) KeyObserver(name string) func(key string, refused bool) {
	salt := xxhash.Sum64String(name)
	return func(key string, refused bool) { c.vote(xxhash.Sum64String(key)^salt, name, key, refused) }
}

func (c *Clients) vote(hash uint64, rule, key string, refused bool) {
	if len(key) <= maxKeyBytes {
		c.slots[hash%heavySlots].vote(hash, rule, key, refused)
	}
}

func (s *slot) vote(hash uint64, rule, key string, refused bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.hash != hash {
		s.votes--
		if s.votes > 0 {
			return
		}
		s.leader = leader{hash: hash, rule: rule}
	}
	s.votes++
	s.requests++
	if s.requests == 2 { // a one-off key costs no allocation
		s.key = strings.Clone(key)
	}
	if refused {
		s.refused++
	}
}

// Read moves the windows on as needed, and returns the last whole window's heaviest
// clients and each active rule's distinct ones.
func (c *Clients) Read(now time.Time) ([]Heavy, map[string]Distinct) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if elapsed := now.Sub(c.heavySince); elapsed >= heavyWindow {
		c.heavy = c.takeHeaviest(elapsed.Seconds())
		c.heavySince = now
	}
	if now.Sub(c.distinctSince) >= distinctWindow {
		next := 1 - c.filling.Load()
		for _, windows := range c.distinct {
			windows[next].clear()
		}
		c.filling.Store(next)
		c.distinctSince = now
	}
	byRule := map[string]Distinct{}
	for rule, windows := range c.distinct {
		if distinct := windows[0].read().Union(windows[1].read()); distinct.All != nil {
			byRule[rule] = distinct
		}
	}
	return c.heavy, byRule
}

func (c *Clients) takeHeaviest(seconds float64) (heavy []Heavy) {
	for i := range c.slots {
		s := &c.slots[i]
		s.mu.Lock()
		if s.key != "" {
			heavy = append(heavy, Heavy{
				Rule: s.rule, Key: []byte(s.key),
				PerSecond: float64(s.requests) / seconds, RefusedPerSecond: float64(s.refused) / seconds,
			})
		}
		s.leader = leader{}
		s.mu.Unlock()
	}
	return heaviest(heavy)
}

func heaviest(heavy []Heavy) []Heavy {
	slices.SortFunc(heavy, func(a, b Heavy) int {
		return cmp.Or(cmp.Compare(b.PerSecond, a.PerSecond), slices.Compare(a.Key, b.Key))
	})
	var shown []Heavy
	perRule := map[string]int{}
	for _, client := range heavy {
		perRule[client.Rule]++
		if perRule[client.Rule] <= heavyPerRule && len(shown) < heavyShown {
			shown = append(shown, client)
		}
	}
	return shown
}
