package config

import (
	"reflect"
	"time"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/gateway"
	"github.com/weir/weir/internal/rules"
	"github.com/weir/weir/internal/yamlfile"
)

var (
	choices = map[reflect.Type][]string{
		reflect.TypeFor[weir.Algorithm](): {
			"token-bucket", "leaky-bucket", "fixed-window", "sliding-window", "sliding-log",
		},
		reflect.TypeFor[weir.FailureMode]():    {"local", "open", "closed"},
		reflect.TypeFor[rules.Style]():         {"legacy", "draft-6", "draft-7", "draft-8", "draft-12"},
		reflect.TypeFor[gateway.AskingProxy](): {"nginx", "ingress-nginx", "traefik", "caddy", "envoy"},
		reflect.TypeFor[Unit]():                {"request", "message", "byte"},
	}
	examples = map[reflect.Type][]string{
		reflect.TypeFor[weir.Rate]():      {"100/1m"},
		reflect.TypeFor[Admit]():          {"600/1m", "auto"},
		reflect.TypeFor[Rates]():          {"100/1m"},
		reflect.TypeFor[time.Duration]():  {"30s"},
		reflect.TypeFor[time.Time]():      {"2027-07-05T21:00:00+01:00"},
		reflect.TypeFor[yamlfile.Bytes](): {"1MiB"},
		reflect.TypeFor[Key](): {
			"ip", "global", "api-key", "header:NAME", "cookie:NAME", "query:NAME", "field:NAME", "jwt:CLAIM",
		},
		reflect.TypeFor[Outcome](): {"all", "failures", "successes", "4xx"},
	}
)

// Schema returns a JSON Schema of weir.yaml, for editors.
func Schema() []byte {
	return yamlfile.Schema[File]("weir.yaml", yamlfile.Hints{Choices: choices, Examples: examples})
}
