package crowd

import "time"

// A Journey is what each person has come to do.
type Journey struct {
	// Pages is how many plain requests they make, in order: 1 to MaxPages.
	Pages int
	// Form makes them fill in a form after that, and send it.
	Form bool
	// Challenge says that the form is known to need a solution.
	Challenge bool
}

// MaxPages bounds a Journey.
const MaxPages = 100

// A Step is a kind of request.
type Step uint8

// The steps.
const (
	Page   Step = iota
	Poll        // ask the room whether it is their turn
	Watch       // read the room's shared document, from far back in the line
	Solve       // fetch a challenge and solve it
	Submit      // send the form
)

func (s Step) String() string {
	return [...]string{
		"opening the page", "asking for their turn", "watching the line", "fetching a challenge", "sending the form",
	}[s]
}

// A Request is one thing that a person or a bot asks for.
type Request struct {
	// Person counts from 0 in order of arrival. Bots follow the people.
	Person int32
	// Address counts the distinct clients from 0.
	Address int32
	Step    Step
	Page    uint8 // which one, if Step is Page
	Bot     bool
	// Hoards marks a bot that solves challenges and takes tickets, and Mistypes a person who makes mistakes.
	Hoards, Mistypes bool
	// Woke means that the phone has slept since its last request, and so lost its connection.
	Woke bool
	// Twin is the second click of a double submit. Nobody sees its reply.
	Twin bool
	// At is when it was meant to leave, and Deadline when its sender stops listening.
	At, Deadline time.Duration
}

// A Verdict is what a reply means to a person.
type Verdict uint8

// The verdicts.
const (
	Done     Verdict = iota // on to the next step
	Again                   // the same step After a while, as when an answer must be corrected
	Held                    // the same step at Resume, as when a code must come first
	Wait                    // in the line: ask again After a while
	Far                     // in the line, and far enough back to Watch
	Parked                  // in the line until Wake, for a site that stands in for their Watching
	Unsolved                // solve a challenge first
	Refused                 // over a limit
	Failed                  // an error that may pass
	Late                    // no reply by the Deadline
	Final                   // an error that trying again will not cure
)

// LateCause is the Cause of a Late reply.
const LateCause = "no reply in time"

// A Reply is what became of a Request.
type Reply struct {
	Verdict Verdict
	// At is when it was heard. A modelled site may give a time still to come.
	At time.Duration
	// After is how long the server asked them to wait, or the work that a Solve leaves to do.
	After time.Duration
	// Cause names a refusal or an error. It must be one of a few fixed texts.
	Cause string
}

// A Site takes requests. It must not block, and must see that Crowd.Hear is called
// once for each, during Send or later.
type Site interface {
	Send(Request)
}
