package sms

import (
	"context"
	"database/sql"
	"encoding/hex"
	"encoding/json"
	"maps"
	"slices"

	"github.com/weir/weir/internal/database"
	"github.com/weir/weir/internal/form/registry"
)

// A ledger is the rows that one batch of requests needs. The lock on the one row of
// weir_sms_queue covers them all. Times are Unix milliseconds.
type ledger struct {
	*Outbox
	queueState
	hasWorkers bool
	// The oldest letter of each kind that could be sent now was posted at these times, or 0.
	promptSince, lateSince int64

	days     map[string]*dayCount
	holders  map[string]*history
	letters  map[string]*letter
	byNumber map[string]int
	// next are the letters to send, in order, and held those that the gateway had queued.
	next, held  []*letter
	confirmable map[string]bool

	loaded struct {
		state   queueState
		holders map[string]history
		letters map[string]letter
	}
	hasPosted bool
	inbox     [][]any // rows for a rehearsal's
}

type dayCount struct{ used, change int64 }

func (l *ledger) run(requests []*request) {
	for _, r := range requests {
		r.err = r.run(l)
	}
}

func (l *ledger) holder(name string) *history {
	if l.holders[name] == nil {
		l.holders[name] = &history{}
	}
	return l.holders[name]
}

func (l *ledger) letter(name string) *letter {
	if l.letters[name] == nil {
		l.letters[name] = &letter{name: name, state: None}
		l.loaded.letters[name] = *l.letters[name]
	}
	return l.letters[name]
}

func (o *Outbox) load(ctx context.Context, on database.Querier, requests []*request) (*ledger, error) {
	l := &ledger{
		Outbox: o, days: map[string]*dayCount{}, holders: map[string]*history{},
		letters: map[string]*letter{}, byNumber: map[string]int{},
	}
	l.loaded.holders = map[string]history{}
	l.loaded.letters = map[string]letter{}
	var holders, letters, numbers []string
	var now int64
	wantsDue := false
	for _, r := range requests {
		holders = append(holders, r.holders...)
		letters = append(letters, r.letters...)
		if r.number != "" {
			numbers = append(numbers, r.number)
		}
		l.days[day(r.now)] = &dayCount{}
		now = max(now, r.now.UnixMilli())
		wantsDue = wantsDue || r.wantsDue
	}
	if err := l.loadState(ctx, on, now); err != nil {
		return nil, err
	}
	if len(letters) > 0 {
		among, list := o.DB.AmongTexts("$1", letters)
		if _, err := l.loadLetters(ctx, on, `name`+among, list); err != nil {
			return nil, err
		}
	}
	if wantsDue {
		if err := l.loadDue(ctx, on, now); err != nil {
			return nil, err
		}
	}
	for _, letter := range l.letters {
		holders = append(holders, letter.holder)
	}
	if err := l.loadHolders(ctx, on, holders); err != nil {
		return nil, err
	}
	return l, l.countByNumber(ctx, on, numbers)
}

// loadState reads the queue's row, joined to each of the days.
func (l *ledger) loadState(ctx context.Context, on database.Querier, now int64) error {
	oldest := func(late string) string {
		return `coalesce((SELECT posted_at FROM ` + l.tables.letters + `
			WHERE state = 'waiting' AND late = ` + late + ` AND due_at <= $1 ORDER BY place LIMIT 1), 0)`
	}
	among, days := l.DB.AmongTexts("$2", slices.Collect(maps.Keys(l.days)))
	each := database.Query(ctx, on, `SELECT state, `+oldest("0")+`, `+oldest("1")+`,
		EXISTS (SELECT 1 FROM weir_workers WHERE expires_at >= `+l.DB.Clock()+`), day, coalesce(used, 0)
		FROM `+l.tables.queue+` LEFT JOIN `+l.tables.days+` ON day`+among, now, days)
	var state []byte
	var name sql.NullString
	var used int64
	err := each(func() {
		if name.Valid {
			l.days[name.String].used = used
		}
	}, &state, &l.promptSince, &l.lateSince, &l.hasWorkers, &name, &used)
	if err != nil {
		return err
	}
	err = json.Unmarshal(state, &l.queueState)
	l.loaded.state = l.queueState
	return err
}

const letterColumns = `name, late, holder, number, sealed, state, place, posted_at, due_at, claims, failures`

