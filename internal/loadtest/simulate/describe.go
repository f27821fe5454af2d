package simulate

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/weir/weir/internal/loadtest/crowd"
	"github.com/weir/weir/internal/loadtest/report"
)

func assumptions(o *Options, on Defences) []string {
	s := o.Server
	lines := append(o.Assumptions(o.journey(on)),
		fmt.Sprintf("The server does %s plain requests a second (%s at once), "+
			"keeps %s waiting and refuses the rest. It finishes requests whose senders have left.",
			report.Number(s.Capacity), report.Count(s.Workers), report.Count(s.Backlog)),
		fmt.Sprintf("With its backlog full it is %g times slower, "+
			"unless a pooler holds the database's connections steady.", s.Slowdown))
	if !o.Plain {
		lines = append(lines,
			fmt.Sprintf("In plain requests, the page costs %g (nothing on a CDN), storing a form %g, its checks %g, "+
				"and a resend %g with idempotency. Without that, a resend is stored again.",
				s.PageCost, s.StoreCost, s.ChecksCost, s.ResendCost),
			fmt.Sprintf("A queue moves the checks to workers on a second such machine, which do %s a second. "+
				"A challenge takes a phone %s.", report.Number(s.checksPerSecond()), report.Span(o.Solving)))
	}
	return append(lines,
		fmt.Sprintf("The limit is %v for each address. The limiter and the line are Weir's own code, "+
			"with a room's default settings. Weir, the CDN and the network never slow down.", o.Limit),
		fmt.Sprintf("The advised rate uses at most %s of the server. People far back read a cacheable document: "+
			"those reads are among the requests, but not in the charts.", report.Percent(safeLoad)),
		fmt.Sprintf("Over %d days, %s rush the opening when order matters, "+
			"and the rest come in their own time, mostly by day. "+
			"Staggering opens one day for each last digit of the ID. "+
			"In a lottery %s still rush, and %s wait for the last day.",
			days, report.Percent(o.Rules.Rush), report.Percent(o.Rules.LotteryRush), report.Percent(o.Rules.LastDay)),
		"None of this is measured. Give your own figures, and check them with weir rehearse.")
}

// Document returns the report.
func (r *Result) Document() report.Document {
	o := &r.options
	d := report.Document{
		Title: "Simulation",
		Headline: fmt.Sprintf("%s of %s people are served by %s",
			report.Count(r.Served), report.Count(r.People), o.Opens.After(o.Night)),
		Sections: []report.Section{r.adviceSection(), r.nightSection()},
	}
	if len(r.Others) > 0 {
		d.Headline += fmt.Sprintf(", against %s with no defence", report.Count(r.Others[0].Served))
	}
	d.Headline += "."
	if warning := r.failureWarning(); warning != "" {
		d.Warnings = append(d.Warnings, warning)
	}
	if len(r.Others) > 1 {
		d.Sections = append(d.Sections, r.eachSection())
	}
	label := o.Opens.After
	if o.Night < 10*time.Minute {
		label = report.Span
	}
	for _, night := range append([]Night{r.Night}, r.Others...) {
		d.Sections = append(d.Sections, report.Section{Title: night.Name, Charts: night.Series.Charts(label)})
	}
	notes := append(slices.Clone(r.Assumptions), crowd.FairnessNote)
	d.Sections = append(d.Sections, r.fortnightSection(), report.Section{Title: "Assumptions", Notes: notes})
	return d
}

func (r *Result) adviceSection() report.Section {
	a, o := r.Advice, &r.options
	section := report.Section{Title: "What to set"}
	if r.isTooSlow() {
		section.Addf("Admission rate", "none is safe, as the server is too slow for even one person at a time")
	} else {
		section.Addf("Admission rate", "admit: %s, for a server that does %s requests a second",
			a.Admit, report.Number(o.Server.Capacity))
	}
	if a.RoomCapacity > 0 {
		section.Addf("Room capacity", "capacity: %d; at most %s were inside at once",
			a.RoomCapacity, report.Count(r.MostInside))
	}
	section.Addf("The last person waits", "%s in a line that admits %s a second, if nobody gives up",
		report.Seconds(a.LongestWait), report.Number(a.InForce))
	section.Addf("For a wait under "+report.Span(o.Within), "the server needs a capacity of %s a second",
		report.Number(a.CapacityNeeded))
	return section
}

func (r *Result) figures(n *Night) [][]string {
	clock := func(seconds float64) string {
		if seconds == 0 {
			return "-"
		}
		return r.options.Opens.After(time.Duration(seconds*float64(time.Second))) + ", after " + report.Seconds(seconds)
	}
	rows := append(n.Figures(r.options.journey(n.Defences)),
		[]string{"Work done for nobody", report.Count(n.Wasted) + " requests"},
		[]string{"Last person served", clock(n.LastServed)})
	if r.options.Plain {
		return rows
	}
	return append(rows,
		[]string{"Duplicate rows", report.Count(n.Duplicated)},
		[]string{"Queued checks end", clock(n.ChecksEnd)})
}

func (r *Result) nightSection() report.Section {
	o := &r.options
	section := report.Section{
		Title:   fmt.Sprintf("The night, %s to %s", o.Opens.After(0), o.Opens.After(o.Night)),
		Columns: []string{"Figure", r.Name}, Rows: r.figures(&r.Night),
		Notes: append([]string{"Defences: " + r.Defences.String() + "."}, r.Notes...),
	}
	if len(r.Others) > 0 {
		section.Columns = append(section.Columns, r.Others[0].Name)
		for i, row := range r.figures(&r.Others[0]) {
			section.Rows[i] = append(section.Rows[i], row[1])
		}
	}
	return section
}

func (r *Result) eachSection() report.Section {
	section := report.Section{Title: "Each defence off in turn", Columns: []string{
		"Night", "Served", "Median wait", "Errors", "Fairness", "Duplicate rows", "Bots' requests served",
	}}
	for _, n := range append([]Night{r.Night}, r.Others[1:]...) {
		section.Rows = append(section.Rows, []string{
			n.Name, report.Percent(n.ShareServed), report.Seconds(n.Wait.Median), report.Count(n.Errors),
			fmt.Sprintf("%.2f", n.Fairness), report.Count(n.Duplicated), report.Count(n.BotsLetIn),
		})
	}
	return section
}

func (r *Result) fortnightSection() report.Section {
	section := report.Section{
		Title:   fmt.Sprintf("The same people over %d days", days),
		Columns: []string{"Rule", "Peak arrivals a second", "When", "Longest wait"},
	}
	highest := slices.MaxFunc(r.Fortnight, func(a, b Rule) int { return cmp.Compare(a.Peak, b.Peak) }).Peak
	label := func(at time.Duration) string { return fmt.Sprintf("%dd", at/day) }
	tones := []report.Tone{report.Bad, report.Warning, report.Good}
	for i, rule := range r.Fortnight {
		at := time.Duration(rule.PeakAt) * time.Second
		when := fmt.Sprintf("day %d, %s", 1+at/day, r.options.Opens.After(at))
		row := []string{rule.Name, report.Number(rule.Peak), when, report.Seconds(rule.LongestWait)}
		section.Rows = append(section.Rows, row)
		section.Charts = append(section.Charts, report.Chart{
			Title: "Arrivals a second: " + rule.Name, Step: time.Hour, Label: label, Top: highest,
			Lines: []report.Line{{Name: "the peak of each hour", Tone: tones[i], Values: rule.Hourly}},
		})
	}
	return section
}
