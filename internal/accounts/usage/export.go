package usage

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"
)

// A Row is one account's use on one day.
type Row struct {
	Day     string `json:"day"`
	Account string `json:"account"`
	// Requests counts those that went on to the upstream.
	Requests int64 `json:"requests"`
	// Spent has what they cost under each limit.
	Spent map[string]int64 `json:"spent"`
}

// A Reading is the use on every node. It has all of this node's until it began, and other nodes' up
// to a second before.
type Reading struct {
	meter    *Meter
	inMemory []sheet
	inFiles  map[string][]sheetID // by day
}

// Read begins a reading. It lists the folder once, however many days are then asked for.
func (m *Meter) Read() (*Reading, error) {
	m.gather(false)
	m.sheetsMu.Lock()
	r := &Reading{meter: m, inMemory: m.snapshot(), inFiles: map[string][]sheetID{}}
	m.sheetsMu.Unlock()
	ids, err := m.files.list()
	// Redis has the files' sheets too, so with it a folder that cannot be read loses nothing.
	if err != nil && m.shared == nil {
		return nil, fmt.Errorf("the use cannot be read: %w", err)
	}
	for _, id := range ids {
		r.inFiles[id.day] = append(r.inFiles[id.day], id)
	}
	return r, nil
}

// Day returns a day's use by one account or, if that is empty, by all in the order of their names.
// It fails rather than leave out what it cannot read.
func (r *Reading) Day(ctx context.Context, date time.Time, account string) ([]Row, error) {
	day := date.Format(DayFormat)
	sheets, err := r.sheetsOf(ctx, day)
	if err != nil {
		return nil, fmt.Errorf("the use on %s cannot be read: %w", day, err)
	}
	var rows []Row
	places := map[string]int{}
	add := func(counted item, amount int64) {
		if account != "" && counted.account != account {
			return
		}
		place, known := places[counted.account]
		if !known {
			place = len(rows)
			places[counted.account] = place
			rows = append(rows, Row{Day: day, Account: counted.account, Spent: map[string]int64{}})
		}
		if counted.rule == "" {
			rows[place].Requests += amount
		} else {
			rows[place].Spent[counted.rule] += amount
		}
	}
	for _, s := range sheets {
		if err := s.each(add); err != nil {
			return nil, fmt.Errorf("the use on %s cannot be read: %w", day, err)
		}
	}
	slices.SortFunc(rows, func(a, b Row) int { return cmp.Compare(a.Account, b.Account) })
	return rows, nil
}

// sheetsOf returns the latest copy of each writer's sheet, from memory, Redis or a file.
func (r *Reading) sheetsOf(ctx context.Context, day string) (map[string]sheet, error) {
	copies := slices.Clone(r.inMemory)
	if r.meter.shared != nil {
		stored, err := r.meter.shared.readDay(ctx, day)
		if err != nil {
			return nil, err
		}
		copies = append(copies, stored...)
	}
	for _, id := range r.inFiles[day] {
		s, err := r.meter.files.read(id)
		if err != nil {
			return nil, err
		}
		copies = append(copies, s)
	}
	latest := map[string]sheet{}
	for _, s := range copies {
		if s.day == day && s.version > latest[s.writer].version {
			latest[s.writer] = s
		}
	}
	return latest, nil
}
