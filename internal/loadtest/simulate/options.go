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
	// Opens is the time of day, as a time since midnight, and Night how long it is followed.
	Opens TimeOfDay     `yaml:"opens"`
	Night time.Duration `yaml:"night"`
	// Plain makes the journey one request to the server, with no form.
	Plain  bool   `yaml:"plain"`
	Server Server `yaml:"server"`

	With    Defences `yaml:"with"`
	Without Defences `yaml:"without"`
	// Each adds a night for each defence, with that one off.
	Each bool `yaml:"each"`

	// Admit is the room's rate. If it has no period, the advised one is used.
	Admit        weir.Rate `yaml:"admit"`
	Burst        int64     `yaml:"burst"`         // zero for a room's default
	RoomCapacity int       `yaml:"room_capacity"` // zero for no bound
	// Limit is what one address may ask of the page and the form.
	Limit   weir.Rate     `yaml:"limit"`
	Solving time.Duration `yaml:"solving"`
	// Within is the longest wait that the advice on capacity aims for.
	Within time.Duration `yaml:"within"`
	Rules  Rules         `yaml:"fortnight"`

	// Progress, if set, is told the share of the work that is done, from any goroutine.
	Progress func(done float64)
}

// A Server is the site behind the defences. Costs are in plain requests.
type Server struct {
	// Capacity is the plain requests a second that it serves at its best, on Workers workers.
	// If those are zero, they follow the capacity.
	Capacity float64 `yaml:"capacity"`
	Workers  int     `yaml:"workers"`
	// Backlog is how many may wait for a worker. Any more get 503.
	Backlog int `yaml:"backlog"`
	// Slowdown is how many times longer a request takes with a full backlog and no pooler.
	Slowdown float64 `yaml:"slowdown"`

	PageCost  float64 `yaml:"page_cost"`
	StoreCost float64 `yaml:"store_cost"`
	// ChecksCost is that of the work that a queue takes out of the submission.
	ChecksCost float64 `yaml:"checks_cost"`
	// ResendCost is that of recognising a submission that is already stored.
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
	// Rush is the share who come at the opening when order matters, and LotteryRush when it does not.
	Rush        yamlfile.Share `yaml:"rush"`
	LotteryRush yamlfile.Share `yaml:"lottery_rush"`
	// LastDay is the share who leave a lottery until its last day.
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
