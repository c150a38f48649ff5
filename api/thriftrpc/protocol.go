package thriftrpc

import "github.com/apache/thrift/lib/go/thrift"

// protocol is a way to spell messages.
type protocol uint8

const (
	binaryProtocol protocol = iota
	compactProtocol
)

// protocolOf goes by the first byte of a message.
func protocolOf(first byte) protocol {
	if first == thrift.COMPACT_PROTOCOL_ID {
		return compactProtocol
	}
	return binaryProtocol
}

func (p protocol) over(transport thrift.TTransport, config *thrift.TConfiguration) thrift.TProtocol {
	if p == compactProtocol {
		return thrift.NewTCompactProtocolConf(transport, config)
	}
	return thrift.NewTBinaryProtocolConf(transport, config)
}

// Detect waits for the client's first bytes, and has Serve speak as it does: binary or compact, framed or not.
func (c *Conn) Detect() error {
	const sizeBytes = 4
	start, err := c.in.Peek(sizeBytes + 1) // no message is shorter
	if err != nil {
		return err
	}
	// A message of either protocol starts with its top bit set, and a frame's size never does.
	if c.framed = start[0] < 0x80; c.framed {
		start, c.ownFrames = start[sizeBytes:], true
	}
	c.protocol = protocolOf(start[0])
	return nil
}
