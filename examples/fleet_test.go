package examples_test

import (
	"io"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/challenge"
	"github.com/weir/weir/internal/testenv"
)

func fetch(method, url, body string, header http.Header) []byte {
	r := weir.Must(http.NewRequest(method, url, strings.NewReader(body)))
	r.Header = header
	response := weir.Must(http.DefaultClient.Do(r))
	defer response.Body.Close()
	return weir.Must(io.ReadAll(response.Body))
}

func TestFleetRegistersOncePerPersonAndShowsBothNodes(t *testing.T) {
	t.Parallel()
	ports := make([]string, 8)
	for i := range ports {
		ports[i] = testenv.Port(testenv.FreeAddr(t))
	}
	command := exec.Command("fleet/start")
	command.Env = append(os.Environ(), "PORTS="+strings.Join(ports, " "), "WEIR_BINARY="+testenv.WeirBinary(t), "WEIR_ADMIN_TOKEN="+testenv.AdminToken)
	fleet := testenv.StartCommand(t, command)
	defer fleet.Wait()
	defer fleet.Signal(syscall.SIGTERM)
	fleet.AwaitPort(t, "127.0.0.1:"+ports[0])

	public := "http://127.0.0.1:" + ports[0]
	solution := weir.Must(challenge.Solve(fetch(http.MethodGet, public+"/_weir/challenge", "", nil)))
	references := map[string]bool{}
	for range 4 { // nginx sends these to each node in turn
		reply := fetch(http.MethodPost, public+"/apply", `{"national_id": "109990123456789012", "phone": "0550123456"}`, http.Header{"Content-Type": {"application/json"}, challenge.Header: {solution}})
		references[gjson.GetBytes(reply, "reference").Str] = true
	}
	if len(references) != 1 || references[""] {
		t.Errorf("references: %v", references)
	}
	testenv.Eventually(t, "one dashboard shows both nodes well", func() bool {
		overview := fetch(http.MethodGet, "http://127.0.0.1:"+ports[3]+"/api/overview", "", http.Header{"Authorization": {"Bearer " + testenv.AdminToken}})
		return gjson.GetBytes(overview, "nodes.#.[gauges.redis_up,gauges.database_up]").Raw == "[[1,1],[1,1]]"
	})
}
