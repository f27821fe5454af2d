// Package room is the waiting room as visitors meet it: tickets, pages, the limits on a
// pass, and the admin API. Package line decides whose turn it is.
//
// # Polling
//
// The poll interval is the square root of the people ahead, divided by 2.5, in seconds: four seconds at 100, and
// eight minutes at 1.4 million. It is shorter if their turn would come first, and the last poll is timed to the
// turn itself. After an opening, about 3,000 people a second come to learn their place, and nobody loses it by
// that.
//
// Between polls, a page reads the cacheable status for news, and comes back sooner if its place has been called.
// The interval grows with the line, so that these reads add about 2,400 requests a second at most. Beyond 120,000
// people each read needs a new connection, so there are a quarter as many. A page whose read fails waits twice as
// long.
//
// # The price of a ticket
//
// There are three free allowances: for an address or IPv6 /56, for an IPv4 /24 or IPv6 /48, and for an IPv4 /16 or
// IPv6 /32. Beyond any of them a ticket costs one to four units of work, rising with the network's share of the
// node's last 1,024 tickets. If the price rises while someone solves, they are asked once more, for four, which is
// always enough.
//
// The last tenth of each allowance, and so all of its refill, is kept for those who cannot solve. Their page tries
// again every 5 to 25 seconds. A script on the same network competes with them.
//
// Within a join rate an address pays nothing, and a join above the default raises the networks' allowances in
// proportion. With Redis, each node can give an address a hundredth more than the rate, and leases a thousandth of
// it, up to 100, at a time.
//
// # Returning from another site
//
// Browsers withhold the cookie weir_room_NAME from a cross-site POST, so a pass is also kept in weir_return_NAME,
// which is SameSite=None and Secure. Plain HTTP, Chrome 66 and older, and Safari 12 do not send that one. They get
// a page, of up to 64 KiB, that posts the request again from the site's origin. Its body, Origin, Referer,
// Sec-Fetch-Site and cookies are restored before it goes on, so the upstream sees it as the other site made it. A
// cookie that was only withheld is never replaced.
//
// # Grace
//
// A submission in the grace takes no seat, and the pass then works for a minute, to load the result. Any other
// request in the grace joins the line again, and the person can still submit.
//
// # Caches
//
// Whatever carries a ticket is no-store, and waiting replies also have "Vary: *" and "X-Accel-Expires: 0". A GET
// with Via or CDN-Loop, or in HTTP/1.0 as nginx sends by default, waits with 429, and gets no new pass with a 404
// or a 5xx. A status that the operator writes is always sent.
//
// # Tuning
//
// Every five seconds, given ten replies, each node judges the upstream. After ten calm seconds the rate regains 1%
// of admit each second. Time spent receiving an upload does not count, and nor does a 429, or a delay or refusal by
// a limit.
package room
