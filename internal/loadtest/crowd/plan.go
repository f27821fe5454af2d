// Package crowd models how people arrive, wait, retry and leave.
//
// A Crowd is a state machine with time passed in. It sends requests to a Site and
// is told the replies, so the same people can be sent at a real server or at a
// modelled one. A person is one small record, and their traits are hashes of the seed.
package crowd

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/weir/weir/internal/loadtest/report"
	"github.com/weir/weir/internal/yamlfile"
)

// The bounds of any crowd.
const (
	MaxPeople = 20_000_000
	MaxTime   = 48 * time.Hour

	botsPerAddress = 100
	maxCarriers    = 1_000_000
	maxBotRequests = 10_000
)

// A Plan describes a crowd. Each person's durations lie evenly between half and
// one and a half times those given.
type Plan struct {
	People int           `yaml:"people"`
	Times  float64       `yaml:"times"` // multiplies People
	Over   time.Duration `yaml:"over"`  // everyone arrives within this
	Curve  Curve         `yaml:"curve"`
	Seed   int64         `yaml:"seed"`

	// Patience is how long a person waits for a reply before refreshing.
	Patience time.Duration `yaml:"patience"`
	// Retry is the first pause after an error. It grows as they tire.
	Retry time.Duration `yaml:"retry"`
	// GiveUp is how long after arriving they stop trying or waiting.
	GiveUp time.Duration `yaml:"give_up"`
	// Typing is the time to fill in a form.
	Typing       time.Duration  `yaml:"typing"`
	DoubleSubmit yamlfile.Share `yaml:"double_submit"`
	// Sleepers have a phone that sleeps, once, as their turn comes near.
	Sleepers   yamlfile.Share `yaml:"sleepers"`
	Sleep      time.Duration  `yaml:"sleep"`
	PerAddress int            `yaml:"people_per_address"`
	// CarrierShare of the people come from one of Carriers addresses, if there are any.
	Carriers     int            `yaml:"carriers"`
	CarrierShare yamlfile.Share `yaml:"carrier_share"`
	// Mistype is the share who get an answer and a code wrong once, on a rehearsal's phones.
	Mistype yamlfile.Share `yaml:"mistype"`

	// Bots come on top of People. They keep no ticket, solve nothing and heed no reply.
	Bots        yamlfile.Share `yaml:"bots"`
	BotRequests int            `yaml:"bot_requests"`
	BotPause    time.Duration  `yaml:"bot_pause"`
	// Hoarders are the share of them that, on a rehearsal's phones, solve challenges and take tickets instead.
	Hoarders yamlfile.Share `yaml:"hoarders"`
}

// Usual returns a crowd whose time scale suits the span of its arrivals, so that
// a short rehearsal also ends soon.
func Usual(over time.Duration) Plan {
	return Plan{
		People: 1000, Times: 1, Over: over, Curve: Curve{Name: "surge"}, Seed: 1,
		Patience: 10 * time.Second, Retry: 5 * time.Second, GiveUp: min(max(3*over, 30*time.Second), 6*time.Hour),
		Typing: min(over/10, 3*time.Minute), DoubleSubmit: 0.05, Sleepers: 0.05, Sleep: min(over/2, 2*time.Minute),
		PerAddress: 1, CarrierShare: 0.7, Mistype: 0.1,
		Bots: 0.01, Hoarders: 0.2, BotRequests: 50, BotPause: 100 * time.Millisecond,
	}
}

// Size is the number of people, without bots.
func (p *Plan) Size() int { return int(float64(p.People)*p.Times + 0.5) }

// HasCarriers reports whether anyone is behind a carrier's address.
func (p *Plan) HasCarriers() bool { return p.Carriers > 0 && p.CarrierShare > 0 }

// BotCount is the number of bots.
func (p *Plan) BotCount() int { return int(float64(p.Size()) * float64(p.Bots)) }

// Validate names the first setting that cannot be used.
func (p *Plan) Validate() error {
	size := float64(p.People) * p.Times
	switch {
	case p.Times <= 0:
		return errors.New("times must be above 0")
	case size < 0.5 || size > MaxPeople:
		return fmt.Errorf("the crowd must be from 1 to %s people, and this one is %.0f", report.Count(MaxPeople), size)
	case p.PerAddress < 1:
		return errors.New("people_per_address must be 1 or more")
	case p.Carriers < 0 || p.Carriers > maxCarriers:
		return fmt.Errorf("carriers must be from 0 to %s", report.Count(maxCarriers))
	case p.BotRequests < 1 || p.BotRequests > maxBotRequests:
		return fmt.Errorf("bot_requests must be from 1 to %s", report.Count(maxBotRequests))
	}
	const least = 10 * time.Millisecond
	return cmp.Or(
		CheckSpan("over", p.Over, 0), CheckSpan("patience", p.Patience, least), CheckSpan("retry", p.Retry, least),
		CheckSpan("give_up", p.GiveUp, 0), CheckSpan("typing", p.Typing, 0), CheckSpan("sleep", p.Sleep, 0),
		CheckSpan("bot_pause", p.BotPause, 0), p.Curve.validate(),
	)
}

// CheckSpan refuses a duration below least or above MaxTime.
func CheckSpan(name string, span, least time.Duration) error {
	if span < least || span > MaxTime {
		return fmt.Errorf("%s must be from %s to %s", name, report.Span(least), report.Span(MaxTime))
	}
	return nil
}

// Assumptions puts the plan into words.
func (p *Plan) Assumptions(journey Journey) []string {
	lines := []string{
		fmt.Sprintf("%s people arrive over %s (%s; seed %d), %d to an address.",
			report.Count(p.Size()), report.Span(p.Over), p.Curve.describe(), p.Seed, p.PerAddress),
		fmt.Sprintf("A person refreshes after %s without a reply, and the server is left with the first request. "+
			"After an error they pause %s, or a quarter of their time so far if that is longer.",
			report.Span(p.Patience), report.Span(p.Retry)),
		fmt.Sprintf("They give up %s after arriving, in a line or not.", report.Span(p.GiveUp)),
		fmt.Sprintf("%s send their last request twice. %s have a phone that sleeps for %s as their turn comes near.",
			report.Percent(p.DoubleSubmit), report.Percent(p.Sleepers), report.Span(p.Sleep)),
	}
	if p.HasCarriers() {
		lines = append(lines, fmt.Sprintf("%s of them share %s carriers' addresses instead.",
			report.Percent(p.CarrierShare), report.Count(p.Carriers)))
	}
	if journey.Form {
		lines = append(lines, fmt.Sprintf("Filling in the form takes %s.", report.Span(p.Typing)))
	}
	lines = append(lines, "Each of these times varies by half either way from person to person.")
	if p.BotCount() > 0 {
		lines = append(lines, fmt.Sprintf("%s bots come as well, %d to an address. "+
			"Each sends %d requests, %s apart, keeps no ticket and solves no challenge.",
			report.Count(p.BotCount()), botsPerAddress, p.BotRequests, report.Span(p.BotPause)))
	}
	return lines
}
