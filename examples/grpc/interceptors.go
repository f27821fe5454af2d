package main

import (
	"context"
	"net"
	"strconv"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"

	"github.com/weir/weir"
)

// limitCalls charges each unary call to its caller.
func limitCalls(limiter *weir.Limiter) grpc.UnaryServerInterceptor {
	return func(ctx context.Context, request any, _ *grpc.UnaryServerInfo, handle grpc.UnaryHandler) (any, error) {
		decision, err := limiter.Allow(ctx, callerOf(ctx))
		if !decision.Allowed {
			return nil, refusal(ctx, decision, err)
		}
		return handle(ctx, request)
	}
}

// limitStreams caps how many streams a caller has open. Give it a limiter of weir.AtOnce.
func limitStreams(limiter *weir.Limiter) grpc.StreamServerInterceptor {
	return func(server any, stream grpc.ServerStream, _ *grpc.StreamServerInfo, handle grpc.StreamHandler) error {
		ctx := stream.Context()
		decision, release, err := limiter.Acquire(ctx, callerOf(ctx))
		defer release()
		if !decision.Allowed {
			return refusal(ctx, decision, err)
		}
		return handle(server, stream)
	}
}

// refusal carries the wait in the trailer that gRPC's own retries obey.
func refusal(ctx context.Context, decision weir.Decision, err error) error {
	if err != nil {
		return status.Error(codes.Unavailable, "limits cannot be checked just now")
	}
	wait := strconv.FormatInt(decision.RetryAfter.Milliseconds()+1, 10)
	_ = grpc.SetTrailer(ctx, metadata.Pairs("grpc-retry-pushback-ms", wait)) // the status says enough without it
	return status.Error(codes.ResourceExhausted, "too many requests")
}

// callerOf returns the caller's address. A service with sign-in would return the verified user.
func callerOf(ctx context.Context) string {
	caller, found := peer.FromContext(ctx)
	if !found {
		return ""
	}
	if address, isTCP := caller.Addr.(*net.TCPAddr); isTCP {
		return address.IP.String()
	}
	return caller.Addr.String()
}
