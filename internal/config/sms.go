package config

import (
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/form/field"
	"github.com/weir/weir/internal/web/language"
)

// structured matches a body that is not a form.
var structured = regexp.MustCompile(`^\s*[{[<]`)

// OriginPattern matches a scheme, a host and any port, in lower case.
var OriginPattern = regexp.MustCompile(`^https?://([a-z0-9.-]+|\[[0-9a-f:]+\])(:\d+)?$`)

// SMS is the gateway, and what may be sent through it.
type SMS struct {
	Source
	// The gateway, if it is Kannel. Give this or `http`.
	Kannel *Kannel `yaml:"kannel"`
	// The request that any other gateway takes.
	HTTP *HTTPSMS `yaml:"http"`
	// The countries whose mobile numbers may be texted, like `[DZ]`. It is required.
	Regions []string `yaml:"regions"`
	// The most messages in a UTC day, over all nodes and restarts. It is required.
	DailyBudget int64 `yaml:"daily_budget"`
	// What the gateway can take from all workers together.
	//   - rate: Messages in a period, over all workers. Codes go before other messages. Default: `10/1s`.
	//   - concurrency: Messages at once, over all workers, up to 1,000. Default: `8`.
	Pace
}

// Kannel is the sendsms interface of a smsbox.
type Kannel struct {
	Source
	// The address of a smsbox's sendsms interface.
	URL string `yaml:"url"`
	// The name of a sendsms-user.
	Username string `yaml:"username"`
	// That user's password.
	Password string `yaml:"password"`
	// The sender that phones show. Default: Kannel's own.
	From string `yaml:"from"`
}

// HTTPSMS is the request that any other gateway takes.
type HTTPSMS struct {
	Source
	// The gateway's address. `{to}`, `{text}` and `{id}` are filled in, here and in the body.
	URL string `yaml:"url"`
	// GET, POST or PUT. Default: a POST if there is a body, and otherwise a GET.
	Method string `yaml:"method"`
	// Sent with each request, such as Authorization.
	Headers map[string]string `yaml:"headers"`
	// A form like `To={to}&Body={text}`, or JSON. Default: none if the URL has `{text}`, and otherwise JSON with `id`,
	// `to` and `text`.
	Body string `yaml:"body"`
	// A regular expression that the body of a 2xx reply must match.
	Success string `yaml:"success"`
}

// Verify asks for a one-time code, sent to a phone field.
type Verify struct {
	Source
	// The phone field. Default: the only one.
	Field string `yaml:"field"`
	// The message of a prompt code, with `{code}`. Default: the text `sms.code`.
	Text language.Text `yaml:"text"`
	// The message of a code that follows its reference, with `{code}`, and `{link}` or `{reference}`. Default: the text
	// `sms.late_code`, which takes one part, or two in Arabic.
	LateText language.Text `yaml:"late_text"`
	// Where people reach Weir, for that message's link. Default: the form's `origin`, or else Weir's own address or
	// certificate.
	Origin string `yaml:"origin"`
	// Codes to one number. No more than this many late ones wait for it at once. Default: `5/1h`.
	PerNumber weir.Rate `yaml:"per_number"`
	// Codes for one `unique` value from one room's pass, or else one address, so that a stranger cannot use up its
	// owner's. Default: `8/1h`.
	PerID weir.Rate `yaml:"per_id"`
	// Codes asked for from one address. A rate that you write is a hard limit. Default: `120/1h`, or the rate of
	// `per_id` for each pass, and then a harder challenge.
	PerAddress weir.Rate `yaml:"per_address"`
}

// UnmarshalText lets the field's name stand for the whole.
func (v *Verify) UnmarshalText(text []byte) error {
	v.Field = string(text)
	return nil
}

