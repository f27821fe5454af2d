// Package usage counts what each account uses on each day, for billing.
//
// A process adds up its own requests, and each second adds the sums to its sheet for the day, which
// it keeps in a file and, in a fleet, in Redis too. An export adds up all sheets.
package usage

import (
	"context"
	"crypto/rand"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/weir/weir/internal/sleep"
)

const (
	// DayFormat is how days are written. They are UTC's.
	DayFormat = time.DateOnly
	// KeptDays is how long use is stored.
	KeptDays = 400

	saveInterval  = time.Second
	quietWait     = 100 * time.Millisecond
	maxQuietWaits = 20
	// maxUnsavedDays bounds the memory for days that could be stored nowhere.
	maxUnsavedDays = 7
)

// Options say where use is kept.
type Options struct {
	Dir string
	// Redis is nil on a single node. Keys in it start with Prefix.
	Redis  redis.UniversalClient
	Prefix string
	Log    *slog.Logger
}

// A Meter counts use, and exports it.
type Meter struct {
	log    *slog.Logger
	writer string
	files  folder
	// shared is nil on a single node.
	shared *shared
	// copiers has the file's first.
	copiers []*copier

	counts ledger

	sheetsMu sync.Mutex
	// sheets ends with the one that counts belongs to.
	sheets []*sheet
}

// A shelf stores sheets.
type shelf interface {
	// put stores a sheet's text from an offset, given that the shelf has the version that ended there.
	put(ctx context.Context, s *sheet, from progress) error
	// tend does the shelf's own upkeep, and reports whether it may have lost what it was given.
	tend(ctx context.Context) (hasLost bool, err error)
}

// progress is how much of a sheet a shelf has. The zero value is nothing.
type progress struct {
	version int64
	bytes   int
}

// A copier keeps one shelf up to date. Each runs by itself, so a Redis that hangs delays no file.
type copier struct {
	shelf   shelf
	name    string
	failing atomic.Bool

	mu sync.Mutex
	// saved is written under the Meter's sheetsMu too.
	saved map[string]progress
}

// New returns a Meter that stores nothing until there is use.
func New(options Options) *Meter {
	m := &Meter{log: options.Log, writer: rand.Text()[:12], files: folder{dir: options.Dir}}
	m.sheets = []*sheet{{sheetID: sheetID{day: today(), writer: m.writer}}}
	m.copiers = []*copier{{shelf: &m.files, name: options.Dir, saved: map[string]progress{}}}
	if options.Redis != nil {
		m.shared = &shared{client: options.Redis, prefix: options.Prefix + "{usage}:v1:", writer: m.writer, files: &m.files}
		m.copiers = append(m.copiers, &copier{shelf: m.shared, name: "redis", saved: map[string]progress{}})
	}
	return m
}

func today() string { return time.Now().UTC().Format(DayFormat) }

// Add counts an amount under a rule or, if rule is empty, requests.
func (m *Meter) Add(account Account, rule string, amount int64) { m.counts.add(account, rule, amount) }

// IsUp reports whether the last attempts to store use succeeded.
func (m *Meter) IsUp() bool {
	return !slices.ContainsFunc(m.copiers, func(c *copier) bool { return c.failing.Load() })
}

// Run saves until ctx ends, and then once more. It saves on the second, so that a day ends at midnight.
func (m *Meter) Run(ctx context.Context) {
	var tasks sync.WaitGroup
	for _, c := range m.copiers {
		tasks.Go(func() {
			for sleep.For(ctx, time.Until(time.Now().Truncate(saveInterval).Add(saveInterval))) == nil {
				m.gather(false)
				m.save(ctx, c)
			}
		})
	}
	tasks.Wait()
	m.awaitQuiet()
	m.gather(true)
	for _, c := range m.copiers {
		m.save(context.WithoutCancel(ctx), c)
	}
}

// awaitQuiet lets the streams and WebSockets that a shutdown has just cut end, and so be counted.
func (m *Meter) awaitQuiet() {
	for range maxQuietWaits {
		m.gather(false)
		time.Sleep(quietWait)
		if !m.counts.hasPending() {
			return
		}
	}
}

// gather moves the pending amounts to their sheet.
func (m *Meter) gather(isLast bool) {
	m.sheetsMu.Lock()
	defer m.sheetsMu.Unlock()
	current := m.sheets[len(m.sheets)-1]
	counts := &m.counts
	// If the clock steps back over midnight, the later day goes on.
	day := today()
	if day > current.day {
		counts = m.counts.endDay()
		m.sheets = append(m.sheets, &sheet{sheetID: sheetID{day: day, writer: m.writer}})
	}
	current.addPending(counts)
	if isLast || day > current.day || current.isWasteful() {
		current.sum(counts)
	}
	for len(m.sheets) > 1 && (m.isSavedEverywhere(m.sheets[0]) || len(m.sheets) > maxUnsavedDays) {
		m.dropOldest()
	}
}

func (m *Meter) isSavedEverywhere(s *sheet) bool {
	return !slices.ContainsFunc(m.copiers, func(c *copier) bool { return c.saved[s.day].version != s.version })
}

func (m *Meter) dropOldest() {
	oldest := m.sheets[0]
	if !slices.ContainsFunc(m.copiers, func(c *copier) bool { return c.saved[oldest.day].version == oldest.version }) {
		m.log.Error("a day's use of API keys could be stored nowhere, and is lost", "day", oldest.day)
	}
	for _, c := range m.copiers {
		delete(c.saved, oldest.day)
	}
	m.sheets = slices.Delete(m.sheets, 0, 1)
}

func (m *Meter) save(ctx context.Context, c *copier) {
	c.mu.Lock()
	defer c.mu.Unlock()
	err := m.copySheets(ctx, c)
	if ctx.Err() != nil {
		return
	}
	wasFailing := c.failing.Swap(err != nil)
	switch {
	case err != nil && !wasFailing:
		m.log.Warn("the use of API keys cannot be stored here for now, and is kept until it can",
			"store", c.name, "cause", err.Error())
	case err == nil && wasFailing:
		m.log.Info("the use of API keys is being stored again", "store", c.name)
	}
}

func (m *Meter) copySheets(ctx context.Context, c *copier) error {
	hasLost, err := c.shelf.tend(ctx)
	m.sheetsMu.Lock()
	if hasLost {
		clear(c.saved)
	}
	sheets, saved := m.snapshot(), maps.Clone(c.saved)
	m.sheetsMu.Unlock()
	for _, s := range sheets {
		from := saved[s.day]
		if from.version == s.version {
			continue
		}
		if from.version < s.summedAt {
			from = progress{}
		}
		reached := progress{version: s.version, bytes: len(s.text)}
		if putErr := c.shelf.put(ctx, &s, from); putErr != nil {
			// How much of it was stored is not known, so the next attempt writes it whole.
			reached = progress{}
			err = putErr
		}
		m.sheetsMu.Lock()
		c.saved[s.day] = reached
		m.sheetsMu.Unlock()
	}
	return err
}

// snapshot needs sheetsMu.
func (m *Meter) snapshot() []sheet {
	copies := make([]sheet, len(m.sheets))
	for i, s := range m.sheets {
		copies[i] = *s
	}
	return copies
}
