package line

import (
	"encoding/binary"
	"iter"
	"slices"
)

// MaxReleased is the most numbers for one Release, during which nobody else is answered.
const MaxReleased = 20_000

// Release gives up the seats and places of tickets whose holders are known to have left. Everyone else keeps theirs.
// It does nothing unless lineID is that of the line as it now is.
func (l *Line) Release(lineID uint32, numbers []uint64) error {
	c := &command{op: opRelease, a: uint64(lineID)}
	for _, number := range numbers {
		c.data = binary.AppendUvarint(c.data, number)
	}
	return l.order(c)
}

// release makes those who are still to be called silent, so the line passes over them without a wait.
func (s *state) release(numbers iter.Seq[uint64]) {
	var uncalled []uint64
	called := map[uint64]bool{}
	for number := range numbers {
		s.leave(number, 0)
		place := s.placeOf(number)
		if place > s.Called {
			uncalled = append(uncalled, number)
		} else {
			called[place] = true
		}
	}
	s.Roll.strike(uncalled)
	s.Door = slices.DeleteFunc(s.Door, func(c caller) bool { return called[c.Place] })
	s.countUnheard()
}
