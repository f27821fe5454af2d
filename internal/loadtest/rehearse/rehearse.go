package rehearse

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/weir/weir/internal/form"
	"github.com/weir/weir/internal/loadtest/crowd"
	"github.com/weir/weir/internal/loadtest/report"
)

// A Result is what a rehearsal found.
type Result struct {
	URL string `json:"url"`
	// Form is the name of the form that people sent, or empty for plain requests.
	Form    string  `json:"form"`
	Mode    Mode    `json:"mode"`
	Clients Clients `json:"clients"`
	crowd.Summary
	// Lost and Duplicated are those of the Audit, which is nil if no form was sent
	// or if it could not be made.
	Lost       int    `json:"lost"`
	Duplicated int    `json:"duplicated"`
	Audit      *Audit `json:"audit"`
	Places     Places `json:"places"`
	// Phones is nil in a light rehearsal.
	Phones *Phones `json:"phones"`
	Codes  Codes   `json:"codes"`
	// Checking are the registrations whose steps had not ended at the second FollowedUntil.
	Checking      int     `json:"checking"`
	FollowedUntil float64 `json:"followed_until"`
	// Stages are where people were held up, with the narrowest first.
	Stages       []Stage   `json:"stages"`
	NotExercised []string  `json:"not_exercised"`
	Generator    Generator `json:"generator"`
	Assumptions  []string  `json:"assumptions"`
	Warnings     []string  `json:"warnings"`
	// Failures are the thresholds that were missed, and any fault in the audit.
	Failures []string `json:"failures"`
}

// Run rehearses. An error means that nobody was sent. If ctx ends, the crowd stops,
// and what it has done is still audited and reported.
func Run(ctx context.Context, o Options) (*Result, error) {
	if err := o.validate(); err != nil {
		return nil, err
	}
	t, err := readTarget(o.URL, o.OwnHost)
	if err != nil {
		return nil, err
	}
	nodes, err := o.locateNodes(ctx, t)
	if err != nil {
		return nil, err
	}
	if o.Clients, err = chooseClients(o.Clients, nodes); err != nil {
		return nil, err
	}
	rehearsal, err := o.findForm(ctx, t)
	if err != nil {
		return nil, err
	}
	sc, err := newScript(&o, t, rehearsal)
	if err != nil {
		return nil, err
	}
	// The query is left out, as it may hold a key.
	shown := t.Scheme + "://" + t.Host + t.EscapedPath()
	result := &Result{URL: shown, Mode: o.Mode, Clients: o.Clients, Warnings: []string{}, Failures: []string{}}
	journey := crowd.Journey{Pages: len(sc.pages)}
	if rehearsal != nil {
		result.Form = rehearsal.Form
		journey.Form = true
		journey.Challenge = rehearsal.Challenge
		if _, err := o.Admin.purge(ctx, rehearsal.Form); err != nil {
			return nil, fmt.Errorf("purge the last rehearsal: %w", err)
		}
	}
	g := newGenerator(&o.Scenario, journey, sc, t, nodes)
	result.send(ctx, &o, g, rehearsal)
	result.release(context.WithoutCancel(ctx), &o, &g.taken)
	result.Generator = g.summary()
	result.Places = g.usher.Places
	g.wallets = nil
	result.Assumptions = append(o.Assumptions(journey), result.method(&o, sc)...)
	result.NotExercised = result.notExercised(&o, sc, rehearsal)
	result.warn(&o, rehearsal)
	if ctx.Err() != nil {
		result.failf("The rehearsal was interrupted.")
	}
	if rehearsal != nil {
		result.audit(context.WithoutCancel(ctx), &o, g.ledger)
	}
	result.check(o.Thresholds)
	return result, nil
}

