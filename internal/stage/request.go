package stage

import (
	"context"
	"net/http"
	"net/url"
	"time"
)

// A Request is what stages see of a request. Its fields mean what they do in http.Request.
// Stages keep its strings, as keys for example, so these must never point into a buffer
// that is used again.
type Request struct {
	// Context ends when the client leaves.
	Context       context.Context
	Method        string
	Host          string
	URL           *url.URL
	RemoteAddr    string
	Header        Header
	ContentLength int64
	IsTLS         bool
	IsHTTP10      bool

	// Time is when the request is decided. If it is zero, Now reads the clock.
	Time time.Time
	// HTTP is the request behind the view, for its body. It is nil unless net/http serves it.
	HTTP *http.Request

	Handed
}

// Handed is what a stage tells those that come after it.
type Handed struct {
	// Pass is set by the room that let the request in.
	Pass RoomPass
	// SpentProof is the ID of the proof of work that this request has already spent.
	SpentProof string
	// Unsealed means that a room has rebuilt the request from a submission that it held.
	Unsealed bool
	// ExcusedPreflight means that a room has let a CORS preflight by, so the limits must bound it.
	ExcusedPreflight bool
	// BadToken means that the request's token has failed verification, and has been counted as such.
	BadToken bool
	// AwaitsCost means that the reply has yet to say what the request cost. It is cleared if the header does.
	AwaitsCost bool
	// Client names who sent the request, if a key or a token has proved that.
	Client string
	// Priority orders the requests that wait for the upstream. Higher goes first.
	Priority int
	// Account and Plan are those of the request's API key, and Turn names its turn in a room.
	// The upstream is told of each, so they must be fit for a header.
	Account, Plan, Turn string
}

// A RoomPass says which of a room's visitors sent a request.
type RoomPass struct {
	Room string
	// Key names the ticket within the room. It stays the same from joining to leaving.
	Key string
	// Joined is when the ticket was given. It is zero if unknown, as for an invitation.
	Joined time.Time
}

// View returns a view of r, with whatever was handed to r's handler.
func View(r *http.Request) *Request {
	view := &Request{Handed: HandedTo(r)}
	view.SetHTTP(r)
	return view
}

// SetHTTP makes this a view of another request, which is then the one that goes on.
func (r *Request) SetHTTP(source *http.Request) {
	r.HTTP = source
	r.Context = source.Context()
	r.Method = source.Method
	r.Host = source.Host
	r.URL = source.URL
	r.RemoteAddr = source.RemoteAddr
	r.Header.mapped = source.Header
	r.ContentLength = source.ContentLength
	r.IsTLS = source.TLS != nil
	r.IsHTTP10 = !source.ProtoAtLeast(1, 1)
}

// Reset readies the view for another request, and keeps the header's memory.
func (r *Request) Reset() {
	r.Header.Reset()
	*r = Request{Header: r.Header}
}

// Now returns Time, and reads the clock only if a stage asks.
func (r *Request) Now() time.Time {
	if r.Time.IsZero() {
		r.Time = time.Now()
	}
	return r.Time
}

// CookiesNamed is http.Request.CookiesNamed.
func (r *Request) CookiesNamed(name string) []*http.Cookie {
	parser := http.Request{Header: http.Header{"Cookie": r.Header.Values("Cookie")}}
	return parser.CookiesNamed(name)
}

type handedKey struct{}

// HandedTo returns what the stages handed on, in a handler given to Outcome.Serve or Wrap.
func HandedTo(r *http.Request) Handed {
	handed, _ := r.Context().Value(handedKey{}).(Handed)
	return handed
}

// forHandler returns r.HTTP in the form that HandedTo reads.
func (r *Request) forHandler() *http.Request {
	if r.Handed == (Handed{}) {
		return r.HTTP
	}
	return r.HTTP.WithContext(context.WithValue(r.HTTP.Context(), handedKey{}, r.Handed))
}
