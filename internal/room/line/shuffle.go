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
	if s.Drawn == s.Issued || s.phase() == Early {
		return
	}
	if s.Rules.Random && (s.Called < s.Drawn || len(s.Door) >= s.available() || s.Clock-s.DrawnAt < roundGap) {
		return
	}
	s.Rounds = append(s.Rounds, round{First: s.Drawn + 1, Last: s.Issued})
	s.Drawn, s.DrawnAt = s.Issued, s.Clock
}

// placeOf is for a number that has been drawn.
func (s *state) placeOf(number uint64) uint64 {
	i := sort.Search(len(s.Rounds), func(i int) bool { return s.Rounds[i].Last >= number })
	if i == len(s.Rounds) || number < s.Rounds[i].First {
		return number
	}
	r := s.Rounds[i]
	return r.First + permute(number-r.First, r.Last-r.First+1, s.Seed+r.First)
}

// permute maps [0, size) onto itself, so a shuffle of any size takes no memory.
// It is a Feistel network over the next even power of two, repeated until the
// result is in range. Halves under three bits would favour some orders.
func permute(index, size, key uint64) uint64 {
	half := max((bits.Len64(size-1)+1)/2, 3)
	mask := uint64(1)<<half - 1
	var block [17]byte
	binary.BigEndian.PutUint64(block[:], key)
	for {
		left, right := index>>half, index&mask
		for step := range byte(4) {
			binary.BigEndian.PutUint64(block[8:], right)
			block[16] = step
			sum := sha256.Sum256(block[:])
			left, right = right, (left+binary.BigEndian.Uint64(sum[:]))&mask
		}
		if index = left<<half | right; index < size {
			return index
		}
	}
}
