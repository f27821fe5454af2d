package usage

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"
)

const (
	redisTimeout = 2 * time.Second
	// pulseLifetime outlasts any pause that is not worth checking every sheet for.
	pulseLifetime = 10 * time.Minute
	// restoreBudget is how much of each turn goes to sheets that Redis has lost.
	restoreBudget = 250 * time.Millisecond
)

var errBehind = errors.New("redis has lost part of a day's use")

// putScript never replaces a sheet with an older one, so a call that timed out may run late.
var putScript = redis.NewScript(`
local day, sheet = KEYS[1], KEYS[2]
local writer, from, version, text, expiry = ARGV[1], tonumber(ARGV[2]), tonumber(ARGV[3]), ARGV[4], ARGV[5]
local stored = 0
if redis.call('EXISTS', sheet) == 1 then
  stored = tonumber(redis.call('HGET', day, writer)) or 0
end
if stored >= version then
  return 1
elseif from == 0 then
  redis.call('SET', sheet, text)
elseif from == stored then
  redis.call('APPEND', sheet, text)
else
  return 0
end
redis.call('HSET', day, writer, version)
redis.call('EXPIREAT', day, expiry)
redis.call('EXPIREAT', sheet, expiry)
return 1
`)

// shared keeps sheets in Redis: a string for each, and for each day a hash of its writers' versions.
type shared struct {
	client redis.UniversalClient
	prefix string
	writer string
	files  *folder

	// pulse counts this process's turns, here and in Redis. If the two differ, Redis has lost writes.
	pulse int64
	// hasSheets is false while there is nothing that Redis could lose.
	hasListed, hasSheets bool
	// unchecked are the sheets in files that Redis may lack, such as an earlier process's last second.
	unchecked []sheetID
}

func (r *shared) dayKey(day string) string { return r.prefix + day }

func (r *shared) sheetKey(id sheetID) string { return r.prefix + id.day + ":" + id.writer }

func (r *shared) put(ctx context.Context, s *sheet, from progress) error {
	day, err := time.Parse(DayFormat, s.day)
	if err != nil {
		return err
	}
	r.hasSheets = true
	ctx, cancel := context.WithTimeout(ctx, redisTimeout)
	defer cancel()
	keys := []string{r.dayKey(s.day), r.sheetKey(s.sheetID)}
	expiry := day.AddDate(0, 0, KeptDays+1).Unix()
	text := s.text[from.bytes:]
	isStored, err := putScript.Run(ctx, r.client, keys, s.writer, from.version, s.version, text, expiry).Bool()
	if err == nil && !isStored {
		return errBehind
	}
	return err
}

func (r *shared) tend(ctx context.Context) (hasLost bool, err error) {
	if r.hasSheets {
		hasLost, err = r.takePulse(ctx)
		if err != nil {
			return false, err
		}
	}
	if hasLost || !r.hasListed {
		r.unchecked, _ = r.files.list() // the folder reports its own trouble
		r.hasListed = true
		r.hasSheets = r.hasSheets || len(r.unchecked) > 0
	}
	return hasLost, r.restore(ctx)
}

// takePulse takes the first pulse for a loss too, as what was stored before it may be gone.
func (r *shared) takePulse(ctx context.Context) (hasLost bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, redisTimeout)
	defer cancel()
	key := r.prefix + "pulse:" + r.writer
	var pulse *redis.IntCmd
	_, err = r.client.TxPipelined(ctx, func(pipe redis.Pipeliner) error {
		pulse = pipe.Incr(ctx, key)
		return pipe.Expire(ctx, key, pulseLifetime).Err()
	})
	if err != nil {
		return false, err
	}
	hasLost = pulse.Val() == 1 || pulse.Val() != r.pulse+1
	r.pulse = pulse.Val()
	return hasLost, nil
}

// restore starts with the latest days.
func (r *shared) restore(ctx context.Context) error {
	for start := time.Now(); len(r.unchecked) > 0 && time.Since(start) < restoreBudget; {
		last := len(r.unchecked) - 1
		if err := r.restoreSheet(ctx, r.unchecked[last]); err != nil {
			return err
		}
		r.unchecked = r.unchecked[:last]
	}
	return nil
}

// restoreSheet passes over a file that cannot be read, which an export reports.
func (r *shared) restoreSheet(ctx context.Context, id sheetID) error {
	versions, err := r.versions(ctx, id.day)
	if err != nil {
		return err
	}
	s, _ := r.files.read(id)
	if s.version <= versions[id.writer] {
		return nil
	}
	return r.put(ctx, &s, progress{})
}

func (r *shared) versions(ctx context.Context, day string) (map[string]int64, error) {
	ctx, cancel := context.WithTimeout(ctx, redisTimeout)
	defer cancel()
	texts, err := r.client.HGetAll(ctx, r.dayKey(day)).Result()
	versions := make(map[string]int64, len(texts))
	for writer, text := range texts {
		versions[writer], _ = strconv.ParseInt(text, 10, 64) // the script wrote it
	}
	return versions, err
}

func (r *shared) readDay(ctx context.Context, day string) (sheets []sheet, err error) {
	versions, err := r.versions(ctx, day)
	if err != nil {
		return nil, err
	}
	for writer := range versions {
		id := sheetID{day: day, writer: writer}
		text, err := r.client.Get(ctx, r.sheetKey(id)).Bytes()
		if err != nil {
			return nil, fmt.Errorf("%s: %w", r.sheetKey(id), err)
		}
		s, err := storedSheet(id, text)
		if err != nil {
			return nil, err
		}
		sheets = append(sheets, s)
	}
	return sheets, nil
}
