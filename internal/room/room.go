package room

import (
	"cmp"
	"log/slog"
	"reflect"
	"sync/atomic"
	"time"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/challenge"
	"github.com/weir/weir/internal/clientaddr"
	"github.com/weir/weir/internal/protect"
	"github.com/weir/weir/internal/room/line"
	"github.com/weir/weir/internal/stage"
	"github.com/weir/weir/internal/web/page"
)

// Defaults are the rules of a room that does not set its own.
var Defaults = line.Rules{
	Session: 10 * time.Minute, MaxSession: time.Hour, Grace: 15 * time.Minute, Hold: 30 * time.Minute,
	MaxWaiting: 10_000_000,
}

// Options describe a room.
type Options struct {
	Name string
	// Guards chooses the requests that must wait their turn.
	Guards func(*stage.Request) bool
	// Matches, if set, chooses those and the ones that bypass the room.
	Matches func(*stage.Request) bool
	// Status is that of a waiting reply. Zero is 503, or 429 for a request that may be cached.
	Status int
	// Zone is the one in which the room's times are written. The default is UTC.
	Zone *time.Location
	// Watch, if set, is how often a waiting page reads the status. By default that grows with the line.
	Watch time.Duration
	// OnePer, if set, gives each account one place.
	OnePer *OnePer
	// ReceiptsOf, if set, returns where the receipts of the form at a path are, or nothing if no form is there.
	ReceiptsOf func(path string) string
	// Join, if set, is a hard limit on the tickets for one address.
	Join *weir.Rate
	// Requests and Submissions limit one pass.
	Requests, Submissions weir.Rate
	// Challenger sets the proof of work that a ticket costs a busy network. With
	// AlwaysChallenge, every place in the line costs one.
	Challenger      *challenge.Challenger
	AlwaysChallenge bool
	// Tuning, if set, slows admission while the upstream suffers.
	Tuning *protect.Tuning
	// AutoPace has Rooms.AdjustPace find the rate of admission.
	AutoPace bool

	Line    *line.Line
	Keys    [][]byte // the current one, then earlier ones
	Site    *page.Site
	Clients *clientaddr.Finder
	Store   weir.Store
	Log     *slog.Logger
}

// A Room guards the requests that it matches.
type Room struct {
	Options
	requests, submissions *weir.Limiter
	// joins is nil without a hard limit. fewJoins, if set, spares a shared store the many
	// addresses that take only a ticket or two.
	joins, fewJoins *weir.Limiter
	toll            *toll
	tokens          tokens
	replies         *replies
	// gauge is nil unless the room tunes itself.
	gauge      *protect.Gauge
	latestNews atomic.Pointer[news]
}

// New returns a room, or says which option is wrong.
func New(options Options) (*Room, error) {
	options.Zone = cmp.Or(options.Zone, time.UTC)
	room := &Room{Options: options, tokens: newTokens(options.Name, options.Keys), replies: newReplies(options)}
	var err error
	limiter := func(name string, rate weir.Rate, lease int64) *weir.Limiter {
		// Whatever other limits do when Redis fails, those inside stay inside.
		limit := weir.Limit{
			Name: "room:" + options.Name + ":" + name, Count: rate.Count, Period: rate.Period,
			Lease: lease, OnFailure: weir.FailLocal,
		}
		limiter, limitErr := weir.New(limit, weir.WithStore(options.Store))
		err = cmp.Or(err, limitErr)
		return limiter
	}
	room.requests = limiter("requests", options.Requests, 0)
	room.submissions = limiter("submissions", options.Submissions, 0)
	room.toll = newToll(options.Join, limiter)
	if join := options.Join; join != nil {
		room.joins = limiter("join", *join, leaseFor(*join))
		if _, local := options.Store.(*weir.Memory); !local && err == nil {
			room.fewJoins, err = weir.New(weir.Limit{Count: join.Count / 100, Period: join.Period})
		}
	}
	if options.Tuning != nil || options.AutoPace {
		strain := options.Line.Strain
		room.gauge = protect.NewGauge(options.Tuning, func() { _ = strain() }) // the line logs its own failures
	}
	Publish(options.Site)
	return room, err
}

// With returns a room with other options, the same line, and what this one has learnt of the upstream.
// It changes nothing in this one.
func (room *Room) With(options Options) (*Room, error) {
	options.Line = room.Line
	next, err := New(options)
	if next.gauge != nil && room.gauge != nil && reflect.DeepEqual(next.Tuning, room.Tuning) {
		next.gauge = room.gauge
	}
	return next, err
}

// leaseFor lets an address that may take very many tickets, such as a carrier's, take
// them from a shared store in blocks.
func leaseFor(rate weir.Rate) int64 { return min(rate.Count/1000, 100) }

// PaceOf turns a rate into a pace. The default burst is a twentieth of a second's
// worth, about what a site has at work: at least ten, and at most the rate's count.
func PaceOf(rate weir.Rate, burst int64) line.Pace {
	perSecond := min(float64(rate.Count)/rate.Period.Seconds(), line.MaxCapacity)
	if burst == 0 {
		return line.Pace{PerSecond: perSecond, Burst: min(defaultBurst(perSecond), float64(rate.Count))}
	}
	return line.Pace{PerSecond: perSecond, Burst: float64(burst)}
}

func defaultBurst(perSecond float64) float64 { return max(perSecond/20, 10) }
