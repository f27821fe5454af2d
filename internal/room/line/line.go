package line

import (
	"context"
	"encoding/binary"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weir/weir/internal/batch"
)

// TickEvery is how often Tick must be called, and so how far a node can lag.
const TickEvery = 250 * time.Millisecond

// ErrUnavailable means that a command may not have reached the journal.
var ErrUnavailable = errors.New("the line's journal cannot be reached")

// A Line is one node's copy of a line.
type Line struct {
	journal  Journal
	log      *slog.Logger
	commands *batch.Batcher[*command]
	rules    atomic.Pointer[Rules]
	down     atomic.Bool
	// beganEmpty means that no line was stored when this node started.
	beganEmpty atomic.Bool
	bulletin   atomic.Pointer[Bulletin]
	present    atomic.Uint64

	mu    sync.RWMutex
	state *state
	front front  // of state, kept so that each poll need not work it out
	found uint32 // the line's id when it was last loaded

	laterMu sync.Mutex
	later   map[Ticket]op // sent with the next tick; at most one for each seat
	answers []byte        // the data of the next tick's opAnswer

	// flushMu guards the journal and the rest of these. Only Close ever makes flush wait for it.
	flushMu               sync.Mutex
	loaded, closed        bool
	configured            *Rules // those that the journal last took from this node
	buffer                []byte
	written, snapshotSize int
}

// New is Open, and then the first Tick if that succeeded.
func New(journal Journal, rules Rules, log *slog.Logger) (*Line, error) {
	l, err := Open(journal, rules, log)
	if err == nil {
		l.Tick()
	}
	return l, err
}

// Open returns a line that is loaded if the journal can be read. It is on hold
// otherwise, as the error says, until a Tick can read it. At its first Tick, its
// rules replace those of every node that shares the journal.
func Open(journal Journal, rules Rules, log *slog.Logger) (*Line, error) {
	l := &Line{journal: journal, log: log, state: newState(0, 0), later: map[Ticket]op{}}
	l.rules.Store(&rules)
	l.bulletin.Store(&Bulletin{Opens: rules.Opens})
	l.commands = batch.New(batch.Options{Lanes: 1, MaxBatch: 4096, MaxWaiting: 1 << 16}, l.flush)
	err := l.load()
	l.down.Store(err != nil)
	return l, err
}

// Configure replaces the rules of every node: at once or, if the journal is down, when it is back.
func (l *Line) Configure(rules Rules) {
	l.rules.Store(&rules)
	if !l.down.Load() {
		l.Tick()
	}
}

// Run ticks until ctx ends, and then closes the journal.
func (l *Line) Run(ctx context.Context) {
	var syncing sync.WaitGroup
	syncing.Go(func() {
		every(ctx, time.Second, func() {
			if err := l.journal.sync(); err != nil {
				l.log.Error("the line could not be flushed to disk", "cause", err.Error())
			}
		})
	})
	every(ctx, TickEvery, l.Tick)
	syncing.Wait()
	l.Tick()
	if err := l.Close(); err != nil {
		l.log.Error("the line could not be closed", "cause", err.Error())
	}
}

// Close is for a line that is not Run. Requests that are still under way find it on hold.
func (l *Line) Close() error {
	l.flushMu.Lock()
	defer l.flushMu.Unlock()
	l.closed = true
	l.down.Store(true)
	return l.journal.close()
}

func every(ctx context.Context, interval time.Duration, do func()) {
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			do()
		}
	}
}

// Tick moves the line on, and catches up with other nodes.
func (l *Line) Tick() {
	l.laterMu.Lock()
	later, answers := l.later, l.answers
	l.later, l.answers = map[Ticket]op{}, nil
	l.laterMu.Unlock()
	tick := &command{op: opTick}
	if len(answers) > 0 {
		tick.before = append(tick.before, &command{op: opAnswer, data: answers})
	}
	for ticket, kind := range later {
		tick.before = append(tick.before, ticket.command(kind))
	}
	if _, done := l.do(tick); !done {
		for ticket, kind := range later {
			l.doLater(ticket, kind)
		}
	}
	l.mu.RLock()
	defer l.mu.RUnlock()
	l.present.Store(l.state.present())
}

func (t Ticket) command(kind op) *command { return &command{op: kind, a: uint64(t.Line), b: t.Number} }

// do takes no context: the journal bounds its own time.
func (l *Line) do(c *command) (answer Standing, done bool) {
	if l.down.Load() && c.op != opTick {
		return Standing{}, false
	}
	err := l.commands.Do(context.Background(), c)
	return c.answer, err == nil && c.answer.Phase != ""
}

func (l *Line) doLater(ticket Ticket, kind op) {
	l.laterMu.Lock()
	defer l.laterMu.Unlock()
	l.later[ticket] = max(l.later[ticket], kind)
}

