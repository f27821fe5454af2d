package line

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"time"
)

const (
	// maxInvitations bounds those that have yet to expire.
	maxInvitations = 1_000_000
	// invitationMemory is how long one is remembered after its expiry, for clocks that differ.
	invitationMemory = 24 * time.Hour
)

// Why an invitation cannot be made or revoked.
var (
	ErrTooManyInvitations = errors.New("a million invitations have yet to expire")
	ErrNoInvitation       = errors.New("this room has no such invitation")
)

// An Invitation is what the line knows of one. Its fields are stored, and its times are Unix milliseconds.
type Invitation struct {
	ID            uint64
	Made, Expires int64
	SingleUse     bool
	Revoked       bool
	// Holder is who has used an invitation for one use, and Ends when that visit does.
	Holder uint64
	Ends   int64
}

// shutsOut reports whether the invitation is of no use to a holder, who is zero if new.
func (i Invitation) shutsOut(holder uint64, wall int64) bool {
	return i.Revoked || (i.Holder != 0 && (i.Holder != holder || wall >= i.Ends))
}

func (s *state) invite(invitation Invitation) bool {
	if _, known := s.Invitations[invitation.ID]; known {
		return true
	}
	if len(s.Invitations) >= maxInvitations {
		return false
	}
	invitation.Made = s.Wall
	s.Invitations[invitation.ID] = invitation
	return true
}

// useInvitation refuses one that is unknown, as after the loss of a line: it may have been used.
func (s *state) useInvitation(id, holder uint64) bool {
	invitation, known := s.Invitations[id]
	if !known || invitation.shutsOut(holder, s.Wall) {
		return false
	}
	if invitation.Holder == 0 {
		invitation.Holder = holder
		invitation.Ends = s.Wall + s.Rules.MaxSession.Milliseconds()
		s.Invitations[id] = invitation
	}
	return true
}

// endVisit lets a used invitation work for at most linger.
func (s *state) endVisit(id uint64, linger time.Duration) {
	if invitation, known := s.Invitations[id]; known {
		invitation.Ends = min(invitation.Ends, s.Wall+linger.Milliseconds())
		s.Invitations[id] = invitation
	}
}

func (s *state) revoke(id uint64) bool {
	invitation, known := s.Invitations[id]
	if known {
		invitation.Revoked = true
		s.Invitations[id] = invitation
	}
	return known
}

func (s *state) forgetInvitations() {
	maps.DeleteFunc(s.Invitations, func(_ uint64, invitation Invitation) bool {
		return invitation.Expires+invitationMemory.Milliseconds() < s.Wall
	})
}

// Invite records an invitation, unless it is known already.
func (l *Line) Invite(id uint64, expires time.Time, singleUse bool) error {
	kind := opInvite
	if singleUse {
		kind = opInviteOnce
	}
	return l.orderUnless(ErrTooManyInvitations, &command{op: kind, a: uint64(expires.UnixMilli()), b: id})
}

// Revoke makes an invitation void, even for someone who has gone in with it.
func (l *Line) Revoke(id uint64) error {
	return l.orderUnless(ErrNoInvitation, &command{op: opRevoke, b: id})
}

// ShutsOut reports whether this node knows an invitation to be revoked, used up, or another holder's.
func (l *Line) ShutsOut(id, holder uint64) bool {
	l.mu.RLock()
	defer l.mu.RUnlock()
	return l.state.Invitations[id].shutsOut(holder, l.state.Wall)
}

// VisitInvited answers Inside, Void or Delayed. holder is zero for an invitation that anyone
// may use. One for a single use goes to the first holder to come, on any node.
func (l *Line) VisitInvited(id, holder uint64) Standing {
	l.mu.RLock()
	invitation, wall, isLoaded := l.state.Invitations[id], l.state.Wall, l.state.Steps > 0
	l.mu.RUnlock()
	switch {
	case !isLoaded:
		return delayed(Standing{})
	case invitation.shutsOut(holder, wall):
		return Standing{Phase: Void}
	case invitation.Holder == holder:
		return Standing{Phase: Inside}
	}
	answer, done := l.do(&command{op: opUseInvitation, a: holder, b: id})
	switch {
	case !done:
		return delayed(Standing{})
	case answer.Phase == Void:
		return answer
	}
	return Standing{Phase: Inside}
}

// EndInvited is End for the visit that an invitation for one use began.
func (l *Line) EndInvited(id uint64) { l.doOrRetry(Ticket{Number: id}, opEndInvited) }

// FinishInvited is Finish for such a visit.
func (l *Line) FinishInvited(id uint64) { l.doOrRetry(Ticket{Number: id}, opFinishInvited) }

// LatestInvitations returns up to most of those that have yet to expire, the newest first.
func (l *Line) LatestInvitations(most int) (latest []Invitation) {
	newestFirst := func(a, b Invitation) int { return cmp.Or(cmp.Compare(b.Made, a.Made), cmp.Compare(a.ID, b.ID)) }
	l.mu.RLock()
	defer l.mu.RUnlock()
	for _, invitation := range l.state.Invitations {
		isTooOld := len(latest) == most && newestFirst(invitation, latest[most-1]) > 0
		if isTooOld || invitation.Expires <= l.state.Wall {
			continue
		}
		place, _ := slices.BinarySearchFunc(latest, invitation, newestFirst)
		latest = slices.Insert(latest, place, invitation)
		latest = latest[:min(len(latest), most)]
	}
	return latest
}
