package rehearse

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"syscall"
	"time"
	"unique"

	"github.com/tidwall/gjson"

	"github.com/weir/weir/internal/challenge"
	"github.com/weir/weir/internal/loadtest/crowd"
	"github.com/weir/weir/internal/room"
	"github.com/weir/weir/internal/room/line"
)

// A wallet is what a person's browser holds.
type wallet struct {
	ticket            string // the room's cookie, with its name
	solution          string
	room              unique.Handle[string] // escaped for a path
	line, place, turn uint32
	// work is what the next challenge must be worth, or zero for a plain one.
	work uint8
}

// A job is a request, with its sender's wallet as it was then.
type job struct {
	crowd.Request
	wallet
	// confirming is the reference whose late code this job enters, after its sender has left the crowd.
	confirming string
}

var noRoom unique.Handle[string]

// An outcome is a reply as the crowd hears it. The job's wallet is brought up to date.
type outcome struct {
	crowd.Reply
	reference   string
	unconfirmed bool
	// connecting is how much of its time went on a phone's new connections.
	connecting time.Duration
}

// ownFault is the cause of an error that says nothing about the site.
const ownFault = "the generator ran out of files or ports"

func judgeError(err error) crowd.Reply {
	reply := crowd.Reply{Verdict: crowd.Failed, Cause: "unreadable reply"}
	switch {
	case isTimeout(err):
		reply.Verdict, reply.Cause = crowd.Late, crowd.LateCause
	case errors.Is(err, syscall.ECONNREFUSED):
		reply.Cause = "connection refused"
	case errors.Is(err, syscall.EMFILE), errors.Is(err, syscall.ENFILE),
		errors.Is(err, syscall.EADDRNOTAVAIL), errors.Is(err, syscall.EADDRINUSE):
		reply.Cause = ownFault
	case errors.Is(err, syscall.ECONNRESET), errors.Is(err, syscall.EPIPE),
		errors.Is(err, errStreamEnded), errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		reply.Cause = "connection dropped"
	case errors.Is(err, syscall.EHOSTUNREACH), errors.Is(err, syscall.ENETUNREACH):
		reply.Cause = "host unreachable"
	}
	return reply
}

func keepTicket(j *job, r response) {
	for _, cookie := range r.Header["Set-Cookie"] {
		if pair, _, _ := strings.Cut(cookie, ";"); strings.HasPrefix(pair, room.CookiePrefix) {
			j.ticket = strings.Clone(pair)
		}
	}
}

func judge(j *job, r response) outcome {
	if standing, found := standingIn(r); found {
		return outcome{Reply: judgeStanding(j, standing)}
	}
	cause := func() string { return "HTTP " + strconv.Itoa(r.StatusCode) }
	status := r.StatusCode
	switch {
	case status == http.StatusTooManyRequests:
		return outcome{Reply: crowd.Reply{Verdict: crowd.Refused, After: retryAfter(r), Cause: cause()}}
	case status >= http.StatusInternalServerError || status == http.StatusRequestTimeout:
		return outcome{Reply: crowd.Reply{Verdict: crowd.Failed, After: retryAfter(r), Cause: cause()}}
	case status == http.StatusForbidden && gjson.GetBytes(r.body, "code").Str == "challenge":
		j.work = readWork(gjson.GetBytes(r.body, "work"))
		return outcome{Reply: crowd.Reply{Verdict: crowd.Unsolved}}
	case status >= http.StatusBadRequest:
		return outcome{Reply: crowd.Reply{Verdict: crowd.Final, Cause: cause()}}
	}
	switch j.Step {
	case crowd.Page:
		j.solution, j.work = "", 0
	case crowd.Poll:
		return outcome{Reply: crowd.Reply{Verdict: crowd.Failed, Cause: "a reply that is not the room's"}}
	case crowd.Watch:
		return outcome{Reply: judgeStatus(j, r.body)}
	case crowd.Submit:
		reference := gjson.GetBytes(r.body, "reference").Str
		if reference == "" {
			return outcome{Reply: crowd.Reply{Verdict: crowd.Final, Cause: cause() + " without a reference"}}
		}
		return outcome{reference: reference}
	}
	return outcome{}
}

