package tests

import (
	"errors"
	"fmt"
	"net"
	"slices"
	"time"

	"github.com/p2pmr/p2pmr/api/thriftrpc"
)

const connectionClosed = "the connection was closed"

// dial opens a connection from an address on loopback.
func (l *limitTrial) dial(addr, from string) net.Conn {
	conn, err := (&net.Dialer{LocalAddr: &net.TCPAddr{IP: net.ParseIP(from)}}).DialContext(l.t.Context(), "tcp", addr)
	if err != nil {
		l.t.Fatal(err)
	}
	l.t.Cleanup(func() { _ = conn.Close() })
	_ = conn.SetDeadline(time.Now().Add(patience))
	return conn
}

// closed words the end of a connection. One that hangs fails the test.
func (l *limitTrial) closed(err error) error {
	if hung, ok := errors.AsType[net.Error](err); ok && hung.Timeout() {
		l.t.Error("the node neither answered nor closed the connection")
	}
	return fmt.Errorf("%s: %w", connectionClosed, err)
}

// thrift makes a call to either gateway, and gives its exception or its failed status as an error.
func (l *limitTrial) thrift(conn net.Conn, method string, args thriftrpc.Struct) (thriftrpc.Struct, error) {
	result, err := thriftrpc.Ask(l.t.Context(), conn, method, args)
	if err != nil {
		return nil, l.closed(err)
	} else if problem := result.Struct(1).Text(1) + result.Struct(2).Text(1) + result.Struct(0).Struct(1).Text(5); problem != "" {
		return nil, errors.New(problem)
	}
	return result, nil
}

func (l *limitTrial) hbase(method string, args thriftrpc.Struct) error {
	_, err := l.thrift(l.dial(l.node.HBase, "127.0.0.1"), method, args)
	return err
}

// hiveSession logs in on a connection, and adds fields to the request.
func (l *limitTrial) hiveSession(conn net.Conn, extra any) (thriftrpc.Struct, error) {
	result, err := l.thrift(conn, "OpenSession", thriftrpc.Struct{1: thriftrpc.Struct{1: int32(7), 3: tokenIn(l.t, l.cluster.nodes[0].dir), 99: extra}})
	return hiveHandle(result.Struct(0).Struct(3).Struct(1)), err
}

// hiveStatement runs one in a new session, and returns its operation.
func (l *limitTrial) hiveStatement(statement string) (net.Conn, thriftrpc.Struct) {
	conn := l.dial(l.node.Hive, "127.0.0.1")
	session, err := l.hiveSession(conn, "")
	op, problem := askHive(l.t, conn, "ExecuteStatement", thriftrpc.Struct{1: session, 2: statement}, 2)
	if op == nil {
		l.t.Fatal(err, problem)
	}
	return conn, op
}

// hiveMessage tries a call that has a further field, after a login.
func hiveMessage(extra func(n int) any) func(*limitTrial, int) error {
	return func(l *limitTrial, n int) error {
		conn := l.dial(l.node.Hive, "127.0.0.1")
		if _, err := l.hiveSession(conn, ""); err != nil {
			l.t.Fatal(err)
		}
		_, err := l.hiveSession(conn, extra(n))
		return err
	}
}

// hiveOperations opens operations, so many in each session.
func hiveOperations(each int) func(*limitTrial, int) error {
	return func(l *limitTrial, n int) error {
		conn, opened := l.dial(l.node.Hive, "127.0.0.1"), 0
		var session thriftrpc.Struct
		return l.hold(n, func() (err error) {
			if opened%each == 0 {
				if session, err = l.hiveSession(conn, ""); err != nil {
					return err
				}
			}
			if _, err = l.thrift(conn, "GetTableTypes", thriftrpc.Struct{1: thriftrpc.Struct{1: session}}); err == nil {
				opened++
			}
			return err
		})
	}
}

