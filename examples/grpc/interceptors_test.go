package main

import (
	"context"
	"net"
	"strconv"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/weir/weir"
)

func connect(t *testing.T) grpc_health_v1.HealthClient {
	listener := weir.Must(net.Listen("tcp", "127.0.0.1:0"))
	server := newServer()
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)
	conn := weir.Must(grpc.NewClient(listener.Addr().String(), grpc.WithTransportCredentials(insecure.NewCredentials())))
	t.Cleanup(func() { _ = conn.Close() })
	return grpc_health_v1.NewHealthClient(conn)
}

func TestTheFourthCallIsToldToWait(t *testing.T) {
	client := connect(t)
	var trailer metadata.MD
	for call, want := range []codes.Code{codes.OK, codes.OK, codes.OK, codes.ResourceExhausted} {
		_, err := client.Check(t.Context(), &grpc_health_v1.HealthCheckRequest{}, grpc.Trailer(&trailer))
		if status.Code(err) != want {
			t.Fatalf("call %d: %v", call+1, err)
		}
	}
	wait := time.Duration(weir.Must(strconv.Atoi(trailer.Get("grpc-retry-pushback-ms")[0]))) * time.Millisecond
	if wait.Round(10*time.Minute) != 20*time.Minute {
		t.Errorf("the wait is %v", wait)
	}
}

func TestAStreamHoldsItsPlaceUntilItEnds(t *testing.T) {
	client := connect(t)
	watch := func(ctx context.Context) codes.Code {
		_, err := weir.Must(client.Watch(ctx, &grpc_health_v1.HealthCheckRequest{})).Recv()
		return status.Code(err)
	}
	first, leave := context.WithCancel(t.Context())
	defer leave()
	if opened, second := watch(first), watch(t.Context()); opened != codes.OK || second != codes.ResourceExhausted {
		t.Fatalf("two streams got %v and %v", opened, second)
	}
	leave()
	for deadline := time.Now().Add(time.Minute); watch(t.Context()) != codes.OK; time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the place never came back")
		}
	}
}
