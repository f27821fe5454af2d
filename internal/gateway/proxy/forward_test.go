package proxy

import (
	"bufio"
	"bytes"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	"golang.org/x/net/http/httpguts"

	"github.com/weir/weir/internal/stage"
)

// Whatever net/http accepts from a client must reach the upstream as one request, with
// the same meaning, and with no say in who sent it.
func FuzzEncodedRequestIsTheSameRequest(f *testing.F) {
	f.Add([]byte("GET /a%2Fb?x=%zz HTTP/1.1\r\nHost: a\r\nConnection: x-forwarded-for, hop\r\n" +
		"Hop: 1\r\nX_Forwarded_For: b\r\nFolded: a\r\n b\r\n\r\n"))
	f.Add([]byte("POST http://b/é?# HTTP/1.0\r\nContent-Length: 5\r\nTransfer-Encoding: chunked\r\n" +
		"Connection: content-length\r\n\r\nGET /"))
	f.Add([]byte("GET //a|b%2F^{c}#\xa0 HTTP/1.1\r\nHost: a\r\n\r\n"))
	f.Fuzz(func(t *testing.T, wire []byte) {
		sent, err := http.ReadRequest(bufio.NewReader(bytes.NewReader(wire)))
		if err != nil {
			return
		}
		for name := range sent.Header {
			if !httpguts.ValidHeaderFieldName(name) {
				return
			}
		}
		sent.RemoteAddr = "192.0.2.1:1"
		forward := newForward(&Proxy{}, nil)
		defer forward.release()
		forward.setHTTP(nil, stage.View(sent))
		if !isForwardable(forward.r) || forward.streamed || forward.readBody() != nil {
			return
		}
		encoded := forward.encode(&upstream{url: url.URL{Host: "origin"}})
		reader := bufio.NewReader(bytes.NewReader(encoded))
		got, err := http.ReadRequest(reader)
		if err != nil {
			t.Fatalf("%q: %v", encoded, err)
		}
		if strings.Count(got.URL.RawPath, "%2F") != strings.Count(sent.URL.RawPath, "%2F") {
			t.Fatalf("%q became %q", sent.URL.RawPath, got.URL.RawPath)
		}
		body, _ := io.ReadAll(got.Body)
		rest, _ := io.ReadAll(reader)
		samePath := got.URL.Path == sent.URL.Path || sent.URL.Path == ""
		sameLine := got.Method == sent.Method && samePath && got.URL.RawQuery == sent.URL.RawQuery
		sameBody := bytes.Equal(body, forward.body) && len(rest) == 0
		namesPeer := slices.Equal(got.Header["X-Forwarded-For"], []string{"192.0.2.1"})
		if !sameLine || !sameBody || !namesPeer || got.Header["X_forwarded_for"] != nil {
			t.Fatalf("%q became %q", wire, encoded)
		}
	})
}
