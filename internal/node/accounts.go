package node

import (
	"context"
	"log/slog"
	"strings"
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/redis/go-redis/v9"

	"github.com/weir/weir"
	"github.com/weir/weir/httplimit/jwtkey"
	"github.com/weir/weir/internal/accounts"
	"github.com/weir/weir/internal/config"
	"github.com/weir/weir/internal/rules"
	"github.com/weir/weir/redisstore"
)

// credentials are the issued keys and the keys of tokens, which outlast reloads.
type credentials struct {
	node  *node
	store *accounts.Store
	// isRunning is set the first time that the configuration has api_keys.
	isRunning bool

	jwks                       atomic.Pointer[jwtkey.JWKS]
	keyFailures, tokenFailures *prometheus.CounterVec
}

func (n *node) openCredentials() *credentials {
	options := accounts.Options{Dir: string(n.config.DataDir), Redis: n.redis, Prefix: n.redisPrefix, Log: n.log}
	options.FailClosed = n.config.Redis != nil && n.config.Redis.OnFailure == weir.FailClosed
	c := &credentials{node: n, store: accounts.New(options)}
	c.store.Route(n.admin.API())
	c.tokenFailures = prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "weir_jwt_failures_total", Help: "Requests whose token was not believed.",
	}, []string{"reason"})
	c.keyFailures = prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "weir_key_failures_total", Help: "Requests refused for want of a valid API key.",
	}, []string{"reason"})
	n.metrics.MustRegister(c.keyFailures, c.tokenFailures)
	m := meter{n.metrics}
	m.gauge("weir_issued_keys", "API keys ever issued.", func() float64 { return float64(c.store.Len()) })
	m.up("weir_key_store_up", "0 while issued keys cannot be read, or they or their use cannot be stored.", c.store.IsUp)
	m.up("weir_jwks_up", "0 while the JWKS cannot be read.", func() bool {
		jwks := c.jwks.Load()
		return jwks == nil || !jwks.Failing()
	})
	return c
}

// prepare connects limits that are not yet in force, and changes nothing for those that are.
func (c *credentials) prepare(file *config.File, limits rules.Config) error {
	c.prepareTokens(file.Tokens())
	if limits.Keys == nil {
		return nil
	}
	limits.Keys.Issued = c.store
	limits.Keys.OnRefuse = func(state rules.KeyState) { c.keyFailures.WithLabelValues(state.String()).Inc() }
	if c.isRunning {
		return nil
	}
	if err := c.store.Load(c.node.background); err != nil {
		return err
	}
	c.isRunning = true
	c.node.run(c.store.Run)
	return nil
}

func (c *credentials) prepareTokens(tokens *config.Tokens) {
	if tokens == nil {
		return
	}
	counters := map[jwtkey.Failure]prometheus.Counter{}
	for _, failure := range jwtkey.Failures() {
		counters[failure] = c.tokenFailures.WithLabelValues(string(failure))
	}
	tokens.OnFailure = func(failure jwtkey.Failure) { counters[failure].Inc() }
	if tokens.JWKS == nil {
		return
	}
	tokens.JWKS.SetLogger(c.node.log)
	if earlier := c.jwks.Load(); earlier != nil {
		tokens.JWKS.Inherit(earlier)
	}
	tokens.JWKS.Prefetch()
}

// apply follows limits that have come into force.
func (c *credentials) apply(file *config.File, limits rules.Config) {
	var jwks *jwtkey.JWKS
	if tokens := file.Tokens(); tokens != nil {
		jwks = tokens.JWKS
	}
	c.jwks.Store(jwks)
	lostPlans, lostRules := c.store.Configure(limits)
	if len(lostPlans) > 0 {
		c.node.log.Warn("some accounts are on plans that a limit has no rate for, and get its default",
			"plans", strings.Join(lostPlans, ", "))
	}
	if len(lostRules) > 0 {
		c.node.log.Warn("some accounts have their own rates under limits that are gone",
			"limits", strings.Join(lostRules, ", "))
	}
}

// ReadAccounts returns the issued keys as they now are, for a command that serves nothing.
func ReadAccounts(ctx context.Context, file *config.File) (*accounts.Store, error) {
	options := accounts.Options{Dir: string(file.DataDir), Log: slog.Default()}
	if file.Redis != nil {
		redisOptions, err := file.RedisOptions()
		if err != nil {
			return nil, err
		}
		redis.SetLogger(redisLog{options.Log})
		shared, err := redisstore.Open(redisOptions)
		if err != nil {
			return nil, err
		}
		defer shared.Close()
		options.Redis = shared.Client()
		options.Prefix = redisOptions.Prefix
	}
	store := accounts.New(options)
	return store, store.Load(ctx)
}
