package rehearse

import (
	"cmp"
	"maps"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/weir/weir/internal/challenge"
	"github.com/weir/weir/internal/form"
	"github.com/weir/weir/internal/form/field"
	"github.com/weir/weir/internal/form/view"
	"github.com/weir/weir/internal/loadtest/crowd"
)

const placeholder = "{person}"

// A script writes the requests that a browser on Weir's pages would send.
type script struct {
	clients      Clients
	clientHeader string
	answers      answers
	// searches is set if solutions must be worked out here.
	searches bool

	isHTTPS bool
	// protocols are those that a phone offers over TLS.
	protocols []string

	pages []template
	// room, navigate, asset and confirm are sent to a message's own target.
	room, navigate, asset, confirm              template
	submit, submitOrAskCode, submitLater, check template
	// solve is indexed by the work that is asked for.
	solve [challenge.MaxWork + 1]template
	// receipts is the path that a reference follows. phoneField takes a code, and fragileField is mistyped.
	receipts, phoneField, fragileField string
}

// A template is a request's target, fixed headers and body, each cut at the placeholders.
type template struct {
	method                string
	target, headers, body []string
	hasBody               bool
}

// A message is a request that is ready to be written.
type message struct {
	*template
	// target replaces the template's, unless it is empty.
	target  string
	body    []byte
	cookies []string
	// unread means that nobody looks at the reply's body.
	unread bool
}

func (m message) url() *url.URL {
	parsed, err := url.Parse(cmp.Or(m.target, strings.Join(m.template.target, "0")))
	if err != nil {
		return &url.URL{Path: "/"}
	}
	return parsed
}

const acceptHTML, acceptJSON = "text/html,*/*", "application/json"

// A templater makes the templates of one rehearsal.
type templater struct {
	options *Options
	site    target
}

func (t templater) prepare(accept string, r Request) template {
	header := http.Header{"Host": {t.site.Host}, "User-Agent": {"weir-rehearse"}, "Accept": {accept}}
	if t.options.Mode == AsPhones {
		header.Set("Accept-Encoding", "gzip")
	}
	for _, given := range []map[string]string{t.options.Headers, r.Headers} {
		for name, value := range given {
			header.Set(name, value)
		}
	}
	lines := ""
	for _, name := range slices.Sorted(maps.Keys(header)) {
		lines += name + ": " + header.Get(name) + "\r\n"
	}
	method := cmp.Or(strings.ToUpper(r.Method), http.MethodGet)
	return template{
		method:  method,
		target:  strings.Split(escapeTarget(cmp.Or(r.Path, t.site.RequestURI())), placeholder),
		headers: strings.Split(lines, placeholder),
		body:    strings.Split(r.Body, placeholder),
		hasBody: r.Body != "" || challenge.Submits(method),
	}
}

func newScript(o *Options, site target, rehearsal *form.Rehearsal) (*script, error) {
	t := templater{o, site}
	sc := &script{
		clients: o.Clients, clientHeader: http.CanonicalHeaderKey(o.ClientHeader),
		searches: o.Solve || rehearsal == nil, isHTTPS: site.Scheme == "https", protocols: []string{"h2", "http/1.1"},
		room:     t.prepare(acceptJSON, Request{}),
		navigate: t.prepare(acceptHTML, Request{}),
		asset:    t.prepare("*/*", Request{Headers: map[string]string{"Accept-Encoding": "gzip, br"}}),
	}
	for work := range sc.solve {
		sc.solve[work] = t.prepare(acceptJSON, Request{Path: challenge.Path + "?work=" + strconv.Itoa(max(work, 1))})
	}
	for _, request := range o.Requests {
		// This is no valid mark, so one of Weir's forms will refuse to register it as real.
		headers := map[string]string{form.RehearsalHeader: "plain"}
		maps.Copy(headers, request.Headers)
		request.Headers = headers
		sc.pages = append(sc.pages, t.prepare("*/*", request))
		if len(request.Body) > largestFrame/2 {
			sc.protocols = []string{"http/1.1"}
		}
	}
	if sc.pages == nil {
		sc.pages = []template{sc.navigate}
	}
	if rehearsal == nil {
		return sc, nil
	}
	return sc, sc.addForm(t, rehearsal)
}

