package thriftrpc

import (
	"context"
	"io"
	"math"

	"github.com/apache/thrift/lib/go/thrift"
)

// Ask makes one bare call, and returns its result. It is all the client that the tests of a server need.
func Ask(ctx context.Context, conn io.ReadWriter, method string, args Struct) (Struct, error) {
	if _, err := conn.Write(binaryProtocol.encode(ctx, Call{Method: method}, thrift.CALL, args)); err != nil {
		return nil, err
	}
	reply, err := binaryProtocol.read(ctx, conn, thrift.REPLY, math.MaxInt32, nil)
	return reply.Args, err
}
