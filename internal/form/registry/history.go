package registry

import (
	"context"
	"encoding/json"
	"time"

	"github.com/weir/weir/internal/database"
)

// historyPage is the most entries that History returns after the first.
const historyPage = 500

// An Action is what an entry of a history records.
type Action string

// The actions.
const (
	ActionSubmitted Action = "submitted"
	ActionCorrected Action = "corrected"
	ActionAccepted  Action = "accepted"
	ActionRejected  Action = "rejected"
	ActionRechecked Action = "rechecked"
	ActionUpheld    Action = "upheld"
	ActionDisplaced Action = "displaced" // by a claim that was upheld
	ActionDismissed Action = "dismissed"
	ActionReopened  Action = "reopened"
	ActionWithdrawn Action = "withdrawn"
	ActionWaived    Action = "waived"
)

// An Event is one entry of a row's history.
type Event struct {
	At      time.Time `json:"at"`
	By      string    `json:"by"`
	Action  Action    `json:"action"`
	Was     Status    `json:"was,omitempty"`
	Status  Status    `json:"status,omitempty"`
	Reason  string    `json:"reason,omitempty"`
	Changes []Change  `json:"changes,omitempty"`
}

// A Change is one answer, before and after.
type Change struct {
	Field string `json:"field"`
	From  string `json:"from"`
	To    string `json:"to"`
}

const insertEvent = `INSERT INTO weir_history (registration, at, actor, action, was, status, reason, changes) `

// note adds a change to a row's history, and queues the update and the SMS that tell of it.
func (e *edit) note(ctx context.Context, before, after Record, action Action) error {
	changes := []Change{}
	old := e.Values(before.Answers)
	for i, value := range e.Values(after.Answers) {
		if value != old[i] {
			changes = append(changes, Change{e.Fields[i].Name, old[i], value})
		}
	}
	list, _ := json.Marshal(changes) // strings always encode
	_, err := e.tx.ExecContext(ctx, insertEvent+`VALUES ($1, $2, $3, $4, $5, $6, $7, $8)`, after.ID, e.At.UnixMilli(),
		e.By, string(action), string(before.Status), string(after.Status), e.Reason, string(list))
	if err == nil && (before.rival == "" || after.rival == "") { // nothing is stored elsewhere for a claim
		err = e.queueUpdates(ctx, e.tx, `id = $2`, after.ID)
	}
	notice := e.noticeOf(before, after, action)
	if err != nil || notice == "" {
		return err
	}
	return e.notify(ctx, e.tx, notice, oneByOne, `id = $2`, after.ID)
}

// History returns a row's arrival and its latest changes, oldest first. The checks' first
// verdict has no entry, as that would double the cost of a rush: the next entry's Was gives it.
func (r *Register) History(ctx context.Context, record Record) ([]Event, error) {
	events := []Event{{At: record.ReceivedAt, By: ThePerson, Action: ActionSubmitted}}
	each := database.Query(ctx, r.store.db.Reader, `SELECT at, actor, action, was, status, reason, changes FROM
		(SELECT * FROM weir_history WHERE registration = $1 ORDER BY id DESC LIMIT $2) AS latest ORDER BY id`,
		record.ID, historyPage)
	var event Event
	var at int64
	var changes []byte
	err := each(func() {
		event.At = time.UnixMilli(at).UTC()
		event.Changes = nil
		_ = json.Unmarshal(changes, &event.Changes) // note wrote it
		events = append(events, event)
	}, &at, &event.By, &event.Action, &event.Was, &event.Status, &event.Reason, &changes)
	return events, err
}
