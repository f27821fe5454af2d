// Command saas runs the back ends of a small service. None of them checks a key or counts a request: Weir does.
package main

import (
	"flag"
	"log"
	"net"
	"net/http"
	"os"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/health"
	"google.golang.org/grpc/health/grpc_health_v1"
)

func main() {
	siteAddress := flag.String("site", "127.0.0.1:3000", "the site's address")
	notesSocket := flag.String("notes", "/tmp/saas-notes.sock", "the Unix socket of the notes API")
	modelAddress := flag.String("model", "127.0.0.1:3001", "the address of the API that is priced by tokens")
	grpcAddress := flag.String("grpc", "127.0.0.1:50051", "the gRPC service's address")
	identityAddress := flag.String("identity", "127.0.0.1:3002", "the address of the stand-in identity provider")
	apiURL := flag.String("api", "https://api.example.org:8443", "where the site's page finds the API")
	flag.Parse()

	_ = os.Remove(*notesSocket) // the last run leaves it behind
	go serve(listen("unix", *notesSocket), notesAPI())
	go serve(listen("tcp", *modelAddress), modelAPI())
	go serve(listen("tcp", *siteAddress), site(*apiURL))
	grpcListener := listen("tcp", *grpcAddress)
	go serve(listen("tcp", *identityAddress), identityProvider())

	service := grpc.NewServer()
	grpc_health_v1.RegisterHealthServer(service, health.NewServer())
	log.Fatal(service.Serve(grpcListener))
}

func listen(network, address string) net.Listener {
	listener, err := net.Listen(network, address)
	if err != nil {
		log.Fatal(err)
	}
	return listener
}

func serve(listener net.Listener, handler http.Handler) {
	server := &http.Server{Handler: handler, ReadHeaderTimeout: 10 * time.Second}
	log.Fatal(server.Serve(listener))
}
