package rehearse

import (
	"bytes"
	"crypto/tls"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"strings"
	"time"

	"github.com/klauspost/compress/gzip"

	"github.com/weir/weir/internal/loadtest/crowd"
	"github.com/weir/weir/internal/room"
)

const mostRedirects = 5

// A desk is the memory that one goroutine uses for request after request.
type desk struct {
	request, body   []byte
	kept, unpacked  bytes.Buffer
	unzip           gzip.Reader
	connectingTotal time.Duration
}

// A visit is one job, done on its sender's phone.
type visit struct {
	*generator
	*desk
	job   *job
	phone *phone
}

func (g *generator) performOnPhone(d *desk, j *job) outcome {
	v := visit{generator: g, desk: d, job: j, phone: g.phones.take(j.Person)}
	defer g.phones.putBack(v.phone)
	if j.Woke {
		v.phone.hangUp()
	}
	d.connectingTotal = 0
	result, err := v.do()
	if err != nil {
		result = outcome{Reply: judgeError(err)}
	}
	result.connecting = d.connectingTotal
	return result
}

func (v *visit) do() (outcome, error) {
	j := v.job
	switch {
	case j.confirming != "":
		return v.confirm()
	case j.Hoards:
		return v.hoard()
	case j.Step == crowd.Page && !j.Bot:
		return v.openPage()
	case j.Step == crowd.Submit && !j.Bot && !j.Twin:
		return v.pressSubmit()
	}
	reply, err := v.send(v.script.next(&v.body, j))
	if err != nil {
		return outcome{}, err
	}
	if j.Twin && strings.HasPrefix(problemCode(reply), "code_") {
		return outcome{Reply: crowd.Reply{Verdict: crowd.Again}}, nil // the first click deals with the code
	}
	return v.judgeAndSolve(j, reply), nil
}

// send makes one request as a browser does: on its open connection if it has one, and with its cookies.
func (v *visit) send(m message) (reply response, err error) {
	p, j := v.phone, v.job
	address := v.phones.site
	if p.jar != nil {
		address = address.ResolveReference(m.url())
		for _, cookie := range p.jar.Cookies(address) {
			m.cookies = append(m.cookies, cookie.String())
		}
	}
	v.request = v.script.append(v.request[:0], m, j)
	count(&v.phones.figures.Requests)
	reply, err = v.exchange(v.start.Add(j.Deadline))
	if err != nil {
		return reply, err
	}
	keepTicket(j, reply)
	v.keepCookies(m, reply)
	return reply, v.unpack(m, &reply)
}

func (v *visit) exchange(deadline time.Time) (reply response, err error) {
	p := v.phone
	if p.connection != nil {
		p.connection.kept = &v.kept
		reply, err = p.connection.roundTrip(v.request, deadline)
		if err != nil || reply.Close {
			p.connection = nil
		}
		if !wasClosed(reply, err) {
			return reply, err
		}
	}
	began := time.Now()
	c := &connection{ctx: v.ctx, kept: &v.kept, link: v.phones.link}
	err = v.balancer.inTurn(func(node int) error {
		c.endpoint = v.endpointOf(node)
		return c.connect(v.script.source(v.job), deadline)
	})
	v.connectingTotal += time.Since(began)
	if err != nil {
		return response{}, err
	}
	v.countConnection(c)
	reply, err = c.roundTrip(v.request, deadline)
	if err == nil && !reply.Close {
		p.connection = c
	}
	return reply, err
}

func (v *visit) endpointOf(node int) endpoint {
	e := v.balancer.nodes[node]
	if e.tls != nil {
		e.tls = &tls.Config{
			ServerName: e.tls.ServerName, RootCAs: e.tls.RootCAs, NextProtos: v.script.protocols,
			CurvePreferences: []tls.CurveID{tls.X25519, tls.CurveP256}, ClientSessionCache: v.phone,
		}
	}
	return e
}

func (v *visit) countConnection(c *connection) {
	figures := &v.phones.figures
	count(&figures.Connections)
	if secure, isTLS := c.conn.(*tls.Conn); isTLS {
		count(&figures.Handshakes)
		if secure.ConnectionState().DidResume {
			count(&figures.Resumed)
		}
	}
	if c.http2 != nil {
		count(&figures.HTTP2)
	}
}

