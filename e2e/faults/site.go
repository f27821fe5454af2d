package faults

import (
	"context"
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/weir/weir/e2e"
	"github.com/weir/weir/internal/database"
	"github.com/weir/weir/internal/testenv"
)

// The crowd goes through the room and the challenge to /apply. The webhook never fails, so one attempt must do.
const config = `
trusted_proxies: [127.0.0.1]
limits: [{name: site, rate: 3000/1m}]
challenge: {difficulty: 0.001}
rooms: [{name: launch, match: /apply, admit: %d/1s}]
forms:
  - name: housing
    path: /apply
    unique: national_id
    fields:
      - {name: national_id, type: digits, length: 18}
      - {name: phone, type: phone, region: DZ}
      - {name: full_name, type: text}
    steps: [{webhook: {url: %q, secret: for-tests}, concurrency: 64, attempts: 1}]
`

// The probe's form has no room or challenge, and a queue of its own, so that a backlog does not hold it up.
const probeForm = `
  - name: probe
    challenge: false
    fields: [{name: serial, type: digits}]
    steps: [{webhook: {url: %q, secret: for-tests}, concurrency: 64, attempts: 1}]
`

// A Site is Weir with all that it depends on, and what can go wrong with them.
type Site struct {
	Nodes []*e2e.Weir
	// Faults leave out the full disks if this process cannot mount one.
	Faults []Fault
	// DB is reached directly, not through PgBouncer.
	DB *database.DB

	t        testenv.T
	plan     Plan
	settings string
	dataDir  string // on one node
	hook     hook
	worker   *testenv.Process // nil on one node
	full     []*testenv.Disk
	probes   int
}

func newSite(t testenv.T, plan Plan) *Site {
	s := &Site{t: t, plan: plan, hook: hook{ids: map[string]string{}}}
	server := httptest.NewServer(&s.hook)
	t.Cleanup(server.Close)
	s.settings = fmt.Sprintf(config, plan.Admit, server.URL)
	if plan.Settings != nil {
		s.settings = plan.Settings(server.URL)
	}
	s.settings += fmt.Sprintf(probeForm, server.URL)
	return s
}

// Fleet starts two nodes, a worker, Redis, PgBouncer and PostgreSQL. Whatever restarts
// the worker comes before the database's faults, so that it cannot hide one that is stuck.
func Fleet(t testenv.T, plan Plan) *Site {
	t.Helper()
	s := newSite(t, plan)
	redisDisk, postgresDisk := s.disk(128, 1), s.disk(160, 10)
	redis := testenv.StartRedis(t, "--appendonly", "yes", "--dir", redisDisk.Dir)
	postgres := testenv.StartPostgresIn(t, filepath.Join(postgresDisk.Dir, "data"))
	fleet := e2e.StartFleetOn(t, redis, postgres, s.settings+"workers: false")
	s.Nodes = fleet.Nodes
	s.settings = fleet.Config
	s.use(database.OpenPostgres(context.Background(), fleet.DirectURL))
	s.startWorker()

	restartRedis := func() { redis.Restart(t) }
	s.Faults = slices.Concat([]Fault{
		{Name: "kill -9 Redis", Strike: func() { redis.Kill() }, Mend: restartRedis, Stops: true},
		{
			Name:   "freeze Redis",
			Strike: func() { redis.Signal(syscall.SIGSTOP) },
			Mend:   func() { redis.Signal(syscall.SIGCONT) },
			Stops:  true,
		},
	}, s.fill("Redis's", redisDisk, func() {}), []Fault{
		s.kill("a node", s.Nodes[1]), s.reload(), s.restartInTurn(), s.handOver(),
		{Name: "kill -9 the worker", Strike: func() { s.worker.Kill() }, Mend: s.startWorker},
		{Name: "kill -9 PostgreSQL", Strike: postgres.Crash, Mend: func() { postgres.Restart(t) }, Stops: true},
	}, s.fill("PostgreSQL's", postgresDisk, func() {
		// With no room for its log it stops, and may fail to recover.
		if postgres.Exec("SELECT 1") != nil {
			postgres.Restart(t)
		}
	}), []Fault{{Name: "Redis comes back empty", Mend: restartRedis, Stops: true, Forgets: true, Strike: func() {
		redis.Kill()
		s.check(os.RemoveAll(filepath.Join(redisDisk.Dir, "appendonlydir")))
	}}})
	return s
}

