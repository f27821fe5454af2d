//go:build !linux

package socket

import "errors"

// CanExchange says whether Exchange works on this system.
const CanExchange = false

// A Conn is an ordinary connection on this system.
type Conn struct{ Stream }

// New wraps a connection.
func New(conn Stream) *Conn { return &Conn{conn} }

// Exchange sends nothing on this system.
func (c *Conn) Exchange(request, _ []byte) (n int, unsent []byte, err error) {
	return 0, request, errors.ErrUnsupported
}
