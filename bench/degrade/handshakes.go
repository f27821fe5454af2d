package main

import (
	"bytes"
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/tls"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weir/weir/bench/internal/rig"
	"github.com/weir/weir/e2e"
	"github.com/weir/weir/internal/testenv"
)

// patience is how long a person waits before leaving.
const patience = 5 * time.Second

func newRSAKey(r *rig.Run) crypto.Signer {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	r.Check(err)
	return key
}

func newECDSAKey(r *rig.Run) crypto.Signer {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	r.Check(err)
	return key
}

// A tlsSite is Weir on one core, where each person makes a full handshake and registers.
type tlsSite struct {
	*e2e.Weir
	trust      *tls.Config
	dialer     *cheapDialer
	registered atomic.Int64
}

func overwhelm(r *rig.Run, name string, key crypto.Signer) {
	certificate := testenv.WriteCertificateFor(r, r.TempDir(), "site", key)
	s := &tlsSite{trust: &tls.Config{RootCAs: certificate.Config.RootCAs, ServerName: "127.0.0.1"}}
	var err error
	s.dialer, err = newCheapDialer(s.trust)
	r.Check(err)
	s.Weir = e2e.NewWeir(r, fmt.Sprintf("%stls: {cert: %q, key: %q}", form, certificate.CertFile, certificate.KeyFile))
	s.Wrapper = rig.OnMeasuredCore
	s.Restart(r)
	s.URL = "https://" + s.Addr

	best := max(s.asFastAsTheyFinish(32, *length/4), s.asFastAsTheyFinish(256, *length/4))
	if best == 0 {
		r.Fatalf("nobody could register:\n%s", s.Output())
	}
	stopProbing := s.probe(r)
	offered, done, busy := s.atRate(3*best, *length)
	waits := stopProbing()
	rig.Row(name+": best registrations a second", fmt.Sprintf("%.0f", best), "")
	rig.Row(name+": new connections offered", rig.Times(offered/best), "3.00x")
	rig.Row(name+": registrations then", fmt.Sprintf("%.0f a second, %.0f%%", done, 100*done/best), "85%")
	rig.Row(name+": p99 on an open connection", percentile(waits, 99).String(), "under 250ms")
	rig.Row(name+": Weir's use of its core", fmt.Sprintf("%.0f%%", 100*busy), "near 100%, or the crowd was the limit")
	rig.Row(name+": logged", fmt.Sprint(strings.Contains(s.Output(), "TLS handshakes come faster")), "true")
}

// visit does without an http.Client, whose cost would make the crowd slower than Weir.
func (s *tlsSite) visit() {
	person, dialer := newPerson()
	dialer.Deadline = time.Now().Add(patience)
	conn, err := dialer.Dial("tcp", s.Addr)
	if err != nil {
		return
	}
	defer conn.Close()
	_ = conn.SetDeadline(dialer.Deadline)
	secure, err := s.dialer.secure(conn)
	if err != nil {
		return
	}
	body := answers(person)
	_, _ = fmt.Fprintf(secure, "POST /apply HTTP/1.1\r\nHost: a\r\nContent-Type: application/json\r\n"+
		"Content-Length: %d\r\n\r\n%s", len(body), body)
	reply := make([]byte, 64)
	_, _ = secure.Read(reply)
	if bytes.HasPrefix(reply, []byte("HTTP/1.1 202")) {
		s.registered.Add(1)
	}
}

// asFastAsTheyFinish returns registrations a second with so many people at once.
func (s *tlsSite) asFastAsTheyFinish(atOnce int, length time.Duration) float64 {
	s.registered.Store(0)
	start := time.Now()
	var crowd sync.WaitGroup
	for range atOnce {
		crowd.Go(func() {
			for time.Since(start) < length {
				s.visit()
			}
		})
	}
	crowd.Wait()
	return float64(s.registered.Load()) / time.Since(start).Seconds()
}

// atRate sends people whether or not others have finished. It counts only the registrations made meanwhile.
func (s *tlsSite) atRate(perSecond float64, length time.Duration) (offered, done, busy float64) {
	usedBefore := rig.CPU(s.PID())
	s.registered.Store(0)
	start := time.Now()
	var crowd sync.WaitGroup
	defer crowd.Wait()
	for ; time.Since(start) < length; time.Sleep(time.Millisecond) {
		for ; offered < perSecond*time.Since(start).Seconds(); offered++ {
			crowd.Go(s.visit)
		}
	}
	seconds := time.Since(start).Seconds()
	done = float64(s.registered.Load()) / seconds
	return offered / seconds, done, (rig.CPU(s.PID()) - usedBefore).Seconds() / seconds
}

// probe is someone inside, who registers ten times a second on one connection, however slow the replies.
// Each wait is counted from when its request was due.
func (s *tlsSite) probe(r *rig.Run) (stop func() []time.Duration) {
	client := &http.Client{Transport: &http.Transport{TLSClientConfig: s.trust}}
	e2e.SendBy(client, http.MethodGet, s.URL+"/apply", "")
	var stopped atomic.Bool
	result := make(chan []time.Duration)
	failure := ""
	go func() {
		var waits []time.Duration
		for due := time.Now(); !stopped.Load() && failure == ""; due = due.Add(100 * time.Millisecond) {
			time.Sleep(time.Until(due))
			if reply := register(client, s.URL, int(people.Add(1))); reply.StatusCode != http.StatusAccepted {
				failure = reply.String()
			}
			waits = append(waits, time.Since(due))
		}
		result <- waits
	}()
	return func() []time.Duration {
		defer client.CloseIdleConnections()
		stopped.Store(true)
		waits := <-result
		if failure != "" {
			r.Fatalf("the person inside was turned away: %s", failure)
		}
		return waits
	}
}
