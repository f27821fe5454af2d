package registry

import (
	"context"
	"database/sql"
	"errors"
	"time"

	"github.com/tidwall/gjson"

	"github.com/weir/weir/internal/database"
	"github.com/weir/weir/internal/form/draw"
)

// ErrClosed means that the list was closed for its draw.
var ErrClosed = errors.New("the list is closed")

// A Draw is what the database holds of a form's draw.
type Draw struct {
	Closed bool
	// The published seal and summary, each empty until there is one.
	Seal, Summary string
	// Announced means that receipts show the results.
	Announced bool
	draw.Deadline

	listed, telling bool
	told            int64
	servedAt        time.Time
}

// Draw reads the state of the draw.
func (r *Register) Draw(ctx context.Context) (Draw, error) {
	d, err := r.readDraw(ctx, r.store.db.Reader)
	if d.Closed {
		r.closed.Store(true)
	}
	return d, err
}

func (r *Register) readDraw(ctx context.Context, on database.Querier) (d Draw, err error) {
	var acceptBy, acceptWithin, servedAt int64
	var offset int
	each := database.Query(ctx, on, `SELECT seal, draw, listed, announced, telling, told,
		accept_by, accept_within, utc_offset, served_at FROM weir_draws WHERE form = $1`, r.id)
	err = each(func() { d.Closed = true },
		&d.Seal, &d.Summary, &d.listed, &d.Announced, &d.telling, &d.told, &acceptBy, &acceptWithin, &offset, &servedAt)
	d.servedAt = timeOrNever(servedAt)
	d.AcceptBy = deadlineAt(acceptBy, offset)
	d.AcceptWithin = time.Duration(acceptWithin) * time.Millisecond
	return d, err
}

// KnownClosed reports whether this process has seen that the list is closed.
func (r *Register) KnownClosed() bool { return r.closed.Load() }

// Close stops new rows on every node. Once it returns, none is on its way in.
func (r *Register) Close(ctx context.Context) error {
	return r.store.db.Transact(ctx, func(tx *sql.Tx) error {
		if r.store.db.Postgres != nil {
			if _, err := tx.ExecContext(ctx, `LOCK TABLE weir_registrations IN SHARE MODE`); err != nil {
				return err
			}
		}
		_, err := tx.ExecContext(ctx, `INSERT INTO weir_draws (form) VALUES ($1) ON CONFLICT DO NOTHING`, r.id)
		return err
	})
}

// KeepSummary stores a sealed draw's summary unless it has one, and returns the one that stands.
func (r *Register) KeepSummary(ctx context.Context, summary string) (kept string, err error) {
	const update = `UPDATE weir_draws SET draw = coalesce(nullif(draw, ''), $2) WHERE form = $1 RETURNING draw`
	err = r.store.db.Transact(ctx, func(tx *sql.Tx) error {
		return tx.QueryRowContext(ctx, update, r.id, summary).Scan(&kept)
	})
	return kept, err
}

// An Entrant is a registration, as a draw sees it.
type Entrant struct {
	Reference string
	Group     string // its answer to the field that has quotas
	Status    Status
	// Unproved means that the form verifies, and the row was let in with neither a code nor a waiver.
	Unproved bool
}

func (r *Register) entrant(reference string, status Status, answers []byte, groupBy string) Entrant {
	answer := func(name string) string { return gjson.GetBytes(answers, name).Str }
	unproved := r.Verifies && answer(VerifiedKey) == "" && answer(WaivedKey) == ""
	return Entrant{reference, answer(groupBy), status, unproved}
}

// Entrants calls enter for each registration of one instant, unconfirmed ones too.
// It returns how many rival claims are undecided.
func (r *Register) Entrants(ctx context.Context, groupBy string, enter func(Entrant)) (openClaims int, err error) {
	if err := r.FindClashes(ctx); err != nil {
		return 0, err
	}
	answersColumn := "answers"
	if groupBy == "" && !r.Verifies {
		answersColumn = "''"
	}
	query := `SELECT reference, status, rival, ` + answersColumn + ` FROM weir_registrations
		WHERE form = $1 AND status NOT IN ('dismissed', 'withdrawn') AND ` + notErased
	each := database.Query(ctx, r.store.db.Reader, query, r.id)
	var reference, status, rival string
	var answers sql.RawBytes
	err = each(func() {
		if isClaim(rival, Status(status)) {
			openClaims++
		} else {
			enter(r.entrant(reference, Status(status), answers, groupBy))
		}
	}, &reference, &status, &rival, &answers)
	return openClaims, err
}

// markLate marks the writes to a closed list, which may find their rows and add none.
func markLate(ctx context.Context, db session, writes []*write) error {
	var closed map[int64]bool
	for _, w := range writes {
		if closed == nil && w.register.ByDraw && !w.register.closed.Load() {
			var err error
			closed, err = database.Query(ctx, db.reader(), `SELECT form FROM weir_draws`).IDs()
			if err != nil {
				return err
			}
		}
		if closed[int64(w.register.id)] {
			w.register.closed.Store(true)
		}
		w.late = w.register.closed.Load()
	}
	return nil
}
