package config

import (
	"cmp"
	"crypto/tls"
	"time"

	"github.com/weir/weir"
	"github.com/weir/weir/internal/keyring"
	"github.com/weir/weir/redisstore"
)

const minSecretLength = 16

// Redis is where nodes share their state.
type Redis struct {
	Source
	// Like `redis://user:password@host:6379/2`, or `rediss://` for TLS. With Sentinel it names a Sentinel, and holds
	// the master's user and password. With Cluster it names a node.
	URL string `yaml:"url"`
	// The master's name, which turns Sentinel on.
	SentinelMaster string `yaml:"sentinel_master"`
	// The user for the Sentinels themselves.
	SentinelUsername string `yaml:"sentinel_username"`
	// The password for the Sentinels themselves.
	SentinelPassword string `yaml:"sentinel_password"`
	// Whether `url` is a node of a Redis Cluster. Default: `false`.
	Cluster bool `yaml:"cluster"`
	// Further Sentinels or nodes of the cluster, each as host:port.
	Addresses []string `yaml:"addresses"`
	// A PEM file of the authorities that verify Redis. Default: the system's.
	CA Path `yaml:"ca"`
	// A PEM file with a client certificate.
	Cert Path `yaml:"cert"`
	// A PEM file with that certificate's private key.
	Key Path `yaml:"key"`
	// Starts every key. Default: `"weir:"`.
	Prefix string `yaml:"prefix"`
	// How long one decision waits for Redis. Default: `250ms`.
	Timeout time.Duration `yaml:"timeout"`
	// What limits do while Redis is away: each node limits by itself, everything passes, or requests get 503.
	// Default: `local`.
	OnFailure weir.FailureMode `yaml:"on_failure"`
}

// UnmarshalText lets the URL stand for the whole mapping.
func (r *Redis) UnmarshalText(text []byte) error {
	r.URL = string(text)
	return nil
}

func (f *File) checkSharing() error {
	for _, secret := range f.Secret {
		if len(secret) < minSecretLength {
			return f.Errorf("secret", "it needs at least %d characters; "+
				"make one with: openssl rand -hex 32", minSecretLength)
		}
	}
	switch {
	case f.MaxKeys < 1:
		return f.Errorf("max_keys", "it must be 1 or more")
	case f.Redis != nil && len(f.Secret) == 0:
		return f.Errorf("redis", "nodes that share Redis need one secret, which keeps clients' keys unreadable there; "+
			`add secret: "${WEIR_SECRET}" and give every node the same value`)
	case f.Redis != nil && (f.Redis.Cert == "") != (f.Redis.Key == ""):
		return f.Redis.Errorf("", "a client certificate needs both cert and key")
	}
	return nil
}

// RedisOptions reads the files that the redis section names, and connects to nothing.
func (f *File) RedisOptions() (redisstore.Options, error) {
	r := f.Redis
	secrets := keyring.Keyring(f.Secret).Keys("limit keys")
	options := redisstore.Options{
		URL: r.URL, Cluster: r.Cluster, Addrs: r.Addresses,
		SentinelMaster: r.SentinelMaster, SentinelUsername: r.SentinelUsername, SentinelPassword: r.SentinelPassword,
		Prefix: cmp.Or(r.Prefix, "weir:"), Secret: secrets[0], EarlierSecrets: secrets[1:],
		Timeout: r.Timeout, OnFailure: r.OnFailure, MaxLocalKeys: f.MaxKeys,
	}
	if r.CA != "" || r.Cert != "" {
		roots, err := readRoots(r.CA)
		if err != nil {
			return options, r.Wrap("ca", err)
		}
		options.TLS = &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12}
	}
	if r.Cert != "" {
		certificate, err := tls.LoadX509KeyPair(string(r.Cert), string(r.Key))
		if err != nil {
			return options, r.Wrap("cert", err)
		}
		options.TLS.Certificates = []tls.Certificate{certificate}
	}
	return options, f.Wrap("redis", options.Validate())
}
