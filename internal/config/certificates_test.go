package config

import (
	"fmt"
	"strings"
	"testing"
)

func TestMistakesInTLSAreNamed(t *testing.T) {
	for text, want := range map[string]string{
		"tls:":                          "tls: there is no value",
		"tls: []":                       "tls: give both files",
		"tls: {cert: a}":                "tls: give both files",
		"tls: {acme: {}}":               "domains: list the names",
		"tls: {acme: {domains: '*.a'}}": "needs a DNS challenge",
		"tls: {acme: {domains: 'https://a.test'}}":          "is not a domain",
		"tls: {acme: {domains: 'a.test, b.test'}}":          "is not a domain",
		"tls: {acme: {domains: ''}}":                        "is not a domain",
		"tls: {acme: {domains: 192.0.2.1}}":                 "is not a domain",
		"tls: {acme: {domains: a.test, email: ops}}":        "is not an address",
		"tls: {acme: {domains: a.test, directory: ''}}":     "directory: write it like",
		"tls: {acme: {domains: a, directory: 'http://a'}}":  "directory: write it like",
		"tls: {acme: {domains: a}, cert: a, key: b}":        "make tls a list",
		"tls: [{acme: {domains: a}}, {acme: {domains: b}}]": "one only",
		"server: {redirect_http: 80}":                       "no HTTPS to redirect to",
		"server: {proxy_protocol: true}":                    "only from trusted_proxies",
		"admin: {tls: {cert: a, key: b}}":                   "no use without an address",
	} {
		if _, err := parseAndValidate(upstream + text); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v, want %s", text, err, want)
		}
	}
}

func TestDomainsAreWrittenOneWay(t *testing.T) {
	file, err := parseAndValidate(upstream + "tls: {acme: {domains: [B.test., bücher.test, b.test]}}")
	if err != nil {
		t.Fatal(err)
	}
	read, err := file.ReadCertificates()
	if err != nil || fmt.Sprint(read.ACME.Domains) != "[b.test xn--bcher-kva.test]" || !read.Covers("b.test") {
		t.Errorf("got %+v and %v", read.ACME, err)
	}
}
