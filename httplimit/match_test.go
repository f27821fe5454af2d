package httplimit_test

import (
	"net/http"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/weir/weir"
	"github.com/weir/weir/httplimit"
)

func paths(patterns ...string) httplimit.Match { return httplimit.Match{Paths: patterns} }

func TestMatching(t *testing.T) {
	const both, looseOnly, neither = 2, 1, 0
	for _, c := range []struct {
		match    httplimit.Match
		requests map[string]int
	}{
		{paths("/api/login"), map[string]int{
			"GET /api/login?x=1": both, "GET /api//login": looseOnly, "GET /x/../api/login": looseOnly, "GET /API/Login/": looseOnly,
			"GET /api/%6cogin": looseOnly, "GET /api%2flogin": looseOnly, "GET /api/%256cogin": looseOnly, "GET /api/./login;a=b": looseOnly,
			"GET /x/..;/api/login": looseOnly, `GET /api\login`: looseOnly, "GET /api/logins": neither, "GET /api/login/x": neither,
		}},
		{paths("/api/*"), map[string]int{
			"GET /api": both, "GET /api/": both, "GET /api/a/b": both, "GET /api/.well-known": both, "GET /apis": neither,
			"GET /api/../admin": looseOnly, "GET /api/%2e%2e/admin": looseOnly, "GET /api/a%2F..%2F..%2Fadmin": looseOnly,
		}},
		{paths("/users/{id}/posts", "/files/*.pdf", "/v*"), map[string]int{
			"GET /users/7/posts": both, "GET /users/a%2Fb/posts": looseOnly, "GET /users/7/8/posts": neither,
			"GET /files/a.pdf": both, "GET /files/axpdf": neither, "GET /v2/a/b": both,
		}},
		{paths("/*"), map[string]int{"GET /": both, "OPTIONS *": looseOnly}},
		{paths("/تسجيل"), map[string]int{"GET /%D8%AA%D8%B3%D8%AC%D9%8A%D9%84": both}},
		{httplimit.Match{Methods: []string{"get"}}, map[string]int{"GET /": both, "HEAD /": both, "POST /": neither}},
		{httplimit.Match{Hosts: []string{"*.Example.org"}}, map[string]int{"GET http://A.example.org.:8080/": both, "GET http://badexample.org/": neither}},
		{httplimit.Match{Headers: map[string]string{"x-a": "Yes", "x-b": "*"}}, map[string]int{
			"GET /\nX-A: Yes\nX-B: 1": both, "GET /\nX-A: yes\nX-B: 1": looseOnly, "GET /\nX-A: Yes": neither,
		}},
		{httplimit.Match{Preflight: true}, map[string]int{"OPTIONS /\nOrigin: https://a.test\nAccess-Control-Request-Method: PUT": both, "OPTIONS /": neither}},
	} {
		loose, strict := weir.Must(c.match.Loose()), weir.Must(c.match.Strict())
		for text, want := range c.requests {
			if r := request(text); loose.Matches(r) != (want >= looseOnly) || strict.Matches(r) != (want == both) {
				t.Errorf("%+v, %q: loose %v, strict %v", c.match, text, loose.Matches(r), strict.Matches(r))
			}
		}
	}
}

func FuzzPathsCannotSlipPast(f *testing.F) {
	for _, seed := range []string{"/api/x", "/open/../api", "/%61pi//x", "/open/%2e%2e/api", "/open/a;/..", "/a;x/../api/;/.."} {
		f.Add(seed)
	}
	limited, exempt := weir.Must(paths("/api/*").Loose()), weir.Must(paths("/open/*").Strict())
	f.Fuzz(func(t *testing.T, target string) {
		u, err := url.ParseRequestURI(target)
		if err != nil || !strings.HasPrefix(u.Path, "/") {
			return
		}
		r, resolved := &http.Request{URL: u}, path.Clean(u.Path)+"/"
		if (strings.HasPrefix(resolved, "/api/") || strings.HasPrefix(u.Path, "/api/")) && !limited.Matches(r) {
			t.Fatal("it escaped the limit")
		}
		if exempt.Matches(r) && !strings.HasPrefix(resolved, "/open/") {
			t.Fatal("it was wrongly exempt")
		}
	})
}

func pathOf(segments ...string) *rapid.Generator[string] {
	return rapid.Map(rapid.SliceOfN(rapid.SampledFrom(segments), 0, 3), func(parts []string) string { return "/" + strings.Join(parts, "/") })
}

