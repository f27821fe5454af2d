package rules_test

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/rules"
	"github.com/weir/weir/internal/stage"
)

// A request must not reach a route's upstream by a spelling that a limit on the same path would miss.
func FuzzARouteChoosesNothingThatItsLimitMisses(f *testing.F) {
	for target := range strings.FieldsSeq("/v1/a /%761/a /v1%2Fa /v1;x/a //v1/a /v1/%ff /v1 /x/../v1/a *") {
		f.Add(target)
	}
	api := rules.Match{Paths: []string{"/v1/*"}}
	var many []rules.Match
	for i := range 20 {
		many = append(many, rules.Match{Paths: []string{fmt.Sprintf("/v1/other%d/*", i)}})
	}
	scanning := weir.Must(rules.NewRouter([]rules.Match{api}))
	indexed := weir.Must(rules.NewRouter(append([]rules.Match{api}, many...)))
	limit := weir.Must(api.Loose())
	f.Fuzz(func(t *testing.T, target string) {
		parsed, err := url.ParseRequestURI(target)
		if err != nil {
			return
		}
		r := stage.View(&http.Request{URL: parsed, Header: http.Header{}})
		route := scanning.First(r)
		if other := indexed.First(r); other != route {
			t.Fatalf("%q: route %d, but %d with an index", target, route, other)
		}
		if route == 0 && !limit.Match(r) {
			t.Fatalf("%q is routed, and not limited", target)
		}
		if strings.HasPrefix(target, "/v1/") && route != 0 {
			t.Fatalf("%q is not routed", target)
		}
	})
}