var (
	inPage = []byte(`<div id="room" data-standing='`)
	inJSON = []byte(`"code":"room"`)
)

// standingIn finds the room's JSON in a reply, whatever status the room is set to use.
func standingIn(r response) (string, bool) {
	if bytes.HasPrefix(r.body, []byte("{")) {
		if !bytes.Contains(r.body, inJSON) {
			return "", false
		}
		return string(r.body), true
	}
	_, rest, found := bytes.Cut(r.body, inPage)
	standing, _, _ := bytes.Cut(rest, []byte("'"))
	return string(standing), found
}

func judgeStanding(j *job, text string) crowd.Reply {
	var standing line.Standing
	j.work = 0
	gjson.Parse(text).ForEach(func(name, value gjson.Result) bool {
		switch name.Str {
		case "room":
			j.room = unique.Make(url.PathEscape(value.Str))
		case "state":
			standing.Phase = line.Phase(value.Str)
		case "position":
			standing.Position = value.Uint()
		case "wait_seconds":
			standing.Wait = readSeconds(value)
		case "poll_seconds":
			standing.Poll = readSeconds(value)
		case "turn":
			standing.Turn = value.Uint()
			j.turn = uint32(standing.Turn)
		case "work":
			j.work = readWork(value)
		case "booked":
			standing.Booked = value.Bool()
		case "line":
			j.line = uint32(value.Uint())
		case "place":
			j.place = uint32(value.Uint())
		}
		return true
	})
	if j.Step == crowd.Poll {
		j.solution = ""
	}
	reply := crowd.Reply{Verdict: crowd.Wait, After: cmp.Or(standing.Poll, time.Second)}
	switch {
	case j.room == noRoom:
		return crowd.Reply{Verdict: crowd.Failed, Cause: "a reply that is not the room's"}
	case standing.Phase == line.Inside:
		return crowd.Reply{}
	case standing.Booked && j.Step == crowd.Poll:
		return crowd.Reply{After: standing.Poll}
	case standing.Phase == line.Closed:
		return crowd.Reply{Verdict: crowd.Final, Cause: "the room is closed"}
	case standing.Phase == line.SoldOut:
		return crowd.Reply{Verdict: crowd.Final, Cause: "the room is sold out"}
	case standing.Phase == "sign_in":
		return crowd.Reply{Verdict: crowd.Final, Cause: "the room gives places only to accounts"}
	case standing.Phase == "challenge":
		return crowd.Reply{Verdict: crowd.Unsolved}
	case standing.IsFar():
		reply.Verdict = crowd.Far
	}
	return reply
}

func judgeStatus(j *job, body []byte) crowd.Reply {
	var shared struct {
		State               line.Phase
		Line                uint32
		Serving, Turn, Near uint64
		Speed               line.Speed
	}
	if json.Unmarshal(body, &shared) != nil || shared.Line != j.line {
		return crowd.Reply{}
	}
	status := line.Status{
		Phase: shared.State, Serving: shared.Serving, Turn: shared.Turn, Near: shared.Near, Speed: shared.Speed,
	}
	standing, known := status.Follow(line.Standing{Phase: line.Waiting, Place: uint64(j.place), Turn: uint64(j.turn)})
	switch {
	case !known:
		return crowd.Reply{}
	case standing.IsFar():
		return crowd.Reply{Verdict: crowd.Far, After: standing.Poll}
	default:
		return crowd.Reply{Verdict: crowd.Wait, After: standing.Poll}
	}
}

func readWork(value gjson.Result) uint8 { return uint8(min(value.Uint(), challenge.MaxWork)) }

func readSeconds(value gjson.Result) time.Duration {
	return time.Duration(min(max(value.Num, 0), crowd.MaxTime.Seconds())*1000+0.5) * time.Millisecond
}

func retryAfter(r response) time.Duration {
	seconds, _ := strconv.ParseUint(r.Header.Get("Retry-After"), 10, 32)
	return min(time.Duration(seconds)*time.Second, crowd.MaxTime)
}
