package config

import (
	"fmt"
	"strings"
	"testing"
)

const keyedLimit = upstream + "api_keys: {required: true}\nlimits:\n  - key: api-key\n    "

func TestPlansHaveTheirOwnNumbers(t *testing.T) {
	file, err := parseAndValidate(keyedLimit + strings.Join([]string{
		"rate: {free: 10/m, Paid: 100/m}", "burst: {paid: 7}", "in_flight: {free: 1, paid: 9}", "priority: {paid: 2}",
		"cost: {reply_header: X-Used, reserve: 3}",
	}, "\n    "))
	if err != nil {
		t.Fatal(err)
	}
	limits, err := file.ReadLimits()
	if err != nil {
		t.Fatal(err)
	}
	rate, inFlight := limits.Rules[0], limits.Rules[1]
	got := fmt.Sprintln(rate.Plans["free"].Burst, rate.Plans["Paid"].Burst, rate.Priorities, rate.Cost, rate.CostHeader,
		inFlight.Plans["paid"].Count, inFlight.Cost)
	if got != "0 7 map[paid:2] 3 X-Used 9 0\n" {
		t.Error(got)
	}
}

func TestMistakesInPlansAndCosts(t *testing.T) {
	const plans = "rate: {free: 1/s, paid: 9/s}\n    "
	for text, want := range map[string]string{
		plans + "burst: {piad: 5}":                       `6: burst: the plan "piad" has no rate`,
		plans + "burst: {paid: 0}":                       "6: burst: it is how many pass at once",
		plans + "priority: {piad: 5}":                    `6: priority: the plan "piad" has no rate`,
		plans + "in_flight: {paid: 5}":                   `6: in_flight: give the plan "free" its number too`,
		plans + "in_flight: {free: 1, paid: 5, piad: 2}": `6: in_flight: the plan "piad" has no rate`,
		plans + "cost: 0":                                "6: cost: it must be 1 or more",
		plans + "cost: {}":                               "6: cost: it must be 1 or more",
		plans + "cost: {reserve: 5}":                     "6: cost: name the header",
		plans + "cost: {reply_header: A, reserve: 0}":    "6: cost: it must be 1 or more",
		plans + "cost: {reply_header: 'a b'}":            `"a b" is not a header's name`,
		"in_flight: 2\n    cost: {reply_header: A}":      "6: cost: it needs a rate or a quota",
	} {
		if _, err := parseAndValidate(keyedLimit + text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", text, err)
		}
	}
}
