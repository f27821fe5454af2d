package faults

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/testenv"
)

func TestFleet(t *testing.T) {
	t.Parallel()
	plan := Plan{People: 600, Admit: 25, Over: 15 * time.Second, Outage: time.Second / 2, Logf: t.Logf}
	keepsEveryPromise(t, Fleet(t, plan))
}

func TestOneNode(t *testing.T) {
	t.Parallel()
	t.Run("every fault", func(t *testing.T) {
		// SQLite is many times slower under the race detector, so the backlog is kept small.
		plan := Plan{People: 100, Admit: 5, Over: 10 * time.Second, Outage: time.Second / 2, Logf: t.Logf}
		keepsEveryPromise(t, OneNode(t, plan))
	})
	t.Run("the checks can fail", testTheChecksCanFail)
}

func keepsEveryPromise(t *testing.T, site *Site) {
	if !testenv.CanMount() {
		t.Log("The full disks are left out: mounting one takes root.")
	}
	report := site.Run(site.Faults...)
	if len(report.Broken) > 0 || report.Steps.Finished != report.People {
		t.Errorf("%q\n%+v %+v\n%s", report.Broken, report.Steps, report.Causes, site.Logs())
	}
}

// Each kind of damage is done behind Weir's back, while most people are still in line.
func testTheChecksCanFail(t *testing.T) {
	site := OneNode(t, Plan{People: 60, Admit: 1, Over: time.Second, Logf: t.Logf})
	node := site.Nodes[0]
	damage := func() {
		var done []string
		site.await("two registrations are accepted", func() bool {
			done = nil
			site.check(eachRow(t.Context(), site.DB, func(r row) {
				if r.status == "accepted" {
					done = append(done, r.reference)
				}
			}))
			return len(done) >= 2
		})
		node.Signal(syscall.SIGTERM)
		node.Wait()
		weir.Must(site.DB.Writer.Exec(`DELETE FROM weir_registrations WHERE reference = $1`, done[0]))
		weir.Must(site.DB.Writer.Exec(`UPDATE weir_registrations SET status = 'received' WHERE reference = $1`, done[1]))
		weir.Must(site.DB.Writer.Exec(`INSERT INTO weir_registrations
			(received_at, form, reference, subject, rival, status, language, answers)
			SELECT received_at, form, 'a copy', subject, 'a copy', 'checking', language, answers
				FROM weir_registrations WHERE reference = $1`, done[1]))
		site.check(os.Remove(filepath.Join(site.dataDir, "rooms", "launch.line")))
	}
	report := site.Run(Fault{Name: "damage", Strike: damage, Mend: func() {
		node.WriteConfig(t, strings.Replace(site.settings, "admit: 1/1s", "admit: 1000/1s", 1))
		node.Restart(t)
	}})
	broken := strings.Join(report.Broken, "\n")
	for _, want := range []string{
		"1 lost and 1 duplicated", "Places were not kept", "The steps of 1 registrations", "1 calls repeated",
	} {
		if !strings.Contains(broken, want) {
			t.Errorf("%q is not in:\n%s", want, broken)
		}
	}
}
