package config

import (
	"cmp"
	"net/http"
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/room"
	"github.com/weir/weir/internal/stage"
	"github.com/weir/weir/internal/web/page"
	"github.com/weir/weir/internal/yamlfile"
)

// RoomSettings are the top-level settings for waiting rooms, the challenge and pages.
type RoomSettings struct {
	// Waiting rooms. The first that takes a request is the only one that it meets.
	Rooms []Room `yaml:"rooms"`
	// The proof of work, for the submissions that it matches and for rooms and forms.
	Challenge Challenge `yaml:"challenge"`
	// The look and the languages of what visitors see.
	Pages Pages `yaml:"pages"`
}

// Room is a waiting room. Validate fills in its defaults, but for Status and Join, which stay zero.
type Room struct {
	Source
	// Up to 40 small letters, digits, - and _. The line is stored under it.
	Name string `yaml:"name"`
	// The requests that queue, in any spelling of the path. Default: all.
	Match []Match `yaml:"match"`
	// Requests that never queue, such as /robots.txt. The path must be spelt exactly.
	Bypass []Match `yaml:"bypass"`
	// Addresses and ranges that never queue.
	BypassFrom []netip.Prefix `yaml:"bypass_from"`

	// The rate of admission, such as 600/1m, or auto to follow what the upstream can take. 0 lets nobody in.
	// Default: `10000/1s`, if there is a capacity.
	Admit Admit `yaml:"admit"`
	// How many can walk in at once when there is no line. Default: a twentieth of a second of admit, but at least 10
	// and at most the rate's count.
	Burst int64 `yaml:"burst"`
	// How many people can be inside at once. Default: `1000000`.
	Capacity int `yaml:"capacity"`
	// Lowers admit while the upstream is slow or failing. Default: off.
	Tune *Tune `yaml:"tune"`

	// How long an idle person stays inside. Each request starts it again, and it can run a twentieth over.
	// Default: `10m`.
	Session time.Duration `yaml:"session"`
	// How long anyone stays inside. Default: `1h`, or two sessions if that is longer.
	MaxSession time.Duration `yaml:"max_session"`
	// How long after its session a pass can still submit a form. Default: `15m`.
	Grace time.Duration `yaml:"grace"`
	// How long an absent person keeps their place once someone behind them has gone in. The place lapses within twice
	// this. Default: `30m`.
	Hold time.Duration `yaml:"hold"`

	// When the room opens, with an offset. Those who come earlier are then shuffled. Default: it is open.
	Opens time.Time `yaml:"opens"`
	// When it closes, with an offset. Those inside can finish. Default: never.
	Closes time.Time `yaml:"closes"`
	// The order of the line: arrival or random. Default: `arrival`.
	Order string `yaml:"order"`
	// Beyond this many, the line is full and newcomers get no ticket. A ticket that misses its first poll stops
	// counting after 13 seconds. Default: `10000000`.
	MaxWaiting int64 `yaml:"max_waiting"`
	// The status of a waiting reply. Default: `503`, or 429 through a CDN.
	Status int `yaml:"status"`
	// How often a waiting page looks for a message, or for the end of the line, between its polls. Default: `5s`, and a
	// second more for each 2,000 people beyond 10,000; four times as long once that passes a minute.
	NewsEvery time.Duration `yaml:"news_every"`

	// Gives each account one place, by jwt:CLAIM, api-key, cookie:NAME or header:NAME. A request without it gets no
	// place. Default: one for each browser.
	OnePer *Key `yaml:"one_per"`
	// With `one_per`, the path or URL at which someone without an account can sign in.
	SignIn string `yaml:"sign_in"`
	// A hard limit on tickets for one address, with those of people who walk straight in. Default: none.
	Join weir.Rate `yaml:"join"`
	// Whether every place in the line costs a proof of work. Joining then needs JavaScript. Default: `false`.
	Challenge bool `yaml:"challenge"`
	// Limits on one person inside.
	Pass Pass `yaml:"pass"`
}

// Admit is a room's rate of admission. The rate is zero if it is Auto.
type Admit struct {
	weir.Rate
	Auto bool
}

