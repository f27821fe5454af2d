package rehearse

import (
	"cmp"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/weir/weir/internal/loadtest/crowd"
	"github.com/weir/weir/internal/yamlfile"
)

const (
	maxConnections = 60_000
	// mostPhones is the largest crowd that gets phones unless it asks.
	mostPhones    = 400_000
	usualCarriers = 200
)

// A Mode says how closely a rehearsal copies people's devices.
type Mode string

// The modes.
const (
	// AsPhones gives each person a connection, cookies and a cache, and takes them through codes and steps.
	AsPhones Mode = "phones"
	// Light has everyone share a pool of connections, and makes only the journey's own requests.
	Light Mode = "light"
)

// A Scenario is what a file or flags can say about a rehearsal.
type Scenario struct {
	crowd.Plan
	// With `phones`, each person has a connection, cookies and a cache, and goes through codes and steps. With `light`,
	// all share a pool of connections. Default: as phones, but light above 400,000 people or with `requests`.
	Mode Mode `yaml:"mode"`
	// Added to each round trip of a phone. Default: `0`.
	Link time.Duration `yaml:"link"`
	// Phones beyond these lose their connection between requests. Keep it under `ulimit -n`. Default: `15000`.
	IdleConnections int `yaml:"idle_connections"`
	// How long late codes and checks are waited for, once the crowd has left. Default: as long as `over`, and at least
	// a minute.
	FollowUp time.Duration `yaml:"follow_up"`
	// What each person asks for, in order, up to 100. `{person}` in a path, header or body becomes the person's number.
	// Default: the URL's page.
	Requests []Request `yaml:"requests"`
	// Sent with every request.
	Headers map[string]string `yaml:"headers"`
	// Requests under way at once, for each node. Against a slow site, set it above the site's own backlog.
	// Default: `1024`.
	Connections int `yaml:"connections"`
	// How people appear distinct: named in a `header` that the site trusts, from a `source` address in 127.0.0.0/8, or
	// all as `one`. Default: the first that can work.
	Clients Clients `yaml:"clients"`
	// The header for `clients: header`. Default: `X-Forwarded-For`.
	ClientHeader string `yaml:"client_header"`
	// Ends the run, after at most 48h. Ctrl-C also stops the crowd, and still audits and reports. Default: when the
	// most patient would have left.
	TimeLimit time.Duration `yaml:"time_limit"`
	// Searches for each solution here, as a phone does. Otherwise Weir hands a rehearsal solved challenges, and still
	// issues and verifies each in full. Plain requests always search. Default: `false`.
	Solve bool `yaml:"solve"`
	// What fails the rehearsal. A failed audit always does.
	Thresholds Thresholds `yaml:"thresholds"`
}

// A Request is a plain one. "{person}" in its path, headers or body becomes the person's number.
type Request struct {
	// The method. Default: a GET.
	Method string `yaml:"method"`
	// The path, on the URL's host. Default: the URL's.
	Path string `yaml:"path"`
	// Sent with this request.
	Headers map[string]string `yaml:"headers"`
	// The body.
	Body string `yaml:"body"`
}

// Clients says how people appear as distinct clients.
type Clients string

// The ways.
const (
	// ByHeader names each in a header that the site must trust.
	ByHeader Clients = "header"
	// BySource connects from an address of their own in 127.0.0.0/8.
	BySource Clients = "source"
	// AsOne leaves them all at this machine's address.
	AsOne Clients = "one"
)

// Options are a Scenario and where to run it.
type Options struct {
	Scenario
	URL string
	// Nodes are the addresses of the site's other nodes, which take turns with that in URL.
	Nodes []string
	// OwnHost is the operator's word that hosts other than loopback, separated by commas, are theirs.
	OwnHost string
	// Admin lets people send the form at URL, if there is one. Without it they only open the page.
	Admin Admin
	// RoomAdmin, if set, is used in Admin's place to give the crowd's places in rooms back.
	RoomAdmin Admin
	// NoAdmin, if set, warns that there is a form and says why it was not sent.
	NoAdmin string
	// Keep leaves the rehearsed rows in the database.
	Keep bool
	// Real, if set, makes the registrations real. It is for a site that will be thrown away, and has no flag.
	Real *Real
	// Roots verify the site's certificate. Nil means the system's.
	Roots *x509.CertPool
	// Progress, if set, is called a few times a second.
	Progress func(crowd.Progress)
}

// Real is the view of real registrations that the admin API gives of rehearsed ones.
type Real struct {
	// EachRow lists them for the audit.
	EachRow func(visit func(reference, subject string)) error
	// Messages, which may be nil, carries what the SMS gateway is asked to send.
	Messages <-chan Message
	// Checking, which may be nil, counts those whose steps have not ended.
	Checking func() (int, error)
}

// A Message is an SMS.
type Message struct{ To, Text string }

// Usual returns the defaults for a crowd that arrives over a span.
func Usual(over time.Duration) Scenario {
	return Scenario{
		Plan: crowd.Usual(over), Connections: 1024, IdleConnections: 15_000, FollowUp: max(over, time.Minute),
		ClientHeader: "X-Forwarded-For",
		Thresholds:   Thresholds{MaxErrors: 1},
	}
}

