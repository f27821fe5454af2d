package rehearse

import (
	"context"
	"runtime"
	"strings"
	"sync"
	"time"

	hdrhistogram "github.com/HdrHistogram/hdrhistogram-go"
	"golang.org/x/net/http/httpguts"

	"github.com/weir/weir/internal/challenge"
	"github.com/weir/weir/internal/loadtest/crowd"
	"github.com/weir/weir/internal/room/line"
)

const (
	// Waking up costs as much as several requests, so ticks lengthen until each has requestsPerTick.
	shortestTick, longestTick = time.Millisecond, 4 * time.Millisecond
	requestsPerTick           = 8

	longestReading = 10 * time.Second
	progressEvery  = 250 * time.Millisecond
	// lateAfter is how late a request may leave before it counts against the generator.
	lateAfter = 100 * time.Millisecond
	// heldCause is for a request that spent most of its sender's patience here.
	heldCause = "held up in the generator"
)

// A generator is a crowd's Site over a bounded pool of goroutines. In a light rehearsal each holds
// a connection to each node. Otherwise it picks up the phone of whoever sends the request.
type generator struct {
	plan   *crowd.Plan
	script *script
	phones *phonePool // nil in a light rehearsal
	inbox  *inbox
	// reading is how long a person takes to read an error or an SMS, and act on it.
	reading        time.Duration
	balancer       *balancer
	maxConnections int
	ctx            context.Context
	start          time.Time
	searchers      chan struct{}
	running        sync.WaitGroup
	taken          takenTickets

	mu      sync.Mutex
	crowd   *crowd.Crowd
	wallets []wallet
	ledger  *ledger
	usher   usher
	codes   Codes
	stages  stageTimes
	stopped bool
	// The queues hold at most two jobs for each person. Those with a solution go first, or a generator that is
	// behind would come to hold one for everybody. New phones come last, or those in a line would miss their turns.
	solved, waiting, newPhones []job
	// idle is a stack, so that a light load keeps to a few warm connections.
	idle    []chan job
	lag     *hdrhistogram.Histogram
	figures Generator
}

// Generator says how well the generator kept up.
type Generator struct {
	// Behind is set if over 1% of the requests were Late, or any failed for want of sockets.
	Behind bool `json:"behind"`
	// Sent counts the requests of people and bots.
	Sent int `json:"sent"`
	// ServerErrors are the replies to them with a 5xx status, other than a room's own.
	ServerErrors int `json:"server_errors"`
	// Late left over 100 ms after they were meant to, or never. The first did at BehindFrom seconds.
	Late       int          `json:"late"`
	BehindFrom float64      `json:"behind_from"`
	Lag        crowd.Spread `json:"lag"`
	// Connections were in use at once, not counting the idle ones of phones.
	// FoundPoolFull had to wait for one.
	Connections   int `json:"connections"`
	FoundPoolFull int `json:"found_pool_full"`
	OutOfSockets  int `json:"out_of_sockets"`
	// Solutions were sent, and SearchSeconds spent on finding them.
	Solutions     int     `json:"solutions"`
	SearchSeconds float64 `json:"search_seconds"`
}

func newGenerator(s *Scenario, journey crowd.Journey, sc *script, site target, nodes []endpoint) *generator {
	everyone := s.Size() + s.BotCount()
	g := &generator{
		plan: &s.Plan, inbox: newInbox(), reading: min(s.Typing/4, longestReading),
		script: sc, balancer: newBalancer(nodes), maxConnections: s.Connections,
		searchers: make(chan struct{}, runtime.GOMAXPROCS(0)), wallets: make([]wallet, everyone),
		ledger: newLedger(everyone), usher: usher{given: map[line.Ticket]uint64{}}, lag: crowd.NewHistogram(),
	}
	if s.Mode == AsPhones {
		g.phones = &phonePool{site: site.URL, link: s.Link, mostIdle: s.IdleConnections, phones: make([]*phone, everyone)}
		g.phones.assets = assets{hasChallenge: journey.Challenge, bits: map[string]uint64{}, byPage: map[pageKind][]asset{}}
	}
	g.crowd = crowd.New(s.Plan, journey, g)
	return g
}

