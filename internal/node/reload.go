package node

import (
	"errors"
	"strings"

	"github.com/weir/weir/internal/config"
)

// reload changes nothing unless the whole new configuration is sound.
func (s *server) reload() {
	file, err := s.tryReload()
	if err != nil {
		s.log.Error("reload failed; the old configuration stays", "cause", err.Error())
		return
	}
	if settings := s.config.NeedsRestartFor(file); len(settings) > 0 {
		s.log.Warn("some changes need a restart", "fields", strings.Join(settings, ", "))
	}
	s.log.Info("reloaded")
}

func (s *server) tryReload() (*config.File, error) {
	file, err := s.options.Load()
	if err != nil {
		return nil, err
	}
	if file.ForwardAuth != s.config.ForwardAuth || (file.TLS == nil) != (s.config.TLS == nil) {
		return nil, errors.New("turning tls or forward_auth on or off needs a restart")
	}
	next, keptRooms := file.WithFormsOf(s.stages.current.Load().file)
	reloadable, err := next.ReadReloadable()
	if err != nil {
		return nil, err
	}
	if keptRooms {
		s.log.Warn("a form moves or goes only at a restart, and until then the rooms stay as they are")
	}
	return file, s.apply(next, reloadable)
}

// apply swaps in the limits, the upstreams and the certificate.
func (s *server) apply(file *config.File, reloadable config.Reloadable) error {
	next, err := s.stages.prepare(file)
	if err != nil {
		return err
	}
	defer next.discard()
	limits := reloadable.Limits
	limits.Store = s.store
	limits.Clients = s.clients
	for i := range limits.Rules {
		limits.Rules[i].Observe = s.observer(limits.Rules[i].Name)
	}
	if err := s.credentials.prepare(file, limits); err != nil {
		return err
	}
	if err := s.counters.Configure(limits, file.Counters(), s.limits.Configure); err != nil {
		return err
	}
	s.credentials.apply(file, limits)
	s.origins.Store(&file.CORSOrigins)
	if err := s.setRoutes(file, reloadable); err != nil {
		return err
	}
	next.stages.Usage = s.credentials.store.UsageStage(s.limits.Engine)
	next.install(s.chain)
	return s.setCertificates(reloadable.Certificates)
}