// UnmarshalText reads "auto" or a rate.
func (a *Admit) UnmarshalText(text []byte) error {
	*a = Admit{Auto: strings.EqualFold(strings.TrimSpace(string(text)), "auto")}
	if a.Auto {
		return nil
	}
	return a.Rate.UnmarshalText(text)
}

func (a Admit) String() string {
	if a.Auto {
		return "auto"
	}
	return a.Rate.String()
}

// Pass limits what one admitted visitor can send.
type Pass struct {
	Source
	// All of their requests, but for polls, Weir's files and those sent back for a challenge. Default: `600/1m`.
	Requests weir.Rate `yaml:"requests"`
	// Those other than GET, HEAD and OPTIONS. Raise it for a site that reads by POST. Default: `30/5m`.
	Submissions weir.Rate `yaml:"submissions"`
}

// Tune says when a room should admit fewer.
type Tune struct {
	Source
	// What nine replies in ten should start within. Default: `1s`.
	Latency time.Duration `yaml:"latency"`
	// The share of replies that may have a 5xx status. Default: `5%`.
	Errors yamlfile.Share `yaml:"errors"`
	// The least share of admit that is left. Default: `10%`.
	Min yamlfile.Share `yaml:"min"`
}

const (
	maxCapacity   = 1_000_000
	maxRoomPeriod = 7 * 24 * time.Hour
)

// A name is part of a cookie's, a file's and a path.
var roomName = regexp.MustCompile(`^[a-z0-9][a-z0-9_-]{0,39}$`)

func (f *File) checkRooms() error {
	if f.ForwardAuth != "" && (len(f.Rooms) > 0 || len(f.Challenge.Match) > 0) {
		return f.Errorf("forward_auth", "rooms and the challenge need Weir to be the proxy; use upstream instead")
	}
	named := map[string]bool{}
	for i := range f.Rooms {
		room := &f.Rooms[i]
		if named[room.Name] {
			return room.Errorf("name", "another room is called %q", room.Name)
		}
		named[room.Name] = true
		if err := room.check(); err != nil {
			return err
		}
		if err := f.checkOnePer(room); err != nil {
			return err
		}
	}
	return f.Challenge.check()
}

func (f *File) checkOnePer(r *Room) error {
	if r.OnePer == nil {
		if r.Has("sign_in") {
			return r.Errorf("sign_in", "it is for a room with one_per")
		}
		return nil
	}
	// An address is not a person, and a waiting page's polls have neither the query nor the body.
	if !slices.Contains([]string{"jwt", "api-key", "cookie", "header"}, r.OnePer.Kind) {
		return r.Errorf("one_per", "use jwt:CLAIM, api-key, cookie:NAME or header:NAME; join limits an address")
	}
	return cmp.Or(f.CheckKey(r.Source, "one_per", *r.OnePer), f.checkSignIn(r))
}

func (f *File) checkSignIn(r *Room) error {
	if !r.Has("sign_in") {
		return nil
	}
	address, err := url.Parse(r.SignIn)
	if err == nil && address.Host != "" && (address.Scheme == "https" || address.Scheme == "http") {
		return nil
	}
	if err != nil || page.LocalPath(r.SignIn) != r.SignIn {
		return r.Errorf("sign_in", "write a path such as /login, or a URL such as https://id.example.org")
	}
	if f.Queued(r)(stage.View(&http.Request{Method: http.MethodGet, URL: address, Header: http.Header{}})) {
		return r.Errorf("sign_in", "the room itself guards %s, so nobody could sign in; add it to bypass", address.Path)
	}
	return nil
}

// orDefault leaves alone a setting that the file gives, even as zero.
func orDefault[Value any](s Source, setting string, value *Value, fallback Value) {
	if !s.Has(setting) {
		*value = fallback
	}
}

