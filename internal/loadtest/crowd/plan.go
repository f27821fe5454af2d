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
	// The expected crowd. Default: `1000`, but 1,400,000 in a simulation.
	People int `yaml:"people"`
	// Multiplies it, up to 20,000,000 people. Default: `1`.
	Times float64 `yaml:"times"`
	// Everyone arrives within this time. Default: `1m`, but 3h in a simulation.
	Over time.Duration `yaml:"over"`
	// How the arrivals are spread. A name can stand for the mapping.
	Curve Curve `yaml:"curve"`
	// Decides arrival times and traits. Default: `1`.
	Seed int64 `yaml:"seed"`

	// With no reply by then, a person closes the connection and refreshes. The server is left with the first request.
	// This time and the next three, and `sleep`, vary by half either way from person to person. Default: `10s`.
	Patience time.Duration `yaml:"patience"`
	// The pause after an error, or a quarter of their time so far if that is longer. The form's script heeds
	// Retry-After; a person at an error page does not. Default: `5s`.
	Retry time.Duration `yaml:"retry"`
	// They leave this long after arriving, in a line or not. A 4xx other than 408 and 429 makes them leave at once.
	// Default: three times `over`, from 30s to 6h.
	GiveUp time.Duration `yaml:"give_up"`
	// The time to fill in a form. Default: a tenth of `over`, at most 3m.
	Typing time.Duration `yaml:"typing"`
	// Those who send their last request twice. Default: `5%`.
	DoubleSubmit yamlfile.Share `yaml:"double_submit"`
	// Those whose phone sleeps, once, as their turn comes near. Default: `5%`.
	Sleepers yamlfile.Share `yaml:"sleepers"`
	// How long it sleeps. Default: half of `over`, at most 2m.
	Sleep time.Duration `yaml:"sleep"`
	// How many people share each address. Raise it for cybercafés. Default: `1`.
	PerAddress int `yaml:"people_per_address"`
	// How many addresses the mobile carriers have. Default: `0`, but 200 for phones with one person to an address.
	Carriers int `yaml:"carriers"`
	// Those who come from the carriers' addresses, if there are any. Default: `70%`.
	CarrierShare yamlfile.Share `yaml:"carrier_share"`
	// Those who get an answer and a code wrong once, on a rehearsal's phones. Default: `10%`.
	Mistype yamlfile.Share `yaml:"mistype"`

	// Bots that come on top of the people, 100 to an address. They repeat the last request, keep no ticket and solve
	// nothing. Default: `1%`.
	Bots yamlfile.Share `yaml:"bots"`
	// How many requests each bot sends. Default: `50`.
	BotRequests int `yaml:"bot_requests"`
	// The pause between them. Default: `100ms`.
	BotPause time.Duration `yaml:"bot_pause"`
	// The bots that, on a rehearsal's phones, solve challenges and take tickets instead. Default: `20%`.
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
