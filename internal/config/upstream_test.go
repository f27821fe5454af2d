package config_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/weir/weir/internal/config"
)

func TestUpstreamIsNeverTakenForAHostThatItIsNot(t *testing.T) {
	for want, texts := range map[string][]string{
		"Unix socket": {
			"unix://app.sock", "unix:/run/app.sock:/base", "http://unix:/run/app.sock:/", "unix//run/app.sock", "UNIX:app",
			"unix@/run/app", "http+unix://%2Frun%2Fapp.sock", "/run/app.sock", "./app.sock", "~/app", "app.sock", "@app",
		},
		"write it like": {"http:/127.0.0.1:3000", "http//127.0.0.1:3000", "https:app", "tcp://127.0.0.1:3000"},
		"needs a port":  {"127.0.0.1:", "http://app:/base", "app:0", "app:65536", "tcp:/127.0.0.1"},
		"<nil>": {
			"unix:/run/app.sock", "unix:///run/app.sock", "h2c+unix:///run/app.sock",
			"unix:8080", "http://unix.example.org/a.sock", "unixbox", "http:8080", "h2c://[::1]:3000", "[::1]", "app/base",
		},
	} {
		for _, text := range texts {
			if got := fmt.Sprint(new(config.Upstream).UnmarshalText([]byte(text))); !strings.Contains(got, want) {
				t.Errorf("%s: got %s, want %s", text, got, want)
			}
		}
	}
}
