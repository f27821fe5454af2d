// Package staff keeps the named accounts that may use the admin API, and the dashboard's sessions. They live
// in the admin store, so every node knows them, and hold only a hash of their token.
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
	"time"

	"github.com/weir/weir/internal/admin"
	"github.com/weir/weir/internal/admin/store"
	"github.com/weir/weir/internal/sleep"
)

const (
	section     = "staff"
	tokenPrefix = "weir_staff_"
	maxAccounts = 1000

	renewInterval = 24 * time.Hour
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
	saved    store.Store
	accounts recent[storedAccount]
}

// New returns the roster that a store holds.
func New(saved store.Store) *Roster {
	return &Roster{saved: saved, accounts: recent[storedAccount]{saved: saved, section: section}}
}

// keyOf makes names that differ only in case one account.
func keyOf(name string) string { return strings.ToLower(strings.TrimSpace(name)) }

func hashOf(token string) string {
	hash := sha256.Sum256([]byte(token))
	return hex.EncodeToString(hash[:])
}

func (r *Roster) read(ctx context.Context) (map[string]storedAccount, error) {
	accounts, err := r.accounts.read(ctx)
	if err != nil {
		return nil, fmt.Errorf("the accounts cannot be read: %w", err)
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

// AwaitNodes is for a process that will soon exit. It waits until a fleet's running nodes
// have had the time to copy its changes, and puts those back if Redis has lost them first.
func (r *Roster) AwaitNodes(ctx context.Context) error {
	if err := sleep.For(ctx, 2*refreshInterval); err != nil {
		return err
	}
	_, err := r.read(ctx)
	return err
}

// Identify returns whose token this is, or admin.ErrUnknownToken. It asks the store each time.
func (r *Roster) Identify(ctx context.Context, token string) (admin.Person, error) {
	if !strings.HasPrefix(token, tokenPrefix) {
		return admin.Person{}, admin.ErrUnknownToken
	}
	hash := hashOf(token)
	isHolder := func(account storedAccount) bool { return account.TokenHash == hash }
	// Most tokens are of an account that has been read before, and then only that one need be read again.
	for _, account := range r.accounts.last() {
		if isHolder(account) {
			return r.confirm(ctx, account.Name, isHolder)
		}
	}
	accounts, isCurrent := r.accounts.known(ctx)
	for _, account := range accounts {
		if isHolder(account) {
			return account.Person, nil
		}
	}
	return admin.Person{}, refusal(isCurrent)
}

// confirm returns the person with this name, if their account as it now is passes a test.
func (r *Roster) confirm(ctx context.Context, name string, isHolder func(storedAccount) bool) (admin.Person, error) {
	account, isCurrent := r.accounts.named(ctx, keyOf(name))
	if account.TokenHash == "" || !isHolder(account) {
		return admin.Person{}, refusal(isCurrent)
	}
	return account.Person, nil
}

func refusal(isCurrent bool) error {
	if isCurrent {
		return admin.ErrUnknownToken
	}
	return errors.New("accounts cannot be checked while their store is away; the admin token works")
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
