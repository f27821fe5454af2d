package simulate

import (
	"fmt"

	"github.com/weir/weir/internal/loadtest/report"
)

// slightSlowdown is too little to show in a night's figures.
const slightSlowdown = 0.1

// idleDefences says why the pooler or the limits make no difference to a night, whether they are on or off.
func idleDefences(o *Options, n *Night) (notes []string) {
	slowdown := (o.Server.Slowdown - 1) * float64(n.MostBacklog) / float64(max(o.Server.Backlog, 1))
	if slowdown < slightSlowdown {
		note := fmt.Sprintf("A pooler makes no difference here: it helps a server with a long backlog, "+
			"and this one's never passes %s of %s.", report.Count(n.MostBacklog), report.Count(o.Server.Backlog))
		if n.Defences.has(Room) {
			note += " Switch the room off to see it work."
		}
		notes = append(notes, note)
	}
	if n.OverLimit == 0 {
		note := fmt.Sprintf("Limits make no difference here: no address sends them more than %v.", o.Limit)
		if o.BotCount() > 0 && (n.Defences.has(Room) || n.Defences.has(Challenge)) {
			note += " The room and the challenge stop the bots first; switch both off to see the limits work."
		}
		notes = append(notes, note)
	}
	return notes
}

// failureWarning is "" unless the server fails many people behind the room.
func (r *Result) failureWarning() string {
	o := &r.options
	if r.AdmitPerSecond == 0 || r.Errors <= r.People/100 {
		return ""
	}
	if r.isTooSlow() {
		return fmt.Sprintf("No rate can help: even when idle, the server takes longer "+
			"than some people wait, which is about %s.",
			report.Span(o.Patience))
	}
	return fmt.Sprintf("The server fails even behind the room, at %s admissions a second. Try a lower rate.",
		report.Number(r.AdmitPerSecond))
}

func (r *Result) isTooSlow() bool {
	return r.options.spareSeconds(r.options.Server.Capacity, r.Defences) < 0
}
