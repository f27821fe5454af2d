package store

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/weir/weir/internal/keyring"
)

const (
	redisTimeout = 2 * time.Second
	// lifetime outlasts the longest ban, and is renewed by each write.
	lifetime = 400 * 24 * time.Hour
)

type inRedis struct {
	client redis.UniversalClient
	prefix string
	sealer keyring.Sealer
}

// InRedis encrypts every value, since they name clients. One that no secret on the
// keyring opens is passed over.
func InRedis(client redis.UniversalClient, prefix string, ring keyring.Keyring) Store {
	return &inRedis{client: client, prefix: prefix + "board:v1:", sealer: ring.Sealer("board")}
}

// commands queues the changes to one key.
type commands func(ctx context.Context, pipe redis.Pipeliner, key string)

func (s *inRedis) write(ctx context.Context, name string, add commands) error {
	ctx, cancel := context.WithTimeout(ctx, redisTimeout)
	defer cancel()
	_, err := s.client.TxPipelined(ctx, func(pipe redis.Pipeliner) error {
		add(ctx, pipe, s.prefix+name)
		return pipe.Expire(ctx, s.prefix+name, lifetime).Err()
	})
	return blameRedis(err)
}

func (s *inRedis) Put(ctx context.Context, section, name string, value json.RawMessage) error {
	return s.write(ctx, section, func(ctx context.Context, pipe redis.Pipeliner, key string) {
		if value == nil {
			pipe.HDel(ctx, key, name)
		} else {
			pipe.HSet(ctx, key, name, s.sealer.Seal(value))
		}
	})
}

// replaceIfUnchanged cannot bring back a value that was removed after it was read.
const replaceIfUnchanged = `if redis.call("HGET", KEYS[1], ARGV[1]) == ARGV[2] then
	redis.call("HSET", KEYS[1], ARGV[1], ARGV[3])
end
return 0`

func (s *inRedis) Renew(ctx context.Context, section string) error {
	sealed, err := s.sealedValues(ctx, section)
	if err != nil || len(sealed) == 0 {
		return err
	}
	return s.write(ctx, section, func(ctx context.Context, pipe redis.Pipeliner, key string) {
		for name, text := range sealed {
			if value, err := s.sealer.Open([]byte(text)); err == nil {
				pipe.Eval(ctx, replaceIfUnchanged, []string{key}, name, text, s.sealer.Seal(value))
			}
		}
	})
}

func (s *inRedis) sealedValues(ctx context.Context, section string) (map[string]string, error) {
	ctx, cancel := context.WithTimeout(ctx, redisTimeout)
	defer cancel()
	sealed, err := s.client.HGetAll(ctx, s.prefix+section).Result()
	return sealed, blameRedis(err)
}

func blameRedis(err error) error {
	if err != nil {
		return fmt.Errorf("a call to Redis failed: %w", err)
	}
	return nil
}

func (s *inRedis) Append(ctx context.Context, entry json.RawMessage) error {
	return s.write(ctx, "audit", func(ctx context.Context, pipe redis.Pipeliner, key string) {
		pipe.LPush(ctx, key, s.sealer.Seal(entry))
		pipe.LTrim(ctx, key, 0, MaxLogEntries-1)
	})
}

func (s *inRedis) All(ctx context.Context, section string) (map[string]json.RawMessage, error) {
	sealed, err := s.sealedValues(ctx, section)
	values := make(map[string]json.RawMessage, len(sealed))
	for name, text := range sealed {
		if value, err := s.sealer.Open([]byte(text)); err == nil {
			values[name] = value
		}
	}
	return values, err
}

func (s *inRedis) Latest(ctx context.Context, count int) (entries []json.RawMessage, err error) {
	ctx, cancel := context.WithTimeout(ctx, redisTimeout)
	defer cancel()
	sealed, err := s.client.LRange(ctx, s.prefix+"audit", 0, int64(count-1)).Result()
	for _, text := range sealed {
		if entry, err := s.sealer.Open([]byte(text)); err == nil {
			entries = append(entries, entry)
		}
	}
	return entries, blameRedis(err)
}
