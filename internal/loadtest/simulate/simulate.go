package simulate

import (
	"context"
	"runtime"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/weir/weir/internal/loadtest/crowd"
	"github.com/weir/weir/internal/room/line"
)

// A Result is a whole simulation. Its own figures are those with the chosen defences.
type Result struct {
	Night
	// Others are the night with no defence and then, for Options.Each, without each in turn.
	Others      []Night  `json:"others"`
	Advice      Advice   `json:"advice"`
	Fortnight   []Rule   `json:"fortnight"`
	Assumptions []string `json:"assumptions"`
	// Notes say why a defence makes no difference to this night.
	Notes []string `json:"notes"`

	options Options
}

// A Night is one run of the crowd.
type Night struct {
	Name     string   `json:"name"`
	Defences Defences `json:"defences"`
	crowd.Summary
	// AdmitPerSecond and MostInside are zero without the room.
	AdmitPerSecond float64 `json:"admit_per_second"`
	MostInside     int     `json:"most_inside"`
	// Duplicated are rows beyond a person's first. Wasted requests were finished for nobody.
	Duplicated int `json:"duplicated"`
	Wasted     int `json:"wasted"`
	// OverLimit are the requests that the limits refused, or would have. MostBacklog waited for the server at once.
	OverLimit   int `json:"over_limit"`
	MostBacklog int `json:"most_backlog"`
	// StatusReads are among the Requests, but a CDN can answer them.
	StatusReads int `json:"status_reads"`
	// LastServed and ChecksEnd are seconds from the opening. ChecksEnd is zero without the queue.
	LastServed float64 `json:"last_served"`
	ChecksEnd  float64 `json:"checks_end"`
}

// Run simulates the night with and without the defences, and the fortnight.
func Run(ctx context.Context, o Options) (*Result, error) {
	if o.Server.Workers == 0 {
		o.Server.Workers = usualWorkers(o.Server.Capacity)
	}
	if err := o.validate(); err != nil {
		return nil, err
	}
	chosen := o.With.without(o.Without...)
	nights := []Night{{Name: "As chosen", Defences: chosen}}
	if len(chosen) == len(All) {
		nights[0].Name = "All defences"
	}
	if len(chosen) > 0 {
		nights = append(nights, Night{Name: "No defence", Defences: Defences{}})
	}
	for _, off := range chosen {
		if o.Each {
			nights = append(nights, Night{Name: "Without " + string(off), Defences: chosen.without(off)})
		}
	}
	var done atomic.Int64
	advanced := func(span time.Duration) {
		sum := done.Add(int64(span))
		if o.Progress != nil {
			o.Progress(float64(sum) / float64(o.Night) / float64(len(nights)))
		}
	}
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i := range nights {
		group.Go(func() error { return nights[i].run(ctx, &o, advanced) })
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	r := &Result{Night: nights[0], Others: nights[1:], options: o}
	r.Advice = advise(&o, &r.Night)
	r.Fortnight = fortnight(&o, r.Advice.InForce)
	r.Assumptions = assumptions(&o, chosen)
	r.Notes = idleDefences(&o, &r.Night)
	return r, nil
}

func (n *Night) run(ctx context.Context, o *Options, advanced func(time.Duration)) error {
	admit := o.admitFor(n.Defences)
	s := newSite(o, n.Defences, admit)
	var now, reported time.Duration
	for now < o.Night && !s.crowd.Over() {
		now = min(now+line.TickEvery, o.Night)
		s.crowd.Advance(now)
		s.now = now
		if s.room != nil {
			s.room.tick()
		}
		if now-reported >= o.Night/200 {
			if err := ctx.Err(); err != nil {
				return err
			}
			advanced(now - reported)
			reported = now
		}
	}
	advanced(o.Night - reported)
	if s.room != nil {
		s.room.close()
		n.AdmitPerSecond = perSecond(admit)
		n.MostInside = s.room.mostInside
		n.StatusReads = int(s.room.reads)
	}
	n.Summary = s.crowd.Summary(o.Night)
	n.AddRequests(n.StatusReads)
	n.Duplicated = s.duplicated
	n.Wasted = s.wasted
	n.OverLimit = s.overLimit
	n.MostBacklog = s.server.mostBacklog
	n.LastServed = s.lastServed.Seconds()
	n.ChecksEnd = s.checksEnd.Seconds()
	return nil
}