// OneNode starts Weir alone, on SQLite and the room's file.
func OneNode(t testenv.T, plan Plan) *Site {
	t.Helper()
	s := newSite(t, plan)
	disk := s.disk(128, 3)
	s.dataDir = disk.Dir
	s.settings = s.settings + "data_dir: " + disk.Dir
	s.Nodes = []*e2e.Weir{e2e.StartWeir(t, s.settings)}
	s.use(database.OpenSQLite(context.Background(), filepath.Join(disk.Dir, "weir.db")))
	s.Faults = []Fault{s.kill("the node", s.Nodes[0]), s.reload(), s.restartInTurn(), s.handOver()}
	s.Faults = append(s.Faults, s.fill("the node's", disk, func() {})...)
	return s
}

func (s *Site) use(db *database.DB, err error) {
	s.check(err)
	s.DB = db
	s.t.Cleanup(func() { _ = db.Close() })
}

func (s *Site) check(err error) {
	if err != nil {
		s.t.Fatalf("%v", err)
	}
}

func (s *Site) startWorker() {
	s.worker = s.Nodes[0].StartWorker(s.t)
}

func (s *Site) kill(which string, node *e2e.Weir) Fault {
	return Fault{Name: "kill -9 " + which, Strike: func() { node.Kill() }, Mend: func() { node.Restart(s.t) }, Stops: true}
}

func (s *Site) reload() Fault {
	reloadAll := func(settings string, sound bool) {
		for _, node := range s.Nodes {
			if node.Reload(s.t, settings) != sound {
				s.t.Fatalf("a reload did not end as it should:\n%s", node.Output())
			}
		}
	}
	return Fault{
		Name:   "reload a bad file, then a changed one",
		Strike: func() { reloadAll(s.settings+"\nmisspelt: 1", false) },
		Mend:   func() { reloadAll(s.settings+"\ndeny: [192.0.2.0/24]", true) },
	}
}

func (s *Site) restartInTurn() Fault {
	return Fault{Name: "restart each node in turn", Strike: func() {}, Mend: func() {
		for _, node := range s.Nodes {
			s.stop(node.Process)
			node.Restart(s.t)
		}
	}}
}

// handOver starts each node's next process before it tells the old one to stop.
func (s *Site) handOver() Fault {
	return Fault{Name: "restart each node by hand-over", Strike: func() {}, Mend: func() {
		for _, node := range s.Nodes {
			old := node.Process
			node.Process = testenv.Start(s.t, e2e.WeirBinary(s.t), "serve", "-c", node.ConfigPath())
			s.stop(old)
			node.AwaitPort(s.t, node.AdminAddr)
		}
	}}
}

func (s *Site) stop(node *testenv.Process) {
	node.Signal(syscall.SIGTERM)
	if node.Wait() != 0 {
		s.t.Fatalf("a node did not stop cleanly:\n%s", node.Output())
	}
}

// disk has room for an empty server and for each person's share.
func (s *Site) disk(megabytes, kilobytesEach int) *testenv.Disk {
	if !testenv.CanMount() {
		return &testenv.Disk{Dir: s.t.TempDir()}
	}
	return testenv.MountDisk(s.t, megabytes+kilobytesEach*s.plan.People/1000)
}

func (s *Site) fill(whose string, disk *testenv.Disk, afterwards func()) []Fault {
	if !testenv.CanMount() {
		return nil
	}
	strike := func() { s.full = []*testenv.Disk{disk} }
	return []Fault{{Name: "fill " + whose + " disk", Stops: true, Strike: strike, Mend: func() {
		s.full = nil
		disk.Free(s.t)
		afterwards()
	}}}
}
