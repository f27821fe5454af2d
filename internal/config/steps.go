package config

import (
	"cmp"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/form/field"
	"github.com/weir/weir/internal/web/language"
)

const (
	maxSteps       = 20
	maxConcurrency = 1000
	maxAttempts    = 1000
	maxStepTimeout = 10 * time.Minute

	maxDefaultConcurrency = 200
)

var (
	stepName  = regexp.MustCompile(`^[a-z0-9]+([_-][a-z0-9]+)*$`)
	stepKinds = []string{"rules", "webhook", "sms", "rabbitmq", "redis_stream"}
)

// Pace is what one system can take from all workers together.
type Pace struct {
	// Calls in a period, evenly spaced, over all workers. Retries count. Default: no limit.
	Rate weir.Rate `yaml:"rate"`
	// Calls at once, over all workers, up to 1,000. Default: `16`.
	Concurrency int `yaml:"concurrency"`
	// The time for one call, up to 10 minutes. Default: `15s`.
	Timeout time.Duration `yaml:"timeout"`
}

func (p *Pace) check(at Source, defaults Pace) error {
	switch {
	case at.Has("rate") && p.Rate.Count == 0:
		return at.Errorf("rate", "at 0 nothing would ever be sent; to hold work back, set workers: false")
	case at.Has("concurrency") && (p.Concurrency < 1 || p.Concurrency > maxConcurrency):
		return at.Errorf("concurrency", "it must be from 1 to %d", maxConcurrency)
	case at.Has("timeout") && (p.Timeout <= 0 || p.Timeout > maxStepTimeout):
		return at.Errorf("timeout", "it must be above 0 and at most %v", maxStepTimeout)
	}
	p.Rate = cmp.Or(p.Rate, defaults.Rate)
	p.Concurrency = cmp.Or(p.Concurrency, max(defaults.Concurrency, concurrencyFor(p.Rate)))
	p.Timeout = cmp.Or(p.Timeout, 15*time.Second)
	return nil
}

// concurrencyFor returns the calls at once that reach a rate if each takes a fifth of a second.
func concurrencyFor(rate weir.Rate) int {
	if rate.Count == 0 {
		return 0
	}
	return int(min(float64(rate.Count)/rate.Period.Seconds()/5, maxDefaultConcurrency))
}

// A Step is one thing that workers do with a registration. It has one of five kinds.
type Step struct {
	Source
	// Shown in messages, metrics and the admin API. Jobs are stored under it, so name steps that you may reorder.
	// Default: the kind, as in webhook and webhook-2.
	Name string `yaml:"name"`
	// Conditions on the answers. A registration that fails one is rejected.
	Rules []StepRule `yaml:"rules"`
	// An address whose reply accepts or rejects.
	Webhook *Webhook `yaml:"webhook"`
	// A message to whoever registered. Its text can stand for the mapping.
	SMS *StepSMS `yaml:"sms"`
	// Publishes each registration as a persistent, confirmed message.
	RabbitMQ *RabbitMQ `yaml:"rabbitmq"`
	// Adds each registration, as the fields `id` and `body`, to a stream on a single Redis. Weir never trims it, so
	// delete what you have read.
	RedisStream *RedisStream `yaml:"redis_stream"`
	// Whether a broker or a webhook also gets a `registration.updated` message when a registration is corrected,
	// decided or withdrawn. Default: `true` for a broker, and `false` for a webhook.
	Updates bool `yaml:"updates"`
	Pace
	// How often a call is tried. The pauses double from 1 s to 10 minutes, with jitter. Default: `25`, which takes
	// about three hours.
	Attempts int `yaml:"attempts"`
}

// A StepRule is a condition on one answer.
type StepRule struct {
	Source
	// The field whose answer is judged.
	Field string `yaml:"field"`
	// The least number, or the earliest date.
	Min string `yaml:"min"`
	// The greatest number, or the latest date.
	Max string `yaml:"max"`
	// The only answers that pass.
	In []string `yaml:"in"`
	// Answers that do not pass.
	NotIn []string `yaml:"not_in"`
	// What a rejected person reads.
	Reason language.Text `yaml:"reason"`
}

