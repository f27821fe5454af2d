package docs_test

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/weir/weir/e2e"
	"github.com/weir/weir/internal/testenv"
)

// The reference finds metrics by reading the code, which a new way of declaring one could escape.
func TestReferenceListsTheMetricsThatANodeServes(t *testing.T) {
	t.Parallel()
	w := e2e.StartWeir(t, `
upstream: `+testenv.FreeAddr(t)+`
protect: true
api_keys: {default_plan: free}
limits: {rate: 10/1s}
rooms: {name: launch, admit: 10/1s}
forms: {name: survey, fields: {name: age, type: number}, steps: {rules: {field: age, min: 19}}}
`)
	e2e.Get(w.URL)
	listed := map[string][]string{}
	row := regexp.MustCompile("(?m)^\\| `(weir_\\w+)` \\| (.*?) \\|")
	for _, found := range row.FindAllStringSubmatch(read("../../docs/reference.md"), -1) {
		listed[found[1]] = strings.Fields(strings.ReplaceAll(found[2], ",", ""))
	}
	sample := regexp.MustCompile(`(?m)^(weir_\w+?)(?:_bucket|_sum|_count)?[{ ].*`)
	samples := sample.FindAllStringSubmatch(e2e.Get(w.AdminURL+"/metrics").Text, -1)
	for _, found := range samples {
		want, isListed := listed[found[1]]
		var labels []string
		for _, label := range regexp.MustCompile(`(\w+)="`).FindAllStringSubmatch(found[0], -1) {
			if label[1] != "le" {
				labels = append(labels, label[1])
			}
		}
		if !isListed || !slices.Equal(labels, slices.Sorted(slices.Values(want))) {
			t.Errorf("%s: listed %v, with the labels %v", found[0], isListed, want)
		}
	}
	if len(samples) < 30 {
		t.Errorf("only %d samples were served", len(samples))
	}
}
