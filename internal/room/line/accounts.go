package line

import "maps"

// maxAccounts bounds the accounts with a place, and so the time that a snapshot takes. Beyond it the line is full.
const maxAccounts = 2_000_000

// An Account is someone who may hold only one ticket at a time. Both parts are digests.
type Account struct {
	// Scheme is how accounts are told apart, such as by a token's subject. It is never zero.
	Scheme uint64
	ID     uint64
}

// A holding is an account's ticket.
type holding struct {
	Number uint64
	// Earlier is the number, still in its grace, that this one replaced.
	Earlier uint64
}

// useScheme notes how the next ticket is given. Zero is to anyone.
func (s *state) useScheme(scheme uint64) {
	if scheme != s.Scheme {
		s.Scheme = scheme
		s.Unbound = s.Issued
	}
}

// joinAs is join, but an account that has a place or a seat is given that one again.
func (s *state) joinAs(account Account) Standing {
	var earlier uint64
	held, known := s.Accounts[account.ID]
	if known {
		standing := s.standing(held.Number)
		if standing.Phase == Away {
			earlier = held.Number
		} else if standing.Phase != Void {
			return standing
		}
	} else if len(s.Accounts) >= maxAccounts {
		return Standing{Phase: Full, Poll: idlePoll}
	}
	s.useScheme(account.Scheme)
	standing := s.giveTicket()
	if standing.Ticket.Number != 0 {
		s.Accounts[account.ID] = holding{Number: standing.Ticket.Number, Earlier: earlier}
	}
	return standing
}

// forgetAccounts drops those without a seat whose numbers are up to one that has lapsed.
func (s *state) forgetAccounts(lapsed uint64) {
	maps.DeleteFunc(s.Accounts, func(_ uint64, held holding) bool {
		if held.Number > lapsed {
			return false
		}
		_, seated := s.Seats[held.Number]
		return !seated
	})
}

// JoinAs is Join for an account. However often it is called, and on whichever nodes, the account has one place.
func (l *Line) JoinAs(account Account) Standing {
	return l.join(&command{op: opJoinAs, a: account.Scheme, b: account.ID})
}

// MayUse is false of a ticket that was given to another account. One that was given before
// accounts were told apart in this way is anyone's, so a change of the rules costs nobody their place.
func (l *Line) MayUse(account Account, ticket Ticket) bool {
	l.mu.RLock()
	defer l.mu.RUnlock()
	s := l.state
	if ticket.Line != s.ID || ticket.Number > s.Issued {
		return true // this copy knows nothing of it, and Visit will find out
	}
	if account.Scheme != s.Scheme || ticket.Number <= s.Unbound {
		return true
	}
	held := s.Accounts[account.ID]
	return ticket.Number == held.Number || ticket.Number == held.Earlier
}

// TicketOf returns an account's latest ticket, which is zero if it has none, and the number that this replaced.
func (l *Line) TicketOf(account Account) (ticket Ticket, earlier uint64) {
	l.mu.RLock()
	defer l.mu.RUnlock()
	held, known := l.state.Accounts[account.ID]
	if !known {
		return Ticket{}, 0
	}
	return Ticket{Line: l.state.ID, Number: held.Number}, held.Earlier
}
