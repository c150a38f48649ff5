package server

import (
	"errors"
	"io"
	"net"
)

// errDrained says that a read has found nothing for now, and has not waited.
var errDrained = errors.New("the client has sent no more yet")

// socket is a connection's bytes, once it has a session.
type socket interface {
	io.ReadWriter
	// run calls work, which alone may read. While that returns errDrained, it is called again once more has come.
	run(work func() error) error
}

// plain is a socket whose reads wait.
type plain struct{ net.Conn }

func (plain) run(work func() error) error { return work() }
