// Package thrift serves tables to the clients of HBase's Thrift 1 gateway, such as happybase.
package thrift

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"sync/atomic"
	"time"

	"github.com/p2pmr/p2pmr/api/hbase/model"
	"github.com/p2pmr/p2pmr/api/thriftrpc"
)

// Limits bound what clients can make a server hold.
type Limits struct {
	Connections, Scanners int
	// Request is in bytes.
	Request int32
	// Receiving bounds the memory of all the requests that have come in part or wait.
	Receiving int64
	// Reply bounds the weight of one reply, and Replies that of all that clients have yet to take.
	Reply, Replies int64
	// Kept bounds the weight of the rows that scanners are in the middle of.
	Kept int64
	// A connection or a scanner that is not used for so long is closed.
	ConnectionIdle, ScannerIdle time.Duration
}

// DefaultLimits are those of a node.
var DefaultLimits = Limits{
	Connections: 256, Scanners: 128, Request: 32 << 20, Receiving: 256 << 20,
	Reply: 32 << 20, Replies: 256 << 20, Kept: 128 << 20,
	ConnectionIdle: time.Hour, ScannerIdle: 10 * time.Minute,
}

// Server is the service Hbase.
type Server struct {
	tables   model.Tables
	limits   Limits
	log      *slog.Logger
	methods  map[string]method
	scanners scanners

	connections, replies, kept, calls, failures atomic.Int64
}

// New returns a server of tables.
func New(tables model.Tables, limits Limits, log *slog.Logger) *Server {
	s := &Server{tables: tables, limits: limits, log: log, scanners: scanners{most: limits.Scanners, idle: limits.ScannerIdle, open: map[int32]*scanner{}}}
	s.methods = s.service()
	return s
}

// Serve answers clients until ctx ends, and then closes the listener, their connections and their scanners.
func (s *Server) Serve(ctx context.Context, listener net.Listener) {
	defer s.scanners.closeAll()
	limits := thriftrpc.Limits{MaxMessage: s.limits.Request, Idle: s.limits.ConnectionIdle}
	most := thriftrpc.Capacity{Connections: s.limits.Connections, Receiving: s.limits.Receiving}
	thriftrpc.Accept(ctx, listener, most, limits, s.log, func(ctx context.Context, conn *thriftrpc.Conn) error {
		s.connections.Add(1)
		defer s.connections.Add(-1)
		defer context.AfterFunc(ctx, conn.Close)()
		if err := conn.Detect(); err != nil {
			return err
		}
		ctx, room := s.withRoom(ctx)
		defer room.free()
		conn.Sent = room.free
		return conn.Serve(ctx, s.handle)
	})
}

// Stats is what a server holds, and what it has done since it started.
type Stats struct {
	Connections, Scanners, Calls, Failures int64
}

// Stats waits for no call.
func (s *Server) Stats() Stats {
	return Stats{s.connections.Load(), int64(s.scanners.count()), s.calls.Load(), s.failures.Load()}
}

// The exceptions, by their fields in a result. A method declares those up to one of them.
const (
	ioError int16 = iota + 1
	illegalArgument
	alreadyExists
)

func (s *Server) handle(ctx context.Context, call thriftrpc.Call) (thriftrpc.Struct, error) {
	m, ok := s.methods[call.Method]
	if !ok {
		return nil, thriftrpc.UnknownMethod(call.Method)
	}
	s.calls.Add(1)
	delete(call.Args, 0) // no argument has this number, which in a layout stands for none
	value, err := m.run(ctx, call.Args)
	if err == nil && value == nil {
		return thriftrpc.Struct{}, nil
	} else if err == nil {
		return thriftrpc.Struct{0: value}, nil
	}
	s.failures.Add(1)
	// A client skips an exception that the method does not declare, and might take the call for a success.
	exception := ioError
	if errors.Is(err, model.ErrInvalid) && m.throws >= illegalArgument {
		exception = illegalArgument
	} else if errors.Is(err, model.ErrExists) && m.throws >= alreadyExists {
		exception = alreadyExists
	}
	return thriftrpc.Struct{exception: thriftrpc.Struct{1: err.Error()}}, nil
}
