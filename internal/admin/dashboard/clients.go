package dashboard

import (
	"context"
	"encoding/base64"
	"errors"
	"math"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/weir/weir/internal/admin"
	"github.com/weir/weir/internal/admin/overrides"
	"github.com/weir/weir/internal/clientaddr"
	"github.com/weir/weir/internal/rules"
)

// clientRef names a client under a rule: by its address or the key's value, or by a handle
// from the overview. It travels in a body, because URLs end up in logs.
type clientRef struct {
	Rule   string `json:"rule"`
	Client string `json:"client"`
	Handle string `json:"handle"`
}

// handleOf hides a key, which may be a credential, from the page that lists it.
func (d *Dashboard) handleOf(key []byte) string {
	return base64.RawURLEncoding.EncodeToString(d.Sealer.Seal(key))
}

// resolve returns the keys that a reference can mean. An address typed under a rule with another key can
// mean two: that key's value, as when a proxy puts addresses in a header, or a client that sent no value.
func (d *Dashboard) resolve(ctx context.Context, ref clientRef) (rule overrides.Rule, keys []string, err error) {
	rule, err = d.Limits.Rule(ref.Rule)
	// Clients that no rule counts can be banned too.
	if err != nil && (ref.Rule != overrides.OwnRule || ref.Handle == "") {
		return rule, nil, withStatus(err)
	}
	if ref.Handle != "" {
		sealed, _ := base64.RawURLEncoding.DecodeString(ref.Handle)
		opened, err := d.Sealer.Open(sealed)
		if err != nil {
			return rule, nil, admin.Mistake("the handle is not from this fleet's latest overview")
		}
		return rule, []string{string(opened)}, nil
	}
	typed := strings.TrimSpace(ref.Client)
	engine := d.Limits.Engine()
	key, err := engine.KeyOf(ref.Rule, typed)
	address, isAddress := engine.AddressKey(typed)
	switch {
	case err != nil:
		return rule, nil, admin.Mistake("client: %s", err)
	case !isAddress || key == address || key == everyone:
		return rule, []string{key}, nil
	}
	keys = []string{key, address}
	isIdle := func(key string) bool { return d.isIdle(ctx, rule, key, typed) }
	if used := slices.DeleteFunc(slices.Clone(keys), isIdle); len(used) > 0 {
		keys = used
	}
	return rule, keys, nil
}

// isIdle reports that a key has spent nothing and is not banned.
func (d *Dashboard) isIdle(ctx context.Context, rule overrides.Rule, key, typed string) bool {
	standings, err := d.standingsOf(ctx, rule, key, typed)
	isUsed := func(s standing) bool { return s.Remaining < s.Limit || s.Verdict != passes }
	return err == nil && !slices.ContainsFunc(standings, isUsed)
}

func withStatus(err error) error {
	switch {
	case errors.Is(err, rules.ErrNoSuchRule):
		return admin.NotFound("no rule has this name")
	case errors.Is(err, overrides.ErrNoSuchBan):
		return admin.Error{Status: http.StatusNotFound, Err: err}
	case errors.Is(err, overrides.ErrTooManyBans):
		return admin.Error{Status: http.StatusConflict, Err: err}
	}
	return err
}

// everyone is the one key of a global rule.
const everyone = "="

func isAddress(key string) bool { return !strings.HasPrefix(key, "=") }

// auditClient keeps IDs and keys out of the audit log.
func auditClient(r *http.Request, rule overrides.Rule, key string) {
	admin.Fill(r, "rule", rule.Name)
	if isAddress(key) {
		admin.Fill(r, "client", key)
	}
}

// A verdict is what a client's next request would get.
type verdict string

const (
	passes      verdict = "passes"
	refused     verdict = "refused"
	wouldRefuse verdict = "would_refuse" // it passes, as the rule is in shadow
	banned      verdict = "banned"
	exempt      verdict = "exempt"
)

// A standing is one key's, under one plan.
type standing struct {
	overrides.Status
	Client            string  `json:"client"`
	Key               string  `json:"key"`
	Handle            string  `json:"handle"`
	Plan              string  `json:"plan,omitempty"`
	Verdict           verdict `json:"verdict"`
	Allowed           bool    `json:"allowed"`
	Limit             int64   `json:"limit"`
	Remaining         int64   `json:"remaining"`
	ResetSeconds      float64 `json:"reset_seconds"`
	RetryAfterSeconds float64 `json:"retry_after_seconds"`
}

// statusOf prefers the address that was typed to its key, which may be a whole range.
func (d *Dashboard) statusOf(rule overrides.Rule, key, typed string) overrides.Status {
	if !isAddress(key) && key != everyone {
		return d.Limits.KeyStatus(rule.Name, key)
	}
	for _, text := range []string{typed, key} {
		if prefix, err := clientaddr.ParsePrefix(text); err == nil {
			return d.Limits.RangeStatus(prefix)
		}
	}
	return overrides.Status{}
}

func (d *Dashboard) standingsOf(ctx context.Context, rule overrides.Rule, key, typed string) ([]standing, error) {
	plans, err := d.Limits.Engine().Peek(ctx, rule.Name, key)
	status := d.statusOf(rule, key, typed)
	var standings []standing
	for _, plan := range plans {
		decision := plan.Decision
		s := standing{
			Status: status, Client: rule.Key.Describe(key), Key: rule.Key.String(), Handle: d.handleOf([]byte(key)),
			Plan: plan.Plan, Verdict: passes, Limit: decision.Limit, Remaining: decision.Remaining,
			ResetSeconds: math.Ceil(decision.ResetAfter.Seconds()),
		}
		if isAddress(key) {
			s.Key = rules.ByAddress().String()
		}
		switch {
		case status.BannedAs != "":
			s.Verdict = banned
			s.RetryAfterSeconds = math.Ceil(max(time.Until(status.BannedUntil).Seconds(), 0))
		case status.Exempt:
			s.Verdict = exempt
		case !decision.Allowed && rule.ShadowNow:
			s.Verdict = wouldRefuse
		case !decision.Allowed:
			s.Verdict = refused
			s.RetryAfterSeconds = math.Ceil(decision.RetryAfter.Seconds())
		}
		s.Allowed = s.Verdict != banned && s.Verdict != refused
		standings = append(standings, s)
	}
	return standings, withStatus(err)
}

type clientReport struct {
	Client    string     `json:"client"`
	Standings []standing `json:"standings"`
}

func (d *Dashboard) report(r *http.Request, rule overrides.Rule, keys []string, ref clientRef) (clientReport, error) {
	report := clientReport{Client: rule.Key.Describe(keys[0]), Standings: []standing{}}
	for _, key := range keys {
		auditClient(r, rule, key)
		standings, err := d.standingsOf(r.Context(), rule, key, strings.TrimSpace(ref.Client))
		if err != nil {
			return report, err
		}
		report.Standings = append(report.Standings, standings...)
	}
	return report, nil
}

func (d *Dashboard) lookUp(r *http.Request, ref clientRef) (clientReport, error) {
	rule, keys, err := d.resolve(r.Context(), ref)
	if err != nil {
		return clientReport{}, err
	}
	return d.report(r, rule, keys, ref)
}

func (d *Dashboard) reset(r *http.Request, ref clientRef) (clientReport, error) {
	rule, keys, err := d.resolve(r.Context(), ref)
	if err != nil {
		return clientReport{}, err
	}
	for _, key := range keys {
		if err := d.Limits.Engine().Reset(r.Context(), rule.Name, key); err != nil {
			return clientReport{}, withStatus(err)
		}
	}
	return d.report(r, rule, keys, ref)
}
