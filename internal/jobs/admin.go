package jobs

import (
	"io"
	"net/http"

	"github.com/weir/weir/internal/admin"
	"github.com/weir/weir/internal/jobs/step"
)

var reportCall = admin.Call{Pattern: "GET /api/jobs", Role: admin.Viewer}

// Route adds the calls of operators and consumers.
func (s *Service) Route(api *admin.API) {
	const step = "/api/forms/{form}/steps/{step}"
	api.Handle(reportCall, admin.Reply(s.serveReport))
	api.Handle(admin.Call{Pattern: "GET " + step + "/failures"}, admin.Reply(s.serveFailures))
	api.Handle(admin.Call{Pattern: "POST " + step + "/retry", Action: "retry/retried the step {step} of {form}"},
		admin.Reply(s.serveRetry))
	// Consumers' outcomes are no operator's doing, and would drown the rest of the audit log.
	api.Handle(admin.Call{Pattern: "POST /api/outcomes/{id}", Unrecorded: true}, admin.Reply(s.serveOutcome))
}

// RouteIdle answers for a node whose forms have nothing for workers to do.
func RouteIdle(api *admin.API) {
	noWork := func(*http.Request) (Report, error) { return Report{Forms: []FormReport{}}, nil }
	api.Handle(reportCall, admin.Reply(noWork))
}

func (s *Service) serveReport(r *http.Request) (Report, error) { return s.Report(r.Context()) }

func (s *Service) serveRetry(r *http.Request) (map[string]int64, error) {
	count, err := s.Retry(r.Context(), r.PathValue("form"), r.PathValue("step"), r.URL.Query().Get("id"))
	return map[string]int64{"retried": count}, err
}

type failureList struct {
	Failures []Failure `json:"failures"`
	Next     int64     `json:"next,omitempty"`
}

func (s *Service) serveFailures(r *http.Request) (list failureList, err error) {
	after, err := admin.After(r)
	if err != nil {
		return list, err
	}
	list.Failures, list.Next, err = s.Failures(r.Context(), r.PathValue("form"), r.PathValue("step"), after)
	return list, err
}

func (s *Service) serveOutcome(r *http.Request) (map[string]bool, error) {
	body, _ := io.ReadAll(r.Body) // a body cut short is no verdict
	verdict, err := step.ReadVerdict(body)
	if err != nil {
		return nil, admin.Mistake("%w", err)
	}
	applied, err := s.Decide(r.Context(), r.PathValue("id"), verdict)
	return map[string]bool{"applied": applied}, err
}
