package rehearse

import (
	"container/list"
	"crypto/tls"
	"net/http"
	"net/url"
	"sync"
	"sync/atomic"
	"time"
)

// Phones counts what people's phones did, beyond the steps of their journeys.
type Phones struct {
	Requests    int64 `json:"requests"`
	Connections int64 `json:"connections"`
	// Handshakes are those of TLS, and Resumed and HTTP2 are among them.
	Handshakes int64 `json:"handshakes"`
	Resumed    int64 `json:"resumed"`
	HTTP2      int64 `json:"http2"`
	// Dropped connections were closed while idle, as the generator could hold no more.
	Dropped   int64 `json:"dropped"`
	Assets    int64 `json:"assets"`
	Redirects int64 `json:"redirects"`
	// LeftSite counts the redirects and assets on other hosts, which are never contacted.
	LeftSite int64 `json:"left_site"`
	Mistyped int64 `json:"mistyped"`
	// Hoarded are the tickets that bots took.
	Hoarded int64 `json:"hoarded"`
}

func count(figure *int64) { atomic.AddInt64(figure, 1) }

// A phone is one person's or bot's device. It makes one request at a time.
type phone struct {
	mu         sync.Mutex
	connection *connection // nil without one
	session    *tls.ClientSessionState
	// jar is nil until a cookie comes that is not a room's.
	jar http.CookieJar
	// cached has a bit for each of the site's assets.
	cached uint64
	form   formState
	// idle is its place among the idle connections. The pool's lock guards it.
	idle *list.Element
}

// Get and Put make a phone the cache of its one TLS session.
func (p *phone) Get(string) (*tls.ClientSessionState, bool) { return p.session, p.session != nil }

func (p *phone) Put(_ string, session *tls.ClientSessionState) { p.session = session }

func (p *phone) hangUp() {
	if p.connection != nil {
		p.connection.close()
		p.connection = nil
	}
}

// A phonePool holds everyone's phone, and bounds their idle connections.
type phonePool struct {
	site     *url.URL
	link     time.Duration
	mostIdle int
	assets   assets
	figures  Phones

	mu     sync.Mutex
	phones []*phone
	idle   list.List // of *phone, oldest first
}

// take waits until the phone is free. putBack must follow.
func (pool *phonePool) take(person int32) *phone {
	pool.mu.Lock()
	if pool.phones[person] == nil {
		pool.phones[person] = &phone{}
	}
	p := pool.phones[person]
	pool.mu.Unlock()

	p.mu.Lock()
	pool.mu.Lock()
	defer pool.mu.Unlock()
	pool.unlist(p)
	return p
}

func (pool *phonePool) unlist(p *phone) {
	if p.idle != nil {
		pool.idle.Remove(p.idle)
		p.idle = nil
	}
}

func (pool *phonePool) putBack(p *phone) {
	var oldest *phone
	pool.mu.Lock()
	if pool.idle.Len() >= pool.mostIdle {
		oldest = pool.idle.Front().Value.(*phone)
		pool.unlist(oldest)
	}
	if p.connection != nil {
		p.idle = pool.idle.PushBack(p)
	}
	pool.mu.Unlock()
	p.mu.Unlock()
	// If it cannot be locked, it has just come into use.
	if oldest != nil && oldest.mu.TryLock() {
		count(&pool.figures.Dropped)
		oldest.hangUp()
		oldest.mu.Unlock()
	}
}

// close needs every phone to have been put back.
func (pool *phonePool) close() {
	for _, p := range pool.phones {
		if p != nil {
			p.hangUp()
		}
	}
}
