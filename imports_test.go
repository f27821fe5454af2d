package weir_test

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/weir/weir"

// layers lists every package of the product, from the top down. A package may import those of its own
// layer and of the layers below. A name covers the packages under it, and "internal/" is left out.
var layers = []struct{ name, packages string }{
	{"programs", "cmd examples reference"},
	{"the command line", "cli"},
	{"assembly", "node"},
	{"the configuration", "config"},
	{"the gateway and the features", "gateway certs takeover accounts room challenge form jobs database admin " +
		"loadtest counters backup"},
	{"the library's adapters and stores", "httplimit redisstore storetest"},
	{"the rule engine and the upstream's guard", "rules protect"},
	{"pages, replies and parsers", "web clientaddr yamlfile"},
	{"requests and outcomes", "stage"},
	{"the core", "weir"},
	{"small tools", "background batch csvfile deploy digits keyring sleep"},
}

// forbidden lists what packages must not depend on, even through others: any path that contains one of the words.
var forbidden = []struct{ why, packages, words string }{
	{
		why:      "a program that wants a limiter gets no back end or parser with it",
		packages: "weir httplimit",
		words:    "redis database/sql sqlite pgx prometheus yaml jwt",
	},
	{
		why:      "the gateway runs stages without knowing the features behind them",
		packages: "gateway gateway/listener gateway/front gateway/proxy",
		words:    "phonenumbers redis database/sql /room /challenge /form/ /jobs",
	},
	{
		why:      "what only tests need stays out of the binary and the library",
		packages: "cmd/weir weir httplimit httplimit/jwtkey redisstore storetest",
		words:    "internal/testenv weir/e2e",
	},
}

func TestImportsPointDown(t *testing.T) {
	for name, p := range listPackages(t) {
		if isTestHelper(name) {
			continue
		}
		own := layerOf(name)
		if own < 0 {
			t.Errorf("%s is in no layer; add it to one in imports_test.go", name)
			continue
		}
		for _, path := range p.Imports {
			if !strings.HasPrefix(path, module) {
				continue
			}
			imported := shortName(path)
			theirs := layerOf(imported)
			switch {
			case isTestHelper(imported):
				t.Errorf("%s imports %s, which is for tests", name, imported)
			case theirs >= 0 && theirs < own:
				t.Errorf("%s, in %s, imports %s from above it, in %s", name, layers[own].name, imported, layers[theirs].name)
			}
		}
	}
}

func TestHeavyDependenciesStayOut(t *testing.T) {
	packages := listPackages(t)
	for _, rule := range forbidden {
		for name := range strings.FieldsSeq(rule.packages) {
			dependencies := packages[name].Deps
			if len(dependencies) == 0 {
				t.Errorf("there is no package %s", name)
			}
			for word := range strings.FieldsSeq(rule.words) {
				i := slices.IndexFunc(dependencies, func(path string) bool { return strings.Contains(path, word) })
				if i >= 0 {
					t.Errorf("%s depends on %s, but %s", name, dependencies[i], rule.why)
				}
			}
		}
	}
}

// isTestHelper reports a package that only tests, and other such packages, may import.
func isTestHelper(name string) bool {
	return slices.Contains([]string{"testenv", "testenv/norace", "database/databasetest", "jobs/sms/smstest"}, name)
}

// layerOf returns an index in layers, or -1.
func layerOf(name string) int {
	top, _, _ := strings.Cut(name, "/")
	for i, layer := range layers {
		if slices.Contains(strings.Fields(layer.packages), top) {
			return i
		}
	}
	return -1
}

func shortName(path string) string {
	if path == module {
		return "weir"
	}
	return strings.TrimPrefix(strings.TrimPrefix(path, module+"/"), "internal/")
}

type listedPackage struct {
	ImportPath, Dir string
	Imports, Deps   []string
}

// listPackages returns the module's packages by their short names, without their tests.
func listPackages(t *testing.T) map[string]listedPackage {
	t.Helper()
	output, err := exec.Command("go", "list", "-pgo=off", "-json=ImportPath,Dir,Imports,Deps", "./...").Output()
	if err != nil {
		t.Fatalf("go list: %v", err)
	}
	packages := map[string]listedPackage{}
	for decoder := json.NewDecoder(bytes.NewReader(output)); decoder.More(); {
		var p listedPackage
		if err := decoder.Decode(&p); err != nil {
			t.Fatal(err)
		}
		// go test reuses a result until a file or folder that the test itself has read changes.
		_, _ = os.ReadDir(p.Dir)
		packages[shortName(p.ImportPath)] = p
	}
	return packages
}
