package redisstore

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/redis/go-redis/v9"
)

// New returns a store on a client that the caller has made, and will close after the store.
// The options that say how to connect, such as URL, must be empty. The client may retry as it
// likes: a decision is never sent twice.
//
// A ClusterClient or a Ring needs ContextTimeoutEnabled, or Timeout could not bound a decision.
func New(client redis.UniversalClient, options Options) (*Store, error) {
	connects := options.URL != "" || options.SentinelMaster != "" || len(options.Addrs) > 0 || options.TLS != nil
	switch {
	case client == nil:
		return nil, errors.New("redisstore: the client is nil")
	case connects:
		return nil, errors.New("redisstore: the client says how to connect; leave out URL, Addrs, TLS and SentinelMaster")
	}
	if err := options.checkStore(); err != nil {
		return nil, fmt.Errorf("redisstore: %w", err)
	}
	obeysDeadlines := true
	switch known := client.(type) {
	case *redis.Client:
		if !known.Options().ContextTimeoutEnabled {
			client = known.WithTimeout(cmp.Or(options.Timeout, DefaultTimeout)) // it shares the connections
		}
	case *redis.ClusterClient:
		options.Cluster = true
		obeysDeadlines = known.Options().ContextTimeoutEnabled
	case *redis.Ring:
		options.Cluster = true
		obeysDeadlines = known.Options().ContextTimeoutEnabled
	}
	if !obeysDeadlines {
		return nil, errors.New("redisstore: set ContextTimeoutEnabled in the client's options, so that decisions time out")
	}
	return newStore(client, options), nil
}
