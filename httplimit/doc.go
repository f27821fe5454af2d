// Package httplimit applies weir's limits to HTTP servers and clients.
//
//	limit := httplimit.Limit(weir.PerMinute(100))
//	http.ListenAndServe(":8080", limit(mux))
//
// [New] takes several rules, other keys, trusted proxies and a shared store.
// [Transport] paces a client.
//
// A refusal is a 429 with Retry-After, as application/problem+json, as a small page for
// a browser, or as a status for a gRPC call. Every limited reply has RateLimit headers.
//
// The gateway runs the same engine, so what follows holds for both. A write after the handler has returned
// fails.
//
// # CORS preflights
//
// A preflight is an OPTIONS request with Origin and Access-Control-Request-Method, and with no body, cookie,
// Authorization, Upgrade or method override. Most rules excuse it, and each address may send 6,000 a minute.
// A rule that matches Preflight replaces that bound, and an exemption that matches Preflight removes it. The
// body of a successful reply is dropped, so posing as a preflight fetches nothing.
//
// # Costs in a reply
//
// Under [Rule.CostHeader], a fraction is rounded up, and a reserve above a plan's whole limit is cut down to
// it. A client gets ahead of its limit only by what its requests under way cost beyond their reserves. With a
// reserve of 1,000, four requests in flight and costs of up to 5,000, its debt stays within 16,000.
//
// # WebSocket
//
// Frames stream through unchanged, and no message is buffered. A fragmented message counts once. Pings, pongs
// and empty fragments count one for each hundred in a row. A client is slowed by not reading from it. One
// that is disconnected first gets the replies to what was admitted. [PerByte] declines compression, since a
// few compressed bytes can stand for millions.
package httplimit
