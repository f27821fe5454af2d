package simulate

import (
	"context"
	"encoding/json"
	"errors"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/testenv/norace"
)

func small() Options {
	o := Usual(2 * time.Minute)
	o.People, o.Night, o.GiveUp, o.Within = 6000, 30*time.Minute, 20*time.Minute, 2*time.Minute
	o.Server.Capacity, o.Server.Workers, o.Server.Backlog = 20, 4, 200
	return o
}

func run(t *testing.T, o Options) *Result {
	t.Helper()
	result, err := Run(t.Context(), o)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func TestEachDefenceDoesItsJob(t *testing.T) {
	norace.Only(t)
	t.Parallel()
	o := small()
	o.Each = true
	result := run(t, o)
	all, by := result.Night, map[string]Night{}
	for _, night := range result.Others {
		by[night.Name] = night
	}
	none, roomOnly, withIdempotency := by["No defence"], small(), small()
	roomOnly.With, withIdempotency.With = Defences{Room}, Defences{Room, Idempotency}
	poolerOnly := small()
	poolerOnly.With = Defences{Pooler}
	limitsOnly := small()
	limitsOnly.With = Defences{Pooler, Limits}
	for claim, holds := range map[string]bool{
		"everyone is served once, in order": all.Served == 6000 && all.Errors == 0 && all.Duplicated == 0 &&
			all.BotsLetIn == 0 && all.Fairness > 0.9,
		"people far back are counted": all.StatusReads > 6000,
		"the bare server collapses": none.Served < 3000 && none.Wasted > none.Served &&
			none.FirstBreak != nil && none.Fairness < 0.6,
		"the CDN halves the work": by["Without cdn"].AdmitPerSecond < 0.55*all.AdmitPerSecond,
		"the queue takes out the checks": by["Without queue"].AdmitPerSecond < 0.3*all.AdmitPerSecond &&
			all.ChecksEnd > all.LastServed,
		"idempotency prevents duplicates":     run(t, roomOnly).Duplicated > 100 && run(t, withIdempotency).Duplicated == 0,
		"the room prevents errors":            by["Without room"].Errors > 6000 && by["Without room"].Fairness < 0.8,
		"the limits refuse bots":              run(t, limitsOnly).BotsLetIn < run(t, poolerOnly).BotsLetIn,
		"the challenge stops the other bots":  by["Without challenge"].BotsLetIn > 0,
		"the pooler helps under a backlog":    run(t, poolerOnly).Served > none.Served,
		"the advice is safe without a pooler": by["Without pooler"].Errors == 0,
	} {
		if !holds {
			t.Errorf("it is not true that %s", claim)
		}
	}
}

func TestTheAdviceHoldsWhenFollowed(t *testing.T) {
	norace.Only(t)
	t.Parallel()
	o := small()
	o.Sleepers = 0
	first := run(t, o)
	if a := first.Advice; math.Abs(first.Wait.Max/a.LongestWait-1) > 0.1 {
		t.Errorf("the last person waited %v s, and was to wait %v s", first.Wait.Max, a.LongestWait)
	}
	o.RoomCapacity = first.Advice.RoomCapacity
	if bounded := run(t, o); bounded.LastServed > 1.1*first.LastServed {
		t.Errorf("the advised capacity drew the night out from %v s to %v s", first.LastServed, bounded.LastServed)
	}
	o.RoomCapacity, o.Server.Capacity = 0, first.Advice.CapacityNeeded
	if wait := run(t, o).Wait.Max; math.Abs(wait/o.Within.Seconds()-1) > 0.15 {
		t.Errorf("with the advised server, the last person waited %v s", wait)
	}
	o = small()
	o.Admit = weir.Rate{Count: 100, Period: time.Second}
	if len(first.Document().Warnings) != 0 || len(run(t, o).Document().Warnings) != 1 {
		t.Error("only a rate that is too high should bring a warning")
	}
}

// The nights of one run are modelled at once, so this test also shows them to the race detector.
func TestTheSeedDecides(t *testing.T) {
	t.Parallel()
	o := small()
	o.People = 2500
	text := func() string { return string(weir.Must(json.Marshal(run(t, o).Night))) }
	first := text()
	if text() != first {
		t.Error("one seed gave two results")
	}
	o.Seed++
	if text() == first {
		t.Error("two seeds gave one result")
	}
}

func TestThoseStillInLineAtTheEnd(t *testing.T) {
	t.Parallel()
	o := small()
	o.Server.Capacity, o.Night, o.GiveUp = 1, 10*time.Minute, 10*time.Minute
	r := run(t, o)
	if r.Served > 600 || r.GaveUp < 2000 || r.Unfinished < 2000 || r.Served+r.GaveUp+r.Unfinished != 6000 {
		t.Errorf("got %+v, %d unfinished", r.Progress, r.Unfinished)
	}
}

func TestTheFortnightsPeaks(t *testing.T) {
	o := Usual(time.Hour)
	o.Curve.Name, o.Rules = "even", Rules{Rush: 1}
	rules := fortnight(&o, 100)
	// In a lottery that nobody rushes, the peak is 1.9 times the fortnight's mean.
	for i, want := range []float64{1_400_000.0 / 3600, 140_000.0 / 3600, 1.9 * 1_400_000 / (14 * 86400)} {
		if math.Abs(rules[i].Peak/want-1) > 0.001 {
			t.Errorf("%s peaks at %v, want %v", rules[i].Name, rules[i].Peak, want)
		}
	}
	if math.Round(rules[0].LongestWait) != 14_000-3600 || rules[1].LongestWait != 0 {
		t.Errorf("the waits are %v and %v", rules[0].LongestWait, rules[1].LongestWait)
	}
}

func TestBadOptionsAndCancelling(t *testing.T) {
	for want, spoil := range map[string]func(*Options){
		`no defence "wall"`: func(o *Options) { o.Without = Defences{"wall"} },
		"capacity must":     func(o *Options) { o.Server.Capacity = 0 },
		"admit must":        func(o *Options) { o.Admit.Period = time.Second },
		"night must":        func(o *Options) { o.Night = 100 * time.Hour },
	} {
		o := small()
		spoil(&o)
		if _, err := Run(t.Context(), o); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	ctx, cancel := context.WithCancel(t.Context())
	o := small()
	o.Progress = func(float64) { cancel() }
	if _, err := Run(ctx, o); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
