package faults

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/weir/weir/internal/room"
	"github.com/weir/weir/internal/testenv"
)

var prober = &http.Client{Transport: &http.Transport{DisableKeepAlives: true}, Timeout: 10 * time.Second}

// probe asks every node for a ticket and a reference. It returns the last reference,
// or nothing if any was withheld.
func (s *Site) probe() (reference string) {
	for _, node := range s.Nodes {
		if header, _ := answer(prober.Get(node.URL + "/apply")); header.Get(room.TicketHeader) == "" {
			return ""
		}
		s.probes++
		_, body := answer(prober.Post(node.URL+"/probe", "application/json", strings.NewReader(fmt.Sprintf(`{"serial": "%d"}`, s.probes))))
		if reference = gjson.GetBytes(body, "reference").Str; reference == "" {
			return ""
		}
	}
	return reference
}

func answer(response *http.Response, err error) (http.Header, []byte) {
	if err != nil {
		return nil, nil
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body) // one that is cut short holds no reference
	return response.Header, body
}

func (s *Site) accepted(reference string) bool {
	var status string
	_ = s.db.Reader.QueryRowContext(context.Background(), `SELECT status FROM weir_registrations WHERE reference = $1`, reference).Scan(&status)
	return status == "accepted"
}

// Logs returns what the nodes and the worker have written since they last started.
func (s *Site) Logs() (logs string) {
	for i, node := range s.Nodes {
		logs += fmt.Sprintf("== node %d\n%s", i+1, node.Output())
	}
	if s.worker != nil {
		logs += "== worker\n" + s.worker.Output()
	}
	return logs
}

// await is testenv.Eventually, with the logs if it fails.
func (s *Site) await(what string, holds func() bool) {
	testenv.Eventually(withLogs{s.t, s}, what, holds)
}

type withLogs struct {
	testenv.T
	site *Site
}

func (t withLogs) Fatalf(format string, args ...any) {
	t.T.Fatalf(format+"\n%s", append(args, t.site.Logs())...)
}
