package rehearse

import (
	"net"
	"time"
)

// A slowLink makes each exchange of messages take a round trip longer, those of a handshake too.
type slowLink struct {
	net.Conn
	roundTrip time.Duration
	// answerAt is when the answer to what was last written can be read.
	answerAt time.Time
}

func (l *slowLink) Write(p []byte) (int, error) {
	l.answerAt = time.Now().Add(l.roundTrip)
	return l.Conn.Write(p)
}

func (l *slowLink) Read(p []byte) (int, error) {
	time.Sleep(time.Until(l.answerAt))
	return l.Conn.Read(p)
}
