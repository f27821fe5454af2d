package rehearse

import "github.com/weir/weir/internal/form"

// notExercised lists the parts of a real journey that this rehearsal says nothing about.
func (r *Result) notExercised(o *Options, sc *script, rehearsal *form.Rehearsal) []string {
	parts := []string{}
	note := func(missed bool, what string) {
		if missed {
			parts = append(parts, what)
		}
	}
	phones := r.Phones
	if phones == nil {
		phones = &Phones{}
	}
	note(o.Mode == Light, "a connection for each person, the page's assets, cookies, redirects, mistakes and hoarding bots")
	note(!sc.isHTTPS, "HTTPS: the URL is plain HTTP")
	note(phones.Handshakes > 0 && phones.HTTP2 == 0, "HTTP/2: the site did not choose it")
	note(phones.Handshakes > 0 && phones.Resumed == 0, "resumed handshakes: none took place")
	note(phones.LeftSite > 0, "redirects and assets on other hosts, which are never contacted")
	note(o.Link == 0, "slow links: give --link")
	note(o.Clients == AsOne, "distinct addresses: everyone came from this machine's")
	note(o.Clients != AsOne && o.PerAddress == 1 && !o.HasCarriers(), "shared addresses: give --carriers")
	note(r.Places.Held == 0, "a waiting room: nobody met one")
	note(r.Generator.Solutions == 0, "the challenge: nobody met it")
	note(r.Generator.Solutions > 0 && !sc.searches, "the search for solutions: give --solve")
	note(rehearsal == nil, "a form: that needs one at the URL, and the admin token")
	if rehearsal != nil {
		note(o.Mode == Light && rehearsal.Verify != "", "SMS codes")
		note(o.Mode == Light && rehearsal.Steps > 0 && o.Real == nil, "the form's steps")
		note(o.Mode == AsPhones && rehearsal.Steps > 0, "a receipt that is left open, and asks again for its status")
		usedSink := o.Mode == AsPhones && o.Real == nil && (rehearsal.Verify != "" || rehearsal.Steps > 0)
		note(usedSink, "the real SMS gateway and the steps' own servers: a sink stood in for them")
	}
	return append(parts, "the pages' scripts: the generator makes their requests, but runs none")
}
