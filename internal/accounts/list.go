package accounts

import (
	"strings"
	"time"
)

const pageSize = 200

// A Key is what an operator may know of one.
type Key struct {
	ID      string `json:"id"`
	Account string `json:"account"`
	Plan    string `json:"plan"`
	Label   string `json:"label"`
	// State is "active", "expired" or "revoked".
	State   string    `json:"state"`
	Created time.Time `json:"created"`
	Expires time.Time `json:"expires,omitzero"`
	Revoked time.Time `json:"revoked,omitzero"`
}

// An Account is the allowance that its keys share. An empty plan is each limit's default.
type Account struct {
	Name      string            `json:"name"`
	Plan      string            `json:"plan"`
	Rates     map[string]string `json:"rates"`
	Unlimited bool              `json:"unlimited"`
	// Keys counts revoked and expired ones too.
	Keys int `json:"keys"`
}

// A KeyPage is part of a list, newest first. Next is 0 on the last, and holds only on the node that gave it.
type KeyPage struct {
	Keys []Key `json:"keys"`
	Next int64 `json:"next,omitempty"`
}

// An AccountPage is like a KeyPage.
type AccountPage struct {
	Accounts []Account `json:"accounts"`
	Next     int64     `json:"next,omitempty"`
}

func describeKey(r *record, plan string) Key {
	key := Key{
		ID: formatID(idOf(r.key.digest)), Account: r.account.Name, Plan: plan, Label: r.label, State: "active",
		Created: timeOf(r.key.created), Expires: timeOf(r.key.expires), Revoked: timeOf(r.key.revoked),
	}
	if r.key.revoked != 0 {
		key.State = "revoked"
	} else if r.key.expires != 0 && !time.Now().Before(key.Expires) {
		key.State = "expired"
	}
	return key
}

func timeOf(milliseconds int64) time.Time {
	if milliseconds == 0 {
		return time.Time{}
	}
	return time.UnixMilli(milliseconds).UTC()
}

func describePlan(plan string) string {
	if plan == "" {
		return "the default plan"
	}
	return "the plan " + plan
}

func (row *accountRow) describe() Account {
	a := row.account
	return Account{Name: a.Name, Plan: a.Plan, Rates: rateTexts(a.Rates), Unlimited: a.Unlimited, Keys: int(row.keys)}
}

// Account returns one account.
func (s *Store) Account(name string) (Account, error) {
	t := s.table
	t.mu.RLock()
	defer t.mu.RUnlock()
	index, found := t.accountAt[name]
	if !found {
		return Account{}, errNoSuchAccount
	}
	return t.accounts[index].describe(), nil
}

// Accounts lists those whose names contain a text. after is 0, or the Next of the page before.
func (s *Store) Accounts(containing string, after int64) AccountPage {
	t := s.table
	t.writer.Lock()
	defer t.writer.Unlock()
	page := AccountPage{Accounts: []Account{}}
	containing = strings.ToLower(containing)
	for index := firstOfPage(after, len(t.accounts)); index >= 0; index-- {
		row := &t.accounts[index]
		if !strings.Contains(strings.ToLower(row.account.Name), containing) {
			continue
		}
		if len(page.Accounts) == pageSize {
			page.Next = int64(index) + 1
			break
		}
		page.Accounts = append(page.Accounts, row.describe())
	}
	return page
}

// Keys lists one account's keys, or all if account is empty.
func (s *Store) Keys(account string, after int64) KeyPage {
	t := s.table
	t.writer.Lock()
	defer t.writer.Unlock()
	page := KeyPage{Keys: []Key{}}
	index := firstOfPage(after, len(t.keys))
	if account != "" {
		owner, found := t.accountAt[account]
		if found && after == 0 {
			index = t.accounts[owner].newestKey
		}
		if !found || index < 0 || t.keys[index].account != owner {
			return page
		}
	}
	for index >= 0 && len(page.Keys) < pageSize {
		row := &t.keys[index]
		r := t.recordAt(rowRef{index: index, isKey: true})
		page.Keys = append(page.Keys, describeKey(&r, t.accounts[row.account].account.Plan))
		index--
		if account != "" {
			index = row.older
		}
	}
	page.Next = int64(index) + 1
	return page
}

func firstOfPage(after int64, rows int) int32 {
	if after <= 0 || after > int64(rows) {
		return int32(rows) - 1
	}
	return int32(after) - 1
}
