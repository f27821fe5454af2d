package redisstore

import (
	"context"
	"crypto/sha1"
	_ "embed"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/weir/weir"
)

// The script's arguments are packed, little-endian, with every number a double,
// because parsing them one by one would cost Redis more than deciding does.
//
//	KEYS     each distinct key, once, then the receipt's key if there is a receipt
//	ARGV[1]  for each check: op, flags, key index, limit index, cost, and the stamp or, for OpCharge, MaxDebt
//	ARGV[2]  the time, or "" for Redis's own
//	ARGV[3]  the receipt's number, or ""
//	ARGV[4]  the receipt's expiry in ms
//	then     for each distinct limit: its numbers, and its keys' expiry in ms
//
// The reply is the time, then each check's outcome and usage, with each group in
// reverse. The "#!lua" line makes Redis refuse the script whole, and not halfway,
// when it cannot write.
//
//go:embed decide.lua
var script string

var scriptHash = func() string {
	sum := sha1.Sum([]byte(script))
	return hex.EncodeToString(sum[:])
}()

const (
	flagShadow      = 1
	flagLastOfGroup = 2
	flagOnlyPeeks   = 4
	checkBytes      = 26
)

// replySizes are how many numbers the script returns for a check.
var replySizes = [...]int{weir.Schedule: 2, weir.Window: 5, weir.Log: 4}

var errShortReply = errors.New("the script's reply is too short")

// encode returns an EVALSHA command for the calls.
func (s *Store) encode(calls []*call, r *receipt, now time.Time) []any {
	count := 0
	for _, call := range calls {
		count += len(call.entries)
	}
	args := append(make([]any, 0, count+10), "EVALSHA", scriptHash, 0)
	checks := make([]byte, 0, count*checkBytes)
	var slots map[string]uint32
	if len(calls) > 1 {
		slots = make(map[string]uint32, count)
	}
	var meters []*weir.Meter
	for _, call := range calls {
		for i := range call.entries {
			e := &call.entries[i]
			slot := slots[e.key]
			if slot == 0 {
				args = append(args, &e.key)
				slot = uint32(len(args) - 3)
				if slots != nil {
					slots[e.key] = slot
				}
			}
			limit := slices.Index(meters, e.meter())
			if limit < 0 {
				limit = len(meters)
				meters = append(meters, e.meter())
			}
			var flags byte
			if e.Shadow {
				flags |= flagShadow
			}
			if e.Op == weir.OpPeek && call.onlyPeeks() {
				flags |= flagOnlyPeeks
			}
			if i == len(call.entries)-1 {
				flags |= flagLastOfGroup
			}
			checks = binary.LittleEndian.AppendUint32(append(checks, byte(e.Op), flags), slot)
			checks = binary.LittleEndian.AppendUint32(checks, uint32(limit+1))
			if e.Op == weir.OpCharge {
				checks = appendNumbers(checks, e.Cost, e.meter().MaxDebt)
			} else {
				checks = appendNumbers(checks, e.Cost, e.Decision.Stamp)
			}
		}
	}
	var receiptNumber any = ""
	if r != nil {
		args = append(args, r.key)
		receiptNumber = r.number
	}
	args[2] = len(args) - 3

	clock, expiryMargin := "", time.Second
	if s.options.Clock != nil { // Redis expires keys by its own clock, which a test cannot stop
		clock, expiryMargin = strconv.FormatInt(now.UnixMicro(), 10), time.Hour
	}
	args = append(args, checks, clock, receiptNumber, int64(receiptLife/time.Millisecond))
	for _, m := range meters {
		args = append(args, encodeLimit(m, now.UnixMicro()), lifetimeMillis(m)+expiryMargin.Milliseconds())
	}
	return args
}

func encodeLimit(m *weir.Meter, now int64) []byte {
	var sliding byte
	if m.Limit.Algorithm == weir.SlidingWindow {
		sliding = 1
	}
	limit := append(make([]byte, 0, 48), byte(m.Shape), sliding)
	limit = appendNumbers(limit, m.Size, m.Period, m.Scale, m.Refill, m.Capacity)
	if m.Calendar() {
		// Lua has no calendar, so it picks among the boundaries around our time.
		for boundary, i := now-(24*time.Hour).Microseconds(), 0; i < 4; i++ {
			boundary = m.WindowEnd(boundary)
			limit = appendNumbers(limit, boundary)
		}
	}
	return limit
}

// lifetimeMillis is the longest that a key can take to become as good as new.
func lifetimeMillis(m *weir.Meter) int64 {
	switch {
	case m.Shape == weir.Schedule:
		return m.Capacity / m.Refill / 1000
	case m.Limit.Algorithm == weir.SlidingWindow:
		return 2 * m.Period / 1000
	case m.Calendar():
		return (m.Period + m.Period/8) / 1000
	default:
		return m.Period / 1000
	}
}

func appendNumbers(to []byte, numbers ...int64) []byte {
	for _, number := range numbers {
		to = binary.LittleEndian.AppendUint64(to, math.Float64bits(float64(number)))
	}
	return to
}

func readNumbers(packed []byte) (numbers []int64) {
	for ; len(packed) >= 8; packed = packed[8:] {
		numbers = append(numbers, int64(math.Float64frombits(binary.LittleEndian.Uint64(packed))))
	}
	return numbers
}

// decode gives each entry its usage and outcome.
func decode(reply []int64, calls []*call) error {
	at := 1
	for _, call := range calls {
		for i := len(call.entries) - 1; i >= 0; i-- {
			e := &call.entries[i]
			size := replySizes[e.meter().Shape]
			if at+size > len(reply) {
				return errShortReply
			}
			e.outcome, e.usage = weir.Outcome(reply[at]), weir.Usage{Now: reply[0], Spent: reply[at+1]}
			switch e.meter().Shape {
			case weir.Window:
				e.usage.End, e.usage.Earlier = reply[at+2], reply[at+3]
				e.usage.Owed = reply[at+4]
			case weir.Log:
				e.usage.End, e.usage.FreeAt = reply[at+2], reply[at+3]
			}
			at += size
		}
	}
	return nil
}

// sentOnce is a command that the client must not send again: one that timed out
// may have run.
type sentOnce struct{ *redis.IntSliceCmd }

func (sentOnce) NoRetry() bool { return true }

func (s *Store) evaluate(ctx context.Context, args []any) ([]int64, error) {
	command := sentOnce{redis.NewIntSliceCmd(ctx, args...)}
	command.SetFirstKeyPos(3)
	err := s.client.Process(ctx, command)
	if args[0] == "EVALSHA" && redis.HasErrorPrefix(err, "NOSCRIPT") {
		args[0], args[1] = "EVAL", script
		return s.evaluate(ctx, args)
	}
	return command.Val(), err
}