// A Webhook is an address whose reply accepts or rejects.
type Webhook struct {
	Source
	// Where each registration is posted.
	URL string `yaml:"url"`
	// Signs each call, so that the receiver can tell Weir's from others. It is required.
	Secret string `yaml:"secret"`
}

// A StepSMS is a message to whoever registered.
type StepSMS struct {
	Source
	// The message. It may hold `{reference}`, `{reason}` and any field's `{name}`, each cut to 160 characters.
	Text language.Text `yaml:"text"`
	// A phone field. A blank, fixed-line or foreign number is skipped. Default: the only one.
	To string `yaml:"to"`
	// With `rejected`, it is sent on a rejection, wherever the step stands. With `accepted`, no check may follow it.
	// Default: on reaching the step, to rival claims too. As the first step it is a receipt, and as the last, word that
	// the checks have passed.
	When string `yaml:"when"`
}

// UnmarshalText lets the text stand for the whole step.
func (s *StepSMS) UnmarshalText(text []byte) error { return s.Text.UnmarshalText(text) }

// Broker is what the steps that publish have in common.
type Broker struct {
	// The broker's address.
	URL string `yaml:"url"`
	// Whether a consumer reports each outcome. If not, publishing is the whole step: a message that the broker then
	// loses is not sent again, and rival claims are not published. Default: `true`.
	Await bool `yaml:"await"`
	// When a message with no outcome is published again. The interval then doubles, up to a day. Default: `1h`.
	ResendAfter time.Duration `yaml:"resend_after"`
}

// RabbitMQ is a queue, or an exchange and a routing key.
type RabbitMQ struct {
	Source
	Broker
	// The queue. A missing one is declared durable, and an existing one is left as it is.
	Queue string `yaml:"queue"`
	// Your exchange, instead of `queue`. A message that reaches no queue is a failed attempt.
	Exchange string `yaml:"exchange"`
	// The routing key for that exchange.
	RoutingKey string `yaml:"routing_key"`
}

// A RedisStream is a stream on any Redis.
type RedisStream struct {
	Source
	Broker
	// The stream's key.
	Stream string `yaml:"stream"`
}

func (f *Form) checkSteps(hasGateway bool) error {
	if len(f.Steps) > maxSteps {
		return f.Errorf("steps", "a form takes at most %d", maxSteps)
	}
	seen := map[string]int{}
	for i := range f.Steps {
		s := &f.Steps[i]
		kinds := slices.DeleteFunc(slices.Clone(stepKinds), func(kind string) bool { return !s.Has(kind) })
		if len(kinds) != 1 {
			return s.Errorf("", `a step needs exactly one of %s; each step starts with "- "`, strings.Join(stepKinds, ", "))
		}
		seen[kinds[0]]++
		if s.Name == "" && seen[kinds[0]] > 1 {
			s.Name = fmt.Sprint(kinds[0], "-", seen[kinds[0]])
		}
		s.Name = cmp.Or(s.Name, kinds[0])
		s.Attempts = cmp.Or(s.Attempts, 25)
		isBroker := s.RabbitMQ != nil || s.RedisStream != nil
		if !s.Has("updates") {
			s.Updates = isBroker
		}
		switch {
		case s.Updates && !isBroker && s.Webhook == nil:
			return s.Errorf("updates", "only a webhook, rabbitmq or redis_stream step can take them")
		case !stepName.MatchString(s.Name) || len(s.Name) > 40:
			return s.Errorf("name", `use up to 40 lower-case letters and digits, with single "-" or "_" between`)
		case slices.ContainsFunc(f.Steps[:i], func(earlier Step) bool { return earlier.Name == s.Name }):
			return s.Errorf("name", "another step is called %q", s.Name)
		case s.Attempts < 1 || s.Attempts > maxAttempts:
			return s.Errorf("attempts", "it must be from 1 to %d", maxAttempts)
		case s.SMS != nil && !hasGateway:
			return s.Errorf("sms", "name a gateway in a top-level sms: section")
		}
		if err := cmp.Or(s.check(s.Source, Pace{Concurrency: 16}), f.checkKind(s, f.Steps[i+1:])); err != nil {
			return err
		}
	}
	return nil
}

