package listener

// usualStack is about what a handshake or a handler comes to need.
const usualStack = 10 << 10

// growStack enlarges a new goroutine's stack at once, while it is nearly empty. Otherwise the
// runtime doubles it several times, and copies a deeper stack each time.
//
//go:noinline
func growStack() {
	var frame [usualStack]byte
	keep(frame[:])
}

// keep stops the compiler from leaving out the frame.
//
//go:noinline
func keep([]byte) {}
