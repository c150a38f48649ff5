package tests

import (
	"bufio"
	"cmp"
	bigendian "encoding/binary"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/p2pmr/p2pmr/api/zookeeper/wire"
	"github.com/p2pmr/p2pmr/api/zookeeper/znode"
	"github.com/p2pmr/p2pmr/dht/dhttest"
)

var zkwireSeeds = flag.Int("zookeeper-seeds", 2, "how many streams of operations to give both p2pmr and ZooKeeper")

// zkwireTwin gives the same operations to three sessions, one on each node, and to three on Debian's ZooKeeper.
func zkwireTwin(t *testing.T, addrs []string) {
	original := zkwireStartOriginal(t)
	for seed := range *zkwireSeeds {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			stream := zkwireStream{rand.New(rand.NewPCG(uint64(seed), 9)), fmt.Sprint("/twin", seed)}
			ours, theirs := newZkwireSide(t, addrs), newZkwireSide(t, []string{original, original, original})
			request := znode.Request{Op: znode.Create, Path: stream.root, ACL: zkwireOpen}
			for step := range 250 {
				who := stream.IntN(3)
				if got, want := ours.do(who, request), theirs.do(who, request); got != want {
					t.Fatalf("step %d, session %d: %+v\n    p2pmr: %s\nZooKeeper: %s", step, who, request, got, want)
				}
				request = stream.next(step)
			}
		})
	}
}

func zkwireStartOriginal(t *testing.T) (addr string) {
	if _, err := os.Stat(zkwireJar); err != nil {
		t.Skip("Debian's package zookeeper is not installed")
	}
	port, dir := dhttest.FreePort(t), t.TempDir()
	addr = fmt.Sprint("127.0.0.1:", port)
	config := fmt.Sprintf("dataDir=%s\nclientPortAddress=127.0.0.1\nclientPort=%d\nadmin.enableServer=false\nforceSync=no\npreAllocSize=1024\n", dir, port)
	if err := os.WriteFile(filepath.Join(dir, "zoo.cfg"), []byte(config), 0o600); err != nil {
		t.Fatal(err)
	}
	server := exec.CommandContext(t.Context(), "java", "-Xmx256m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Dzookeeper.extendedTypesEnabled=true",
		"-cp", zkwireJar, "org.apache.zookeeper.server.ZooKeeperServerMain", filepath.Join(dir, "zoo.cfg"))
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	dismiss := atExit(t, `kill -9 "$0"`, fmt.Sprint(server.Process.Pid))
	t.Cleanup(func() { _ = server.Wait(); dismiss() })
	eventually(t, "ZooKeeper to serve", func() bool {
		conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", addr)
		if err != nil {
			return false
		}
		defer conn.Close()
		_ = conn.SetDeadline(time.Now().Add(time.Second))
		_, _ = io.WriteString(conn, "srvr")
		said, _ := io.ReadAll(conn)
		return strings.Contains(string(said), "Mode:")
	})
	return addr
}

type zkwireSession struct {
	net.Conn
	in      *bufio.Reader
	granted znode.Hello
	events  []string
}

// zkwireSide is the sessions on one of the two services.
type zkwireSide struct {
	t        *testing.T
	addrs    []string
	sessions [3]*zkwireSession
	// zxids has the latest after each step.
	zxids []int64
	// names numbers zxids and sessions as they first appear, so that which of them are equal is compared too.
	names map[int64]int64
}

func newZkwireSide(t *testing.T, addrs []string) *zkwireSide {
	s := &zkwireSide{t: t, addrs: addrs, names: map[int64]int64{0: 0}}
	for who := range s.sessions {
		s.connect(who, znode.Hello{})
	}
	return s
}

func (s *zkwireSide) check(err error) {
	if s.t.Helper(); err != nil {
		s.t.Fatalf("%v, after step %d: %v", s.addrs, len(s.zxids), err)
	}
}

