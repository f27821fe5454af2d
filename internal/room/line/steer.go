package line

import (
	"encoding/binary"
	"errors"
	"math"
)

// This file has what an operator, or the upstream, does to a running line.

// ErrClosesFirst refuses a change that would leave a room no time to be open.
var ErrClosesFirst = errors.New("the closing must be later than the opening")

// A Setting is one of the Rules that an operator can override. Its value is stored.
type Setting uint8

// The settings, named as in Rules.
const (
	Capacity Setting = iota
	Opens
	Closes
	settingCount
)

// A Change overrides a setting until the rules themselves change it.
type Change struct {
	Setting Setting
	Value   int64
	// Undo goes back to the rules' own value instead.
	Undo bool
}

// A displaced value is what the rules gave a setting that is now overridden.
type displaced struct {
	Is    bool
	Value int64
}

func (r *Rules) get(setting Setting) int64 {
	return [settingCount]int64{Capacity: int64(r.Capacity), Opens: r.Opens, Closes: r.Closes}[setting]
}

func (r *Rules) set(setting Setting, value int64) {
	switch setting {
	case Capacity:
		r.Capacity = int(value)
	case Opens:
		r.Opens = value
	case Closes:
		r.Closes = value
	}
}

func (r *Rules) closesFirst() bool { return r.Closes != 0 && r.Closes <= r.Opens }

// withOverrides returns new rules with the overrides of the settings that they leave as they were, and drops the rest.
func (s *state) withOverrides(given Rules) Rules {
	rules := given
	for setting := range settingCount {
		if s.Displaced[setting] == (displaced{Is: true, Value: given.get(setting)}) {
			rules.set(setting, s.Rules.get(setting))
		} else {
			s.Displaced[setting] = displaced{}
		}
	}
	if rules.closesFirst() {
		for _, setting := range [...]Setting{Opens, Closes} {
			rules.set(setting, given.get(setting))
			s.Displaced[setting] = displaced{}
		}
	}
	return rules
}

// change makes all of the changes or none, and reports which.
func (s *state) change(changes []Change) bool {
	rules, all := s.Rules, s.Displaced
	for _, c := range changes {
		own := rules.get(c.Setting)
		if all[c.Setting].Is {
			own = all[c.Setting].Value
		}
		if c.Undo || c.Value == own {
			rules.set(c.Setting, own)
			all[c.Setting] = displaced{}
		} else {
			rules.set(c.Setting, c.Value)
			all[c.Setting] = displaced{Is: true, Value: own}
		}
	}
	if rules.closesFirst() {
		return false
	}
	s.Displaced = all
	s.setRules(rules)
	return true
}

// encodeChanges and readChanges are the data of an opChange.
func encodeChanges(changes []Change) []byte {
	data, _ := binary.Append(nil, binary.BigEndian, changes) // a Change has a fixed size
	return data
}

func readChanges(data []byte) []Change {
	changes := make([]Change, len(data)/binary.Size(Change{}))
	_, _ = binary.Decode(data, binary.BigEndian, changes) // the data is long enough
	for _, c := range changes {
		if c.Setting >= settingCount {
			return nil
		}
	}
	return changes
}

// Change overrides some of the rules, on every node.
func (l *Line) Change(changes ...Change) error {
	return l.orderUnless(ErrClosesFirst, &command{op: opChange, data: encodeChanges(changes)})
}

// Strain reports that the upstream is suffering. The pace falls, and recovers
// once the reports stop.
func (l *Line) Strain() error { return l.order(&command{op: opStrain}) }

// Pause stops admissions. People can still join.
func (l *Line) Pause() error { return l.order(&command{op: opPause, a: 1}) }

// Resume undoes Pause.
func (l *Line) Resume() error { return l.order(&command{op: opPause}) }

// SetPace overrides the rules' pace, until that is itself changed.
func (l *Line) SetPace(pace Pace) error { return l.order(pace.command(opPace)) }

// RestorePace undoes SetPace.
func (l *Line) RestorePace() error { return l.order(&command{op: opRestorePace}) }

// LearnPace replaces the pace of Rules that are Auto. SetPace still overrides it.
func (l *Line) LearnPace(pace Pace) error { return l.order(pace.command(opLearnPace)) }

func (p Pace) command(kind op) *command {
	return &command{op: kind, a: math.Float64bits(p.PerSecond), b: math.Float64bits(p.Burst)}
}

func (c *command) pace() Pace {
	return Pace{PerSecond: math.Float64frombits(c.a), Burst: math.Float64frombits(c.b)}
}

// SellOut ends the line: nobody joins or goes in. Those inside stay, and the rest keep their places for Reopen.
func (l *Line) SellOut() error { return l.order(&command{op: opSellOut}) }

// SellOutSoon is SellOut for a caller who cannot try again. If the journal is down, the ticks do.
func (l *Line) SellOutSoon() { l.doOrRetry(Ticket{}, opSellOut) }

// Reopen undoes SellOut.
func (l *Line) Reopen() error { return l.order(&command{op: opReopen}) }

// Announce replaces the Bulletin's message.
func (l *Line) Announce(message string) error {
	return l.order(&command{op: opAnnounce, data: []byte(message)})
}

// Reset voids every ticket and frees every seat.
func (l *Line) Reset() error {
	return l.order(&command{op: opReset, a: randomUint64(), b: randomUint64()})
}

func (l *Line) order(c *command) error { return l.orderUnless(nil, c) }

// orderUnless returns refusal if the state does not take the command.
func (l *Line) orderUnless(refusal error, c *command) error {
	answer, done := l.do(c)
	switch {
	case !done:
		return ErrUnavailable
	case answer.Phase == Void:
		return refusal
	}
	return nil
}

// A Bulletin is what everyone who waits is shown alike.
type Bulletin struct {
	Opens int64 // as in Rules
	// Message is the operator's, in whatever form it was announced.
	Message string
}

// Bulletin takes no lock, and returns the same pointer until the bulletin changes.
func (l *Line) Bulletin() *Bulletin { return l.bulletin.Load() }

// Present is Status.Present as of the last tick. It takes no lock.
func (l *Line) Present() uint64 { return l.present.Load() }
