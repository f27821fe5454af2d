package httplimit_test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"net/http"
	"testing"

	"github.com/weir/weir"
	"github.com/weir/weir/httplimit"
)

func TestClaimingToBeGRPCHidesNoFailure(t *testing.T) {
	s := newSite(t, rules(httplimit.Rule{Limit: threePerMinute, Count: httplimit.Failures}))
	s.expect("401 401 401", "POST /?status=401\nContent-Type: application/grpc\nBody: x")
	s.expect("429", "POST /")
}

// answerGRPCWeb ends its body with the query's status and cost, and compresses what the request lets it.
var answerGRPCWeb = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
	pack := func(data []byte) []byte {
		var packed bytes.Buffer
		packer := gzip.NewWriter(&packed)
		_, _ = packer.Write(data)
		_ = packer.Close()
		return packed.Bytes()
	}
	flags := byte(0x80)
	trailers := fmt.Appendf(nil, "grpc-status: %s\r\nx-cost: %s\r\n", r.FormValue("status"), r.FormValue("cost"))
	if r.Header.Get("Grpc-Accept-Encoding") == "gzip" {
		flags |= 1
		trailers = pack(trailers)
	}
	body := append([]byte{0, 0, 0, 0, 2, 'h', 'i', flags, 0, 0, 0, byte(len(trailers))}, trailers...)
	if r.Header.Get("Accept-Encoding") == "gzip" {
		body = pack(body)
	}
	w.Header().Set("Content-Type", "application/grpc-web+proto")
	_, _ = w.Write(body)
})

func TestGRPCWebIsCountedByTheTrailersInItsBody(t *testing.T) {
	for _, header := range []string{"Accept: */*", "Accept-Encoding: gzip", "Grpc-Accept-Encoding: gzip"} {
		call := func(query string) string {
			return "POST /?" + query + "\nContent-Type: application/grpc-web\n" + header
		}
		s := newSite(t, httplimit.Config{})
		s.serve(rules(httplimit.Rule{Name: "failures", Limit: threePerMinute, Count: httplimit.Failures}), answerGRPCWeb)
		s.expect("200 200 200 200", call("status=0"))
		s.expect("200 200 200 429", call("status=16"), call("status=7"), call("status="), call("status=0"))
		s.serve(rules(httplimit.Rule{Name: "cost", Limit: weir.PerHour(100), CostHeader: "X-Cost"}), answerGRPCWeb)
		s.expect("200 429", call("status=0&cost=100"))
	}
}
