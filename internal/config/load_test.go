package config

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/rules"
	"github.com/weir/weir/internal/yamlfile"
)

const (
	upstream    = "upstream: http://127.0.0.1:3000\n"
	behindNginx = "forward_auth: nginx\ntrusted_proxies: ::1\n"
	behindCaddy = "forward_auth: caddy\ntrusted_proxies: ::1\n"
)

func parseAndValidate(text string) (*File, error) {
	file, err := Parse("weir.yaml", text)
	if err != nil {
		return nil, err
	}
	return file, file.Validate()
}

var faults = map[string]string{
	"":                                "1: there is nothing to serve",
	upstream + "limit: []":            `2: unknown field "limit"; did you mean "limits"?`,
	upstream + "rate: 5/s":            `2: unknown field "rate"; check its indentation`,
	upstream + "listen: a\nlisten: b": `3: this is not valid YAML: mapping key "listen" already defined`,
	upstream + "listen: 1\nListen: 2": "3: listen: it is already given on line 2",
	upstream + "listen: localhost":    `2: listen: "localhost" is not an address`,
	upstream + "listen:":              "2: listen: there is no value",
	upstream + "listen: [1, 2]":       "2: listen: one value belongs here",
	upstream + "tls: yes":             `2: tls: "name: value" fields belong here, out of acme, cert, key`,
	upstream + "secret: ${UNSET_VAR}": "2: secret: the environment variable UNSET_VAR is not set",
	upstream + "secret: hunter2":      "2: secret: it needs at least 16",
	upstream + "redis: redis://a":     "2: redis: nodes that share Redis need one secret",
	upstream + "---\nlisten: 1":       "3: a second document",
	"upstream: 3000":                  "1: upstream: a port needs its host",
	"upstream: http://a:hunter2@b":    "1: upstream: an upstream cannot have a password",

	upstream + "headers: [draft-9]":                                  `2: headers: unknown header style "draft-9"`,
	upstream + "trusted_proxies: [0.0.0.0/0]":                        "2: trusted_proxies: 0.0.0.0/0 lets every client",
	upstream + "trusted_proxies:\n  - 10.0.0.0/8\n  - lb":            `4: trusted_proxies: "lb" is not an address`,
	upstream + "limits:\n\t- rate: 1/s":                              "3: this is not valid YAML",
	upstream + "limits:\n  - name: a\n    rate: 100":                 `4: rate: "100" is not a rate`,
	upstream + "limits:\n  - name: a":                                `3: limit "a" needs a rate`,
	upstream + "limits:\n  - rate: 1/s\n    algorithm: sliding":      `4: algorithm: unknown algorithm "sliding"`,
	upstream + "limits:\n  - rate: 1/s\n    match:\n      path: api": `5: path: the path "api" must start with "/"`,
	upstream + "limits:\n  - rate: 1/s\n    key: user":               `4: key: "user" is not a key`,
	upstream + "limits:\n  - rate: 1/s\n    key: api-key":            "4: key: api-key needs the list of keys",
	upstream + "limits:\n  - rate: 1/s\n    burst: 0":                "4: burst: it is how many pass at once",
	upstream + "limits:\n  - rate: 1/s\n    timezone: UTC":           "4: timezone: it is for a quota",
	upstream + "limits:\n  - rate: {free: 1/s}":                      "3: rate: nothing says which plan",
	upstream + "limits:\n  - rate: 5000000000/s":                     "a billion a second",
	upstream + "exempt: [{}]":                                        "2: an empty exemption",
	upstream + "limits: " + strings.Repeat("[", 5000):                "2: the file is nested more than",
	upstream + "limits: &a {<<: *a}":                                 `2: "<<" takes one alias`,
	upstream + "#" + strings.Repeat("x", 1<<20):                      "1: the file is over 1 MiB",
	upstream + "# caf\xe9":                                           "2: the text is not UTF-8",

	upstream + "limits:\n  - {name: a, rate: 1/s}\n  - {name: a, rate: 1/s}": `4: name: another limit is called "a"`,

	"forward_auth: nginx":                                "1: forward_auth: only a trusted proxy may ask",
	behindNginx + "limits: {rate: 1/s, count: failures}": "3: count: it cannot work with forward_auth",
	behindCaddy + "limits: {in_flight: 1}":               "3: in_flight: it cannot work with forward_auth",
	behindCaddy + "limits: {rate: 1/s, per: message}":    "3: per: it cannot work with forward_auth",
	behindCaddy + "limits: {rate: 1/s, key: 'field:a'}":  "3: key: it cannot work with forward_auth",
}

func TestErrorsGiveFileLineAndCause(t *testing.T) {
	for text, want := range faults {
		_, err := parseAndValidate(text)
		got := fmt.Sprint(err)
		if !strings.HasPrefix(got, "weir.yaml:") || !strings.Contains(got, want) || strings.Contains(got, "hunter2") {
			t.Errorf("%.100q:\ngot  %v\nwant %s", text, err, want)
		}
	}
}

func FuzzEveryFaultHasALine(f *testing.F) {
	for text := range faults {
		f.Add(text[:min(len(text), 300)])
	}
	f.Fuzz(func(t *testing.T, text string) {
		if _, err := parseAndValidate(text); err != nil {
			if located, ok := errors.AsType[*yamlfile.Error](err); !ok || located.File == "" || located.Line < 1 {
				t.Fatalf("%#v", err)
			}
		}
	})
}

func TestFilesAsPeopleSaveThemMeanTheSame(t *testing.T) {
	t.Setenv("RATE", "100 per minute")
	const clean = upstream + "limits:\n  - name: a\n    match: {path: [/api/*]}\n    rate: 100/1m\n" +
		"    burst: 1000\n    shadow: true\n    message: 'costs ${5}: #1'\n"
	escaped := strings.ReplaceAll(clean, "${", "$${")
	for _, text := range []string{
		"\ufeff" + strings.ReplaceAll(escaped, "\n", "\r\n"),
		weir.Must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("---\n# a title\n\n" + escaped)),
		"Upstream: 127.0.0.1:3000\nLimits: {Name: a, Match: /api/*, Rate: '${RATE}', " +
			"Burst: ١٠٠٠, Shadow: Yes, Message: '${UNSET_VAR:-costs} $${5}: #1'}",
		upstream + "limits:\n  - <<: &base {name: b, rate: 100/min, burst: '1,000', match: /api/*, shadow: on}\n" +
			"    name: a\n    message: |-\n      costs $${5}: #1\n",
	} {
		path := filepath.Join(t.TempDir(), "weir.yaml")
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		file, err := Load(path)
		if err != nil {
			t.Errorf("%q: %v", text, err)
			continue
		}
		r := file.Limits[0].Rules(func(Key) rules.Key { return rules.ByAddress() })[0]
		got := fmt.Sprintln(file.Upstream[0].URL.String(), r.Name, r.Match.Paths, r.Limit.Rate(), r.Limit.Burst,
			r.Shadow, r.Message, file.DataDir)
		dataDir := filepath.Join(filepath.Dir(path), "weir-data")
		if want := "http://127.0.0.1:3000 a [/api/*] 100/1m 1000 true costs ${5}: #1 " + dataDir + "\n"; got != want {
			t.Errorf("%q:\ngot  %swant %s", text, got, want)
		}
	}
}
