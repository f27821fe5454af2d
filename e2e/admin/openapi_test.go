package admin_test

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/goccy/go-yaml"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/tidwall/gjson"

	"github.com/weir/weir"
	"github.com/weir/weir/e2e"
	"github.com/weir/weir/internal/testenv"
)

// refusedInTheDemo has the statuses of the calls that need a message under way, or a draw that has been run.
var refusedInTheDemo = map[string]string{
	"POST /api/outcomes/{id}":                           "400",
	"POST /api/forms/{form}/places/{reference}/accept":  "409",
	"POST /api/forms/{form}/places/{reference}/decline": "409",
	"PUT /api/forms/{form}/draw/deadline":               "409",
}

// The demo turns every feature on. Each call is made in the file's order, with its example: first
// by each role that is too low for it, and then by the least that the file names.
func TestOpenAPIAgreesWithTheHandlersAndTheirRoles(t *testing.T) {
	t.Parallel()
	d := startDemo(t, 1)
	served := weir.Must(http.Get(d.adminURL + "/openapi.yaml"))
	defer served.Body.Close()
	spec := weir.Must(yaml.YAMLToJSON(weir.Must(io.ReadAll(served.Body))))
	compiler := jsonschema.NewCompiler()
	if err := compiler.AddResource("spec", weir.Must(jsonschema.UnmarshalJSON(bytes.NewReader(spec)))); err != nil {
		t.Fatal(err)
	}
	d.register("+213550123456", "First claimant")
	filled := strings.NewReplacer(
		"{rule}", "visitors", "{room}", "launch", "{form}", "housing", "{step}", "eligibility", "{id}", "no-such-message",
		"{reference}/withdraw", d.register("+213661000001", "Third claimant")+"/withdraw",
		"{reference}", d.register("+213661000000", "Second claimant"),
		"{ban}", d.call(http.MethodPost, "/api/bans", `{"client": "192.0.2.9"}`).Get("id").Str,
		"{invitation}", d.call(http.MethodPost, "/api/rooms/launch/invitations", "").Get("id").Str,
		"{key}", d.call(http.MethodPost, "/api/keys", `{"account": "acme"}`).Get("id").Str,
		"{account}", "acme", "{name}", "desk-1",
	)
	roles := []string{"viewer", "helpdesk", "caseworker", "operator"}
	tokens := map[string]string{}
	for _, role := range roles {
		account := fmt.Sprintf(`{"name": %q, "role": %[1]q}`, role)
		tokens[role] = d.call(http.MethodPost, "/api/staff", account).Want(t, http.StatusCreated).Field("token")
	}
	callAs := func(role, method, target, body string) e2e.Reply {
		return e2e.Send(strings.ToUpper(method), d.adminURL+target, body, "Authorization", "Bearer "+tokens[role])
	}

	described := map[string][]string{}
	gjson.GetBytes(spec, "paths").ForEach(func(path, item gjson.Result) bool {
		for _, method := range []string{"get", "put", "post", "patch", "delete"} {
			operation, call := item.Get(method), strings.ToUpper(method)+" "+path.Str
			if !operation.Exists() {
				continue
			}
			least := slices.Index(roles, operation.Get("x-role").Str)
			if least < 0 {
				t.Fatalf("%s has no x-role", call)
			}
			for _, role := range roles[least:] {
				described[role] = append(described[role], call)
			}
			query := url.Values{}
			for _, parameter := range operation.Get("parameters.#(required==true)#").Array() {
				query.Set(parameter.Get("name").Str, parameter.Get("example").Str)
			}
			target := filled.Replace(path.Str) + "?" + query.Encode()
			if got := e2e.Send(strings.ToUpper(method), d.adminURL+target, ""); got.StatusCode != http.StatusUnauthorized {
				t.Errorf("%s without the token: %d", call, got.StatusCode)
			}
			example := operation.Get("requestBody.content.application/json.example").Raw
			for _, role := range roles[:least] {
				if got := callAs(role, method, target, example); got.StatusCode != http.StatusForbidden {
					t.Errorf("%s as %s: %d", call, role, got.StatusCode)
				}
			}
			got := callAs(roles[least], method, target, example)
			success := operation.Get("responses.@keys.0").Str
			escaped := url.PathEscape(strings.ReplaceAll(path.Str, "/", "~1"))
			schema := "spec#/paths/" + escaped + "/" + method + "/responses/" + success + "/content/application~1json/schema"
			want := cmp.Or(refusedInTheDemo[call], success)
			if want != success {
				schema = "spec#/components/responses/Problem/content/application~1problem+json/schema"
			}
			if fmt.Sprint(got.StatusCode) != want {
				t.Errorf("%s as %s: %d %s", call, roles[least], got.StatusCode, got.Text)
			} else if operation.Get("responses." + success + ".content.application/json").Exists() {
				document := weir.Must(jsonschema.UnmarshalJSON(strings.NewReader(got.Text)))
				if err := compiler.MustCompile(schema).Validate(document); err != nil {
					t.Errorf("%s: %v", call, err)
				}
			}
		}
		return true
	})
	for _, role := range roles {
		var offered []string
		for _, call := range callAs(role, "get", "/api/calls", "").Get("@this").Array() {
			offered = append(offered, call.Str)
		}
		slices.Sort(described[role])
		if !slices.Equal(described[role], offered) {
			t.Errorf("for %s\ndescribed: %q\noffered:   %q", role, described[role], offered)
		}
	}
	for _, sentence := range d.call(http.MethodGet, "/api/audit", "").Get("#.sentence").Array() {
		if strings.ContainsAny(sentence.Str, "{}") || strings.Contains(sentence.Str, "/api/") {
			t.Errorf("the audit log says %q", sentence.Str)
		}
	}
}

func TestAlertsAndGrafanaNameRealMetrics(t *testing.T) {
	t.Parallel()
	d := startDemo(t, 1)
	certificate := testenv.WriteCertificate(t, t.TempDir(), "site")
	settings := "protect: true\nsecret: a-secret-for-tests\nredis: " + testenv.StartRedis(t).URL() +
		"\ntls: {cert: " + certificate.CertFile + ", key: " + certificate.KeyFile + "}"
	shared := e2e.StartWeir(t, startOrigin(t)+settings)
	for _, file := range []string{"alerts.yml", "grafana.json"} {
		names := regexp.MustCompile(`weir_\w+`).FindAllString(string(weir.Must(os.ReadFile("../../deploy/"+file))), -1)
		if len(names) == 0 {
			t.Errorf("%s names no metric", file)
		}
		for _, name := range names {
			testenv.Eventually(t, name+" is a metric", func() bool {
				metrics := metricsOf(d.adminURL) + metricsOf(shared.AdminURL)
				return regexp.MustCompile(`(?m)^` + name + `[{ ]`).MatchString(metrics)
			})
		}
	}
}

func metricsOf(adminURL string) string {
	response := weir.Must(http.Get(adminURL + "/metrics"))
	defer response.Body.Close()
	return string(weir.Must(io.ReadAll(response.Body)))
}
