package listener

import (
	"bufio"
	"crypto/tls"
	"net/netip"
	"strings"
	"testing"
)

const (
	proxyV1      = "PROXY TCP4 192.0.2.7 192.0.2.1 4000 443\r\n"
	proxyV2Start = "\r\n\r\n\x00\r\nQUIT\n"
	proxyV2      = proxyV2Start + "\x21\x11\x00\x0c\xc0\x00\x02\x07\xc0\x00\x02\x01\x0f\xa0\x01\xbb"
)

func behindProxy(trusted string) Options {
	return Options{
		Front: hooks{}.front, ProxyProtocol: true, TrustedProxies: []netip.Prefix{netip.MustParsePrefix(trusted)},
	}
}

func TestProxyHeaderNamesTheClient(t *testing.T) {
	s := startServer(t, behindProxy("127.0.0.1/32"))
	body := strings.Repeat("x", 2*proxyHeaderBuffer)
	for header, want := range map[string]string{
		proxyV1: "192.0.2.7:4000",
		proxyV2: "192.0.2.7:4000",
		"PROXY TCP6 2001:db8::7 2001:db8::1 4000 443\r\n": "[2001:db8::7]:4000",
		"PROXY UNKNOWN\r\n":               "127.0.0.1:",
		proxyV2Start + "\x20\x00\x00\x00": "127.0.0.1:",
	} {
		if seen := s.dial(t, header+post("/", body)).expect("http / " + body).Get("Seen"); !strings.Contains(seen, want) {
			t.Errorf("%q: got %s, want %s", header, seen, want)
		}
	}
	for _, opening := range []string{get("/"), "PROXY TCP4 nobody\r\n" + get("/")} {
		if reply := s.dial(t, opening).expectClosed(); reply != "" {
			t.Errorf("%q was answered: %s", opening, reply)
		}
	}
	s.awaitMetric(t, "weir_requests_cut_off_total", "bad_proxy_header", 2)
}

func TestProxyHeaderComesBeforeTLS(t *testing.T) {
	options := behindProxy("127.0.0.1/32")
	certificates, trust := newCertificate(t)
	options.Certificates = certificates
	plain := startServer(t, options).dial(t, proxyV2)
	secure := tls.Client(plain.Conn, trust)
	c := &client{Conn: secure, t: t, replies: bufio.NewReader(secure)}
	c.send(post("/", "x"))
	if seen := c.expect("http / x").Get("Seen"); seen != "HTTP/1.1 true 192.0.2.7:4000" {
		t.Errorf("got %s", seen)
	}
}

func TestOnlyATrustedPeerMayNameAClient(t *testing.T) {
	s := startServer(t, behindProxy("192.0.2.0/24"))
	s.dial(t, proxyV1+post("/", "x")).expect("400 Bad Request")
	direct := s.dial(t, post("/", "x"))
	if seen := direct.expect("http / x").Get("Seen"); !strings.HasSuffix(seen, direct.LocalAddr().String()) {
		t.Errorf("got %s", seen)
	}
}
