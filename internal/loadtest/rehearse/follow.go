package rehearse

import (
	"context"
	"time"

	"github.com/weir/weir/internal/form"
	"github.com/weir/weir/internal/sleep"
)

const (
	inboxEvery  = 250 * time.Millisecond
	followEvery = time.Second
)

// send runs the crowd, and then follows what it has left unfinished.
func (r *Result) send(ctx context.Context, o *Options, g *generator, rehearsal *form.Rehearsal) {
	end := g.begin(ctx)
	isWhole := rehearsal != nil && o.Mode == AsPhones
	if isWhole && rehearsal.Verify != "" {
		g.running.Go(func() { g.receiveMessages(o, rehearsal.Form) })
	}
	lasted := g.run(o.timeLimit(), o.Progress)
	g.locked(func() { r.Summary = g.crowd.Summary(lasted) })
	if isWhole {
		r.follow(o, g, rehearsal)
	}
	end()
	r.Codes = g.codes
	r.Stages = g.stages.ranked(r.Arrived)
	if g.phones != nil {
		r.Phones = &g.phones.figures
	}
}

func (g *generator) receiveMessages(o *Options, name string) {
	if o.Real != nil {
		for {
			select {
			case message := <-o.Real.Messages:
				g.inbox.deliver(message.To, message.Text)
			case <-g.ctx.Done():
				return
			}
		}
	}
	for after := int64(0); sleep.For(g.ctx, inboxEvery) == nil; {
		inbox, err := o.Admin.readInbox(g.ctx, name, after)
		if err != nil {
			continue // the node may be restarting, and the report counts the codes that never came
		}
		after = inbox.Next
		for _, message := range inbox.Messages {
			g.inbox.deliver(message.To, message.Text)
		}
	}
}

// follow waits for late codes and for the steps. Each second, it charges everyone who is
// still being checked to that stage.
func (r *Result) follow(o *Options, g *generator, rehearsal *form.Rehearsal) {
	countChecking := func() (int, error) { return o.Admin.countChecking(g.ctx, rehearsal.Form) }
	if o.Real != nil {
		countChecking = o.Real.Checking
	}
	for until := time.Now().Add(o.FollowUp); ; {
		outstanding := 0
		g.locked(func() { outstanding = g.codes.outstanding() })
		var err error
		if rehearsal.Steps > 0 && countChecking != nil {
			r.Checking, err = countChecking()
		}
		r.FollowedUntil = time.Since(g.start).Seconds()
		isDone := outstanding == 0 && r.Checking == 0 && err == nil
		if isDone || time.Now().After(until) || sleep.For(g.ctx, followEvery) != nil {
			if err != nil {
				r.warnf("The checks could not be followed: %v.", err)
			}
			break
		}
		g.locked(func() { g.stages.add(checksStage, time.Duration(r.Checking)*followEvery) })
	}
	// Those without a code have waited at least since the crowd left.
	g.locked(func() { g.stages[smsStage] += float64(g.codes.outstanding()) * (r.FollowedUntil - r.Seconds) })
}
