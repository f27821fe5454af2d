package registry

import (
	"context"
	"iter"
	"time"

	"github.com/tidwall/gjson"

	"github.com/weir/weir/internal/database"
)

// A Record is a whole row, for an operator's eyes.
type Record struct {
	Receipt
	ID       int64
	Rival    bool
	Language string
	Answers  string // a JSON object of strings
	// Decided means that the status is the staff's verdict, not the checks'.
	Decided bool

	subject string
	rival   string
	run     int32
	earlier Status // how far its steps had come before they were run again
}

// AppendJSON appends the record as the admin API and exports show it.
func (r Record) AppendJSON(text []byte) []byte {
	text = gjson.AppendJSONString(append(text, `{"reference":`...), r.Reference)
	text = r.ReceivedAt.AppendFormat(append(text, `,"received_at":"`...), TimeLayout)
	text = gjson.AppendJSONString(append(text, `","status":`...), string(r.Status))
	if r.Reason != "" {
		text = gjson.AppendJSONString(append(text, `,"reason":`...), r.Reason)
	}
	text = gjson.AppendJSONString(append(text, `,"language":`...), r.Language)
	if r.Rival {
		text = append(text, `,"rival":true`...)
	}
	if r.Decided {
		text = append(text, `,"decided":true`...)
	}
	text = r.Result.appendJSON(text)
	return append(append(append(text, `,"answers":`...), r.Answers...), '}')
}

// MarshalJSON is AppendJSON.
func (r Record) MarshalJSON() ([]byte, error) { return r.AppendJSON(nil), nil }

// TimeLayout is RFC 3339 to the millisecond, as times are stored.
const TimeLayout = "2006-01-02T15:04:05.000Z07:00"

// records streams the form's rows that meet a condition, whose arguments start at $2.
func (r *Register) records(
	ctx context.Context, db database.Querier, condition string, args ...any,
) iter.Seq2[Record, error] {
	query := `SELECT id, reference, received_at, status, rival, language, answers, subject, reason, run,
		earlier, decided, ` + r.resultColumn() + ` FROM weir_registrations WHERE form = $1 AND `
	return func(yield func(Record, error) bool) {
		rows, err := db.QueryContext(ctx, query+condition, append([]any{r.id}, args...)...)
		if err != nil {
			yield(Record{}, err)
			return
		}
		defer rows.Close()
		var record Record
		var receivedAt int64
		var status, earlier string
		columns := []any{
			&record.ID, &record.Reference, &receivedAt, &status, &record.rival,
			&record.Language, &record.Answers, &record.subject, &record.Reason, &record.run, &earlier, &record.Decided,
			resultCell{&record.Result},
		}
		for rows.Next() {
			err := rows.Scan(columns...)
			record.ReceivedAt = time.UnixMilli(receivedAt).UTC()
			record.Status = Status(status)
			record.earlier = Status(earlier)
			record.Rival = isClaim(record.rival, record.Status)
			if !yield(record, err) || err != nil {
				return
			}
		}
		if err := rows.Err(); err != nil {
			yield(Record{}, err)
		}
	}
}

func collect(records iter.Seq2[Record, error]) ([]Record, error) {
	all := []Record{}
	for record, err := range records {
		if err != nil {
			return nil, err
		}
		all = append(all, record)
	}
	return all, nil
}

func first(records iter.Seq2[Record, error]) (Record, error) {
	for record, err := range records {
		return record, err
	}
	return Record{}, ErrNotFound
}

// Conditions on a row. SQLite uses the index of claims only while rivalClaim is spelt as that index's condition is.
const (
	unconfirmed = `status = 'unconfirmed'`
	rivalClaim  = `rival <> '' AND status NOT IN ('unconfirmed', 'withdrawn')`
)

// Registrations streams the registrations of one instant, unconfirmed ones too, in the order stored.
func (r *Register) Registrations(ctx context.Context) iter.Seq2[Record, error] {
	return r.screened(ctx, `(rival = '' OR `+unconfirmed+`) ORDER BY id`)
}

