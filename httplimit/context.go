package httplimit

import (
	"context"
	"fmt"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/rules"
)

// An Admission is what the rules said when they admitted a request.
type Admission struct {
	// Decision is that of the enforced rate with least remaining. If there is none,
	// its Limit and Remaining are math.MaxInt64.
	Decision weir.Decision
	// Rules has the verdict of each rule that applied, by name. It includes those of
	// any Middleware around this one that also has InContext.
	Rules map[string]Event
}

// FromContext returns the Admission of a request that has passed a Middleware with Config.InContext.
func FromContext(ctx context.Context) (admission Admission, found bool) {
	admitted := rules.AdmissionIn(ctx)
	if admitted == nil {
		return Admission{}, false
	}
	admission = Admission{Decision: admitted.Decision, Rules: make(map[string]Event, len(admitted.Events))}
	for name, event := range admitted.Events {
		admission.Rules[name] = eventOf(event)
	}
	return admission, true
}

// Settle says what a request really cost under a rule, whose Cost was then only a reserve:
// see weir.Limiter.Settle. It needs Config.InContext. Call it once, before the handler returns.
// Before the reply is written, it also corrects the RateLimit headers.
//
// It does nothing if the rule did not count this request. For a name that no rule has, the error is ErrNoSuchRule.
func Settle(ctx context.Context, rule string, cost int64) error {
	if err := rules.Settle(ctx, rule, cost); err != nil {
		return fmt.Errorf("httplimit: settling %q: %w", rule, err)
	}
	return nil
}
