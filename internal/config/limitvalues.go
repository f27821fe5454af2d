package config

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/rules"
	"github.com/weir/weir/internal/yamlfile"
)

// Rates maps plans to rates. A single rate has the plan "".
type Rates map[string]weir.Rate

// UnmarshalText reads a single rate.
func (r *Rates) UnmarshalText(text []byte) error {
	rate, err := weir.ParseRate(string(text))
	*r = Rates{"": rate}
	return err
}

// A Key says who is counted: a Kind such as "header", and the Name that it reads.
type Key struct{ Kind, Name string }

var (
	plainKeys = []string{"ip", "global", "api-key"}
	namedKeys = []string{"header", "cookie", "query", "field", "jwt"}
)

// UnmarshalText reads "ip", "global", "api-key", or "kind:name".
func (k *Key) UnmarshalText(text []byte) error {
	kind, name, named := strings.Cut(string(text), ":")
	k.Kind = strings.ReplaceAll(strings.ToLower(strings.TrimSpace(kind)), "_", "-")
	k.Name = strings.TrimSpace(name)
	if k.Kind == "header" && !httpguts.ValidHeaderFieldName(k.Name) {
		return fmt.Errorf("%q needs a header's name, as in header:X-User", text)
	}
	isPlain := !named && slices.Contains(plainKeys, k.Kind)
	isNamed := k.Name != "" && !strings.Contains(k.Name, ",") && slices.Contains(namedKeys, k.Kind)
	if !isPlain && !isNamed {
		return fmt.Errorf("%q is not a key; use ip, global, api-key, header:NAME, cookie:NAME, query:NAME, "+
			"field:NAME or jwt:CLAIM, or a list such as [ip, field:user]", text)
	}
	return nil
}

// Unit is what a rule counts.
type Unit rules.Unit

// UnmarshalText reads "request", "message" or "byte".
func (u *Unit) UnmarshalText(text []byte) error {
	index := slices.Index([]string{"request", "message", "byte"}, strings.TrimSuffix(strings.ToLower(string(text)), "s"))
	if index < 0 {
		return fmt.Errorf("%q is not request, message or byte; a period belongs in the rate, as in 100/1m", text)
	}
	*u = Unit(index)
	return nil
}

// Delay slows a client down as it nears its limit.
type Delay struct {
	// The share of the allowance from which the delay grows. Default: `50%`.
	From *yamlfile.Share `yaml:"from"`
	// The delay when all of it is spent.
	Max time.Duration `yaml:"max"`
}

// UnmarshalText lets the ceiling stand for the whole mapping.
func (d *Delay) UnmarshalText(text []byte) (err error) {
	d.Max, err = weir.ParseDuration(string(text))
	return err
}

// Ban shuts out a key that keeps being refused.
type Ban struct {
	// How many refusals start a ban: a rate, or a number within the limit's period.
	After Refusals `yaml:"after"`
	// How long a ban lasts.
	For time.Duration `yaml:"for"`
}

// Refusals is a rate of refusals.
type Refusals weir.Rate

// UnmarshalText reads a rate, or a number, which is counted over the rule's period.
func (r *Refusals) UnmarshalText(text []byte) error {
	if count, err := strconv.ParseInt(string(text), 10, 64); err == nil {
		*r = Refusals{Count: count}
		return nil
	}
	return (*weir.Rate)(r).UnmarshalText(text)
}

// Cost is the price of some of a rule's requests.
type Cost struct {
	Source
	// The requests that have this cost.
	Match Match `yaml:"match"`
	// What each of them spends.
	Cost int64 `yaml:"cost"`
}

func checkRate(at Source, setting string, rate weir.Rate) error {
	return at.Wrap(setting, rate.Limit().Validate())
}
