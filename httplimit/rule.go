package httplimit

import (
	"net/http"
	"time"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/rules"
)

// NoLimit, from Rule.LimitFor, excuses a request from the rule.
var NoLimit = rules.NoLimit

// A Rule limits the requests that it matches.
type Rule struct {
	// Name appears in replies, and identifies the counters in the store.
	Name string
	// Counters, if set, identifies the counters in the store in place of Name, so
	// that a rule can be renamed and keep them.
	Counters string
	// Match chooses the requests, loosely. The zero value is all of them. CORS
	// preflights have a bound of their own, unless it names them or OPTIONS.
	Match Match
	// Exempt requests skip this rule. They are matched strictly.
	Exempt []Match
	// Key says who is counted. The default is ByAddress.
	Key Key

	// Limit applies to every key, unless there are Plans.
	Limit weir.Limit
	// Plans gives a limit for each plan. The plan is the value of Plan if that is
	// set, and otherwise comes with the Key. Letter case is ignored.
	Plans map[string]weir.Limit
	Plan  Key
	// DefaultPlan is for an unknown client or plan. The default is the slowest.
	DefaultPlan string
	// LimitFor, if set, chooses a limit for each request, as from a customer's record. It returns
	// the zero Limit to leave that to Limit or Plans, or NoLimit. It must be quick. An invalid
	// limit gives 500. Limits of one period share what a key has spent, unless they have Names.
	LimitFor func(*http.Request) weir.Limit

	// Cost is what a request spends. The default is 1. Where Costs match, the
	// highest of them applies instead.
	Cost  int64
	Costs []Cost
	// CostHeader, if set, names the header or trailer in which the reply says what the request
	// really cost, as Settle does. Cost is then a reserve, which stays spent if the reply says nothing.
	CostHeader string

	// Count, if set, says which statuses count, as Failures does. A request is
	// charged first and refunded at its reply, so parallel attempts cannot slip
	// through, and one that is abandoned stays charged. A gRPC reply's status
	// is the HTTP equivalent of its grpc-status.
	Count func(status int) bool
	// CountReply is Count for a rule that needs more than the status: see
	// ReplyHeader. With both, a reply counts if either says so.
	CountReply func(Reply) bool

	// Delay slows a client down as it nears the limit.
	Delay Delay
	// Ban shuts out a key that keeps being refused.
	Ban Ban
	// Deny, if set, gives 403 to the keys that it chooses, even under Shadow. It gets
	// a key as Event.Key has it.
	Deny func(key string) bool

	// Per counts WebSocket messages or bytes instead of requests. A client over
	// the limit is slowed or, with Close, disconnected with status 1008.
	Per   Unit
	Close bool

	// Shadow counts and reports, but never refuses or delays.
	Shadow bool
	// Message and Status make the refusal. The default status is 429.
	Message string
	Status  int

	// Observe, if set, is told of each verdict. It must be quick.
	Observe func(Event)
}

// A Match chooses requests. Every field that is set must agree; within a list,
// one entry is enough.
//
// A match that restricts is loose: it accepts every spelling of a path that some server
// would, such as other case, repeated and trailing slashes, dot segments, percent-encoding,
// backslashes and ";" parameters. One that exempts is strict: it accepts a path only as
// written, and never one that a server could resolve to somewhere else.
type Match struct {
	// Paths are patterns. A final "*" stands for the rest of the path, and
	// "/api/*" covers "/api" too. Elsewhere "*" and "{name}" stay in one segment.
	Paths []string
	// Methods are names such as "POST". GET covers HEAD.
	Methods []string
	// Hosts are names without a port, or patterns such as "*.example.org".
	Hosts []string
	// Headers must all be present, each with this value or, for "*", with any.
	Headers map[string]string
	// Preflight chooses only CORS preflight requests.
	Preflight bool
}

// A Cost is the price of some of a rule's requests.
type Cost struct {
	Match Match
	Cost  int64
}

// A Delay grows evenly from nothing, when the share From of the allowance is
// spent, to Max, when all of it is.
type Delay struct {
	From float64
	Max  time.Duration
}

// A Ban lasts For, and starts at the refusal that reaches the rate After.
type Ban struct {
	After weir.Rate
	For   time.Duration
}

// A Unit is what a rule counts.
type Unit uint8

const (
	// PerRequest counts HTTP requests.
	PerRequest Unit = iota
	// PerMessage counts the WebSocket messages that a client sends.
	PerMessage
	// PerByte counts the bytes in them.
	PerByte
)
