package cli

import (
	"errors"
	"strings"

	"github.com/weir/weir/internal/config"
)

// reload changes nothing unless the whole new configuration is sound.
func (r *running) reload(load func() (*config.File, error)) {
	file, err := r.tryReload(load)
	if err != nil {
		r.log.Error("reload failed; the old configuration stays", "cause", err.Error())
		return
	}
	if fields := r.config.NeedsRestartFor(file); len(fields) > 0 {
		r.log.Warn("some changes need a restart", "fields", strings.Join(fields, ", "))
	}
	r.log.Info("reloaded")
}

func (r *running) tryReload(load func() (*config.File, error)) (*config.File, error) {
	file, err := load()
	if err != nil {
		return nil, err
	}
	if file.ForwardAuth != r.config.ForwardAuth || (file.TLS == nil) != (r.config.TLS == nil) {
		return nil, errors.New("turning tls or forward_auth on or off needs a restart")
	}
	e, err := readEdge(file)
	if err != nil {
		return nil, err
	}
	return file, r.apply(file, e)
}
