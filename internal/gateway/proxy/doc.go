// Package proxy passes requests to upstream servers and relays their replies. Its rules are the same whether
// a request comes from net/http or from the front.
//
// # Choosing a server
//
// Servers take turns. One that takes no connection is passed over, and tried again with one request every two
// seconds. One that answers nothing for a second is passed over until it answers, if only Weir's own "HEAD
// /". Requests that it already holds wait for the response time-out.
//
// A request moves to another server only if none of it was sent. If a kept-alive connection dies before any
// reply, a GET or HEAD is sent again. Over TLS, so are OPTIONS, TRACE, and a request that has an
// Idempotency-Key and no body. When a client leaves, its upstream request is cancelled, though not within its
// first 50 ms.
//
// A reply that has begun, and whose cost may come in a trailer, is read on without its client for up to five
// minutes. Such replies may hold a quarter of the connections. A client that leaves while it is still sending
// cancels the request all the same, since the upstream must not take half an upload for the whole.
//
// # Bodies
//
// A body with a stated length of up to 128 KiB is read whole before the request goes on. Other bodies, and
// all replies, stream. A reply's trailers are passed on, and a request's are not. When a reply comes before
// the upload has ended, the rest is discarded for up to 30 s, or until a pause of 2 s, so that the client can
// read the reply.
//
// # Paths and upgrades
//
// A path goes on as the bytes that were sent, except that a space, "#" and bytes beyond ASCII are
// percent-encoded. A request whose ".." segments could lead above a base path gets 400, however they are
// spelt.
//
// CONNECT and an upgrade to h2c are not passed on, since they would carry requests past the limits. Other
// upgrades, such as WebSocket, use HTTP/1.1, which an h2c upstream must then speak too.
//
// # Headers
//
// Only a trusted proxy may send a header that frameworks take for a proxy's word: Forwarded, every
// X-Forwarded-*, X-Real-IP, Client-IP, True-Client-IP, CF-Connecting-IP, X-Original-URL and their kin, also
// when spelt with underscores.
//
// With a base path, a stripped prefix or the upstream's own Host, the public address and path are put into
// Location, Content-Location, Refresh, Link, and a cookie's Path and Domain.
//
// # gRPC
//
// A stream is exempt from the bounds on a body's size and pauses once the upstream has answered it as gRPC.
// If a bound is about to apply before any answer, Weir calls the method WeirProbe of the same service, and
// takes any grpc-status as proof. So a server that answers unknown methods with a plain 404 must send its
// headers early. The response time-out still applies from the end of the request to the reply's headers.
package proxy
