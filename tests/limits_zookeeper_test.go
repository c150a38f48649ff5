package tests

import (
	bigendian "encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strconv"
	"time"

	"github.com/p2pmr/p2pmr/api/zookeeper/wire"
	"github.com/p2pmr/p2pmr/api/zookeeper/znode"
)

// exchange sends a frame of ZooKeeper's, and returns the body of the next that comes.
func (l *limitTrial) exchange(conn net.Conn, frame []byte) ([]byte, error) {
	var size uint32
	if _, err := conn.Write(frame); err != nil {
		return nil, l.closed(err)
	} else if err := bigendian.Read(conn, bigendian.BigEndian, &size); err != nil {
		return nil, l.closed(err)
	}
	body := make([]byte, size)
	_, err := io.ReadFull(conn, body)
	return body, err
}

// zooKeeper opens a session from an address on loopback. ask gives a reply's code, or that of a step, as an error.
func (l *limitTrial) zooKeeper(from string) (ask func(znode.Request) error, _ error) {
	conn := l.dial(l.node.ZooKeeper, from)
	_, err := l.exchange(conn, wire.AppendHandshake(nil, wire.Handshake{Hello: znode.Hello{Timeout: znode.MaxTimeout}}, true))
	return func(request znode.Request) error {
		body, err := l.exchange(conn, wire.AppendRequest(nil, &request))
		if err != nil {
			return err
		}
		reply, err := wire.ReadReply(body, request.Op)
		if err != nil {
			l.t.Fatal(err)
		}
		for _, step := range append(reply.Steps, *reply) {
			if step.Err != 0 {
				return errors.New(answered(step.Err))
			}
		}
		return nil
	}, err
}

func answered(code znode.Code) string { return fmt.Sprintf("the code %d.", int32(code)) }

// zooKeeperRequests tries so many requests in a new session, up to the first that fails. The trial's node exists.
func zooKeeperRequests(requests func(root string, n int) []znode.Request) func(*limitTrial, int) error {
	return func(l *limitTrial, n int) error {
		ask, err := l.zooKeeper("127.0.0.1")
		root := "/" + l.padded(8)
		for _, request := range slices.Insert(requests(root, n), 0, createZnode(root, 0)) {
			if err == nil {
				err = ask(request)
			}
		}
		return err
	}
}

func createZnode(path string, size int) znode.Request {
	return znode.Request{Op: znode.Create, Path: path, ACL: zkwireOpen, Data: make([]byte, size)}
}

func eachRequest(n int, request func(i string) znode.Request) (all []znode.Request) {
	for i := range n {
		all = append(all, request(strconv.Itoa(i)))
	}
	return all
}

func zooKeeperLimits() []limit {
	bad, quota := answered(znode.BadArguments), answered(znode.QuotaExceeded)
	connections := func(each int) func(*limitTrial, int) error {
		return func(l *limitTrial, n int) error {
			opened := 0
			return l.hold(n, func() error {
				_, err := l.zooKeeper(fmt.Sprint("127.0.0.", 1+opened/each))
				if err == nil {
					opened++
				}
				return err
			})
		}
	}
	return []limit{
		{what: "a ZooKeeper request", most: mib - 1, far: 16 * mib, says: connectionClosed, try: zooKeeperRequests(func(root string, n int) []znode.Request {
			empty := createZnode(root+"/a", 0)
			return []znode.Request{createZnode(empty.Path, n+4-len(wire.AppendRequest(nil, &empty)))}
		})},
		{what: "a session's timeout in seconds", most: 40, far: 1 << 20, try: func(l *limitTrial, n int) error {
			conn, asked := l.dial(l.node.ZooKeeper, "127.0.0.1"), time.Duration(n)*time.Second
			body, _ := l.exchange(conn, wire.AppendHandshake(nil, wire.Handshake{Hello: znode.Hello{Timeout: asked}}, true)) // none fails below
			granted, err := wire.ReadHandshake(body, false)
			if err == nil && granted.Timeout != asked {
				err = fmt.Errorf("it is clamped to %v", granted.Timeout)
			}
			return err
		}},
		{what: "a znode's path", most: 4000, far: 1_000_000, says: bad, try: zooKeeperRequests(func(root string, n int) []znode.Request {
			return []znode.Request{createZnode(root+"/"+letters(n-len(root)-1), 0)}
		})},
		{what: "steps of a multi", most: 10_000, far: 40_000, says: bad, try: zooKeeperRequests(func(root string, n int) []znode.Request {
			return []znode.Request{{Op: znode.Multi, Steps: slices.Repeat([]znode.Request{{Op: znode.Check, Path: root, Version: -1}}, n)}}
		})},
		{what: "a multiRead in MB", most: 4, far: 10_000, says: bad, try: zooKeeperRequests(func(root string, n int) []znode.Request {
			return []znode.Request{createZnode(root+"/a", 1_000_000), {Op: znode.MultiRead, Steps: slices.Repeat([]znode.Request{{Op: znode.GetData, Path: root + "/a"}}, n)}}
		})},
		{what: "an ACL in KiB", most: 15, far: 1000, says: answered(znode.InvalidACL), try: zooKeeperRequests(func(root string, n int) []znode.Request {
			return []znode.Request{{Op: znode.SetACL, Path: root, Version: -1, ACL: []znode.ACL{{Perms: 31, Identity: znode.Identity{Scheme: "digest", ID: "a:" + letters(n<<10)}}}}}
		})},
		{what: "digest identities", most: 32, says: answered(znode.AuthFailed), try: zooKeeperRequests(func(_ string, n int) []znode.Request {
			return eachRequest(n, func(i string) znode.Request {
				return znode.Request{Op: znode.Auth, Path: "digest", Data: []byte(i + ":secret")}
			})
		})},
		{what: "a digest's bytes", most: 1024, far: 1_000_000, says: answered(znode.AuthFailed), try: zooKeeperRequests(func(_ string, n int) []znode.Request {
			return []znode.Request{{Op: znode.Auth, Path: "digest", Data: []byte("a:" + letters(n-2))}}
		})},
		{what: "a connection's watches of 4 KiB", most: 8192, far: 10_000, says: quota, costly: true, try: zooKeeperRequests(func(root string, n int) []znode.Request {
			return eachRequest(n, func(i string) znode.Request {
				return znode.Request{Op: znode.AddWatch, Path: root + "/" + i + letters(4096-256-len(root)-1-len(i))}
			})
		})},
		{what: "the tree in MiB", far: 400, says: quota, costly: true, try: zooKeeperRequests(func(root string, n int) []znode.Request {
			return eachRequest(n, func(i string) znode.Request { return createZnode(root+"/"+i, mib-100) })
		})},
		{what: "ZooKeeper connections from one address", most: 1024, far: 1100, says: connectionClosed, costly: true, try: connections(1 << 30)},
		{what: "ZooKeeper connections", most: 4096, far: 4200, says: connectionClosed, costly: true, try: connections(1000)},
	}
}
