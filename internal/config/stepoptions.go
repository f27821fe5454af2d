package config

import (
	"cmp"
	"io"
	"slices"

	"github.com/weir/weir/internal/form/field"
	"github.com/weir/weir/internal/form/registry"
	"github.com/weir/weir/internal/jobs"
	"github.com/weir/weir/internal/jobs/step"
)

// NeedsWorkers reports whether any form has steps, or a phone to send codes or notices to.
func (f *File) NeedsWorkers() bool {
	isPhone := func(question FormField) bool { return question.Type == field.Phone }
	return slices.ContainsFunc(f.Forms, func(form Form) bool {
		return len(form.Steps) > 0 || (f.SMS != nil && slices.ContainsFunc(form.Fields, isPhone))
	})
}

// RunsWorkers reports whether weir serve works the queues itself.
func (f *File) RunsWorkers() bool { return f.Workers == nil || *f.Workers }

// BuildSteps returns the form's steps. None connects before its first delivery; keep
// gets those that will then need closing.
func (f *Form) BuildSteps(form *registry.Form, keep func(io.Closer)) (steps []jobs.Step, err error) {
	steps = make([]jobs.Step, len(f.Steps))
	for i, given := range f.Steps {
		if steps[i], err = given.build(form, keep); err != nil {
			return nil, err
		}
	}
	return steps, nil
}

func (s *Step) build(form *registry.Form, keep func(io.Closer)) (built jobs.Step, err error) {
	built = jobs.Step{Name: s.Name, Pace: jobs.Pace(s.Pace), Attempts: s.Attempts, TakesUpdates: s.Updates}
	var publisher step.Publisher
	switch {
	case s.Webhook != nil:
		built.Check, err = step.Webhook(s.Webhook.URL, s.Webhook.Secret)
		err = s.Webhook.Wrap("secret", err)
	case s.SMS != nil:
		built.Text, err = readText(s.SMS, form)
	case s.RabbitMQ != nil:
		built.ResendAfter = s.RabbitMQ.ResendAfter
		routingKey := cmp.Or(s.RabbitMQ.Queue, s.RabbitMQ.RoutingKey)
		publisher, err = step.RabbitMQ(s.RabbitMQ.URL, s.RabbitMQ.Exchange, routingKey)
		err = s.RabbitMQ.Wrap("url", err)
	case s.RedisStream != nil:
		built.ResendAfter = s.RedisStream.ResendAfter
		publisher, err = step.RedisStream(s.RedisStream.URL, s.RedisStream.Stream)
		err = s.RedisStream.Wrap("url", err)
	default:
		built.Check, err = readEligibility(s.Rules, form)
		built.IsLocal = true
	}
	if err != nil || publisher == nil {
		return built, err
	}
	keep(publisher)
	built.Check = publisher.Publish
	if built.ResendAfter == 0 {
		built.Check = built.Check.WithoutClaims()
	}
	return built, nil
}

func readText(given *StepSMS, form *registry.Form) (*jobs.Text, error) {
	text := &jobs.Text{To: given.To, Words: given.Text, When: registry.Status(given.When)}
	for _, message := range given.Text {
		for _, match := range jobs.Placeholder.FindAllStringSubmatch(message, -1) {
			if name := match[1]; name != "reference" && name != "reason" && form.Index(name) < 0 {
				return nil, given.Errorf("text", "%s is not {reference}, {reason} or the name of a field", match[0])
			}
		}
	}
	return text, nil
}

func readEligibility(given []StepRule, form *registry.Form) (check step.Check, err error) {
	rules := make([]step.Rule, len(given))
	for i, g := range given {
		f := &form.Fields[form.Index(g.Field)]
		// A rule's values are read as answers are, without the field's own bounds.
		reader := field.Field{
			Type: f.Type, Optional: true, Length: f.Length, MaxLength: f.MaxLength, Region: f.Region, Options: f.Options,
		}
		read := func(setting string, texts ...string) (values []string) {
			for _, text := range texts {
				value, fault := reader.Read(text)
				values = append(values, value)
				if fault != nil && err == nil {
					err = g.Errorf(setting, "%q is no answer to %s: %v", text, f.Name, fault)
				}
			}
			return values
		}
		rule := step.Rule{Field: f, In: read("in", g.In...), NotIn: read("not_in", g.NotIn...), Reason: g.Reason}
		if g.Min != "" || g.Max != "" {
			rule.Min, rule.Max = read("min", g.Min)[0], read("max", g.Max)[0]
		}
		if err == nil && rule.Min != "" && rule.Max != "" && f.Compare(rule.Min, rule.Max) > 0 {
			err = g.Errorf("min", "it is above max, so everyone would be rejected")
		}
		rules[i] = rule
	}
	return step.Rules(rules), err
}
