package accounts

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"iter"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/weir/weir/internal/sleep"
)

const (
	redisTimeout = 2 * time.Second
	// An entry ends with the line that takes it past entryBytes.
	entryBytes    = 8 << 10
	entriesAtOnce = 256
	linesField    = "lines"
	// claimLength outlasts writing millions of keys, and bounds the wait if the claimant dies.
	claimLength = 30 * time.Second
)

// A redisJournal is a stream. A node that no longer finds the last entry it read
// knows that Redis has lost some, to a restart or a failover, or has been compacted.
type redisJournal struct {
	client redis.UniversalClient
	key    string
}

func (j redisJournal) read(ctx context.Context, after position) (piece, error) {
	entries, err := j.entriesFrom(ctx, cmp.Or(after.mark, "-"))
	if err != nil {
		return piece{}, err
	}
	if after.mark != "" {
		if len(entries) == 0 || entries[0].ID != after.mark {
			p, err := j.read(ctx, position{})
			p.startedAgain = true
			return p, err
		}
		entries = entries[1:]
	}
	p := piece{next: after}
	for _, entry := range entries {
		text, _ := entry.Values[linesField].(string)
		p.text = append(p.text, text...)
		p.next.mark = entry.ID
	}
	return p, nil
}

func (j redisJournal) entriesFrom(ctx context.Context, id string) ([]redis.XMessage, error) {
	ctx, cancel := context.WithTimeout(ctx, redisTimeout)
	defer cancel()
	return j.client.XRangeN(ctx, j.key, id, "+", entriesAtOnce).Result()
}

func (j redisJournal) await(ctx context.Context, after position) {
	ctx, cancel := context.WithTimeout(ctx, redisTimeout)
	defer cancel()
	streams := []string{j.key, cmp.Or(after.mark, "0")}
	err := j.client.XRead(ctx, &redis.XReadArgs{Streams: streams, Count: 1, Block: pollInterval}).Err()
	if err != nil && !errors.Is(err, redis.Nil) {
		_ = sleep.For(ctx, pollInterval)
	}
}

func (j redisJournal) append(ctx context.Context, text []byte) error {
	ctx, cancel := context.WithTimeout(ctx, redisTimeout)
	defer cancel()
	_, err := j.client.Pipelined(ctx, func(pipe redis.Pipeliner) error {
		for len(text) > 0 {
			least := min(entryBytes, len(text)-1)
			end := least + bytes.IndexByte(text[least:], '\n') + 1
			pipe.XAdd(ctx, &redis.XAddArgs{Stream: j.key, Values: []string{linesField, string(text[:end])}})
			text = text[end:]
		}
		return nil
	})
	return err
}

// rewrite adds before it trims, so the stream is whole at every moment.
func (j redisJournal) rewrite(ctx context.Context, upTo position, texts iter.Seq[[]byte]) error {
	if err := j.append(ctx, startLine()); err != nil {
		return err
	}
	for text := range texts {
		if err := j.append(ctx, text); err != nil {
			return err
		}
	}
	ctx, cancel := context.WithTimeout(ctx, redisTimeout)
	defer cancel()
	return j.client.XTrimMinID(ctx, j.key, upTo.mark).Err()
}

func (j redisJournal) claim(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, redisTimeout)
	defer cancel()
	return j.client.SetNX(ctx, j.key+":claim", "", claimLength).Val()
}
