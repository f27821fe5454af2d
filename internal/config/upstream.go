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

	"github.com/weir/weir/internal/gateway/proxy"
)

// An Upstream is a server that requests are passed to.
type Upstream struct{ URL url.URL }

// Package url would find a host's name in each of these.
var (
	// socketPath matches the ways in which nginx, Caddy, HAProxy and others name a Unix socket.
	socketPath = regexp.MustCompile(`(?i)^(\w+://)?unix(:\D|:$|[/@])|^\w+\+unix:|^[/.~@]|^(\w+://)?[^/]*\.sock(et)?$`)
	// mistypedScheme matches "http//host" and "http:/host".
	mistypedScheme = regexp.MustCompile(`(?i)^(https?|h2c):?/`)
)

// UnmarshalText reads an http://, https:// or h2c:// address, or host:port.
func (u *Upstream) UnmarshalText(text []byte) error {
	address := string(text)
	if socketPath.MatchString(address) {
		return errors.New("an upstream cannot be a Unix socket or a file; " +
			"have the site listen on a port, and write it like http://127.0.0.1:3000")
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

// Proxy says how upstreams are reached.
type Proxy struct {
	Source
	ConnectTimeout  time.Duration `yaml:"connect_timeout"`
	ResponseTimeout time.Duration `yaml:"response_timeout"`
	PreserveHost    bool          `yaml:"preserve_host"`
	CA              Path          `yaml:"ca"`
}

// ProxyOptions returns the options that the settings fill by themselves.
func (f *File) ProxyOptions() proxy.Options {
	options := proxy.Options{
		ConnectTimeout:  f.Proxy.ConnectTimeout,
		ResponseTimeout: f.Proxy.ResponseTimeout,
		PreserveHost:    f.Proxy.PreserveHost,
	}
	for _, upstream := range f.Upstream {
		options.Upstreams = append(options.Upstreams, upstream.URL)
	}
	return options
}

// An AskingProxy stands before the site, and asks Weir about each request: the value of forward_auth.
type AskingProxy string

// The proxies that can ask.
const (
	Nginx   AskingProxy = "nginx"
	Traefik AskingProxy = "traefik"
	Caddy   AskingProxy = "caddy"
)

// UnmarshalText reads a proxy's name.
func (p *AskingProxy) UnmarshalText(text []byte) error {
	*p = AskingProxy(strings.ToLower(string(text)))
	if *p != Nginx && *p != Traefik && *p != Caddy {
		return fmt.Errorf("%q is not nginx, traefik or caddy", text)
	}
	return nil
}

func (f *File) checkUpstream() error {
	switch {
	case f.ForwardAuth != "" && len(f.Upstream) > 0:
		return f.Errorf("upstream", "with forward_auth, %s reaches the upstream itself; "+
			"remove one of the two", f.ForwardAuth)
	case f.ForwardAuth != "" && len(f.TrustedProxies) == 0:
		return f.Errorf("forward_auth", "only a trusted proxy may ask; add its address, as in trusted_proxies: [127.0.0.1]")
	}
	return nil
}
