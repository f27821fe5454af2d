package listener_test

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/weir/weir"
	"github.com/weir/weir/e2e"
	"github.com/weir/weir/internal/room"
	"github.com/weir/weir/internal/testenv"
)

const everyFile = `
server: {shutdown_timeout: 5m, body_timeout: 5m}
limits: [{name: quota, match: /quota, rate: 2/30d}]
rooms: [{name: sale, match: /sale, capacity: 1}]
forms:
  - name: housing
    path: /apply
    challenge: false
    unique: id
    proof: [id]
    fields: [{name: id, type: digits, length: 18}]
`

func withEvents(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path != "/events" {
		e2e.AnswerOK(w, r)
		return
	}
	w.Header().Set("Content-Type", "text/event-stream")
	_ = http.NewResponseController(w).Flush()
	<-r.Context().Done()
}

func awaitLog(t *testing.T, process *testenv.Process, text string) {
	t.Helper()
	testenv.Eventually(t, "the log says "+text, func() bool {
		hasExited := process.Exited()
		said := strings.Contains(process.Output(), text)
		if hasExited && !said {
			t.Fatalf("it ended early:\n%s", process.Output())
		}
		return said
	})
}

func open(t *testing.T, address, text string) net.Conn {
	conn := weir.Must(net.Dial("tcp", address))
	t.Cleanup(func() { _ = conn.Close() })
	_, _ = io.WriteString(conn, text)
	return conn
}

func statusOn(conn net.Conn) string {
	line, _ := bufio.NewReader(conn).ReadString('\n')
	return strings.TrimSpace(line)
}

// keepAsking fails the test if any request on a new connection fails before stop is called.
func keepAsking(t *testing.T, urls ...string) (stop func()) {
	var stopped atomic.Bool
	var clients sync.WaitGroup
	client := &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
	for _, url := range urls {
		clients.Go(func() {
			for ; !stopped.Load(); time.Sleep(5 * time.Millisecond) {
				if reply := e2e.SendBy(client, http.MethodGet, url, ""); reply.StatusCode != http.StatusOK {
					t.Errorf("%s: %v", url, reply)
					return
				}
			}
		})
	}
	return func() {
		stopped.Store(true)
		clients.Wait()
	}
}

func TestRestartRefusesNobodyAndLosesNothing(t *testing.T) {
	t.Parallel()
	for name, signalFirst := range map[string]bool{"signal first": true, "new process first": false} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := e2e.StartGateway(t, withEvents, everyFile)
			get := func(path string, headers ...string) e2e.Reply {
				return e2e.MustSend(t, http.MethodGet, w.URL+path, "", headers...)
			}
			get("/sale").Want(t, http.StatusOK)
			get("/sale")
			waiting := get("/sale")
			place := waiting.Get("place").Int()
			body := `{"id": "` + e2e.NationalID(1) + `"}`
			stalled := open(t, w.Addr, fmt.Sprintf("POST /apply HTTP/1.1\r\nHost: a\r\nContent-Type: application/json\r\n"+
				"Content-Length: %d\r\n\r\n{", len(body)))
			events := open(t, w.Addr, "GET /events HTTP/1.1\r\nHost: a\r\n\r\n")
			e2e.Equal(t, "the stream", statusOn(events), "HTTP/1.1 200 OK")
			stop := keepAsking(t, w.URL, w.URL, w.AdminURL+"/healthz")
			defer stop()

			old := w.Process
			if signalFirst {
				old.Signal(syscall.SIGTERM)
				awaitLog(t, old, "shutting down")
			}
			get("/quota").Want(t, http.StatusOK)
			w.Process = testenv.Start(t, e2e.WeirBinary(t), "serve", "-c", w.ConfigPath())
			awaitLog(t, w.Process, "another weir has the address")
			if !signalFirst {
				old.Signal(syscall.SIGTERM)
			}
			awaitLog(t, w.Process, "listening")

			e2e.Equal(t, "the quota", e2e.Statuses(2, func() e2e.Reply { return get("/quota") }), "200 429")
			e2e.Equal(t, "a newcomer's place", get("/sale").Get("place").Int(), place+1)
			e2e.Equal(t, "the place", get("/sale", room.TicketHeader, waiting.Cookies()[0].Value).Get("place").Int(), place)
			e2e.MustSend(t, http.MethodGet, w.AdminURL+"/readyz", "").Want(t, http.StatusOK)
			_, _ = io.WriteString(stalled, body[1:])
			e2e.Equal(t, "the stalled registration", statusOn(stalled), "HTTP/1.1 202 Accepted")
			e2e.Equal(t, "the old process has gone before its stream", old.Exited(), false)
			_ = events.Close()
			e2e.Equal(t, "its exit status", old.Wait(), 0)
			stop()
			if strings.Contains(w.Output(), "another process") {
				t.Errorf("a file was not free:\n%s", w.Output())
			}
		})
	}
}