func TestWildcardsMatchAsARegularExpressionWould(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		pattern := pathOf("a", "ab", "*", "a*", "*a", "a*a", "*a*b", "{id}", "a{id}b").Draw(t, "pattern")
		body, tail := pattern, ""
		if before, found := strings.CutSuffix(pattern, "/*"); found {
			body, tail = before, "(/.*)?"
		} else if strings.HasSuffix(pattern, "*") {
			tail = ".*"
		}
		expression := regexp.MustCompile("^" + strings.NewReplacer("*", "[^/]*", "{id}", "[^/]*").Replace(body) + tail + "$")
		for _, text := range rapid.SliceOfN(pathOf("a", "b", "aa", "ab", "aba", "bab"), 20, 20).Draw(t, "paths") {
			if got := weir.Must(paths(pattern).Strict()).Matches(request("GET " + text)); got != expression.MatchString(text) {
				t.Fatalf("%s on %s: %v", pattern, text, got)
			}
		}
	})
}

func TestManyMatchesChooseAsEachDoesAlone(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		host := rapid.SampledFrom([]string{"a.test", "B.a.test.", "ba.test:80"}).Draw(t, "host")
		r := request("GET http://" + host + pathOf("a", "A", "b", "ab", "..", "", "a%2Fb", "b;x").Draw(t, "path"))
		var each httplimit.Config
		var want, got []string
		all, wantCost, wantExempt := httplimit.Rule{Limit: threePerMinute}, int64(1), false
		var exempt []httplimit.Match
		for i := range 12 {
			match := paths(rapid.SliceOfN(pathOf("a", "b", "ab", "*", "a*", "{id}"), 0, 2).Draw(t, "patterns")...)
			match.Hosts = rapid.SliceOfN(rapid.SampledFrom([]string{"a.test", "b.a.test", "*.a.test", "*.test"}), 0, 2).Draw(t, "hosts")
			match.Methods = []string{rapid.SampledFrom([]string{"POST", "GET"}).Draw(t, "method")}
			each.Rules = append(each.Rules, httplimit.Rule{Match: match, Limit: threePerMinute})
			all.Costs, exempt = append(all.Costs, httplimit.Cost{Match: match, Cost: int64(i + 2)}), append(exempt, match)
			if weir.Must(match.Loose()).Matches(r) {
				want, wantCost = append(want, httplimit.DefaultRuleName(i)), int64(i+2)
			}
			wantExempt = wantExempt || weir.Must(match.Strict()).Matches(r)
		}
		explain := func(config httplimit.Config) httplimit.Explanation {
			return weir.Must(httplimit.New(config)).Explain(r)
		}
		for _, applied := range explain(each).Rules {
			got = append(got, applied.Rule.Name)
		}
		cost, excused := explain(rules(all)).Rules[0].Check.Cost, explain(httplimit.Config{Exempt: exempt}).Exempt
		if !slices.Equal(got, want) || cost != wantCost || excused != wantExempt {
			t.Fatalf("got %v, %d, %v; want %v, %d, %v", got, cost, excused, want, wantCost, wantExempt)
		}
	})
}

func TestRespeltPathsShareOneAllowanceAndGetNoExemption(t *testing.T) {
	s := newSite(t, rules(httplimit.Rule{Match: paths("/api/*"), Exempt: []httplimit.Match{paths("/api/health/*")}, Limit: threePerMinute}))
	s.expect("200 200 200", "POST /api/login")
	s.expect("429 429 429 429", "POST /api//login", "POST /x/../api/login", "POST /API/Login/", "POST /api/health/../login")
	s.expect("200 200", "GET /api/health", "GET /other")
}

func TestBadConfigurationsNameTheCause(t *testing.T) {
	for cause, config := range map[string]httplimit.Config{
		`"limit-1": the period`:  rules(httplimit.Rule{}),
		`must start with "/"`:    rules(httplimit.Rule{Match: paths("api"), Limit: threePerMinute}),
		"regular expression":     rules(httplimit.Rule{Match: paths("/api/.*"), Limit: threePerMinute}),
		"two rules":              rules(httplimit.Rule{Name: "a", Limit: threePerMinute}, httplimit.Rule{Name: "a", Limit: threePerMinute}),
		`plan "gold" has no`:     rules(httplimit.Rule{Plans: map[string]weir.Limit{"free": threePerMinute}, DefaultPlan: "gold"}),
		"excuse every request":   {Exempt: []httplimit.Match{{}}},
		"the same field names":   {Headers: []httplimit.Style{httplimit.Draft7, httplimit.Draft8}},
		"unknown header style":   {Headers: []httplimit.Style{"latest"}},
		"can close a connection": rules(httplimit.Rule{Limit: threePerMinute, Close: true}),
	} {
		if _, err := httplimit.New(config); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v, want %q", err, cause)
		}
	}
}
