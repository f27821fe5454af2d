package rehearse

import (
	"bufio"
	"bytes"
	"io"
	"net"
	"net/http"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/loadtest/crowd"
	"github.com/weir/weir/internal/testenv"
	"github.com/weir/weir/internal/yamlfile"
)

// Whatever a scenario says, each of its requests is one request. Nothing is sent.
func FuzzScenario(f *testing.F) {
	f.Add(`requests: [{method: post, path: "/a b/{person}?q=é", headers: {X-User: "u{person}"}, ` +
		`body: "GET / HTTP/1.1\r\n\r\n"}, {path: //b}]`)
	f.Add("people: 1,000\ncurve: {weights: [1, 0]}\n" +
		"clients: Header\nclient_header: forwarded\nheaders: {Host: a, Cookie: b}")
	dir, site := f.TempDir(), weir.Must(readTarget("127.0.0.1:1/apply", ""))
	f.Fuzz(func(t *testing.T, scenario string) {
		o := Options{Scenario: Usual(time.Minute)}
		document, err := yamlfile.Read(testenv.WriteFile(t, dir, "scenario.yaml", scenario))
		if err != nil || yamlfile.Decode(document, &o.Scenario) != nil || o.validate() != nil {
			return
		}
		sc := weir.Must(newScript(&o, site, nil))
		for page, asked := range o.Requests {
			j := &job{Request: crowd.Request{Person: 7, Page: uint8(page)}}
			written := sc.append(nil, sc.next(new([]byte), j), j)
			reader := bufio.NewReader(bytes.NewReader(written))
			request, err := http.ReadRequest(reader)
			if err != nil {
				continue // a server would refuse it too, as for a bad escape in the path
			}
			body, _ := io.ReadAll(request.Body)
			rest, _ := io.ReadAll(reader)
			want := strings.ReplaceAll(asked.Body, placeholder, "7")
			if len(rest) > 0 || request.URL.Host != "" || string(body) != want {
				t.Errorf("it would send %q", written)
			}
		}
	})
}

// With no owner named, only loopback passes. No name is looked up.
func FuzzTarget(f *testing.F) {
	for _, seed := range []string{
		"127.0.0.1:8080/apply", "https://[::1]", "LocalHost",
		"127.0.0.1@site.invalid", "site.invalid#@127.0.0.1", "127.0.0.1.invalid",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		site, err := readTarget(text, "")
		if err != nil {
			return
		}
		host, _, _ := net.SplitHostPort(net.JoinHostPort(site.Hostname(), "1"))
		if address, _ := netip.ParseAddr(host); !address.IsLoopback() && strings.ToLower(host) != "localhost" {
			t.Errorf("%q passed as %s", text, host)
		}
	})
}

// No reply can make a person wait for ever, or not at all.
func FuzzReplies(f *testing.F) {
	f.Add(uint8(crowd.Page), 503, "5", "weir_room_a=x; Path=/",
		`<div id="room" data-standing='{"room":"a","state":"waiting","position":3,"line":1,"place":9}'>`)
	f.Add(uint8(crowd.Poll), 503, "4294967295", "", `{"code":"room","room":"a/b","state":"waiting","position":5000}`)
	f.Add(uint8(crowd.Watch), 200, "", "", `{"state":"waiting","line":1,"serving":9,"called":20,"speed":{"later":1e-300}}`)
	f.Add(uint8(crowd.Submit), 202, "", "", `{"reference":"7K3M-9QXD-B42T"}`)
	f.Fuzz(func(t *testing.T, step uint8, status int, retryAfter, cookie, body string) {
		j := job{Request: crowd.Request{Step: crowd.Step(step) % (crowd.Submit + 1)}, wallet: wallet{line: 1, place: 5000}}
		header := http.Header{"Retry-After": {retryAfter}, "Set-Cookie": {cookie}}
		reply := response{Response: &http.Response{StatusCode: status, Header: header}, body: []byte(body)}
		keepTicket(&j, reply)
		got := judge(&j, reply)
		waits := got.Verdict == crowd.Wait || got.Verdict == crowd.Far
		if got.After < 0 || got.After > crowd.MaxTime || (waits && got.After == 0) ||
			(got.reference != "" && status >= http.StatusBadRequest) {
			t.Errorf("%+v", got)
		}
		j.peek()
	})
}
