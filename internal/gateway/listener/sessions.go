package listener

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/weir/weir/internal/certs"
	"github.com/weir/weir/internal/keyring"
)

// ticketPeriod is how long one key seals tickets. It opens them for one period more, and
// one period early, since another node's clock may be ahead.
const ticketPeriod = 12 * time.Hour

// sessions holds the certificates, and seals the tickets with which TLS sessions resume.
//
// The keys for TLS 1.3 are derived from the keyring, the certificate's private key and the time.
// So nodes agree on them without talking, and a restart loses none. Whoever steals both secrets can
// derive past keys, but cannot read recorded traffic, as each resumption makes a new key exchange.
//
// A TLS 1.2 ticket holds all that is needed to read its session. Its keys are therefore
// those of crypto/tls, which are random, rotate daily and never leave the process.
type sessions struct {
	config     *tls.Config
	keyring    keyring.Keyring
	identities atomic.Pointer[identities]
}

type identities struct {
	certificates  certs.Set
	byCertificate map[*tls.Certificate]*identity
}

type identity struct {
	// secrets are those of the keyring, each joined to the private key.
	secrets keyring.Keyring
	keys    atomic.Pointer[ticketKeys]
}

type ticketKeys struct {
	period int64
	keyring.Sealer
}

func newSessions(ring keyring.Keyring) *sessions {
	s := &sessions{keyring: ring}
	if len(s.keyring) == 0 {
		s.keyring = keyring.Keyring{""}
	}
	s.config = &tls.Config{MinVersion: tls.VersionTLS12, WrapSession: s.seal, UnwrapSession: s.open}
	return s
}

func (s *sessions) setCertificates(certificates certs.Set) error {
	all := &identities{certificates: certificates, byCertificate: map[*tls.Certificate]*identity{}}
	for _, certificate := range certificates.All() {
		privateKey, err := x509.MarshalPKCS8PrivateKey(certificate.PrivateKey)
		if err != nil {
			return fmt.Errorf("the certificate's key: %w", err)
		}
		id := &identity{}
		for _, secret := range s.keyring {
			id.secrets = append(id.secrets, string(privateKey)+secret)
		}
		all.byCertificate[certificate] = id
	}
	s.identities.Store(all)
	return nil
}

// identityFor returns nil while there is no certificate.
func (s *sessions) identityFor(name string) *identity {
	all := s.identities.Load()
	candidates := all.certificates.For(name)
	if len(candidates) == 0 {
		return nil
	}
	return all.byCertificate[candidates[0]]
}

func (s *sessions) seal(connection tls.ConnectionState, session *tls.SessionState) ([]byte, error) {
	if connection.Version < tls.VersionTLS13 {
		return s.config.EncryptTicket(connection, session)
	}
	state, err := session.Bytes()
	if err != nil {
		return nil, err
	}
	id := s.identityFor(connection.ServerName)
	if id == nil {
		return nil, errNoCertificate
	}
	return id.keysAt(time.Now()).Seal(state), nil
}

// open returns no session, and no error, for a ticket that is not ours or has expired.
// The client then makes a full handshake.
func (s *sessions) open(ticket []byte, connection tls.ConnectionState) (*tls.SessionState, error) {
	if connection.Version < tls.VersionTLS13 {
		return s.config.DecryptTicket(ticket, connection)
	}
	id := s.identityFor(connection.ServerName)
	if id == nil {
		return nil, errNoCertificate
	}
	var session *tls.SessionState
	if state, err := id.keysAt(time.Now()).Open(ticket); err == nil {
		// Another version of Go may have written a state that this one cannot parse.
		session, _ = tls.ParseSessionState(state)
	}
	return session, nil
}

func (id *identity) keysAt(now time.Time) *ticketKeys {
	period := now.Unix() / int64(ticketPeriod/time.Second)
	if keys := id.keys.Load(); keys != nil && keys.period == period {
		return keys
	}
	keys := &ticketKeys{period: period}
	for _, p := range []int64{period, period - 1, period + 1} {
		keys.Sealer = append(keys.Sealer, id.secrets.Sealer("tls tickets "+strconv.FormatInt(p, 10))...)
	}
	id.keys.Store(keys)
	return keys
}