func TestReadyzFailsWhileServingGoesOn(t *testing.T) {
	t.Parallel()
	w := e2e.StartGateway(t, e2e.AnswerOK, "server: {shutdown_delay: 1h}")
	w.Signal(syscall.SIGTERM)
	awaitLog(t, w.Process, "shutting down")
	testenv.Eventually(t, "it is not ready", func() bool { return e2e.Get(w.AdminURL+"/readyz").StatusCode == 503 })
	e2e.MustSend(t, http.MethodGet, w.URL, "").Want(t, http.StatusOK)
	w.Signal(syscall.SIGTERM)
	e2e.Equal(t, "exit status after a second signal", w.Wait(), 0)

	w.Restart(t)
	w.Signal(syscall.SIGINT)
	e2e.Equal(t, "exit status after Ctrl-C", w.Wait(), 0)
}

func TestProbedNodeDelaysByDefault(t *testing.T) {
	t.Parallel()
	w := e2e.StartGateway(t, e2e.AnswerOK, "")
	e2e.MustSend(t, http.MethodGet, w.AdminURL+"/readyz", "").Want(t, http.StatusOK)
	signalled := time.Now()
	w.Signal(syscall.SIGTERM)
	w.Wait()
	if stayed := time.Since(signalled); stayed < 5*time.Second {
		t.Errorf("it left after %v", stayed)
	}
}

// The test plays systemd's part: it stores the sockets, and passes them to the next process.
func TestSocketsStoredWithSystemdOutlastTheProcess(t *testing.T) {
	t.Parallel()
	name := "@" + filepath.Base(filepath.Dir(t.TempDir()))
	store := weir.Must(net.ListenUnixgram("unixgram", &net.UnixAddr{Net: "unixgram", Name: name}))
	defer store.Close()
	w := e2e.NewWeir(t, "upstream: "+e2e.StartOrigin(t, e2e.AnswerOK))
	w.Wrapper = []string{"env", "NOTIFY_SOCKET=" + name}
	w.Restart(t)
	next := exec.Command("sh", "-c", `LISTEN_PID=$$ LISTEN_FDS=2 exec "$@"`,
		"sh", e2e.WeirBinary(t), "serve", "-c", w.ConfigPath())
	_ = store.SetDeadline(time.Now().Add(time.Minute))
	for range 2 {
		text, control := make([]byte, 256), make([]byte, 256)
		_, length, _, _, err := store.ReadMsgUnix(text, control)
		if err != nil {
			t.Fatal(err)
		}
		e2e.Contains(t, string(text), "FDSTORE=1\nFDNAME=")
		fds := weir.Must(syscall.ParseUnixRights(&weir.Must(syscall.ParseSocketControlMessage(control[:length]))[0]))
		file := os.NewFile(uintptr(fds[0]), "stored")
		defer file.Close()
		next.ExtraFiles = append(next.ExtraFiles, file)
	}
	w.Signal(syscall.SIGTERM)
	w.Wait()
	between := open(t, w.Addr, "GET / HTTP/1.1\r\nHost: a\r\n\r\n")
	awaitLog(t, testenv.StartCommand(t, next), "listening")
	e2e.Equal(t, "a request made while no process ran", statusOn(between), "HTTP/1.1 200 OK")
}
