package rules

import (
	"crypto/sha256"
	"net/http"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/stage"
)

// accountPrefix starts the key under which an account is counted. No header can hold a line
// break, so no listed key is counted under the same one.
const accountPrefix = "=\n"

// An Account is whom issued keys belong to. They share its allowance. It must not change once handed out.
type Account struct {
	// Name must be fit for a header.
	Name string
	// Plan is in lower case. An empty one is each rule's default.
	Plan string
	// Rates replace the plan's, by the rule's name. A rule for requests in flight reads only the Count.
	Rates map[string]weir.Rate
	// Unlimited excuses it from every rule that is keyed by the API key. Its use is still told.
	Unlimited bool
	// Index is the store's own, which spares it a search by name when it is told of use.
	Index int32
}

// A KeyState is what is known of a request's API key.
type KeyState uint8

// The states. KeyUnsure means that the issued keys cannot be read.
const (
	KeyUnknown KeyState = iota
	KeyValid
	KeyRevoked
	KeyExpired
	KeyUnsure
	KeyMissing
)

func (s KeyState) String() string {
	return [...]string{"unknown", "valid", "revoked", "expired", "unchecked", "missing"}[s]
}

// Accounts is the store of issued keys. Its methods are called for every request, so they must not wait.
type Accounts interface {
	// Find takes a key's SHA-256, and a request for its time. The account is nil unless the key is valid.
	Find(digest [sha256.Size]byte, r *stage.Request) (*Account, KeyState)
	// Named returns nil if there is no such account.
	Named(name string) *Account
	// Used is told, when a request that reached the upstream ends, of 1 under the rule "", and
	// of what it cost under each rule that counts by the API key.
	Used(account *Account, rule string, amount int64)
}

// KeyOptions say which API keys are accepted, and where one is needed.
type KeyOptions struct {
	// Header holds the key, with or without "Bearer".
	Header string
	// Listed and Issued may be nil. What Issued knows of a key comes first.
	Listed *APIKeys
	Issued Accounts
	// DefaultPlan is for a valid key that has no plan.
	DefaultPlan string
	// Required gives 401 to a request without a valid key: wherever RequiredAt matches or,
	// if that is empty, wherever a rule that reads the key applies. Public paths never get it.
	Required   bool
	RequiredAt []Match
	Public     []Match
	// OnRefuse, if set, is told of each request that lacks a required key.
	OnRefuse func(KeyState)
}

// A keyHolder is who a request's API key says that it is from.
type keyHolder struct {
	identity
	state KeyState
}

// ByAccount counts an issued key with the others of its account, and a listed key by itself,
// each under its plan. Any other request is counted by address, under the default plan.
func ByAccount(options *KeyOptions) Key {
	header := http.CanonicalHeaderKey(options.Header)
	return Key{name: "api-key", secret: true, header: header, apiKeys: options, read: func(v *visit) identity {
		return v.holderUnder(options, header).identity
	}}
}

// ByAPIKey is ByAccount for a list alone.
func ByAPIKey(header string, keys *APIKeys) Key {
	return ByAccount(&KeyOptions{Header: header, Listed: keys})
}

// holderUnder looks the key up once for all the rules that have the same options.
func (v *visit) holderUnder(options *KeyOptions, header string) *keyHolder {
	if v.holderOptions == options {
		return &v.holder
	}
	v.holderOptions = options
	values := v.request.Header.Values(header)
	switch {
	case len(values) > 1:
		v.holder = keyHolder{identity: identity{problem: only(values, header).problem}}
	case len(values) == 0 || values[0] == "":
		v.holder = keyHolder{state: KeyMissing}
	default:
		v.holder = options.find(Credential(values[0]), v.request, &v.texts)
	}
	return &v.holder
}

func (o *KeyOptions) find(key string, r *stage.Request, texts *stage.Texts) (holder keyHolder) {
	var buffer [128]byte
	digest := sha256.Sum256(append(buffer[:0], key...))
	if o.Issued != nil {
		holder.account, holder.state = o.Issued.Find(digest, r)
	}
	if account := holder.account; account != nil {
		holder.value = texts.Text(append(append(buffer[:0], accountPrefix...), account.Name...))
		holder.plan = account.Plan
		holder.verified = true
		return holder
	}
	if o.Listed == nil || holder.state == KeyRevoked || holder.state == KeyExpired {
		return holder
	}
	if plan, listed := o.Listed.find(digest); listed {
		holder.state = KeyValid
		holder.identity = identity{value: "=" + key, plan: plan, verified: true}
	}
	return holder
}

// apiKeyOptions returns those of the API key that this key reads, or nil.
func (k *Key) apiKeyOptions() *KeyOptions {
	for i := range k.parts {
		if options := k.parts[i].apiKeyOptions(); options != nil {
			return options
		}
	}
	return k.apiKeys
}
