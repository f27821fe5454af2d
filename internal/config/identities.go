package config

import (
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/weir/weir/httplimit/jwtkey"
	"github.com/weir/weir/internal/rules"
)

// identities are the files and keys that say who is calling.
type identities struct {
	file     *File
	apiKeys  *rules.APIKeys
	keys     *rules.KeyOptions
	verifier *jwtkey.Verifier
}

// ReadLimits reads the files that the limits name, and returns their configuration without a store.
func (f *File) ReadLimits() (limits rules.Config, err error) {
	limits = rules.Config{
		Clients: f.Clients(), Exempt: HTTPMatches(f.Exempt), Allow: f.Allow, Deny: f.Deny,
		Headers: f.Headers, Origins: f.CORSOrigins, MaxFieldBody: int64(f.MaxFieldBody), MaxDelayed: f.MaxDelayed,
	}
	who := &identities{file: f}
	if who.apiKeys, err = f.ReadAPIKeys(); err != nil {
		return limits, err
	}
	who.keys = f.keyOptions(who.apiKeys)
	limits.Keys = who.keys
	if who.verifier, err = f.readJWT(); err != nil {
		return limits, err
	}
	for i := range f.Limits {
		limit := &f.Limits[i]
		made := limit.Rules(who.key)
		if err := who.checkPlans(limit, made); err != nil {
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

func (f *File) readJWT() (verifier *jwtkey.Verifier, err error) {
	settings := f.JWT
	if settings == nil {
		return nil, nil
	}
	options := jwtkey.Options{
		Secret: []byte(settings.Secret), Issuer: settings.Issuer, Audience: settings.Audience,
		Header: settings.Header, Cookie: settings.Cookie,
	}
	if settings.PublicKey != "" {
		if options.PublicKeys, err = os.ReadFile(string(settings.PublicKey)); err != nil {
			return nil, settings.Wrap("public_key", err)
		}
	}
	verifier, err = jwtkey.New(options)
	return verifier, f.Wrap("jwt", err)
}

func (who *identities) key(key Key) rules.Key {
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
		return rules.ByAccount(who.keys)
	case "jwt":
		return rules.Key(who.verifier.Claim(key.Name))
	default:
		return rules.ByAddress()
	}
}

// checkPlans stops a misspelt plan from quietly giving a customer the default.
func (who *identities) checkPlans(limit *Limit, made []rules.Rule) error {
	if who.apiKeys == nil || !limit.Reads("api-key") || (limit.Plan != nil && limit.Plan.Kind != "api-key") {
		return nil
	}
	for _, rule := range made {
		known := slices.Sorted(maps.Keys(rule.Plans))
		for _, plan := range who.apiKeys.Plans() {
			isPlan := func(name string) bool { return strings.EqualFold(name, plan) }
			if len(known) > 0 && !slices.ContainsFunc(known, isPlan) {
				return limit.Errorf("rate",
					"%s has keys on the plan %q, but %q has rates only for %s; add a rate, or correct the file",
					who.file.APIKeys.File, plan, rule.Name, strings.Join(known, ", "))
			}
		}
	}
	return nil
}
