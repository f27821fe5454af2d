package config

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/weir/weir/internal/rules"
)

// Statuses is a range of statuses. The zero value is all of them.
type Statuses struct{ From, To int }

// UnmarshalText reads "all", "failures", "successes", "401" or "4xx".
func (s *Statuses) UnmarshalText(text []byte) error {
	word := strings.ToLower(string(text))
	named := map[string]Statuses{"all": {}, "failures": {400, 999}, "successes": {0, 399}}
	if statuses, found := named[word]; found {
		*s = statuses
		return nil
	}
	class, isClass := strings.CutSuffix(word, "xx")
	number, _ := strconv.Atoi(class)
	*s = Statuses{number, number}
	if isClass {
		*s = Statuses{number * 100, number*100 + 99}
	}
	if s.From < 100 || s.To > 599 {
		return fmt.Errorf("%q is not all, failures, successes, or a status such as 401 or 4xx", text)
	}
	return nil
}

func (s Statuses) contain(status int) bool {
	return s == Statuses{} || (s.From <= status && status <= s.To)
}

// An Outcome is a kind of reply that counts. Its statuses can stand for the whole mapping.
type Outcome struct {
	// A status such as 401, a class such as 4xx, failures or successes. Default: all.
	Statuses `yaml:"status"`
	// Headers that the reply must have, such as {Location: /login}.
	Header *HeaderMatch `yaml:"header"`
}

var allStatuses Outcome

// matcher is for an outcome that has a Header.
func (o Outcome) matcher() (func(rules.Reply) bool, error) {
	if len(*o.Header) == 0 {
		return nil, errors.New("name a header of the reply, as in {header: {Location: /login}}")
	}
	var conditions []func(rules.Reply) bool
	for name, value := range *o.Header {
		hasHeader, err := rules.ReplyHeader(name, value)
		if err != nil {
			return nil, err
		}
		conditions = append(conditions, hasHeader)
	}
	return func(reply rules.Reply) bool {
		fails := func(holds func(rules.Reply) bool) bool { return !holds(reply) }
		return o.contain(reply.Status) && !slices.ContainsFunc(conditions, fails)
	}, nil
}

func (l *Limit) checkCount() error {
	for _, outcome := range l.Count {
		if outcome.Header == nil {
			continue
		}
		if _, err := outcome.matcher(); err != nil {
			return l.Wrap("count", err)
		}
	}
	return nil
}

func (l *Limit) countsByOutcome() bool {
	return len(l.Count) > 0 && !slices.Contains(l.Count, allStatuses)
}

// countsStatus returns the rule's Count, which is nil if every reply counts.
func (l *Limit) countsStatus() func(status int) bool {
	if !l.countsByOutcome() {
		return nil
	}
	return func(status int) bool {
		return slices.ContainsFunc(l.Count, func(o Outcome) bool { return o.Header == nil && o.contain(status) })
	}
}

// countsReply returns the rule's CountReply, which is nil unless an outcome has a header.
func (l *Limit) countsReply() func(rules.Reply) bool {
	var matchers []func(rules.Reply) bool
	for _, outcome := range l.Count {
		if outcome.Header != nil {
			matcher, _ := outcome.matcher() // checkCount has passed it
			matchers = append(matchers, matcher)
		}
	}
	if matchers == nil || !l.countsByOutcome() {
		return nil
	}
	return func(reply rules.Reply) bool {
		return slices.ContainsFunc(matchers, func(matches func(rules.Reply) bool) bool { return matches(reply) })
	}
}
