//go:build !linux

package server

import "net"

func newSocket(c net.Conn) socket { return plain{c} }
