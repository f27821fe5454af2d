package jobs

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/admin"
	"github.com/weir/weir/internal/database/databasetest"
	"github.com/weir/weir/internal/form/field"
	"github.com/weir/weir/internal/form/registry"
	"github.com/weir/weir/internal/jobs/sms"
	"github.com/weir/weir/internal/jobs/step"
	"github.com/weir/weir/internal/testenv"
	"github.com/weir/weir/internal/web/language"
)

var housing = registry.Form{Name: "housing", Proof: []int{1}, Fields: []field.Field{
	{Name: "id", Type: field.Digits}, {Name: "phone", Type: field.Phone},
}}

// A node is one process's worth of the queue, with an SMS gateway of its own.
type node struct {
	*Service
	t        *testing.T
	register *registry.Register
	inbox    list[string]
}

type list[T any] struct {
	mu    sync.Mutex
	items []T
}

func (l *list[T]) add(item T) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.items = append(l.items, item)
}

func (l *list[T]) all() []T {
	l.mu.Lock()
	defer l.mu.Unlock()
	return append([]T(nil), l.items...)
}

var unhurried = Pace{Concurrency: 4, Timeout: time.Minute}

func check(name string, decide func(step.Delivery) (step.Verdict, error)) Step {
	run := func(_ context.Context, d step.Delivery) (step.Verdict, error) { return decide(d) }
	return Step{Name: name, Pace: unhurried, Attempts: 25, Check: run}
}

func passing(name string, seen *list[string]) Step {
	return check(name, func(d step.Delivery) (step.Verdict, error) {
		seen.add(d.ID)
		return step.Verdict{}, nil
	})
}

func text(name, words string, onRejection bool) Step {
	message := &Text{To: "phone", Words: language.Text{"": words}}
	if onRejection {
		message.When = registry.Rejected
	}
	return Step{Name: name, Pace: unhurried, Attempts: 25, Text: message}
}

func open(t *testing.T, at databasetest.Location, steps ...Step) *node {
	db, log := at.Open(t), slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: slog.LevelWarn}))
	store := registry.New(db, registry.Options{Patience: time.Minute})
	n := &node{t: t, register: weir.Must(store.Open(t.Context(), housing))}
	gateway := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		n.inbox.add(r.FormValue("text"))
	}))
	t.Cleanup(gateway.Close)
	key := make([]byte, 32)
	outbox := sms.NewOutbox(sms.Options{
		DB: db, Budget: sms.Budget{Daily: 1000}, Concurrency: unhurried.Concurrency, Keys: [][]byte{key},
		HasWorker: true, Patience: time.Minute, Log: log,
	})
	n.Service = weir.Must(Open(t.Context(), Options{
		DB: db, Forms: []Form{{Register: n.register, Steps: steps}},
		Log: log, Metrics: prometheus.NewRegistry(), Drain: time.Minute,
		SMS: &SMS{
			Gateway: sms.HTTP{Method: "GET", URL: gateway.URL + "?text={text}"}.Gateway(), Pace: unhurried,
			Regions: sms.Regions{"DZ"}, Outbox: outbox, Codes: sms.NewCodes(outbox, sms.Regions{"DZ"}, key),
			Languages: language.Builtin(),
		},
	}))
	return n
}

// start works until the test ends, or until stop is called.
func (n *node) start() (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { n.Run(ctx) })
	stop = func() { cancel(); running.Wait() }
	n.t.Cleanup(stop)
	return stop
}

func (n *node) submit(id int, phone string) string {
	submission := registry.Submission{Values: []string{fmt.Sprint(id), phone}, Language: "en"}
	return weir.Must(n.register.Submit(submission, time.Now())).Reference
}

const mobile = "+213550123456"

func (n *node) await(reference string, status registry.Status) (receipt registry.Receipt) {
	n.t.Helper()
	testenv.Eventually(n.t, reference+" is "+string(status), func() bool {
		receipt, _ = n.register.Receipt(reference)
		return receipt.Status == status
	})
	return receipt
}

func (n *node) report() FormReport { return weir.Must(n.Report(n.t.Context())).Forms[0] }

func (n *node) awaitIdle() {
	n.t.Helper()
	testenv.Eventually(n.t, "no job is left", func() bool {
		var jobs int
		count := `SELECT count(*) FROM river_job`
		return n.report().Backlog == 0 && n.DB.Reader.QueryRow(count).Scan(&jobs) == nil && jobs == 0
	})
}

// call fails unless the admin API's reply has this status and holds each of the texts.
func (n *node) call(method, path, body string, status int, texts ...string) string {
	n.t.Helper()
	api, reply := &admin.API{}, httptest.NewRecorder()
	n.Route(api)
	api.ServeHTTP(reply, httptest.NewRequest(method, path, strings.NewReader(body)))
	for _, text := range append(texts, "") {
		if reply.Code != status || !strings.Contains(reply.Body.String(), text) {
			n.t.Fatalf("%s %s: got %d %s; want %d with %q", method, path, reply.Code, reply.Body, status, text)
		}
	}
	return reply.Body.String()
}

func equal[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}
