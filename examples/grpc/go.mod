module github.com/weir/weir/examples/grpc

go 1.26.0

replace github.com/weir/weir => ../..

require (
	github.com/weir/weir v0.0.0-00010101000000-000000000000
	google.golang.org/grpc v1.86.0
)

require (
	golang.org/x/net v0.65.0 // indirect
	golang.org/x/sys v0.51.0 // indirect
	golang.org/x/text v0.45.0 // indirect
	google.golang.org/genproto/googleapis/rpc v0.0.0-20260921155816-b14227669459 // indirect
	google.golang.org/protobuf v1.36.12 // indirect
)
