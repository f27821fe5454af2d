package line

import (
	"errors"
	"path/filepath"
	"reflect"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/weir/weir"
)

// A pair is two nodes on one journal, in virtual time.
type pair struct {
	log   *sharedLog
	nodes [2]*Line
}

func newPair(rules Rules) *pair {
	p := &pair{log: &sharedLog{wall: 1e12, blank: encode(newState(1, 1))}}
	for i := range p.nodes {
		p.nodes[i] = weir.Must(New(&logReader{log: p.log}, rules, quiet))
	}
	return p
}

func (p *pair) pass(length time.Duration) {
	for range max(length/TickEvery, 1) {
		p.log.wall += TickEvery.Milliseconds()
		p.nodes[0].Tick()
		p.nodes[1].Tick()
	}
}

func TestAnOverrideLastsUntilTheRulesChangeThatSetting(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a.line")
	later := time.Now().Add(time.Hour).UnixMilli()
	l := openFile(t, path, threeSeat)
	expect := func(when string, capacity int, closes int64) {
		t.Helper()
		if got := l.Status(); got.Capacity != capacity || got.Closes != closes {
			t.Fatalf("%s: %+v", when, got)
		}
	}
	_ = l.Change(Change{Setting: Capacity, Value: 9}, Change{Setting: Closes, Value: later})
	_ = l.Reset()
	_ = l.Close()

	rules := threeSeat
	rules.Grace = time.Minute
	l = openFile(t, path, rules)
	expect("after a restart", 9, later)

	err := l.Change(Change{Setting: Capacity, Value: 1}, Change{Setting: Opens, Value: later})
	if !errors.Is(err, ErrClosesFirst) {
		t.Errorf("opening at the closing: %v", err)
	}
	expect("after a refused change", 9, later)

	rules.Capacity = 5
	l.Configure(rules)
	expect("after the capacity changed in the rules", 5, later)

	_ = l.Change(Change{Setting: Capacity, Value: 7})
	_ = l.Change(Change{Setting: Capacity, Value: 8})
	_ = l.Change(Change{Setting: Capacity, Undo: true})
	expect("after an undo", 5, later)

	rules.Opens = later + 1
	l.Configure(rules)
	expect("after the rules moved the opening past the overridden closing", 5, 0)
}

func TestOpeningALineChangesNoOtherNodesRules(t *testing.T) {
	p := newPair(threeSeat)
	other := threeSeat
	other.Capacity = 1
	_ = weir.Must(Open(&logReader{log: p.log}, other, quiet)).Close()
	p.pass(time.Second)
	if got := p.nodes[0].Status().Capacity; got != threeSeat.Capacity {
		t.Errorf("the capacity is %d", got)
	}
}

func TestAClosedLineLeavesItsFileAlone(t *testing.T) {
	l := openFile(t, filepath.Join(t.TempDir(), "a.line"), threeSeat)
	_ = l.Close()
	l.Tick()
	if got := l.Join(); got.Phase != Delayed {
		t.Errorf("%+v", got)
	}
}

func TestSoldOutKeepsSeatsAndPlaces(t *testing.T) {
	p := newPair(threeSeat)
	a, b := p.nodes[0], p.nodes[1]
	inside := a.Join()
	last := joinMany(a, 9)
	_ = a.SellOut()
	p.pass(time.Minute)
	expectVisit(t, b, inside.Ticket, Inside, 0)
	expectVisit(t, b, last.Ticket, SoldOut, 10)
	if got := b.Join(); got != (Standing{Phase: SoldOut}) {
		t.Errorf("a newcomer: %+v", got)
	}
	_ = b.Reopen()
	p.pass(time.Second)
	expectVisit(t, a, last.Ticket, Waiting, 10)
}

func TestNoPlaceLapsesWhileSoldOut(t *testing.T) {
	rules := threeSeat
	rules.Hold = 20 * time.Second
	p := newPair(rules)
	l := p.nodes[0]
	_ = l.Pause()
	absent, next := l.Join(), l.Join()
	_ = l.Resume()
	p.pass(time.Second)
	l.Visit(next.Ticket, time.Time{}, time.Time{})
	_ = l.SellOut()
	p.pass(3 * rules.Hold)
	_ = l.Reopen()
	expectVisit(t, l, absent.Ticket, Inside, 0)
}

func TestSoldOutDoesNotBringTheShuffleForward(t *testing.T) {
	rules := threeSeat
	rules.Opens = 2e12
	p := newPair(rules)
	last := joinMany(p.nodes[0], 5)
	_ = p.nodes[0].SellOut()
	p.pass(time.Second)
	_ = p.nodes[0].Reopen()
	expectVisit(t, p.nodes[0], last.Ticket, Early, 0)
}

