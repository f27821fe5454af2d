// Package config reads weir.yaml, checks it, and turns it into each feature's own options.
// It reads the files that the settings name, and connects to nothing.
package config

import (
	"cmp"
	"log/slog"
	"net/netip"
	"path/filepath"
	"time"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/clientaddr"
	"github.com/weir/weir/internal/gateway"
	"github.com/weir/weir/internal/yamlfile"
)

// Nearly every section has these two.
type (
	// Source is where a section stands in the file, and which settings it gives.
	Source = yamlfile.Source
	// A Path is resolved against the configuration's folder.
	Path = yamlfile.Path
)

// File is a whole configuration.
type File struct {
	Source

	// The public address. A port alone means loopback, and `:8080` every interface. It speaks HTTP/1.1 and HTTP/2, with
	// or without TLS. Default: `127.0.0.1:8080`.
	Listen Address `yaml:"listen"`
	// Turns on HTTPS, with certificates from files or from an ACME authority.
	TLS *TLS `yaml:"tls"`
	// Bounds what one client can make Weir hold. 0 turns a time-out off.
	Server Server `yaml:"server"`
	// The site, or several servers that take turns: `http://`, `https://` or `h2c://` with an optional base path, or
	// `unix://` or `h2c+unix://` with a socket's path. It gets every request that no route matches.
	Upstream []Upstream `yaml:"upstream"`
	// Other upstreams for some requests. The first route that matches wins.
	Routes []Route `yaml:"routes"`
	// With `true` or a mapping, Weir learns how many requests each upstream can work on at once, and holds it there.
	// Default: off, unless a room has `admit: auto`.
	Protect *Protect `yaml:"protect"`
	// How upstreams are reached.
	Proxy Proxy `yaml:"proxy"`
	// Another proxy that asks Weir about each request, and reaches the site itself. Weir then only decides.
	ForwardAuth gateway.AskingProxy `yaml:"forward_auth"`
	// The private listener: the dashboard, its API, metrics and health checks.
	Admin Admin `yaml:"admin"`
	// What is written to standard error.
	Log Log `yaml:"log"`

	// The addresses or ranges whose word on a client's address is believed.
	TrustedProxies []netip.Prefix `yaml:"trusted_proxies"`
	// Where those proxies name the client. Default: `X-Forwarded-For`.
	ClientHeader string `yaml:"client_header"`
	// How many bits of an IPv4 address make one client. Default: `32`.
	IPv4Prefix int `yaml:"ipv4_prefix"`
	// How many bits of an IPv6 address make one client. Default: `56`.
	IPv6Prefix int `yaml:"ipv6_prefix"`

	// The folder for what one node keeps, including limits of an hour or longer when there is no Redis. Give each node
	// its own. It is made only when something needs it. Default: `weir-data`, beside the file.
	DataDir Path `yaml:"data_dir"`
	// Signs tickets and seals data. It has 16 characters or more. In a list, the first is current and the rest are
	// still accepted. Default: one that Weir makes and keeps in `data_dir`.
	Secret []string `yaml:"secret"`
	// Shares limits, lines and keys among nodes. A URL can stand for the mapping. It needs `secret`.
	Redis *Redis `yaml:"redis"`
	// Bounds the keys that each limit counts in one node's memory. Default: `2000000`.
	MaxKeys int `yaml:"max_keys"`

	LimitSettings
	RoomSettings
	FormSettings

	sections map[string]string
}

// Defaults returns the configuration of an empty file.
func Defaults() *File {
	return &File{
		Listen: "127.0.0.1:8080",
		Server: Server{
			HeaderTimeout: 10 * time.Second, BodyTimeout: 30 * time.Second, WriteTimeout: time.Minute,
			IdleTimeout: 75 * time.Second, ShutdownTimeout: 20 * time.Second,
			MaxHeader: 32 << 10, MaxBody: 32 << 20, FastPath: true,
		},
		Proxy:      Proxy{ConnectTimeout: 2 * time.Second, ResponseTimeout: time.Minute, PreserveHost: true},
		Log:        Log{Level: slog.LevelInfo, Format: "text"},
		IPv4Prefix: 32, IPv6Prefix: 56,
		DataDir: "weir-data",
		MaxKeys: weir.DefaultMaxKeys,
	}
}

// Clients returns the way to find a request's client.
func (f *File) Clients() clientaddr.Finder {
	clients := clientaddr.Finder{
		TrustedProxies: f.TrustedProxies, Header: f.ClientHeader, IPv4Bits: f.IPv4Prefix, IPv6Bits: f.IPv6Prefix,
	}
	return clients.Indexed()
}

// Validate returns the first fault, with its line.
func (f *File) Validate() error {
	return cmp.Or(
		f.checkSamples(), f.checkServer(), f.ValidateLimits(), f.checkSharing(),
		f.checkRooms(), f.checkForms(), f.checkTexts(), f.checkPurpose())
}

// ValidateLimits is Validate for a command that uses nothing but the limits.
func (f *File) ValidateLimits() error { return cmp.Or(f.checkClients(), f.checkLimits()) }

// checkTexts refuses a text in a language that nobody would be shown.
func (f *File) checkTexts() error {
	catalogue, err := f.Pages.Catalogue()
	if err != nil {
		return err
	}
	return yamlfile.CheckEach(f, catalogue.Check)
}

func (f *File) checkPurpose() error {
	if !f.HasUpstream() && f.ForwardAuth == "" && !f.hasForms() {
		return f.Errorf("", "there is nothing to serve; add a line such as upstream: http://127.0.0.1:3000")
	}
	return nil
}

// DataPath names a file in the data folder, which may not exist yet.
func (f *File) DataPath(name string) string { return filepath.Join(string(f.DataDir), name) }
