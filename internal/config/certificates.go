package config

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net"
	"net/mail"
	"net/url"
	"os"
	"slices"
	"strings"

	"golang.org/x/net/idna"

	"github.com/weir/weir/internal/certs"
	"github.com/weir/weir/internal/certs/acme"
)

// TLS lists the public listener's certificates.
type TLS []Certificate

// A Certificate comes from files, or from an authority.
type Certificate struct {
	Source
	KeyPair
	// Has Weir get and renew the certificate by itself, and agree to the authority's terms.
	ACME *ACME `yaml:"acme"`
}

// A KeyPair names a certificate and its key.
type KeyPair struct {
	// A PEM file with the certificate, followed by its chain.
	Cert Path `yaml:"cert"`
	// A PEM file with the certificate's private key.
	Key Path `yaml:"key"`
}

// ACME says which certificate to order.
type ACME struct {
	Source
	// The names on the certificate. Each must lead to Weir, on port 443 or 80.
	Domains []Domain `yaml:"domains"`
	// Where the authority may write about the account. Default: none.
	Email string `yaml:"email"`
	// The authority's ACME URL. Default: that of Let's Encrypt.
	Directory string `yaml:"directory"`
	// A PEM file with the roots to trust for a private authority's own server. Default: the system's.
	CA Path `yaml:"ca"`
}

// A Domain is a host's name, in ASCII and lower case.
type Domain string

var domainRules = idna.New(idna.MapForLookup(), idna.BidiRule(), idna.VerifyDNSLength(true))

// UnmarshalText reads a name in any script.
func (d *Domain) UnmarshalText(text []byte) error {
	if strings.Contains(string(text), "*") {
		return fmt.Errorf("%q needs a DNS challenge, which Weir does not do; list each name, or give cert and key", text)
	}
	name, err := domainRules.ToASCII(strings.TrimSuffix(string(text), "."))
	if err != nil || net.ParseIP(name) != nil {
		return fmt.Errorf("%q is not a domain; write it like api.example.org, and several as a list", text)
	}
	*d = Domain(name)
	return nil
}

const giveBothFiles = "give both files, as {cert: site.crt, key: site.key}"

func (p KeyPair) isWhole() bool { return p.Cert != "" && p.Key != "" }

func (p KeyPair) read() (*tls.Certificate, error) {
	certificate, err := tls.LoadX509KeyPair(string(p.Cert), string(p.Key))
	return &certificate, err
}

func (f *File) certificates() []Certificate {
	if f.TLS == nil {
		return nil
	}
	return *f.TLS
}

func (f *File) checkTLS() error {
	redirect := f.Server.RedirectHTTP
	switch {
	case f.TLS != nil && len(*f.TLS) == 0:
		return f.Errorf("tls", giveBothFiles)
	case f.Admin.TLS != nil && !f.Admin.TLS.isWhole():
		return f.Admin.Errorf("tls", giveBothFiles)
	case f.Admin.TLS != nil && f.Admin.Listen == "":
		return f.Admin.Errorf("tls", "it has no use without an address; add listen: 127.0.0.1:9090")
	case redirect != "" && f.TLS == nil:
		return f.Server.Errorf("redirect_http", "there is no HTTPS to redirect to; add tls")
	case redirect != "" && (redirect == f.Listen || redirect == f.Admin.Listen):
		return f.Server.Errorf("redirect_http", `it needs an address of its own, such as ":80"`)
	}
	ordered := false
	for _, c := range f.certificates() {
		switch {
		case c.ACME == nil && !c.isWhole():
			return c.Errorf("tls", giveBothFiles+", or acme")
		case c.ACME == nil:
			continue
		case c.KeyPair != KeyPair{}:
			return c.Errorf("acme", "it takes the place of cert and key; to have both, make tls a list")
		case ordered:
			return c.Errorf("acme", "there can be one only; list all the domains in it")
		}
		ordered = true
		if err := c.ACME.check(); err != nil {
			return err
		}
	}
	return nil
}

func (a *ACME) check() error {
	if len(a.Domains) == 0 {
		return a.Errorf("domains", "list the names on the certificate, as in domains: [api.example.org]")
	}
	address, err := mail.ParseAddress(a.Email)
	if a.Email != "" && (err != nil || address.Address != a.Email) {
		return a.Errorf("email", "%q is not an address like ops@example.org", a.Email)
	}
	// An empty variable must not turn a private authority into a public one.
	directory, err := url.Parse(a.Directory)
	if a.Has("directory") && (err != nil || directory.Scheme != "https" || directory.Hostname() == "") {
		return a.Errorf("directory", "write it like https://ca.example.org/acme/directory")
	}
	return nil
}

// Certificates is what the settings for TLS name, read from disk.
type Certificates struct {
	// Public are those of the public listener that come from files.
	Public certs.Set
	// ACME is nil unless one more is to be ordered.
	ACME  *acme.Options
	Admin certs.Set
}

// Covers reports whether the public listener has a certificate for a host, or is to get one.
func (c Certificates) Covers(host string) bool {
	return c.Public.Covers(host) || (c.ACME != nil && slices.Contains(c.ACME.Domains, host))
}

// ReadCertificates reads files, and contacts no authority.
func (f *File) ReadCertificates() (read Certificates, err error) {
	var public []*tls.Certificate
	for _, c := range f.certificates() {
		if c.ACME != nil {
			read.ACME, err = c.ACME.options()
			if err != nil {
				return read, err
			}
			continue
		}
		certificate, err := c.read()
		if err != nil {
			return read, c.Wrap("tls", err)
		}
		public = append(public, certificate)
	}
	read.Public = certs.NewSet(public...)
	if f.Admin.TLS != nil {
		certificate, err := f.Admin.TLS.read()
		if err != nil {
			return read, f.Admin.Wrap("tls", err)
		}
		read.Admin = certs.NewSet(certificate)
	}
	return read, nil
}

func (a *ACME) options() (*acme.Options, error) {
	roots, err := readRoots(a.CA)
	if err != nil {
		return nil, a.Wrap("ca", err)
	}
	var domains []string
	for _, domain := range a.Domains {
		domains = append(domains, string(domain))
	}
	slices.Sort(domains)
	return &acme.Options{
		Domains: slices.Compact(domains), Email: a.Email, Directory: cmp.Or(a.Directory, acme.LetsEncrypt), Roots: roots,
	}, nil
}

// ReadCertificate returns the public listener's first certificate, or nil if it has none.
func (f *File) ReadCertificate() (*tls.Certificate, error) {
	read, err := f.ReadCertificates()
	if len(read.Public.All()) == 0 {
		return nil, err
	}
	return read.Public.All()[0], err
}

// readRoots returns nil, which means the system's authorities, for an empty path.
func readRoots(path Path) (*x509.CertPool, error) {
	if path == "" {
		return nil, nil
	}
	pem, err := os.ReadFile(string(path))
	if err != nil {
		return nil, err
	}
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM(pem) {
		return nil, fmt.Errorf("%s holds no PEM certificate", path)
	}
	return roots, nil
}
