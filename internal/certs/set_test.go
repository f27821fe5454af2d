package certs

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/tls"
	"testing"
	"time"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/testenv"
)

func TestChoiceFollowsTheNameAndThenTheKey(t *testing.T) {
	curve := weir.Must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	create := func(label string, key crypto.Signer, names ...string) *tls.Certificate {
		return &testenv.WriteCertificateFor(t, t.TempDir(), label, key, names...).Config.Certificates[0]
	}
	expired := create("expired", curve, "both.test")
	expired.Leaf.NotAfter = time.Now().Add(-time.Minute)
	set := NewSet(
		create("first", curve, "first.test"), create("wildcard", curve, "*.a.test"), create("exact", curve, "WWW.a.test"),
		expired, create("rsa", weir.Must(rsa.GenerateKey(rand.Reader, 2048)), "both.test"),
		create("ecdsa", curve, "both.test"),
	)
	onlyRSA := []tls.SignatureScheme{tls.PSSWithSHA256}
	either := []tls.SignatureScheme{tls.PSSWithSHA256, tls.ECDSAWithP256AndSHA256}
	for _, c := range []struct {
		name    string
		schemes []tls.SignatureScheme
		want    string
	}{
		{"", either, "first"},
		{"unknown.test", either, "first"},
		{"www.A.test", either, "exact"},
		{"x.a.test", either, "wildcard"},
		{"a.test", either, "first"},
		{"x.y.a.test", either, "first"},
		{"both.test", either, "ecdsa"},
		{"both.test", onlyRSA, "rsa"},
	} {
		hello := &tls.ClientHelloInfo{
			ServerName: c.name, SignatureSchemes: c.schemes, SupportedVersions: []uint16{tls.VersionTLS13},
		}
		if got := set.Choose(hello, time.Now()).Leaf.Subject.CommonName; got != c.want {
			t.Errorf("%q with %v: got %s, want %s", c.name, c.schemes, got, c.want)
		}
	}
	if !set.FirstExpiry().Equal(expired.Leaf.NotAfter) || !set.Covers("x.a.test") || set.Covers("a.test") {
		t.Error("the set is wrong about its expiry or its names")
	}
	if NewSet().Choose(&tls.ClientHelloInfo{}, time.Now()) != nil {
		t.Error("an empty set has a certificate")
	}
}
