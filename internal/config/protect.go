package config

import (
	"errors"
	"reflect"
	"time"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/protect"
	"github.com/weir/weir/internal/rules"
	"github.com/weir/weir/internal/yamlfile"
)

const (
	maxProtectWait  = time.Minute
	maxProtectCount = 1_000_000
)

// Protect has Weir learn how many requests an upstream can work on at once, and hold it there. It is
// written as true, false or a mapping. The zero value is on, with the defaults.
type Protect struct {
	Source
	// The longest that a request waits for its turn. A queue that never drains is cut to a quarter of it.
	// Default: `2s`, or up to 10s for an upstream that is slow by nature.
	Wait time.Duration `yaml:"wait"`
	// The most requests that may wait. Default: `4000`.
	Queue int `yaml:"queue"`
	// The fewest requests at once that the upstream is held to. Default: `1`.
	Min int `yaml:"min"`
	// The most requests at once that the upstream is ever given. Default: `10000`.
	Max int `yaml:"max"`
	// Requests that are neither held nor measured, such as long polls and health checks.
	Exempt []Match `yaml:"exempt"`

	off bool
}

// UnmarshalText reads true or false.
func (p *Protect) UnmarshalText(text []byte) error {
	var on bool
	if yamlfile.Set(&on, string(text)) != nil {
		return errors.New("use true, false, or a mapping such as {wait: 1s}")
	}
	p.off = !on
	return nil
}

// IsOn is false for nil.
func (p *Protect) IsOn() bool { return p != nil && !p.off }

// Check returns the first fault, with its line.
func (p *Protect) Check() error {
	if !p.IsOn() {
		return nil
	}
	if p.Has("wait") && (p.Wait < time.Millisecond || p.Wait > maxProtectWait) {
		return p.Errorf("wait", "it must be from 1ms to 1m")
	}
	counts := []int{p.Queue, p.Min, p.Max}
	for i, setting := range []string{"queue", "min", "max"} {
		if p.Has(setting) && (counts[i] < 1 || counts[i] > maxProtectCount) {
			return p.Errorf(setting, "it must be from 1 to 1,000,000")
		}
	}
	if p.Has("max") && p.Min > p.Max {
		return p.Errorf("min", "it cannot be above max, %d", p.Max)
	}
	return CheckExemptions(p.Exempt)
}

// CheckShared refuses two protections of one upstream that differ, as it has one queue. Either may be off.
func (p *Protect) CheckShared(other *Protect) error {
	if !p.IsOn() || !other.IsOn() {
		return nil
	}
	isSame := p.Wait == other.Wait && p.Queue == other.Queue && p.Min == other.Min && p.Max == other.Max &&
		reflect.DeepEqual(HTTPMatches(p.Exempt), HTTPMatches(other.Exempt))
	if isSame {
		return nil
	}
	return p.Errorf("", "this upstream is protected with other settings elsewhere; it has one queue, so make them the same")
}

// Options returns a guard's options, but for its Clients. The settings must have been checked.
func (p *Protect) Options() protect.Options {
	exempt := weir.Must(rules.Exemption(HTTPMatches(p.Exempt)))
	return protect.Options{Wait: p.Wait, Queue: p.Queue, Min: p.Min, Max: p.Max, Exempt: exempt}
}
