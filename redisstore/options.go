package redisstore

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/maintnotifications"

	"github.com/weir/weir"
)

// DefaultTimeout is how long a decision waits for Redis.
const DefaultTimeout = 250 * time.Millisecond

// Options configure a Store. Open needs only URL, and New none.
type Options struct {
	// URL is redis://[user:password@]host:port[/db], or rediss:// for TLS.
	URL string
	// SentinelMaster makes URL's host a Sentinel that knows this master. URL's user
	// and password are the master's, and the other two fields are for the Sentinels.
	SentinelMaster, SentinelUsername, SentinelPassword string
	// Cluster makes URL's host a node of a Redis Cluster.
	Cluster bool
	// Addrs are more Sentinels or Cluster nodes, as host:port.
	Addrs []string
	// TLS replaces the default settings of a rediss:// URL, to add a private CA or
	// a client certificate.
	TLS *tls.Config

	// Prefix starts every key. The default is "weir:".
	Prefix string
	// Secret, the same on every node, is mixed into the hash of each client key.
	// Without it, someone who can read Redis can test guesses, such as every
	// national ID.
	Secret []byte
	// EarlierSecrets hand their counters on to Secret. One can be dropped once a store
	// has reached Redis with both, and no node has it as its only secret.
	EarlierSecrets [][]byte

	// Timeout bounds each decision. The default is DefaultTimeout.
	Timeout time.Duration
	// OnFailure is for limits that make no choice of their own. The default is FailLocal.
	OnFailure weir.FailureMode
	// MaxLocalKeys caps the keys kept for FailLocal, as in weir.MemoryOptions.
	MaxLocalKeys int
	// AlwaysAsk turns the local line off, so that even a client known to be over
	// its limit costs a call, and a refund on one node shows at once on all.
	AlwaysAsk bool

	// Logger is told when Redis is lost and when it is back. The default is slog.Default.
	Logger *slog.Logger
	// Clock replaces Redis's clock, for tests.
	Clock func() time.Time
}

// Validate reports what is wrong with the options, without connecting.
func (o Options) Validate() error {
	_, err := o.clientOptions()
	return err
}

// checkStore looks at the options that are not the client's.
func (o Options) checkStore() error {
	switch {
	case strings.ContainsAny(o.Prefix, "{}"):
		return fmt.Errorf("the prefix %q has braces, which choose a cluster slot", o.Prefix)
	case o.Timeout < 0:
		return errors.New("the time-out is negative")
	}
	return nil
}

func (o Options) clientOptions() (*redis.UniversalOptions, error) {
	// The parsers' own errors would repeat the password.
	parsed, err := url.Parse(o.URL)
	if err != nil || (parsed.Scheme != "redis" && parsed.Scheme != "rediss") || parsed.Host == "" ||
		strings.ContainsAny(o.URL, "?#") {
		return nil, errors.New("the URL must look like redis://[user:password@]host:6379[/db], or rediss:// for TLS, " +
			"with any special character in the password percent-encoded")
	}
	single, err := redis.ParseURL(o.URL)
	switch {
	case err != nil:
		return nil, errors.New("the URL's path must be a database number")
	case o.Cluster && (o.SentinelMaster != "" || single.DB != 0):
		return nil, errors.New("a cluster has no Sentinel and no database number")
	case len(o.Addrs) > 0 && !o.Cluster && o.SentinelMaster == "":
		return nil, errors.New("several addresses need a cluster or a Sentinel master's name")
	case o.SentinelUsername != "" && (o.SentinelMaster == "" || o.SentinelPassword == ""):
		return nil, errors.New("a Sentinel's user needs a Sentinel master's name and a Sentinel password")
	case o.TLS != nil && single.TLSConfig == nil:
		return nil, errors.New("TLS settings need a rediss:// URL")
	}
	if err := o.checkStore(); err != nil {
		return nil, err
	}
	if single.TLSConfig != nil { // without a server name, each node is checked against its own
		single.TLSConfig = cmp.Or(o.TLS, &tls.Config{MinVersion: tls.VersionTLS12})
	}
	timeout := max(o.Timeout, 2*time.Second)
	return &redis.UniversalOptions{
		Addrs: append([]string{single.Addr}, o.Addrs...), DB: single.DB, TLSConfig: single.TLSConfig,
		Username: single.Username, Password: single.Password,
		MasterName: o.SentinelMaster, IsClusterMode: o.Cluster,
		SentinelUsername: o.SentinelUsername, SentinelPassword: o.SentinelPassword,
		MaxRetries: -1, DialerRetries: 1, ContextTimeoutEnabled: true,
		DialTimeout: timeout, ReadTimeout: timeout, WriteTimeout: timeout,
		Protocol: 2, DisableIdentity: true,
		MaintNotificationsConfig: &maintnotifications.Config{Mode: maintnotifications.ModeDisabled},
	}, nil
}
