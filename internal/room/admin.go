package room

import (
	"crypto/rand"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/problem"
	"github.com/weir/weir/internal/room/line"
)

const (
	defaultInvitation = 24 * time.Hour
	maxInvitation     = 366 * 24 * time.Hour
)

// PaceOf turns a rate into a pace. Unless burst says otherwise, ten seconds'
// worth can walk in at once: at least ten people, and at most the rate's count.
func PaceOf(rate weir.Rate, burst int64) line.Pace {
	pace := line.Pace{PerSecond: min(float64(rate.Count)/rate.Period.Seconds(), line.MaxCapacity), Burst: float64(burst)}
	if burst == 0 {
		pace.Burst = min(max(10*pace.PerSecond, 10), float64(rate.Count))
	}
	return pace
}

// A Report is a room as the admin API shows it.
type Report struct {
	Name           string     `json:"name"`
	State          line.Phase `json:"state"`
	Waiting        uint64     `json:"waiting"`
	Inside         int        `json:"inside"`
	Capacity       int        `json:"capacity,omitempty"`
	Admitted       uint64     `json:"admitted"`
	AdmitPerMinute float64    `json:"admit_per_minute"`
	WaitSeconds    int64      `json:"wait_seconds"`
}

// Report returns this node's view of the room.
func (room *Room) Report() Report {
	status := room.Line.Status()
	if status.Phase == line.Waiting {
		status.Phase = "open"
	}
	return Report{
		Name: room.Name, State: status.Phase, Waiting: status.Waiting, Inside: status.Inside, Capacity: status.Capacity,
		Admitted: status.Admitted, AdmitPerMinute: 60 * status.PerSecond, WaitSeconds: seconds(status.Wait),
	}
}

// Mount adds the rooms to the admin API. The caller checks its token.
func Mount(api *http.ServeMux, rooms []*Room) {
	api.HandleFunc("GET /api/rooms", func(w http.ResponseWriter, _ *http.Request) {
		reports := []Report{}
		for _, room := range rooms {
			reports = append(reports, room.Report())
		}
		writeJSON(w, reports)
	})
	for _, room := range rooms {
		path := "/api/rooms/" + room.Name
		api.HandleFunc("GET "+path, func(w http.ResponseWriter, _ *http.Request) { writeJSON(w, room.Report()) })
		api.HandleFunc("POST "+path+"/invitations", room.invite)
		for name, do := range map[string]func(*http.Request) error{
			"pause":  func(*http.Request) error { return room.Line.Pause() },
			"resume": func(*http.Request) error { return room.Line.Resume() },
			"reset":  func(*http.Request) error { return room.Line.Reset() },
			"rate":   room.setRate,
		} {
			api.HandleFunc("POST "+path+"/"+name, func(w http.ResponseWriter, r *http.Request) {
				if err := do(r); err != nil {
					fail(w, r, err)
					return
				}
				room.Log.Info("an operator changed the room", "room", room.Name, "action", name)
				writeJSON(w, room.Report())
			})
		}
	}
}

func (room *Room) setRate(r *http.Request) error {
	var body struct {
		Admit *weir.Rate `json:"admit"`
	}
	if err := readJSON(r, &body); err != nil {
		return err
	}
	if body.Admit == nil {
		return errors.New(`send the new rate like {"admit": "300/1m"}`)
	}
	return room.Line.SetPace(PaceOf(*body.Admit, 0))
}

func (room *Room) invite(w http.ResponseWriter, r *http.Request) {
	body := struct {
		ValidFor string `json:"valid_for"`
	}{defaultInvitation.String()}
	if err := readJSON(r, &body); err != nil {
		fail(w, r, err)
		return
	}
	validFor, err := weir.ParseDuration(body.ValidFor)
	if err == nil && (validFor < time.Second || validFor > maxInvitation) {
		err = errors.New("valid_for must be from a second to a year")
	}
	if err != nil {
		fail(w, r, err)
		return
	}
	var id [8]byte
	_, _ = rand.Read(id[:]) // crypto/rand never fails
	expires := time.Now().Add(validFor).UTC().Truncate(time.Second)
	text := room.tokens.sign(token{kind: invitation, Ticket: line.Ticket{Number: binary.BigEndian.Uint64(id[:])}, detail: uint32(expires.Unix())})
	writeJSON(w, struct {
		Token   string    `json:"token"`
		Query   string    `json:"query"`
		Expires time.Time `json:"expires"`
	}{text, invitationQuery + "=" + text, expires})
}

// readJSON leaves into as it is when there is no body.
func readJSON[Body any](r *http.Request, into *Body) error {
	decoder := json.NewDecoder(io.LimitReader(r.Body, 4096))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(into); err != nil && !errors.Is(err, io.EOF) {
		return fmt.Errorf("the JSON body cannot be used: %w", err)
	}
	return nil
}

func writeJSON[Body any](w http.ResponseWriter, body Body) {
	w.Header()["Content-Type"], w.Header()["Cache-Control"] = jsonType, noStore
	_ = json.NewEncoder(w).Encode(body)
}

func fail(w http.ResponseWriter, r *http.Request, err error) {
	status := http.StatusBadRequest
	if errors.Is(err, line.ErrUnavailable) {
		status = http.StatusServiceUnavailable
	}
	problem.Write(w, r, status, err.Error())
}
