package testenv

// Redis is a server that a test can kill, freeze and start again.
type Redis struct {
	*Process
	Addr    string
	program string
	args    []string
}

// StartRedis starts redis-server, without persistence unless args turn it on.
func StartRedis(t T, args ...string) *Redis {
	t.Helper()
	return StartRedisProgram(t, "redis-server", args...)
}

// StartRedisProgram is StartRedis for a compatible server, such as valkey-server.
func StartRedisProgram(t T, program string, args ...string) *Redis {
	t.Helper()
	r := &Redis{Addr: FreeAddr(t), program: program}
	r.args = append([]string{"--bind", "127.0.0.1", "--port", Port(r.Addr), "--dir", t.TempDir(), "--save", ""}, args...)
	r.Restart(t)
	return r
}

// URL returns the server's redis:// address.
func (r *Redis) URL() string { return "redis://" + r.Addr }

// Restart kills the server if it runs, and starts it on the same port and folder.
func (r *Redis) Restart(t T) {
	t.Helper()
	if r.Process != nil {
		r.Kill()
	}
	r.Process = Start(t, r.program, r.args...)
	r.AwaitPort(t, r.Addr)
}
