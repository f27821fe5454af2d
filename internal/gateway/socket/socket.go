// Package socket reads and writes stream sockets more cheaply than package net, where the system allows.
package socket

import (
	"errors"
	"net"
	"syscall"
)

// A Stream is a TCP or Unix connection.
type Stream interface {
	net.Conn
	syscall.Conn
	CloseWrite() error
}

// ErrStale means that Exchange sent nothing.
var ErrStale = errors.New("the peer closed the connection, or spoke before it was asked")
