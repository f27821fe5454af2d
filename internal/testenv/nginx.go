package testenv

import (
	"fmt"
	"strings"
)

// Nginx is a one-process nginx.
type Nginx struct {
	*Process
	Addr, URL, Dir string
}

// StartNginx runs nginx with this inside its http block. LISTEN stands for its
// address, and relative paths are under Dir. wrapper goes before the command.
func StartNginx(t T, http string, wrapper ...string) *Nginx {
	t.Helper()
	n := &Nginx{Addr: FreeAddr(t), Dir: t.TempDir()}
	n.URL = "http://" + n.Addr
	config := WriteFile(t, n.Dir, "nginx.conf", fmt.Sprintf(`daemon off; master_process off; pid nginx.pid;
events { worker_connections 19000; }
http {
  access_log off; keepalive_requests 100000000;
  client_body_temp_path body; proxy_temp_path proxy; fastcgi_temp_path fastcgi; uwsgi_temp_path uwsgi; scgi_temp_path scgi;
%s
}
`, strings.ReplaceAll(http, "LISTEN", n.Addr)))
	command := append(append([]string{}, wrapper...), "nginx", "-p", n.Dir, "-e", "stderr", "-c", config)
	n.Process = Start(t, command[0], command[1:]...)
	n.AwaitPort(t, n.Addr)
	return n
}
