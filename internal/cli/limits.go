package cli

import (
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/weir/weir/httplimit"
	"github.com/weir/weir/httplimit/jwtkey"
	"github.com/weir/weir/internal/config"
)

// identities are the files and keys that say who is calling.
type identities struct {
	file     *config.File
	apiKeys  *httplimit.APIKeys
	verifier *jwtkey.Verifier
}

// readLimits reads the files that the limits name, and returns the middleware's
// configuration without a store.
func readLimits(file *config.File) (httplimit.Config, *identities, error) {
	limits := httplimit.Config{
		Clients: file.Clients(), Exempt: config.HTTPMatches(file.Exempt), Allow: file.Allow, Deny: file.Deny,
		Headers: file.Headers, Origins: file.CORSOrigins, MaxFieldBody: int64(file.MaxFieldBody), MaxDelayed: file.MaxDelayed,
	}
	who := &identities{file: file}
	if err := who.readAPIKeys(); err != nil {
		return limits, nil, err
	}
	if err := who.readJWT(); err != nil {
		return limits, nil, err
	}
	for i := range file.Limits {
		limit := &file.Limits[i]
		rules := limit.Rules(who.key)
		if err := who.checkPlans(limit, rules); err != nil {
			return limits, nil, err
		}
		limits.Rules = append(limits.Rules, rules...)
	}
	return limits, who, nil
}

func (who *identities) readAPIKeys() error {
	settings := who.file.APIKeys
	if settings == nil {
		return nil
	}
	csv, err := os.Open(string(settings.File))
	if err != nil {
		return settings.Wrap("file", err)
	}
	defer csv.Close()
	if who.apiKeys, err = httplimit.ReadAPIKeys(csv); err != nil {
		return settings.Errorf("file", "%s: %w", settings.File, err)
	}
	return nil
}

func (who *identities) readJWT() (err error) {
	settings := who.file.JWT
	if settings == nil {
		return nil
	}
	options := jwtkey.Options{Secret: []byte(settings.Secret), Issuer: settings.Issuer, Audience: settings.Audience, Header: settings.Header, Cookie: settings.Cookie}
	if settings.PublicKey != "" {
		if options.PublicKeys, err = os.ReadFile(string(settings.PublicKey)); err != nil {
			return settings.Wrap("public_key", err)
		}
	}
	who.verifier, err = jwtkey.New(options)
	return who.file.Wrap("jwt", err)
}

func (who *identities) key(key config.Key) httplimit.Key {
	switch key.Kind {
	case "global":
		return httplimit.Global()
	case "header":
		return httplimit.ByHeader(key.Name)
	case "cookie":
		return httplimit.ByCookie(key.Name)
	case "query":
		return httplimit.ByQuery(key.Name)
	case "field":
		return httplimit.ByField(key.Name)
	case "api-key":
		return httplimit.ByAPIKey(who.file.APIKeys.Header, who.apiKeys)
	case "jwt":
		return who.verifier.Claim(key.Name)
	default:
		return httplimit.ByAddress()
	}
}

// checkPlans stops a misspelt plan from quietly giving a customer the default.
func (who *identities) checkPlans(limit *config.Limit, rules []httplimit.Rule) error {
	if !limit.Reads("api-key") || (limit.Plan != nil && limit.Plan.Kind != "api-key") {
		return nil
	}
	for _, rule := range rules {
		known := slices.Sorted(maps.Keys(rule.Plans))
		for _, plan := range who.apiKeys.Plans() {
			if len(known) > 0 && !slices.ContainsFunc(known, func(name string) bool { return strings.EqualFold(name, plan) }) {
				return limit.Errorf("rate", "%s has keys on the plan %q, but %q has rates only for %s; add a rate, or correct the file",
					who.file.APIKeys.File, plan, rule.Name, strings.Join(known, ", "))
			}
		}
	}
	return nil
}
