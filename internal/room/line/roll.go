package line

import (
	"math"
	"math/bits"
	"slices"
	"time"
)

const (
	// firstPoll is the longest that a new ticket's holder is told to wait before asking again.
	firstPoll = 10 * time.Second

	blockWords = 16
	blockSize  = 64 * blockWords

	// everyone, as roll.Exempt, is a line of format 1, which took no roll call.
	everyone = math.MaxUint64
)

// A roll records which tickets have come back at least once. Those that have not, by the
// time that their first poll is overdue, are silent: the line does not wait for them, and
// leaves them out of its estimates. Without this, the people behind a heap of abandoned
// tickets would be told to sleep for minutes, and the room would stand empty until they woke.
//
// It takes a bit for each ticket, and nothing for a block in which none has answered.
type roll struct {
	Exempt  uint64 // numbers up to this are older than the roll, and count as having answered
	Overdue uint64 // numbers up to this should have answered by now
	Due     []deadline
	Blocks  []block // by index
	Total   uint64  // answers, with those in blocks that have been forgotten
}

// A deadline is when the numbers up to Last become overdue.
type deadline struct {
	Last uint64
	At   time.Duration
}

type block struct {
	Index  uint64
	Before uint64 // answers in earlier blocks
	Bits   [blockWords]uint64
}

func (r *roll) find(number uint64) (index int, found bool) {
	low, high := 0, len(r.Blocks)
	if high > 0 {
		// In most lines no block is missing, so the position is a subtraction.
		guess := number/blockSize - r.Blocks[0].Index
		if guess < uint64(high) && r.Blocks[guess].Index == number/blockSize {
			return int(guess), true
		}
	}
	// slices.BinarySearchFunc would copy each block that it compares, on every poll.
	for low < high {
		middle := (low + high) / 2
		if r.Blocks[middle].Index < number/blockSize {
			low = middle + 1
		} else {
			high = middle
		}
	}
	return low, low < len(r.Blocks) && r.Blocks[low].Index == number/blockSize
}

func (r *roll) hasAnswered(number uint64) bool {
	if number <= r.Exempt {
		return true
	}
	i, found := r.find(number)
	return found && r.Blocks[i].Bits[number%blockSize/64]&(1<<(number%64)) != 0
}

func (r *roll) isSilent(number uint64) bool { return number <= r.Overdue && !r.hasAnswered(number) }

// record reports whether this is the number's first answer.
func (r *roll) record(number uint64) bool {
	if r.hasAnswered(number) {
		return false
	}
	i, found := r.find(number)
	if !found {
		r.Blocks = slices.Insert(r.Blocks, i, block{Index: number / blockSize, Before: r.answersUpTo(number)})
	}
	r.Blocks[i].Bits[number%blockSize/64] |= 1 << (number % 64)
	for later := i + 1; later < len(r.Blocks); later++ {
		r.Blocks[later].Before++
	}
	r.Total++
	return true
}

// strike takes answers back, so that the numbers fall silent.
func (r *roll) strike(numbers []uint64) {
	if len(r.Blocks) == 0 {
		return
	}
	for _, number := range numbers {
		if i, found := r.find(number); found {
			r.Blocks[i].Bits[number%blockSize/64] &^= 1 << (number % 64)
		}
	}
	r.Total = r.Blocks[0].Before
	for i := range r.Blocks {
		r.Blocks[i].Before = r.Total
		for _, word := range r.Blocks[i].Bits {
			r.Total += uint64(bits.OnesCount64(word))
		}
	}
}

func (r *roll) answersUpTo(number uint64) uint64 {
	i, found := r.find(number)
	if i == len(r.Blocks) {
		return r.Total
	}
	b := &r.Blocks[i]
	if !found {
		return b.Before
	}
	last := number % blockSize / 64
	count := bits.OnesCount64(b.Bits[last] << (63 - number%64))
	for _, word := range b.Bits[:last] {
		count += bits.OnesCount64(word)
	}
	return b.Before + uint64(count)
}

// unansweredUpTo counts the silent numbers, and those that still have time.
func (r *roll) unansweredUpTo(number uint64) uint64 {
	if number <= r.Exempt {
		return 0
	}
	return less(number-r.Exempt, r.answersUpTo(number))
}

func (r *roll) silentUpTo(number uint64) uint64 { return r.unansweredUpTo(min(number, r.Overdue)) }

// advance gives the newest numbers their deadline, and applies those that have passed.
func (r *roll) advance(issued uint64, clock time.Duration) {
	for len(r.Due) > 0 && r.Due[0].At <= clock {
		r.Overdue = r.Due[0].Last
		r.Due = r.Due[1:]
	}
	newest := deadline{Last: r.Overdue}
	if len(r.Due) > 0 {
		newest = r.Due[len(r.Due)-1]
	}
	at := clock + firstPoll + lateness
	// Every node ticks, and the list need not grow with their number.
	if issued > max(newest.Last, r.Exempt) && at-newest.At >= TickEvery {
		r.Due = append(r.Due, deadline{Last: issued, At: at})
	}
}

// forgetBefore drops the blocks that hold only earlier numbers.
func (r *roll) forgetBefore(number uint64) {
	i, _ := r.find(number)
	r.Blocks = slices.Delete(r.Blocks, 0, i)
}

// less subtracts, and stops at zero.
func less(a, b uint64) uint64 { return a - min(a, b) }