// begin starts the clock. The function that it returns ends every request and connection.
func (g *generator) begin(ctx context.Context) (end func()) {
	var stop context.CancelFunc
	g.ctx, stop = context.WithCancel(ctx)
	g.start = time.Now()
	return func() {
		g.locked(func() { g.stopped = true })
		stop()
		g.running.Wait()
		if g.phones != nil {
			g.phones.close()
		}
	}
}

// run returns how long the crowd lasted: until everyone had left, the limit, or the end of the context.
func (g *generator) run(limit time.Duration, progress func(crowd.Progress)) time.Duration {
	tick := shortestTick
	sent := 0
	for reportAt := time.Duration(0); ; time.Sleep(tick) {
		g.mu.Lock()
		now := time.Since(g.start)
		g.crowd.Advance(now)
		perRequest := tick / time.Duration(max(g.figures.Sent-sent, 1))
		tick = min(max(requestsPerTick*perRequest, shortestTick), longestTick)
		sent = g.figures.Sent
		over := g.crowd.Over() || now >= limit || g.ctx.Err() != nil
		sofar := g.crowd.Progress(now)
		g.mu.Unlock()
		if progress != nil && (over || now >= reportAt) {
			progress(sofar)
			reportAt = now + progressEvery
		}
		if over {
			return now
		}
	}
}

// Send is called by the crowd, with the lock held.
func (g *generator) Send(request crowd.Request) {
	request.Hoards = request.Hoards && g.phones != nil
	g.dispatch(job{Request: request, wallet: g.wallets[request.Person]})
}

func (g *generator) dispatch(j job) {
	last := len(g.idle) - 1
	switch {
	case last >= 0:
		g.idle[last] <- j
		g.idle = g.idle[:last]
	case g.figures.Connections < g.maxConnections:
		g.figures.Connections++
		g.running.Go(func() { g.work(j) })
	case j.solution != "":
		g.figures.FoundPoolFull++
		g.solved = append(g.solved, j)
	case g.phones != nil && j.Step == crowd.Page && j.ticket == "":
		g.figures.FoundPoolFull++
		g.newPhones = append(g.newPhones, j)
	default:
		g.figures.FoundPoolFull++
		g.waiting = append(g.waiting, j)
	}
}

func (g *generator) work(j job) {
	d := &desk{}
	connections := make([]connection, len(g.balancer.nodes))
	for i, node := range g.balancer.nodes {
		connections[i] = connection{endpoint: node, ctx: g.ctx, kept: &d.kept}
		defer connections[i].close()
	}
	inbox := make(chan job, 1)
	for {
		began := time.Since(g.start)
		result := outcome{Reply: crowd.Reply{Verdict: crowd.Late}}
		if g.phones != nil {
			j.Deadline += began - j.At // a real phone waits for no other, so the site gets all of its patience
		}
		asked, held := j.Request, j.wallet
		switch {
		case began >= j.Deadline:
		case g.phones != nil:
			result = g.performOnPhone(d, &j)
		default:
			result = g.perform(d, connections, &j)
		}
		j.Request = asked // a hoarder makes several steps of one
		g.taken.note(&held, &j.wallet)
		if g.ctx.Err() != nil {
			return
		}
		if result.Verdict == crowd.Late && g.phones == nil && began > (j.At+j.Deadline)/2 {
			result.Cause = heldCause
		}
		g.settle(&j, &result, began, inbox)
		select {
		case j = <-inbox:
		case <-g.ctx.Done():
			return
		}
	}
}

