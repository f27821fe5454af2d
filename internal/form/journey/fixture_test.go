package journey

import (
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/weir/weir/internal/testenv"
)

// unguarded is a form that takes any number of people from one address.
const unguarded = `
forms:
  - name: housing
    path: /apply
    unique: national_id
    challenge: false
    limits: {per_address: 1000000/1s, per_id: 1000000/1s}
    fields:
      - {name: national_id, type: digits, length: 18}
      - {name: phone, type: phone, region: DZ}
      - {name: wilaya, type: choice, options: ["01", "16"]}
      - {name: full_name, type: text}
`

func withDatabase(url string) string {
	if url == "" {
		return unguarded
	}
	return unguarded + "database: " + url
}

var client = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 64}}

type reply struct {
	status int // zero if there was none
	header http.Header
	body   string
}

func (r reply) reference() string { return gjson.Get(r.body, "reference").Str }

// send takes headers like "Accept: text/html".
func send(method, url, body string, headers ...string) reply {
	request, _ := http.NewRequest(method, url, strings.NewReader(body))
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		request.Header.Set(name, value)
	}
	response, err := client.Do(request)
	if err != nil {
		return reply{}
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err != nil {
		return reply{}
	}
	return reply{response.StatusCode, response.Header, string(text)}
}

func nationalID(person int) string { return fmt.Sprintf("1099%014d", person) }

func answers(person int) string {
	return fmt.Sprintf(`{"national_id":%q,"phone":"0550123456","wilaya":"16","full_name":"=Applicant %d"}`, nationalID(person), person)
}

// register sends until there is a verdict, as the page does.
func register(t *testing.T, w *testenv.Weir, body string) string {
	t.Helper()
	var got reply
	testenv.Eventually(t, "the form answers", func() bool {
		got = send("POST", w.URL+"/apply", body)
		return got.status != 0 && got.status != http.StatusServiceUnavailable
	})
	if got.status != http.StatusAccepted {
		t.Fatalf("got %d: %s", got.status, got.body)
	}
	return got.reference()
}

func admin(t *testing.T, w *testenv.Weir, method, path string) string {
	t.Helper()
	got := send(method, w.AdminURL+path, "", "Authorization: Bearer "+testenv.AdminToken)
	if got.status != http.StatusOK {
		t.Fatalf("%s %s: %d %s", method, path, got.status, got.body)
	}
	return got.body
}

// try runs a program in dir, and returns its standard output and standard error.
func try(dir, program string, args ...string) (stdout, stderr string, err error) {
	var out, complaints strings.Builder
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, &out, &complaints
	err = cmd.Run()
	return out.String(), complaints.String(), err
}

func run(t *testing.T, dir, program string, args ...string) string {
	t.Helper()
	stdout, stderr, err := try(dir, program, args...)
	if err != nil {
		t.Fatalf("%s %v: %v\n%s", program, args, err, stderr)
	}
	return stdout
}

func weir(t *testing.T, dir string, args ...string) string {
	t.Helper()
	return run(t, dir, testenv.WeirBinary(t), args...)
}

// stored returns the reference of each national ID, and fails if either is there twice.
func stored(t *testing.T, w *testenv.Weir) map[string]string {
	t.Helper()
	references, seen := map[string]string{}, map[string]bool{}
	for line := range strings.Lines(weir(t, w.Dir, "export", "housing", "--format", "jsonl")) {
		id, reference := gjson.Get(line, "answers.national_id").Str, gjson.Get(line, "reference").Str
		if references[id] != "" || seen[reference] {
			t.Errorf("stored twice: %s", line)
		}
		references[id], seen[reference] = reference, true
	}
	return references
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in %q", part, text)
		}
	}
}
