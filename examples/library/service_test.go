package main

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestWordsAreMeteredAndCounted(t *testing.T) {
	service := newService(nil)
	for _, step := range []struct {
		customer      string
		words, status int
		remaining     string
	}{
		{"trial", 3, http.StatusOK, "97"},
		{"trial", 500, http.StatusOK, "0"},
		{"trial", 1, http.StatusTooManyRequests, "0"},
		{"staff", 20_000, http.StatusOK, ""},
	} {
		r := httptest.NewRequest(http.MethodPost, "/count", strings.NewReader(strings.Repeat("a ", step.words)))
		r.Header.Set("X-Customer", step.customer)
		w := httptest.NewRecorder()
		service.ServeHTTP(w, r)
		if w.Code != step.status || w.Result().Header.Get("RateLimit-Remaining") != step.remaining {
			t.Errorf("%+v: got %d %v", step, w.Code, w.Header())
		}
	}
	w := httptest.NewRecorder()
	service.ServeHTTP(w, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	for _, series := range []string{`{rule="words",verdict="passed"} 2`, `{rule="words",verdict="refused"} 1`} {
		if !strings.Contains(w.Body.String(), "limit_verdicts_total"+series) {
			t.Errorf("%s is not in\n%s", series, w.Body)
		}
	}
}
