package registry

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"github.com/weir/weir/internal/database"
)

// A Submission is one press of the button.
type Submission struct {
	Values   []string // canonical, in the order of the form's Fields
	Language string
	Key      string // the Idempotency-Key, if any
	// Solution identifies a solved challenge, if any. It buys one row.
	Solution string
	// ResendOnly stores nothing, and finds only a row with these very answers.
	ResendOnly bool
	// Others name further answers that such a row must have, to fields that the form no longer has.
	Others []string
	// Verified means that a one-time code has proved the phone.
	Verified bool
	// Unconfirmed means that the phone is to be proved later.
	Unconfirmed bool
	// Rehearsal keeps the row apart from the form's real ones.
	Rehearsal bool
}

// An Outcome says that a row is durable.
type Outcome struct {
	Reference string
	Status    Status
	Reason    string // for a rejection
	Resent    bool   // the row was there before
	Unapplied bool   // and it keeps answers other than these
	Rival     bool   // never for the visitor's eyes
}

var (
	// ErrKeyReused means that the Key was first sent for another subject.
	ErrKeyReused = errors.New("the idempotency key belongs to another registration")
	// ErrSolutionSpent means that the Solution has bought another row.
	ErrSolutionSpent = errors.New("the solution was used for another registration")
	// ErrRefused means that the database will not take this one row.
	ErrRefused = errors.New("the database refused the row")

	errUnsettled = errors.New("the row kept colliding with others")
)

// maxRounds allows for a first look, a rival claim, a concurrent twin, and a reference drawn twice.
const maxRounds = 6

// Under fewWrites, a batch looks before it inserts. A new ID and a rival claim then
// take the same statements, so that on a quiet server their times do not tell them apart.
const fewWrites = 16

// A write is a submission on its way through a batch.
type write struct {
	Submission
	register   *Register
	receivedAt time.Time
	subject    string
	key        string // a digest; empty for none
	answers    string

	attempt
}

// An attempt is what a failed transaction takes back.
type attempt struct {
	reference string
	rival     string
	proof     string // set before related rows are sought
	twin      string // likewise: the rival column of an unconfirmed row with these very answers
	related   []related
	late      bool // the list is closed
	contested bool // the subject has a row that is no registration
	settled   bool
	outcome   Outcome
	err       error
}

// related is a stored row that may be why a write was not inserted.
type related struct {
	form                                              int32
	reference, subject, rival, key, solution, answers string
	status, reason                                    string
}

const relatedColumns = `form, reference, subject, rival, coalesce(request_key, ''), coalesce(solution, ''),
	answers, status, reason`

func (r *related) columns() []any {
	return []any{&r.form, &r.reference, &r.subject, &r.rival, &r.key, &r.solution, &r.answers, &r.status, &r.reason}
}

// Submit stores a submission, or finds the row that it repeats. After any error
// that this package does not name, the row may or may not exist, and sending the
// same submission again is safe.
func (r *Register) Submit(submission Submission, now time.Time) (Outcome, error) {
	if submission.Rehearsal {
		r = r.rehearsal()
	}
	w := &write{Submission: submission, register: r, receivedAt: now}
	w.subject = r.Subject(submission.Values)
	w.answers = r.encode(submission.Values, submission.Verified)
	if submission.Key != "" {
		w.key = digest([]byte(r.Name + "\x00" + submission.Key))
	}
	start := time.Now()
	err := r.store.writes.Do(w)
	waited := time.Since(start)
	r.store.rush.Served(start.Add(waited), waited)
	if err != nil {
		return Outcome{}, err
	}
	if submission.Verified && w.outcome.Status == Unconfirmed && !w.outcome.Unapplied {
		return r.Confirm(w.outcome.Reference)
	}
	return w.outcome, w.err
}

func (s *Store) flushWrites(ctx context.Context, writes []*write) {
	if len(writes) >= minOverlap {
		s.rush.Crowded(time.Now())
	}
	err := s.write(ctx, writes)
	fault := database.RowFault(err)
	if fault != "" && len(writes) > 1 {
		s.flushWrites(ctx, writes[:len(writes)/2])
		s.flushWrites(ctx, writes[len(writes)/2:])
		return
	}
	if fault != "" {
		err = fmt.Errorf("%w: %s", ErrRefused, fault)
	}
	if err != nil {
		for _, w := range writes {
			w.outcome, w.err = Outcome{}, err
		}
	}
}

func (s *Store) write(ctx context.Context, writes []*write) error {
	for _, w := range writes {
		w.attempt = attempt{}
	}
	return s.engine.session(ctx, func(db session) error {
		for round := range maxRounds {
			// The usual batch ends in round 1. If its list has closed since round 0, the insert itself refuses it.
			if round != 1 {
				if err := markLate(ctx, db, writes); err != nil {
					return err
				}
			}
			insertsFirst := round == 0 && len(writes) >= fewWrites && slices.ContainsFunc(writes, hasNoCode)
			if insertsFirst {
				if err := s.markContested(ctx, db, writes); err != nil {
					return err
				}
			}
			if round > 0 || insertsFirst {
				if err := db.insert(ctx, s.insertable(writes)); err != nil {
					return err
				}
			}
			writes = unsettled(writes)
			if len(writes) == 0 {
				return nil
			}
			for _, w := range writes {
				w.related = nil
				w.proof = w.register.proofDigest(w.Values)
				if w.register.Verifies {
					w.twin = w.register.unconfirmedKey(w.Values)
				}
			}
			if err := db.findRelated(ctx, writes); err != nil {
				return err
			}
			for _, w := range writes {
				w.resolve()
			}
			writes = unsettled(writes)
			if len(writes) == 0 {
				return nil
			}
		}
		for _, w := range writes {
			w.err = errUnsettled
		}
		return nil
	})
}

