package rehearse

import (
	"sync"
	"time"

	"github.com/weir/weir/internal/loadtest/crowd"
)

// promptPatience is how long someone waits at the form for a code, before they ask for their reference first.
const promptPatience = time.Minute

// Codes says how people proved their phones.
type Codes struct {
	// Prompt were asked for at the form. Late people had their reference first.
	Prompt int `json:"prompt"`
	Late   int `json:"late"`
	// Confirmed are the late ones who have entered their code, and Stuck those whose code was refused.
	Confirmed int `json:"confirmed"`
	Stuck     int `json:"stuck"`
	// LastConfirmed is the second at which the last of them did.
	LastConfirmed float64 `json:"last_confirmed"`
}

func (c *Codes) outstanding() int { return c.Late - c.Confirmed - c.Stuck }

// awaitPromptCode follows a Held reply, with the lock held. The code often comes before that reply.
func (g *generator) awaitPromptCode(person int32, since time.Duration) {
	g.codes.Prompt++
	resume := func() {
		now := time.Since(g.start)
		g.stages.add(smsStage, now-since)
		g.crowd.Resume(person, now+g.reading)
	}
	var once sync.Once
	resumeLater := func() { once.Do(func() { g.locked(resume) }) }
	if g.inbox.await(person, resumeLater) {
		resume()
		return
	}
	time.AfterFunc(promptPatience, resumeLater)
}

// awaitLateCode has someone confirm their reference once its code has come. The lock is held.
func (g *generator) awaitLateCode(submission *job, reference string, since time.Duration) {
	g.codes.Late++
	j := job{Request: submission.Request, confirming: reference}
	j.Woke = true
	arrived := func() {
		g.stages.add(smsStage, time.Since(g.start)-since)
		g.confirmAfter(j, g.reading)
	}
	if g.inbox.await(j.Person, func() { g.locked(arrived) }) {
		arrived()
	}
}

func (g *generator) confirmAfter(j job, pause time.Duration) {
	time.AfterFunc(pause, func() {
		g.locked(func() {
			j.At = time.Since(g.start)
			j.Deadline = j.At + g.plan.Patience
			g.dispatch(j)
		})
	})
}

func (g *generator) settleConfirmation(j *job, result *outcome) {
	switch result.Verdict {
	case crowd.Done:
		g.codes.Confirmed++
		g.codes.LastConfirmed = result.At.Seconds()
	case crowd.Final:
		g.codes.Stuck++
	default:
		g.confirmAfter(*j, max(g.plan.Retry, result.After))
	}
}

// locked does nothing once the run is over.
func (g *generator) locked(do func()) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if !g.stopped {
		do()
	}
}
