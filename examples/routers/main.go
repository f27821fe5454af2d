// Command routers puts a limit on one group of routes in chi, Gin or Echo. To limit
// every route, wrap the router itself, which is an http.Handler in all three.
package main

import (
	"flag"
	"log"
	"net/http"
	"time"

	"github.com/weir/weir"
	"github.com/weir/weir/httplimit"
)

type middleware = func(http.Handler) http.Handler

var routers = map[string]func(middleware) http.Handler{"chi": withChi, "gin": withGin, "echo": withEcho}

func main() {
	name := flag.String("router", "chi", "chi, gin or echo")
	flag.Parse()
	if routers[*name] == nil {
		log.Fatalf("no router is called %q", *name)
	}
	handler := routers[*name](httplimit.Limit(weir.PerMinute(10)))
	log.Fatal((&http.Server{Addr: "127.0.0.1:8080", Handler: handler, ReadHeaderTimeout: 10 * time.Second}).ListenAndServe())
}
