package accounts

import (
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/admin"
)

// Route adds the admin API's calls on keys, accounts and their use.
func (s *Store) Route(api *admin.API) {
	isOn := func() bool { return s.offer.Load() != nil }
	handle := func(pattern string, role admin.Role, action string, handler http.HandlerFunc) {
		call := admin.Call{Pattern: pattern, Role: role, Action: action, IsOn: isOn}
		api.Handle(call, func(w http.ResponseWriter, r *http.Request) {
			if !isOn() {
				admin.Fail(w, r, errNotConfigured)
				return
			}
			handler(w, r)
		})
	}
	handle("POST /api/keys", admin.Operator, "issue/issued a key", admin.Created(admin.JSON(s.postKey)))
	handle("GET /api/keys", admin.HelpDesk, "", admin.Reply(s.getKeys))
	handle("DELETE /api/keys/{key}", admin.Operator, "revoke/revoked a key", admin.Reply(s.deleteKey))
	handle("GET /api/accounts", admin.HelpDesk, "", admin.Reply(s.getAccounts))
	handle("GET /api/accounts/{account}", admin.HelpDesk, "", admin.Reply(s.getAccount))
	handle("PATCH /api/accounts/{account}", admin.Operator, "change/changed the account {account}",
		admin.JSON(s.patchAccount))
	handle("GET /api/plans", admin.HelpDesk, "", admin.Reply(s.getPlans))
	handle("GET /api/usage", admin.Operator, "export/exported the use of API keys", s.serveExport)
}

// An OrderBody is an Order as the API takes it.
type OrderBody struct {
	Account string    `json:"account"`
	Plan    string    `json:"plan,omitempty"`
	Label   string    `json:"label,omitempty"`
	Expires time.Time `json:"expires,omitzero"`
	// ExpiresIn is a length of time, such as "90d".
	ExpiresIn string `json:"expires_in,omitempty"`
}

func (s *Store) postKey(r *http.Request, body OrderBody) (Issued, error) {
	order := Order{Account: body.Account, Plan: body.Plan, Label: body.Label, Expires: body.Expires}
	if body.ExpiresIn != "" {
		if !body.Expires.IsZero() {
			return Issued{}, admin.Mistake(`give "expires" or "expires_in", not both`)
		}
		lifetime, err := weir.ParseDuration(body.ExpiresIn)
		if err != nil {
			return Issued{}, admin.Mistake("expires_in: %w", err)
		}
		order.Expires = time.Now().Add(lifetime)
	}
	issued, err := s.Issue(r.Context(), order)
	if err == nil {
		noteKey(r, issued.Key)
	}
	return issued, err
}

func noteKey(r *http.Request, key Key) { admin.Note(r, "id "+key.ID+", account "+key.Account) }

func (s *Store) deleteKey(r *http.Request) (Key, error) {
	key, err := s.Revoke(r.Context(), r.PathValue("key"))
	if err == nil {
		noteKey(r, key)
	}
	return key, err
}

func (s *Store) getKeys(r *http.Request) (KeyPage, error) {
	after, err := admin.After(r)
	if err != nil {
		return KeyPage{}, err
	}
	return s.Keys(r.URL.Query().Get("account"), after), s.checkKnown()
}

func (s *Store) getAccounts(r *http.Request) (AccountPage, error) {
	after, err := admin.After(r)
	if err != nil {
		return AccountPage{}, err
	}
	return s.Accounts(r.URL.Query().Get("containing"), after), s.checkKnown()
}

func (s *Store) getAccount(r *http.Request) (Account, error) {
	if err := s.checkKnown(); err != nil {
		return Account{}, err
	}
	return s.Account(r.PathValue("account"))
}

func (s *Store) patchAccount(r *http.Request, edit Edit) (Account, error) {
	account, err := s.Edit(r.Context(), r.PathValue("account"), edit)
	if err == nil {
		admin.Note(r, account.Terms())
	}
	return account, err
}

// Terms says what the account is allowed.
func (a Account) Terms() string {
	terms := []string{describePlan(a.Plan)}
	for _, rule := range slices.Sorted(maps.Keys(a.Rates)) {
		terms = append(terms, a.Rates[rule]+" under "+strconv.Quote(rule))
	}
	if a.Unlimited {
		terms = append(terms, "no limit")
	}
	return strings.Join(terms, ", ")
}

// plansBody is what an account can be given.
type plansBody struct {
	Plans  []string `json:"plans"`
	Limits []string `json:"limits"`
}

func (s *Store) getPlans(*http.Request) (plansBody, error) {
	o := s.offer.Load()
	if o == nil {
		return plansBody{}, errNotConfigured
	}
	return plansBody{Plans: append([]string{}, o.plans...), Limits: o.ruleNames()}, nil
}
