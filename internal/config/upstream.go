package config

import (
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// An Upstream is a server that requests are passed to.
type Upstream struct{ URL url.URL }

// Package url would find a host's name in each of these.
var (
	// socketPath matches the ways in which nginx, Caddy, HAProxy and others name a Unix socket.
	socketPath = regexp.MustCompile(`(?i)^(\w+://)?unix(:\D|:$|[/@])|^\w+\+unix:|^[/.~@]|^(\w+://)?[^/]*\.sock(et)?$`)
	ourSocket  = regexp.MustCompile(`^(unix|h2c\+unix):(?://)?(/[^/:?#][^:?#]*)$`)
	// mistypedScheme matches "http//host" and "http:/host".
	mistypedScheme = regexp.MustCompile(`(?i)^(https?|h2c):?/`)
)

// UnmarshalText reads an http://, https://, h2c:// or unix:// address, or host:port.
func (u *Upstream) UnmarshalText(text []byte) error {
	address := string(text)
	if socketPath.MatchString(address) {
		return u.readSocket(address)
	}
	if !strings.Contains(address, "://") && !mistypedScheme.MatchString(address) {
		address = "http://" + address
	}
	parsed, err := url.Parse(address)
	if err != nil || parsed.Hostname() == "" || strings.Contains(parsed.Host, ",") ||
		!slices.Contains([]string{"http", "https", "h2c"}, parsed.Scheme) {
		return errors.New("write it like http://127.0.0.1:3000, with http, https or h2c, and several as a list")
	}
	if _, err := strconv.Atoi(parsed.Host); err == nil {
		return fmt.Errorf("a port needs its host: http://127.0.0.1:%s", parsed.Host)
	}
	if parsed.Port() != "" || strings.HasSuffix(parsed.Host, ":") {
		port, err := strconv.ParseUint(parsed.Port(), 10, 16)
		if err != nil || port == 0 {
			return fmt.Errorf("%q needs a port from 1 to 65535 after its colon", parsed.Host)
		}
	}
	if parsed.User != nil || parsed.RawQuery != "" || parsed.Fragment != "" {
		return errors.New("an upstream cannot have a password, a query or a fragment")
	}
	u.URL = *parsed
	return nil
}

func (u *Upstream) readSocket(address string) error {
	parts := ourSocket.FindStringSubmatch(address)
	if parts == nil {
		return errors.New("write a Unix socket with its whole path, like unix:///run/api.sock, or h2c+unix:// for HTTP/2")
	}
	u.URL = url.URL{Scheme: parts[1], Path: parts[2]}
	return nil
}

// Proxy says how upstreams are reached.
type Proxy struct {
	Source
	// Bounds the wait for a connection. Default: `2s`.
	ConnectTimeout time.Duration `yaml:"connect_timeout"`
	// Bounds the wait for a reply's header, after which the client gets 504. 0 turns it off. Default: `1m`.
	ResponseTimeout time.Duration `yaml:"response_timeout"`
	// Sends the client's Host, and not the upstream's. With `false`, or a base path, replies are rewritten to name the
	// public address. Default: `true`.
	PreserveHost bool `yaml:"preserve_host"`
	// A PEM file of the authorities that verify https upstreams. Default: the system's.
	CA Path `yaml:"ca"`
	// The name that an https upstream is asked for, and that its certificate must have. Default: its host.
	TLSName string `yaml:"tls_name"`
}

// HasUpstream reports whether any request is passed on.
func (f *File) HasUpstream() bool { return len(f.Upstream)+len(f.Routes) > 0 }

func (f *File) checkUpstream() error {
	switch {
	case f.ForwardAuth != "" && len(f.Upstream) > 0:
		return f.Errorf("upstream", "with forward_auth, %s reaches the upstream itself; "+
			"remove one of the two", f.ForwardAuth)
	case f.ForwardAuth != "" && len(f.Routes) > 0:
		return f.Errorf("routes", "with forward_auth, %s does the routing; remove one of the two", f.ForwardAuth)
	case f.ForwardAuth != "" && len(f.TrustedProxies) == 0:
		return f.Errorf("forward_auth", "only a trusted proxy may ask; add its address, as in trusted_proxies: [127.0.0.1]")
	}
	return f.checkRoutes()
}
