package simulate

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/loadtest/crowd"
	"github.com/weir/weir/internal/yamlfile"
)

// A Defence is something that can be switched off.
type Defence string

// The defences.
const (
	CDN         Defence = "cdn"
	Queue       Defence = "queue"
	Idempotency Defence = "idempotency"
	Room        Defence = "room"
	Limits      Defence = "limits"
	Challenge   Defence = "challenge"
	Pooler      Defence = "pooler"
)

// Defences is a set of them.
type Defences []Defence

// All lists every Defence.
var All = Defences{CDN, Queue, Idempotency, Room, Limits, Challenge, Pooler}

// Names are Defences as a flag gives them, with commas between.
type Names Defences

// UnmarshalText splits the list.
func (n *Names) UnmarshalText(text []byte) error {
	*n = Names{}
	for _, name := range strings.FieldsFunc(string(text), func(r rune) bool { return r == ',' || r == ' ' }) {
		*n = append(*n, Defence(name))
	}
	return nil
}

// tidy checks the names, and spells out "all" and "none".
func (d *Defences) tidy() error {
	var named Defences
	for _, given := range *d {
		name := Defence(strings.ToLower(string(given)))
		switch {
		case name == "all":
			named = append(named, All...)
		case All.has(name):
			named = append(named, name)
		case name != "none":
			return fmt.Errorf("there is no defence %q; they are %s", given, All)
		}
	}
	*d = named
	return nil
}

func (d Defences) has(defence Defence) bool { return slices.Contains(d, defence) }

func (d Defences) without(off ...Defence) Defences {
	isOff := func(defence Defence) bool { return !d.has(defence) || slices.Contains(off, defence) }
	return slices.DeleteFunc(slices.Clone(All), isOff)
}

func (d Defences) String() string {
	names := make([]string, len(d))
	for i, defence := range d {
		names[i] = string(defence)
	}
	return cmp.Or(strings.Join(names, ", "), "none")
}

// Options describe a night.
type Options struct {
	crowd.Plan
	// When the night starts. Default: `"21:00"`.
	Opens TimeOfDay `yaml:"opens"`
	// How long it is followed. Default: `13h`.
	Night time.Duration `yaml:"night"`
	// Makes the journey one request to the server, with no form. Default: `false`.
	Plain bool `yaml:"plain"`
	// The site behind the defences. Its costs are in plain requests.
	Server Server `yaml:"server"`

	// The only defences that are on. Default: all.
	With Defences `yaml:"with"`
	// Defences that are off.
	Without Defences `yaml:"without"`
	// Adds a night for each defence, with that one off. Default: `false`.
	Each bool `yaml:"each"`

	// The room's rate. Default: the advised one, which uses up to 90% of the server.
	Admit weir.Rate `yaml:"admit"`
	// How many can walk in at once. Default: a room's own.
	Burst int64 `yaml:"burst"`
	// How many people can be inside at once. The advised number is 1.5 times the most that were. Default: no bound.
	RoomCapacity int `yaml:"room_capacity"`
	// What one address may ask of the page and the form. Default: `60/1m`.
	Limit weir.Rate `yaml:"limit"`
	// A phone's time for the challenge. Default: `2s`.
	Solving time.Duration `yaml:"solving"`
	// The longest wait that the advised server achieves. Default: `1h`.
	Within time.Duration `yaml:"within"`
	// How the same people behave over 14 days.
	Rules Rules `yaml:"fortnight"`

	// Progress, if set, is told the share of the work that is done, from any goroutine.
	Progress func(done float64)
}

// A Server is the site behind the defences. Costs are in plain requests.
type Server struct {
	// The plain requests a second that it serves at its best. Default: `100`.
	Capacity float64 `yaml:"capacity"`
	// How many requests it works on at once. Default: a fifth of the capacity, up to 20.
	Workers int `yaml:"workers"`
	// How many may wait for a worker. Any more get 503. Requests whose senders have left are still finished.
	// Default: `1000`.
	Backlog int `yaml:"backlog"`
	// How many times longer a request takes with a full backlog and no pooler. Default: `3`.
	Slowdown float64 `yaml:"slowdown"`

	// The cost of sending the page. Default: `1`.
	PageCost float64 `yaml:"page_cost"`
	// The cost of storing a submission. Default: `1`.
	StoreCost float64 `yaml:"store_cost"`
	// The cost of the work that a queue takes out of the submission. Default: `3`.
	ChecksCost float64 `yaml:"checks_cost"`
	// The cost of recognising a submission that is already stored. Default: `0.2`.
	ResendCost float64 `yaml:"resend_cost"`
}

