package main

import (
	"fmt"
	"io"
	"log"
	"net/http"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/weir/weir"
	"github.com/weir/weir/httplimit"
)

const (
	wordsRule = "words"
	maxText   = 1 << 20
)

// contracts stands for a table of customers.
var contracts = map[string]weir.Limit{"acme": weir.PerHour(10_000), "staff": httplimit.NoLimit}

// customerOf stands for the service's sign-in. A real one would not believe a header.
func customerOf(r *http.Request) string { return r.Header.Get("X-Customer") }

func newService(store weir.Store) http.Handler {
	// The labels are few. A key must never be one: it is personal, and there is no bound on keys.
	verdicts := prometheus.NewCounterVec(
		prometheus.CounterOpts{Name: "limit_verdicts_total", Help: "Requests, by what a rule did with them."},
		[]string{"rule", "verdict"},
	)
	metrics := prometheus.NewRegistry()
	metrics.MustRegister(verdicts)

	limits := weir.Must(httplimit.New(httplimit.Config{
		Store:     store,
		InContext: true,
		Rules: []httplimit.Rule{{
			Name:     wordsRule,
			Key:      httplimit.ByFunc("customer", customerOf),
			Limit:    weir.PerHour(100),
			LimitFor: func(r *http.Request) weir.Limit { return contracts[customerOf(r)] },
			Cost:     10,
			Observe:  func(e httplimit.Event) { verdicts.WithLabelValues(wordsRule, e.Verdict.String()).Inc() },
		}},
	}))

	mux := http.NewServeMux()
	mux.Handle("POST /count", limits.Wrap(http.HandlerFunc(countWords)))
	mux.Handle("GET /metrics", promhttp.HandlerFor(metrics, promhttp.HandlerOpts{}))
	return mux
}

func countWords(w http.ResponseWriter, r *http.Request) {
	text, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxText))
	if err != nil {
		http.Error(w, "the text is too long, or was cut short", http.StatusBadRequest)
		return
	}
	words := len(strings.Fields(string(text)))
	if err := httplimit.Settle(r.Context(), wordsRule, int64(words)); err != nil {
		log.Println(err)
	}
	fmt.Fprintln(w, words)
}
