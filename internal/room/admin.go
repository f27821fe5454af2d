package room

import (
	"errors"
	"net/http"
	"strconv"
	"time"

	"github.com/weir/weir/internal/admin"
	"github.com/weir/weir/internal/room/line"
	"github.com/weir/weir/internal/web/language"
	"github.com/weir/weir/internal/web/reply"
)

// A Report is a room as the admin API shows it.
type Report struct {
	Name  string     `json:"name"`
	State line.Phase `json:"state"`
	// Paused and SoldOut hold whatever the State is.
	Paused         bool      `json:"paused"`
	SoldOut        bool      `json:"sold_out"`
	Waiting        uint64    `json:"waiting"`
	Inside         int       `json:"inside"`
	Capacity       int       `json:"capacity,omitempty"`
	Admitted       uint64    `json:"admitted"`
	AdmitPerMinute float64   `json:"admit_per_minute"`
	WaitSeconds    int64     `json:"wait_seconds"`
	Opens          time.Time `json:"opens,omitzero"`
	Closes         time.Time `json:"closes,omitzero"`
	// Overridden names the settings that an operator has changed from the file's.
	Overridden []string `json:"overridden"`
	// Languages are the site's, in which a Message can be given.
	Languages []language.Code `json:"languages"`
	Message   language.Text   `json:"message"`
}

// Report returns this node's view of the room.
func (room *Room) Report() Report {
	status := room.Line.Status()
	if status.Phase == line.Waiting {
		status.Phase = "open"
	}
	report := Report{
		Name: room.Name, State: status.Phase, Paused: status.Paused, SoldOut: status.SoldOut,
		Waiting: status.Waiting, Inside: status.Inside, Capacity: status.Capacity,
		Admitted: status.Admitted, AdmitPerMinute: 60 * status.PerSecond, WaitSeconds: reply.Seconds(status.Wait),
		Opens: room.timeOf(status.Opens), Closes: room.timeOf(status.Closes),
		Overridden: []string{}, Message: messageOf(room.Line.Bulletin()),
	}
	if status.PaceOverridden {
		report.Overridden = append(report.Overridden, "admit")
	}
	for setting, isOverridden := range status.Overridden {
		if isOverridden {
			report.Overridden = append(report.Overridden, settingNames[setting])
		}
	}
	for _, l := range room.Site.Texts.Languages {
		report.Languages = append(report.Languages, l.Code)
	}
	return report
}

// Mount adds the rooms to the admin API. current returns those of the latest reload.
func Mount(api *admin.API, current func() Rooms) {
	api.Handle(admin.Call{Pattern: "GET /api/rooms", Role: admin.Viewer}, admin.Reply(func(*http.Request) ([]Report, error) {
		reports := []Report{}
		for _, room := range current() {
			reports = append(reports, room.Report())
		}
		return reports, nil
	}))
	report := func(room *Room, _ *http.Request, _ admin.Nothing) (Report, error) { return room.Report(), nil }
	api.Handle(admin.Call{Pattern: "GET /api/rooms/{room}", Role: admin.Viewer}, onRoom(current, report))

	handle := func(method, path, action string, handler http.HandlerFunc) {
		call := admin.Call{Pattern: method + " /api/rooms/{room}" + path, Role: admin.Operator, Action: action}
		api.Handle(call, handler)
	}
	order := func(method, path, action string, do func(*line.Line) error) {
		handle(method, path, action, onRoom(current, func(room *Room, _ *http.Request, _ admin.Nothing) (Report, error) {
			return room.changed(path[len("/"):], do(room.Line))
		}))
	}
	order("POST", "/pause", "pause/paused the room {room}", (*line.Line).Pause)
	order("POST", "/resume", "resume/resumed the room {room}", (*line.Line).Resume)
	order("POST", "/reset", "reset/reset the room {room}", (*line.Line).Reset)
	order("POST", "/sold-out", "mark/marked the room {room} as sold out", (*line.Line).SellOut)
	order("POST", "/reopen", "reopen/reopened the sold-out room {room}", (*line.Line).Reopen)
	order("DELETE", "/rate", "restore/restored the file's rate in the room {room}", (*line.Line).RestorePace)
	order("DELETE", "/message", "remove/removed the message in the room {room}", func(l *line.Line) error {
		return l.Announce("")
	})
	handle("PATCH", "", "change/changed the room {room}", onRoom(current, (*Room).changeSettings))
	handle("POST", "/rate", "set/set the rate of the room {room}", onRoom(current, (*Room).setRate))
	handle("POST", "/release", "release/released tickets in the room {room}", onRoom(current, (*Room).release))
	handle("PUT", "/message", "show/showed a message in the room {room}", onRoom(current, (*Room).setMessage))
	handle("GET", "/invitations", "", onRoom(current, (*Room).listInvitations))
	handle("POST", "/invitations", "make/made an invitation to the room {room}", onRoom(current, (*Room).invite))
	handle("DELETE", "/invitations/{invitation}", "revoke/revoked an invitation to the room {room}",
		onRoom(current, (*Room).revoke))
}

func onRoom[In, Out any](current func() Rooms, call func(*Room, *http.Request, In) (Out, error)) http.HandlerFunc {
	return admin.JSON(func(r *http.Request, in In) (out Out, err error) {
		room := current().Named(r.PathValue("room"))
		if room == nil {
			return out, admin.NotFound("no room has this name")
		}
		admin.Fill(r, "room", room.Name)
		return call(room, r, in)
	})
}

// A Release names tickets whose holders have left.
type Release struct {
	Line    uint32   `json:"line"`
	Numbers []uint64 `json:"numbers"`
}

func (room *Room) release(r *http.Request, left Release) (Report, error) {
	if len(left.Numbers) > line.MaxReleased {
		return Report{}, admin.Mistake("give at most %d numbers in one call", line.MaxReleased)
	}
	admin.Note(r, strconv.Itoa(len(left.Numbers))+" tickets")
	return room.changed("release", room.Line.Release(left.Line, left.Numbers))
}

func (room *Room) changed(action string, err error) (Report, error) {
	if err != nil {
		return Report{}, blame(err)
	}
	room.Log.Info("an operator changed the room", "room", room.Name, "action", action)
	return room.Report(), nil
}

// blame makes the line's refusal the caller's mistake, unless it is an outage.
func blame(err error) error {
	if errors.Is(err, line.ErrUnavailable) {
		return err
	}
	return admin.Mistake("%w", err)
}
