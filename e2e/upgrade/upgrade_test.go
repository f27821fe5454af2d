// Package upgrade_test has the release in WEIR_EARLIER_BINARY store its formats, and this checkout open them.
// Codes and jobs under way are tested in e2e/jobs, and the line's journal in internal/room/line.
package upgrade_test

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/weir/weir"
	"github.com/weir/weir/e2e"
	"github.com/weir/weir/internal/testenv"
)

func earlierBinary(t *testing.T) string {
	earlier := os.Getenv("WEIR_EARLIER_BINARY")
	if earlier == "" {
		t.Skip("set WEIR_EARLIER_BINARY")
	}
	return earlier
}

func serveEarlier(t *testing.T, config string) *e2e.Weir {
	w := e2e.NewWeir(t, config)
	w.Process = testenv.Start(t, earlierBinary(t), "serve", "-c", w.ConfigPath())
	w.AwaitPort(t, w.AdminAddr)
	return w
}

func upgrade(t *testing.T, w *e2e.Weir) {
	w.Signal(syscall.SIGTERM)
	w.Wait()
	w.Restart(t)
}

func admin(t *testing.T, w *e2e.Weir, method, path, body string) e2e.Reply {
	t.Helper()
	return e2e.MustSend(t, method, w.AdminURL+path, body, "Authorization", "Bearer "+e2e.AdminToken).Want(t, http.StatusOK)
}

// Each path has an algorithm, and so a kind of key in Redis, of its own.
const limits = `
limits:
  - {name: bucket, match: /bucket, rate: 3/3000d}
  - {name: fixed, match: /fixed, rate: 3/3000d, algorithm: fixed-window}
  - {name: sliding, match: /sliding, rate: 3/3000d, algorithm: sliding-window}
  - {name: log, match: /log, rate: 3/3000d, algorithm: sliding-log}
  - {name: watched, match: /watched, rate: 1/3000d}
`

func TestCountersBansModesAndTheAuditLog(t *testing.T) {
	earlierBinary(t)
	t.Parallel()
	for _, store := range []string{"files", "redis"} {
		t.Run(store, func(t *testing.T) {
			t.Parallel()
			config := limits + "upstream: " + e2e.StartOrigin(t, e2e.AnswerOK)
			var counted []string // the release kept counters only in Redis
			if store == "redis" {
				config += fmt.Sprintf("\nsecret: a-secret-for-tests-only\nredis: {url: %q, timeout: 10s}",
					testenv.StartRedis(t).URL())
				counted = []string{"/bucket", "/fixed", "/sliding", "/log"}
			}
			w := serveEarlier(t, config)
			twice := func(path string) string {
				return e2e.Statuses(2, func() e2e.Reply { return e2e.MustSend(t, http.MethodGet, w.URL+path, "") })
			}
			for _, path := range counted {
				e2e.Equal(t, path+" before", twice(path), "200 200")
			}
			admin(t, w, http.MethodPost, "/api/bans", `{"client": "127.0.0.7", "for": "1h"}`)
			admin(t, w, http.MethodPut, "/api/rules/watched/mode", `{"shadow": true}`)
			audit := admin(t, w, http.MethodGet, "/api/audit", "")
			e2e.Equal(t, "entries before", audit.Field("#"), "2")

			upgrade(t, w)
			for _, path := range counted {
				e2e.Equal(t, path+" after", twice(path), "200 429")
			}
			e2e.SendBy(e2e.ClientAt(t, "127.0.0.7"), http.MethodGet, w.URL, "").Want(t, http.StatusForbidden)
			e2e.Equal(t, "in shadow", twice("/watched"), "200 200")
			kept := admin(t, w, http.MethodGet, "/api/audit", "")
			for i, entry := range audit.Get("@this").Array() {
				for name, value := range entry.Map() {
					e2e.Equal(t, "the audit's "+name, kept.Field(fmt.Sprint(i, ".", name)), value.String())
				}
			}
		})
	}
}

const form = `
forms:
  - name: housing
    path: /apply
    order: draw
    unique: national_id
    challenge: false
    fields: [{name: national_id, type: digits, length: 18}, {name: phone, type: phone, region: DZ}]
`

// seal returns at the time of the ceremony. That must still be in the future when the command has started.
func seal(t *testing.T, binary, dir string) {
	for notice := 2 * time.Second; ; notice *= 2 {
		ceremony := time.Now().Add(notice).UTC()
		command := exec.Command(binary, "draw", "seal", "housing", "--winners", "1", "--ceremony", "dice",
			"--at", ceremony.Format(time.RFC3339))
		command.Dir = dir
		output, err := command.CombinedOutput()
		if err == nil {
			time.Sleep(time.Until(ceremony))
			return
		}
		if !strings.Contains(string(output), "not in the future") {
			t.Fatalf("%v\n%s", err, output)
		}
	}
}

func TestRegistrationsAndADraw(t *testing.T) {
	earlier := earlierBinary(t)
	t.Parallel()
	for _, database := range []string{"sqlite", "postgres"} {
		t.Run(database, func(t *testing.T) {
			t.Parallel()
			config := form
			if database == "postgres" {
				postgres := testenv.StartPostgres(t, "fsync=off")
				config += "secret: a-secret-for-tests-only\ndatabase: " + postgres.NewDatabase(t)
			}
			w := serveEarlier(t, config)
			run := func(binary string, args ...string) string {
				t.Helper()
				command := exec.Command(binary, args...)
				command.Dir = w.Dir
				output, err := command.CombinedOutput()
				if err != nil {
					t.Fatalf("%s: %v\n%s", args, err, output)
				}
				return string(output)
			}
			register := func(person int) string {
				answers := fmt.Sprintf(`{"national_id": %q, "phone": %q}`, e2e.NationalID(person), e2e.Phone(person))
				return e2e.MustSend(t, http.MethodPost, w.URL+"/apply", answers).Field("reference")
			}
			references := []string{register(0), register(1), register(2)}
			seal(t, earlier, w.Dir)
			draw := []string{"draw", "run", "housing", "--randomness", "1234561234"}
			run(earlier, draw...)
			results := func() string { return string(weir.Must(os.ReadFile(w.Dir + "/draw/results.csv"))) }
			published := results()

			upgrade(t, w)
			current := e2e.WeirBinary(t)
			exported := run(current, "export", "housing")
			for person, reference := range references {
				e2e.Equal(t, "a resend's reference", register(person), reference)
				e2e.Contains(t, exported, reference, e2e.NationalID(person))
			}
			run(current, "draw", "verify", "draw")
			if err := errors.Join(os.Remove(w.Dir+"/draw/results.csv"), os.Remove(w.Dir+"/draw/draw.json")); err != nil {
				t.Fatal(err)
			}
			run(current, draw...)
			e2e.Equal(t, "the results, written again", results(), published)
		})
	}
}
