package staff

import (
	"context"
	"crypto/rand"
	"errors"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/weir/weir/internal/admin"
	"github.com/weir/weir/internal/admin/store"
	"github.com/weir/weir/internal/sleep"
)

const (
	sessionSection = "sessions"
	sessionPrefix  = "weir_session_"
	sessionLife    = 7 * 24 * time.Hour
	// sessionsEach is how many one account has at once. A whole team may be sharing the admin token.
	sessionsEach = 50
)

var errSessionSignsIn = admin.Error{
	Status: http.StatusForbidden, Err: errors.New("sign in with a token; a session cannot start another"),
}

// A session is stored under the hash of its secret.
type session struct {
	Name string `json:"name"`
	// Binding ends the session with the token that began it, and says nothing of that token without the secret.
	Binding string    `json:"binding"`
	Until   time.Time `json:"until"`
}

func bindingOf(secret, tokenHash string) string { return hashOf(secret + tokenHash) }

// Sessions let a browser hold something that signing out can void, in place of a token that must go on working.
type Sessions struct {
	roster         *Roster
	adminTokenHash string
	stored         recent[*session]

	// saving keeps a session's beginning from being written after its end.
	saving sync.Mutex

	mu sync.Mutex
	// unsaved are the changes that the store has yet to take, since an outage must stop nobody
	// from signing in or out. A session that has been ended is nil.
	unsaved map[string]*session
}

// NewSessions returns those of a roster's accounts, and of the admin token.
func NewSessions(roster *Roster, adminToken string) *Sessions {
	return &Sessions{
		roster: roster, adminTokenHash: hashOf(adminToken), unsaved: map[string]*session{},
		stored: recent[*session]{saved: roster.saved, section: sessionSection},
	}
}

// Identify is Roster.Identify for a session too.
func (s *Sessions) Identify(ctx context.Context, token string) (admin.Person, error) {
	if !strings.HasPrefix(token, sessionPrefix) {
		return s.roster.Identify(ctx, token)
	}
	found := s.find(ctx, hashOf(token))
	switch {
	case found == nil || time.Now().After(found.Until):
		return admin.Person{}, admin.ErrUnknownToken
	case found.Binding == bindingOf(token, s.adminTokenHash):
		return admin.TokenHolder, nil
	}
	isBound := func(account storedAccount) bool { return found.Binding == bindingOf(token, account.TokenHash) }
	return s.roster.confirm(ctx, found.Name, isBound)
}

// find returns nil if there is no such session.
func (s *Sessions) find(ctx context.Context, id string) *session {
	s.mu.Lock()
	changed, isUnsaved := s.unsaved[id]
	s.mu.Unlock()
	if isUnsaved {
		return changed
	}
	stored, _ := s.stored.named(ctx, id)
	return stored
}

func (s *Sessions) changes() map[string]*session {
	s.mu.Lock()
	defer s.mu.Unlock()
	return maps.Clone(s.unsaved)
}

func (s *Sessions) change(id string, to *session) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.unsaved[id] = to
}

// Begin returns the secret of a new session, given the name and the token of someone who has been identified.
func (s *Sessions) Begin(ctx context.Context, name, token string) (secret string, err error) {
	if strings.HasPrefix(token, sessionPrefix) {
		return "", errSessionSignsIn
	}
	if len(s.changes()) >= maxAccounts {
		return "", errors.New("too many have signed in while the store is away")
	}
	s.makeRoom(ctx, name)
	secret = sessionPrefix + rand.Text()
	until := time.Now().Add(sessionLife).UTC()
	s.change(hashOf(secret), &session{Name: name, Binding: bindingOf(secret, hashOf(token)), Until: until})
	s.saveUnlessAway(ctx)
	return secret, nil
}

// makeRoom ends the sessions whose time is up, and a person's oldest if they have their fill.
func (s *Sessions) makeRoom(ctx context.Context, name string) {
	stored, _ := s.stored.known(ctx)
	all := map[string]*session{}
	maps.Copy(all, stored)
	maps.Copy(all, s.changes())
	maps.DeleteFunc(all, func(_ string, held *session) bool { return held == nil })
	newestFirst := func(a, b string) int { return all[b].Until.Compare(all[a].Until) }
	own := 0
	for _, id := range slices.SortedFunc(maps.Keys(all), newestFirst) {
		isOwn := all[id].Name == name
		if isOwn {
			own++
		}
		if time.Now().After(all[id].Until) || (isOwn && own >= sessionsEach) {
			s.change(id, nil)
		}
	}
}

// End voids a session. It does nothing to a token.
func (s *Sessions) End(ctx context.Context, secret string) {
	if strings.HasPrefix(secret, sessionPrefix) {
		s.change(hashOf(secret), nil)
		s.saveUnlessAway(ctx)
	}
}

// saveUnlessAway leaves it to Run to wait for a store that has just failed.
func (s *Sessions) saveUnlessAway(ctx context.Context) {
	if !s.stored.isAway() {
		s.save(ctx)
	}
}

// save forgets a change only once it has been read back, or an outage could bring an ended session back.
func (s *Sessions) save(ctx context.Context) {
	s.saving.Lock()
	defer s.saving.Unlock()
	changes := s.changes()
	for id, changed := range changes {
		if s.put(ctx, id, changed) != nil {
			return
		}
	}
	if _, err := s.stored.read(ctx); err != nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	maps.DeleteFunc(s.unsaved, func(id string, latest *session) bool {
		saved, wasSaved := changes[id]
		return wasSaved && saved == latest
	})
}

func (s *Sessions) put(ctx context.Context, id string, changed *session) error {
	if changed == nil {
		return s.roster.saved.Put(ctx, sessionSection, id, nil)
	}
	return store.Write(ctx, s.roster.saved, sessionSection, id, changed)
}

// Run saves what an outage has held up, and keeps a recent copy for the next, until ctx ends.
func (s *Sessions) Run(ctx context.Context) {
	for sleep.For(ctx, refreshInterval) == nil {
		if _, err := s.stored.read(ctx); err == nil && len(s.changes()) > 0 {
			s.save(ctx)
		}
	}
}
