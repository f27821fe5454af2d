package admin

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"strconv"

	"github.com/weir/weir/internal/web/reply"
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

// NotFound returns a 404.
func NotFound(text string) error { return Error{http.StatusNotFound, errors.New(text)} }

// JSON makes a handler of a call that takes a body and returns one. A missing body is the zero value.
func JSON[In, Out any](call func(*http.Request, In) (Out, error)) http.HandlerFunc {
	return Reply(func(r *http.Request) (out Out, err error) {
		in, err := readBody[In](r)
		if err != nil {
			return out, err
		}
		return call(r, in)
	})
}

// Created gives a handler made by JSON or Reply the status 201 when it succeeds.
func Created(handler http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) { handler(createdWriter{w}, r) }
}

type createdWriter struct{ http.ResponseWriter }

func (w createdWriter) WriteHeader(status int) {
	if status == http.StatusOK {
		status = http.StatusCreated
	}
	w.ResponseWriter.WriteHeader(status)
}

// Reply is JSON for a call that reads its own body, or none.
func Reply[Out any](call func(*http.Request) (Out, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		out, err := call(r)
		if err != nil {
			Fail(w, r, err)
			return
		}
		reply.JSON(w, r, http.StatusOK, out)
	}
}

// Fail answers with an error. One that is not an Error is an outage.
func Fail(w http.ResponseWriter, r *http.Request, err error) {
	failure := Error{Status: http.StatusServiceUnavailable}
	if !errors.As(err, &failure) {
		w.Header().Set("Retry-After", "1")
	}
	reply.Write(w, r, failure.Status, err.Error())
}

// After returns where a page of a list starts.
func After(r *http.Request) (int64, error) {
	after, err := strconv.ParseInt(cmp.Or(r.URL.Query().Get("after"), "0"), 10, 64)
	if err != nil {
		return 0, Mistake(`"after" must be the "next" of an earlier reply`)
	}
	return after, nil
}

// Nothing is the body of a call that has none.
type Nothing struct{}
