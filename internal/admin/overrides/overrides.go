// Package overrides lays an operator's changes over the configured limits: rules
// switched to or from shadow, and banned clients. They live in the admin store, so they
// reach every node within a second and survive a restart.
package overrides

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/weir/weir/internal/admin/store"
	"github.com/weir/weir/internal/clientaddr"
	"github.com/weir/weir/internal/rules"
	"github.com/weir/weir/internal/sleep"
)

const (
	maxBans       = 1000
	pollInterval  = time.Second
	shadowSection = "shadow"
	banSection    = "bans"
)

// OwnRule is the name under which every request is counted by address, whatever rules it meets.
const OwnRule = "_weir"

var (
	// ErrNoSuchBan means that it has ended, or never was.
	ErrNoSuchBan = errors.New("there is no such ban")
	// ErrTooManyBans keeps the list small enough to read every second.
	ErrTooManyBans = fmt.Errorf("there are %d bans already; lift some, or move them to the deny list in weir.yaml", maxBans)
)

// A Ban gives 403 to an address everywhere, or to a key under one rule.
type Ban struct {
	ID string `json:"id"`
	// Rule is empty for an address.
	Rule string `json:"rule,omitempty"`
	// Client is the address or range, or the key as an operator may see it.
	Client string    `json:"client"`
	Until  time.Time `json:"until"`
	// KeyHash is the SHA-256 of the key, in hex.
	KeyHash string `json:"key_hash,omitempty"`
}

type changes struct {
	shadow map[string]bool
	bans   map[string]Ban
}

// Limits is the engine in force, rebuilt whenever the file or the changes change.
type Limits struct {
	saved store.Store
	serve func(*rules.Engine)

	refreshing sync.Mutex // keeps an older reading of the store from following a newer

	mu         sync.Mutex
	configured rules.Config
	changes    changes
	engine     *rules.Engine
}

// New returns limits that call serve with each new engine.
func New(saved store.Store, serve func(*rules.Engine)) *Limits {
	return &Limits{saved: saved, serve: serve}
}

// Configure replaces what the file says.
func (l *Limits) Configure(config rules.Config) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.rebuild(config, l.changes)
}

func (l *Limits) rebuild(configured rules.Config, c changes) error {
	config := configured
	config.Rules = slices.Clone(config.Rules)
	config.Deny = slices.Clone(config.Deny)
	hashes := map[string]map[[sha256.Size]byte]bool{}
	for _, ban := range c.bans {
		if hash, _ := hex.DecodeString(ban.KeyHash); len(hash) == sha256.Size {
			if hashes[ban.Rule] == nil {
				hashes[ban.Rule] = map[[sha256.Size]byte]bool{}
			}
			hashes[ban.Rule][[sha256.Size]byte(hash)] = true
		} else if prefix, err := clientaddr.ParsePrefix(ban.Client); err == nil {
			config.Deny = append(config.Deny, prefix)
		}
	}
	for i := range config.Rules {
		rule := &config.Rules[i]
		if shadow, changed := c.shadow[storedName(rule)]; changed {
			rule.Shadow = shadow
		}
		if banned := hashes[storedName(rule)]; banned != nil {
			rule.Deny = func(key string) bool { return banned[sha256.Sum256([]byte(key))] }
		}
	}
	engine, err := rules.New(config)
	if err != nil {
		return err
	}
	l.configured = configured
	l.changes = c
	l.engine = engine
	l.serve(engine)
	return nil
}

// storedName is what the store calls a rule. Unlike an unnamed rule's Name, it stays
// the same when the rule moves in the file.
func storedName(rule *rules.Rule) string { return cmp.Or(rule.Counters, rule.Name) }

// Follow picks up other nodes' changes until ctx ends.
func (l *Limits) Follow(ctx context.Context) {
	for sleep.For(ctx, pollInterval) == nil {
		_ = l.Refresh(ctx) // what was last read stays in force
	}
}

