package e2e

import (
	"cmp"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/weir/weir"
)

// A Reply is a response whose body has been read. If the exchange failed, its status is 0,
// and Err and Text say why.
type Reply struct {
	*http.Response
	Text string
	Err  error
}

// Get returns a part of a JSON body, by its gjson path.
func (r Reply) Get(path string) gjson.Result { return gjson.Get(r.Text, path) }

// Field is Get as a string.
func (r Reply) Field(path string) string { return r.Get(path).String() }

func (r Reply) String() string { return fmt.Sprintf("%d %v %s", r.StatusCode, r.Header, r.Text) }

// Want ends the test on another status, and fails it unless the body contains the texts.
func (r Reply) Want(t testing.TB, status int, texts ...string) Reply {
	t.Helper()
	if r.StatusCode != status {
		t.Fatalf("got %d, want %d: %s", r.StatusCode, status, r.Text)
	}
	Contains(t, r.Text, texts...)
	return r
}

// Do sends a request and reads its reply.
func Do(client *http.Client, request *http.Request) Reply {
	response, err := client.Do(request)
	if err != nil {
		return failed(err)
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err != nil {
		return failed(err)
	}
	return Reply{Response: response, Text: string(text)}
}

func failed(err error) Reply { return Reply{Response: &http.Response{}, Text: err.Error(), Err: err} }

// SendBy sends a request. headers are names and values in turn.
func SendBy(client *http.Client, method, url, body string, headers ...string) Reply {
	request := weir.Must(http.NewRequest(method, url, strings.NewReader(body)))
	for i := 0; i < len(headers); i += 2 {
		request.Header.Add(headers[i], headers[i+1])
	}
	request.Host = cmp.Or(request.Header.Get("Host"), request.Host)
	return Do(client, request)
}

var pooled = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 64}}

// Send is SendBy with a client that keeps its connections and follows redirects.
func Send(method, url, body string, headers ...string) Reply {
	return SendBy(pooled, method, url, body, headers...)
}

// Get is Send for a GET.
func Get(url string, headers ...string) Reply { return Send(http.MethodGet, url, "", headers...) }

var unpooled = &http.Client{
	Transport:     &http.Transport{DisableKeepAlives: true},
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

// MustSend ends the test unless there is a reply. It follows no redirect, and opens
// a new connection, so the server may have been replaced since the last call.
func MustSend(t testing.TB, method, url, body string, headers ...string) Reply {
	t.Helper()
	reply := SendBy(unpooled, method, url, body, headers...)
	if reply.Err != nil {
		t.Fatal(reply.Err)
	}
	return reply
}

// ClientAt sends from one of the loopback addresses.
func ClientAt(t testing.TB, addr string) *http.Client {
	dialer := &net.Dialer{LocalAddr: &net.TCPAddr{IP: net.ParseIP(addr)}}
	transport := &http.Transport{DialContext: dialer.DialContext, MaxIdleConnsPerHost: 64}
	t.Cleanup(transport.CloseIdleConnections)
	return &http.Client{Transport: transport, Timeout: time.Minute}
}

// Statuses calls next count times, and returns a text like "200 200 429".
func Statuses(count int, next func() Reply) string {
	codes := make([]int, count)
	for i := range codes {
		codes[i] = next().StatusCode
	}
	return strings.Trim(fmt.Sprint(codes), "[]")
}
