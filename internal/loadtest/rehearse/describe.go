package rehearse

import (
	"fmt"
	"slices"

	"github.com/weir/weir/internal/form"
	"github.com/weir/weir/internal/loadtest/crowd"
	"github.com/weir/weir/internal/loadtest/report"
)

// method says how the crowd was sent.
func (r *Result) method(o *Options, sc *script) (lines []string) {
	addf := func(format string, args ...any) { lines = append(lines, fmt.Sprintf(format, args...)) }
	if r.Form == "" {
		addf("Each person made plain requests (%d), and waited in any room on the way. "+
			"No form was sent: that needs a form at the URL, and the admin token.", len(sc.pages))
	} else {
		addf("Each person opened the page and sent the form %s, with made-up answers.", r.Form)
	}
	if r.Mode == AsPhones {
		addf("Each had a phone, with its own connection, cookies and cache. It lost the connection when it slept, "+
			"or when %s newer ones were idle. Handshakes used X25519.", report.Count(o.IdleConnections))
		addf("%s mistyped an answer, and a code. %s of the bots solved challenges and hoarded tickets.",
			report.Percent(o.Mistype), report.Percent(o.Hoarders))
	} else {
		addf("This was a light rehearsal: everyone shared one pool of HTTP/1.1 connections.")
	}
	if o.Link > 0 {
		addf("Each round trip took %s longer.", report.Span(o.Link))
	}
	switch r.Clients {
	case ByHeader:
		addf("People were distinct clients through the %s header, which the site must trust from this machine.",
			o.ClientHeader)
	case BySource:
		addf("People were distinct clients through loopback source addresses.")
	case AsOne:
		addf("Everyone came from this machine's one address, so a limit per address counted them as one client.")
	}
	if len(o.Nodes) > 0 {
		addf("Requests went to %d nodes in turn, passing over any that could not be reached.", len(o.Nodes)+1)
	}
	g := r.Generator
	switch {
	case g.Solutions > 0 && sc.searches:
		each := g.SearchSeconds / float64(g.Solutions)
		addf("%s challenges were solved here, in %s each.", report.Count(g.Solutions), report.Seconds(each))
	case g.Solutions > 0:
		addf("%s challenges were issued and verified in full, but came solved: the phones' search was left out.",
			report.Count(g.Solutions))
	}
	return lines
}

func (r *Result) warnf(format string, args ...any) {
	r.Warnings = append(r.Warnings, fmt.Sprintf(format, args...))
}

func (r *Result) failf(format string, args ...any) {
	r.Failures = append(r.Failures, fmt.Sprintf(format, args...))
}

func (r *Result) warn(o *Options, rehearsal *form.Rehearsal) {
	if o.NoAdmin != "" {
		r.warnf("%s", o.NoAdmin)
	}
	g := r.Generator
	if g.Late*100 > g.Sent {
		cause := "it was short of CPU"
		if g.FoundPoolFull*2 > g.Late {
			cause = fmt.Sprintf("all %s connections were in use", report.Count(o.Connections))
		}
		share := report.Percent(float64(g.Late) / float64(g.Sent))
		r.warnf("The generator fell behind from %s on, as %s: %s of requests left over %s late, the latest by %s. "+
			"The times include that delay, and the site had less load than planned.",
			report.Seconds(g.BehindFrom), cause, share, report.Span(lateAfter), report.Seconds(g.Lag.Max))
	}
	if g.OutOfSockets > 0 {
		r.warnf("%s requests failed because %s. Lower connections and idle_connections, or raise ulimit -n.",
			report.Count(g.OutOfSockets), ownFault)
	}
	if g.SearchSeconds > r.Seconds/2 {
		r.warnf("Solving challenges took most of the generator's time, and held people up. " +
			"Lower the challenge's difficulty for the rehearsal.")
	}
	if !r.Places.Kept() {
		r.warnOfPlaces()
	}
	if rehearsal != nil {
		r.warnOfBacklog(rehearsal)
	}
	if r.Unfinished > 0 {
		r.warnf("The run ended with %s people still trying, or yet to arrive.", report.Count(r.Unfinished))
	}
}

func (r *Result) warnOfPlaces() {
	cause := "Unless the room was reset or lost its storage, its session or hold is too short for them."
	if r.Generator.Behind {
		cause = "The generator may have kept them away for longer than the room's session or hold: " +
			"rehearse again with a smaller crowd, or from a machine of its own."
	}
	r.warnf("People did not all keep their places, from %s on. %s", report.Seconds(r.Places.WrongFrom), cause)
}

