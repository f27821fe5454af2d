package sms

import (
	"errors"
	"testing"
	"time"

	"github.com/weir/weir/internal/database/databasetest"
	"github.com/weir/weir/internal/testenv"
)

// These tests choose their own times, and would spend most of the real one in the lanes' rests.
func TestMain(m *testing.M) {
	batchBounds.Rest = 0
	m.Run()
}

type openGate struct{}

func (openGate) IsOpen() bool { return true }
func (openGate) Enter() bool  { return true }
func (openGate) Leave()       {}

func TestAClaimThatRanOutIsNotSentAgainWhileItsResultWaits(t *testing.T) {
	t.Parallel()
	d := newDesk(t, databasetest.SQLite(t), 10)
	s := &Sender{Outbox: d.outbox, Gate: openGate{}, Warn: func(string, error) {}}
	now := time.Now()
	_, err := d.Ask(person(1), "{code}", now)
	equal(t, err, nil)
	got, err := d.outbox.claim(0, 0, now) // with no lease, so that it has run out at once
	equal(t, err, nil)

	recovered, stored := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stored)
		s.keep(t.Context(), func() error {
			select {
			case <-recovered:
				return d.outbox.settle(got.claims[0], attempt{started: now, ended: now})
			default:
				return errors.New("too slow")
			}
		})
	}()
	wantNoClaim := func() {
		again, err := s.claimNext()
		equal(t, err, nil)
		equal(t, len(again.claims), 0)
	}
	testenv.Eventually(t, "the result is refused", func() bool { return s.unkept.Load() == 1 })
	wantNoClaim()
	close(recovered)
	<-stored
	wantNoClaim()
	equal(t, d.count("weir_letters WHERE state = 'sent'"), 1)
}
