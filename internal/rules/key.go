package rules

import (
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/stage"
)

// A Key says who a request is counted against. When its value is missing, the
// client's address stands in, in a key space of its own. The zero value is ByAddress.
type Key struct {
	name string
	read func(*visit) identity
	// secret values are credentials, which Describe cuts short.
	secret bool
	// header is the one header that holds the value, if there is one.
	header string
	parts  []Key
	// apiKeys is set for an API key, and list for a claim that can have several values.
	apiKeys *KeyOptions
	list    func(*stage.Request) []string
	// readsBody and takesHTTP say what read needs beyond the view.
	readsBody, takesHTTP bool
	// fold, if set, is how a value is normalised.
	fold func(string) string
}

var secretName = regexp.MustCompile(`(?i)auth|key|token|secret|session|cookie`)

type identity struct {
	// value starts with "=" unless it is an address, so the two never meet.
	value string
	plan  string
	// account is set for an issued API key. verified means that the client cannot have made the value up.
	account  *Account
	verified bool
	// problem is set when the request hides its key, or gives it two values.
	problem *badRequest
}

type badRequest struct {
	status int
	detail string
}

// String returns the key as the configuration file writes it.
func (k Key) String() string {
	if k.read == nil {
		return "ip"
	}
	return k.name
}

// Describe returns an Event's key for an operator to read.
func (k Key) Describe(key string) string {
	value, given := strings.CutPrefix(key, "=")
	switch {
	case !given:
		return key
	case value == "":
		return "everyone"
	case k.parts != nil:
		texts := make([]string, len(k.parts))
		for i, part := range k.parts {
			prefix, rest, _ := strings.Cut(value, ":")
			length, _ := strconv.Atoi(prefix)
			length = min(max(length, 0), len(rest))
			texts[i] = part.Describe(rest[:length])
			value = rest[length:]
		}
		return strings.Join(texts, ", ")
	case k.apiKeys != nil && strings.HasPrefix(key, accountPrefix):
		return "account " + key[len(accountPrefix):]
	case k.secret:
		value = Credential(value)
		return strconv.Quote(value[:min(len(value)/3, 8)] + "…")
	case len(value) > 80:
		return strconv.Quote(value[:80] + "…")
	default:
		return strconv.Quote(value)
	}
}

func (k *Key) identify(v *visit) identity {
	var id identity
	if k.read != nil {
		id = k.read(v)
	}
	if id.value == "" {
		id.value = v.addressKey()
	}
	return id
}

// Of returns an opaque text for who a request is from, the same for all of an account's keys. It returns ""
// if the value is missing, forged, revoked or given twice. The key must need neither a body nor net/http.
func (k Key) Of(r *stage.Request) string {
	if k.read == nil {
		return ""
	}
	v := bareEngine.begin(r)
	defer v.end()
	return strings.TrimPrefix(k.read(v).value, "=")
}

// bareEngine lends its visits to Key.Of.
var bareEngine = weir.Must(New(Config{}))

// hasCredential reports whether the request has a header that this key reads as a secret.
func (k Key) hasCredential(r *stage.Request) bool {
	return (k.secret && r.Header.Has(k.header)) ||
		slices.ContainsFunc(k.parts, func(part Key) bool { return part.hasCredential(r) })
}

func (k *Key) needsHTTP(hasBody bool) bool {
	return k.takesHTTP || (k.readsBody && hasBody) ||
		slices.ContainsFunc(k.parts, func(part Key) bool { return part.needsHTTP(hasBody) })
}

func given(value string) identity {
	if value == "" {
		return identity{}
	}
	return identity{value: "=" + value}
}

// ByAddress counts each client address, as Config.Clients finds it.
func ByAddress() Key { return Key{} }

// Global counts everyone together.
func Global() Key {
	return Key{name: "global", read: func(*visit) identity { return identity{value: "="} }}
}

// ByHeader counts each value of a header.
func ByHeader(name string) Key {
	canonical := http.CanonicalHeaderKey(name)
	secret := secretName.MatchString(name)
	return Key{name: "header:" + name, secret: secret, header: canonical, read: func(v *visit) identity {
		if canonical == "Host" {
			return given(hostName(v.request.Host))
		}
		return only(v.request.Header.Values(canonical), name)
	}}
}

// ByCookie counts each value of a cookie. Browsers can hold two cookies of one
// name, so that case is counted by address and not refused.
func ByCookie(name string) Key {
	return Key{name: "cookie:" + name, secret: true, read: func(v *visit) identity {
		var values []string
		for _, cookie := range v.request.CookiesNamed(name) {
			values = append(values, cookie.Value)
		}
		return identity{value: only(values, name).value}
	}}
}

// ByQuery counts each value of a query parameter.
func ByQuery(name string) Key {
	return Key{name: "query:" + name, secret: secretName.MatchString(name), read: func(v *visit) identity {
		return only(queryValues(v.request.URL.RawQuery, name), name)
	}}
}

// ByFunc counts each value that read returns; "" means missing.
func ByFunc(name string, read func(*http.Request) string) Key {
	return Key{name: name, takesHTTP: true, read: func(v *visit) identity { return given(read(v.request.HTTP)) }}
}

// ByViewList counts the first of the values that read has verified, such as those of a token's
// claim. As a rule's Plan, it chooses the fastest of the plans among them.
func ByViewList(name string, read func(*stage.Request) []string) Key {
	return Key{name: name, list: read, read: func(v *visit) identity {
		values := read(v.request)
		if len(values) == 0 || values[0] == "" {
			return identity{}
		}
		return identity{value: "=" + values[0], verified: true}
	}}
}

// ByAll counts each combination of several keys.
func ByAll(keys ...Key) Key {
	if len(keys) == 1 {
		return keys[0]
	}
	names := make([]string, len(keys))
	for i, key := range keys {
		names[i] = key.String()
	}
	return Key{name: strings.Join(names, ", "), parts: keys, read: func(v *visit) identity {
		var all identity
		text := append(make([]byte, 0, 128), '=')
		for _, key := range keys {
			part := key.identify(v)
			text = strconv.AppendInt(text, int64(len(part.value)), 10)
			text = append(append(text, ':'), part.value...)
			if all.plan == "" {
				all.plan = part.plan
			}
			if all.account == nil {
				all.account = part.account
			}
			if part.verified {
				all.verified = true
				v.noteVerified(part.value)
			}
			if all.problem == nil {
				all.problem = part.problem
			}
		}
		all.value = string(text)
		return all
	}}
}

// only refuses to choose between values, since the upstream may choose the other.
func only(values []string, name string) identity {
	if len(values) == 0 {
		return identity{}
	}
	for _, value := range values[1:] {
		if value != values[0] {
			detail := "The request gives " + name + " two different values."
			return identity{problem: &badRequest{http.StatusBadRequest, detail}}
		}
	}
	return given(values[0])
}
