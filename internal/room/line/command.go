package line

import (
	"bytes"
	"encoding/binary"
	"encoding/gob"
	"errors"
	"fmt"
	"iter"
	"time"
)

// format is the version of commands and snapshots, and of what applying them does.
// A line of format 1 keeps that format's behaviour until its journal reaches opUpgrade.
// Format 3 only adds commands and fields.
const format = 3

// settleTime lets every node offer its copy of a lost line before numbers are
// given out again.
const settleTime = 1500 * time.Millisecond

// An op's value is stored: add new ones at the end.
type op byte

const (
	opTick op = iota
	opJoin
	opKnock  // a: line, b: number
	opTouch  // a: line, b: number
	opFinish // a: line, b: number
	opEnd    // a: line, b: number
	opStrain
	opPause     // a: 1 to pause, 0 to resume
	opPace      // a, b: the bits of a Pace
	opReset     // a: the new id, b: the new seed
	opConfigure // data: Rules
	opRestore   // data: a snapshot
	// opUpgrade also stops the nodes that know only format 1, whose copies would now go astray.
	opUpgrade
	opAnswer // data: numbers, as varints
	opChange // data: Changes
	opSellOut
	opReopen
	opAnnounce      // data: the message
	opJoinAs        // a, b: an Account
	opInvite        // a: the expiry, b: the invitation
	opInviteOnce    // the same
	opUseInvitation // a: the holder, b: the invitation
	opFinishInvited // b: the invitation
	opEndInvited    // b: the invitation
	opRevoke        // b: the invitation
	opRestorePace
	opLearnPace // a, b: the bits of a Pace
	opRelease   // a: line, data: numbers, as varints
	opCount
)

// joinSize is the bytes of an opJoin, the shortest that a command can be.
const joinSize = 4

type command struct {
	op   op
	a, b uint64
	data []byte
	// before go into the same entry, ahead of this one.
	before []*command
	// answer has no phase until the command has been applied.
	answer Standing
}

var (
	errDamaged        = errors.New("the line's journal is damaged")
	errUnknownCommand = errors.New("the line's journal holds a command that this release does not know; upgrade this node")
)

func (c *command) appendTo(entry []byte) []byte {
	for _, earlier := range c.before {
		entry = earlier.appendTo(entry)
	}
	entry = append(entry, byte(c.op))
	for _, number := range [...]uint64{c.a, c.b, uint64(len(c.data))} {
		entry = binary.AppendUvarint(entry, number)
	}
	return append(entry, c.data...)
}

// numbers yields data that is a list of varints.
func (c *command) numbers() iter.Seq[uint64] {
	return func(yield func(uint64) bool) {
		for rest := c.data; len(rest) > 0; {
			number, length := binary.Uvarint(rest)
			if length <= 0 || !yield(number) {
				return
			}
			rest = rest[length:]
		}
	}
}

func readCommands(entry []byte) ([]*command, error) {
	var commands []*command
	for len(entry) > 0 {
		kind := op(entry[0])
		entry = entry[1:]
		var numbers [3]uint64
		for i := range numbers {
			number, length := binary.Uvarint(entry)
			if length <= 0 {
				return nil, errDamaged
			}
			numbers[i] = number
			entry = entry[length:]
		}
		if kind >= opCount {
			return nil, errUnknownCommand
		}
		if numbers[2] > uint64(len(entry)) {
			return nil, errDamaged
		}
		commands = append(commands, &command{op: kind, a: numbers[0], b: numbers[1], data: entry[:numbers[2]]})
		entry = entry[numbers[2]:]
	}
	return commands, nil
}

// apply carries out one entry of the journal.
func (s *state) apply(wall int64, commands []*command) {
	for _, c := range commands {
		if c.op == opRestore {
			s.restore(wall, c.data)
		}
	}
	// The upper bound keeps a clock that steps back from prolonging this.
	if wall < s.SettlesAt && s.SettlesAt-wall <= settleTime.Milliseconds() {
		return
	}
	s.SettlesAt = 0
	s.Steps++
	s.advance(wall)
	for _, c := range commands {
		for _, earlier := range c.before {
			s.do(earlier)
		}
		c.answer = s.do(c)
	}
}

