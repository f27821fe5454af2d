// Package staff keeps the named accounts that may use the admin API. They live in the
// admin store, so every node knows them, and hold only a hash of their token.
package staff

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/weir/weir/internal/admin"
	"github.com/weir/weir/internal/admin/store"
	"github.com/weir/weir/internal/sleep"
)

const (
	section     = "staff"
	tokenPrefix = "weir_staff_"
	maxAccounts = 1000

	// grace is how long accounts keep working while the store is away. It is also the
	// longest that a revoked one can work on a node that has been cut off.
	grace = 15 * time.Minute
	// retryAfter keeps each call from waiting for a store that has just failed.
	retryAfter      = 3 * time.Second
	refreshInterval = time.Minute
	renewInterval   = 24 * time.Hour
)

var (
	errNoSuchAccount = admin.NotFound("no account has this name")
	validName        = regexp.MustCompile(`^[\pL\pN][\pL\pM\pN ._@'-]{0,63}$`)
)

// An Account is a member of staff.
type Account struct {
	admin.Person
	Added time.Time `json:"added"`
}

type storedAccount struct {
	Account
	// TokenHash is a plain SHA-256, in hex, since a token is 130 random bits.
	TokenHash string `json:"token_hash"`
}

// A Roster is the accounts in one store.
type Roster struct {
	saved store.Store

	mu       sync.Mutex
	lastRead map[string]storedAccount
	readAt   time.Time
	failedAt time.Time
}

// New returns the roster that a store holds.
func New(saved store.Store) *Roster { return &Roster{saved: saved} }

// keyOf makes names that differ only in case one account.
func keyOf(name string) string { return strings.ToLower(strings.TrimSpace(name)) }

func hashOf(token string) string {
	hash := sha256.Sum256([]byte(token))
	return hex.EncodeToString(hash[:])
}

func (r *Roster) read(ctx context.Context) (map[string]storedAccount, error) {
	started := time.Now()
	accounts, err := store.Read[storedAccount](ctx, r.saved, section)
	r.mu.Lock()
	defer r.mu.Unlock()
	if err != nil {
		if ctx.Err() == nil {
			r.failedAt = time.Now()
		}
		return nil, fmt.Errorf("the accounts cannot be read: %w", err)
	}
	if !started.Before(r.readAt) {
		r.lastRead = accounts
		r.readAt = started
	}
	return accounts, nil
}

// Add makes an account, and returns its token, which cannot be had again.
func (r *Roster) Add(ctx context.Context, name, role string) (account Account, token string, err error) {
	account = Account{Added: time.Now().UTC().Truncate(time.Second)}
	account.Name = strings.TrimSpace(name)
	if !validName.MatchString(account.Name) {
		return account, "", admin.Mistake("the name must be 1 to 64 letters, digits, spaces and . _ @ ' -")
	}
	if keyOf(name) == admin.TokenHolder.Name {
		return account, "", admin.Mistake("the name %s stands for the admin token; choose another", admin.TokenHolder.Name)
	}
	account.Role, err = admin.ParseRole(role)
	if err != nil {
		return account, "", admin.Mistake("%w", err)
	}
	accounts, err := r.read(ctx)
	if err != nil {
		return account, "", err
	}
	if _, taken := accounts[keyOf(name)]; taken {
		return account, "", conflict("an account has this name; to change its role or token, revoke it first")
	}
	if len(accounts) >= maxAccounts {
		return account, "", conflict(fmt.Sprintf("there are %d accounts already; revoke some", maxAccounts))
	}
	token = tokenPrefix + rand.Text()
	return account, token, store.Write(ctx, r.saved, section, keyOf(name), storedAccount{account, hashOf(token)})
}

func conflict(text string) error {
	return admin.Error{Status: http.StatusConflict, Err: errors.New(text)}
}

// List returns the accounts by name.
func (r *Roster) List(ctx context.Context) ([]Account, error) {
	accounts, err := r.read(ctx)
	list := []Account{}
	for _, key := range slices.Sorted(maps.Keys(accounts)) {
		list = append(list, accounts[key].Account)
	}
	return list, err
}

// Revoke ends an account. Its next call fails, on every node.
func (r *Roster) Revoke(ctx context.Context, name string) (Account, error) {
	accounts, err := r.read(ctx)
	if err != nil {
		return Account{}, err
	}
	account, found := accounts[keyOf(name)]
	if !found {
		return Account{}, errNoSuchAccount
	}
	if err := r.saved.Put(ctx, section, keyOf(name), nil); err != nil {
		return Account{}, err
	}
	_, _ = r.read(ctx) // so that an outage does not bring the account back
	return account.Account, nil
}

// Identify returns whose token this is, or admin.ErrUnknownToken. It asks the store each time.
func (r *Roster) Identify(ctx context.Context, token string) (admin.Person, error) {
	if !strings.HasPrefix(token, tokenPrefix) {
		return admin.Person{}, admin.ErrUnknownToken
	}
	accounts, isCurrent := r.known(ctx)
	hash := hashOf(token)
	for _, account := range accounts {
		if account.TokenHash == hash {
			return account.Person, nil
		}
	}
	if !isCurrent {
		return admin.Person{}, errors.New("accounts cannot be checked while their store is away; the admin token works")
	}
	return admin.Person{}, admin.ErrUnknownToken
}

// known returns the accounts in the store or, if it is away, those that it lately had.
func (r *Roster) known(ctx context.Context) (accounts map[string]storedAccount, isCurrent bool) {
	r.mu.Lock()
	isAway := time.Since(r.failedAt) < retryAfter
	r.mu.Unlock()
	if !isAway {
		accounts, err := r.read(ctx)
		if err == nil {
			return accounts, true
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if time.Since(r.readAt) > grace {
		return nil, false
	}
	return r.lastRead, false
}

// Run keeps a recent copy for outages, and keeps the stored accounts from expiring, until ctx ends.
func (r *Roster) Run(ctx context.Context) {
	var renewed time.Time
	for {
		_, _ = r.read(ctx)
		if time.Since(renewed) > renewInterval && r.saved.Renew(ctx, section) == nil {
			renewed = time.Now()
		}
		if sleep.For(ctx, refreshInterval) != nil {
			return
		}
	}
}
