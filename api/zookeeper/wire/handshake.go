package wire

import (
	"time"

	"github.com/p2pmr/p2pmr/api/zookeeper/znode"
)

// Handshake is the first frame of either side. One from a server with no ID says that the session has expired.
type Handshake struct {
	znode.Hello
	// Flagged says that the frame has the field ReadOnly, which older clients neither send nor expect.
	Flagged bool
}

func (c *coder) handshake(h *Handshake, fromClient bool) {
	c.fixed(0) // the protocol's version
	if fromClient {
		c.long(&h.LastZxid)
	}
	timeout := int32(h.Timeout.Milliseconds())
	c.int(&timeout)
	c.long(&h.ID)
	c.buffer(&h.Password)
	if c.reading {
		h.Timeout, h.Flagged = time.Duration(timeout)*time.Millisecond, len(c.bytes) > 0
	}
	if h.Flagged {
		c.bool(&h.ReadOnly)
	}
}

// AppendHandshake adds a client's first frame, or a server's.
func AppendHandshake(to []byte, h Handshake, fromClient bool) []byte {
	c := writer(to)
	c.handshake(&h, fromClient)
	return c.frame(len(to))
}

// ReadHandshake reads a client's first frame, or a server's.
func ReadHandshake(body []byte, fromClient bool) (h Handshake, err error) {
	c := reader(body)
	c.handshake(&h, fromClient)
	return h, c.err()
}
