package view

import (
	"strconv"

	"github.com/weir/weir/internal/form/registry"
)

// describeResult adds what the draw has given, if there is anything to say yet.
func (r *Receipt) describeResult(s Speaker, result registry.Result) {
	r.Result = result
	if result.Outcome == "" {
		return
	}
	r.Provisional = false
	r.Page.Pending = false
	r.Page.Result = s.sayResult(result)
	if result.MayAccept() {
		r.Page.Answer = s.Say("place_link")
	}
	// These statuses explain themselves.
	if r.Status != registry.Rejected && r.Status != registry.Dismissed && r.Status != registry.Withdrawn {
		r.Page.Advice = s.adviseOn(result)
	}
}

func (s Speaker) sayResult(result registry.Result) string {
	wording := result.Wording()
	if result.MayAccept() {
		wording = string(registry.Winner)
	}
	return s.Say("result."+wording, "place", strconv.Itoa(result.ReservePlace))
}

func (s Speaker) adviseOn(result registry.Result) string {
	advice := s.SayTime("advice."+result.Wording(), result.AcceptBy)
	if result.MayAccept() && result.ReservePlace > 0 {
		return s.Say("advice.promoted") + "\n" + advice
	}
	return advice
}

// placeData is the part of a person's own page on which they answer the draw.
type placeData struct {
	Speaker
	Result, Advice, Access string
	// Accept is empty for a reserve, and for a winner who has accepted.
	Accept, Decline string
	// ByCode is where to prove the phone, if declining needs that first.
	ByCode string
}

// placeData returns nil for someone with nothing to answer.
func (p *Pages) placeData(s Speaker, own Own, byCode string) *placeData {
	if !own.Result.MayDecline() {
		return nil
	}
	data := &placeData{
		Speaker: s, Result: s.sayResult(own.Result), Advice: s.adviseOn(own.Result), Access: own.Access,
		Decline: p.ownAddress(own.Reference, DeclineRoute) + s.Query(), ByCode: byCode,
	}
	if own.Result.MayAccept() {
		data.Accept = p.ownAddress(own.Reference, AcceptRoute) + s.Query()
	}
	return data
}
