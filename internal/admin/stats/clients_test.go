package stats

import (
	"math"
	"math/rand/v2"
	"strconv"
	"testing"
	"time"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/rules"
)

func event(key string, remaining int64) rules.Event {
	e := rules.Event{Key: key, Decision: weir.Decision{Limit: 100, Remaining: max(remaining, 0)}}
	if remaining < 0 {
		e.Verdict = rules.Refused
	}
	return e
}

func TestHeavyClientsShowThroughAFloodOfOneOffs(t *testing.T) {
	start := time.Now()
	clients := NewClients(start)
	observe := clients.Observer("api")
	for i := range 300_000 {
		observe(event(strconv.Itoa(i), 99))
		if i%100 == 0 {
			observe(event("flooder", -1))
		} else if i%301 == 0 {
			observe(event("busy", 10))
		}
	}
	heavy, byRule := clients.Read(start.Add(heavyWindow))
	if string(heavy[0].Key) != "flooder" || heavy[0].RefusedPerSecond > 600 ||
		heavy[0].PerSecond < 590 || string(heavy[1].Key) != "busy" {
		t.Errorf("%+v", heavy[:2])
	}
	distinct := byRule["api"]
	if math.Abs(float64(distinct.All.Count())/300_000-1) > 0.1 ||
		distinct.Near.Count() != 2 || distinct.Over.Count() != 1 {
		t.Errorf("all %d, near %d, over %d", distinct.All.Count(), distinct.Near.Count(), distinct.Over.Count())
	}
	clients.Read(start.Add(distinctWindow))
	if heavy, byRule = clients.Read(start.Add(2 * distinctWindow)); len(heavy)+len(byRule) > 0 {
		t.Errorf("a minute later: %v, %v", heavy, byRule)
	}
}

func TestOneRulesClientsDoNotHideAnothers(t *testing.T) {
	heavy := []Heavy{{Rule: "quiet", PerSecond: 1}}
	for range 2 * heavyShown {
		heavy = append(heavy, Heavy{Rule: "busy", PerSecond: 100})
	}
	if shown := heaviest(heavy); shown[len(shown)-1].Rule != "quiet" {
		t.Errorf("%+v", shown)
	}
}

func TestFleetCountsEachThingOnce(t *testing.T) {
	now := time.Now()
	reports := map[string]receivedReport{}
	for i, name := range []string{"a", "b", "silent"} {
		clients := NewClients(now.Add(-heavyWindow))
		for n := range 40 {
			clients.Observer("api")(event(strconv.Itoa(n/10+2*i), 50))
		}
		point := Point{Rates: map[string]float64{"passed": 5, "room_admitted_total": 7}}
		r := receivedReport{report{Point: point}, now.Add(-time.Duration(i) * 4 * time.Second)}
		r.Heavy, r.Distinct = clients.Read(now)
		reports[name] = r
	}
	view := join(reports, now)
	rates := view.Points[0].Rates
	if rates["passed"] != 10 || rates["room_admitted_total"] != 7 || !view.Nodes[2].Silent ||
		view.Distinct["api"].All.Count() != 6 || len(view.Heavy) != 6 || view.Heavy[0].PerSecond != 4 {
		t.Errorf("%+v", view)
	}
}

func BenchmarkObserver(b *testing.B) {
	events := make([]rules.Event, 10_000)
	for i := range events {
		events[i] = event(strconv.Itoa(i), 99)
	}
	observe := NewClients(time.Now()).Observer("api")
	b.RunParallel(func(pb *testing.PB) {
		for i := rand.IntN(len(events)); pb.Next(); i++ {
			observe(events[i%len(events)])
		}
	})
}
