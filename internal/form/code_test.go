package form

import (
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/jobs/sms"
	"github.com/weir/weir/internal/jobs/sms/smstest"
	"github.com/weir/weir/internal/testenv"
	"github.com/weir/weir/internal/web/language"
)

// startWithCodes allows each number two codes.
func startWithCodes(t *testing.T) (*node, *smstest.Carrier) {
	definition := housing()
	plenty := weir.Rate{Count: 100, Period: time.Hour}
	definition.Verifies = true
	definition.Verify = &Verification{
		Field: 1, PerNumber: weir.Rate{Count: 2, Period: 1000 * time.Hour},
		PerID: plenty, PerAddress: AddressRate{Rate: plenty},
	}
	n := start(t, definition)
	codes, carrier := smstest.Start(t, n.db, 100)
	n.services.Codes = codes
	return n, carrier
}

const firstPhone = "+213550000001"

func TestARefusedCodeCostsNothingAndNamesItsCause(t *testing.T) {
	n, carrier := startWithCodes(t)
	ask := func(id, phone int, solution string) response {
		return n.do("POST", "/apply?send=code", person(id, phone, "Name"), solution)
	}
	ask(1, 1, n.solved()).want(t, 202)
	carrier.Await(t, firstPhone, 1)
	ask(1, 1, "Weir-Solution: none").want(t, 403)
	kept := n.solved()
	for range 3 {
		ask(1, 1, kept).want(t, 429, "code_too_soon", `"code_valid":true`, "still works", "Seconds until")
	}
	ask(2, 1, n.solved()).want(t, 202)
	refused := ask(3, 1, kept)
	refused.want(t, 429, "code_limit_number", "this phone number", "Minutes until you can ask again: 30000")
	equal(t, refused.get("code_valid"), "")
	ask(3, 3, kept).want(t, 202)
	ask(4, 4, kept).want(t, 403)

	// The number's limit stops a late code too, and not the reference.
	reference := n.do("POST", "/apply?send=later", person(3, 1, "Name"), n.solved()).want(t, 202, `"sms":"none"`).reference()
	n.do("POST", outsideRoom+reference+"?send=code", "{}").want(t, 429, "code_limit_number")
	carrier.Await(t, firstPhone, 2)
	equal(t, len(carrier.Inbox(firstPhone)), 2)
}

func TestOneSolutionBuysOneLateCode(t *testing.T) {
	n, _ := startWithCodes(t)
	solution := n.solved()
	reference := n.do("POST", "/apply?send=later", person(1, 1, "Name"), solution).want(t, 202).reference()
	n.do("POST", "/apply?send=later", person(2, 2, "Name"), solution).want(t, 403, "has been used")
	n.do("POST", "/apply?send=later", person(1, 1, "Name"), solution).want(t, 202, reference)
	equal(t, must(n.register.Count(t.Context())).Unconfirmed, 1)
}

func TestFindingIsLimitedAndTextsAnyNumberAlike(t *testing.T) {
	n, carrier := startWithCodes(t)
	reference := n.do("POST", "/apply?send=later", person(1, 1, "Name"), n.solved()).want(t, 202).reference()
	_, code := carrier.Await(t, firstPhone, 1)
	find := func(id, phone int, code string) response {
		return n.do("POST", outsideRoom+"find", with(person(id, phone, ""), `"sms_code":"`+code+`"`))
	}
	find(1, 1, code).want(t, 200, reference)
	find(1, 1, "").want(t, 200, `"status":"unconfirmed"`)
	for id := 1; id <= 2; id++ { // one that is registered, and one that is not
		n.do("POST", outsideRoom+"find?send=code", person(id, 99, ""), n.solved()).want(t, 202)
		_, code := carrier.Await(t, "+213550000099", id)
		find(id, 99, code).want(t, 404)
		for range n.PerID.Count - 1 {
			find(id, 99, "").want(t, 404)
		}
	}
	find(1, 1, "").want(t, 429)

	n.Challenge = true
	find(3, 1, "").want(t, 403, `"challenge"`)
}

