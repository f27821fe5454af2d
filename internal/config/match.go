package config

import (
	"fmt"
	"strings"

	"github.com/weir/weir/internal/rules"
)

// Match chooses requests.
type Match struct {
	Source
	// Paths. A final `*` stands for the rest; elsewhere `*` and `{name}` stay in one segment. Default: all.
	Path []string `yaml:"path"`
	// Methods. GET covers HEAD. Default: all.
	Method []string `yaml:"method"`
	// Hosts without a port, such as `api.example.org` or `*.example.org`. Default: all.
	Host []string `yaml:"host"`
	// Headers that must all be present, each with this value or, for `*`, with any.
	Header HeaderMatch `yaml:"header"`
	// Chooses only CORS preflight requests. Default: `false`.
	Preflight bool `yaml:"preflight"`
}

// UnmarshalText lets a path stand for the whole mapping.
func (m *Match) UnmarshalText(text []byte) error {
	m.Path = []string{string(text)}
	return nil
}

// HeaderMatch maps names to values, or to "*" for any value.
type HeaderMatch map[string]string

// UnmarshalText reads "Name" or "Name: value".
func (h *HeaderMatch) UnmarshalText(text []byte) error {
	name, value, found := strings.Cut(string(text), ":")
	if !found {
		value = "*"
	}
	*h = HeaderMatch{strings.TrimSpace(name): strings.TrimSpace(value)}
	return nil
}

// HTTP returns the match in the rule engine's terms.
func (m Match) HTTP() rules.Match {
	return rules.Match{Paths: m.Path, Methods: m.Method, Hosts: m.Host, Headers: m.Header, Preflight: m.Preflight}
}

// Check returns the first fault, with its line.
func (m Match) Check() error {
	parts := []struct {
		setting string
		match   rules.Match
	}{
		{"path", rules.Match{Paths: m.Path}},
		{"method", rules.Match{Methods: m.Method}},
		{"host", rules.Match{Hosts: m.Host}},
		{"header", rules.Match{Headers: m.Header}},
	}
	for _, part := range parts {
		_, err := part.match.Loose()
		if m.Has(part.setting) && part.match.IsZero() {
			err = fmt.Errorf("the list is empty; leave it out to match every %s", part.setting)
		}
		if err != nil {
			return m.Wrap(part.setting, err)
		}
	}
	return nil
}

// CheckExemptions is Check for matches that excuse requests, which cannot be empty.
func CheckExemptions(matches []Match) error {
	for _, m := range matches {
		if m.HTTP().IsZero() {
			return m.Errorf("", "an empty exemption would excuse every request; give it a path, method, host or header")
		}
		if err := m.Check(); err != nil {
			return err
		}
	}
	return nil
}

// HTTPMatches converts a list.
func HTTPMatches(matches []Match) (converted []rules.Match) {
	for _, m := range matches {
		converted = append(converted, m.HTTP())
	}
	return converted
}