func (sc *script) addForm(t templater, rehearsal *form.Rehearsal) (err error) {
	marked := map[string]string{form.RehearsalHeader: rehearsal.Mark}
	if t.options.Requests == nil {
		// With the mark, a form that has yet to open lets them through.
		sc.pages[0] = t.prepare(acceptHTML, Request{Headers: marked})
	}
	if !sc.searches {
		presolved := t.prepare(acceptJSON, Request{Path: form.SolutionPath, Headers: marked})
		for work := range sc.solve {
			sc.solve[work] = presolved
		}
	}
	if t.options.Real != nil {
		delete(marked, form.RehearsalHeader)
	}
	sc.navigate = t.prepare(acceptHTML, Request{Headers: marked})
	marked["Content-Type"] = acceptJSON
	post := func(path string) template {
		return t.prepare(acceptJSON, Request{Method: http.MethodPost, Path: path, Headers: marked})
	}
	sc.receipts = view.RoutesPath + rehearsal.Form + "/"
	sc.submit = post("")
	sc.submitOrAskCode = post(t.site.EscapedPath() + "?send=code_if_needed")
	sc.submitLater = post(t.site.EscapedPath() + "?send=later")
	sc.check = post(sc.receipts + view.CheckRoute)
	sc.confirm = post(sc.receipts)
	sc.phoneField = rehearsal.Verify
	for _, each := range slices.Backward(rehearsal.Fields) {
		if each.Type == field.Phone || (each.Type == field.Digits && each.Length > 0) {
			sc.fragileField = each.Name
		}
	}
	sc.answers, err = newAnswers(rehearsal.Fields, t.options.Size()+t.options.BotCount())
	return err
}

// escapeTarget encodes what cannot stand in a request line, and restores the placeholder.
func escapeTarget(path string) string {
	var escaped strings.Builder
	for _, c := range []byte(strings.ReplaceAll(path, url.PathEscape(placeholder), placeholder)) {
		if c <= ' ' || c > '~' {
			escaped.WriteString(url.PathEscape(string([]byte{c})))
		} else {
			escaped.WriteByte(c)
		}
	}
	return escaped.String()
}

func fill(out []byte, parts []string, person int32) []byte {
	for i, part := range parts {
		if i > 0 {
			out = strconv.AppendInt(out, int64(person), 10)
		}
		out = append(out, part...)
	}
	return out
}

// next returns the usual request of a job's step. body is scratch space.
func (s *script) next(body *[]byte, j *job) message {
	switch j.Step {
	case crowd.Page:
		*body = fill((*body)[:0], s.pages[j.Page].body, j.Person)
		return message{template: &s.pages[j.Page], body: *body}
	case crowd.Solve:
		return message{template: &s.solve[j.work]}
	case crowd.Submit:
		*body = s.answers.appendJSON((*body)[:0], j.Person)
		return message{template: &s.submit, body: *body}
	case crowd.Poll:
		return message{template: &s.room, target: "/_weir/rooms/" + j.room.Value() + "/turn"}
	default:
		return message{template: &s.room, target: "/_weir/rooms/" + j.room.Value()}
	}
}

// append writes a message in HTTP/1.1, with what its sender's wallet holds.
func (s *script) append(out []byte, m message, j *job) []byte {
	out = append(append(out, m.method...), ' ')
	if m.target == "" {
		out = fill(out, m.template.target, j.Person)
	}
	out = append(append(out, m.target...), " HTTP/1.1\r\n"...)
	out = fill(out, m.headers, j.Person)
	header := func(name, value string) {
		if value != "" {
			out = append(append(append(append(out, name...), ": "...), value...), "\r\n"...)
		}
	}
	if j.Step != crowd.Watch && j.Step != crowd.Solve {
		header("Cookie", cookieHeader(j.ticket, m.cookies))
		header(challenge.Header, j.solution)
	}
	if s.clients == ByHeader {
		out = append(append(out, s.clientHeader...), ": "...)
		if s.clientHeader == "Forwarded" {
			out = append(out, "for="...)
		}
		out = append(reservedAddress(uint32(j.Address)).AppendTo(out), "\r\n"...)
	}
	if !m.hasBody {
		return append(out, "\r\n"...)
	}
	out = strconv.AppendInt(append(out, "Content-Length: "...), int64(len(m.body)), 10)
	return append(append(out, "\r\n\r\n"...), m.body...)
}

func cookieHeader(ticket string, others []string) string {
	if others == nil {
		return ticket
	}
	return strings.TrimSuffix(strings.Join(others, "; ")+"; "+ticket, "; ")
}

// source is the address that a job connects from, if it matters.
func (s *script) source(j *job) netip.Addr {
	if s.clients != BySource {
		return netip.Addr{}
	}
	return loopbackAddress(uint32(j.Address))
}

// reservedAddress is in 240.0.0.0/4, so no real visitor's allowance is spent. Like
// loopbackAddress it puts each client in the next /16, or a room would see one busy network.
func reservedAddress(n uint32) netip.Addr {
	return netip.AddrFrom4([4]byte{240 | byte(n>>8)&15, byte(n), byte(n >> 12), byte(n >> 20)})
}

// loopbackAddress leaves 127.0.0.0/16 to the machine, and 127.255.0.0/16 to the broadcast address.
func loopbackAddress(n uint32) netip.Addr {
	const networks = 254
	host := n / networks
	return netip.AddrFrom4([4]byte{127, 1 + byte(n%networks), byte(host), byte(host >> 8)})
}
