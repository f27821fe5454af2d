package registry

import (
	"fmt"
	"testing"

	"github.com/weir/weir/internal/database/databasetest"
)

func TestAChangeOfPhoneIsToldToTheNumberThatItHad(t *testing.T) {
	databasetest.Run(t, map[string]func(*testing.T, location){"twice": func(t *testing.T, at location) {
		r, ctx := node(t, at, verifying()), t.Context()
		r.SendNotices()
		reference := accept(t, r, proved("1", "+11", "Amina")).Reference
		var record Record
		for _, number := range []string{"+12", "+13"} {
			change := to(byPerson, "1", number, "Amina")
			change.Verified = true
			record = must(r.Correct(ctx, reference, change))
		}
		equal(t, fmt.Sprint(takeNotices(t, r)), "[old_phone "+reference+"]")
		equal(t, must(r.FormerPhone(ctx, record)), "+11")
	}})
}
