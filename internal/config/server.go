package config

import (
	"cmp"
	"fmt"
	"log/slog"
	"net"
	"strconv"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/weir/weir/internal/gateway/listener"
	"github.com/weir/weir/internal/yamlfile"
)

// An Address is a host and port to listen on.
type Address string

// UnmarshalText reads host:port, :port, or a port alone, which means loopback.
func (a *Address) UnmarshalText(text []byte) error {
	address := string(text)
	if !strings.Contains(address, ":") {
		address = "127.0.0.1:" + address
	}
	_, port, _ := net.SplitHostPort(address)
	if _, err := strconv.ParseUint(port, 10, 16); err != nil {
		return fmt.Errorf("%q is not an address; write it like 127.0.0.1:8080, or :8080 for every interface", text)
	}
	*a = Address(address)
	return nil
}

// Server bounds what one client can make the public listener hold. Zero turns a
// time-out or MaxBody off.
type Server struct {
	Source
	// The time to finish a TLS handshake, and again to send a request's head. Default: `10s`.
	HeaderTimeout time.Duration `yaml:"header_timeout"`
	// The longest pause in an upload, which must also average 1 KB a second. gRPC streams are exempt from this and from
	// `max_body`. Default: `30s`.
	BodyTimeout time.Duration `yaml:"body_timeout"`
	// How long a client may stop reading a reply. A stream that moves has no limit. Default: `1m`.
	WriteTimeout time.Duration `yaml:"write_timeout"`
	// How long a connection stays open between requests. Default: `75s`.
	IdleTimeout time.Duration `yaml:"idle_timeout"`
	// How long Weir goes on serving after SIGTERM, with /readyz failing. Default: `5s`, if /readyz was asked in the
	// last minute; otherwise until a second passes with no request, but no longer than that.
	ShutdownDelay time.Duration `yaml:"shutdown_delay"`
	// How long the requests under way then have to finish. Default: `20s`.
	ShutdownTimeout time.Duration `yaml:"shutdown_timeout"`
	// The largest head of a request, from 1KiB to 1MiB. A larger one gets 431. Default: `32KiB`.
	MaxHeader yamlfile.Bytes `yaml:"max_header"`
	// The largest body of a request, or 0 for any. A larger one gets 413. Default: `32MiB`.
	MaxBody yamlfile.Bytes `yaml:"max_body"`
	// Caps connections and, separately, HTTP/2 streams over all of them. At the cap, a newcomer replaces a connection
	// that is idle, or slow to send or to read. It is lowered to what the limit on open files allows. Default: a
	// connection for each 8 KB of the memory limit, or about 100,000 in a 1 GiB container, and a quarter as many
	// streams.
	MaxConnections int `yaml:"max_connections"`
	// Answers ordinary HTTP/1.1 requests without Go's net/http server, on Linux and not with `forward_auth`.
	// Default: `true`.
	FastPath bool `yaml:"fast_path"`
	// Has browsers speak HTTP/1.1 over TLS. A waiting crowd then costs under half the processor time and memory, but a
	// browser may open six connections. gRPC still gets HTTP/2. Default: `false`.
	PreferHTTP1 bool `yaml:"prefer_http1"`
	// A second address, such as :80, that sends plain HTTP requests on to HTTPS. Default: none.
	RedirectHTTP Address `yaml:"redirect_http"`
	// Makes each connection from `trusted_proxies` begin with a PROXY header, of version 1 or 2, which names the
	// client. Nobody else may send one. Default: `false`.
	ProxyProtocol bool `yaml:"proxy_protocol"`
}

// Bounds returns the listener's options. MaxConnections is zero unless written, and then follows the memory limit.
func (s Server) Bounds() listener.Bounds {
	return listener.Bounds{
		HeaderTimeout:  s.HeaderTimeout,
		BodyTimeout:    s.BodyTimeout,
		WriteTimeout:   s.WriteTimeout,
		IdleTimeout:    s.IdleTimeout,
		MaxHeader:      int(s.MaxHeader),
		MaxBody:        int64(s.MaxBody),
		MaxConnections: s.MaxConnections,
	}
}

// Admin is the private listener. It is off without Listen.
type Admin struct {
	Source
	// The address of the dashboard, the admin API, metrics and health checks. Default: none, so they are off.
	Listen Address `yaml:"listen"`
	// Opens the admin API. Default: a random one, kept in the file admin-token in `data_dir`.
	Token string `yaml:"token"`
	// Serves the dashboard and the admin API over HTTPS, with this certificate and key. Default: plain HTTP.
	TLS *KeyPair `yaml:"tls"`
}

// Log shapes what is written to standard error.
type Log struct {
	Source
	// The least that is logged: `debug`, `info`, `warn` or `error`. Default: `info`.
	Level slog.Level `yaml:"level"`
	// Either `text` or `json`. Default: `text`.
	Format string `yaml:"format"`
}

func (f *File) checkServer() error {
	switch {
	case f.Server.ProxyProtocol && len(f.TrustedProxies) == 0:
		return f.Server.Errorf("proxy_protocol", "it is read only from trusted_proxies; list them")
	case f.Server.Has("max_connections") && f.Server.MaxConnections < 1:
		return f.Server.Errorf("max_connections", "it must be 1 or more")
	case f.Server.MaxHeader < 1<<10 || f.Server.MaxHeader > 1<<20:
		return f.Server.Errorf("max_header", "it must be from 1KiB to 1MiB")
	case f.Admin.Listen == f.Listen && !strings.HasSuffix(string(f.Listen), ":0"):
		return f.Admin.Errorf("listen", "this is the public address; use another, such as 127.0.0.1:9090")
	case f.Admin.Token != "" && f.Admin.Listen == "":
		return f.Admin.Errorf("token", "it has no use without an address; add listen: 127.0.0.1:9090")
	case f.Log.Format != "text" && f.Log.Format != "json":
		return f.Log.Errorf("format", "%q is not text or json", f.Log.Format)
	}
	return cmp.Or(f.checkTLS(), f.checkUpstream())
}

func (f *File) checkClients() error {
	for _, prefix := range f.TrustedProxies {
		if prefix.Bits() == 0 {
			return f.Errorf("trusted_proxies", "%v lets every client choose its own address; list only your proxies", prefix)
		}
	}
	switch {
	case f.ClientHeader != "" && !httpguts.ValidHeaderFieldName(f.ClientHeader):
		return f.Errorf("client_header", "%q is not the name of one header", f.ClientHeader)
	case f.ClientHeader != "" && len(f.TrustedProxies) == 0:
		return f.Errorf("client_header", "it is read only from trusted_proxies; list them")
	case f.IPv4Prefix < 1 || f.IPv4Prefix > 32:
		return f.Errorf("ipv4_prefix", "it must be from 1 to 32")
	case f.IPv6Prefix < 1 || f.IPv6Prefix > 128:
		return f.Errorf("ipv6_prefix", "it must be from 1 to 128")
	}
	return nil
}
