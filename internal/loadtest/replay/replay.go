package replay

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/rules"
	"github.com/weir/weir/internal/stage"
)

const (
	resultsPerBatch = 4096
	// maxOpenLogs bounds the memory for reading logs side by side. A load balancer writes hundreds a day.
	maxOpenLogs = 32
	// pipePatience lets a pipe hold the odd long request, logged under the time at which it began.
	pipePatience = 2
)

// Run replays the logs through the same engine that serves. Logs that prove to be out of
// order are read again and sorted, or refused if they cannot be read twice.
func Run(config rules.Config, maxKeys int, logs []Log) (*Report, error) {
	if len(logs) > maxOpenLogs {
		return playSorted(config, maxKeys, logs)
	}
	rewind, canRewind := markStarts(logs)
	if !canRewind {
		return playLogs(config, maxKeys, logs, pipePatience)
	}
	report, err := playLogs(config, maxKeys, logs, 0)
	if _, disordered := errors.AsType[disorderError](err); !disordered {
		return report, err
	}
	if err := rewind(); err != nil {
		return nil, err
	}
	return playSorted(config, maxKeys, logs)
}

func playSorted(config rules.Config, maxKeys int, logs []Log) (*Report, error) {
	s, err := newSorter(runBytes)
	if err != nil {
		return nil, err
	}
	defer s.close()
	if err := s.sort(logs); err != nil {
		return nil, err
	}
	report, err := playLogs(config, maxKeys, s.runs, 0)
	if err != nil {
		return nil, err
	}
	report.Unreadable = s.unreadable
	return report, nil
}

func playLogs(config rules.Config, maxKeys int, logs []Log, patience int) (*Report, error) {
	p := &player{report: &Report{}}
	var tallies []*tally
	config.Rules = slices.Clone(config.Rules)
	for i, rule := range config.Rules {
		tallies = append(tallies, newTally(rule))
		// A rule that cannot be judged must not refuse lines that the others would count.
		config.Rules[i].Shadow = rule.Shadow || rule.CountReply != nil
	}
	clock := func() time.Time { return time.UnixMicro(p.now) }
	config.Store = weir.NewMemory(weir.MemoryOptions{MaxKeys: maxKeys, Clock: clock})
	engine, err := rules.New(config)
	if err != nil {
		return nil, err
	}
	p.engine = engine
	p.request.Context = context.Background()
	p.tell = func(rule int, event rules.Event) {
		p.results = append(p.results, result{
			rule: rule, at: p.now, status: p.status,
			verdict: event.Verdict, key: event.Key, plan: event.Plan, cost: event.Cost,
		})
	}
	var sources []*source
	for _, log := range logs {
		s, err := openSource(log, &p.report.Unreadable)
		if err != nil {
			return nil, err
		}
		sources = append(sources, s)
	}

	// Tallying takes as long as reading and deciding, so it gets a core of its own.
	decided, spare := make(chan []result, 2), make(chan []result, 4)
	for range cap(spare) {
		spare <- nil
	}
	go func() {
		defer close(decided)
		err = (&orderer{patience: patience, play: func(e *entry) {
			p.play(e)
			if len(p.results) >= resultsPerBatch {
				decided <- p.results
				p.results = <-spare
			}
		}}).merge(sources)
		decided <- p.results
	}()
	for results := range decided {
		for i := range results {
			tallies[results[i].rule].add(&results[i])
		}
		select {
		case spare <- results[:0]:
		default:
		}
	}
	if err != nil {
		return nil, err
	}
	p.report.To = time.UnixMicro(p.now).UTC()
	for _, t := range tallies {
		p.report.Rules = append(p.report.Rules, t.report()...)
	}
	return p.report, nil
}

type player struct {
	engine  *rules.Engine
	results []result
	tell    func(int, rules.Event)
	report  *Report

	// These describe the line being played, and are reused for each.
	now     int64
	status  int
	request stage.Request
	url     url.URL
}

func (p *player) play(e *entry) {
	p.report.Requests++
	if p.report.Requests == 1 {
		p.report.From = time.UnixMicro(e.at).UTC()
	}
	if e.at < p.now {
		p.report.Late++
	}
	p.now = max(p.now, e.at)
	p.status = e.status

	r := &p.request
	r.Method = e.method
	r.Host = e.host
	r.RemoteAddr = e.addr
	r.URL = &p.url
	p.url.Path, p.url.RawQuery, _ = strings.Cut(e.target, "?")
	if e.target[0] != '/' || strings.IndexByte(p.url.Path, '%') >= 0 {
		if parsed, err := url.ParseRequestURI(e.target); err == nil {
			r.URL = parsed
		}
	}
	r.Header.Reset()
	values := [3]string{e.referer, e.agent, e.forwardedFor}
	for i, name := range [3]string{"Referer", "User-Agent", "X-Forwarded-For"} {
		if values[i] != "" {
			r.Header.Add(name, values[i])
		}
	}
	for i := 0; i < len(e.headers); i += 2 {
		r.Header.Add(e.headers[i], e.headers[i+1])
	}
	// A log seldom has the headers that mark a preflight, which nearly every OPTIONS is.
	if e.method == http.MethodOptions {
		r.Header.Set("Origin", "null")
		r.Header.Set("Access-Control-Request-Method", http.MethodPost)
	}
	if !p.engine.Replay(r, e.status, p.tell) {
		p.report.Refused++
	}
}
