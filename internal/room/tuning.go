package room

import (
	"slices"
	"time"

	"github.com/weir/weir/internal/room/line"
	"github.com/weir/weir/internal/stage"
)

// Timing returns the stage that times the upstream for the rooms that tune themselves, or nil
// if none does. It must come after the limits, whose delays and refusals are not the upstream's.
func (rooms Rooms) Timing() stage.Stage {
	tuned := slices.DeleteFunc(slices.Clone(rooms), func(room *Room) bool { return room.gauge == nil })
	if len(tuned) == 0 {
		return nil
	}
	return stage.Func(func(r *stage.Request, out *stage.Outcome) {
		if room := tuned.Named(r.Pass.Room); room != nil {
			room.gauge.Decide(r, out)
		}
	})
}

// AdjustPace moves the rate of each room with AutoPace. Every node calls it once a second.
func (rooms Rooms) AdjustPace(now time.Time) {
	for _, room := range rooms {
		if room.AutoPace {
			room.adjustPace(now)
		}
	}
}

func (room *Room) adjustPace(now time.Time) {
	status := room.Line.Status()
	if status.Phase == line.Delayed {
		return
	}
	next := room.gauge.Pace(now, status.OwnPerSecond, isHeldByPace(status))
	// Under an operator's rate, the replies say nothing of the room's own.
	if next != status.OwnPerSecond && !status.PaceOverridden {
		_ = room.Line.LearnPace(AutoPaceOf(next)) // the line logs its own failures
	}
}

// isHeldByPace reports whether a higher rate would let more people in.
func isHeldByPace(status line.Status) bool {
	hasSeats := status.Capacity == 0 || float64(status.Capacity-status.Inside) > status.PerSecond
	return status.Phase == line.Waiting && status.Present > 0 && hasSeats && status.PerSecond == status.OwnPerSecond
}

// AutoPaceOf is PaceOf for a rate that was found, in people a second.
func AutoPaceOf(perSecond float64) line.Pace {
	return line.Pace{PerSecond: perSecond, Burst: min(defaultBurst(perSecond), max(perSecond, 1))}
}