func (s *zkwireSide) connect(who int, hello znode.Hello) {
	conn, err := new(net.Dialer).DialContext(s.t.Context(), "tcp", s.addrs[(who+len(s.zxids))%len(s.addrs)])
	s.check(err)
	s.t.Cleanup(func() { _ = conn.Close() })
	c := &zkwireSession{Conn: conn, in: bufio.NewReader(conn)}
	hello.Timeout = 30 * time.Second
	_, err = c.Write(wire.AppendHandshake(nil, wire.Handshake{Hello: hello}, true))
	s.check(err)
	h, err := wire.ReadHandshake(s.frame(c), false)
	s.check(err)
	if h.ID == 0 || h.ID != cmp.Or(hello.ID, h.ID) || h.Timeout != hello.Timeout {
		s.t.Fatalf("%+v was answered with %+v", hello, h)
	}
	c.granted, s.sessions[who] = h.Hello, c
}

func (s *zkwireSide) frame(c *zkwireSession) []byte {
	_ = c.SetDeadline(time.Now().Add(time.Minute))
	var size uint32
	s.check(bigendian.Read(c.in, bigendian.BigEndian, &size))
	body := make([]byte, size)
	_, err := io.ReadFull(c.in, body)
	s.check(err)
	return body
}

func (s *zkwireSide) ask(c *zkwireSession, request znode.Request) *znode.Reply {
	_, err := c.Write(wire.AppendRequest(nil, &request))
	s.check(err)
	for {
		body := s.frame(c)
		event, ok := wire.ReadEvent(body)
		if !ok {
			reply, err := wire.ReadReply(body, request.Op)
			s.check(err)
			return reply
		}
		c.events = append(c.events, fmt.Sprint(event.Type, event.Path))
	}
}

// do returns all that a request led to, in words that do not depend on clocks or on the values of zxids.
func (s *zkwireSide) do(who int, request znode.Request) string {
	c := s.sessions[who]
	if request.Op == znode.SetWatches2 { // as a client sends it: first thing on a new connection
		_ = c.Close()
		c.granted.LastZxid, request.Since = s.zxids[len(s.zxids)-1], s.zxids[request.Since]
		s.connect(who, c.granted)
		c = s.sessions[who]
	}
	reply := s.ask(c, request)
	said := fmt.Sprintf("%+v", s.plain(*reply))
	if request.Op == znode.CloseSession || request.Op == zkwireNoSuchOp || reply.Err == znode.AuthFailed {
		_, err := io.ReadAll(c.in)
		s.check(err)
		if request.Op == znode.CloseSession {
			c.granted = znode.Hello{}
		}
		s.connect(who, c.granted)
	}
	var latest int64
	for _, c := range s.sessions {
		latest = s.ask(c, znode.Request{Op: znode.Sync, Path: "/"}).Zxid
		if request.Op == znode.CloseSession { // ZooKeeper removes ephemerals in the order of their hashes
			slices.Sort(c.events)
		}
		said, c.events = fmt.Sprint(said, " events ", c.events), nil
	}
	s.zxids = append(s.zxids, latest)
	return said
}

func (s *zkwireSide) plain(r znode.Reply) string {
	r.Stat.Ctime, r.Stat.Mtime = 0, 0
	for _, id := range []*int64{&r.Stat.Czxid, &r.Stat.Mzxid, &r.Stat.Pzxid, &r.Stat.EphemeralOwner} {
		if _, known := s.names[*id]; !known {
			s.names[*id] = int64(len(s.names))
		}
		*id = s.names[*id]
	}
	slices.Sort(r.Names)
	// ZooKeeper expands the scheme auth in the order of a hash table.
	slices.SortFunc(r.ACL, func(a, b znode.ACL) int { return cmp.Compare(fmt.Sprint(a), fmt.Sprint(b)) })
	slices.SortFunc(r.Identities, func(a, b znode.Identity) int { return cmp.Compare(a.ID, b.ID) })
	said := fmt.Sprintf("{xid %d op %d error %d %q %#v %v %v %v %d %v", r.Xid, r.Op, r.Err, r.Path, r.Data, r.Stat, r.ACL, r.Names, r.Count, r.Identities)
	for _, step := range r.Steps {
		said += s.plain(step)
	}
	return said + "}"
}
