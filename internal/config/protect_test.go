package config_test

import (
	"strings"
	"testing"

	"github.com/weir/weir/internal/config"
)

func parseProtect(text string) (*config.File, error) {
	file, err := config.Parse("weir.yaml", text+"\nupstream: http://127.0.0.1:3000")
	if err != nil {
		return nil, err
	}
	return file, file.Validate()
}

func TestProtectIsASwitchOrAMapping(t *testing.T) {
	for text, want := range map[string]bool{
		"": false, "protect: false": false, "protect: true": true, "protect: {}": true, "protect: {exempt: /poll}": true,
	} {
		if file, err := parseProtect(text); err != nil || file.Protect.IsOn() != want {
			t.Errorf("%q: %v", text, err)
		}
	}
}

func TestProtectFaultsNameTheirLineAndCause(t *testing.T) {
	const route = "\nroutes: [{match: /a, upstream: 'http://127.0.0.1:3000', protect: {max: 5}}]"
	for text, want := range map[string]string{
		"protect: maybe":            ":1: protect: use true, false",
		"protect: {wait: 0}":        ":1: wait: it must be from 1ms",
		"protect: {queue: 0}":       ":1: queue: it must be from 1",
		"protect: {min: 9, max: 3}": ":1: min: it cannot be above max",
		"protect: {exempt: [{}]}":   ":1: an empty exemption",
		"protect: true" + route:     "this upstream is protected with other settings",
	} {
		if _, err := parseProtect(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}
