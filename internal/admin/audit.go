package admin

import (
	"context"
	"encoding/json"
	"log/slog"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/weir/weir/internal/admin/store"
	"github.com/weir/weir/internal/sleep"
)

const (
	auditPage = 200
	// maxUnsaved is how many entries can wait in memory while the store is away.
	maxUnsaved = 10_000
)

// Audit is the log of every call that changes something, or that reads people's data.
type Audit struct {
	Store store.Store
	Node  string
	Log   *slog.Logger
	// IsName reports whether a text names something in the configuration. Of a call that
	// failed, no other part of the path is kept: it is whatever somebody typed.
	IsName func(string) bool

	mu      sync.Mutex
	unsaved []Entry
}

// An Entry is one call to the API, or one command.
type Entry struct {
	At   time.Time `json:"at"`
	Node string    `json:"node"`
	// From is an address, or FromCommand.
	From   string `json:"from"`
	Call   string `json:"call"`
	Note   string `json:"note,omitempty"`
	Status int    `json:"status"`
	// Entries that were stored before there were accounts have none of these.
	Who        string   `json:"who"`
	Role       Role     `json:"role,omitempty"`
	Sentence   string   `json:"sentence"`
	References []string `json:"references,omitempty"`
}

// FromCommand is where an Entry came from if it was made without the API.
const FromCommand = "the command line"

// CommandEntry tells of a command, such as "weir export". action is as in a Call, without slots.
func CommandEntry(who, command, action string, failure error) Entry {
	entry := Entry{
		At: time.Now().UTC(), From: FromCommand, Call: command, Status: http.StatusOK,
		Who: who, Sentence: sentence(who, action, nil, failure == nil),
	}
	if failure != nil {
		entry.Status = http.StatusInternalServerError
	}
	return entry
}

// Save adds an entry to the log that a store holds.
func (e Entry) Save(ctx context.Context, s store.Store) error {
	text, err := json.Marshal(e)
	if err != nil {
		return err
	}
	return s.Append(ctx, text)
}

// Add saves an entry or, while the store is away, keeps it for Run. An outage must not tie the operator's hands.
func (a *Audit) Add(ctx context.Context, entry Entry) {
	entry.Node = a.Node
	a.mu.Lock()
	isBehind := len(a.unsaved) > 0
	a.mu.Unlock()
	if !isBehind {
		err := entry.Save(context.WithoutCancel(ctx), a.Store)
		if err == nil {
			return
		}
		a.Log.Error("the audit log cannot be written; its entries wait in memory", "cause", err.Error())
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if len(a.unsaved) == maxUnsaved {
		a.Log.Error("an admin call is missing from the audit log", "who", entry.Who, "status", entry.Status)
		return
	}
	a.unsaved = append(a.unsaved, entry)
}

// Run saves the entries that are waiting, until ctx ends.
func (a *Audit) Run(ctx context.Context) {
	for sleep.For(ctx, time.Second) == nil {
		a.catchUp(ctx)
	}
	if lost := a.catchUp(context.WithoutCancel(ctx)); lost > 0 {
		a.Log.Error("admin calls are missing from the audit log", "count", lost)
	}
}

// catchUp returns how many entries are still waiting.
func (a *Audit) catchUp(ctx context.Context) int {
	a.mu.Lock()
	waiting := slices.Clone(a.unsaved)
	a.mu.Unlock()
	saved := 0
	for saved < len(waiting) && waiting[saved].Save(ctx, a.Store) == nil {
		saved++
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.unsaved = slices.Delete(a.unsaved, 0, saved)
	return len(a.unsaved)
}

// latest returns the newest entries or, given a search, the newest that hold its text.
func (a *Audit) latest(r *http.Request, api *API) ([]Entry, error) {
	search := strings.ToLower(strings.TrimSpace(r.URL.Query().Get("search")))
	count := auditPage
	if search != "" {
		count = store.MaxLogEntries
	}
	texts, err := a.Store.Latest(r.Context(), count)
	entries := []Entry{}
	for _, text := range texts {
		var entry Entry
		if json.Unmarshal(text, &entry) != nil {
			continue
		}
		if entry.Sentence == "" {
			entry.explain(api)
		}
		words := entry.Sentence + " " + entry.Note + " " + strings.Join(entry.References, " ")
		if strings.Contains(strings.ToLower(words), search) {
			entries = append(entries, entry)
		}
		if len(entries) == auditPage {
			break
		}
	}
	return entries, err
}

// explain completes an entry that has only the call's method and path.
func (e *Entry) explain(api *API) {
	method, path, _ := strings.Cut(e.Call, " ")
	call, found := api.find(&http.Request{Method: method, URL: &url.URL{Path: path}})
	if !found {
		call = Call{Pattern: e.Call}
	}
	var values map[string]string
	if isDone(e.Status) {
		values = pathValues(call.Pattern, e.Call)
	}
	if values["reference"] != "" {
		e.References = []string{values["reference"]}
	}
	e.Who = TokenHolder.Name
	e.Role = TokenHolder.Role
	e.Sentence = sentence(e.Who, call.action(), values, isDone(e.Status))
}

func isDone(status int) bool { return status < http.StatusMultipleChoices }
