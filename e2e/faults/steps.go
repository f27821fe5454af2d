package faults

import (
	"context"
	"io"
	"math"
	"net/http"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"github.com/weir/weir/internal/database"
)

// hookDelay keeps calls under way, for a fault to interrupt.
const hookDelay = 5 * time.Millisecond

// Steps sets the crowd's registrations against the calls that the webhook got.
type Steps struct {
	// Finished were sent to the webhook, and are accepted.
	Finished, Unfinished int
	// Repeated calls had the ID of an earlier one, as Weir allows. Doubled ones had another.
	Repeated, Doubled int
}

// A hook is the system behind the form's step. It accepts everyone.
type hook struct {
	mu                sync.Mutex
	ids               map[string]string // by reference
	repeated, doubled int
}

func (h *hook) ServeHTTP(_ http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return
	}
	defer time.Sleep(hookDelay)
	reference := gjson.GetBytes(body, "data.reference").Str
	id := r.Header.Get("Webhook-Id")
	h.mu.Lock()
	defer h.mu.Unlock()
	switch h.ids[reference] {
	case "":
		h.ids[reference] = id
	case id:
		h.repeated++
	default:
		h.doubled++
	}
}

// CrowdsRows follows FROM in a query, and leaves out the probe's registrations.
const CrowdsRows = "weir_registrations WHERE form = (SELECT id FROM weir_forms WHERE name = 'housing')"

type row struct{ reference, subject, status string }

// eachRow reads the crowd's rows from the database itself, not through Weir.
func eachRow(ctx context.Context, db *database.DB, visit func(row)) error {
	var r row
	each := database.Query(ctx, db.Reader, "SELECT reference, subject, status FROM "+CrowdsRows)
	return each(func() { visit(r) }, &r.reference, &r.subject, &r.status)
}

// auditSteps waits for as long as the work that is left keeps shrinking.
func (s *Site) auditSteps(ctx context.Context) Steps {
	for left := math.MaxInt; left > 0; {
		s.await("the workers move on", func() bool {
			time.Sleep(100 * time.Millisecond) // counting must not starve them
			before := left
			s.check(s.DB.Reader.QueryRowContext(ctx, `SELECT
				(SELECT count(*) FROM weir_registrations WHERE status = 'received')
				+ (SELECT count(*) FROM river_job WHERE finalized_at IS NULL)`).Scan(&left))
			return left < before
		})
	}
	s.hook.mu.Lock()
	defer s.hook.mu.Unlock()
	steps := Steps{Repeated: s.hook.repeated, Doubled: s.hook.doubled}
	s.check(eachRow(ctx, s.DB, func(r row) {
		if r.status == "accepted" && s.hook.ids[r.reference] != "" {
			steps.Finished++
		} else {
			steps.Unfinished++
		}
	}))
	return steps
}
