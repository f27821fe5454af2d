package config

import (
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

// TLS names a certificate and its key, in PEM.
type TLS struct {
	Source
	Cert Path `yaml:"cert"`
	Key  Path `yaml:"key"`
}

// Server bounds what one client can make the public listener hold. Zero turns a
// time-out or MaxBody off.
type Server struct {
	Source
	HeaderTimeout   time.Duration  `yaml:"header_timeout"`
	BodyTimeout     time.Duration  `yaml:"body_timeout"`
	WriteTimeout    time.Duration  `yaml:"write_timeout"`
	IdleTimeout     time.Duration  `yaml:"idle_timeout"`
	ShutdownTimeout time.Duration  `yaml:"shutdown_timeout"`
	MaxHeader       yamlfile.Bytes `yaml:"max_header"`
	MaxBody         yamlfile.Bytes `yaml:"max_body"`
	MaxConnections  int            `yaml:"max_connections"`
	// FastPath lets the front answer the requests that it recognises. Without it, net/http serves them all.
	FastPath bool `yaml:"fast_path"`
	// PreferHTTP1 has browsers speak HTTP/1.1 over TLS, which costs less than HTTP/2.
	PreferHTTP1 bool `yaml:"prefer_http1"`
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
	Listen Address `yaml:"listen"`
	Token  string  `yaml:"token"`
}

// Log shapes what is written to standard error.
type Log struct {
	Source
	Level  slog.Level `yaml:"level"`
	Format string     `yaml:"format"`
}

func (f *File) checkServer() error {
	switch {
	case f.TLS != nil && (f.TLS.Cert == "" || f.TLS.Key == ""):
		return f.Errorf("tls", "give both files, as {cert: site.crt, key: site.key}")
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
	return f.checkUpstream()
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
