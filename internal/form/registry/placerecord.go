package registry

import (
	"context"
	"time"

	"github.com/weir/weir/internal/database"
	"github.com/weir/weir/internal/form/draw"
)

// record appends to the draw's public record.
func (a *allotment) record(ctx context.Context, changes []draw.Change) error {
	if len(changes) == 0 {
		return nil
	}
	var last int
	const readLast = `SELECT coalesce(max(number), 0) FROM weir_place_changes WHERE form = $1`
	if err := a.tx.QueryRowContext(ctx, readLast, a.id).Scan(&last); err != nil {
		return err
	}
	cells := make([][]any, len(changes))
	for i, c := range changes {
		cells[i] = []any{last + 1 + i, c.Event, c.Reference, c.Group, storedTime(c.AcceptBy), c.AcceptWithin.Milliseconds()}
	}
	table, rows := a.store.db.Rows("$3", cells)
	_, err := a.tx.ExecContext(ctx, `INSERT INTO weir_place_changes
		SELECT $1, CAST(value ->> 0 AS integer), $2, value ->> 1, value ->> 2, value ->> 3,
			CAST(value ->> 4 AS bigint), CAST(value ->> 5 AS bigint) FROM `+table, a.id, a.At.UnixMilli(), rows)
	return err
}

// PlaceChanges returns the draw's public record.
func (r *Register) PlaceChanges(ctx context.Context) (changes []draw.Change, err error) {
	each := database.Query(ctx, r.store.db.Reader, `SELECT at, event, reference, quota_group, accept_by, accept_within
		FROM weir_place_changes WHERE form = $1 ORDER BY number`, r.id)
	var c draw.Change
	var at, acceptBy, acceptWithin int64
	err = each(func() {
		c.At = timeOrNever(at)
		c.AcceptBy = timeOrNever(acceptBy)
		c.AcceptWithin = time.Duration(acceptWithin) * time.Millisecond
		changes = append(changes, c)
	}, &at, &c.Event, &c.Reference, &c.Group, &acceptBy, &acceptWithin)
	return changes, err
}

// PlaceCounts say where the winners and reserves of a group stand.
type PlaceCounts struct {
	Accepted   int `json:"accepted"`
	Unanswered int `json:"unanswered"`
	Reserve    int `json:"reserve"`
	// Promoted are among the Accepted and the Unanswered.
	Promoted int `json:"promoted"`
	Declined int `json:"declined"`
	Lapsed   int `json:"lapsed"`
	// Left were withdrawn, erased or disqualified.
	Left int `json:"left"`
}

// CountPlaces returns the counts of each group, and how many rows were left out of the list.
func (r *Register) CountPlaces(ctx context.Context) (groups map[string]PlaceCounts, leftOut int, err error) {
	each := database.Query(ctx, r.store.db.Reader, `SELECT quota_group,
			count(*) FILTER (WHERE accepted = 1), count(*) FILTER (WHERE `+unanswered+`),
			count(*) FILTER (WHERE outcome = 'reserve'), count(*) FILTER (WHERE outcome = 'winner' AND reserve > 0),
			count(*) FILTER (WHERE outcome = 'declined'), count(*) FILTER (WHERE outcome = 'lapsed'),
			count(*) FILTER (WHERE outcome IN ('withdrawn', 'erased', 'disqualified')),
			count(*) FILTER (WHERE outcome = 'left_out')
		FROM weir_places WHERE form = $1 GROUP BY quota_group`, r.id)
	groups = map[string]PlaceCounts{}
	var group string
	var c PlaceCounts
	var out int
	err = each(func() {
		groups[group] = c
		leftOut += out
	}, &group, &c.Accepted, &c.Unanswered, &c.Reserve, &c.Promoted, &c.Declined, &c.Lapsed, &c.Left, &out)
	return groups, leftOut, err
}
