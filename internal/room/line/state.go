package line

import "time"

// Rules say who goes in when.
type Rules struct {
	Admit    Pace
	Capacity int // people inside at once; zero for MaxCapacity
	// Session is how long an idle person stays inside, and MaxSession how long anyone does.
	Session, MaxSession time.Duration
	// Grace is how long after its session a pass may still send one submission.
	Grace time.Duration
	// Hold is how long, at least, a place outlasts the admission of a later one.
	Hold time.Duration
	// Opens and Closes are Unix milliseconds, or zero.
	Opens, Closes int64
	Random        bool
	MaxWaiting    uint64
	// MinShare is the least part of the pace that Strain leaves.
	MinShare float64
	// Auto makes Admit only the first pace, until LearnPace gives another.
	Auto bool
}

// A Pace is a token bucket of admissions.
type Pace struct{ PerSecond, Burst float64 }

// MaxCapacity bounds the seats of a room that sets no capacity.
const MaxCapacity = 1_000_000

const (
	// maxStep caps the time between two entries, so that nothing runs out while
	// the line is down or unreachable.
	maxStep = 2 * time.Second
	// reserve is how much of the pace may be saved up for people who have been
	// called but have not polled yet, and so how far ahead an entry can be booked.
	reserve = 4 * time.Second

	strainGap    = 4 * time.Second
	strainFactor = 0.7
	calmAfter    = 10 * time.Second
	recovery     = 0.01 // of the full pace, each second
)

// state is the whole line, as a pure function of the journal's entries. Its
// fields are the stored format. Every node must compute the same bits, so each
// product of floats is converted before it is added, which forbids fusing them.
//
// A ticket's number is its order of arrival; its place is the same, unless it was
// shuffled. A person takes one bit of the Roll until their place is called:
//
//	1 .. Lapsed     too late to come back
//	  .. Called     inside, gone, at the Door, or absent and free to return
//	  .. Drawn      waiting
//	  .. Issued     waiting to be shuffled
type state struct {
	Steps uint64 // entries applied, which tells the later of two copies
	ID    uint32 // changes with a reset
	Seed  uint64

	Rules     Rules // with an operator's changes, but for that of the pace
	Displaced [settingCount]displaced
	Paused    bool
	SoldOut   bool
	Override  *override
	Learnt    Pace
	Message   string

	// Numbers above Unbound were given to accounts of the Scheme, or to anyone if that is zero.
	Scheme, Unbound uint64
	Accounts        map[uint64]holding // by Account.ID
	Invitations     map[uint64]Invitation

	Wall      int64         // Unix milliseconds of the last entry
	Clock     time.Duration // running time
	SettlesAt int64         // until this Wall, only restores are applied
	Opened    int64         // the Rules.Opens that has been reached, whatever the Wall says later

	Lapsed, Called, Drawn, Issued uint64
	Rounds                        []round
	DrawnAt                       time.Duration
	Door                          []caller          // by place
	Unheard                       uint64            // at the Door, as of the last tick
	Used                          map[uint64]uint64 // a bit for each admitted place above Lapsed
	Furthest, Mark                uint64            // the highest place admitted: now, and at MarkedAt
	MarkedAt                      time.Duration
	Roll                          roll

	Seats    map[uint64]seat // by number
	Inside   int
	SweepAt  time.Duration
	Admitted uint64

	// Tokens say who may take a seat, and Owed when they may sit down: it counts
	// the entries that the pace has yet to cover.
	Tokens     float64
	Owed       float64
	Held       float64 // the part of the pace that strain is holding back
	StrainedAt time.Duration

	TickedAt time.Duration
	Flow     flow

	forecast forecast
}

// An override is a struct so that gob keeps a pace of zero apart from none.
type override struct{ Pace Pace }

func newState(id uint32, seed uint64) *state {
	return &state{
		ID: id, Seed: seed, Used: map[uint64]uint64{}, Seats: map[uint64]seat{},
		Accounts: map[uint64]holding{}, Invitations: map[uint64]Invitation{},
	}
}

func (s *state) advance(wall int64) {
	step := min(time.Duration(min(max(wall-s.Wall, 0), 1e6))*time.Millisecond, maxStep)
	// A clock that leaps past the opening may be wrong, and be put right.
	opens := s.Wall < s.Rules.Opens && wall-s.Wall <= maxStep.Milliseconds()
	s.Wall = wall
	if opens {
		s.keepOpen()
	}
	s.Clock += step
	pace := s.pace()
	earned := float64(pace.PerSecond * step.Seconds())
	deepest := pace.Burst + float64(pace.PerSecond*reserve.Seconds())
	depth := pace.Burst
	if s.waiting() > 0 && s.phase() == Waiting {
		depth = deepest
	}
	s.Tokens = min(s.Tokens+earned, depth)
	s.Owed = min(max(s.Owed-earned, 0), deepest)
	if s.waiting() > uint64(s.available()) {
		// The burst is for a quiet site. One that has a line is near its limit already.
		s.Owed = max(s.Owed, pace.Burst-1)
	}
}

