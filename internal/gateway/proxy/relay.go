package proxy

import (
	"cmp"
	"errors"
	"io"
	"net/http"
	"strings"
	"sync"

	"github.com/weir/weir/internal/gateway/http1"
)

const maxInterimReplies = 16

var (
	errOddStatus   = errors.New("the upstream sent a status that does not answer the request")
	errManyInterim = errors.New("the upstream sent too many interim replies")
)

// An answer is an upstream's final reply, whichever parser has read it.
type answer struct {
	status  int
	headers []http1.Header
	length  int64 // -1 if unknown
	body    io.ReadCloser
	// response is nil unless net/http has read the reply. Its trailers are known once the body has ended.
	response *http.Response
}

func (a *answer) setResponse(response *http.Response) {
	a.status = response.StatusCode
	a.headers = http1.AppendMap(a.headers[:0], response.Header)
	a.length = response.ContentLength
	a.body = response.Body
	a.response = response
}

func (a *answer) trailers() http.Header {
	if a.response == nil {
		return nil
	}
	return a.response.Trailer
}

func (a *answer) isStream() bool {
	for _, header := range a.headers {
		if header.Name == "Content-Type" && strings.HasPrefix(header.Value, "text/event-stream") {
			return true
		}
	}
	return a.length < 0
}

// An interimRelay passes on 1xx replies.
type interimRelay struct {
	client Client // nil if it is to get none
	seen   int
}

func (f *forward) interimRelay() interimRelay {
	// net/http sends its own 100 when the body is first read, and nothing else may write meanwhile.
	if f.r.IsHTTP10 || expectsContinue(f.r) {
		return interimRelay{}
	}
	return interimRelay{client: f.client}
}

func (i *interimRelay) pass(status int, header http.Header) error {
	i.seen++
	if i.seen > maxInterimReplies {
		return errManyInterim
	}
	if i.client != nil && status != http.StatusContinue {
		i.client.WriteInterim(status, withoutHopHeaders(http1.AppendMap(nil, header)))
	}
	return nil
}

// relay passes on the final reply.
func (f *forward) relay() error {
	answer := &f.answer
	defer answer.body.Close()
	answer.headers = withoutHopHeaders(answer.headers)
	for name := range answer.trailers() {
		answer.headers = append(answer.headers, http1.Header{Name: "Trailer", Value: name})
	}
	f.client.WriteHeader(answer.status, answer.headers, answer.length)
	if f.metered != nil {
		f.awaitCost()
	}
	if answer.body != http.NoBody && f.copyBody() != nil {
		if answer.response == nil || !isGRPCReply(answer.response) {
			return errBrokenOff
		}
		f.client.WriteTrailers(grpcUnavailable)
		return nil
	}
	if trailers := answer.trailers(); len(trailers) > 0 {
		f.client.WriteTrailers(http1.AppendMap(nil, trailers))
	}
	if f.clientFailed {
		return errBrokenOff
	}
	return nil
}

// A reply gets a large buffer only if it needs one, as thousands of quiet streams may each hold theirs.
const (
	smallBuffer = 4 << 10
	largeBuffer = 64 << 10
	// A body that is too long for a large buffer, but fits in this one, is spared a second read and write.
	wholeBuffer = 128 << 10
)

var (
	smallBuffers = sync.Pool{New: func() any { return new([smallBuffer]byte) }}
	largeBuffers = sync.Pool{New: func() any { return new([largeBuffer]byte) }}
	wholeBuffers = sync.Pool{New: func() any { return new([wholeBuffer]byte) }}
)

// copyBody sends what it has of a stream before it waits for more.
func (f *forward) copyBody() error {
	body := f.answer.body
	conn, knowsWhenItWaits := body.(*upstreamConn)
	if knowsWhenItWaits && conn.holdsWholeBody() {
		return conn.writeWholeBody(f.client)
	}
	flushEachTime := f.answer.isStream()
	if knowsWhenItWaits && flushEachTime {
		conn.flushBeforeWait = f.client
		flushEachTime = false
	}
	step := func(buffer []byte) (int, error) {
		if flushEachTime {
			f.client.Flush()
		}
		n, err := body.Read(buffer)
		if n == 0 { // HTTP/2 refuses even an empty write after a status that allows no body
			return 0, err
		}
		return n, cmp.Or(f.write(buffer[:n]), err)
	}
	var err error
	if f.answer.length <= smallBuffer {
		small := smallBuffers.Get().(*[smallBuffer]byte)
		for n := 0; err == nil && n < smallBuffer; {
			n, err = step(small[:])
		}
		smallBuffers.Put(small)
	}
	finishWith := func(buffer []byte) {
		for err == nil {
			_, err = step(buffer)
		}
	}
	switch {
	case err != nil:
	case f.answer.length > largeBuffer && f.answer.length <= wholeBuffer:
		whole := wholeBuffers.Get().(*[wholeBuffer]byte)
		finishWith(whole[:])
		wholeBuffers.Put(whole)
	default:
		large := largeBuffers.Get().(*[largeBuffer]byte)
		finishWith(large[:])
		largeBuffers.Put(large)
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}