// Claims is Registrations for the rival claims, dismissed or not.
func (r *Register) Claims(ctx context.Context) iter.Seq2[Record, error] {
	return r.screened(ctx, rivalClaim+` ORDER BY id`)
}

// screened is records, once every clash of further unique values has been found.
func (r *Register) screened(ctx context.Context, condition string) iter.Seq2[Record, error] {
	return func(yield func(Record, error) bool) {
		if err := r.FindClashes(ctx); err != nil {
			yield(Record{}, err)
			return
		}
		r.records(ctx, r.store.db.Reader, condition)(yield)
	}
}

// OpenClaims returns up to most undecided claims whose ID is above after.
func (r *Register) OpenClaims(ctx context.Context, after int64, most int) ([]Record, error) {
	briefly, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	_ = r.FindClashes(briefly) // in a rush, the rest are on a later page
	const page = rivalClaim + ` AND id > $2 AND status <> $3 ORDER BY id LIMIT $4`
	return collect(r.records(ctx, r.store.db.Reader, page, after, string(Dismissed), most))
}

// DismissedClaims is OpenClaims for those that were dismissed or displaced, and still have their answers.
func (r *Register) DismissedClaims(ctx context.Context, after int64, most int) ([]Record, error) {
	const page = rivalClaim + ` AND id > $2 AND status = 'dismissed' AND ` + notErased + ` ORDER BY id LIMIT $3`
	return collect(r.records(ctx, r.store.db.Reader, page, after, most))
}

// Find returns the row with a canonical reference.
func (r *Register) Find(ctx context.Context, reference string) (Record, error) {
	return first(r.records(ctx, r.store.db.Reader, `reference = $2`, reference))
}

// Disputed returns the registrations that a claim is against, its own subject's first.
func (r *Register) Disputed(ctx context.Context, claim Record) ([]Record, error) {
	return r.opponents(ctx, r.store.db.Reader, claim)
}

// Person returns up to most rows with a canonical unique answer, the registration first.
func (r *Register) Person(ctx context.Context, unique string, most int) ([]Record, error) {
	const rows = `subject = $2 ORDER BY rival <> '', ` + unconfirmed + `, id LIMIT $3`
	records, err := collect(r.records(ctx, r.store.db.Reader, rows, r.subjectOf(unique), most))
	if err == nil && len(records) == 0 {
		return nil, ErrNotFound
	}
	return records, err
}

// Counts are the sizes of a register.
type Counts struct {
	Registrations int64 `json:"registrations"`
	// Unconfirmed rows are not among the Registrations.
	Unconfirmed int64 `json:"unconfirmed"`
	Checking    int64 `json:"checking"`
	Accepted    int64 `json:"accepted"`
	Rejected    int64 `json:"rejected"`
	Claims      int64 `json:"claims"`
	OpenClaims  int64 `json:"open_claims"`
}

// Count reads the whole register, and keeps nothing. To count often, use Tally.
func (r *Register) Count(ctx context.Context) (Counts, error) {
	var counts Counts
	err := r.store.db.Reader.QueryRowContext(ctx, `
		SELECT count(*) FILTER (WHERE rival = '' AND NOT `+unconfirmed+`), count(*) FILTER (WHERE `+unconfirmed+`),
			count(*) FILTER (WHERE `+rivalClaim+`), count(*) FILTER (WHERE `+rivalClaim+` AND status <> $2),
			count(*) FILTER (WHERE status = 'checking' AND rival = ''),
			count(*) FILTER (WHERE status = 'accepted' AND rival = ''),
			count(*) FILTER (WHERE status = 'rejected' AND rival = '')
		FROM weir_registrations WHERE form = $1`, r.id, string(Dismissed)).
		Scan(&counts.Registrations, &counts.Unconfirmed, &counts.Claims, &counts.OpenClaims,
			&counts.Checking, &counts.Accepted, &counts.Rejected)
	return counts, err
}
