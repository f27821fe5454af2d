package acme

import (
	"crypto/sha256"
	"crypto/x509"
	"encoding/hex"
	"slices"
	"strings"
)

// LetsEncrypt is the directory of Let's Encrypt.
const LetsEncrypt = "https://acme-v02.api.letsencrypt.org/directory"

// Options say what to order, and from whom.
type Options struct {
	// Domains are in ASCII and lower case, sorted, and without repeats.
	Domains []string
	Email   string
	// Directory is the authority's URL. No other host is contacted.
	Directory string
	// Roots, if set, replace the system's when the authority's own server is checked.
	Roots *x509.CertPool
}

// Equal reports whether both would order the same from the same.
func (o Options) Equal(other Options) bool {
	return slices.Equal(o.Domains, other.Domains) && o.Email == other.Email &&
		o.Directory == other.Directory && o.Roots.Equal(other.Roots)
}

// entryName names something stored. Each authority has its own, so a trial's certificate never stands for a real one.
func (o Options) entryName(kind string, about ...string) string {
	hash := sha256.Sum256([]byte(o.Directory + " " + strings.Join(about, " ")))
	return kind + "-" + hex.EncodeToString(hash[:8])
}
