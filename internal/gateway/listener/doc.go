// Package listener accepts clients, speaks TLS to them, and bounds what they can make the
// process hold. It offers HTTP/1.1 requests to a Front, and gives net/http everything else.
//
// # Reading
//
// Requests for the front are read and answered inside one call to the poller, so no read is wasted and no timer
// moves. A buffer is held only during a request. After a quiet second, the goroutine is swapped for one with the
// smallest stack. A request that is unusual, over 8 KB or not whole within half a second takes its connection to
// net/http for good, with its bytes.
//
// HTTP/2 is net/http's. The listener only sends its small frames together. It holds them for about a millisecond at
// most, and only while a short reply on that connection is unfinished.
//
// # Making room
//
// At the cap on connections, or when memory is short, idle and slow connections make way. So do WebSockets and
// replies that have been silent for over a second, the quietest first, once they are most of the connections or
// nothing else is idle.
//
// # Handshakes
//
// Handshakes take turns, one for each processor. Between turns the giver waits for the network poller, so every
// ready connection runs first. Handshakes then get half as long as that took, and at most 10 ms. Any client can
// claim to resume a session, so such clients cannot take more than three turns in four from newcomers. There is no
// early data.
//
// # The PROXY protocol
//
// When it is on, a trusted proxy must send its header, and it is never read from anyone else.
package listener
