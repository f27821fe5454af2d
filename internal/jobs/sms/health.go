package sms

import (
	"errors"
	"time"
)

const (
	// The gateway is down after so many failures in a row. Refusals need more, as a dead number gets one too.
	failuresWhenDown = 3
	refusalsWhenDown = 20
	// While it is down one message at a time tries it, less often as the outage grows.
	shortestProbeGap = time.Second
	longestProbeGap  = time.Minute
	// latencyWeight is about how many of the latest sends make up the mean.
	latencyWeight = 16
)

// queueState is the row of weir_sms_queue. Times are Unix milliseconds.
type queueState struct {
	PromptWaiting int64 `json:"prompt_waiting"`
	LateWaiting   int64 `json:"late_waiting"`
	// These count every letter ever posted, and give each its place.
	PromptPosted int64 `json:"prompt_posted"`
	LatePosted   int64 `json:"late_posted"`
	// PromptBooked is the time up to which prompt codes have taken their share of the rate.
	PromptBooked int64 `json:"prompt_booked"`
	// These are in the gateway's own queue, until its link is back.
	HeldLetters int64 `json:"held_letters"`
	HeldTexts   int64 `json:"held_texts"`

	Latency   time.Duration `json:"latency"`
	Failures  int           `json:"failures"`
	Refusals  int           `json:"refusals"`
	DownSince int64         `json:"down_since"` // 0 while it works
	LinkDown  bool          `json:"link_down"`
	ProbeAt   int64         `json:"probe_at"`

	// Received counts the codes that a rehearsal's inbox has taken.
	Received int64 `json:"received,omitempty"`
}

func (q *queueState) isDown() bool { return q.DownSince != 0 }

func (q *queueState) mayTry(now time.Time) bool { return !q.isDown() || now.UnixMilli() >= q.ProbeAt }

// noteTry puts off the next probe, if this try is one.
func (q *queueState) noteTry(now time.Time) {
	if q.isDown() {
		gap := now.Sub(time.UnixMilli(q.DownSince)) / 4
		q.ProbeAt = now.Add(min(max(gap, shortestProbeGap), longestProbeGap)).UnixMilli()
	}
}

// An attempt is one call to the gateway.
type attempt struct {
	started, ended time.Time
	err            error
}

func (l *ledger) noteHealth(a attempt) {
	switch {
	case a.err == nil:
		l.noteSuccess(a)
		return
	case errors.Is(a.err, ErrQueued):
		l.LinkDown = true
	case IsPermanent(a.err):
		l.Refusals++
	default:
		l.Failures++
	}
	if !l.isDown() && (l.LinkDown || l.Failures >= failuresWhenDown || l.Refusals >= refusalsWhenDown) {
		l.DownSince = a.ended.UnixMilli()
		l.noteTry(a.ended)
		l.Log.Error("the SMS gateway is not sending; people get a reference now and their code later",
			"cause", a.err.Error())
	}
}

func (l *ledger) noteSuccess(a attempt) {
	if l.Latency == 0 {
		l.Latency = a.ended.Sub(a.started)
	}
	l.Latency += (a.ended.Sub(a.started) - l.Latency) / latencyWeight
	// A call from before the outage says nothing of the gateway as it is now.
	if a.started.UnixMilli() >= l.DownSince {
		l.noteWorking(a.ended)
	}
}

func (l *ledger) noteWorking(now time.Time) {
	if l.isDown() {
		l.Log.Info("the SMS gateway is sending again", "codes_waiting", l.PromptWaiting+l.LateWaiting)
	}
	l.Failures, l.Refusals = 0, 0
	l.DownSince = 0
	l.LinkDown = false
	if texts := l.HeldTexts; texts > 0 {
		l.HeldTexts = 0
		l.spend(now, texts)
	}
}