func hasNoCode(w *write) bool { return !w.register.Verifies }

// markContested finds the writes that may repeat a claim. Its subject may have no registration to stop their insert.
func (s *Store) markContested(ctx context.Context, db session, writes []*write) error {
	among, subjects := s.db.AmongTexts("$1", database.Column(writes, func(w *write) string { return w.subject }))
	each := database.Query(ctx, db.reader(),
		`SELECT DISTINCT subject FROM weir_registrations WHERE rival <> '' AND subject`+among, subjects)
	contested := map[string]bool{}
	var subject string
	err := each(func() { contested[subject] = true }, &subject)
	for _, w := range writes {
		w.contested = contested[w.subject]
	}
	return err
}

// insertable returns the writes that may add a row, each with a new reference.
func (s *Store) insertable(writes []*write) []*write {
	inserts := make([]*write, 0, len(writes))
	for _, w := range writes {
		// No index sets an unconfirmed row or a claim against its subject's others, so these must look first.
		mustLook := (w.register.Verifies || w.contested) && w.proof == ""
		if !w.ResendOnly && !w.late && !mustLook {
			w.reference = s.references.next()
			inserts = append(inserts, w)
		}
	}
	return inserts
}

func unsettled(writes []*write) []*write {
	var rest []*write
	for _, w := range writes {
		if !w.settled {
			rest = append(rest, w)
		}
	}
	return rest
}

func (w *write) status() Status {
	if w.Unconfirmed {
		return Unconfirmed
	}
	return Received
}

func (w *write) inserted() {
	w.settled = true
	w.outcome = Outcome{Reference: w.reference, Status: w.status(), Rival: isClaim(w.rival, w.status())}
}

func isClaim(rival string, status Status) bool {
	return rival != "" && status != Unconfirmed && status != Withdrawn
}

// insertAs leaves a write for the next round, with this in its rival column.
func (w *write) insertAs(rival string) {
	w.settled = false
	w.rival = rival
}

// repeats reports whether the write has the very answers of a row. It may also
// answer a required field that the row does not, as that field must have been added since.
func (w *write) repeats(answers string) bool {
	stored := w.register.Values(answers)
	isAnswered := false
	for i := range stored {
		isAdded := stored[i] == "" && !w.register.Fields[i].Optional
		if !isAdded && !w.register.same(i, w.Values, stored) {
			return false
		}
		isAnswered = isAnswered || stored[i] != ""
	}
	isMissing := func(name string) bool { return !gjson.Get(answers, gjson.Escape(name)).Exists() }
	return isAnswered && !slices.ContainsFunc(w.Others, isMissing)
}

// resolve settles a write from its related rows, or readies it for another insert.
func (w *write) resolve() {
	var keyed, paid, holder, claim, twin *related
	for i := range w.related {
		row := &w.related[i]
		if w.key != "" && row.key == w.key {
			keyed = row
		}
		if w.Solution != "" && row.solution == w.Solution {
			paid = row
		}
		if row.form == w.register.id && row.subject == w.subject {
			switch row.rival {
			case "":
				holder = row
			case w.proof:
				claim = row
			case w.twin:
				// One that was dismissed unproved does not stop whoever proves the phone.
				if !w.Verified || Status(row.status) == Unconfirmed {
					twin = row
				}
			}
		}
	}
	own := cmp.Or(claim, twin)
	switch {
	case keyed != nil:
		own = keyed
	case holder != nil && w.register.proves(w.Values, w.register.Values(holder.answers)):
		own = holder
	}
	changed := own != nil && !w.register.sameAnswers(w.Values, w.register.Values(own.answers))
	isResend := own != nil && w.repeats(own.answers)

	w.settled = true
	switch {
	case keyed != nil && keyed.subject != w.subject:
		w.err = ErrKeyReused
	// A spent solution opens its own row and no other, or it would buy endless guesses at a proof.
	case paid != nil && (own == nil || own.reference != paid.reference):
		w.err = ErrSolutionSpent
	case w.late && !isResend:
		w.err = ErrClosed
	case w.ResendOnly && !isResend:
		w.err = ErrNotFound
	case own != nil:
		status := Status(own.status)
		w.outcome = Outcome{
			Reference: own.reference, Status: status, Reason: own.reason,
			Resent: true, Unapplied: changed, Rival: isClaim(own.rival, status),
		}
	case w.Unconfirmed:
		w.insertAs(w.twin)
	case holder != nil:
		w.insertAs(w.proof)
	default:
		w.insertAs("")
	}
}
