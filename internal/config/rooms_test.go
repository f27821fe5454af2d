package config_test

import (
	"strings"
	"testing"

	"github.com/weir/weir/internal/config"
)

func TestRoomFaultsNameTheirLineAndCause(t *testing.T) {
	const room = "rooms:\n  - name: a\n    capacity: 5\n    "
	const byCookie = room + "one_per: cookie:session\n    "
	for text, want := range map[string]string{
		"rooms:\n  - admit: 5/1s":                      ":2: name: a room needs a name",
		"rooms:\n  - {name: ../a, capacity: 5}":        ":2: name: a room needs a name",
		"rooms:\n  - name: a":                          ":2: a room needs admit",
		"rooms:\n  - {name: a, capacity: 0}":           ":2: capacity: it must be from 1",
		room + "\n  - {name: a, capacity: 5}":          `:5: name: another room is called "a"`,
		room + "session: 0":                            ":4: session: it must be from 1s",
		room + "max_session: 1m":                       ":4: max_session: it cannot be shorter",
		room + "opens: 2027-07-05 21:00":               ":4: opens:",
		room + "order: lifo":                           ":4: order: use arrival or random",
		room + "status: 302":                           ":4: status:",
		room + "tune: {latency: 1s}":                   ":4: tune: it lowers the rate in admit",
		room + "bypass: [{}]":                          ":4: an empty exemption",
		room + "one_per: ip":                           ":4: one_per: use jwt:CLAIM",
		room + "one_per: jwt:sub":                      ":4: one_per: a claim must be verified",
		room + "sign_in: /login":                       ":4: sign_in: it is for a room with one_per",
		room + "news_every: 1s":                        ":4: news_every: it must be from 2s",
		room + "admit: auto\n    burst: 5":             ":5: burst: with admit: auto",
		byCookie + "sign_in: /login":                   ":5: sign_in: the room itself guards /login",
		byCookie + "sign_in: javascript:0":             ":5: sign_in: write a path",
		byCookie + "sign_in: //other.invalid":          ":5: sign_in: write a path",
		room + "match: []":                             ":4: match: the list is empty",
		room + "match: {path: shop}":                   ":4: path:",
		"challenge:\n  difficulty: 0":                  ":2: difficulty:",
		"challenge:\n  match: {path: /a, method: get}": ":2: method: only submissions",
		"pages:\n  language: de":                       ":2: language: there are no pages",
		room + "opens: 2027-07-05T21:00:00Z\n    closes: 2027-07-05T21:00:00+01:00": ":5: closes: it must be later",
	} {
		file, err := config.Parse("weir.yaml", text+"\nupstream: http://127.0.0.1:3000")
		if err == nil {
			err = file.Validate()
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}
