package listener

import (
	"context"
	"crypto/tls"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/weir/weir/internal/certs"
	"github.com/weir/weir/internal/keyring"
)

// Options configure a Server. Address, Handler, Log and Bounds.MaxHeader are required.
type Options struct {
	Address string
	// Open returns the socket for Address. It is OpenTCP if nil.
	Open func(address string) (*net.TCPListener, error)
	Bounds
	// Handler serves the requests that reach net/http.
	Handler http.Handler
	// Front, if set, is offered HTTP/1.1 requests before net/http is. It is used only on Linux.
	Front Front
	// Context holds the values that every request's context starts with. It must never end.
	Context context.Context
	Log     *slog.Logger

	// Certificates turn TLS on, unless there are none.
	Certificates certs.Set
	// Challenge also turns TLS on. It returns the certificate that proves a name to an ACME authority, or nil.
	Challenge func(ctx context.Context, name string) *tls.Certificate
	// Keyring goes into the keys of session tickets. It may be empty.
	Keyring keyring.Keyring
	// PreferHTTP1 chooses HTTP/1.1 for a TLS client that offers it as well as HTTP/2.
	PreferHTTP1 bool

	// Metrics, if set, gets the listener's metrics. It also turns on the warning about a proxy
	// that names clients in ClientHeader (X-Forwarded-For if empty), but is not in TrustedProxies.
	Metrics        prometheus.Registerer
	TrustedProxies []netip.Prefix
	ClientHeader   string
	// ProxyProtocol makes each connection from TrustedProxies begin with a PROXY header.
	ProxyProtocol bool
}

// Bounds limit what clients can make the server hold. Zero turns a time-out or MaxBody off.
type Bounds struct {
	// HeaderTimeout is for a TLS handshake, and again for a request's head.
	HeaderTimeout time.Duration
	// BodyTimeout is the longest pause in an upload.
	BodyTimeout time.Duration
	// WriteTimeout is how long a client may stop reading.
	WriteTimeout time.Duration
	// IdleTimeout is the longest wait between requests.
	IdleTimeout time.Duration
	MaxHeader   int
	MaxBody     int64
	// MaxConnections caps connections and, separately, HTTP/2 streams. If it is zero, both
	// caps follow the runtime's memory limit as it is when Listen is called.
	MaxConnections int
}
