// Command library is a Go service that meters its own requests by the word, in memory or,
// with -redis, together with its other instances. It serves Prometheus metrics at /metrics.
//
//	curl -i -H 'X-Customer: acme' -d 'three short words' http://127.0.0.1:8080/count
package main

import (
	"flag"
	"log"
	"net/http"
	"os"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/weir/weir"
	"github.com/weir/weir/redisstore"
)

func main() {
	listen := flag.String("listen", "127.0.0.1:8080", "address")
	redisAddr := flag.String("redis", "", "such as 127.0.0.1:6379")
	timeout := flag.Duration("timeout", redisstore.DefaultTimeout, "how long a decision waits for Redis")
	flag.Parse()

	var store weir.Store
	if *redisAddr != "" {
		client := redis.NewClient(&redis.Options{Addr: *redisAddr}) // the one that the service already has
		options := redisstore.Options{Secret: []byte(os.Getenv("WEIR_SECRET")), Timeout: *timeout}
		store = weir.Must(redisstore.New(client, options))
	}
	server := &http.Server{Addr: *listen, Handler: newService(store), ReadHeaderTimeout: 10 * time.Second}
	log.Fatal(server.ListenAndServe())
}
