package admin

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"

	"github.com/weir/weir/internal/problem"
)

// An Error is a failure to tell the operator of, with its status.
type Error struct {
	Status int
	Err    error
}

func (e Error) Error() string { return e.Err.Error() }

func (e Error) Unwrap() error { return e.Err }

// Mistake returns a 400.
func Mistake(format string, args ...any) error {
	return Error{http.StatusBadRequest, fmt.Errorf(format, args...)}
}

// JSON makes a handler of a call that takes a body and returns one. A missing body
// is the zero value, and an error that is not an Error is a 503.
func JSON[In, Out any](call func(*http.Request, In) (Out, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var in In
		decoder := json.NewDecoder(r.Body)
		decoder.DisallowUnknownFields()
		if err := decoder.Decode(&in); err != nil && !errors.Is(err, io.EOF) {
			problem.Write(w, r, http.StatusBadRequest, "the JSON body cannot be used: "+err.Error())
			return
		}
		out, err := call(r, in)
		if err != nil {
			failure := Error{Status: http.StatusServiceUnavailable}
			errors.As(err, &failure)
			problem.Write(w, r, failure.Status, err.Error())
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(out) // fails only if the client has left
	}
}

// Nothing is the body of a call that has none.
type Nothing struct{}