// locateNodes connects to none until all are known to be the operator's.
func (o *Options) locateNodes(ctx context.Context, site target) ([]endpoint, error) {
	targets := []target{site}
	for _, address := range o.Nodes {
		if !strings.Contains(address, "://") {
			address = site.Scheme + "://" + address
		}
		node, err := readTarget(address, o.OwnHost)
		if err != nil {
			return nil, fmt.Errorf("--node: %w", err)
		}
		targets = append(targets, node)
	}
	nodes := make([]endpoint, len(targets))
	for i, t := range targets {
		var err error
		if nodes[i], err = locate(ctx, t, site.Hostname(), o.Roots); err != nil {
			return nil, err
		}
	}
	return nodes, nil
}

func chooseClients(wanted Clients, nodes []endpoint) (Clients, error) {
	isRemote := func(e endpoint) bool { return !e.address.Addr().Is4() || !e.address.Addr().IsLoopback() }
	// Other systems answer only at the loopback addresses that were set up one by one.
	canBind := runtime.GOOS == "linux" && !slices.ContainsFunc(nodes, isRemote)
	switch {
	case wanted == BySource && !canBind:
		return "", errors.New("source addresses need Linux and a site at 127.0.0.1; " +
			"use --clients header, and list this machine in trusted_proxies")
	case wanted != "":
		return wanted, nil
	case canBind:
		return BySource, nil
	}
	return AsOne, nil
}

// findForm returns nil if people will make plain requests.
func (o *Options) findForm(ctx context.Context, t target) (*form.Rehearsal, error) {
	if o.Admin.URL == "" {
		return nil, nil
	}
	life := min(o.timeLimit()+o.FollowUp, crowd.MaxTime) + time.Minute
	rehearsal, err := o.Admin.start(ctx, t.Path, life, o.Mode == AsPhones)
	if errors.Is(err, errNoForm) {
		return nil, nil
	}
	return &rehearsal, err
}

func (r *Result) audit(ctx context.Context, o *Options, l *ledger) {
	eachRow := func(visit func(reference, subject string)) error { return o.Admin.eachRow(ctx, r.Form, visit) }
	if o.Real != nil {
		eachRow = o.Real.EachRow
	}
	if err := eachRow(l.addRow); err != nil {
		r.failf("The audit could not be made: %v.", err)
		return
	}
	r.Audit = new(l.audit())
	r.Lost, r.Duplicated = r.Audit.Lost, r.Audit.Duplicated
	if r.Lost+r.Duplicated > 0 {
		r.failf("The audit found %s lost and %s duplicated. The rows are kept for you to look at.",
			report.Count(r.Lost), report.Count(r.Duplicated))
		return
	}
	if o.Keep || o.Real != nil {
		return
	}
	_, err := o.Admin.purge(ctx, r.Form)
	r.Audit.Purged = err == nil
	if err != nil {
		r.warnf("The rehearsed rows could not be purged: %v. Try again with --purge.", err)
	}
}

func (r *Result) check(t Thresholds) {
	const missed = "%s was %s, and the threshold is %s."
	if r.ShareServed < float64(t.MinServed) {
		r.failf(missed, "The share served", report.Percent(r.ShareServed), report.Percent(t.MinServed))
	}
	if share := float64(r.Errors) / float64(max(r.Requests, 1)); share > float64(t.MaxErrors) {
		r.failf(missed, "The share of errors", fmt.Sprintf("%.2g%%", 100*share), report.Percent(t.MaxErrors))
	}
	if r.Fairness < float64(t.MinFairness) {
		r.failf(missed, "Order fairness", fmt.Sprintf("%.3f", r.Fairness), fmt.Sprint(t.MinFairness))
	}
	const wait = "The 99th percentile of the time to be served"
	if t.MaxWait > 0 && r.Served == 0 {
		r.failf(missed, wait, "endless", report.Span(t.MaxWait))
	}
	if t.MaxWait > 0 && r.TimeToReference.P99 > t.MaxWait.Seconds() {
		r.failf(missed, wait, report.Seconds(r.TimeToReference.P99), report.Span(t.MaxWait))
	}
}
