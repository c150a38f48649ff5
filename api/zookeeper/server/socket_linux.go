package server

import (
	"cmp"
	"errors"
	"io"
	"net"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// tcp makes a request cost two system calls, neither of which can block and so need involve the scheduler.
// Package net makes a third, to learn what a short read has already shown: that nothing is left.
type tcp struct {
	net.Conn
	raw syscall.RawConn
	// Of the reader. The descriptor is valid only within run.
	fd      uintptr
	drained bool
	// Of the writer. The function is made once, so that a write allocates nothing.
	unsent  []byte
	sendNow func(fd uintptr)
}

func newSocket(c net.Conn) socket {
	direct, ok := c.(*net.TCPConn)
	if !ok {
		return plain{c}
	}
	raw, err := direct.SyscallConn()
	if err != nil {
		return plain{c}
	}
	s := &tcp{Conn: c, raw: raw}
	s.sendNow = func(fd uintptr) {
		if n, errno := transfer(unix.SYS_SENDTO, fd, s.unsent, unix.MSG_NOSIGNAL); errno == 0 {
			s.unsent = s.unsent[n:]
		}
	}
	return s
}

func transfer(call, fd uintptr, p []byte, flags uintptr) (int, syscall.Errno) {
	n, _, errno := syscall.RawSyscall6(call, fd, uintptr(unsafe.Pointer(unsafe.SliceData(p))), uintptr(len(p)), flags|unix.MSG_DONTWAIT, 0, 0)
	return int(n), errno
}

// run stays in one call of the poller, which would forget between two that bytes had come.
func (s *tcp) run(work func() error) (err error) {
	closed := s.raw.Read(func(fd uintptr) (done bool) {
		s.fd, s.drained = fd, false
		err = work()
		return !errors.Is(err, errDrained)
	})
	return cmp.Or(closed, err)
}

// Read may miss a hang-up that came with the last bytes. The reply to those then brings it out, or else the session's expiry does.
func (s *tcp) Read(p []byte) (int, error) {
	for !s.drained {
		switch n, errno := transfer(unix.SYS_RECVFROM, s.fd, p, 0); {
		case errno == unix.EINTR:
		case errno == unix.EAGAIN:
			s.drained = true
		case errno != 0:
			return 0, errno
		case n == 0:
			return 0, io.EOF
		default:
			s.drained = n < len(p)
			return n, nil
		}
	}
	return 0, errDrained
}

// Write leaves it to package net to wait for room, and to report a failure.
func (s *tcp) Write(p []byte) (n int, err error) {
	s.unsent = p
	err = s.raw.Control(s.sendNow)
	sent := len(p) - len(s.unsent)
	if s.unsent = nil; err == nil && sent < len(p) {
		n, err = s.Conn.Write(p[sent:])
	}
	return sent + n, err
}
