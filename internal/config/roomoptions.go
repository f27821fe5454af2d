package config

import (
	"cmp"
	"strings"

	"github.com/weir/weir/internal/form/view"
	"github.com/weir/weir/internal/protect"
	"github.com/weir/weir/internal/room"
	"github.com/weir/weir/internal/room/line"
)

// Matches returns the requests that the room queues, which are all of them unless it names some.
func (r *Room) Matches() []Match {
	if len(r.Match) == 0 {
		return []Match{{}}
	}
	return r.Match
}

// RoomOptions returns a room's options, without the line and the services that a node adds.
// The limits must have been read, since one_per shares their keys.
func (f *File) RoomOptions(r *Room) room.Options {
	options := room.Options{
		Name: r.Name, Guards: f.Queued(r), Status: r.Status, Zone: cmp.Or(r.Opens, r.Closes).Location(),
		Watch: r.NewsEvery, AlwaysChallenge: r.Challenge, AutoPace: r.Admit.Auto,
		Requests: r.Pass.Requests, Submissions: r.Pass.Submissions,
	}
	if len(r.Bypass) > 0 || len(r.BypassFrom) > 0 {
		options.Matches = f.chooser(r.Matches(), nil, nil)
	}
	if f.hasForms() {
		options.ReceiptsOf = f.receiptsOf
	}
	if r.Has("join") {
		options.Join = &r.Join
	}
	if r.OnePer != nil {
		key := f.OpenKey(*r.OnePer)
		options.OnePer = &room.OnePer{Name: strings.ToLower(key.String()), Account: key.Of, SignIn: r.SignIn}
	}
	if r.Tune != nil {
		options.Tuning = &protect.Tuning{Latency: r.Tune.Latency, Errors: float64(r.Tune.Errors)}
	}
	return options
}

func (f *File) receiptsOf(path string) string {
	form := f.FormAt(path)
	if form == nil {
		return ""
	}
	return view.RoutesPath + form.Name + "/"
}

// LineRules returns the rules of the room's line.
func (r *Room) LineRules() line.Rules {
	rules := line.Rules{
		Admit: room.PaceOf(r.Admit.Rate, r.Burst), Auto: r.Admit.Auto, Capacity: r.Capacity,
		Session: r.Session, MaxSession: r.MaxSession, Grace: r.Grace, Hold: r.Hold,
		Random: r.Order == "random", MaxWaiting: uint64(r.MaxWaiting),
	}
	if r.Admit.Auto {
		rules.Admit = room.AutoPaceOf(protect.FirstPace)
	}
	if !r.Opens.IsZero() {
		rules.Opens = r.Opens.UnixMilli()
	}
	if !r.Closes.IsZero() {
		rules.Closes = r.Closes.UnixMilli()
	}
	if r.Tune != nil {
		rules.MinShare = float64(r.Tune.Min)
	}
	return rules
}
