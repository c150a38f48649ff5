package thriftrpc

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"strings"
)

// The statuses of SASL's messages.
const (
	saslStart    = 1
	saslOK       = 2
	saslBad      = 3
	saslComplete = 5
)

const maxSASL = 4 << 10

// Login takes a client through SASL PLAIN, and tells it what check says. If the client starts with a bare call
// instead, Login reads nothing, and does not call check.
func (c *Conn) Login(check func(user, password string) error) error {
	if first, err := c.in.Peek(1); err != nil || first[0] != saslStart {
		return err
	}
	if err := c.plain(check); err != nil {
		return errors.Join(err, c.send([]byte{saslBad}, []byte(err.Error())))
	}
	c.framed = true
	return c.send([]byte{saslComplete}, nil)
}

func (c *Conn) plain(check func(user, password string) error) error {
	_, mechanism, err := c.readSASL()
	if err != nil {
		return err
	}
	// The answer follows unasked. Left unread, it would make the system drop a refusal.
	status, response, err := c.readSASL()
	if err != nil {
		return err
	}
	parts := strings.SplitN(response, "\x00", 3)
	if mechanism != "PLAIN" || status != saslOK && status != saslComplete || len(parts) != 3 {
		return errors.New("only SASL PLAIN is supported; log in with a name and a password")
	}
	return check(parts[1], parts[2])
}

func (c *Conn) readSASL() (status byte, payload string, err error) {
	if status, err = c.in.ReadByte(); err != nil {
		return 0, "", err
	}
	size, err := c.readSize(maxSASL)
	if err != nil {
		return 0, "", err
	}
	data := make([]byte, size)
	_, err = io.ReadFull(c.in, data)
	return status, string(data), err
}

func (c *Conn) readSize(limit int32) (int, error) {
	var size uint32
	if err := binary.Read(c.in, binary.BigEndian, &size); err != nil {
		return 0, err
	} else if size > uint32(limit) {
		return 0, fmt.Errorf("a frame of %d bytes is over the limit of %d", size, limit)
	}
	return int(size), nil
}

var errMisframed = errors.New("a message does not end with its frame")

// frames reads what the frames of a connection hold, and keeps none of it.
type frames struct{ *Conn }

func (f frames) Read(p []byte) (n int, err error) {
	if f.frameLeft == 0 {
		if f.ownFrames && f.inFrame { // its client waits for an answer, so no more would come
			return 0, errMisframed
		}
		f.inFrame = true
		if f.frameLeft, err = f.readSize(f.MaxMessage); err != nil {
			return 0, err
		} else if f.frameLeft == 0 {
			return 0, errors.New("a frame is empty")
		}
	}
	n, err = f.in.Read(p[:min(len(p), f.frameLeft)])
	f.frameLeft -= n
	return n, err
}
