package cli

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"os"

	"github.com/weir/weir/httplimit"
	"github.com/weir/weir/internal/config"
)

// edge is everything that a reload replaces, read from disk and found sound.
type edge struct {
	limits        httplimit.Config
	identities    *identities
	certificate   *tls.Certificate
	upstreamRoots *x509.CertPool
}

func readEdge(file *config.File) (e edge, err error) {
	if e.limits, e.identities, err = readLimits(file); err != nil {
		return e, err
	}
	if file.TLS != nil {
		certificate, err := tls.LoadX509KeyPair(string(file.TLS.Cert), string(file.TLS.Key))
		if err != nil {
			return e, file.Wrap("tls", err)
		}
		e.certificate = &certificate
	}
	e.upstreamRoots, err = readRoots(file.Proxy.CA)
	return e, file.Proxy.Wrap("ca", err)
}

// readRoots returns nil, which means the system's authorities, for an empty path.
func readRoots(path config.Path) (*x509.CertPool, error) {
	if path == "" {
		return nil, nil
	}
	pem, err := os.ReadFile(string(path))
	if err != nil {
		return nil, err
	}
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM(pem) {
		return nil, fmt.Errorf("%s holds no PEM certificate", path)
	}
	return roots, nil
}