// The limits on bytes and values are tried to within one unit, since a call has some of its own.
func thriftLimits() []limit {
	return []limit{
		{what: "an HBase request in KiB", most: 32<<10 - 1, far: 64 << 10, says: connectionClosed, try: func(l *limitTrial, n int) error {
			return l.hbase("getTableNames", thriftrpc.Struct{9: letters(n << 10)})
		}},
		{what: "an HBase request's values", most: 262_144, says: connectionClosed, try: func(l *limitTrial, n int) error {
			return l.hbase("getTableNames", thriftrpc.Struct{9: make([]bool, n-1)})
		}},
		{what: "an HBase reply in MB", most: 33, far: 100_000, says: "limit", costly: true, try: func(l *limitTrial, n int) error {
			if err := l.putCells(l.cluster.client().Tables(), 0, 1, 1_000_000); err != nil {
				l.t.Fatal(err)
			}
			return l.hbase("getRows", thriftrpc.Struct{1: "t", 2: slices.Repeat([]string{l.name}, n)})
		}},
		{what: "an HBase scan", most: mib, try: func(l *limitTrial, n int) error {
			return l.hbase("scannerOpen", thriftrpc.Struct{1: "t", 2: letters(n)})
		}},
		{what: "HBase scanners", most: 128, try: func(l *limitTrial, n int) error {
			conn := l.dial(l.node.HBase, "127.0.0.1")
			return l.hold(n, func() error {
				_, err := l.thrift(conn, "scannerOpen", thriftrpc.Struct{1: "t"})
				return err
			})
		}},
		{what: "HBase connections", most: 256, far: 512, says: connectionClosed, try: func(l *limitTrial, n int) error {
			return l.hold(n, func() error { return l.hbase("isTableEnabled", thriftrpc.Struct{1: "t"}) })
		}},
		{what: "a Hive greeting in KiB", most: 63, far: 8 << 10, says: connectionClosed, try: func(l *limitTrial, n int) error {
			_, err := l.hiveSession(l.dial(l.node.Hive, "127.0.0.1"), letters(n<<10))
			return err
		}},
		{what: "a Hive message in KiB", most: 5<<10 - 1, says: connectionClosed, try: hiveMessage(func(n int) any { return letters(n << 10) })},
		{what: "a Hive message's values", most: 40_960, says: connectionClosed, try: hiveMessage(func(n int) any { return make([]bool, n-4) })},
		{what: "a Hive message's depth", most: 16, far: 10_000, says: connectionClosed, try: hiveMessage(func(n int) any {
			inner := thriftrpc.Struct{}
			for range n - 2 {
				inner = thriftrpc.Struct{1: inner}
			}
			return inner
		})},
		{what: "rows of a Hive fetch", most: 10_000, far: 1 << 40, try: func(l *limitTrial, n int) error {
			conn, op := l.hiveStatement("SELECT posexplode(split(repeat(',', 20000), ','))")
			result, err := l.thrift(conn, "FetchResults", thriftrpc.Struct{1: thriftrpc.Struct{1: op, 3: int64(n)}})
			if err != nil {
				return err
			}
			column, _ := thriftrpc.Field[[]any](result.Struct(0).Struct(3), 3)[0].(thriftrpc.Struct) // else it has no rows
			if rows := len(thriftrpc.Field[[]any](column.Struct(4), 1)); rows < n {
				return fmt.Errorf("%d rows came", rows)
			}
			return nil
		}},
		{what: "a Hive session's operations", most: 64, try: hiveOperations(1 << 30)},
		{what: "Hive operations", most: 1024, far: 1100, try: hiveOperations(60)},
		{what: "Hive sessions", most: 256, try: func(l *limitTrial, n int) error {
			conn := l.dial(l.node.Hive, "127.0.0.1")
			return l.hold(n, func() error {
				_, err := l.hiveSession(conn, "")
				return err
			})
		}},
		{what: "Hive connections", most: 512, far: 600, says: connectionClosed, try: func(l *limitTrial, n int) error {
			return l.hold(n, func() error {
				conn := l.dial(l.node.Hive, "127.0.0.1")
				session, err := l.hiveSession(conn, "")
				if err == nil {
					_, err = l.thrift(conn, "CloseSession", thriftrpc.Struct{1: thriftrpc.Struct{1: session}})
				}
				return err
			})
		}},
	}
}
