package main

import (
	"log/slog"
	"net/netip"
	"reflect"
	"strings"
	"time"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/gateway"
	"github.com/weir/weir/internal/loadtest/simulate"
	"github.com/weir/weir/internal/rules"
	"github.com/weir/weir/internal/web/language"
	"github.com/weir/weir/internal/yamlfile"
)

var (
	// choices are all the values that a type allows.
	choices = map[reflect.Type][]string{
		reflect.TypeFor[weir.Algorithm](): {
			"token-bucket", "leaky-bucket", "fixed-window", "sliding-window", "sliding-log",
		},
		reflect.TypeFor[weir.FailureMode]():    {"local", "open", "closed"},
		reflect.TypeFor[rules.Style]():         {"legacy", "draft-6", "draft-7", "draft-8", "draft-12"},
		reflect.TypeFor[gateway.AskingProxy](): {"nginx", "ingress-nginx", "traefik", "caddy", "envoy"},
		reflect.TypeFor[config.Unit]():         {"request", "message", "byte"},
	}
	// examples are offered by an editor.
	examples = map[reflect.Type][]string{
		reflect.TypeFor[weir.Rate]():      {"100/1m"},
		reflect.TypeFor[config.Admit]():   {"600/1m", "auto"},
		reflect.TypeFor[config.Rates]():   {"100/1m"},
		reflect.TypeFor[time.Duration]():  {"30s"},
		reflect.TypeFor[time.Time]():      {"2027-07-05T21:00:00+01:00"},
		reflect.TypeFor[yamlfile.Bytes](): {"1MiB"},
		reflect.TypeFor[config.Key](): {
			"ip", "global", "api-key", "header:NAME", "cookie:NAME", "query:NAME", "field:NAME", "jwt:CLAIM",
		},
		reflect.TypeFor[config.Outcome](): {"all", "failures", "successes", "4xx"},
	}
	// valueNames are the manual's words for types whose Go kind would mislead.
	valueNames = map[reflect.Type]string{
		reflect.TypeFor[weir.Rate]():          "rate",
		reflect.TypeFor[config.Admit]():       "rate, or `auto`",
		reflect.TypeFor[config.Rates]():       "rate, or one for each plan",
		reflect.TypeFor[config.Amounts]():     "number, or one for each plan",
		reflect.TypeFor[config.Refusals]():    "rate or number",
		reflect.TypeFor[config.Address]():     "host:port",
		reflect.TypeFor[config.Upstream]():    "URL",
		reflect.TypeFor[config.Key]():         "key",
		reflect.TypeFor[config.Statuses]():    "status",
		reflect.TypeFor[time.Duration]():      "duration",
		reflect.TypeFor[time.Time]():          "time",
		reflect.TypeFor[time.Location]():      "time zone",
		reflect.TypeFor[netip.Prefix]():       "address or range",
		reflect.TypeFor[slog.Level]():         "text",
		reflect.TypeFor[yamlfile.Bytes]():     "size",
		reflect.TypeFor[yamlfile.Share]():     "share",
		reflect.TypeFor[yamlfile.Path]():      "path",
		reflect.TypeFor[language.Text]():      "text, or one for each language",
		reflect.TypeFor[simulate.TimeOfDay](): "time of day",
	}
)

// valueOf says what kind of value a setting takes.
func valueOf(t reflect.Type, inner *section) string {
	zero := reflect.Zero(t)
	switch {
	case valueNames[t] != "":
		return valueNames[t]
	case choices[t] != nil:
		return quoted(strings.Join(choices[t], "`, `"))
	case t.Kind() == reflect.Pointer:
		return valueOf(t.Elem(), inner)
	case t.Kind() == reflect.Slice:
		return "list: " + valueOf(t.Elem(), inner)
	case t.Kind() == reflect.Map:
		return "mapping: " + valueOf(t.Elem(), inner)
	case inner != nil:
		return inner.link()
	case t.Kind() == reflect.Bool:
		return "boolean"
	case zero.CanInt() || zero.CanFloat():
		return "number"
	default:
		return "text"
	}
}
