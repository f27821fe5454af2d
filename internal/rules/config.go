package rules

import (
	"net/http"
	"net/netip"
	"time"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/clientaddr"
)

// Each type in this file has a public twin in httplimit, which documents its fields.

// Config describes an Engine.
type Config struct {
	Rules        []Rule
	Store        weir.Store
	Clients      clientaddr.Finder
	Exempt       []Match
	Allow, Deny  []netip.Prefix
	Headers      []Style
	Origins      []string
	OnRefuse     func(http.ResponseWriter, *http.Request, Refusal)
	MaxFieldBody int64
	MaxDelayed   int64
	InContext    bool
	// Keys is only for the gateway, and may be nil. Rules that read the key are given the same pointer.
	Keys *KeyOptions
}

// A Rule limits the requests that it matches.
type Rule struct {
	Name        string
	Counters    string
	Match       Match
	Exempt      []Match
	Key         Key
	Limit       weir.Limit
	Plans       map[string]weir.Limit
	Plan        Key
	DefaultPlan string
	LimitFor    func(*http.Request) weir.Limit
	Cost        int64
	Costs       []Cost
	CostHeader  string
	Count       func(status int) bool
	CountReply  func(Reply) bool
	Delay       Delay
	Ban         Ban
	Deny        func(key string) bool
	Per         Unit
	Close       bool
	Shadow      bool
	Message     string
	Status      int
	Observe     func(Event)
	// Priorities is only for the gateway. It gives each plan its stage.Handed.Priority.
	Priorities map[string]int
}

// A Match chooses requests.
type Match struct {
	Paths     []string
	Methods   []string
	Hosts     []string
	Headers   map[string]string
	Preflight bool
}

// A Cost is the price of some of a rule's requests.
type Cost struct {
	Match Match
	Cost  int64
}

// A Delay slows a client down as it nears the limit.
type Delay struct {
	From float64
	Max  time.Duration
}

// A Ban shuts out a key that keeps being refused.
type Ban struct {
	After weir.Rate
	For   time.Duration
}

// A Unit is what a rule counts.
type Unit uint8

// The units.
const (
	PerRequest Unit = iota
	PerMessage
	PerByte
)

// A Reply is what Rule.CountReply judges.
type Reply struct {
	Status  int
	Header  http.Header
	Request *http.Request
}

// A Refusal is the rule with the longest wait among those that refused a request.
type Refusal struct {
	Rule     string
	Message  string
	Status   int
	Decision weir.Decision
}

// An Event is one rule's verdict on one request or message. Keep its Key out of logs.
type Event struct {
	Verdict  Verdict
	Key      string
	Plan     string
	Cost     int64
	Decision weir.Decision
}

// A Verdict is what a rule did.
type Verdict uint8

// The verdicts.
const (
	Passed Verdict = iota
	Delayed
	Refused
	Banned
	WouldRefuse
	Failed
)

func (v Verdict) String() string {
	return [...]string{"passed", "delayed", "refused", "banned", "would_refuse", "failed"}[v]
}
