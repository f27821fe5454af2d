package config

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/weir/weir/internal/rules"
	"github.com/weir/weir/internal/yamlfile"
)

// APIKeys says which keys are accepted, and where one is needed.
type APIKeys struct {
	Source
	// The header that holds the key, with or without "Bearer". Default: `X-API-Key`.
	Header string `yaml:"header"`
	// A CSV file of keys and plans, which are accepted beside those that Weir issues.
	File Path `yaml:"file"`
	// The plan of a key that has none, and of a request without a valid key. Default: each limit's slowest.
	DefaultPlan string `yaml:"default_plan"`
	// Gives 401 to a request without a valid key, wherever a limit counts by api-key, or everywhere if none does.
	// Default: `false`.
	Required bool `yaml:"required"`
	// The requests that need a valid key, whatever the limits match. It implies required.
	RequiredFor []Match `yaml:"required_for"`

	options *rules.KeyOptions
}

// JWT says which tokens are believed.
type JWT struct {
	Source
	// The secret of tokens signed with HS256, HS384 or HS512, of at least 32 bytes.
	Secret string `yaml:"secret"`
	// A PEM file of RSA, ECDSA or Ed25519 public keys or certificates.
	PublicKey Path `yaml:"public_key"`
	// The URL or the file of a JSON Web Key Set, whose rotation is followed.
	JWKS string `yaml:"jwks"`
	// How often the key set is read, and so how long a removed key is still believed. Default: `5m`, or 5s for a file.
	JWKSRefresh time.Duration `yaml:"jwks_refresh"`
	// A PEM file of the authorities trusted for the key set's URL. Default: the system's.
	JWKSCA Path `yaml:"jwks_ca"`
	// The iss that a token must have. Default: any.
	Issuer string `yaml:"issuer"`
	// The aud that a token must have. Default: any.
	Audience string `yaml:"audience"`
	// The header that holds the token, with or without "Bearer". Default: `Authorization`.
	Header string `yaml:"header"`
	// A cookie that holds the token when the header is absent.
	Cookie string `yaml:"cookie"`
	// The memory for tokens already verified, at about 1 KB each. Default: `64MiB`.
	Cache yamlfile.Bytes `yaml:"cache"`

	tokens *Tokens
}

func (k *APIKeys) check() error {
	if k == nil {
		return nil
	}
	k.Header = cmp.Or(k.Header, "X-API-Key")
	if !httpguts.ValidHeaderFieldName(k.Header) {
		return k.Errorf("header", "%q is not a header's name", k.Header)
	}
	if len(k.RequiredFor) > 0 && k.Has("required") && !k.Required {
		return k.Errorf("required_for", "it contradicts required: false; remove one of them")
	}
	for _, match := range k.RequiredFor {
		if err := match.Check(); err != nil {
			return err
		}
	}
	return nil
}

// keyOptions returns nil if the file has no api_keys. It leaves Issued for the node to set.
func (f *File) keyOptions(listed *rules.APIKeys) *rules.KeyOptions {
	settings := f.APIKeys
	if settings == nil {
		return nil
	}
	options := &rules.KeyOptions{
		Header: settings.Header, Listed: listed, DefaultPlan: settings.DefaultPlan,
		Required: settings.Required || len(settings.RequiredFor) > 0, RequiredAt: HTTPMatches(settings.RequiredFor),
	}
	readsKey := func(l Limit) bool { return l.Reads("api-key") }
	if len(options.RequiredAt) == 0 && !slices.ContainsFunc(f.Limits, readsKey) {
		options.RequiredAt = []rules.Match{{}}
	}
	// People fill in forms, and have no key.
	for i := range f.Forms {
		path := strings.TrimSuffix(f.Forms[i].Path, "/")
		options.Public = append(options.Public, rules.Match{Paths: []string{cmp.Or(path, "/"), path + "/"}})
	}
	return options
}
