package weir

import (
	"context"
	"sync"
	"time"
)

// DefaultMaxKeys is how many keys a Memory keeps for each limit.
const DefaultMaxKeys = 2_000_000

// MemoryOptions configure a Memory. The zero value is ready to use.
type MemoryOptions struct {
	// MaxKeys caps the keys kept for each limit. The default is DefaultMaxKeys.
	MaxKeys int
	// Clock replaces the system's monotonic clock, for tests and simulations.
	Clock func() time.Time
}

// Memory keeps counters in this process, so several processes each allow the
// whole limit: use a shared store for them.
//
// A key of any length costs under 40 bytes, plus its entries under a log, since
// only a randomly seeded 63-bit hash of it is kept. Keys that are as good as new
// are dropped as others arrive. At MaxKeys the keys that have spent least are
// forgotten, but never one that has spent over half its allowance; if there are
// only such keys, a new one gets ErrTooManyKeys.
type Memory struct {
	maxKeys int
	clock   *clock

	mu     sync.Mutex
	tables map[tableName]*table
}

type tableName struct {
	limit   string
	shape   Shape
	sliding bool
}

// NewMemory returns an empty store.
func NewMemory(options MemoryOptions) *Memory {
	if options.MaxKeys <= 0 {
		options.MaxKeys = DefaultMaxKeys
	}
	return &Memory{maxKeys: options.MaxKeys, clock: newClock(options.Clock), tables: map[tableName]*table{}}
}

// Apply implements Store.
func (m *Memory) Apply(_ context.Context, checks []Check) error { return applyInMemory(checks, m) }

// Len returns the number of keys held, over all limits.
func (m *Memory) Len() int {
	keys := 0
	m.eachShard(func(_ *table, s *shard) { keys += s.keys })
	return keys
}

// Sweep frees every key that is as good as new. It is optional: it returns
// memory sooner when new keys have stopped arriving.
func (m *Memory) Sweep() {
	m.eachShard(func(t *table, s *shard) {
		if s.keys > 0 {
			t.rebuild(s, s.block.Load().meter, t.maxShardKeys)
		}
	})
}

func (m *Memory) eachShard(visit func(*table, *shard)) {
	m.mu.Lock()
	tables := make([]*table, 0, len(m.tables))
	for _, t := range m.tables {
		tables = append(tables, t)
	}
	m.mu.Unlock()
	for _, t := range tables {
		t.eachShard(func(s *shard) { visit(t, s) })
	}
}

// open returns the table for a limit's name. If the limit has changed, what each
// key has spent is carried over, and the new limit applies to the name from then on.
func (m *Memory) open(meter *Meter) *table {
	name := tableName{meter.Limit.Name, meter.Shape, meter.Limit.Algorithm == SlidingWindow}
	m.mu.Lock()
	defer m.mu.Unlock()
	t := m.tables[name]
	if t == nil {
		t = newTable(meter, m.clock, m.maxKeys)
		m.tables[name] = t
	} else if meter.serial > t.newest.serial {
		if meter.Limit != t.newest.Limit {
			t.eachShard(func(s *shard) { t.rebuild(s, meter, t.maxShardKeys) })
		}
		t.newest = meter
	}
	return t
}
