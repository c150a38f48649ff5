package dhttest

import (
	"net/netip"
	"syscall"
	"testing"
)

// FreePort returns a port of 127.0.0.1 for a server that cannot pick its own, held as by HoldPort.
func FreePort(t testing.TB) int {
	t.Helper()
	port, err := bind(t, [4]byte{127, 0, 0, 1}, 0)
	if err != nil {
		t.Fatal(err)
	}
	return port
}

// HoldPort keeps Linux from giving a stopped server's port to anyone who asks for any port, as other
// tests do all the time, until this one ends. Connections to it are refused, and one who names it
// may still listen there.
func HoldPort(t testing.TB, address string) {
	if at, err := netip.ParseAddrPort(address); err == nil && at.Addr().Is4() && at.Addr().IsLoopback() {
		_, _ = bind(t, at.Addr().As4(), int(at.Port())) // if it is taken, there is nothing to hold
	}
}

func bind(t testing.TB, ip [4]byte, port int) (int, error) {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	socket, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM, 0)
	if err != nil {
		return 0, err
	}
	syscall.CloseOnExec(socket)
	t.Cleanup(func() { _ = syscall.Close(socket) }) // nothing was sent on it
	if err := syscall.SetsockoptInt(socket, syscall.SOL_SOCKET, syscall.SO_REUSEADDR, 1); err != nil {
		return 0, err
	}
	if err := syscall.Bind(socket, &syscall.SockaddrInet4{Addr: ip, Port: port}); err != nil {
		return 0, err
	}
	bound, err := syscall.Getsockname(socket)
	if err != nil {
		return 0, err
	}
	return bound.(*syscall.SockaddrInet4).Port, nil
}