func (s *state) do(c *command) Standing {
	if c.op >= opKnock && c.op <= opEnd && c.a != uint64(s.ID) {
		return Standing{Phase: Void}
	}
	isTaken := true
	switch c.op {
	case opTick:
		s.tick()
	case opJoin:
		return s.join()
	case opKnock:
		return s.knock(c.b)
	case opTouch:
		s.touch(c.b)
	case opFinish:
		s.leave(c.b, finishTime)
	case opEnd:
		s.leave(c.b, 0)
	case opStrain:
		s.strain()
	case opPause:
		s.Paused = c.a == 1
	case opPace:
		s.Override = &override{c.pace()}
	case opRestorePace:
		s.Override = nil
	case opLearnPace:
		s.Learnt = c.pace()
	case opReset:
		s.reset(uint32(c.a), c.b)
	case opConfigure:
		var rules Rules
		if decode(c.data, &rules) == nil {
			s.configure(rules)
		}
	case opUpgrade:
		s.upgrade()
	case opAnswer:
		for number := range c.numbers() {
			s.answer(number)
		}
	case opRelease:
		if c.a == uint64(s.ID) {
			s.release(c.numbers())
		}
	case opChange:
		isTaken = s.change(readChanges(c.data))
	case opSellOut, opReopen:
		s.SoldOut = c.op == opSellOut
	case opAnnounce:
		s.Message = string(c.data)
	case opJoinAs:
		return s.joinAs(Account{Scheme: c.a, ID: c.b})
	case opInvite, opInviteOnce:
		isTaken = s.invite(Invitation{ID: c.b, Expires: int64(c.a), SingleUse: c.op == opInviteOnce})
	case opUseInvitation:
		isTaken = s.useInvitation(c.b, c.a)
	case opFinishInvited:
		s.endVisit(c.b, finishTime)
	case opEndInvited:
		s.endVisit(c.b, 0)
	case opRevoke:
		isTaken = s.revoke(c.b)
	}
	if !isTaken {
		return Standing{Phase: Void}
	}
	return Standing{Phase: s.phase()}
}

func (s *state) isFormat1() bool { return s.Roll.Exempt == everyone }

func (s *state) upgrade() {
	if s.isFormat1() {
		s.Roll.Exempt = s.Issued
		s.keepOpen()
	}
}

func (s *state) restore(wall int64, snapshot []byte) {
	if offered, err := readSnapshot(snapshot); err == nil && offered.Steps > s.Steps {
		*s = *offered
		s.SettlesAt = wall + settleTime.Milliseconds()
	}
}

func readSnapshot(snapshot []byte) (*state, error) {
	s := newState(0, 0)
	err := decode(snapshot, s)
	if err == nil && snapshot[0] == 1 {
		s.Roll.Exempt = everyone
	}
	return s, err
}

func encode[Stored state | Rules](value *Stored) []byte {
	out := bytes.NewBuffer([]byte{format})
	_ = gob.NewEncoder(out).Encode(value) // both types are plain data
	return out.Bytes()
}

func checkFormat(data []byte) error {
	if len(data) == 0 || data[0] == 0 {
		return errDamaged
	}
	if data[0] > format {
		return fmt.Errorf("the line is stored in format %d, and this release reads up to format %d", data[0], format)
	}
	return nil
}

func decode[Stored state | Rules](data []byte, into *Stored) error {
	if err := checkFormat(data); err != nil {
		return err
	}
	if err := gob.NewDecoder(bytes.NewReader(data[1:])).Decode(into); err != nil {
		return fmt.Errorf("%w: %w", errDamaged, err)
	}
	return nil
}