func (r *Result) warnOfBacklog(rehearsal *form.Rehearsal) {
	followed := report.Seconds(r.FollowedUntil)
	if waiting := r.Codes.outstanding(); waiting > 0 {
		warning := fmt.Sprintf("%s people still had no code after %s.", report.Count(waiting), followed)
		if sent := r.Codes.Prompt + r.Codes.Confirmed; sent > 0 {
			more := float64(waiting) * r.FollowedUntil / float64(sent)
			warning += fmt.Sprintf(" At that pace the last would wait %s more.", report.Seconds(more))
		}
		r.warnf("%s", warning)
	}
	if r.Codes.Stuck > 0 {
		r.failf("%s people could not confirm their reference with its code.", report.Count(r.Codes.Stuck))
	}
	if rehearsal.Verify != "" && r.People > rehearsal.DailyBudget {
		r.warnf("sms.daily_budget is %s, so a real crowd of this size would wait days for its codes.",
			report.Count(rehearsal.DailyBudget))
	}
	if r.Checking > 0 {
		r.warnf("%s registrations were still being checked after %s.", report.Count(r.Checking), followed)
	}
}

func (r *Result) stagesSection() report.Section {
	section := report.Section{
		Title:   "The narrowest stage was " + r.Stages[0].Name,
		Columns: []string{"Stage", "Held each person up for"},
	}
	for _, each := range r.Stages {
		section.Rows = append(section.Rows, []string{each.Name, report.Seconds(each.Seconds)})
	}
	return section
}

func (r *Result) resultsSection() report.Section {
	section := report.Section{
		Title: "Results", Rows: r.Figures(crowd.Journey{Form: r.Form != ""}), Charts: r.Series.Charts(report.Span),
	}
	section.Addf("Latency of a request", "%v", r.Latency)
	if a := r.Audit; a != nil {
		rows := "kept"
		if a.Purged {
			rows = "purged"
		}
		section.Addf("Audit", "%s references, %s rows (%s): %s lost, %s duplicated, %s never acknowledged",
			report.Count(a.Acknowledged), report.Count(a.Stored), rows,
			report.Count(a.Lost), report.Count(a.Duplicated), report.Count(a.Unacknowledged))
	}
	if p := r.Places; p.Held > 0 {
		section.Addf("Places", "%s tickets: %s lost, %s sent back to wait, %s shared",
			report.Count(p.Held), report.Count(p.Lost), report.Count(p.SentBack), report.Count(p.Shared))
	}
	if c := r.Codes; c.Prompt+c.Late > 0 {
		section.Addf("Codes", "%s at the form; %s after the reference, of which %s were confirmed",
			report.Count(c.Prompt), report.Count(c.Late), report.Count(c.Confirmed))
	}
	if p := r.Phones; p != nil {
		section.Addf("Phones", "%s requests on %s connections (%s resumed, %s HTTP/2); %s mistakes; bots took %s tickets",
			report.Count(p.Requests), report.Count(p.Connections), report.Count(p.Resumed), report.Count(p.HTTP2),
			report.Count(p.Mistyped), report.Count(p.Hoarded))
	}
	g := r.Generator
	section.Addf("Generator", "%s steps, at most %s at once; 99%% left within %s of their time",
		report.Count(g.Sent), report.Count(g.Connections), report.Seconds(g.Lag.P99))
	return section
}

// Document returns the report.
func (r *Result) Document() report.Document {
	reached := "got a reference from"
	if r.Form == "" {
		reached = "were served by"
	}
	d := report.Document{
		Title: "Rehearsal",
		Headline: fmt.Sprintf("%s of %s people %s %s in %s.",
			report.Count(r.Served), report.Count(r.People), reached, r.URL, report.Seconds(r.Seconds)),
		Warnings: slices.Concat(r.Failures, r.Warnings),
		Sections: []report.Section{r.resultsSection()},
	}
	if len(r.Stages) > 0 {
		d.Sections = append(d.Sections, r.stagesSection())
	}
	if len(r.Causes) > 0 {
		causes := report.Section{Title: "Errors and refusals"}
		for _, cause := range r.Causes {
			causes.Rows = append(causes.Rows, []string{cause.Cause, report.Count(cause.Count)})
		}
		d.Sections = append(d.Sections, causes)
	}
	d.Sections = append(d.Sections, report.Section{Title: "Not exercised", Notes: r.NotExercised})
	notes := append(slices.Clone(r.Assumptions), crowd.FairnessNote)
	d.Sections = append(d.Sections, report.Section{Title: "The crowd and the method", Notes: notes})
	return d
}