// maxAnswers bounds the bytes of one tick's answers. One that is dropped, or lost with its
// tick, is noted again at its holder's next visit.
const maxAnswers = 1 << 20

func (l *Line) answerLater(number uint64) {
	l.laterMu.Lock()
	defer l.laterMu.Unlock()
	if len(l.answers) < maxAnswers {
		l.answers = binary.AppendUvarint(l.answers, number)
	}
}

// Refusal returns the answer for a newcomer who cannot join just now.
func (l *Line) Refusal() (Standing, bool) {
	if l.down.Load() {
		return delayed(Standing{}), true
	}
	l.mu.RLock()
	defer l.mu.RUnlock()
	return l.state.refusal()
}

// HasRoom reports whether a newcomer would go straight in.
func (l *Line) HasRoom() bool {
	l.mu.RLock()
	defer l.mu.RUnlock()
	return l.state.hasRoom()
}

// Join gives a newcomer a ticket, unless the line is Full or Delayed, or has ended.
func (l *Line) Join() Standing { return l.join(&command{op: opJoin}) }

func (l *Line) join(c *command) Standing {
	if answer, done := l.do(c); done {
		return answer
	}
	return delayed(Standing{})
}

func delayed(last Standing) Standing {
	last.Phase, last.Wait = Delayed, 0
	if last.Poll == 0 {
		last.Poll = frontPoll + time.Duration(randomUint64()%30)*time.Second
	}
	return last
}

// Visit answers a ticket's holder. It admits them if it is their turn, and
// extends their session if they are inside. admitted is when they were told that
// they were, if ever: it is believed while this node cannot know better.
func (l *Line) Visit(ticket Ticket, admitted, now time.Time) Standing {
	standing, settled, lastHeard := l.look(ticket)
	if settled {
		return standing
	}
	answer, done := l.do(ticket.command(opKnock))
	if done && answer.Phase != Void {
		return answer
	}
	if done && !l.mayBeRestored(ticket) {
		l.reportIfLost(ticket)
		return answer
	}
	if admitted.Unix() >= lastHeard/1000-maxSkew && now.Sub(admitted) < l.rules.Load().MaxSession {
		return Standing{Phase: Inside, Ticket: ticket}
	}
	standing.Ticket = ticket
	return delayed(standing)
}

// maxSkew is how many seconds a node's clock may differ from the journal's.
const maxSkew = 60

// look answers from this node's copy. The answer is not settled if a knock could change it.
func (l *Line) look(ticket Ticket) (standing Standing, settled bool, lastHeard int64) {
	l.mu.RLock()
	defer l.mu.RUnlock()
	s := l.state
	if s.Steps == 0 || ticket.Line != s.ID || ticket.Number > s.Issued {
		return Standing{}, false, s.Wall
	}
	standing = s.standingFrom(&l.front, ticket.Number)
	unheard := standing.Poll > 0 && !s.Roll.hasAnswered(ticket.Number)
	if unheard {
		l.answerLater(ticket.Number)
	}
	switch {
	case standing.Phase == Inside:
		if s.needsTouch(s.Seats[ticket.Number]) {
			l.doLater(ticket, opTouch)
		}
	case standing.Booked:
		// This copy's clock may be behind.
		return standing, standing.Poll > 2*time.Second && !l.down.Load(), s.Wall
	case standing.called:
		// Refreshing many times a second does not fill the journal.
		ahead, present := s.rank(standing.Place)
		expected := present && !unheard && s.Door[ahead].Until >= s.Clock+standing.Poll+lateness
		return standing, expected && ahead >= s.available() && !l.down.Load(), s.Wall
	case standing.Poll > 0:
		return standing, !l.down.Load(), s.Wall
	}
	return standing, true, s.Wall
}

// End frees a seat and voids its ticket.
func (l *Line) End(ticket Ticket) { l.doOrRetry(ticket, opEnd) }

// Finish frees a seat, and lets its ticket pass for one more minute. It is also what
// uses up a grace: until then, a ticket that is Away stays so for the whole of it.
func (l *Line) Finish(ticket Ticket) { l.doOrRetry(ticket, opFinish) }

func (l *Line) doOrRetry(ticket Ticket, kind op) {
	if _, done := l.do(ticket.command(kind)); !done {
		l.doLater(ticket, kind)
	}
}

// Status returns this node's view.
func (l *Line) Status() Status {
	l.mu.RLock()
	defer l.mu.RUnlock()
	if l.state.Rules == (Rules{}) {
		return Status{Phase: Delayed}
	}
	status := l.state.status()
	if l.down.Load() {
		status.Phase, status.Wait = Delayed, 0
	}
	return status
}