func (s *Scenario) timeLimit() time.Duration {
	longest := s.Over + (s.GiveUp+s.Typing+time.Duration(len(s.Requests)+3)*s.Patience)*3/2
	return cmp.Or(s.TimeLimit, min(longest, crowd.MaxTime))
}

func (s *Scenario) validate() error {
	s.Clients = Clients(strings.ToLower(string(s.Clients)))
	s.Mode = s.ChosenMode()
	if s.Mode == AsPhones && s.PerAddress == 1 {
		s.Carriers = cmp.Or(s.Carriers, usualCarriers)
	}
	switch {
	case s.Mode != AsPhones && s.Mode != Light:
		return fmt.Errorf("mode is %q; use phones or light", s.Mode)
	case s.Mode == Light && s.Link > 0:
		return errors.New("link slows each person's own connection, so it needs mode: phones")
	case s.IdleConnections < 1 || s.IdleConnections > crowd.MaxPeople:
		return errors.New("idle_connections must be from 1 to 20,000,000")
	case s.Connections < 1 || s.Connections > maxConnections:
		return errors.New("connections must be from 1 to 60,000")
	case !slices.Contains([]Clients{"", ByHeader, BySource, AsOne}, s.Clients):
		return fmt.Errorf("clients is %q; use header, source or one", s.Clients)
	case !httpguts.ValidHeaderFieldName(s.ClientHeader):
		return fmt.Errorf("client_header: %q is not the name of a header", s.ClientHeader)
	case len(s.Requests) > crowd.MaxPages:
		return fmt.Errorf("a person can make at most %d requests", crowd.MaxPages)
	}
	for i, request := range s.Requests {
		if err := request.validate(); err != nil {
			return fmt.Errorf("request %d: %w", i+1, err)
		}
	}
	return cmp.Or(s.Validate(), validateHeaders(s.Headers), crowd.CheckSpan("time_limit", s.TimeLimit, 0),
		crowd.CheckSpan("link", s.Link, 0), crowd.CheckSpan("follow_up", s.FollowUp, 0))
}

// ChosenMode takes a list of requests for the clients of an API, which are no phones.
func (s *Scenario) ChosenMode() Mode {
	switch {
	case s.Mode != "":
		return Mode(strings.ToLower(string(s.Mode)))
	case s.Link == 0 && (s.Requests != nil || s.Size() > mostPhones):
		return Light
	default:
		return AsPhones
	}
}

func (r *Request) validate() error {
	if r.Method != "" && !httpguts.ValidHeaderFieldName(r.Method) {
		return fmt.Errorf("%q is not a method", r.Method)
	}
	if r.Path != "" && !strings.HasPrefix(r.Path, "/") {
		return fmt.Errorf("the path %q must start with /; every request goes to the URL's host", r.Path)
	}
	return validateHeaders(r.Headers)
}

func validateHeaders(headers map[string]string) error {
	for name, value := range headers {
		if !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value) {
			return fmt.Errorf("the header %q has a character that HTTP does not allow", name)
		}
		if slices.Contains([]string{"Content-Length", "Transfer-Encoding"}, http.CanonicalHeaderKey(name)) {
			return fmt.Errorf("leave out the header %s, which is set from the body", name)
		}
	}
	return nil
}

// A target is a URL that may be sent a crowd.
type target struct {
	*url.URL
	loopback bool
}

// readTarget looks up no name: only what is loopback on its face needs no owner.
func readTarget(text, ownHost string) (target, error) {
	parsed, err := ParseURL(text)
	if err != nil {
		return target{}, err
	}
	host := parsed.Hostname()
	t := target{parsed, IsLoopback(host)}
	owned := func(own string) bool { return strings.EqualFold(strings.Trim(own, "[] "), host) }
	if !t.loopback && !slices.ContainsFunc(strings.Split(ownHost, ","), owned) {
		return t, fmt.Errorf("%s is not this machine, and a rehearsal can bring a site down; "+
			"if it is yours, add --own-host %[1]s", host)
	}
	return t, nil
}

// IsLoopback reports whether a URL's host is this machine.
func IsLoopback(host string) bool {
	address, _ := netip.ParseAddr(host)
	return address.IsLoopback() || strings.EqualFold(host, "localhost")
}

// ParseURL reads a URL, which may lack its scheme.
func ParseURL(text string) (*url.URL, error) {
	if !strings.Contains(text, "://") {
		text = "http://" + text
	}
	parsed, err := url.Parse(text)
	if err != nil || parsed.Hostname() == "" || (parsed.Scheme != "http" && parsed.Scheme != "https") {
		return nil, errors.New("write the URL like http://127.0.0.1:8080/apply")
	}
	if parsed.User != nil {
		return nil, errors.New("take the password out of the URL, and give an Authorization header instead")
	}
	return parsed, nil
}

// Thresholds decide whether a rehearsal passes. A failed audit always fails it.
type Thresholds struct {
	// The least share of people that must be served. Default: `0%`.
	MinServed yamlfile.Share `yaml:"min_served"`
	// The longest time to a reference, at the 99th percentile. Default: none.
	MaxWait time.Duration `yaml:"max_wait"`
	// The greatest share of requests that may fail. Default: `100%`.
	MaxErrors yamlfile.Share `yaml:"max_errors"`
	// The least share of pairs of people that must be served in their order of arrival. Default: `0%`.
	MinFairness yamlfile.Share `yaml:"min_fairness"`
}
