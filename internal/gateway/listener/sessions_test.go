package listener

import (
	"crypto/tls"
	"testing"
	"time"

	"github.com/weir/weir/internal/certs"
	"github.com/weir/weir/internal/keyring"
)

func identityOf(t *testing.T, certificates certs.Set) *identity {
	s := newSessions(keyring.Keyring{"a secret"})
	if err := s.setCertificates(certificates); err != nil {
		t.Fatal(err)
	}
	return s.identityFor("")
}

func TestTicketKeysRotate(t *testing.T) {
	certificate, _ := newCertificate(t)
	id := identityOf(t, certificate)
	noon := time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)
	ticket := id.keysAt(noon).Seal([]byte("a session"))
	for later, opens := range map[time.Duration]bool{
		-13 * time.Hour:            false,
		-time.Minute:               true,
		0:                          true,
		24*time.Hour - time.Second: true,
		24 * time.Hour:             false,
	} {
		if _, err := id.keysAt(noon.Add(later)).Open(ticket); (err == nil) != opens {
			t.Errorf("%v later: %v", later, err)
		}
	}
}

func TestTicketsNeedThePrivateKeyAsWellAsTheSecret(t *testing.T) {
	first, _ := newCertificate(t)
	second, _ := newCertificate(t)
	ticket := identityOf(t, first).keysAt(time.Now()).Seal([]byte("a session"))
	if _, err := identityOf(t, second).keysAt(time.Now()).Open(ticket); err == nil {
		t.Error("the ticket opens under another key")
	}
}

func TestTLS12ResumesOnlyInTheProcessThatGaveTheTicket(t *testing.T) {
	certificate, trust := newCertificate(t)
	trust.MaxVersion = tls.VersionTLS12
	trust.ClientSessionCache = tls.NewLRUClientSessionCache(1)
	first := startServer(t, Options{Certificates: certificate})
	second := startServer(t, Options{Certificates: certificate})
	for i, step := range []struct {
		server  *testServer
		resumes bool
	}{{first, false}, {first, true}, {second, false}} {
		step.server.trust = trust
		c := step.server.dial(t, get("/"))
		c.expect("http / ")
		if resumed := c.Conn.(*tls.Conn).ConnectionState().DidResume; resumed != step.resumes {
			t.Errorf("connection %d: resumed is %v", i, resumed)
		}
	}
}
