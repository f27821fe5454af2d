package config

import (
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/weir/weir/internal/rules"
)

// ReadLimits reads the files that the limits name, and returns their configuration without a store.
func (f *File) ReadLimits() (limits rules.Config, err error) {
	limits = rules.Config{
		Clients: f.Clients(), Exempt: HTTPMatches(f.Exempt), Allow: f.Allow, Deny: f.Deny,
		Headers: f.Headers, Origins: f.CORSOrigins, MaxFieldBody: int64(f.MaxFieldBody), MaxDelayed: f.MaxDelayed,
	}
	listed, err := f.ReadAPIKeys()
	if err != nil {
		return limits, err
	}
	if f.APIKeys != nil {
		f.APIKeys.options = f.keyOptions(listed)
		limits.Keys = f.APIKeys.options
	}
	if err := f.readJWT(); err != nil {
		return limits, err
	}
	for i := range f.Limits {
		limit := &f.Limits[i]
		made := limit.Rules(f.OpenKey)
		if err := f.checkPlans(listed, limit, made); err != nil {
			return limits, err
		}
		limits.Rules = append(limits.Rules, made...)
	}
	return limits, nil
}

// ReadAPIKeys returns nil if the configuration names none.
func (f *File) ReadAPIKeys() (*rules.APIKeys, error) {
	settings := f.APIKeys
	if settings == nil || settings.File == "" {
		return nil, nil
	}
	csv, err := os.Open(string(settings.File))
	if err != nil {
		return nil, settings.Wrap("file", err)
	}
	defer csv.Close()
	keys, err := rules.ReadAPIKeys(csv)
	if err != nil {
		return nil, settings.Errorf("file", "%s: %w", settings.File, err)
	}
	return keys, nil
}

// OpenKey returns what reads a key from a request. It needs ReadLimits to have succeeded.
func (f *File) OpenKey(key Key) rules.Key {
	switch key.Kind {
	case "global":
		return rules.Global()
	case "header":
		return rules.ByHeader(key.Name)
	case "cookie":
		return rules.ByCookie(key.Name)
	case "query":
		return rules.ByQuery(key.Name)
	case "field":
		return rules.ByField(key.Name)
	case "api-key":
		return rules.ByAccount(f.APIKeys.options)
	case "jwt":
		return rules.Key(f.JWT.tokens.Verifier.Claim(key.Name))
	default:
		return rules.ByAddress()
	}
}

// checkPlans stops a misspelt plan from quietly giving a customer the default.
func (f *File) checkPlans(listed *rules.APIKeys, limit *Limit, made []rules.Rule) error {
	if listed == nil || !limit.Reads("api-key") || (limit.Plan != nil && limit.Plan.Kind != "api-key") {
		return nil
	}
	for _, rule := range made {
		known := slices.Sorted(maps.Keys(rule.Plans))
		for _, plan := range listed.Plans() {
			isPlan := func(name string) bool { return strings.EqualFold(name, plan) }
			if len(known) > 0 && !slices.ContainsFunc(known, isPlan) {
				return limit.Errorf("rate",
					"%s has keys on the plan %q, but %q has rates only for %s; add a rate, or correct the file",
					f.APIKeys.File, plan, rule.Name, strings.Join(known, ", "))
			}
		}
	}
	return nil
}
