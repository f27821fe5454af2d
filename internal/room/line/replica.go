package line

import (
	"crypto/rand"
	"encoding/binary"
	"errors"
	"slices"
)

const (
	// A journal is compacted once it outweighs both this and its snapshot.
	compactAfter  = 2 << 20
	entryOverhead = 32
)

func randomUint64() uint64 {
	var random [8]byte
	_, _ = rand.Read(random[:]) // crypto/rand never fails
	return binary.BigEndian.Uint64(random[:])
}

// flush is the only writer of the state, and the batcher runs one at a time.
// While the journal is down only ticks try it, so requests fail at once.
func (l *Line) flush(commands []*command) {
	l.flushMu.Lock()
	defer l.flushMu.Unlock()
	isTick := func(c *command) bool { return c.op == opTick }
	if l.closed || (l.down.Load() && !slices.ContainsFunc(commands, isTick)) {
		return
	}
	err := errLostTrack
	if l.loaded {
		err = l.exchange(commands)
	}
	if errors.Is(err, errLostTrack) {
		err = l.load()
		if err == nil {
			err = l.exchange(commands)
		}
	}
	wasDown := l.down.Swap(err != nil)
	if err != nil && !wasDown {
		l.log.Error("the line is on hold: its journal failed", "cause", err.Error())
	} else if err == nil && wasDown {
		l.log.Info("the line is moving again")
	}
	if err == nil && l.written > max(compactAfter, l.snapshotSize) {
		l.compact(l.state)
	}
}

func (l *Line) exchange(commands []*command) error {
	if l.state.isFormat1() {
		if err := l.append([]*command{{op: opUpgrade}}); err != nil {
			return err
		}
	}
	if rules := l.rules.Load(); rules != l.configured {
		configure := &command{op: opConfigure, data: encode(rules)}
		if err := l.append([]*command{configure}); err != nil || configure.answer.Phase == "" {
			return err
		}
		l.configured = rules
	}
	return l.append(commands)
}

func (l *Line) append(commands []*command) error {
	l.buffer = l.buffer[:0]
	for _, c := range commands {
		l.buffer = c.appendTo(l.buffer)
	}
	wall, before, err := l.journal.append(l.buffer)
	if err != nil {
		return err
	}
	l.written += entryOverhead + len(l.buffer)
	l.mu.Lock()
	defer l.mu.Unlock()
	defer l.noteChanges()
	if err := l.replay(l.state, before); err != nil {
		l.loaded = false
		return err
	}
	l.state.apply(wall, commands)
	return nil
}

// noteChanges updates what is kept beside the state. The caller holds mu.
func (l *Line) noteChanges() {
	l.front = l.state.front()
	shown := l.bulletin.Load()
	if shown == nil || shown.Opens != l.state.Rules.Opens || shown.Message != l.state.Message {
		l.bulletin.Store(&Bulletin{Opens: l.state.Rules.Opens, Message: l.state.Message})
	}
}

func (l *Line) replay(s *state, entries []entry) error {
	for _, e := range entries {
		commands, err := readCommands(e.commands)
		if err != nil {
			return err
		}
		s.apply(e.wall, commands)
		l.written += entryOverhead + len(e.commands)
	}
	return nil
}

// load reads the journal afresh. If the journal has lost entries that this node
// had applied, as when Redis restarts empty, the node puts its own copy back.
func (l *Line) load() error {
	l.loaded = false
	found, err := l.journal.load(encode(newState(uint32(randomUint64()), randomUint64())), l.log)
	if err != nil {
		return err
	}
	stored, err := l.rebuild(found)
	if err != nil {
		return err
	}
	if found.isNew && l.state.Steps == 0 {
		l.log.Info("no line was stored, so a new one begins")
	}
	l.beganEmpty.Store(found.isNew && l.state.Steps == 0)
	if l.state.Steps > stored.Steps {
		l.log.Warn("the journal has lost entries; restoring the line from this node")
		restore := &command{op: opRestore, data: encode(l.state)}
		wall, before, err := l.journal.append(restore.appendTo(nil))
		if err == nil {
			err = l.replay(stored, before)
		}
		if err != nil {
			return err
		}
		stored.apply(wall, []*command{restore})
	}
	if stored.Rules == (Rules{}) {
		l.configured = nil
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.state = stored
	l.noteChanges()
	l.found = stored.ID
	l.loaded = true
	return nil
}

// rebuild replays a journal's contents, and stores them afresh if they were damaged.
func (l *Line) rebuild(found contents) (*state, error) {
	stored, err := readSnapshot(found.snapshot)
	if err != nil {
		return nil, err
	}
	if found.lost > 0 && stored.Rules == (Rules{}) {
		// Had the entry with the rules been lost, every join after it would be refused.
		stored.Rules = *l.rules.Load()
		stored.Tokens = stored.Rules.Admit.Burst
	}
	l.written = 0
	l.snapshotSize = len(found.snapshot)
	if err := l.replay(stored, found.entries); err != nil {
		return nil, err
	}
	switch {
	case found.lost > 0:
		return stored, l.salvage(stored, found.lost)
	case found.damaged:
		l.log.Warn("the line was mended, and nothing is lost")
		l.compact(stored)
	}
	return stored, nil
}

// salvage makes a line safe to go on with, though some bytes of its entries are lost.
func (l *Line) salvage(stored *state, lost int) error {
	// They may all have been joins, and no newcomer may get a number that someone holds.
	skipped := uint64(lost / joinSize)
	stored.skipTo(stored.Issued + skipped)
	// A node that is still running has the whole line. Its copy must count as the later, and have time to arrive.
	stored.Steps = 1
	stored.SettlesAt = stored.Wall + settleTime.Milliseconds()
	if err := l.journal.replace(encode(stored)); err != nil {
		return err
	}
	l.log.Warn("part of the line's journal is lost; tickets stay good and newcomers go behind them, "+
		"but some who were inside may be called again, and an operator's changes may need repeating",
		"lost_bytes", lost, "numbers_skipped", skipped)
	return nil
}

// reportIfLost tells of a lost line, which looks like a first start until one of its tickets comes back.
func (l *Line) reportIfLost(void Ticket) {
	l.mu.RLock()
	defer l.mu.RUnlock()
	if void.Line != l.state.ID && l.state.ID == l.found && l.beganEmpty.CompareAndSwap(true, false) {
		l.log.Error("the line was lost: none was stored at the start, yet tickets of an earlier one are coming back, " +
			"and their holders must queue again; keep data_dir on a lasting disk, or turn on Redis's persistence")
	}
}

// mayBeRestored reports whether a ticket is of another line, while this one is so new
// that it may stand in for a lost one, which a node that kept running will put back.
func (l *Line) mayBeRestored(ticket Ticket) bool {
	l.mu.RLock()
	defer l.mu.RUnlock()
	return ticket.Line != l.state.ID && l.state.ID == l.found && l.state.Clock < maxStep+2*settleTime
}

func (l *Line) compact(s *state) {
	snapshot := encode(s)
	l.written = 0
	l.snapshotSize = len(snapshot)
	if err := l.journal.compact(snapshot); err != nil {
		l.log.Warn("the line's journal could not be compacted", "cause", err.Error())
	}
}
