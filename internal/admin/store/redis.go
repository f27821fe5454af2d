package store

import (
	"context"
	"encoding/json"
	"errors"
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
	return newInRedis(client, prefix, ring)
}

func newInRedis(client redis.UniversalClient, prefix string, ring keyring.Keyring) *inRedis {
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

// replaceIfUnchanged cannot undo a change that came after the reading. An empty text stands for no value.
const replaceIfUnchanged = `if (redis.call("HGET", KEYS[1], ARGV[1]) or "") ~= ARGV[2] then
	return 0
elseif ARGV[3] == "" then
	return redis.call("HDEL", KEYS[1], ARGV[1])
end
return redis.call("HSET", KEYS[1], ARGV[1], ARGV[3])`

// replace puts values, or removes them if they are nil, wherever Redis still has what was read.
func (s *inRedis) replace(
	ctx context.Context, section string, read map[string]string, values map[string]json.RawMessage,
) error {
	if len(values) == 0 {
		return nil
	}
	return s.write(ctx, section, func(ctx context.Context, pipe redis.Pipeliner, key string) {
		for name, value := range values {
			var sealed []byte
			if value != nil {
				sealed = s.sealer.Seal(value)
			}
			pipe.Eval(ctx, replaceIfUnchanged, []string{key}, name, read[name], sealed)
		}
	})
}

func (s *inRedis) Renew(ctx context.Context, section string) error {
	sealed, err := s.sealedValues(ctx, section)
	if err != nil {
		return err
	}
	return s.replace(ctx, section, sealed, s.openAll(sealed))
}

// openAll leaves out what no secret opens.
func (s *inRedis) openAll(sealed map[string]string) map[string]json.RawMessage {
	values := make(map[string]json.RawMessage, len(sealed))
	for name, text := range sealed {
		if value, err := s.sealer.Open([]byte(text)); err == nil {
			values[name] = value
		}
	}
	return values
}

func (s *inRedis) sealedValues(ctx context.Context, section string) (map[string]string, error) {
	ctx, cancel := context.WithTimeout(ctx, redisTimeout)
	defer cancel()
	sealed, err := s.client.HGetAll(ctx, s.prefix+section).Result()
	return sealed, blameRedis(err)
}

// sealedValue is empty if there is none.
func (s *inRedis) sealedValue(ctx context.Context, section, name string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, redisTimeout)
	defer cancel()
	sealed, err := s.client.HGet(ctx, s.prefix+section, name).Bytes()
	if errors.Is(err, redis.Nil) {
		return nil, nil
	}
	return sealed, blameRedis(err)
}

func (s *inRedis) Get(ctx context.Context, section, name string) (json.RawMessage, error) {
	sealed, err := s.sealedValue(ctx, section, name)
	value, _ := s.sealer.Open(sealed) // one that cannot be opened counts as none
	return value, err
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
	return s.openAll(sealed), err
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