func (l *ledger) loadLetters(ctx context.Context, on database.Querier, where string, args ...any) ([]*letter, error) {
	var found []*letter
	var row letter
	var sealed sql.NullString
	each := database.Query(ctx, on, `SELECT `+letterColumns+` FROM `+l.tables.letters+` WHERE `+where, args...)
	err := each(func() {
		row.sealed = sealed.String
		if l.letters[row.name] == nil {
			stored := row
			l.letters[row.name] = &stored
			l.loaded.letters[row.name] = row
		}
		found = append(found, l.letters[row.name])
	}, &row.name, &row.late, &row.holder, &row.number, &sealed, &row.state,
		&row.place, &row.postedAt, &row.dueAt, &row.claims, &row.failures)
	return found, err
}

func (l *ledger) loadDue(ctx context.Context, on database.Querier, now int64) (err error) {
	const promptFirst = `state = 'waiting' AND due_at <= $1 ORDER BY late, place LIMIT $2`
	l.next, err = l.loadLetters(ctx, on, promptFirst, now, l.inHandLimit())
	if err != nil {
		return err
	}
	if l.HeldLetters > 0 && !l.isDown() {
		l.held, err = l.loadLetters(ctx, on, `state <> 'waiting' AND state = 'held' LIMIT $1`, mostInHand)
		if err != nil {
			return err
		}
	}
	var references []string
	for _, letter := range l.next {
		if letter.late {
			references = append(references, letter.name)
		}
	}
	if len(references) > 0 {
		l.confirmable, err = registry.Confirmable(ctx, l.DB, on, references)
	}
	return err
}

const holderColumns = `holder, sealed, sends, guesses, sent_at, expires_at, undelivered`

func (l *ledger) loadHolders(ctx context.Context, on database.Querier, names []string) error {
	if len(names) == 0 {
		return nil
	}
	among, list := l.DB.AmongTexts("$1", names)
	var name string
	var row history
	var sealed sql.NullString
	each := database.Query(ctx, on, `SELECT `+holderColumns+` FROM `+l.tables.codes+` WHERE holder`+among, list)
	return each(func() {
		row.sealed = sealed.String
		*l.holder(name) = row
		l.loaded.holders[name] = row
	}, &name, &sealed, &row.sends, &row.guesses, &row.sentAt, &row.expires, &row.excused)
}

func (l *ledger) countByNumber(ctx context.Context, on database.Querier, numbers []string) error {
	if len(numbers) == 0 {
		return nil
	}
	among, list := l.DB.AmongTexts("$1", numbers)
	var number string
	each := database.Query(ctx, on, `SELECT number FROM `+l.tables.letters+` WHERE number <> '' AND number`+among, list)
	return each(func() { l.byNumber[number]++ }, &number)
}

// save writes the rows that differ from those loaded.
func (l *ledger) save(ctx context.Context, tx *sql.Tx) error {
	var holders, letters, days [][]any
	for name, h := range l.holders {
		if *h != l.loaded.holders[name] {
			holders = append(holders, []any{
				name, hexOf(h.sealed), h.sends, h.guesses, h.sentAt, h.expires, bit(h.excused),
			})
		}
	}
	for name, t := range l.letters {
		if *t != l.loaded.letters[name] {
			letters = append(letters, []any{
				name, bit(t.late), t.holder, t.number, hexOf(t.sealed), t.state,
				t.place, t.postedAt, t.dueAt, t.claims, t.failures,
			})
		}
	}
	for name, count := range l.days {
		if count.change != 0 {
			days = append(days, []any{name, count.change})
		}
	}
	var writes database.Writes
	holdersUpsert.add(&writes, l.DB, l.tables.codes, holders)
	lettersUpsert.add(&writes, l.DB, l.tables.letters, letters)
	daysUpsert.add(&writes, l.DB, l.tables.days, days)
	l.addInbox(&writes)
	if l.queueState != l.loaded.state {
		state, _ := json.Marshal(l.queueState) // numbers always encode
		writes.Add(`UPDATE `+l.tables.queue+` SET state = $1`, string(state))
	}
	return l.DB.Write(ctx, tx, writes)
}

func hexOf(sealed string) string { return hex.EncodeToString([]byte(sealed)) }

func bit(set bool) int {
	if set {
		return 1
	}
	return 0
}
