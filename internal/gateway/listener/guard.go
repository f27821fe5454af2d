package listener

import (
	"context"
	"net"
	"net/http"

	"github.com/weir/weir/internal/web/reply"
)

var tooManyStreams = reply.Problem{
	Status: http.StatusServiceUnavailable,
	Detail: "Too many requests are under way. Try again shortly.",
}.Render()

type connectionKey struct{}

func withConnection(ctx context.Context, conn net.Conn) context.Context {
	c, _ := unwrap(conn)
	return context.WithValue(ctx, connectionKey{}, c)
}

// guard bounds the number of HTTP/2 streams, and the size and the slowness of bodies.
func (s *Server) guard(next http.Handler) http.Handler {
	bounds := s.options.Bounds
	maxBody := bounds.MaxBody
	tooLarge := reply.Problem{Status: http.StatusRequestEntityTooLarge, Detail: tooLargeDetail(maxBody)}.Render()
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		conn := r.Context().Value(connectionKey{}).(*connection)
		conn.phase.Store(phaseHTTP)
		conn.reachedHandler.Store(true)
		if s.proxies.isDue() {
			s.proxies.add(r.RemoteAddr, r.Header)
		}
		// Over HTTP/2 this sends GOAWAY, without which a busy connection's requests would never all be done.
		if s.closing.Load() || conn.awaited.Load() {
			w.Header().Set("Connection", "close")
		}
		if r.ProtoMajor == 2 {
			growStack() // each stream has a new goroutine
			defer conn.owner.closeStream(conn)
			if !conn.owner.openStream(conn) {
				conn.owner.cutoffs.note(noRoomForStream)
				w.Header().Set("Retry-After", "1")
				tooManyStreams.ServeHTTP(w, r)
				return
			}
			stream := &streamWriter{ResponseWriter: w, conn: conn, timeout: bounds.WriteTimeout}
			defer stream.end()
			w = stream
		}
		if r.ContentLength == 0 {
			next.ServeHTTP(w, r)
			return
		}
		body := newGuardedBody(w, r, conn, bounds)
		defer body.end()
		if maxBody > 0 && r.ContentLength > maxBody {
			conn.owner.cutoffs.note(bodyTooLarge)
			if r.ProtoMajor == 1 {
				w.Header().Set("Connection", "close")
			}
			tooLarge.ServeHTTP(w, r)
			return
		}
		ctx := r.Context()
		if claimsGRPC(r) {
			body.call = &GRPCCall{}
			ctx = context.WithValue(ctx, grpcCallKey{}, body.call)
		}
		// A copy, because net/http looks at the original's body after the handler.
		guarded := r.WithContext(ctx)
		guarded.Body = body
		next.ServeHTTP(w, guarded)
	})
}
