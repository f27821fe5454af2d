package testenv

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"time"
)

// A Certificate is self-signed, for 127.0.0.1, so it is its own authority.
type Certificate struct {
	CertFile, KeyFile string
	// Config trusts it, and offers it.
	Config *tls.Config
}

// WriteCertificate writes site.crt and site.key in dir.
func WriteCertificate(t T, dir, commonName string) Certificate {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		t.Fatalf("certificate: %v", err)
	}
	return WriteCertificateFor(t, dir, commonName, key)
}

// WriteCertificateFor is WriteCertificate with this key, and for these names as well.
func WriteCertificateFor(t T, dir, commonName string, key crypto.Signer, names ...string) Certificate {
	t.Helper()
	check := func(err error) {
		if err != nil {
			t.Fatalf("certificate: %v", err)
		}
	}
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: commonName}, DNSNames: names, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(24 * time.Hour),
		IsCA: true, BasicConstraintsValid: true,
	}
	certDER, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	check(err)
	keyDER, err := x509.MarshalPKCS8PrivateKey(key)
	check(err)
	certPEM := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certDER})
	keyPEM := pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER})
	pair, err := tls.X509KeyPair(certPEM, keyPEM)
	check(err)
	roots := x509.NewCertPool()
	roots.AddCert(pair.Leaf)
	return Certificate{
		CertFile: WriteFile(t, dir, "site.crt", string(certPEM)), KeyFile: WriteFile(t, dir, "site.key", string(keyPEM)),
		Config: &tls.Config{RootCAs: roots, Certificates: []tls.Certificate{pair}},
	}
}
