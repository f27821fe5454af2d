package journey

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/challenge"
	"github.com/weir/weir/internal/testenv"
)

// housing is followed by more of the form's settings, indented by four.
const housing = `
challenge: {difficulty: 0.001}
forms:
  - name: housing
    path: /apply
    unique: national_id
    proof: [phone]
    challenge: false
    fields:
      - {name: national_id, type: digits, length: 18}
      - {name: phone, type: phone, region: DZ}
      - {name: wilaya, type: choice, options: [{value: "01", label: {en: Adrar, ar: أدرار}}, {value: "16", label: {en: Algiers, ar: الجزائر}}]}
`

func kannelAt(k *testenv.Kannel, budget int) string {
	return fmt.Sprintf("\nsms:\n  kannel: {url: %q, username: weir, password: %q, from: AADL}\n  regions: [DZ]\n  rate: 500/1s\n  daily_budget: %d\n", k.URL, testenv.KannelPassword, budget)
}

func nationalID(person int) string { return fmt.Sprintf("1099%014d", person) }

func phone(person int) string { return fmt.Sprintf("+213550%06d", person) }

// answers has a person's, with pairs of a field and a value in place of the usual.
func answers(person int, changes ...string) string {
	values := map[string]string{"national_id": nationalID(person), "phone": phone(person), "wilaya": "16"}
	for i := 0; i < len(changes); i += 2 {
		values[changes[i]] = changes[i+1]
	}
	return string(weir.Must(json.Marshal(values)))
}

type reply struct {
	status int // zero if there was none
	header http.Header
	body   string
}

func (r reply) get(path string) string { return gjson.Get(r.body, path).String() }

func (r reply) want(t *testing.T, status int, texts ...string) reply {
	t.Helper()
	if r.status != status {
		t.Fatalf("got %d, want %d: %s", r.status, status, r.body)
	}
	contains(t, r.body, texts...)
	return r
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in %q", part, text)
		}
	}
}

// send takes pairs of a header and its value.
func send(method, url, body string, headers ...string) reply {
	request := weir.Must(http.NewRequest(method, url, strings.NewReader(body)))
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return reply{}
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	return reply{response.StatusCode, response.Header, string(text)}
}

// submit sends until there is a verdict, as the page does.
func submit(t *testing.T, w *testenv.Weir, body string) (got reply) {
	t.Helper()
	testenv.Eventually(t, "the form answers", func() bool {
		got = send("POST", w.URL+"/apply", body)
		return got.status != 0 && got.status != http.StatusServiceUnavailable
	})
	return got
}

func register(t *testing.T, w *testenv.Weir, body string) string {
	t.Helper()
	return submit(t, w, body).want(t, http.StatusAccepted).get("reference")
}

func askCode(w *testenv.Weir, body string, headers ...string) reply {
	solution := weir.Must(challenge.Solve([]byte(send("GET", w.URL+challenge.Path, "").body)))
	return send("POST", w.URL+"/apply?send=code", body, append(headers, challenge.Header, solution)...)
}

func admin(w *testenv.Weir, method, path, body string) reply {
	return send(method, w.AdminURL+path, body, "Authorization", "Bearer "+testenv.AdminToken)
}

func receipt(w *testenv.Weir, reference string) reply {
	return send("GET", w.URL+"/_weir/forms/housing/"+reference, "")
}

func awaitStatus(t *testing.T, w *testenv.Weir, reference, status string) {
	t.Helper()
	testenv.Eventually(t, reference+" is "+status, func() bool { return receipt(w, reference).get("status") == status })
}

func startWorker(t *testing.T, w *testenv.Weir, args ...string) *testenv.Process {
	worker := testenv.Start(t, testenv.WeirBinary(t), append([]string{"work", "-c", w.ConfigPath()}, args...)...)
	t.Cleanup(func() {
		if output := worker.Output(); strings.Contains(output, "DATA RACE") || strings.Contains(output, "panic") {
			t.Errorf("a worker reported a fault:\n%s", output)
		} else if t.Failed() {
			t.Log(output)
		}
	})
	return worker
}

// command runs weir in dir, and fails unless it ends as expected and prints the texts.
func command(t *testing.T, dir string, succeeds bool, args string, texts ...string) string {
	t.Helper()
	output, err := try(t, dir, args)
	if (err == nil) != succeeds {
		t.Fatalf("weir %s: %v\n%s", args, err, output)
	}
	contains(t, output, texts...)
	return output
}

func try(t *testing.T, dir, args string) (string, error) {
	cmd := exec.Command(testenv.WeirBinary(t), strings.Fields(args)...)
	cmd.Dir = dir
	output, err := cmd.CombinedOutput()
	return string(output), err
}