// Refresh reads the store, and ends the bans whose time is up even if that fails.
func (l *Limits) Refresh(ctx context.Context) error {
	l.refreshing.Lock()
	defer l.refreshing.Unlock()
	var next changes
	var err error
	if next.shadow, err = store.Read[bool](ctx, l.saved, shadowSection); err == nil {
		next.bans, err = store.Read[Ban](ctx, l.saved, banSection)
	}
	if err != nil {
		l.mu.Lock()
		next = changes{l.changes.shadow, maps.Clone(l.changes.bans)}
		l.mu.Unlock()
	}
	for id, ban := range next.bans {
		if time.Now().After(ban.Until) {
			delete(next.bans, id)
			if err == nil {
				err = l.saved.Put(ctx, banSection, id, nil)
			}
		}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if reflect.DeepEqual(next, l.changes) {
		return err
	}
	return errors.Join(err, l.rebuild(l.configured, next))
}

// A Rule is one as the file has it, and whether it is in shadow now.
type Rule struct {
	rules.Rule
	ShadowNow bool
}

// Engine returns the one in force.
func (l *Limits) Engine() *rules.Engine {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.engine
}

// Rules returns the rules in the file's order.
func (l *Limits) Rules() []Rule {
	l.mu.Lock()
	defer l.mu.Unlock()
	list := make([]Rule, len(l.configured.Rules))
	for i := range list {
		list[i] = l.ruleAt(i)
	}
	return list
}

// Rule finds a rule by name.
func (l *Limits) Rule(name string) (Rule, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for i := range l.configured.Rules {
		if l.configured.Rules[i].Name == name {
			return l.ruleAt(i), nil
		}
	}
	return Rule{}, rules.ErrNoSuchRule
}

func (l *Limits) ruleAt(i int) Rule {
	rule := l.configured.Rules[i]
	shadow, changed := l.changes.shadow[storedName(&rule)]
	return Rule{rule, shadow || (!changed && rule.Shadow)}
}

// Bans returns the bans by their end.
func (l *Limits) Bans() []Ban {
	l.mu.Lock()
	defer l.mu.Unlock()
	bans := slices.AppendSeq([]Ban{}, maps.Values(l.changes.bans))
	names := map[string]string{}
	for i := range l.configured.Rules {
		rule := &l.configured.Rules[i]
		names[storedName(rule)] = rule.Name
	}
	for i, ban := range bans {
		bans[i].Rule = cmp.Or(names[ban.Rule], ban.Rule)
	}
	slices.SortFunc(bans, func(a, b Ban) int { return a.Until.Compare(b.Until) })
	return bans
}

// SetShadow overrides the file. Switching back to what the file says ends the override.
func (l *Limits) SetShadow(ctx context.Context, name string, shadow bool) error {
	rule, err := l.Rule(name)
	if err != nil {
		return err
	}
	if shadow == rule.Shadow {
		return l.refreshAfter(ctx, l.saved.Put(ctx, shadowSection, storedName(&rule.Rule), nil))
	}
	return l.refreshAfter(ctx, store.Write(ctx, l.saved, shadowSection, storedName(&rule.Rule), shadow))
}

// Ban adds a ban, which needs no ID, and returns the one in force. Of two bans of one client, the longer stays.
func (l *Limits) Ban(ctx context.Context, ban Ban) (Ban, error) {
	if err := l.Refresh(ctx); err != nil {
		return ban, err
	}
	bans := l.Bans()
	isSame := func(b Ban) bool { return b.Rule == ban.Rule && b.Client == ban.Client && b.KeyHash == ban.KeyHash }
	earlier := slices.IndexFunc(bans, isSame)
	switch {
	case earlier >= 0 && bans[earlier].Until.After(ban.Until):
		return bans[earlier], nil
	case earlier >= 0:
		ban.ID = bans[earlier].ID
	case len(bans) >= maxBans:
		return ban, ErrTooManyBans
	default:
		ban.ID = rand.Text()[:12]
	}
	stored := ban
	if rule, err := l.Rule(ban.Rule); err == nil {
		stored.Rule = storedName(&rule.Rule)
	}
	return ban, l.refreshAfter(ctx, store.Write(ctx, l.saved, banSection, ban.ID, stored))
}

// Lift ends a ban, and returns it.
func (l *Limits) Lift(ctx context.Context, id string) (Ban, error) {
	if err := l.Refresh(ctx); err != nil {
		return Ban{}, err
	}
	for _, ban := range l.Bans() {
		if ban.ID == id {
			return ban, l.refreshAfter(ctx, l.saved.Put(ctx, banSection, id, nil))
		}
	}
	return Ban{}, ErrNoSuchBan
}

func (l *Limits) refreshAfter(ctx context.Context, err error) error {
	if err != nil {
		return err
	}
	return l.Refresh(ctx)
}

// HashKey returns a Ban's KeyHash.
func HashKey(key string) string {
	hash := sha256.Sum256([]byte(key))
	return hex.EncodeToString(hash[:])
}
