package dashboard

import (
	"net/http"
	"time"

	"github.com/weir/weir/internal/admin"
	"github.com/weir/weir/internal/loadtest/report"
	"github.com/weir/weir/internal/loadtest/simulate"
)

// maxSimulated bounds the memory that a simulation takes from a serving node.
const maxSimulated = 2_000_000

// simulating lets one simulation run at a time.
var simulating = make(chan struct{}, 1)

type night struct {
	People   int               `json:"people"`
	Capacity float64           `json:"capacity"`
	Defences simulate.Defences `json:"defences"`
}

type simulation struct {
	Headline string   `json:"headline"`
	Warnings []string `json:"warnings,omitempty"`
	// Notes say why a switch changes nothing.
	Notes    []string  `json:"notes,omitempty"`
	Sections []section `json:"sections"`
}

type section struct {
	Title   string     `json:"title"`
	Columns []string   `json:"columns,omitempty"`
	Rows    [][]string `json:"rows,omitempty"`
	Charts  []plot     `json:"charts,omitempty"`
	Notes   []string   `json:"notes,omitempty"`
}

type plot struct {
	Title   string   `json:"title"`
	Stacked bool     `json:"stacked"`
	Top     float64  `json:"top"`
	Labels  []string `json:"labels"`
	Lines   []line   `json:"lines"`
}

type line struct {
	Name   string      `json:"name"`
	Tone   report.Tone `json:"tone"`
	Values []float64   `json:"values"`
}

func simulateNight(r *http.Request, n night) (simulation, error) {
	options := simulate.Usual(simulate.UsualOver)
	options.People = n.People
	options.Server.Capacity = n.Capacity
	options.With = n.Defences
	if n.People < 1 || n.People > maxSimulated {
		return simulation{}, admin.Mistake("people must be from 1 to 2,000,000; for more, use weir simulate")
	}
	select {
	case simulating <- struct{}{}:
		defer func() { <-simulating }()
	case <-r.Context().Done():
		return simulation{}, r.Context().Err()
	}
	result, err := simulate.Run(r.Context(), options)
	if err != nil {
		return simulation{}, admin.Mistake("%w", err)
	}
	document := result.Document()
	s := simulation{Headline: document.Headline, Warnings: document.Warnings, Notes: result.Notes}
	for _, part := range document.Sections {
		converted := section{Title: part.Title, Columns: part.Columns, Rows: part.Rows, Notes: part.Notes}
		for _, chart := range part.Charts {
			converted.Charts = append(converted.Charts, plotOf(chart))
		}
		s.Sections = append(s.Sections, converted)
	}
	return s, nil
}

func plotOf(chart report.Chart) plot {
	p := plot{Title: chart.Title, Stacked: chart.Stacked, Top: chart.Top}
	for _, l := range chart.Lines {
		p.Lines = append(p.Lines, line{l.Name, l.Tone, l.Values})
	}
	for i := range chart.Lines[0].Values {
		p.Labels = append(p.Labels, chart.Label(time.Duration(i)*chart.Step))
	}
	return p
}
