// Package front answers ordinary HTTP/1.1 requests without net/http's server, at a fraction of its cost. It runs the
// same stages and the same proxy. A request that it is not sure of goes to net/http before anything is charged.
//
// On Linux, the listener offers each HTTP/1.1 request here first. The front takes one that has arrived whole, in 8
// KB, and is plainly written: CRLF line ends, a path as its target, one Host, at most one Content-Length, and no
// chunks, upgrade or Expect. It frames every reply itself. A form, or a stage that must read a body, gets an
// http.Request made from the request.
//
// A disagreement with net/http about where a request ends could smuggle one past the rules. So fuzz targets hold
// the front to net/http's reading of requests, split at every byte, and of replies. One conformance suite runs with
// the front and without it, on both of the proxy's ways to an upstream.
package front
