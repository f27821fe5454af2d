package acme

import (
	"context"
	"crypto/tls"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/crypto/acme"
)

const (
	overTLS  = "tls-alpn-01"
	overHTTP = "http-01"
	// ChallengePath is where an authority asks for the answer to a challenge over HTTP.
	ChallengePath = "/.well-known/acme-challenge/"
)

// prove shows the authority that one domain leads here.
func (m *Manager) prove(ctx context.Context, client *acme.Client, authorizationURL string) error {
	authorization, err := client.GetAuthorization(ctx, authorizationURL)
	if err != nil || authorization.Status == acme.StatusValid {
		return err
	}
	domain := authorization.Identifier.Value
	challenge := m.choose(authorization.Challenges)
	if challenge == nil {
		return fmt.Errorf("the authority offers no challenge for %s that Weir can answer; try server.redirect_http", domain)
	}
	answer, err := answerTo(client, challenge, domain)
	if err != nil {
		return err
	}
	name := m.entryName(challenge.Type, domain)
	if err := m.Shared.put(ctx, name, answer, orderTimeout); err != nil {
		return err
	}
	defer func() { _ = m.Shared.remove(ctx, name) }() // one that stays proves nothing
	if _, err := client.Accept(ctx, challenge); err != nil {
		return err
	}
	_, err = client.WaitAuthorization(ctx, authorizationURL)
	return err
}

// choose tries the other kind after each failure, since a firewall may have closed one of the two ports.
func (m *Manager) choose(offered []*acme.Challenge) *acme.Challenge {
	kinds := []string{overTLS}
	if m.ServesHTTP {
		kinds = []string{overHTTP, overTLS}
	}
	if m.failures%2 == 1 {
		slices.Reverse(kinds)
	}
	for _, kind := range kinds {
		for _, challenge := range offered {
			if challenge.Type == kind {
				return challenge
			}
		}
	}
	return nil
}

func answerTo(client *acme.Client, challenge *acme.Challenge, domain string) ([]byte, error) {
	if challenge.Type == overHTTP {
		text, err := client.HTTP01ChallengeResponse(challenge.Token)
		return []byte(text), err
	}
	certificate, err := client.TLSALPN01ChallengeCert(challenge.Token, domain)
	if err != nil {
		return nil, err
	}
	return encode(certificate.PrivateKey, certificate.Certificate)
}

// findAnswer returns nil if there is none. Anyone can ask, so the store gets one question at a time for each domain.
func (m *Manager) findAnswer(ctx context.Context, kind, domain string) []byte {
	domain = strings.ToLower(domain)
	if !slices.Contains(m.Domains, domain) {
		return nil
	}
	name := m.entryName(kind, domain)
	answer, _, _ := m.lookups.Do(name, func() (any, error) {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), storeTimeout)
		defer cancel()
		return m.Shared.get(ctx, name)
	})
	return answer.([]byte)
}

// AnswerTLS returns the certificate that answers a challenge for a domain, whichever node has ordered, or nil.
func (m *Manager) AnswerTLS(ctx context.Context, domain string) *tls.Certificate {
	return decodeCertificate(m.findAnswer(ctx, overTLS, domain))
}

// AnswerHTTP answers a request under ChallengePath, whichever node has ordered.
func (m *Manager) AnswerHTTP(w http.ResponseWriter, r *http.Request) {
	asked := url.URL{Host: r.Host}
	answer := m.findAnswer(r.Context(), overHTTP, asked.Hostname())
	token, _, isThere := strings.Cut(string(answer), ".")
	if !isThere || r.URL.Path != ChallengePath+token {
		http.NotFound(w, r)
		return
	}
	w.Header().Set("Content-Type", "application/octet-stream")
	_, _ = w.Write(answer)
}