func TestAStrangersGuessesDoNotShutTheOwnerOut(t *testing.T) {
	n, carrier := startWithCodes(t)
	receipt := outsideRoom + n.do("POST", "/apply?send=later", person(1, 1, "Name"), n.solved()).reference()
	_, short := carrier.Await(t, firstPhone, 1)
	// The stranger spends the number's limit too.
	n.do("POST", "/apply?send=code", person(2, 1, "Other"), n.solved()).want(t, 202)
	carrier.Await(t, firstPhone, 2)
	guess := func() {
		together(6, func(int) { n.do("POST", outsideRoom+"find", with(person(1, 1, ""), `"sms_code":"0"`)).want(t, 422) })
	}
	guess()
	n.do("POST", receipt, `{"sms_code":"`+short+`"}`).want(t, 422, "code_locked", "Ask for a new one")

	testenv.Eventually(t, "the code counts as sent", func() bool { return n.do("GET", receipt, "").get("sms") == "sent" })
	n.do("POST", receipt+"?send=code", "{}").want(t, 202)
	_, long := carrier.Await(t, firstPhone, 3)
	guess()
	n.do("POST", receipt, `{"sms_code":"`+long+`"}`).want(t, 200, `"status":"received"`)
}

func TestALinkLeadsOnlyToThisServer(t *testing.T) {
	verify := &Verification{Certified: func(host string) bool { return host == "apply.example.org" }}
	for _, c := range []struct {
		listener, url, origin, want string
	}{
		{"127.0.0.1:8080", "http://127.0.0.1:8080", "", "http://127.0.0.1:8080"},
		{"127.0.0.1:8080", "http://LocalHost:8080", "http://localhost:8080", "http://localhost:8080"},
		{"[2001:db8::1]:80", "http://[2001:db8::1]", "null", "http://[2001:db8::1]"},
		{"192.0.2.1:8443", "https://apply.example.org", "", "https://apply.example.org"},
		{"192.0.2.1:8443", "https://apply.example.org:8443", "https://cdn.example.org", "https://apply.example.org:8443"},

		{"127.0.0.1:8080", "http://127.0.0.1:8080", "https://apply.example.org", ""}, // through a proxy
		{"127.0.0.1:8080", "http://stranger.invalid:8080", "http://stranger.invalid:8080", ""},
		{"127.0.0.1:8080", "http://127.0.0.1:8081", "", ""},
		{"192.0.2.1:80", "http://localhost", "", ""},
		{"192.0.2.1:80", "http://192.0.2.2", "", ""},
		{"192.0.2.1:80", "http://apply.example.org", "", ""},
		{"192.0.2.1:443", "https://stranger.invalid", "", ""},
		{"192.0.2.1:443", "https://apply.example.org:444", "", ""},
	} {
		ctx := context.WithValue(t.Context(), http.LocalAddrContextKey, must(net.ResolveTCPAddr("tcp", c.listener)))
		r := httptest.NewRequestWithContext(ctx, "POST", c.url, nil)
		r.Header.Set("Origin", c.origin)
		if strings.HasPrefix(c.url, "https") {
			r.TLS = &tls.ConnectionState{}
		}
		if got := verify.originOf(r); got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
		equal(t, (&Verification{Origin: "https://set.example"}).originOf(r), "https://set.example")
	}
}

func TestCodesTakeFewParts(t *testing.T) {
	fill := strings.NewReplacer("{code}", "123456", "{link}", strings.Repeat("x", 80), "{reference}", "7K3M-9QXD-B42T")
	for _, key := range []string{"sms.code", "sms.late_code", "sms.late_code_without_link"} {
		for _, l := range language.Builtin().Languages {
			message := fill.Replace(l.Say(key))
			most := 160
			if l.Code == language.Arabic {
				most = 2 * 67
			}
			if utf8.RuneCountInString(message) > most || sms.NeedsUnicode(message) != (l.Code == language.Arabic) {
				t.Errorf("%q takes too many parts", message)
			}
		}
	}
}
