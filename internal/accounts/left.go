package accounts

import (
	"net/http"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/rules"
	"github.com/weir/weir/internal/stage"
	"github.com/weir/weir/internal/web/reply"
)

// UsagePath is where a customer reads what is left.
const UsagePath = "/_weir/usage"

type leftBody struct {
	Account   string          `json:"account,omitempty"`
	Plan      string          `json:"plan,omitempty"`
	Unlimited bool            `json:"unlimited"`
	Limits    []allowanceBody `json:"limits"`
}

type allowanceBody struct {
	Name string `json:"name"`
	// Rate is empty for a cap on requests in flight.
	Rate         string `json:"rate,omitempty"`
	Limit        int64  `json:"limit"`
	Remaining    int64  `json:"remaining"`
	ResetSeconds int64  `json:"reset_seconds"`
}

// UsageStage answers UsagePath while API keys are on, and spends nothing. limits returns those in force.
func (s *Store) UsageStage(limits func() *rules.Engine) stage.Stage {
	return stage.Func(func(r *stage.Request, out *stage.Outcome) {
		if r.URL.Path != UsagePath {
			return
		}
		o := s.offer.Load()
		switch {
		case o == nil:
		case reply.IsPreflight(r):
			reply.AnswerPreflight(r, out, "", o.header)
		case r.Method != http.MethodGet && r.Method != http.MethodHead:
			out.Header.Set("Allow", "GET, HEAD")
			reply.Fail(r, out, http.StatusMethodNotAllowed, "Use GET.")
		default:
			tellLeft(r, out, limits(), o.header)
		}
	})
}

func tellLeft(r *stage.Request, out *stage.Outcome, limits *rules.Engine, header string) {
	left, err := limits.Left(r)
	if err != nil || left.State == rules.KeyUnsure {
		out.Header.Set("Retry-After", "1")
		reply.Fail(r, out, http.StatusServiceUnavailable, "What is left cannot be read now. Try again in a moment.")
		return
	}
	if left.State != rules.KeyValid {
		out.Header.Set("WWW-Authenticate", "Bearer")
		detail := "The API key is " + left.State.String() + ". Send a valid one in " + header + "."
		reply.Fail(r, out, http.StatusUnauthorized, detail)
		return
	}
	body := leftBody{Account: left.Account, Plan: left.Plan, Unlimited: left.Unlimited, Limits: []allowanceBody{}}
	for _, allowance := range left.Limits {
		decision := allowance.Decision
		described := allowanceBody{
			Name: allowance.Rule, Limit: decision.Limit, Remaining: decision.Remaining,
			ResetSeconds: reply.Seconds(decision.ResetAfter),
		}
		if allowance.Limit.Algorithm != weir.InFlight {
			described.Rate = allowance.Limit.Rate().String()
		}
		body.Limits = append(body.Limits, described)
	}
	reply.AllowCORS(r, &out.Header, "")
	reply.FillJSON(out, http.StatusOK, reply.Encode(body))
}
