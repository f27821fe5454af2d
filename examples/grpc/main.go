// Command grpc serves gRPC's health service behind interceptors that limit calls and streams.
package main

import (
	"flag"
	"log"
	"net"

	"google.golang.org/grpc"
	"google.golang.org/grpc/health"
	"google.golang.org/grpc/health/grpc_health_v1"

	"github.com/weir/weir"
)

func newServer() *grpc.Server {
	calls := weir.Must(weir.New(weir.PerHour(3)))
	streams := weir.Must(weir.New(weir.AtOnce(1)))
	server := grpc.NewServer(
		grpc.ChainUnaryInterceptor(limitCalls(calls)),
		grpc.ChainStreamInterceptor(limitStreams(streams)),
	)
	grpc_health_v1.RegisterHealthServer(server, health.NewServer())
	return server
}

func main() {
	listen := flag.String("listen", "127.0.0.1:50051", "address")
	flag.Parse()
	listener, err := net.Listen("tcp", *listen)
	if err != nil {
		log.Fatal(err)
	}
	log.Fatal(newServer().Serve(listener))
}
