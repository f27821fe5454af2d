package sms

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/weir/weir/internal/jobs/outbound"
)

// A Message is one text for one phone.
type Message struct {
	ID   string `json:"-"`  // the same on every attempt
	To   string `json:"to"` // in E.164 form
	Text string `json:"text"`
	// Expires is set for a code, and Urgent for one that someone is waiting for at the form.
	Expires time.Time `json:"-"`
	Urgent  bool      `json:"-"`
}

// A Gateway is a service that takes messages over HTTP.
type Gateway struct {
	request func(context.Context, Message) (*http.Request, error)
	// judge reads the body of a 2xx reply, and returns nil if the message was sent.
	judge func(outbound.Reply) error
}

// ErrQueued means that the gateway has kept a message, and will send it when it can.
var ErrQueued = errors.New("the SMS gateway has queued the message, as its link to the carrier is down")

// A Refusal is a gateway's answer that it did not take a message.
type Refusal struct{ Status int }

func (r Refusal) Error() string {
	if r.Status/100 == 2 {
		return fmt.Sprintf("the SMS gateway answered %d, with a body that does not match `success`", r.Status)
	}
	return fmt.Sprintf("the SMS gateway answered %d", r.Status)
}

// IsPermanent reports whether sending again is useless until someone steps in.
func IsPermanent(err error) bool {
	refusal, refused := errors.AsType[Refusal](err)
	asksToWait := refusal.Status == http.StatusRequestTimeout || refusal.Status == http.StatusTooManyRequests
	return refused && refusal.Status < 500 && !asksToWait
}

// CostNothing reports whether a send that failed is sure to have sent nothing.
// A proxy's 502 or 504 is not: the gateway behind it may have taken the message.
func CostNothing(err error) bool {
	refusal, refused := errors.AsType[Refusal](err)
	turnedAway := refused && (refusal.Status < 500 || refusal.Status == http.StatusServiceUnavailable)
	return turnedAway || outbound.NeverConnected(err)
}

// Send hands a message to the gateway, unless it has expired.
func (g Gateway) Send(ctx context.Context, m Message) error {
	if !m.Expires.IsZero() {
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadline(ctx, m.Expires)
		defer cancel()
	}
	request, err := g.request(ctx, m)
	if err != nil {
		return errors.New("the SMS gateway's address or method is not valid")
	}
	reply, err := outbound.Do(request)
	if err != nil {
		return fmt.Errorf("the SMS gateway: %w", err)
	}
	if reply.Status/100 != 2 {
		return Refusal{reply.Status}
	}
	return g.judge(reply)
}

// Kannel sends through the sendsms interface of a Kannel smsbox.
func Kannel(address url.URL, username, password, from string) Gateway {
	if strings.Trim(address.Path, "/") == "" {
		address.Path = "/cgi-bin/sendsms"
	}
	request := func(ctx context.Context, m Message) (*http.Request, error) {
		target := address
		query := address.Query()
		query.Set("username", username)
		query.Set("password", password)
		query.Set("to", m.To)
		query.Set("text", m.Text)
		query.Set("charset", "UTF-8")
		if from != "" {
			query.Set("from", from)
		}
		if NeedsUnicode(m.Text) {
			query.Set("coding", "2")
		}
		if !m.Expires.IsZero() {
			// Whole minutes, rounded down, so that Kannel's own queue drops it in time.
			query.Set("validity", strconv.Itoa(max(int(time.Until(m.Expires).Minutes()), 1)))
		}
		if m.Urgent {
			query.Set("priority", "3")
		}
		target.RawQuery = query.Encode()
		return http.NewRequestWithContext(ctx, http.MethodGet, target.String(), nil)
	}
	return Gateway{request, judgeKannel}
}

// judgeKannel tells "3: Queued for later delivery" from "0: Accepted for delivery". Both come with a 202.
func judgeKannel(reply outbound.Reply) error {
	if bytes.HasPrefix(reply.Body, []byte("3:")) {
		return ErrQueued
	}
	return nil
}

// gsmAlphabet is what a message can hold at 160 characters a part instead of 70.
const gsmAlphabet = "@£$¥èéùìòÇ\nØø\rÅåΔ_ΦΓΛΩΠΨΣΘΞÆæßÉ !\"#¤%&'()*+,-./0123456789:;<=>?¡" +
	"ABCDEFGHIJKLMNOPQRSTUVWXYZÄÖÑÜ§¿abcdefghijklmnopqrstuvwxyzäöñüà^{}\\[~]|€"

// NeedsUnicode reports whether a text is outside the GSM alphabet.
func NeedsUnicode(text string) bool { return strings.Trim(text, gsmAlphabet) != "" }

// HTTP describes any other gateway. In URL and Body, {to}, {text} and {id} stand
// for the message's, escaped to suit the place.
type HTTP struct {
	Method, URL, Body string
	Header            http.Header
	// Success, if set, must be found in the body of a 2xx reply.
	Success *regexp.Regexp
}

// Gateway returns the sender. A Body that is not JSON is a form.
func (h HTTP) Gateway() Gateway {
	contentType := "application/x-www-form-urlencoded"
	escape := url.QueryEscape
	if gjson.Valid(h.Body) {
		contentType = "application/json"
		escape = func(text string) string {
			quoted := gjson.AppendJSONString(nil, text)
			return string(quoted[1 : len(quoted)-1])
		}
	}
	build := func(ctx context.Context, m Message) (*http.Request, error) {
		fill := func(pattern string, escape func(string) string) string {
			values := strings.NewReplacer("{to}", escape(m.To), "{text}", escape(m.Text), "{id}", escape(m.ID))
			return values.Replace(pattern)
		}
		inURL := func(text string) string { return strings.ReplaceAll(url.QueryEscape(text), "+", "%20") }
		body := strings.NewReader(fill(h.Body, escape))
		request, err := http.NewRequestWithContext(ctx, h.Method, fill(h.URL, inURL), body)
		if err != nil {
			return nil, err
		}
		if h.Body != "" {
			request.Header.Set("Content-Type", contentType)
		}
		for name, values := range h.Header {
			request.Header[name] = values
		}
		return request, nil
	}
	return Gateway{build, h.judge}
}

func (h HTTP) judge(reply outbound.Reply) error {
	if h.Success != nil && !h.Success.Match(reply.Body) {
		return Refusal{reply.Status}
	}
	return nil
}
