package line

import (
	"crypto/sha256"
	"encoding/binary"
	"math/bits"
	"sort"
	"time"
)

// roundGap keeps the list of rounds short.
const roundGap = 2 * time.Second

// A round is a run of numbers that share the same run of places at random.
type round struct{ First, Last uint64 }

// draw shuffles those who have no place yet: at the opening or, in random order,
// whenever the last round has run out.
func (s *state) draw() {
	if s.Drawn == s.Issued || s.isEarly() {
		return
	}
	if s.Rules.Random && (s.Called < s.Drawn || len(s.Door) >= s.available() || s.Clock-s.DrawnAt < roundGap) {
		return
	}
	s.Rounds = append(s.Rounds, round{First: s.Drawn + 1, Last: s.Issued})
	s.Drawn, s.DrawnAt = s.Issued, s.Clock
}

func (r round) size() uint64 { return r.Last - r.First + 1 }

// roundOf takes a number or a place.
func (s *state) roundOf(n uint64) (r round, shuffled bool) {
	i := sort.Search(len(s.Rounds), func(i int) bool { return s.Rounds[i].Last >= n })
	if i == len(s.Rounds) || n < s.Rounds[i].First {
		return round{}, false
	}
	return s.Rounds[i], true
}

// placeOf is for a number that has been drawn.
func (s *state) placeOf(number uint64) uint64 {
	r, shuffled := s.roundOf(number)
	if !shuffled {
		return number
	}
	return r.First + permute(number-r.First, r.size(), s.Seed+r.First)
}

// numberAt undoes placeOf.
func (s *state) numberAt(place uint64) uint64 {
	r, shuffled := s.roundOf(place)
	if !shuffled {
		return place
	}
	return r.First + unpermute(place-r.First, r.size(), s.Seed+r.First)
}

const feistelSteps = 4

// permute maps [0, size) onto itself, so a shuffle of any size takes no memory.
// It is a Feistel network over the next even power of two, repeated until the
// result is in range.
func permute(index, size, key uint64) uint64 {
	half, mask := halves(size)
	for {
		left, right := index>>half, index&mask
		for step := range feistelSteps {
			left, right = right, (left+mix(key, right, step))&mask
		}
		index = left<<half | right
		if index < size {
			return index
		}
	}
}

// unpermute undoes permute.
func unpermute(index, size, key uint64) uint64 {
	half, mask := halves(size)
	for {
		left, right := index>>half, index&mask
		for step := feistelSteps - 1; step >= 0; step-- {
			left, right = (right-mix(key, left, step))&mask, left
		}
		index = left<<half | right
		if index < size {
			return index
		}
	}
}

// halves gives each half at least three bits, since fewer would favour some orders.
func halves(size uint64) (width int, mask uint64) {
	width = max((bits.Len64(size-1)+1)/2, 3)
	return width, 1<<width - 1
}

func mix(key, half uint64, step int) uint64 {
	var input [17]byte
	binary.BigEndian.PutUint64(input[:], key)
	binary.BigEndian.PutUint64(input[8:], half)
	input[16] = byte(step)
	sum := sha256.Sum256(input[:])
	return binary.BigEndian.Uint64(sum[:])
}
