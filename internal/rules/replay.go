package rules

import (
	"net/http"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/clientaddr"
	"github.com/weir/weir/internal/stage"
)

// Replay decides a past request that got this status, without waiting or
// replying, and reports whether it would have been admitted. each is told of every
// rule that applies, by its index in Config.Rules. Use it on a store whose clock
// follows the log.
func (e *Engine) Replay(r *stage.Request, status int, each func(rule int, event Event)) bool {
	v := e.begin(r)
	defer v.end()
	v.isReplay = true
	if v.gather() == clientaddr.Denied {
		return false
	}
	_, admitted, err := v.charge()
	for i, p := range v.policies {
		c := &v.checks[i]
		switch {
		case c.Op != weir.OpTake || p.rule.index < 0:
		case err != nil:
			each(p.rule.index, p.event(Failed, c))
		default:
			each(p.rule.index, p.event(v.verdict(i), c))
		}
	}
	if admitted && v.countsOutcomes {
		v.refundUncounted(status, http.Header{})
	}
	if admitted && v.holdsPlaces {
		v.givePlacesBack()
	}
	return admitted
}
