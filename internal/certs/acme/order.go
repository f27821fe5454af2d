package acme

import (
	"context"
	"crypto"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"golang.org/x/crypto/acme"
)

// accountLife is how long the account's key outlasts the last order.
const accountLife = 400 * 24 * time.Hour

func (m *Manager) order(ctx context.Context) (*tls.Certificate, error) {
	transport := &http.Transport{
		Proxy:           http.ProxyFromEnvironment,
		TLSClientConfig: &tls.Config{RootCAs: m.Roots, MinVersion: tls.VersionTLS12},
	}
	defer transport.CloseIdleConnections()
	client, err := m.signIn(ctx, transport)
	if err != nil {
		return nil, err
	}
	order, err := client.AuthorizeOrder(ctx, acme.DomainIDs(m.Domains...))
	if err != nil {
		return nil, err
	}
	for _, authorization := range order.AuthzURLs {
		if err := m.prove(ctx, client, authorization); err != nil {
			return nil, err
		}
	}
	order, err = client.WaitOrder(ctx, order.URI)
	if err != nil {
		return nil, err
	}
	key, err := newKey()
	if err != nil {
		return nil, err
	}
	request, err := x509.CreateCertificateRequest(rand.Reader, &x509.CertificateRequest{DNSNames: m.Domains}, key)
	if err != nil {
		return nil, err
	}
	chain, _, err := client.CreateCertFromOrder(ctx, order, request, true)
	if err != nil {
		return nil, err
	}
	text, err := encode(key, chain)
	if err != nil {
		return nil, err
	}
	certificate, err := tls.X509KeyPair(text, text) // which checks that they belong together
	return &certificate, err
}

// signIn returns a client with an account, which it opens if need be.
func (m *Manager) signIn(ctx context.Context, transport http.RoundTripper) (*acme.Client, error) {
	directory, err := url.Parse(m.Directory)
	if err != nil {
		return nil, err
	}
	key, err := m.accountKey(ctx)
	if err != nil {
		return nil, fmt.Errorf("the account's key cannot be kept: %w", err)
	}
	client := &acme.Client{
		Key: key, DirectoryURL: m.Directory, UserAgent: "weir",
		HTTPClient: &http.Client{Transport: oneHost{directory.Hostname(), transport}},
	}
	account := &acme.Account{}
	if m.Email != "" {
		account.Contact = []string{"mailto:" + m.Email}
	}
	_, err = client.Register(ctx, account, acme.AcceptTOS)
	if errors.Is(err, acme.ErrAccountAlreadyExists) {
		err = nil
		if m.Email != "" {
			_, err = client.UpdateReg(ctx, account)
		}
	}
	return client, err
}

// accountKey also shows that the store can be written, before the authority issues what could not be kept.
func (m *Manager) accountKey(ctx context.Context) (crypto.Signer, error) {
	name := m.entryName("account") + ".pem"
	text, err := m.Shared.get(ctx, name)
	if err != nil {
		return nil, err
	}
	key := decodeKey(text)
	if key == nil {
		key, err = newKey()
		if err != nil {
			return nil, err
		}
	}
	text, err = encode(key, nil)
	if err != nil {
		return nil, err
	}
	return key, m.Shared.put(ctx, name, text, accountLife)
}

// oneHost keeps an authority's links and redirects from leading to a host that the operator did not choose.
type oneHost struct {
	name string
	next http.RoundTripper
}

func (o oneHost) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.URL.Scheme != "https" || !strings.EqualFold(r.URL.Hostname(), o.name) {
		return nil, fmt.Errorf("only https://%s, which has the directory, may be contacted", o.name)
	}
	return o.next.RoundTrip(r)
}
