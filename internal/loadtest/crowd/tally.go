package crowd

import (
	"time"

	hdrhistogram "github.com/HdrHistogram/hdrhistogram-go"
)

const (
	maxCauses  = 32
	otherCause = "other errors"
)

// counts are those of one second, or of the whole run.
type counts struct {
	arrived, served, gaveUp                     int // people
	requests, answered, queued, refused, failed int
}

type tally struct {
	total       counts
	seconds     []counts
	botRequests int
	botsLetIn   int
	order       []int32 // of those served
	causes      []Cause
	first       *Break

	latency, took, waited *hdrhistogram.Histogram // microseconds
}

// NewHistogram returns one for microseconds, exact to 1%.
func NewHistogram() *hdrhistogram.Histogram {
	return hdrhistogram.New(1, (4 * MaxTime).Microseconds(), 2)
}

func newTally(size int) tally {
	return tally{order: make([]int32, 0, size), latency: NewHistogram(), took: NewHistogram(), waited: NewHistogram()}
}

// Record adds a duration to a histogram from NewHistogram.
func Record(h *hdrhistogram.Histogram, d time.Duration) {
	_ = h.RecordValue(max(d.Microseconds(), 0)) // nothing lasts as long as its upper bound
}

func (t *tally) at(m millis) *counts {
	second := int(m / 1000)
	if second >= len(t.seconds) {
		t.seconds = append(t.seconds, make([]counts, second+1-len(t.seconds))...)
	}
	return &t.seconds[second]
}

func (t *tally) arrive(at millis) {
	t.total.arrived++
	t.at(at).arrived++
}

func (t *tally) giveUp(at millis) {
	t.total.gaveUp++
	t.at(at).gaveUp++
}

func (t *tally) serve(id int32, at, took, waited millis) {
	t.total.served++
	t.at(at).served++
	t.order = append(t.order, id)
	Record(t.took, took.duration())
	Record(t.waited, waited.duration())
}

func (t *tally) send(request *Request) {
	t.at(toMillis(request.At)).requests++
	if request.Bot {
		t.botRequests++
	} else {
		t.total.requests++
	}
}

// hear files a reply under the second of its request, so that each second's
// outcomes add up to its demand. Totals are those of people alone.
func (t *tally) hear(request *Request, reply *Reply) {
	t.at(toMillis(request.At)).count(reply.Verdict)
	if request.Bot {
		if reply.Verdict == Done {
			t.botsLetIn++
		}
		return
	}
	t.total.count(reply.Verdict)
	Record(t.latency, reply.At-request.At)
	if reply.Verdict < Refused {
		return
	}
	t.cause(reply.Cause).Count++
	at := reply.At.Seconds()
	if reply.Verdict != Refused && (t.first == nil || at < t.first.Seconds) {
		t.first = &Break{Seconds: at, Cause: reply.Cause, Step: request.Step.String(), Arrived: t.total.arrived}
	}
}

func (c *counts) count(verdict Verdict) {
	switch verdict {
	case Done, Again, Held:
		c.answered++
	case Wait, Far, Parked:
		c.queued++
	case Unsolved, Refused:
		c.refused++
	default:
		c.failed++
	}
}

func (t *tally) cause(name string) *Cause {
	for i := range t.causes {
		if t.causes[i].Cause == name {
			return &t.causes[i]
		}
	}
	if len(t.causes) >= maxCauses && name != otherCause {
		return t.cause(otherCause)
	}
	t.causes = append(t.causes, Cause{Cause: name})
	return &t.causes[len(t.causes)-1]
}

// fairness is the share of pairs, of which at least one was served, in which the
// earlier arrival was served first. A Fenwick tree counts the overtaking.
func fairness(order []int32, arrived int) float64 {
	served := float64(len(order))
	pairs := served*(served-1)/2 + served*(float64(arrived)-served)
	if pairs == 0 {
		return min(served, 1)
	}
	tree := make([]int32, arrived+1)
	overtaken := int64(0)
	for _, id := range order {
		overtaken += int64(id)
		for i := id; i > 0; i -= i & -i {
			overtaken -= int64(tree[i])
		}
		for i := int(id) + 1; i <= arrived; i += i & -i {
			tree[i]++
		}
	}
	return 1 - float64(overtaken)/pairs
}
