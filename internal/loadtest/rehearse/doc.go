// Package rehearse sends a crowd at a real site, and reports what became of it.
//
// # Sending
//
// Arrivals never wait for replies. When all connections are in use, requests wait in the generator, and that time
// counts in every figure. The generator sends every 1 to 4 ms, and less often at low rates.
//
// A phone uses HTTP/2 and resumes its TLS session where the site offers them. It follows redirects on the same
// host, and loses its connection when it sleeps. With several nodes, requests go to each in turn, under the URL's
// host name. One that cannot be reached is passed over for a second.
//
// Made-up addresses are spread over many networks. People who share one pay for a room's tickets as any busy
// network does.
//
// # Keeping rehearsed rows apart
//
// Every submission carries a signed, expiring mark from the admin API, so the token never reaches the public
// listener. A marked row is stored in the same table and in the same way as a real one, but under another form id.
// A bad mark gets 403. With the mark, GET /_weir/rehearsal/solution gives a solved challenge.
//
// # The JSON report
//
// It is a [Result], with times in seconds. Among its members:
//
//   - people is the sum of served, gave_up and unfinished. Bots are counted apart.
//   - time_to_reference and wait run from arrival to the end of the journey, with and without the typing, for those
//     served.
//   - latency is that of one request, from when it was meant to leave. One that was abandoned counts up to that
//     moment.
//   - requests_per_success is all the requests of people, for each person served.
//   - errors and first_break leave out a room's replies and 429s. causes also counts the 429s.
//   - fairness is the share of pairs of people in which the earlier arrival was served first.
//   - lost is the acknowledged references without a row of their own, and duplicated the rows beyond a person's
//     first. Without a form both are 0, and audit is null.
//   - stages ranks where people were held up, and not_exercised lists what the run says nothing about.
//   - places is a [Places], and generator a [Generator].
package rehearse
