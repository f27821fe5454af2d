package node

import (
	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/gateway"
	"github.com/weir/weir/internal/gateway/proxy"
)

// routing is a server's way to its upstreams.
type routing struct {
	// proxies are replaced by each reload, and the rest outlasts them.
	proxies   map[string]*proxy.Proxy
	guards    guards
	bulkheads proxy.Bulkheads
}

// setRoutes replaces the routes. Requests under way finish on the old ones.
func (s *server) setRoutes(file *config.File, reloadable config.Reloadable) error {
	s.proxyMetrics.ForgetUpstreams()
	proxies := map[string]*proxy.Proxy{}
	var list []gateway.Route
	for _, route := range file.AllRoutes() {
		key := route.PoolKey()
		if proxies[key] == nil {
			options := route.ProxyOptions(reloadable.UpstreamRoots)
			options.Clients = s.clients
			options.Log = s.log
			options.Metrics = s.proxyMetrics
			options.Bulkheads = &s.routing.bulkheads
			options.Stopped = s.background.Done()
			proxies[key] = proxy.New(options)
		}
		list = append(list, gateway.Route{
			Match:    route.Match.HTTP(),
			Priority: route.Priority,
			Guard:    s.routing.guards.stageFor(route.UpstreamName(), route.Protect, s.clients),
			Upstream: proxies[key].Stripping(route.Strip),
		})
	}
	if file.ForwardAuth != "" {
		list = append(list, gateway.Route{Upstream: gateway.Admitted{}})
	}
	routes, err := gateway.NewRoutes(list)
	if err != nil {
		return err
	}
	s.chain.SetRoutes(routes)
	s.routing.guards.Prune()
	for _, old := range s.routing.proxies {
		old.Close()
	}
	s.routing.proxies = proxies
	return nil
}