// usualWorkers gives a small server fewer workers, not slower ones.
func usualWorkers(capacity float64) int { return int(max(min(capacity/5, 20), 1)) }

// A TimeOfDay is written like 21:00.
type TimeOfDay time.Duration

const clockLayout = "15:04"

// UnmarshalText reads hours and minutes.
func (t *TimeOfDay) UnmarshalText(text []byte) error {
	parsed, err := time.Parse(clockLayout, string(text))
	if err != nil {
		return fmt.Errorf("%q is not a time of day; write it like 21:00", text)
	}
	*t = TimeOfDay(time.Duration(parsed.Hour())*time.Hour + time.Duration(parsed.Minute())*time.Minute)
	return nil
}

// After names the time of day after a span.
func (t TimeOfDay) After(span time.Duration) string {
	return time.Time{}.Add(time.Duration(t) + span).Format(clockLayout)
}

// UsualOver is the span of arrivals on the usual night.
const UsualOver = 3 * time.Hour

// Usual returns the defaults for a crowd that arrives over a span.
func Usual(over time.Duration) Options {
	o := Options{
		Plan: crowd.Usual(over), Opens: TimeOfDay(21 * time.Hour), Night: 13 * time.Hour, With: slices.Clone(All),
		Server: Server{
			Capacity: 100, Backlog: 1000, Slowdown: 3,
			PageCost: 1, StoreCost: 1, ChecksCost: 3, ResendCost: 0.2,
		},
		Limit: weir.Rate{Count: 60, Period: time.Minute}, Solving: 2 * time.Second, Within: time.Hour,
		Rules: Rules{Rush: 0.7, LotteryRush: 0.1, LastDay: 0.15},
	}
	o.People = 1_400_000
	return o
}

// Rules say how people behave over the fortnight.
type Rules struct {
	// Those who come at the opening when order matters. Default: `70%`.
	Rush yamlfile.Share `yaml:"rush"`
	// Those who still do when it does not. Default: `10%`.
	LotteryRush yamlfile.Share `yaml:"lottery_rush"`
	// Those who leave a lottery until its last day. Default: `15%`.
	LastDay yamlfile.Share `yaml:"last_day"`
}

func (o *Options) validate() error {
	s := o.Server
	costs := []float64{s.PageCost, s.StoreCost, s.ChecksCost, s.ResendCost}
	switch {
	case s.Capacity < 0.01 || s.Capacity > 1e7:
		return errors.New("the server's capacity must be from 0.01 to 10,000,000 requests a second")
	case s.Workers < 1 || s.Workers > 1e6 || s.Backlog < 0 || s.Backlog > 1e6:
		return errors.New("the server needs from 1 to 1,000,000 workers, and a backlog from 0 to 1,000,000")
	case s.Slowdown < 1 || s.Slowdown > 100:
		return errors.New("the server's slowdown must be from 1, which is none, to 100")
	case slices.Min(costs) < 0.001 || slices.Max(costs) > 1000:
		return errors.New("each of the server's costs must be from 0.001 to 1,000")
	case o.RoomCapacity < 0 || o.RoomCapacity > 1e6:
		return errors.New("room_capacity must be from 1 to 1,000,000, or 0 for no bound")
	case o.Burst < 0 || o.Burst > 1e6:
		return errors.New("burst must be from 1 to 1,000,000, or 0 for a room's default")
	case o.Admit.Period != 0 && o.Admit.Count == 0:
		return errors.New("admit must be above 0")
	case o.Rules.LotteryRush+o.Rules.LastDay > 1:
		return errors.New("lottery_rush and last_day add up to more than everyone")
	}
	return cmp.Or(o.Validate(), o.With.tidy(), o.Without.tidy(), o.Limit.Limit().Validate(),
		crowd.CheckSpan("night", o.Night, time.Second), crowd.CheckSpan("solving", o.Solving, 0),
		crowd.CheckSpan("within", o.Within, time.Second))
}
