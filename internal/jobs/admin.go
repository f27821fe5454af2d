package jobs

import (
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strconv"

	"github.com/weir/weir/internal/admin"
	"github.com/weir/weir/internal/jobs/step"
	"github.com/weir/weir/internal/problem"
)

var errBadCursor = errors.New(`"after" must be the "next" of an earlier reply`)

// Route adds the calls of operators and consumers.
func (s *Service) Route(api *admin.API) {
	route(s, api, "GET /api/jobs", func(r *http.Request) (Report, error) { return s.Report(r.Context()) })
	route(s, api, "GET /api/forms/{form}/steps/{step}/failures", s.serveFailures)
	route(s, api, "POST /api/forms/{form}/steps/{step}/retry", func(r *http.Request) (map[string]int64, error) {
		count, err := s.Retry(r.Context(), r.PathValue("form"), r.PathValue("step"), r.URL.Query().Get("id"))
		return map[string]int64{"retried": count}, err
	})
	route(s, api, "POST /api/outcomes/{id}", s.serveOutcome)
}

// RouteIdle answers for a node whose forms have nothing for workers to do.
func RouteIdle(api *admin.API) {
	route(nil, api, "GET /api/jobs", func(*http.Request) (Report, error) { return Report{Forms: []FormReport{}}, nil })
}

type failureList struct {
	Failures []Failure `json:"failures"`
	Next     int64     `json:"next,omitempty"`
}

func (s *Service) serveFailures(r *http.Request) (list failureList, err error) {
	after, err := strconv.ParseInt(cmp.Or(r.URL.Query().Get("after"), "0"), 10, 64)
	if err != nil {
		return list, errBadCursor
	}
	list.Failures, list.Next, err = s.Failures(r.Context(), r.PathValue("form"), r.PathValue("step"), after)
	return list, err
}

func (s *Service) serveOutcome(r *http.Request) (map[string]bool, error) {
	body, _ := io.ReadAll(r.Body) // a body cut short is no verdict
	verdict, err := step.ReadVerdict(body)
	if err != nil {
		return nil, err
	}
	applied, err := s.Decide(r.Context(), r.PathValue("id"), verdict)
	return map[string]bool{"applied": applied}, err
}

var statuses = map[error]int{
	ErrNoSuchForm: http.StatusNotFound, ErrNoSuchStep: http.StatusNotFound, ErrNotAwaited: http.StatusConflict,
	ErrBadID: http.StatusBadRequest, errBadCursor: http.StatusBadRequest, step.ErrNoVerdict: http.StatusBadRequest,
}

func route[Reply any](s *Service, api *admin.API, pattern string, call func(*http.Request) (Reply, error)) {
	api.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		reply, err := call(r)
		if err == nil {
			w.Header().Set("Content-Type", "application/json")
			_ = json.NewEncoder(w).Encode(reply) // fails only if the client has left
			return
		}
		for mistake, status := range statuses {
			if errors.Is(err, mistake) {
				problem.Write(w, r, status, err.Error())
				return
			}
		}
		s.logOutage("the job queue's storage failed", err)
		w.Header().Set("Retry-After", "1")
		problem.Write(w, r, http.StatusServiceUnavailable, "the database failed; Weir's log has the cause")
	})
}
