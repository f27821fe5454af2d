package usage

import (
	"cmp"
	"context"
	"fmt"
	"maps"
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

// Day returns a day's use on every node, in the order of the accounts' names. It has all of this
// node's, and other nodes' up to a second ago. It fails rather than leave out what it cannot read.
func (m *Meter) Day(ctx context.Context, date time.Time) ([]Row, error) {
	day := date.Format(DayFormat)
	sheets, err := m.sheetsOf(ctx, day)
	if err != nil {
		return nil, fmt.Errorf("the use on %s cannot be read: %w", day, err)
	}
	totals := map[item]int64{}
	for _, s := range sheets {
		if err := s.addTo(totals); err != nil {
			return nil, fmt.Errorf("the use on %s cannot be read: %w", day, err)
		}
	}
	var rows []Row
	byAccount := func(a, b item) int { return cmp.Compare(a.account, b.account) }
	for _, item := range slices.SortedFunc(maps.Keys(totals), byAccount) {
		if len(rows) == 0 || rows[len(rows)-1].Account != item.account {
			rows = append(rows, Row{Day: day, Account: item.account, Spent: map[string]int64{}})
		}
		row := &rows[len(rows)-1]
		if item.rule == "" {
			row.Requests = totals[item]
		} else {
			row.Spent[item.rule] = totals[item]
		}
	}
	return rows, nil
}

// sheetsOf returns the latest copy of each writer's sheet, from memory, Redis or a file.
func (m *Meter) sheetsOf(ctx context.Context, day string) (map[string]sheet, error) {
	m.gather(false)
	m.sheetsMu.Lock()
	copies := m.snapshot()
	m.sheetsMu.Unlock()
	ids, err := m.files.list()
	if m.shared != nil {
		// Redis has the files' sheets too, so a folder that cannot be read loses nothing.
		var stored []sheet
		stored, err = m.shared.readDay(ctx, day)
		copies = append(copies, stored...)
	}
	if err != nil {
		return nil, err
	}
	for _, id := range ids {
		if id.day != day {
			continue
		}
		s, err := m.files.read(id)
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