func (r *Room) setDefaults() {
	orDefault(r.Source, "admit", &r.Admit, Admit{Rate: weir.Rate{Count: 10_000, Period: time.Second}})
	orDefault(r.Source, "session", &r.Session, room.Defaults.Session)
	orDefault(r.Source, "max_session", &r.MaxSession, min(max(room.Defaults.MaxSession, 2*r.Session), maxRoomPeriod))
	orDefault(r.Source, "grace", &r.Grace, room.Defaults.Grace)
	orDefault(r.Source, "hold", &r.Hold, room.Defaults.Hold)
	orDefault(r.Source, "max_waiting", &r.MaxWaiting, int64(room.Defaults.MaxWaiting))
	orDefault(r.Pass.Source, "requests", &r.Pass.Requests, weir.Rate{Count: 600, Period: time.Minute})
	orDefault(r.Pass.Source, "submissions", &r.Pass.Submissions, weir.Rate{Count: 30, Period: 5 * time.Minute})
	r.Order = cmp.Or(strings.ToLower(r.Order), "arrival")
	if t := r.Tune; t != nil {
		orDefault(t.Source, "latency", &t.Latency, time.Second)
		orDefault(t.Source, "errors", &t.Errors, 0.05)
		orDefault(t.Source, "min", &t.Min, 0.1)
	}
}

func (r *Room) check() error {
	r.setDefaults()
	isWaitingStatus := r.Status == http.StatusOK || r.Status == http.StatusAccepted || (r.Status >= 400 && r.Status <= 599)
	switch {
	case !roomName.MatchString(r.Name):
		return r.Errorf("name", "a room needs a name of up to 40 small letters, digits, - and _, such as launch")
	case !r.Has("admit") && !r.Has("capacity"):
		return r.Errorf("", "a room needs admit, such as 600/1m, or capacity, such as 5000, or both")
	case r.Has("capacity") && (r.Capacity < 1 || r.Capacity > maxCapacity):
		return r.Errorf("capacity", "it must be from 1 to 1,000,000; to let nobody in, use admit: 0")
	case r.Has("burst") && (r.Burst < 1 || r.Burst > maxCapacity):
		return r.Errorf("burst", "it must be from 1 to 1,000,000")
	case r.MaxSession < r.Session:
		return r.Errorf("max_session", "it cannot be shorter than the session, %v", r.Session)
	case !r.Closes.IsZero() && !r.Closes.After(r.Opens):
		return r.Errorf("closes", "it must be later than opens")
	case r.Order != "arrival" && r.Order != "random":
		return r.Errorf("order", "use arrival or random")
	case r.MaxWaiting < 1 || r.MaxWaiting > 1e9:
		return r.Errorf("max_waiting", "it must be from 1 to 1,000,000,000")
	case r.Has("status") && !isWaitingStatus:
		return r.Errorf("status", "use 200, 202, or a status from 400 to 599")
	case r.Has("news_every") && (r.NewsEvery < 2*time.Second || r.NewsEvery > time.Hour):
		return r.Errorf("news_every", "it must be from 2s to 1h")
	case r.Admit.Auto && r.Has("burst"):
		return r.Errorf("burst", "with admit: auto it follows the rate, so leave it out")
	case r.Tune != nil && !r.Has("admit"):
		return r.Errorf("tune", "it lowers the rate in admit, so give one")
	case r.Tune != nil && r.Tune.Latency == 0:
		return r.Tune.Errorf("latency", "it must be above 0")
	case r.Tune != nil && r.Tune.Min == 0:
		return r.Tune.Errorf("min", "it must be above 0%%")
	}
	if r.Has("join") {
		if err := checkRate(r.Source, "join", r.Join); err != nil {
			return err
		}
	}
	return cmp.Or(
		r.checkPeriod("session", r.Session, time.Second), r.checkPeriod("max_session", r.MaxSession, time.Second),
		r.checkPeriod("hold", r.Hold, time.Second), r.checkPeriod("grace", r.Grace, 0),
		checkRate(r.Pass.Source, "requests", r.Pass.Requests),
		checkRate(r.Pass.Source, "submissions", r.Pass.Submissions),
		checkMatches(r.Source, r.Match), CheckExemptions(r.Bypass),
	)
}

func (r *Room) checkPeriod(setting string, period, least time.Duration) error {
	if period < least || period > maxRoomPeriod {
		return r.Errorf(setting, "it must be from %v to 7 days", least)
	}
	return nil
}

func checkMatches(owner Source, matches []Match) error {
	if owner.Has("match") && len(matches) == 0 {
		return owner.Errorf("match", "the list is empty; give a path such as /*")
	}
	for _, match := range matches {
		if err := match.Check(); err != nil {
			return err
		}
	}
	return nil
}
