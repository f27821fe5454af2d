// Package docs_test runs what the manual shows.
package docs_test

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/goccy/go-yaml"
	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/weir/weir"
	"github.com/weir/weir/deploy"
	"github.com/weir/weir/e2e"
	"github.com/weir/weir/internal/testenv"
)

var (
	guides = weir.Must(filepath.Glob("../../docs/guides/*.md"))
	pages  = slices.Concat(weir.Must(filepath.Glob("../../docs/*.md")), guides, []string{"../../README.md"})
)

func read(path string) string { return string(weir.Must(os.ReadFile(path))) }

// blocks returns each fenced block of a language, by its file and line.
func blocks(language string) map[string]string {
	found := map[string]string{}
	for _, page := range pages {
		text := read(page)
		for _, at := range regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllStringSubmatchIndex(text, -1) {
			found[fmt.Sprint(page, ":", 1+strings.Count(text[:at[0]], "\n"))] = text[at[2]:at[3]]
		}
	}
	return found
}

func fitsSchema(t *testing.T) func(text string) error {
	compiler := jsonschema.NewCompiler()
	document := weir.Must(jsonschema.UnmarshalJSON(bytes.NewReader(deploy.Schema)))
	if err := compiler.AddResource("weir", document); err != nil {
		t.Fatal(err)
	}
	schema := compiler.MustCompile("weir")
	return func(text string) error {
		asJSON := weir.Must(yaml.YAMLToJSON([]byte(text)))
		return schema.Validate(weir.Must(jsonschema.UnmarshalJSON(bytes.NewReader(asJSON))))
	}
}

// A block is a whole configuration, apart from its upstream. Other YAML is fenced as "yml".
func TestEveryConfigurationIsValid(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	fits := fitsSchema(t)
	testenv.WriteCertificate(t, dir, "site")
	for name, content := range map[string]string{
		"keys.csv":    "key,plan\na,paid\n",
		"logo.svg":    "<svg xmlns='http://www.w3.org/2000/svg'/>",
		"wilayas.csv": read("../../internal/cli/starters/form/wilayas.csv"),
	} {
		testenv.WriteFile(t, dir, name, content)
	}
	found := blocks("yaml")
	for where, text := range found {
		if !regexp.MustCompile(`(?m)^(upstream|forward_auth|forms):`).MatchString(text) {
			text += "upstream: 127.0.0.1:3000\n"
		}
		command := exec.Command(e2e.WeirBinary(t), "check", "-c", testenv.WriteFile(t, dir, "weir.yaml", text))
		for _, variable := range regexp.MustCompile(`\$\{(\w+)\}`).FindAllStringSubmatch(text, -1) {
			command.Env = append(command.Env, variable[1]+"=whsec_"+strings.Repeat("abcd", 8))
		}
		if output, err := command.CombinedOutput(); err != nil {
			t.Errorf("%s: %s", where, output)
		} else if err := fits(text); err != nil {
			t.Errorf("%s: %v", where, err)
		}
	}
	if len(found) < 10 {
		t.Errorf("only %d blocks were found", len(found))
	}
}

func TestSchemaFitsTheExamplesAndCatchesMistakes(t *testing.T) {
	t.Parallel()
	fits := fitsSchema(t)
	examples := weir.Must(filepath.Glob("../../examples/*/weir.yaml"))
	starters := weir.Must(filepath.Glob("../../internal/cli/starters/*/weir.yaml"))
	for _, path := range slices.Concat(examples, starters) {
		if err := fits(read(path)); err != nil {
			t.Errorf("%s: %v", path, err)
		}
	}
	mistakes := []string{"limit: []", "limits: [{rtae: 1/s}]", "limits: [{algorithm: sliding}]", "rooms: [{capacity: many}]"}
	for _, text := range mistakes {
		if fits(text) == nil {
			t.Errorf("%q fits", text)
		}
	}
}

// The Go blocks run, one after another, in a new module that imports the library as the manual says.
func TestGoBlocksRunInANewModule(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	program := read("testdata/prelude.go.txt")
	for where, text := range blocks("go") {
		text = strings.ReplaceAll(text, "log.Fatal(http.ListenAndServe(", "log.Println(serveOnce(")
		text = strings.ReplaceAll(text, `"https://api.example.org/items"`, "api.URL")
		program += fmt.Sprintf("\nfunc init() { blocks[%q] = func() {\n%s}}\n", where, text)
	}
	testenv.WriteFile(t, dir, "main.go", program)
	testenv.WriteFile(t, dir, "go.sum", read("../../go.sum"))
	command := exec.Command("sh", "-ec", `go mod init example.org/app
go mod edit -replace github.com/weir/weir="$0"
go mod tidy
go run .`, e2e.Root())
	command.Dir = dir
	output, err := command.CombinedOutput()
	ran := strings.Count(string(output), "ran ")
	if err != nil || ran != len(blocks("go")) || !strings.Contains(string(output), "sent to") {
		t.Fatalf("%v\n%s", err, output)
	}
}

var notInAnchors = regexp.MustCompile("[^a-z0-9 _-]")

func hasHeading(page, anchor string) bool {
	return slices.ContainsFunc(strings.Split(page, "\n"), func(line string) bool {
		heading := strings.TrimSpace(notInAnchors.ReplaceAllString(strings.ToLower(line), ""))
		return strings.HasPrefix(line, "#") && "#"+strings.ReplaceAll(heading, " ", "-") == anchor
	})
}

func TestLinksLeadSomewhere(t *testing.T) {
	t.Parallel()
	for _, page := range pages {
		for _, link := range regexp.MustCompile(`\]\(([^):#]*)(#[^)]*)?\)`).FindAllStringSubmatch(read(page), -1) {
			target := filepath.Join(filepath.Dir(page), link[1])
			if link[1] == "" {
				target = page
			}
			_, err := os.Stat(target)
			if err == nil && link[2] != "" && !hasHeading(read(target), link[2]) {
				err = os.ErrNotExist
			}
			if err != nil {
				t.Errorf("%s: %s: %v", page, link[0], err)
			}
		}
	}
}