func (g *generator) perform(d *desk, connections []connection, j *job) outcome {
	d.request = g.script.append(d.request[:0], g.script.next(&d.body, j), j)
	var reply response
	err := g.balancer.inTurn(func(node int) (err error) {
		reply, err = connections[node].exchange(d.request, g.script.source(j), g.start.Add(j.Deadline))
		return err
	})
	if err != nil {
		return outcome{Reply: judgeError(err)}
	}
	keepTicket(j, reply)
	return g.judgeAndSolve(j, reply)
}

func (g *generator) judgeAndSolve(j *job, reply response) outcome {
	var err error
	result := judge(j, reply)
	if j.Step != crowd.Solve || result.Verdict != crowd.Done {
		return result
	}
	j.solution = string(reply.body)
	if g.script.searches {
		result.At = time.Since(g.start)
		j.solution, err = g.search(reply.body)
	}
	if err != nil || !httpguts.ValidHeaderFieldValue(j.solution) {
		j.solution = ""
		result.Verdict = crowd.Final
		result.Cause = "a challenge that cannot be solved"
	}
	return result
}

// search solves a challenge. Only a few run at once, or nothing else would.
func (g *generator) search(issued []byte) (string, error) {
	select {
	case g.searchers <- struct{}{}:
		defer func() { <-g.searchers }()
	case <-g.ctx.Done():
		return "", g.ctx.Err()
	}
	began := time.Now()
	solution, err := challenge.Solve(issued)
	g.mu.Lock()
	defer g.mu.Unlock()
	g.figures.SearchSeconds += time.Since(began).Seconds()
	return solution, err
}

// settle tells the crowd of an outcome, and gives the connection its next job or lists it as idle.
func (g *generator) settle(j *job, result *outcome, began time.Duration, inbox chan job) {
	g.mu.Lock()
	defer g.mu.Unlock()
	now := time.Since(g.start)
	if result.At == 0 {
		result.At = now
	} else if result.Verdict == crowd.Done {
		result.After = now - result.At
	}
	g.measure(j, result, began)
	if j.confirming != "" {
		g.settleConfirmation(j, result)
	} else {
		g.tellCrowd(j, result, began)
	}
	for _, queue := range [...]*[]job{&g.solved, &g.waiting, &g.newPhones} {
		if jobs := *queue; len(jobs) > 0 {
			inbox <- jobs[0]
			jobs[0] = job{}
			*queue = jobs[1:]
			return
		}
	}
	g.idle = append(g.idle, inbox)
}

func (g *generator) tellCrowd(j *job, result *outcome, began time.Duration) {
	if result.reference != "" {
		g.ledger.acknowledge(j.Person, result.reference)
	}
	g.crowd.Hear(&j.Request, &result.Reply)
	if j.Twin || j.Bot {
		return
	}
	g.stages.addRequest(j, result, began, g.plan.Retry)
	g.usher.observe(&g.wallets[j.Person], &j.wallet, &result.Reply)
	if result.reference != "" {
		j.wallet = wallet{}
	}
	g.wallets[j.Person] = j.wallet
	switch {
	case result.Verdict == crowd.Held:
		g.awaitPromptCode(j.Person, result.At)
	case result.unconfirmed:
		g.awaitLateCode(j, result.reference, result.At)
	}
}

func (g *generator) measure(j *job, result *outcome, began time.Duration) {
	f := &g.figures
	f.Sent++
	crowd.Record(g.lag, began-j.At)
	if began-j.At > lateAfter || result.Cause == heldCause {
		f.Late++
		if f.Late == 1 {
			f.BehindFrom = j.At.Seconds()
		}
	}
	if result.Cause == ownFault {
		f.OutOfSockets++
	}
	if strings.HasPrefix(result.Cause, "HTTP 5") {
		f.ServerErrors++
	}
	if j.Step == crowd.Solve && result.Verdict == crowd.Done {
		f.Solutions++
	}
}

func (g *generator) summary() Generator {
	f := g.figures
	f.Lag = crowd.SpreadOf(g.lag)
	f.Behind = f.Late*100 > f.Sent || f.OutOfSockets > 0
	return f
}
