package acme

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/google/renameio/v2/maybe"
	"github.com/redis/go-redis/v9"

	"github.com/weir/weir/internal/keyring"
)

// A Store keeps the account's key, the certificate and the answers to challenges.
type Store interface {
	// get returns nil for an entry that is not there.
	get(ctx context.Context, name string) ([]byte, error)
	// put may forget the entry after life.
	put(ctx context.Context, name string, value []byte, life time.Duration) error
	remove(ctx context.Context, name string) error
	// lock reports whether this node has got the lock, which then lasts for life.
	lock(ctx context.Context, name string, life time.Duration) (bool, error)
	unlockAfter(ctx context.Context, name string, wait time.Duration) error
}

// A Folder is one node's Store, which only its owner can read.
type Folder string

func (f Folder) get(_ context.Context, name string) ([]byte, error) {
	value, err := os.ReadFile(filepath.Join(string(f), name))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return value, err
}

func (f Folder) put(_ context.Context, name string, value []byte, _ time.Duration) error {
	if err := os.MkdirAll(string(f), 0o700); err != nil {
		return err
	}
	return maybe.WriteFile(filepath.Join(string(f), name), value, 0o600)
}

func (f Folder) remove(_ context.Context, name string) error {
	return os.Remove(filepath.Join(string(f), name))
}

func (Folder) lock(context.Context, string, time.Duration) (bool, error) { return true, nil }

func (Folder) unlockAfter(context.Context, string, time.Duration) error { return nil }

type redisStore struct {
	client redis.UniversalClient
	prefix string
	sealer keyring.Sealer
}

// InRedis returns a fleet's Store. Each entry is sealed, and bound to its name.
func InRedis(client redis.UniversalClient, prefix string, ring keyring.Keyring) Store {
	return redisStore{client: client, prefix: prefix + "acme:v1:", sealer: ring.Sealer("acme")}
}

// get takes an entry that no secret opens for a missing one, which a node's own copy then replaces.
func (r redisStore) get(ctx context.Context, name string) ([]byte, error) {
	sealed, err := r.client.Get(ctx, r.prefix+name).Bytes()
	if err != nil && !errors.Is(err, redis.Nil) {
		return nil, err
	}
	value, _ := r.sealer.OpenBound(sealed, []byte(name))
	return value, nil
}

func (r redisStore) put(ctx context.Context, name string, value []byte, life time.Duration) error {
	return r.client.Set(ctx, r.prefix+name, r.sealer.SealBound(value, []byte(name)), life).Err()
}

func (r redisStore) remove(ctx context.Context, name string) error {
	return r.client.Del(ctx, r.prefix+name).Err()
}

func (r redisStore) lock(ctx context.Context, name string, life time.Duration) (bool, error) {
	return r.client.SetNX(ctx, r.prefix+name, "", life).Result()
}

func (r redisStore) unlockAfter(ctx context.Context, name string, wait time.Duration) error {
	return r.client.PExpire(ctx, r.prefix+name, wait).Err()
}
