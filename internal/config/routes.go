package config

import (
	"cmp"
	"crypto/x509"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/weir/weir/internal/gateway/proxy"
)

// A Route sends some requests to an upstream of their own.
type Route struct {
	Source
	// Chooses the requests. A path is compared as written, with its letter case.
	Match Match `yaml:"match"`
	// The server, or a list of servers that take turns.
	Upstream []Upstream `yaml:"upstream"`
	// A prefix of the matched path that the upstream is not sent, such as /v1.
	Strip string `yaml:"strip"`
	// Orders the requests that wait under `protect`. Higher goes first. Default: `0`.
	Priority int `yaml:"priority"`
	// Replaces the top-level `protect` for this route.
	Protect *Protect `yaml:"protect"`
	// Replaces those of the top-level `proxy` settings that it gives.
	Proxy Proxy `yaml:"proxy"`
}

// AllRoutes returns the routes in order, and then the default one, each with its whole proxy settings.
func (f *File) AllRoutes() []Route {
	protect := f.protection()
	routes := make([]Route, 0, len(f.Routes)+1)
	for _, route := range f.Routes {
		route.Proxy = route.Proxy.over(f.Proxy)
		route.Protect = cmp.Or(route.Protect, protect)
		routes = append(routes, route)
	}
	if len(f.Upstream) > 0 {
		routes = append(routes, Route{Source: f.Source, Upstream: f.Upstream, Protect: protect, Proxy: f.Proxy})
	}
	return routes
}

// protection is the top-level protect, which a room that admits by it turns on.
func (f *File) protection() *Protect {
	isAuto := func(room Room) bool { return room.Admit.Auto }
	if f.Protect == nil && slices.ContainsFunc(f.Rooms, isAuto) {
		return &Protect{}
	}
	return f.Protect
}

// over returns base, with the settings that p gives.
func (p Proxy) over(base Proxy) Proxy {
	if p.Has("connect_timeout") {
		base.ConnectTimeout = p.ConnectTimeout
	}
	if p.Has("response_timeout") {
		base.ResponseTimeout = p.ResponseTimeout
	}
	if p.Has("preserve_host") {
		base.PreserveHost = p.PreserveHost
	}
	if p.Has("ca") {
		base.Source = p.Source
		base.CA = p.CA
	}
	base.TLSName = cmp.Or(p.TLSName, base.TLSName)
	return base
}

// UpstreamName names the route's servers, for logs and the dashboard.
func (r *Route) UpstreamName() string {
	names := make([]string, len(r.Upstream))
	for i, upstream := range r.Upstream {
		names[i] = upstream.URL.String()
	}
	return strings.Join(names, ", ")
}

// PoolKey is the same for routes that can share their connections.
func (r *Route) PoolKey() string {
	p := &r.Proxy
	return fmt.Sprintln(r.UpstreamName(), p.ConnectTimeout, p.ResponseTimeout, p.PreserveHost, p.TLSName, p.CA)
}

// ProxyOptions returns the options that the settings fill by themselves. roots is that of Reloadable.
func (r *Route) ProxyOptions(roots map[Path]*x509.CertPool) proxy.Options {
	options := proxy.Options{
		ConnectTimeout:  r.Proxy.ConnectTimeout,
		ResponseTimeout: r.Proxy.ResponseTimeout,
		PreserveHost:    r.Proxy.PreserveHost,
		TLSName:         r.Proxy.TLSName,
		Roots:           roots[r.Proxy.CA],
	}
	for _, upstream := range r.Upstream {
		options.Upstreams = append(options.Upstreams, upstream.URL)
	}
	return options
}

// ReadUpstreamRoots reads each file of authorities that a route names.
func (f *File) ReadUpstreamRoots() (map[Path]*x509.CertPool, error) {
	pools := map[Path]*x509.CertPool{}
	for _, route := range append(f.AllRoutes(), Route{Proxy: f.Proxy}) {
		if pools[route.Proxy.CA] != nil {
			continue
		}
		roots, err := readRoots(route.Proxy.CA)
		if err != nil {
			return nil, route.Proxy.Wrap("ca", err)
		}
		pools[route.Proxy.CA] = roots
	}
	return pools, nil
}

var plainPrefix = regexp.MustCompile(`^(/[\w~@:+,=-][\w.~@:+,=-]*)+$`)

func (f *File) checkRoutes() error {
	for i := range f.Routes {
		route := &f.Routes[i]
		route.Strip = strings.TrimSuffix(route.Strip, "/")
		if err := cmp.Or(route.Match.Check(), route.check(), route.Protect.Check()); err != nil {
			return err
		}
	}
	if f.Protect.IsOn() && f.ForwardAuth != "" {
		return f.Errorf("protect", "it cannot work with forward_auth, where Weir never sees a reply")
	}
	protections := map[string]*Protect{}
	for _, route := range f.AllRoutes() {
		if route.Protect.IsOn() {
			name := route.UpstreamName()
			protections[name] = cmp.Or(protections[name], route.Protect)
			if err := route.Protect.CheckShared(protections[name]); err != nil {
				return err
			}
		}
	}
	return f.Protect.Check()
}

func (r *Route) check() error {
	switch {
	case len(r.Upstream) == 0:
		return r.Errorf("", "a route needs an upstream, such as http://127.0.0.1:3000")
	case r.Match.HTTP().IsZero():
		return r.Errorf("", "a route needs a match; the top-level upstream takes every other request")
	case r.Strip == "":
		return nil
	case !plainPrefix.MatchString(r.Strip):
		return r.Errorf("strip", "%q is not a plain prefix, such as /v1", r.Strip)
	case len(r.Match.Path) == 0:
		return r.Errorf("strip", "the route must match only that prefix; add path: %s/* to its match", r.Strip)
	}
	for _, path := range r.Match.Path {
		if !strings.HasPrefix(path+"/", r.Strip+"/") {
			return r.Errorf("strip", "the route also matches %s, which does not start with %s/", path, r.Strip)
		}
	}
	return nil
}
