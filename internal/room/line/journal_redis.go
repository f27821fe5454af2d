package line

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
)

const (
	appendTimeout   = 2 * time.Second
	snapshotTimeout = 5 * time.Second
)

// The journal is a stream, whose ids give every node the same clock, and a hash
// with a snapshot and the id that it follows. A line that no node has compacted
// or loaded for 30 days expires.
const luaHelpers = `
local log, base = KEYS[1], KEYS[2]
local function holds(id) return id and #redis.call('XRANGE', log, id, id) == 1 end
local function keep() for _, key in ipairs(KEYS) do redis.call('EXPIRE', key, 2592000) end end
local function flatten(into, entries)
	for _, entry in ipairs(entries) do
		into[#into + 1] = entry[1]
		into[#into + 1] = entry[2][2]
	end
	return into
end
`

var (
	// Takes a blank snapshot. Returns the snapshot, its id, then ids and entries.
	loadScript = redis.NewScript(luaHelpers + `
if not holds(redis.call('HGET', base, 'id')) then
	redis.call('DEL', log)
	redis.call('HSET', base, 'id', redis.call('XADD', log, '*', 'c', ''), 'snapshot', ARGV[1])
end
keep()
local stored = redis.call('HMGET', base, 'snapshot', 'id')
return flatten(stored, redis.call('XRANGE', log, '(' .. stored[2], '+'))`)

	// Takes the last id seen and an entry. Returns its id, then others' ids and entries.
	appendScript = redis.NewScript(luaHelpers + `
local seen = redis.call('XRANGE', log, ARGV[1], '+')
if #seen == 0 or table.remove(seen, 1)[1] ~= ARGV[1] then return false end
return flatten({redis.call('XADD', log, '*', 'c', ARGV[2])}, seen)`)

	// Takes an id and its snapshot. Entries since the previous snapshot stay, for
	// nodes that are a little behind.
	compactScript = redis.NewScript(luaHelpers + `
local previous = redis.call('HGET', base, 'id')
if holds(ARGV[1]) then
	if previous and #redis.call('XRANGE', log, previous, ARGV[1], 'COUNT', 1) == 1 then
		redis.call('XTRIM', log, 'MINID', previous)
	end
	redis.call('HSET', base, 'id', ARGV[1], 'snapshot', ARGV[2])
	keep()
end
return 1`)
)

type redisJournal struct {
	client redis.UniversalClient
	keys   []string
	last   string
}

// InRedis returns the journal that every node with a room of this name shares.
//
// An append that timed out may have happened. The node then meets its own entry
// as another's, and the numbers in it are those of people who have left.
func InRedis(client redis.UniversalClient, prefix, name string) Journal {
	prefix += "{room:" + name + "}:"
	return &redisJournal{client: client, keys: []string{prefix + "log", prefix + "snapshot"}}
}

func (j *redisJournal) run(script *redis.Script, timeout time.Duration, args ...any) *redis.Cmd {
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	return script.Run(ctx, j.client, j.keys, args...)
}

func (j *redisJournal) load(blank []byte) ([]byte, []entry, error) {
	reply, err := j.run(loadScript, snapshotTimeout, blank).StringSlice()
	if err != nil {
		return nil, nil, err
	}
	j.last = reply[max(len(reply)-2, 1)]
	return []byte(reply[0]), readEntries(reply[2:]), nil
}

func (j *redisJournal) append(commands []byte) (int64, []entry, error) {
	reply, err := j.run(appendScript, appendTimeout, j.last, commands).StringSlice()
	if errors.Is(err, redis.Nil) {
		return 0, nil, errLostTrack
	} else if err != nil {
		return 0, nil, err
	}
	j.last = reply[0]
	return wallOf(j.last), readEntries(reply[1:]), nil
}

func readEntries(pairs []string) (entries []entry) {
	for i := 0; i < len(pairs); i += 2 {
		entries = append(entries, entry{wall: wallOf(pairs[i]), commands: []byte(pairs[i+1])})
	}
	return entries
}

func wallOf(id string) int64 {
	milliseconds, _, _ := strings.Cut(id, "-")
	wall, _ := strconv.ParseInt(milliseconds, 10, 64)
	return wall
}

func (j *redisJournal) compact(snapshot []byte) error {
	return j.run(compactScript, snapshotTimeout, j.last, snapshot).Err()
}

func (*redisJournal) sync() error  { return nil }
func (*redisJournal) close() error { return nil }
