package registry

import (
	"cmp"
	"context"
	"database/sql"
	"slices"

	"github.com/weir/weir/internal/database"
)

// OutboxIndex finds the rows that have yet to enter their steps. It is made along
// with the job queue, so that a form without steps does not pay for it.
const OutboxIndex = `CREATE INDEX IF NOT EXISTS weir_registrations_outbox
	ON weir_registrations (form, received_at) WHERE status = 'received'`

const outbox = `FROM weir_registrations WHERE form = $1 AND status = 'received'`

// A Run is one pass of a row through its form's steps. Every correction and decision
// starts another, and the checks that are left of the earlier one change nothing.
type Run struct {
	Row       int64  `json:"row"`
	Number    int32  `json:"run"`
	Reference string `json:"reference"`
	// Again means that the row has been through its steps before, and has had their texts.
	Again bool `json:"again,omitempty"`
}

// ID returns the form's number in the database.
func (r *Register) ID() int32 { return r.id }

// Backlog counts the rows that have yet to enter their steps.
func (r *Register) Backlog(ctx context.Context) (count int64, err error) {
	err = r.store.db.Reader.QueryRowContext(ctx, `SELECT count(*) `+outbox, r.id).Scan(&count)
	return count, err
}

// Arrivals reports whether there is a backlog, and a number that grows with every
// submission to any form.
func (r *Register) Arrivals(ctx context.Context) (backlog bool, mark int64, err error) {
	// This reads one end of an index, where EXISTS could be planned as a scan of the table.
	err = r.store.db.Reader.QueryRowContext(ctx, `SELECT (SELECT id `+outbox+` ORDER BY received_at LIMIT 1) IS NOT NULL,
		(SELECT coalesce(max(id), 0) FROM weir_registrations)`, r.id).Scan(&backlog, &mark)
	return backlog, mark, err
}

// BeforeBegin is what a transaction that calls Begin must first run on PostgreSQL.
// Statistics lag behind a rush, and would have the whole backlog sorted each time.
const BeforeBegin = `SET LOCAL enable_sort = off`

// Begin gives the oldest rows of the backlog a status, and returns their runs.
// Rival claims are among them, or a receipt would show that its ID was taken.
func (r *Register) Begin(ctx context.Context, tx *sql.Tx, most int, status Status) (runs []Run, err error) {
	db := r.store.db
	const oldest = `SELECT id ` + outbox + ` ORDER BY received_at LIMIT $2`
	isOldest := db.Pick(`= ANY(ARRAY(`+oldest+` FOR UPDATE SKIP LOCKED))`, `IN (`+oldest+`)`)
	each := database.Query(ctx, tx, `UPDATE weir_registrations SET status = $3, reason = '', run = run + 1
		WHERE id `+isOldest+` RETURNING id, run, reference, earlier <> ''`, r.id, most, string(status))
	var run Run
	err = each(func() { runs = append(runs, run) }, &run.Row, &run.Number, &run.Reference, &run.Again)
	if err != nil {
		return nil, err
	}
	slices.SortFunc(runs, func(a, b Run) int { return cmp.Compare(a.Row, b.Row) })
	var repeated []int64
	for _, run := range runs {
		if run.Again {
			repeated = append(repeated, run.Row)
		}
	}
	return runs, r.noteVerdicts(ctx, tx, repeated, status)
}

// Load returns those of the rows that still exist, by ID.
func (r *Register) Load(ctx context.Context, rows []int64) (map[int64]Record, error) {
	among, ids := r.store.db.Among("$2", rows)
	found := make(map[int64]Record, len(rows))
	for record, err := range r.records(ctx, r.store.db.Reader, `id`+among, ids) {
		if err != nil {
			return nil, err
		}
		found[record.ID] = record
	}
	return found, nil
}

// IsLive reports whether the row exists, has its answers, is confirmed, and has not left the list.
func (r Record) IsLive() bool {
	return r.ID != 0 && !r.Erased() && !slices.Contains([]Status{Unconfirmed, Dismissed, Withdrawn}, r.Status)
}

// On reports whether the record is still on a run: not dismissed, decided, replaced or started over.
func (r Record) On(run Run) bool { return r.IsLive() && r.run == run.Number && r.Status != Received }

// Reconsiders reports whether the row had this verdict, and is being checked again.
func (r Record) Reconsiders(verdict Status) bool {
	return r.earlier == verdict && (r.Status == Received || r.Status == Checking)
}

// Conclude gives a status to those of the rows that are being checked on this run, and returns them.
func (r *Register) Conclude(
	ctx context.Context, tx *sql.Tx, rows []int64, run int32, status Status, reason string,
) (map[int64]bool, error) {
	among, ids := r.store.db.Among("$4", rows)
	each := database.Query(ctx, tx, `UPDATE weir_registrations SET status = $1, reason = $2
		WHERE run = $3 AND status = 'checking' AND id`+among+` RETURNING id, earlier <> ''`,
		string(status), reason, run, ids)
	concluded := map[int64]bool{}
	var repeated []int64
	var id int64
	var again bool
	err := each(func() {
		concluded[id] = true
		if again {
			repeated = append(repeated, id)
		}
	}, &id, &again)
	if err != nil {
		return nil, err
	}
	return concluded, r.noteVerdicts(ctx, tx, repeated, status)
}

// noteVerdicts records and tells a second verdict, where it differs from the first.
func (r *Register) noteVerdicts(ctx context.Context, tx *sql.Tx, rows []int64, status Status) error {
	if len(rows) == 0 || (status != Accepted && status != Rejected) {
		return nil
	}
	among, ids := r.store.db.Among("$2", rows)
	// Even the same verdict ends an update that said that the row was being checked.
	if err := r.queueUpdates(ctx, tx, `id`+among+` AND rival = ''`, ids); err != nil {
		return err
	}
	changed := `id` + among + ` AND earlier <> status AND ` + notErased
	_, err := tx.ExecContext(ctx, insertEvent+`SELECT id, `+r.store.db.Clock()+`, '`+TheChecks+`', status, earlier, status,
		reason, '[]' FROM weir_registrations WHERE form = $1 AND `+changed, r.id, ids)
	if err != nil {
		return err
	}
	return r.notify(ctx, tx, Notice(status), inBulk, changed, ids)
}