func (f *Form) checkKind(s *Step, later []Step) error {
	switch {
	case s.Webhook != nil && s.Webhook.Secret == "":
		return s.Webhook.Errorf("secret", "a webhook needs one, so that its receiver can tell Weir's calls from others")
	case s.Webhook != nil:
		return checkWebAddress(s.Webhook.Source, s.Webhook.URL)
	case s.SMS != nil:
		return f.checkText(s.SMS, later)
	case s.RabbitMQ != nil:
		r := s.RabbitMQ
		if (r.Queue == "") == (r.Exchange == "") || (r.Queue != "" && r.Has("routing_key")) {
			return r.Errorf("", "give either queue, or exchange and routing_key")
		}
		return r.check(r.Source)
	case s.RedisStream != nil && s.RedisStream.Stream == "":
		return s.RedisStream.Errorf("stream", "name the stream's key")
	case s.RedisStream != nil:
		return s.RedisStream.check(s.RedisStream.Source)
	case len(s.Rules) == 0:
		return s.Errorf("rules", "list at least one, such as {field: income, max: 50000}")
	}
	for _, rule := range s.Rules {
		if err := f.checkRule(rule); err != nil {
			return err
		}
	}
	return nil
}

func (b *Broker) check(at Source) error {
	b.Await = b.Await || !at.Has("await")
	switch {
	case b.URL == "":
		return at.Errorf("url", "give the broker's address")
	case at.Has("resend_after") && (!b.Await || b.ResendAfter < time.Second):
		return at.Errorf("resend_after", "it must be at least 1s, and is for a step that awaits an outcome")
	case b.Await:
		b.ResendAfter = cmp.Or(b.ResendAfter, time.Hour)
	}
	return nil
}

func (f *Form) checkRule(rule StepRule) error {
	if err := f.checkKnown(rule.Source, "field", rule.Field); err != nil {
		return err
	}
	bounded := rule.Min != "" || rule.Max != ""
	kind := f.Fields[f.Index(rule.Field)].Type
	switch {
	case !bounded && len(rule.In)+len(rule.NotIn) == 0:
		return rule.Errorf("", "a rule needs min, max, in or not_in")
	case bounded && kind != field.Number && kind != field.Date:
		return rule.Errorf("", "min and max are for a number or a date, and %q is of type %s", rule.Field, kind)
	}
	return nil
}

func (f *Form) checkText(text *StepSMS, later []Step) (err error) {
	switch {
	case text.Text.In("") == "":
		return text.Errorf("text", `give the message, such as "Your reference is {reference}"`)
	case !slices.Contains([]string{"", "accepted", "rejected"}, text.When):
		return text.Errorf("when", "it must be accepted or rejected")
	case text.When == "accepted" && slices.ContainsFunc(later, func(s Step) bool { return s.SMS == nil }):
		return text.Errorf("when", "a later step could still reject; move this one below the checks")
	}
	text.To, err = f.phoneField(text.Source, "to", text.To)
	return err
}

// phoneField returns the name of a phone field: the one given, or the only one.
func (f *Form) phoneField(at Source, setting, name string) (string, error) {
	var phones []string
	for _, question := range f.Fields {
		if question.Type == field.Phone {
			phones = append(phones, question.Name)
		}
	}
	if name == "" && len(phones) == 1 {
		return phones[0], nil
	}
	if !slices.Contains(phones, name) {
		return "", at.Errorf(setting, "name one of the form's fields of type phone, which are %v", phones)
	}
	return name, nil
}

func (f *Form) checkKnown(at Source, setting, name string) error {
	if f.Index(name) >= 0 {
		return nil
	}
	var names []string
	for _, question := range f.Fields {
		names = append(names, question.Name)
	}
	return at.Errorf(setting, "there is no field %q; use one of %s", name, strings.Join(names, ", "))
}

// checkWebAddress does not quote the address, which may hold a password.
func checkWebAddress(at Source, address string) error {
	parsed, err := url.Parse(address)
	if err != nil || parsed.Host == "" || (parsed.Scheme != "http" && parsed.Scheme != "https") {
		return at.Errorf("url", "give an address that starts with http:// or https://")
	}
	return nil
}
