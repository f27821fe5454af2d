package e2e

import (
	"fmt"
	"strings"

	"github.com/weir/weir/internal/testenv"
)

// A Fleet is two nodes that share a Redis, and a PostgreSQL behind PgBouncer.
type Fleet struct {
	Nodes     []*Weir
	Redis     *testenv.Redis
	Postgres  *testenv.Postgres
	PgBouncer *testenv.PgBouncer
	// DatabaseURL goes through PgBouncer, and DirectURL does not.
	DatabaseURL, DirectURL string
	// Config is each node's, with the shared settings: the start of what to Reload.
	Config string
}

// StartFleet serves a configuration that has no "listen", "admin", "secret", "redis"
// or "database". Redis keeps an append-only file, and PostgreSQL flushes each commit.
func StartFleet(t testenv.T, config string) *Fleet {
	t.Helper()
	return StartFleetOn(t, testenv.StartRedis(t, "--appendonly", "yes"), testenv.StartPostgres(t), config)
}

// StartFleetOn is StartFleet on servers that are running, with any settings for PgBouncer.
func StartFleetOn(t testenv.T, redis *testenv.Redis, postgres *testenv.Postgres, config string, pooler ...string) *Fleet {
	t.Helper()
	f := &Fleet{Redis: redis, Postgres: postgres, PgBouncer: testenv.StartPgBouncer(t, postgres, pooler...)}
	f.DatabaseURL = f.PgBouncer.NewDatabase(t)
	f.DirectURL = strings.Replace(f.DatabaseURL, f.PgBouncer.Addr, postgres.Addr, 1)
	f.Config = fmt.Sprintf("%s\nsecret: a-secret-for-tests-only-on-every-node\nredis: {url: %q}\ndatabase: %q\n",
		config, f.Redis.URL(), f.DatabaseURL)
	f.Nodes = []*Weir{StartWeir(t, f.Config), StartWeir(t, f.Config)}
	return f
}
