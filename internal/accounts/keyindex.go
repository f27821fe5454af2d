package accounts

const minSlots = 16

// A keyIndex finds a key's row by its id. Among a million keys, each read that depends on the last
// misses the processor's caches. A Go map makes three such reads, and this open-addressed array one.
type keyIndex struct {
	// slots has a length that is a power of two, and is at most three quarters full.
	slots []keySlot
	count int
}

// A keySlot names the account's row too, so that the processor can fetch both rows at once.
type keySlot struct {
	// id is the start of a SHA-256, and so needs no hashing.
	id uint64
	// row is 1 more than the key's index, or 0 in an empty slot.
	row     int32
	account int32
}

func newKeyIndex() keyIndex { return keyIndex{slots: make([]keySlot, minSlots)} }

// slotOf returns the id's slot, or the empty one where it belongs.
func (x *keyIndex) slotOf(id uint64) *keySlot {
	mask := uint64(len(x.slots) - 1)
	for at := id; ; at++ {
		if slot := &x.slots[at&mask]; slot.row == 0 || slot.id == id {
			return slot
		}
	}
}

func (x *keyIndex) find(id uint64) (key, account int32, found bool) {
	slot := x.slotOf(id)
	return slot.row - 1, slot.account, slot.row != 0
}

// add takes an id that is not there.
func (x *keyIndex) add(id uint64, key, account int32) {
	if x.count >= len(x.slots)/4*3 {
		x.grow()
	}
	*x.slotOf(id) = keySlot{id: id, row: key + 1, account: account}
	x.count++
}

func (x *keyIndex) grow() {
	old := x.slots
	x.slots = make([]keySlot, 2*len(old))
	for _, slot := range old {
		if slot.row != 0 {
			*x.slotOf(slot.id) = slot
		}
	}
}
