package node

import (
	"github.com/weir/weir/internal/admin/overrides"
	"github.com/weir/weir/internal/gateway"
	"github.com/weir/weir/internal/stage"
)

// openChain also opens the overrides, which set the chain's limits, and the figures on its clients.
func (s *server) openChain() {
	bound := gateway.NewOwnBound(&s.clients, func(request *stage.Request) string {
		ticket, _ := s.stages.rooms().TicketOf(request)
		return ticket.Key
	})
	s.credentials = s.openCredentials()
	s.metrics.MustRegister(&s.routing.guards)
	s.chain = gateway.NewChain(gateway.Stages{}, bound)
	s.openOverrides()
	bound.Observe = s.counts.RuleObserver(overrides.OwnRule)
	s.chain.Observe = s.addressObserver()
}
