package acme

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/weir/weir/internal/sleep"
)

const (
	// syncInterval is how often a node with a good certificate compares it with the fleet's.
	syncInterval = time.Minute
	// dueInterval is how often one without looks whether another node has ordered it.
	dueInterval  = time.Second
	storeTimeout = 2 * time.Second
	orderTimeout = 2 * time.Minute
	// lockLife outlasts an order, so nobody unlocks another's lock.
	lockLife = orderTimeout + 30*time.Second
	// The pause after a failed order grows fourfold each time. Authorities limit failures to a few an hour.
	firstPause   = 10 * time.Second
	longestPause = 15 * time.Minute
)

// A Manager keeps one certificate fresh. Its exported fields are set before Load, and all are required.
type Manager struct {
	Options
	// Own has this node's copy, so that it can start while the fleet's store is away.
	Own Folder
	// Shared is the fleet's store, or else Own.
	Shared Store
	// ServesHTTP means that AnswerHTTP is given the requests to port 80.
	ServesHTTP bool
	// Use is given each certificate that is to be served from then on.
	Use func(*tls.Certificate)
	// Failed is told of each failed order.
	Failed func()
	Log    *slog.Logger

	// These belong to Load, and then to Run.
	current  *tls.Certificate
	failures int

	lookups singleflight.Group
}

// Load finds the certificate that is stored already, if any. It does not contact the authority.
func (m *Manager) Load(ctx context.Context) {
	text, err := m.Own.get(ctx, m.ownName())
	if err != nil {
		m.Log.Warn("the stored certificate could not be read", "cause", err.Error())
	}
	// Even one for other domains is better than none, until the order is done.
	m.current = decodeCertificate(text)
	if m.current != nil {
		m.Use(m.current)
	}
	_ = m.sync(ctx) // Run will report a failure
}

// Run orders the certificate whenever it is due, until ctx ends.
func (m *Manager) Run(ctx context.Context) {
	for ctx.Err() == nil {
		wait, err := m.step(ctx)
		if err != nil && ctx.Err() == nil {
			m.Log.Error("the certificate could not be ordered or shared", "domains", strings.Join(m.Domains, ", "),
				"cause", err.Error(), "next_try_in", wait.String())
		}
		_ = sleep.For(ctx, wait)
	}
}

func (m *Manager) step(ctx context.Context) (wait time.Duration, err error) {
	if err := m.sync(ctx); err != nil {
		return firstPause, err
	}
	if left := m.untilDue(m.current); left > 0 {
		m.failures = 0
		return min(left, syncInterval), nil
	}
	lock := m.entryName("lock", m.Domains...)
	locked, err := m.Shared.lock(ctx, lock, lockLife)
	if err != nil || !locked {
		return dueInterval, err
	}
	err = m.renew(ctx)
	if err != nil && ctx.Err() == nil {
		m.Failed()
		wait = min(firstPause<<(2*min(m.failures, 4)), longestPause)
		m.failures++
	}
	// The whole fleet waits out the pause.
	unlocking, cancel := context.WithTimeout(context.WithoutCancel(ctx), storeTimeout)
	defer cancel()
	return wait, errors.Join(err, m.Shared.unlockAfter(unlocking, lock, wait))
}

func (m *Manager) renew(ctx context.Context) error {
	// Another node may have finished between the last look and the lock.
	if err := m.sync(ctx); err != nil || m.untilDue(m.current) > 0 {
		return err
	}
	ordering, cancel := context.WithTimeout(ctx, orderTimeout)
	defer cancel()
	ordered, err := m.order(ordering)
	if err != nil {
		return err
	}
	m.adopt(ctx, ordered)
	if m.untilDue(ordered) <= 0 {
		return fmt.Errorf("the new certificate, for %v until %v, is already due; check the clock",
			ordered.Leaf.DNSNames, ordered.Leaf.NotAfter)
	}
	return m.sync(ctx)
}

// untilDue is the time until two thirds of a certificate's life have passed. One that does not fit is due now.
func (m *Manager) untilDue(certificate *tls.Certificate) time.Duration {
	if !m.fits(certificate) {
		return 0
	}
	leaf := certificate.Leaf
	return time.Until(leaf.NotAfter.Add(-leaf.NotAfter.Sub(leaf.NotBefore) / 3))
}

func (m *Manager) fits(certificate *tls.Certificate) bool {
	return certificate != nil && !slices.ContainsFunc(m.Domains, func(domain string) bool {
		return certificate.Leaf.VerifyHostname(domain) != nil
	})
}

func (m *Manager) isBetter(one, other *tls.Certificate) bool {
	return m.fits(one) && (!m.fits(other) || one.Leaf.NotBefore.After(other.Leaf.NotBefore))
}

func (m *Manager) ownName() string { return m.entryName("certificate") + ".pem" }

// sync leaves the better certificate both here and with the fleet, which so outlives an emptied Redis.
func (m *Manager) sync(ctx context.Context) error {
	if m.Shared == Store(m.Own) {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	// Nodes whose domains differ, as during a rollout, do not replace each other's.
	name := m.entryName("certificate", m.Domains...)
	text, err := m.Shared.get(ctx, name)
	if err != nil {
		return err
	}
	shared := decodeCertificate(text)
	if m.isBetter(shared, m.current) {
		m.adopt(ctx, shared)
	}
	if m.isBetter(m.current, shared) && time.Until(m.current.Leaf.NotAfter) > time.Second {
		return save(ctx, m.Shared, name, m.current)
	}
	return nil
}

func (m *Manager) adopt(ctx context.Context, certificate *tls.Certificate) {
	m.current = certificate
	if err := save(ctx, m.Own, m.ownName(), certificate); err != nil {
		m.Log.Error("the certificate could not be saved in data_dir", "cause", err.Error())
	}
	m.Use(certificate)
	m.Log.Info("a new certificate is in use", "domains", strings.Join(m.Domains, ", "),
		"expires", certificate.Leaf.NotAfter)
}

func save(ctx context.Context, store Store, name string, certificate *tls.Certificate) error {
	text, err := encode(certificate.PrivateKey, certificate.Certificate)
	if err != nil {
		return err
	}
	return store.put(ctx, name, text, time.Until(certificate.Leaf.NotAfter))
}
