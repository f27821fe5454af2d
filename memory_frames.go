package weir

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"math"
	"time"
)

// A saved Memory is a series of frames. Each stands alone, so damage costs only the
// frame that it falls in, and a later frame overrides an earlier one key by key.
//
//	frame    "WLF1", the payload's length and its CRC-32 as 4 little-endian bytes each, the payload
//	payload  name, zone, algorithm, count, period, burst, queue, longest wait, time of saving, keys
//	key      tag, mark, counts, from, number of hits, then each hit's time and cost
//
// Numbers are unsigned varints, and a text follows its length. A key's hits replace
// those at the time "from" and later. A hit's time counts from the hit before it. A window
// has no hits, but for one whose cost is its debt.
const (
	frameMagic  = "WLF1"
	frameHeader = len(frameMagic) + 8
	// A frame ends once it passes frameTarget, and a long log is split over several keys.
	frameTarget = 32 << 10
	maxFrame    = 256 << 10
	maxKeyHits  = 1024
	// maxSavedTime keeps a time multiplied by a Refill inside an int64.
	maxSavedTime = math.MaxInt64/maxRefill - maxExact/maxRefill
)

type frame struct {
	name    tableName
	meter   *Meter
	savedAt int64
	keys    []savedKey
	// table is where the keys are being loaded.
	table *table
}

type savedKey struct {
	tag, mark int64
	counts    uint64
	from      int64
	hits      []hit
}

// frameWriter writes one table's keys. After an error it writes nothing more.
type frameWriter struct {
	to    io.Writer
	table *table
	keys  []byte
	err   error
}

func (w *frameWriter) add(key *savedKey) {
	for from, hits := key.from, key.hits; ; from = hits[0].at {
		count := min(len(hits), maxKeyHits)
		w.keys = appendVarints(w.keys, key.tag, key.mark, int64(key.counts), from, int64(count))
		var previous int64
		for _, h := range hits[:count] {
			w.keys = appendVarints(w.keys, h.at-previous, h.cost)
			previous = h.at
		}
		if len(w.keys) >= frameTarget {
			_ = w.flush() // the last flush returns it
		}
		hits = hits[count:]
		if len(hits) == 0 {
			return
		}
	}
}

func (w *frameWriter) flush() error {
	keys := w.keys
	w.keys = w.keys[:0]
	if len(keys) == 0 || w.err != nil {
		return w.err
	}
	limit := &w.table.meter.Limit
	out := append(make([]byte, 0, len(keys)+256), frameMagic...)[:frameHeader]
	for _, text := range []string{limit.Name, w.table.name.zone} {
		out = append(appendVarints(out, int64(len(text))), text...)
	}
	out = appendVarints(out, int64(limit.Algorithm), limit.Count, int64(limit.Period), limit.Burst, limit.Queue)
	out = append(appendVarints(out, int64(limit.MaxWait), w.table.clock.now()), keys...)
	binary.LittleEndian.PutUint32(out[len(frameMagic):], uint32(len(out)-frameHeader))
	binary.LittleEndian.PutUint32(out[len(frameMagic)+4:], crc32.ChecksumIEEE(out[frameHeader:]))
	_, w.err = w.to.Write(out)
	return w.err
}

func appendVarints(to []byte, numbers ...int64) []byte {
	for _, number := range numbers {
		to = binary.AppendUvarint(to, uint64(number))
	}
	return to
}

// readFrames visits each sound frame, and steps over anything else.
func readFrames(r io.Reader, visit func(*frame)) (skipped int64, err error) {
	in := bufio.NewReaderSize(r, 2*maxFrame)
	for {
		f, length, err := peekFrame(in)
		if err != nil && !errors.Is(err, io.EOF) {
			return skipped, err
		}
		if in.Buffered() == 0 {
			return skipped, nil
		}
		if f == nil {
			length = 1
			skipped++
		} else {
			visit(f)
		}
		_, _ = in.Discard(length) // these bytes are in the buffer
	}
}

// peekFrame returns nil unless a sound frame comes next.
func peekFrame(in *bufio.Reader) (f *frame, length int, err error) {
	header, err := in.Peek(frameHeader)
	if err != nil || !bytes.HasPrefix(header, []byte(frameMagic)) {
		return nil, 0, err
	}
	size := binary.LittleEndian.Uint32(header[len(frameMagic):])
	checksum := binary.LittleEndian.Uint32(header[len(frameMagic)+4:])
	if size > maxFrame {
		return nil, 0, nil
	}
	whole, err := in.Peek(frameHeader + int(size))
	if err != nil || crc32.ChecksumIEEE(whole[frameHeader:]) != checksum {
		return nil, 0, err
	}
	return decodeFrame(whole[frameHeader:]), len(whole), nil
}

// decodeFrame returns nil for a payload that no frameWriter could have written.
func decodeFrame(payload []byte) *frame {
	in := &payloadReader{rest: payload}
	name, zone := in.text(), in.text()
	meter, err := newMeter(Limit{
		Name:      name,
		Algorithm: Algorithm(in.number(math.MaxUint8)),
		Count:     in.number(maxExact),
		Period:    time.Duration(in.number(math.MaxInt64)),
		Burst:     in.number(maxExact),
		Queue:     in.number(maxExact),
		MaxWait:   time.Duration(in.number(math.MaxInt64)),
	})
	if err != nil {
		return nil
	}
	f := &frame{name: tableNameOf(meter), meter: meter, savedAt: in.number(maxSavedTime)}
	f.name.zone = zone
	for len(in.rest) > 0 && !in.failed {
		f.keys = append(f.keys, in.key())
	}
	if in.failed {
		return nil
	}
	return f
}

type payloadReader struct {
	rest   []byte
	failed bool
}

func (r *payloadReader) key() savedKey {
	key := savedKey{
		tag:    int64(r.unsigned(math.MaxUint64)) | 1,
		mark:   r.number(math.MaxInt64),
		counts: r.unsigned(math.MaxUint64),
		from:   r.number(math.MaxInt64),
	}
	var at int64
	for range r.number(maxKeyHits) {
		at += r.number(maxSavedTime - at)
		key.hits = append(key.hits, hit{at: at, cost: r.number(maxExact)})
	}
	return key
}

func (r *payloadReader) number(highest int64) int64 { return int64(r.unsigned(uint64(highest))) }

func (r *payloadReader) unsigned(highest uint64) uint64 {
	number, size := binary.Uvarint(r.rest)
	if size <= 0 || number > highest {
		r.failed = true
		return 0
	}
	r.rest = r.rest[size:]
	return number
}

func (r *payloadReader) text() string {
	length := r.number(maxFrame)
	if length > int64(len(r.rest)) {
		r.failed = true
		return ""
	}
	text := string(r.rest[:length])
	r.rest = r.rest[length:]
	return text
}
