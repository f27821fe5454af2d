package main

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/weir/weir"
	"github.com/weir/weir/e2e"
)

// anySuccess stands for any 2xx.
const anySuccess = 0

const sharedSecret = "a-secret-that-only-this-benchmark-has"

var asBrowser = []string{"Accept", "text/html"}

// A site is the built binary, in a folder of its own and in front of an origin.
type site struct {
	*bench
	*e2e.Weir
	// names fill in the {names} of admin calls.
	names  map[string]string
	token  string
	config string
}

func (b *bench) newSite(config string) *site {
	origin := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	b.Cleanup(origin.Close)
	config = "upstream: " + origin.URL + "\ntrusted_proxies: [127.0.0.1]\nsecret: " + sharedSecret + "\n" +
		strings.ReplaceAll(config, "ORIGIN", origin.URL)
	return &site{b, e2e.NewWeir(b, config), map[string]string{"form": "housing", "room": "launch"}, e2e.AdminToken, config}
}

func (s *site) start(grows growth) {
	s.command(grows, "check", "")
	s.once(grows, "weir serve", func() { s.Restart(s) })
	s.noteCalls()
}

func (s *site) noteCalls() {
	for _, pattern := range s.call("GET /api/calls", "").Array() {
		s.offered[pattern.Str] = true
	}
}

func (s *site) run(args string) string {
	command := exec.Command(e2e.WeirBinary(s), strings.Fields(args)...)
	command.Dir = s.Dir
	output, err := command.CombinedOutput()
	if err != nil {
		s.Fatalf("weir %s: %v\n%s", args, err, output)
	}
	return string(output)
}

func (s *site) command(grows growth, name, args string) {
	s.time(grows, "weir "+name, func() { s.run(name + " " + args) })
	s.timed["weir "+strings.Fields(name)[0]] = true
}

func (s *site) commandOnce(grows growth, name, args string) {
	s.once(grows, "weir "+name, func() { s.run(name + " " + args) })
	s.timed["weir "+strings.Fields(name)[0]] = true
}

func withHeader(request *http.Request, pairs []string) *http.Request {
	for i := 0; i < len(pairs); i += 2 {
		request.Header.Set(pairs[i], pairs[i+1])
	}
	return request
}

// Replies are left compressed, so that the time is Weir's.
var transport = &http.Transport{MaxIdleConnsPerHost: 64, DisableCompression: true}

// send ends the program unless the reply has this status. header is pairs of a name and a value.
func (s *site) send(status int, method, url, body string, header ...string) (string, http.Header) {
	reply, err := transport.RoundTrip(withHeader(weir.Must(http.NewRequest(method, url, strings.NewReader(body))), header))
	s.Check(err)
	defer reply.Body.Close()
	text := weir.Must(io.ReadAll(reply.Body))
	if reply.StatusCode != status && (status != anySuccess || reply.StatusCode/100 != 2) {
		s.Fatalf("%s %.200s: %s %.500s", method, url, reply.Status, text)
	}
	return string(text), reply.Header
}

func (s *site) get(grows growth, name string, status int, path string, header ...string) {
	s.time(grows, name, func() { s.send(status, http.MethodGet, s.URL+path, "", header...) })
}

func (s *site) post(grows growth, name string, status int, path string, body func() string, header ...string) {
	s.time(grows, name, func() { s.send(status, http.MethodPost, s.URL+path, body(), header...) })
}

var placeholder = regexp.MustCompile(`\{\w+\}`)

// call makes an admin call, written as /api/calls lists it.
func (s *site) call(pattern, body string) gjson.Result {
	method, path, _ := strings.Cut(placeholder.ReplaceAllStringFunc(pattern, func(name string) string {
		return s.names[strings.Trim(name, "{}")]
	}), " ")
	text, _ := s.send(anySuccess, method, s.AdminURL+path, body, "Authorization", "Bearer "+s.token)
	return gjson.Parse(text)
}

func (s *site) admin(grows growth, pattern, body string) {
	name, _, _ := strings.Cut(pattern, "?")
	s.time(grows, name, func() { s.call(pattern, body) })
}

// adminAs times one of several uses of a call.
func (s *site) adminAs(grows growth, use, pattern, body string) {
	name, _, _ := strings.Cut(pattern, "?")
	s.time(grows, name+", "+use, func() { s.call(pattern, body) })
	s.timed[name] = true
}

// adminOnEach times a call once for each of the values of one of its {names}.
func (s *site) adminOnEach(grows growth, pattern, body, name string, values []string) {
	s.best(grows, pattern, func(turn int) {
		s.names[name] = values[turn]
		s.call(pattern, body)
	})
}

func (s *site) dataDir() string { return filepath.Join(s.Dir, "weir-data") }

func (s *site) adminOnce(grows growth, pattern, body string) (reply gjson.Result) {
	s.once(grows, pattern, func() { reply = s.call(pattern, body) })
	return reply
}
