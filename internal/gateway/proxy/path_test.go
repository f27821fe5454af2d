package proxy

import (
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/url"
	"path"
	"strings"
	"testing"

	"github.com/weir/weir/internal/stage"
)

func TestNoSpellingOfAPathLeavesTheBasePath(t *testing.T) {
	echo := func(w http.ResponseWriter, r *http.Request) { _, _ = io.WriteString(w, r.RequestURI) }
	ask := func(proxy *Proxy, target string) *httptest.ResponseRecorder {
		reply := httptest.NewRecorder()
		proxy.Serve(reply, stage.View(httptest.NewRequest(http.MethodGet, target, nil)))
		return reply
	}
	based := proxyTo(t, "/base", echo)
	for _, target := range strings.Fields(`/.. /../x /a/../../x /./../x //../x /%2e%2e/x /.%2E/x /..%2fx /%2f../x /..\x
		/..%5Cx /..;a/x /;a/../x /%252e%252e/x /%25%32%65./x /%252e%252e%252f%25zz /a%2Fb/../../x /a/..%2F..%2Fx
		/..%20/x /..%00/x /%2e/../x /../base/x`) {
		if reply := ask(based, target); reply.Code != http.StatusBadRequest {
			t.Errorf("%s: status %d, and the upstream saw %s", target, reply.Code, reply.Body)
		}
	}
	for _, target := range strings.Fields(`/a/../x /a/b/%2e%2e/.. /..a/b.. /a..b /.a/.. /?to=../.. /a%2Fb%20c`) {
		if got := ask(based, target).Body.String(); got != "/base"+target {
			t.Errorf("%s became %s", target, got)
		}
	}
	if got := ask(proxyTo(t, "", echo), "/../x").Body.String(); got != "/../x" {
		t.Errorf("without a base path, /../x became %s", got)
	}
}

// Each bit of a server's habits is one way in which real ones differ.
func resolveAs(habits int, target string) string {
	if habits&1 != 0 {
		segments := strings.Split(target, "/")
		for i := range segments {
			segments[i], _, _ = strings.Cut(segments[i], ";")
		}
		target = strings.Join(segments, "/")
	}
	if habits&2 != 0 {
		target = strings.ReplaceAll(target, "%2f", "_")
	}
	target, _ = url.PathUnescape(target)
	if habits&4 != 0 {
		target, _ = url.PathUnescape(target)
	}
	if habits&8 != 0 {
		target = strings.ReplaceAll(target, `\`, "/")
	}
	return path.Clean(target) + "/"
}

func TestAcceptedPathsStayInsideForEveryKindOfServer(t *testing.T) {
	pieces := strings.Fields(`/ / / / a a . .. .. %2e %252e %2f %252f \ %5c ;`)
	random := rand.New(rand.NewPCG(1, 2))
	for range 20_000 {
		target := "/"
		for range random.IntN(9) {
			target += pieces[random.IntN(len(pieces))]
		}
		if climbsAboveRoot(target) {
			continue
		}
		for habits := range 16 {
			if got := resolveAs(habits, "/base"+target); !strings.HasPrefix(got, "/base/") {
				t.Fatalf("%s was accepted, and a server with habits %04b reads it as %s", target, habits, got)
			}
		}
	}
}
