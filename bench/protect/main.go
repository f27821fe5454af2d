// Command protect compares "protect: true" with nothing, a hand-tuned nginx and Netflix's algorithms,
// before four origins that fail in different ways. It takes about seven minutes.
package main

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/weir/weir/bench/internal/rig"
)

var (
	caseNames   = flag.String("cases", "overload,halving,flood,bursts,speed", "the cases to run")
	originNames = flag.String("origins", "fragile,cpu,postgres,mixed", "the origins to run them on")
	frontNames  = flag.String("fronts", "weir,nginx,vegas,gradient2,nothing", "what to put in front")
	everything  = flag.Bool("all", false, "run every front in every case on the cpu origin too, for four minutes more")
)

func main() {
	flag.Parse()
	rig.Main(func(r *rig.Run) {
		chosenKinds := choose(r, *originNames, kinds, func(k kind) string { return k.name })
		chosenFronts := choose(r, *frontNames, fronts, func(f front) string { return f.name })
		cases := choose(r, *caseNames, append(scenarios, scenario{name: "speed"}), func(s scenario) string { return s.name })
		var profiles []profile
		for _, s := range cases {
			if s.run == nil {
				r.Scope(func() { speed(r) })
				continue
			}
			if profiles == nil {
				profiles = measureProfiles(r, chosenKinds)
			}
			printTable(s, profiles, chosenFronts, runScenario(r, s, profiles, chosenFronts))
		}
	})
}

func choose[Item any](r *rig.Run, names string, all []Item, nameOf func(Item) string) (chosen []Item) {
	for name := range strings.SplitSeq(names, ",") {
		i := slices.IndexFunc(all, func(item Item) bool { return nameOf(item) == name })
		if i < 0 {
			r.Fatalf("there is no %q; see -help", name)
		}
		chosen = append(chosen, all[i])
	}
	return chosen
}

func measureProfiles(r *rig.Run, chosen []kind) []profile {
	if slices.ContainsFunc(chosen, func(k kind) bool { return k.name == "postgres" }) {
		startDatabase(r)
	}
	profiles := make([]profile, len(chosen))
	r.Scope(func() {
		var all sync.WaitGroup
		for i, k := range chosen {
			all.Go(func() { profiles[i] = measureProfile(r, k) })
		}
		all.Wait()
	})
	rig.Header("origin", "best, a second", "when halved", "idle p99")
	for _, p := range profiles {
		rig.Row(p.name, fmt.Sprintf("%.1f", p.best), fmt.Sprintf("%.1f", p.halvedBest),
			fmt.Sprintf("%d ms", p.idleP99.Milliseconds()))
	}
	return profiles
}

// A pairing is a front before an origin, and its figures once it has run.
type pairing struct {
	profile profile
	front   front
	figures []float64
}

// runScenario runs origins that only wait side by side, and any that computes by itself.
func runScenario(r *rig.Run, s scenario, profiles []profile, chosen []front) (all []*pairing) {
	batches := map[string][]*pairing{}
	for _, p := range profiles {
		for _, f := range chosen {
			batch := ""
			switch {
			case p.usesCPU && !s.isHeavy && !*everything && f.name != "weir" && f.name != "nginx":
				continue
			case p.usesCPU:
				batch = p.name + f.name
			case s.isHeavy:
				batch = p.name
			}
			pair := &pairing{profile: p, front: f}
			all = append(all, pair)
			batches[batch] = append(batches[batch], pair)
		}
	}
	for _, batch := range batches {
		r.Scope(func() { runBatch(r, s, batch) })
	}
	return all
}

func runBatch(r *rig.Run, s scenario, batch []*pairing) {
	trials := make([]trial, len(batch))
	for i, pair := range batch {
		site := pair.profile.start(r)
		trials[i] = trial{pair.profile, site, pair.front.start(r, site.url, pair.profile.best)}
	}
	var running sync.WaitGroup
	for i, pair := range batch {
		running.Go(func() { pair.figures = s.run(trials[i]) })
	}
	running.Wait()
}

func printTable(s scenario, profiles []profile, chosen []front, pairs []*pairing) {
	columns := []string{"case", "origin"}
	for _, f := range chosen {
		columns = append(columns, f.name)
	}
	rig.Header(append(columns, "target", "met")...)
	for i, target := range s.targets {
		for _, p := range profiles {
			figures := map[string]float64{}
			for _, pair := range pairs {
				if pair.profile.name == p.name {
					figures[pair.front.name] = pair.figures[i]
				}
			}
			rig.Row(slices.Concat([]string{target.what, p.name}, target.cells(figures, chosen))...)
		}
	}
}

func (t target) cells(figures map[string]float64, chosen []front) (cells []string) {
	for _, f := range chosen {
		cell := "–"
		if figure, found := figures[f.name]; found {
			cell = t.format(figure)
		}
		cells = append(cells, cell)
	}
	_, hasWeir := figures["weir"]
	_, hasNginx := figures["nginx"]
	if !hasWeir || !hasNginx && strings.Contains(t.wanted, "nginx") {
		return append(cells, t.wanted, "–")
	}
	return append(cells, t.wanted, yesOrNo(t.isMet(figures)))
}

func percent(share float64) string { return fmt.Sprintf("%.1f%%", 100*share) }

func yesOrNo(isMet bool) string {
	if isMet {
		return "yes"
	}
	return "no"
}
