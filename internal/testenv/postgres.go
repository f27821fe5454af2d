package testenv

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"

	"github.com/jackc/pgx/v5"
)

// Postgres is a server that a test can crash and start again.
type Postgres struct {
	*Process
	Addr      string
	dir       string
	settings  []string
	databases atomic.Int64
}

// StartPostgres starts a new cluster with settings such as "fsync=off".
func StartPostgres(t T, settings ...string) *Postgres {
	t.Helper()
	return StartPostgresIn(t, serverDir(t), settings...)
}

// StartPostgresIn is StartPostgres in a folder that the server's user owns or can make.
func StartPostgresIn(t T, dir string, settings ...string) *Postgres {
	t.Helper()
	p := &Postgres{Addr: FreeAddr(t), dir: dir, settings: settings}
	initdb := unprivileged(t, "/", PostgresProgram(t, "initdb"),
		"-D", p.dir, "-U", "weir", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync")
	if output, err := initdb.CombinedOutput(); err != nil {
		t.Fatalf("initdb: %v\n%s", err, output)
	}
	p.Restart(t)
	return p
}

// PostgresProgram finds a program that Debian keeps off the PATH.
func PostgresProgram(t T, name string) string {
	t.Helper()
	if found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/" + name); len(found) > 0 {
		return found[len(found)-1]
	}
	return name
}

// Crash is kill -9 for the server and all its children, which each lead their own group.
func (p *Postgres) Crash() {
	if p.Process == nil || p.Exited() {
		return
	}
	p.Signal(syscall.SIGSTOP)
	for _, child := range p.children() {
		_ = syscall.Kill(child, syscall.SIGKILL)
	}
	p.Kill()
	p.removeSharedMemory()
}

func (p *Postgres) children() []int {
	listing, _ := exec.Command("pgrep", "-P", strconv.Itoa(p.PID())).Output()
	var pids []int
	for word := range strings.FieldsSeq(string(listing)) {
		if pid, err := strconv.Atoi(word); err == nil {
			pids = append(pids, pid)
		}
	}
	return pids
}

// removeSharedMemory frees the segment that a killed server leaves, of which a
// machine has few. The seventh line of its lock file names it.
func (p *Postgres) removeSharedMemory() {
	lock, _ := os.ReadFile(filepath.Join(p.dir, "postmaster.pid"))
	if lines := strings.Split(string(lock), "\n"); len(lines) > 6 {
		if keyAndID := strings.Fields(lines[6]); len(keyAndID) == 2 {
			_ = exec.Command("ipcrm", "-m", keyAndID[1]).Run()
		}
	}
}

// Restart crashes the server if it runs, and returns once it has recovered.
func (p *Postgres) Restart(t T) {
	t.Helper()
	p.Crash()
	args := []string{"-D", p.dir, "-p", Port(p.Addr), "-h", "127.0.0.1", "-k", "", "-c", "dynamic_shared_memory_type=mmap"}
	for _, setting := range p.settings {
		args = append(args, "-c", setting)
	}
	p.Process = StartCommand(t, unprivileged(t, p.dir, PostgresProgram(t, "postgres"), args...))
	t.Cleanup(p.Crash)
	Eventually(t, "PostgreSQL accepts queries", func() bool {
		if p.Exited() {
			t.Fatalf("PostgreSQL ended early:\n%s", p.Output())
		}
		return p.Exec("SELECT 1") == nil
	})
}

// NewDatabase creates an empty database and returns its URL.
func (p *Postgres) NewDatabase(t T) string {
	t.Helper()
	name := fmt.Sprint("weir", p.databases.Add(1))
	if err := p.Exec("CREATE DATABASE " + name); err != nil {
		t.Fatalf("%v", err)
	}
	return postgresURL(p.Addr, name)
}

// Exec runs a statement in the server's own database.
func (p *Postgres) Exec(statement string) error {
	ctx := context.Background()
	conn, err := pgx.Connect(ctx, postgresURL(p.Addr, "postgres"))
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	_, err = conn.Exec(ctx, statement)
	return err
}

func postgresURL(addr, name string) string {
	return "postgres://weir@" + addr + "/" + name + "?sslmode=disable"
}

// PgBouncer pools a Postgres in transaction mode, with two connections a database.
type PgBouncer struct {
	*Process
	Addr   string
	server *Postgres
}

// StartPgBouncer starts a pooler in front of server. Settings such as "default_pool_size = 10" replace the usual.
func StartPgBouncer(t T, server *Postgres, settings ...string) *PgBouncer {
	t.Helper()
	b := &PgBouncer{Addr: FreeAddr(t), server: server}
	dir := serverDir(t)
	config := WriteFile(t, dir, "pgbouncer.ini", fmt.Sprintf(`[databases]
* = host=127.0.0.1 port=%s user=weir
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = %s
unix_socket_dir =
auth_type = any
pool_mode = transaction
default_pool_size = 2
server_round_robin = 1
server_login_retry = 1
%s
`, Port(server.Addr), Port(b.Addr), strings.Join(settings, "\n")))
	giveToServer(t, config)
	b.Process = StartCommand(t, unprivileged(t, dir, "/usr/sbin/pgbouncer", config))
	b.AwaitPort(t, b.Addr)
	return b
}

// NewDatabase creates an empty database and returns its URL through the pooler.
func (b *PgBouncer) NewDatabase(t T) string {
	t.Helper()
	return strings.Replace(b.server.NewDatabase(t), b.server.Addr, b.Addr, 1)
}

// serverDir is not under t.TempDir, whose parents the server's user cannot enter.
func serverDir(t T) string {
	t.Helper()
	skipIfShort(t)
	dir, err := os.MkdirTemp("", "weir-postgres-")
	if err != nil {
		t.Fatalf("%v", err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	giveToServer(t, dir)
	return dir
}

func giveToServer(t T, path string) {
	t.Helper()
	if owner := serverUser(t); owner != nil {
		if err := os.Chown(path, int(owner.Uid), int(owner.Gid)); err != nil {
			t.Fatalf("%v", err)
		}
	}
}

func unprivileged(t T, dir, program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Dir = dir
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: serverUser(t)}
	return cmd
}

// serverUser is nil unless the tests run as root, which both servers refuse.
func serverUser(t T) *syscall.Credential {
	t.Helper()
	if os.Geteuid() != 0 {
		return nil
	}
	account, err := user.Lookup("postgres")
	if err != nil {
		t.Fatalf("%v (scripts/test installs PostgreSQL)", err)
	}
	uid, _ := strconv.Atoi(account.Uid)
	gid, _ := strconv.Atoi(account.Gid)
	return &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
}
