package accounts

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/admin"
	"github.com/weir/weir/internal/rules"
)

const (
	// KeyPrefix starts every issued key, so that people and scanners know one when they see it.
	KeyPrefix = "weir_"

	maxKeys       = 10_000_000
	maxLabel      = 100
	changeTimeout = 10 * time.Second
	// firstVersion loses to any change, should a node that has not heard of an account make it again.
	firstVersion = 1
)

var (
	errNotConfigured = admin.NotFound("API keys are off; add api_keys: {required: true} to the configuration, and reload")
	errNoSuchKey     = admin.NotFound("no issued key has this id; a key in the CSV file is removed there")
	errNoSuchAccount = admin.NotFound("no account has this name; an account is made with its first key")
)

// An Order asks for a key. The account is made if it is new.
type Order struct {
	Account string
	// Plan is a new account's. For another it is empty, or the one that it has.
	Plan  string
	Label string
	// Expires is zero for a key that lasts until it is revoked.
	Expires time.Time
}

// accountName is safe in a header and a URL's path.
var accountName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._@:+-]{0,99}$`)

func (o Order) check() error {
	switch {
	case !accountName.MatchString(o.Account):
		return admin.Mistake("an account's name is up to 100 ASCII letters, digits and . _ - @ : +, " +
			"and starts with a letter or a digit")
	case utf8.RuneCountInString(o.Label) > maxLabel || strings.ContainsFunc(o.Label, unicode.IsControl):
		return admin.Mistake("a label is one line of up to %d characters", maxLabel)
	case !o.Expires.IsZero() && !o.Expires.After(time.Now()):
		return admin.Mistake("the key would have expired already")
	}
	return nil
}

// Issued is a new key. Only its hash is stored, so this is the one time that it can be read.
type Issued struct {
	Secret string `json:"key"`
	Key
}

type issue struct {
	order  Order
	issued Issued
	err    error
}

// Issue returns once the key is stored. Calls that come together share one write.
func (s *Store) Issue(ctx context.Context, order Order) (Issued, error) {
	order.Plan = strings.ToLower(order.Plan)
	if err := cmp.Or(order.check(), s.offer.Load().checkPlan(order.Plan)); err != nil {
		return Issued{}, err
	}
	call := &issue{order: order}
	if err := s.issues.Do(ctx, call); err != nil {
		return Issued{}, err
	}
	return call.issued, call.err
}

func (s *Store) issueAll(calls []*issue) {
	err := s.change(context.Background(), func() (records []record, err error) {
		if s.Len()+len(calls) > maxKeys {
			return nil, admin.Error{Status: http.StatusConflict, Err: fmt.Errorf("there are already %d keys", s.Len())}
		}
		newPlans := map[string]string{}
		for _, call := range calls {
			records = s.prepare(records, call, newPlans)
		}
		return records, nil
	})
	if err != nil {
		for _, call := range calls {
			*call = issue{err: err}
		}
	}
}

// prepare adds the records of one order. newPlans has the accounts that earlier orders in the batch make.
func (s *Store) prepare(records []record, call *issue, newPlans map[string]string) []record {
	order := call.order
	plan, exists := newPlans[order.Account]
	if stored, found := s.table.accountNamed(order.Account); found {
		plan = stored.account.Plan
		exists = true
	}
	if !exists {
		plan = order.Plan
		newPlans[order.Account] = plan
		account := rules.Account{Name: order.Account, Plan: plan}
		records = append(records, record{kind: accountKind, account: account, version: firstVersion})
	}
	if order.Plan != "" && order.Plan != plan {
		const advice = "all its keys share one plan, so leave the plan out, or change the account's first"
		conflict := fmt.Errorf("the account %s is on %s; %s", order.Account, describePlan(plan), advice)
		call.err = admin.Error{Status: http.StatusConflict, Err: conflict}
		return records
	}
	secret, digest := s.newSecret()
	key := record{
		kind: keyKind, account: rules.Account{Name: order.Account}, label: order.Label,
		key: keyFacts{digest: digest, created: time.Now().UnixMilli()},
	}
	if !order.Expires.IsZero() {
		key.key.expires = order.Expires.UnixMilli()
	}
	call.issued = Issued{Secret: secret, Key: describeKey(&key, plan)}
	return append(records, key)
}

func (s *Store) newSecret() (string, [sha256.Size]byte) {
	for {
		secret := KeyPrefix + rand.Text()
		digest := sha256.Sum256([]byte(secret))
		if _, taken := s.table.keyWithID(idOf(digest)); !taken {
			return secret, digest
		}
	}
}

// Revoke ends a key for good. Doing so twice changes nothing.
func (s *Store) Revoke(ctx context.Context, id string) (revoked Key, err error) {
	number, err := strconv.ParseUint(id, 16, 64)
	if err != nil {
		return Key{}, errNoSuchKey
	}
	err = s.change(ctx, func() ([]record, error) {
		key, found := s.table.keyWithID(number)
		if !found {
			return nil, errNoSuchKey
		}
		var records []record
		if key.key.revoked == 0 {
			key.key.revoked = time.Now().UnixMilli()
			records = append(records, key)
		}
		owner, _ := s.table.accountNamed(key.account.Name)
		revoked = describeKey(&key, owner.account.Plan)
		return records, nil
	})
	return revoked, err
}

// An Edit changes the parts of an account that are not nil.
type Edit struct {
	Plan      *string `json:"plan,omitempty"`
	Unlimited *bool   `json:"unlimited,omitempty"`
	// Rates replaces all of the account's own rates, which are named by their limits.
	Rates map[string]string `json:"rates,omitzero"`
}

// Edit changes an account, and so all of its keys.
func (s *Store) Edit(ctx context.Context, name string, edit Edit) (Account, error) {
	err := s.change(ctx, func() ([]record, error) {
		before, found := s.table.accountNamed(name)
		if !found {
			return nil, errNoSuchAccount
		}
		after := before
		if err := s.offer.Load().apply(edit, &after.account); err != nil {
			return nil, err
		}
		if sameSettings(&after.account, &before.account) {
			return nil, nil
		}
		// This node's clock may be behind that of the last to change it.
		after.version = max(time.Now().UnixMilli(), before.version+1)
		return []record{after}, nil
	})
	if err != nil {
		return Account{}, err
	}
	return s.Account(name)
}

func (o *offer) apply(edit Edit, account *rules.Account) error {
	if o == nil {
		return errNotConfigured
	}
	if edit.Plan != nil {
		account.Plan = strings.ToLower(*edit.Plan)
		if err := o.checkPlan(account.Plan); err != nil {
			return err
		}
	}
	if edit.Unlimited != nil {
		account.Unlimited = *edit.Unlimited
	}
	if edit.Rates == nil {
		return nil
	}
	account.Rates = map[string]weir.Rate{}
	for rule, text := range edit.Rates {
		rate, err := o.parseRate(rule, text)
		if err != nil {
			return err
		}
		account.Rates[rule] = rate
	}
	return nil
}

// change stores the records that decide returns, given all that other nodes have stored so far.
func (s *Store) change(ctx context.Context, decide func() ([]record, error)) error {
	ctx, cancel := context.WithTimeout(ctx, changeTimeout)
	defer cancel()
	s.changing.Lock()
	defer s.changing.Unlock()
	if err := s.primary.catchUp(ctx); err != nil {
		return fmt.Errorf("nothing was changed, as the store of keys cannot be read: %w", err)
	}
	records, err := decide()
	if err != nil || len(records) == 0 {
		return err
	}
	var text []byte
	for i := range records {
		text = records[i].appendTo(text)
	}
	if err := s.primary.journal.append(ctx, text); err != nil {
		return fmt.Errorf("the change may not have been stored, so try again: %w", err)
	}
	// They count as stored only once they are read back, so a journal that loses them gets them again.
	s.table.merge(records, 0)
	return nil
}