func (s *SMS) check() error {
	if s == nil {
		return nil
	}
	for i, region := range s.Regions {
		s.Regions[i] = strings.ToUpper(strings.TrimSpace(region))
		if !field.KnownRegion(s.Regions[i]) {
			return s.Errorf("regions", "%q is not a country's two-letter code, like DZ", region)
		}
	}
	switch {
	case (s.Kannel == nil) == (s.HTTP == nil):
		return s.Errorf("", "sms needs either kannel or http")
	case len(s.Regions) == 0:
		return s.Errorf("regions", "list the countries that may be texted, like [DZ]")
	case s.DailyBudget < 1:
		return s.Errorf("daily_budget", "give the most messages that a day may cost, like 10000")
	}
	defaults := Pace{Rate: weir.Rate{Count: 10, Period: time.Second}, Concurrency: 8}
	return cmp.Or(s.Pace.check(s.Source, defaults), s.Kannel.check(), s.HTTP.check())
}

func (k *Kannel) check() error {
	switch {
	case k == nil:
		return nil
	case k.Username == "" || k.Password == "":
		return k.Errorf("", "give the username and password of a sendsms-user")
	}
	return checkWebAddress(k.Source, k.URL)
}

func (h *HTTPSMS) check() error {
	if h == nil {
		return nil
	}
	inURL := strings.Contains(h.URL, "{text}")
	if h.Body == "" && !inURL {
		h.Body = `{"id": "{id}", "to": "{to}", "text": "{text}"}`
	}
	h.Method = strings.ToUpper(h.Method)
	if h.Method == "" && h.Body == "" {
		h.Method = "GET"
	}
	h.Method = cmp.Or(h.Method, "POST")
	whole := h.URL + h.Body
	switch {
	case !slices.Contains([]string{"GET", "POST", "PUT"}, h.Method):
		return h.Errorf("method", "it must be GET, POST or PUT")
	case !strings.Contains(whole, "{to}") || !strings.Contains(whole, "{text}") || (h.Method == "GET" && h.Body != ""):
		return h.Errorf("", "put {to} and {text} in the url or, unless the method is GET, in the body")
	case structured.MatchString(h.Body) && !json.Valid([]byte(h.Body)):
		return h.Errorf("body", `it must be a form like to={to}&text={text}, `+
			`or JSON with the names in quotes, like {"to": "{to}"}`)
	}
	if _, err := regexp.Compile(h.Success); err != nil {
		return h.Errorf("success", `it must be a regular expression, like ^OK or '"status": *"sent"': %v`, err)
	}
	return checkWebAddress(h.Source, h.URL)
}

func (v *Verify) checkMessages() error {
	for _, text := range v.Text {
		if text != "" && !strings.Contains(text, "{code}") {
			return v.Errorf("text", "it must say {code}, in every language")
		}
	}
	for _, text := range v.LateText {
		leadsBack := strings.Contains(text, "{link}") || strings.Contains(text, "{reference}")
		if text != "" && (!strings.Contains(text, "{code}") || !leadsBack) {
			return v.Errorf("late_text", "it must say {code}, and {link} or {reference}, in every language")
		}
	}
	return nil
}

func (f *Form) checkVerify(hasGateway bool) (err error) {
	v := f.Verify
	switch {
	case v == nil:
		return nil
	case !hasGateway:
		return f.Errorf("verify", "name a gateway in a top-level sms: section")
	case f.Index("sms_code") >= 0:
		return f.Errorf("verify", "sms_code carries the code; give that field another name")
	}
	if v.Field, err = f.phoneField(v.Source, "verify", v.Field); err != nil {
		return err
	}
	if f.Fields[f.Index(v.Field)].Optional {
		return f.Errorf("verify", "the field %q is optional, so leaving it blank would skip the code", v.Field)
	}
	if err := v.checkMessages(); err != nil {
		return err
	}
	v.PerNumber = cmp.Or(v.PerNumber, weir.Rate{Count: 5, Period: time.Hour})
	v.PerID = cmp.Or(v.PerID, weir.Rate{Count: 8, Period: time.Hour})
	v.PerAddress = cmp.Or(v.PerAddress, weir.Rate{Count: 120, Period: time.Hour})
	return cmp.Or(
		checkRate(v.Source, "per_number", v.PerNumber),
		checkRate(v.Source, "per_id", v.PerID),
		checkRate(v.Source, "per_address", v.PerAddress),
	)
}