// Whichever nodes an account asks, and whatever becomes of its tickets, it never has two places or seats.
func TestAnAccountHasOnePlace(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p := newPair(Rules{
			Admit: Pace{PerSecond: 2, Burst: 2}, Capacity: 2, MaxWaiting: 100, Random: rapid.Bool().Draw(t, "random"),
			Session: 3 * time.Second, MaxSession: 6 * time.Second, Grace: 2 * time.Second, Hold: 4 * time.Second,
		})
		owners := map[Ticket]Account{}
		var tickets []Ticket
		node := func(t *rapid.T) *Line { return p.nodes[rapid.IntRange(0, 1).Draw(t, "node")] }
		join := func(t *rapid.T) {
			account := Account{Scheme: 1, ID: rapid.Uint64Range(1, 5).Draw(t, "account")}
			given := node(t).JoinAs(account).Ticket
			if owner, known := owners[given]; given.Number == 0 || (known && owner != account) {
				t.Fatalf("%v was given %v, which is of %v", account, given, owner)
			}
			owners[given] = account
			tickets = append(tickets, given)
		}
		join(t)
		someone := func(t *rapid.T) Ticket { return rapid.SampledFrom(tickets).Draw(t, "ticket") }
		t.Repeat(map[string]func(*rapid.T){
			"join": join,
			"poll": func(t *rapid.T) { node(t).Visit(someone(t), time.Time{}, time.Time{}) },
			"end":  func(t *rapid.T) { node(t).End(someone(t)) },
			"wait": func(t *rapid.T) { p.pass(time.Duration(rapid.IntRange(0, 5).Draw(t, "seconds")) * time.Second) },
			"": func(t *rapid.T) {
				_ = p.nodes[0].order(&command{op: opTouch})
				live := map[Account]bool{}
				for ticket, owner := range owners {
					if phase := p.nodes[0].state.standing(ticket.Number).Phase; phase == Void || phase == Away {
						continue
					}
					stranger := Account{Scheme: 1, ID: owner.ID%5 + 1}
					if live[owner] || !p.nodes[0].MayUse(owner, ticket) || p.nodes[0].MayUse(stranger, ticket) {
						t.Fatalf("%v is not the one ticket of %v alone", ticket, owner)
					}
					live[owner] = true
				}
			},
		})
		restored := weir.Must(readSnapshot(encode(p.nodes[0].state)))
		if !reflect.DeepEqual(restored.Accounts, p.nodes[0].state.Accounts) {
			t.Fatal("a snapshot loses accounts")
		}
	})
}

func TestAccountsAndInvitationsAreForgotten(t *testing.T) {
	rules := threeSeat
	rules.Hold = time.Second
	p := newPair(rules)
	l := p.nodes[0]
	for id := range uint64(20) {
		l.End(l.JoinAs(Account{Scheme: 1, ID: id}).Ticket)
	}
	seated := Account{Scheme: 1, ID: 99}
	l.JoinAs(seated)
	_ = l.Invite(1, time.UnixMilli(p.log.wall).Add(-invitationMemory), false)
	_ = l.Invite(2, time.UnixMilli(p.log.wall).Add(time.Hour), false)
	p.pass(5 * time.Second)
	if ticket, _ := l.TicketOf(seated); len(l.state.Accounts) != 1 || ticket.Number != 21 || len(l.state.Invitations) != 1 {
		t.Errorf("left: %v and %v", l.state.Accounts, l.state.Invitations)
	}
}

func TestTheLatestInvitationsLeaveOutTheOlderAndTheExpired(t *testing.T) {
	l := &Line{state: &state{Wall: 1000, Invitations: map[uint64]Invitation{}}}
	for id := range uint64(500) {
		l.state.Invitations[id] = Invitation{ID: id, Made: int64(id), Expires: 1000 + int64(id%2)}
	}
	var got []uint64
	for _, invitation := range l.LatestInvitations(4) {
		got = append(got, invitation.ID)
	}
	if want := []uint64{499, 497, 495, 493}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	if all := l.LatestInvitations(300); len(all) != 250 {
		t.Errorf("%d of 250 are listed", len(all))
	}
}

func TestAnInvitationForOneUse(t *testing.T) {
	rules := threeSeat
	rules.MaxSession = 2 * time.Second
	p := newPair(rules)
	a, b := p.nodes[0], p.nodes[1]
	expect := func(who string, got Standing, want Phase) {
		t.Helper()
		if got.Phase != want {
			t.Errorf("%s is %s, want %s", who, got.Phase, want)
		}
	}
	_ = a.Invite(7, time.UnixMilli(2e12), true)
	// Neither node has heard of what the other did.
	expect("the first holder", b.VisitInvited(7, 1), Inside)
	expect("a second", a.VisitInvited(7, 2), Void)
	expect("the first again", a.VisitInvited(7, 1), Inside)
	expect("the holder of an unknown one", a.VisitInvited(8, 1), Void)
	_ = a.Reset()
	expect("a second, after a reset", a.VisitInvited(7, 2), Void)
	p.pass(rules.MaxSession)
	expect("the first, after the longest session", b.VisitInvited(7, 1), Void)
}