// keepOpen stops a clock that steps back from shutting a room that has opened.
func (s *state) keepOpen() {
	if s.Wall >= s.Rules.Opens && !s.isFormat1() {
		s.Opened = s.Rules.Opens
	}
}

// ownPace is before any override or strain.
func (s *state) ownPace() Pace {
	if s.Rules.Auto && s.Learnt.PerSecond > 0 {
		return s.Learnt
	}
	return s.Rules.Admit
}

func (s *state) pace() Pace {
	pace := s.ownPace()
	if s.Override != nil {
		pace = s.Override.Pace
	}
	return Pace{PerSecond: pace.PerSecond * (1 - s.Held), Burst: min(pace.Burst, max(pace.Burst*(1-s.Held), 1))}
}

func (s *state) capacity() int {
	if s.Rules.Capacity == 0 {
		return MaxCapacity
	}
	return s.Rules.Capacity
}

// available is how many could take a seat now.
func (s *state) available() int {
	if s.phase() != Waiting {
		return 0
	}
	pace := s.pace()
	bookable := pace.Burst + float64(pace.PerSecond*reserve.Seconds()) - s.Owed
	return max(min(int(s.Tokens), int(bookable), s.capacity()-s.Inside), 0)
}

// serving is how many places have gone by.
func (s *state) serving() uint64 { return s.Called - uint64(len(s.Door)) }

func (s *state) waiting() uint64 { return s.Issued - s.serving() }

func (s *state) isEarly() bool { return s.Wall < s.Rules.Opens && s.Opened != s.Rules.Opens }

func (s *state) phase() Phase {
	switch {
	case s.SoldOut:
		return SoldOut
	case s.Rules.Closes != 0 && s.Wall >= s.Rules.Closes:
		return Closed
	case s.isEarly():
		return Early
	case s.Paused || s.pace().PerSecond == 0:
		return Paused
	}
	return Waiting
}

func (s *state) tick() {
	elapsed := s.Clock - s.TickedAt
	s.TickedAt = s.Clock
	s.sweepSeats()
	s.Roll.advance(s.Issued, s.Clock)
	s.dropAbsent()
	s.draw()
	s.call()
	s.countUnheard()
	s.lapse()
	s.Flow.observe(s.turn(), elapsed)
	s.updateForecast()
	if s.Clock-s.StrainedAt >= calmAfter {
		s.Held = max(s.Held-float64(recovery*elapsed.Seconds()), 0)
	}
}

func (s *state) configure(rules Rules) {
	if s.Rules == (Rules{}) {
		s.Tokens = rules.Admit.Burst
	}
	if rules.Admit != s.Rules.Admit || rules.Auto != s.Rules.Auto {
		s.Override = nil
		s.Learnt = Pace{}
	}
	s.setRules(s.withOverrides(rules))
}

func (s *state) setRules(rules Rules) {
	s.Rules = rules
	s.keepOpen()
	s.advance(s.Wall)
}

// strain slows admission once, however many nodes report the same trouble.
func (s *state) strain() {
	if s.Held == 0 || s.Clock-s.StrainedAt >= strainGap {
		s.Held = 1 - max(float64((1-s.Held)*strainFactor), s.Rules.MinShare)
		s.StrainedAt = s.Clock
	}
}

func (s *state) reset(id uint32, seed uint64) {
	fresh := newState(id, seed)
	fresh.Steps = s.Steps
	fresh.Wall = s.Wall
	fresh.Rules = s.Rules
	fresh.Displaced = s.Displaced
	fresh.Paused = s.Paused
	fresh.SoldOut = s.SoldOut
	fresh.Message = s.Message
	fresh.Invitations = s.Invitations
	fresh.Override = s.Override
	fresh.Learnt = s.Learnt
	fresh.Tokens = min(s.Tokens, s.pace().Burst)
	fresh.Owed = min(s.Owed, s.pace().Burst)
	fresh.Opened = s.Opened
	if s.isFormat1() {
		fresh.Roll.Exempt = everyone
	}
	*s = *fresh
}