func (v *visit) keepCookies(m message, reply response) {
	for _, line := range reply.Header["Set-Cookie"] {
		if strings.HasPrefix(line, room.CookiePrefix) {
			continue
		}
		cookie, err := http.ParseSetCookie(line)
		if err != nil {
			continue
		}
		if v.phone.jar == nil {
			v.phone.jar, _ = cookiejar.New(nil) // it never fails
		}
		v.phone.jar.SetCookies(v.phones.site.ResolveReference(m.url()), []*http.Cookie{cookie})
	}
}

func (v *visit) unpack(m message, reply *response) error {
	if m.unread || len(reply.body) == 0 || reply.Header.Get("Content-Encoding") != "gzip" {
		return nil
	}
	if err := v.unzip.Reset(bytes.NewReader(reply.body)); err != nil {
		return err
	}
	v.unpacked.Reset()
	_, _ = v.unpacked.ReadFrom(io.LimitReader(&v.unzip, keptBody)) // only the start of a long body was kept
	reply.body = v.unpacked.Bytes()
	return nil
}

// openPage follows redirects, and fetches what the page needs and the phone lacks.
func (v *visit) openPage() (outcome, error) {
	m := v.script.next(&v.body, v.job)
	address := v.phones.site.ResolveReference(m.url())
	reply, err := v.send(m)
	for redirects := 0; err == nil && isRedirect(reply); redirects++ {
		next, parseErr := address.Parse(reply.Header.Get("Location"))
		if parseErr != nil || redirects == mostRedirects {
			return outcome{Reply: crowd.Reply{Verdict: crowd.Final, Cause: "redirects that lead nowhere"}}, nil
		}
		if !isSameSite(next, address) {
			count(&v.phones.figures.LeftSite)
			return outcome{}, nil
		}
		count(&v.phones.figures.Redirects)
		address = next
		reply, err = v.send(message{template: &v.script.navigate, target: address.RequestURI()})
	}
	if err != nil {
		return outcome{}, err
	}
	result := judge(v.job, reply)
	if result.Verdict >= crowd.Unsolved || !strings.HasPrefix(reply.Header.Get("Content-Type"), "text/html") {
		return result, nil
	}
	failure, err := v.fetchAssets(pageKind{v.job.Page, result.Verdict == crowd.Done}, address, reply.body)
	// Someone in the line keeps their place, even if their page looks poor.
	if result.Verdict == crowd.Done && (err != nil || failure.Verdict != crowd.Done) {
		return failure, err
	}
	return result, nil
}

func isRedirect(reply response) bool {
	return reply.StatusCode/100 == 3 && reply.Header.Get("Location") != ""
}

func isSameSite(a, b *url.URL) bool { return a.Scheme == b.Scheme && strings.EqualFold(a.Host, b.Host) }

func (v *visit) fetchAssets(kind pageKind, address *url.URL, html []byte) (failure outcome, err error) {
	for _, each := range v.phones.assets.of(kind, address, html, &v.phones.figures) {
		if v.phone.cached&each.bit != 0 {
			continue
		}
		if failure, err := v.fetchAsset(each.target); err != nil || failure.Verdict != crowd.Done {
			return failure, err
		}
		v.phone.cached |= each.bit
	}
	return outcome{}, nil
}

// fetchAsset does without one that is missing, as a browser does, but not without one that is refused.
func (v *visit) fetchAsset(target string) (failure outcome, err error) {
	reply, err := v.send(message{template: &v.script.asset, target: target, unread: true})
	if err != nil {
		return outcome{}, err
	}
	if result := judge(v.job, reply); result.Verdict == crowd.Refused || result.Verdict == crowd.Failed {
		result.Cause += " for a script, style or image"
		return result, nil
	}
	if reply.StatusCode < http.StatusBadRequest {
		count(&v.phones.figures.Assets)
	}
	return outcome{}, nil
}

// hoard is a bot that pays for a new ticket, and comes back with it once so that the room counts it.
func (v *visit) hoard() (outcome, error) {
	j := v.job
	j.wallet = wallet{}
	step := func(step crowd.Step) (outcome, error) {
		j.Step = step
		reply, err := v.send(v.script.next(&v.body, j))
		if err != nil {
			return outcome{}, err
		}
		return v.judgeAndSolve(j, reply), nil
	}
	j.Page = 0
	result, err := step(crowd.Page)
	if err != nil || j.room == noRoom {
		return result, err
	}
	if j.ticket == "" {
		if result, err = step(crowd.Solve); err != nil || j.solution == "" {
			return result, err
		}
	}
	result, err = step(crowd.Poll)
	if j.ticket != "" {
		count(&v.phones.figures.Hoarded)
	}
	return result, err
}
