package registry

import (
	"context"
	"database/sql"

	"github.com/weir/weir/internal/database"
)

// A Notice is news for the person, by SMS. Its words are the text "sms.notice." and its name.
// The queue holds only the name and the row: the number and the reason are read when it is sent.
type Notice string

// The notices.
const (
	NoticeAccepted  Notice = "accepted"
	NoticeRejected  Notice = "rejected"
	NoticeCorrected Notice = "corrected"
	NoticeNewPhone  Notice = "new_phone"
	NoticeOldPhone  Notice = "old_phone" // goes to FormerPhone
	NoticeUpheld    Notice = "upheld"
	NoticeDisplaced Notice = "displaced"
	NoticeDismissed Notice = "dismissed"
	NoticeReopened  Notice = "reopened"
	NoticeWithdrawn Notice = "withdrawn"
)

// The lanes of the queue. News for one person overtakes news for a million.
const (
	oneByOne = "0"
	inBulk   = "1"
)

// SendNotices has changes queue their notices, if the form asks for a phone. Call it before the register is shared.
func (r *Register) SendNotices() { r.notifies = r.contactField() >= 0 }

// SendsNotices reports whether changes queue notices.
func (r *Register) SendsNotices() bool { return r.notifies }

// noticeOf returns what the person is told of a change, if anything.
func (e *edit) noticeOf(before, after Record, action Action) Notice {
	switch {
	case e.By == ThePerson && before.isProved() && e.Phone(before) != e.Phone(after):
		return NoticeOldPhone // or whoever knows the proof could take the registration over unseen
	case e.By == ThePerson && action != ActionWithdrawn:
		return "" // they have just seen it; but a withdrawal may be someone else's doing
	case after.Status == Unconfirmed && e.Phone(before) != e.Phone(after):
		return NoticeNewPhone
	case !after.isProved(), action == ActionRechecked, action == ActionWaived:
		return ""
	}
	return Notice(action)
}

// notify queues a notice for the form's rows that meet a condition, whose arguments start at $2.
func (r *Register) notify(ctx context.Context, tx *sql.Tx, notice Notice, lane, condition string, args ...any) error {
	if !r.notifies {
		return nil
	}
	_, err := tx.ExecContext(ctx, `INSERT INTO weir_notices (form, bulk, registration, kind)
		SELECT form, `+lane+`, id, '`+string(notice)+`' FROM weir_registrations WHERE form = $1 AND `+condition+`
		ON CONFLICT DO NOTHING`, append([]any{r.id}, args...)...)
	return err
}

// Verdict returns the status that a notice announces, if it is one of the checks' two.
func (n Notice) Verdict() Status {
	if n == NoticeAccepted || n == NoticeRejected {
		return Status(n)
	}
	return ""
}

// IsTrueOf reports whether a notice that has waited is still true of its row.
func (n Notice) IsTrueOf(record Record) bool {
	switch {
	case record.ID == 0 || record.Erased():
		return false
	case n == NoticeOldPhone:
		return true
	case n == NoticeNewPhone:
		return record.Status == Unconfirmed
	case n == NoticeWithdrawn:
		return record.Status == Withdrawn
	case n == NoticeDismissed || n == NoticeDisplaced:
		return record.Status == Dismissed
	case n == NoticeUpheld:
		return record.IsLive() && !record.Rival
	}
	return record.IsLive()
}

// FormerPhone returns the number that a row had before the person first changed it, since the staff last did.
// A later one may be an impostor's.
func (r *Register) FormerPhone(ctx context.Context, record Record) (number string, err error) {
	events, err := r.History(ctx, record)
	for _, event := range events {
		for _, change := range event.Changes {
			switch {
			case change.Field != r.Fields[r.contactField()].Name:
			case event.By != ThePerson:
				number = ""
			case number == "" && event.Was != Unconfirmed:
				number = change.From
			}
		}
	}
	return number, err
}

// A Dispatch is a notice that has left the queue for a job.
type Dispatch struct {
	Run
	Notice Notice
}

const noticesOfForm = `FROM weir_notices WHERE form = $1`

// NoticesWaiting counts the notices in the queue, up to most.
func (r *Register) NoticesWaiting(ctx context.Context, most int64) (count int64, err error) {
	const query = `SELECT count(*) FROM (SELECT 1 ` + noticesOfForm + ` ORDER BY bulk, registration LIMIT $2) AS waiting`
	err = r.store.db.Reader.QueryRowContext(ctx, query, r.id, most).Scan(&count)
	return count, err
}

// TakeNotices removes the next notices from the queue. The caller makes their jobs in the same transaction.
func (r *Register) TakeNotices(ctx context.Context, tx *sql.Tx, most int) (taken []Dispatch, err error) {
	next := `SELECT form, bulk, registration, kind ` + noticesOfForm + ` ORDER BY bulk, registration LIMIT $2` +
		r.store.db.Pick(` FOR UPDATE SKIP LOCKED`, ``)
	each := database.Query(ctx, tx, `DELETE FROM weir_notices WHERE (form, bulk, registration, kind) IN (`+next+`)
		RETURNING registration, kind,
			coalesce((SELECT reference FROM weir_registrations WHERE id = weir_notices.registration), '')`, r.id, most)
	var dispatch Dispatch
	err = each(func() { taken = append(taken, dispatch) }, &dispatch.Row, &dispatch.Notice, &dispatch.Reference)
	return taken, err
}
