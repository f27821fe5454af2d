package config

import (
	"crypto/x509"
	"slices"

	"github.com/weir/weir/internal/rules"
	"github.com/weir/weir/internal/yamlfile"
)

// NeedsRestartFor lists the top-level settings that differ in next and that a reload cannot apply.
func (f *File) NeedsRestartFor(next *File) (settings []string) {
	reloadable := append(yamlfile.Names[LimitSettings](), "upstream", "routes", "protect", "proxy", "tls")
	reloadable = append(reloadable, yamlfile.Names[RoomSettings]()...)
	if !f.FormsNeedRestartFor(next) {
		reloadable = append(reloadable, "forms")
	}
	for _, name := range yamlfile.Names[File]() {
		if !slices.Contains(reloadable, name) && f.sections[name] != next.sections[name] {
			settings = append(settings, name)
		}
	}
	return settings
}

// Reloadable is everything that a reload replaces, read from disk and found sound.
type Reloadable struct {
	Limits        rules.Config
	Certificates  Certificates
	UpstreamRoots map[Path]*x509.CertPool
}

// ReadReloadable reads the files that the limits, the listener and the proxy name.
func (f *File) ReadReloadable() (r Reloadable, err error) {
	if r.Limits, err = f.ReadLimits(); err != nil {
		return r, err
	}
	if r.Certificates, err = f.ReadCertificates(); err != nil {
		return r, err
	}
	r.UpstreamRoots, err = f.ReadUpstreamRoots()
	return r, err
}
