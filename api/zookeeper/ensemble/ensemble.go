// Package ensemble serves ZooKeeper's tree from the cluster's shards.
//
// One node, the primary, puts all writes in order and stores them in groups. Every node that has had
// a session, the primary too, runs the stored groups against a copy, from which it answers reads and
// fires watches.
package ensemble

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"google.golang.org/grpc"

	pb "github.com/p2pmr/p2pmr/api/zookeeper/ensemble/ensemblepb"
	"github.com/p2pmr/p2pmr/api/zookeeper/tree"
	"github.com/p2pmr/p2pmr/api/zookeeper/watch"
	"github.com/p2pmr/p2pmr/api/zookeeper/znode"
	"github.com/p2pmr/p2pmr/dht"
)

// connectTimeout is how long a new connection waits for a primary.
const connectTimeout = 10 * time.Second

// ErrUnavailable says that this node cannot serve a connection for now. Another may.
var ErrUnavailable = errors.New("this node has no contact with the primary of the coordination service")

// Member is a node that has not yet started to serve calls.
type Member interface {
	dht.Member
	grpc.ServiceRegistrar
	// Likely returns a few nodes, of which one is likely to lead the shard of key.
	Likely(key []byte) []string
}

// Ensemble is one node's part in the service. It implements znode.Service.
type Ensemble struct {
	member Member
	log    *slog.Logger
	office *office
	wanted chan struct{}
	wake   func()

	mu sync.Mutex
	// The copy, and the reign of the primary that last fed it.
	tree     *tree.Tree
	reign    int64
	link     *link
	sessions map[int64]*session
	watches  *watch.Table[*session]
	// readers are the connections of read-only mode, and lost is when the last link that served ended.
	readers map[*session]struct{}
	lost    time.Time
	reply   znode.Reply
	// changed, if anyone waits, is closed once the link or what is under way on it has changed.
	changed chan struct{}
}

// New registers the service's calls with member. It does nothing until some node has a session.
func New(member Member, log *slog.Logger) *Ensemble {
	e := &Ensemble{
		member: member, log: log, wanted: make(chan struct{}),
		tree: tree.New(), sessions: map[int64]*session{}, watches: watch.New[*session](), readers: map[*session]struct{}{},
	}
	e.wake = sync.OnceFunc(func() { close(e.wanted) })
	e.office = newOffice(member, log, e.wake) // a primary without a copy would report that it does not serve
	pb.RegisterEnsembleServer(member, e.office)
	return e
}

// Run does the node's part until ctx ends.
func (e *Ensemble) Run(ctx context.Context) {
	var office sync.WaitGroup
	office.Go(func() { e.office.run(ctx) })
	select {
	case <-e.wanted:
		e.follow(ctx)
	case <-ctx.Done():
	}
	office.Wait()
}

// Wake makes the node keep a copy from now on, as its first session does. Until then Stats is empty.
func (e *Ensemble) Wake() { e.wake() }

// Stats implements znode.Service.
func (e *Ensemble) Stats() znode.Stats {
	e.mu.Lock()
	defer e.mu.Unlock()
	stats := e.tree.Stats()
	stats.Serving, stats.Leading, stats.Watches = e.link.serving(), e.office.held() != nil, e.watches.Len()
	stats.ReadOnly = e.readOnly()
	return stats
}

// Connect implements znode.Service.
func (e *Ensemble) Connect(ctx context.Context, hello znode.Hello, out znode.Outlet) (znode.Session, error) {
	e.wake()
	ctx, cancel := context.WithTimeoutCause(ctx, connectTimeout, ErrUnavailable)
	defer cancel()
	op, mayRead := tree.ResumeSession, hello.ReadOnly
	hello.ReadOnly = false
	if hello.ID == 0 {
		op, hello.ID, hello.Password = tree.OpenSession, randomID(), random(16)
	}
	hello.Timeout = min(max(hello.Timeout, znode.MinTimeout), znode.MaxTimeout)
	secret := sha256.Sum256(hello.Password)
	s := &session{ensemble: e, hello: hello, holder: randomID(), out: out, caller: tree.Caller{From: hello.From.Unmap().WithZone("")}}

	e.mu.Lock()
	defer e.mu.Unlock()
	for !e.link.serving() {
		if mayRead && e.readOnly() {
			return e.admitReader(s, op == tree.OpenSession, secret[:])
		}
		if err := e.await(ctx); err != nil {
			return nil, err
		}
	}
	// A beat shows that the copy is current, so a client that has still seen more knows another cluster.
	for asked := time.Now(); e.link.serving() && hello.LastZxid > e.tree.Zxid; {
		if e.link.current.After(asked) {
			return nil, fmt.Errorf("the client has seen transaction %#x, and this cluster's last is %#x; restart the client", hello.LastZxid, e.tree.Zxid)
		}
		if err := e.await(ctx); err != nil {
			return nil, err
		}
	}
	if !e.link.serving() {
		return nil, ErrUnavailable
	}
	s.propose(&znode.Request{Op: op, Data: secret[:], TTL: hello.Timeout.Milliseconds()})
	for len(s.queue) > 0 {
		if err := e.await(ctx); err != nil {
			s.end(err)
		}
	}
	if s.ended != nil {
		return nil, s.ended
	}
	s.attached = true
	return s, nil
}

// await lets go of the lock until something has changed.
func (e *Ensemble) await(ctx context.Context) error {
	if e.changed == nil {
		e.changed = make(chan struct{})
	}
	changed := e.changed
	e.mu.Unlock()
	defer e.mu.Lock()
	select {
	case <-changed:
	case <-ctx.Done():
	}
	return context.Cause(ctx)
}

func (e *Ensemble) announce() {
	if e.changed != nil {
		close(e.changed)
		e.changed = nil
	}
}

func random(n int) []byte {
	b := make([]byte, n)
	_, _ = rand.Read(b) // never fails
	return b
}

// randomID is positive and odd.
func randomID() int64 { return int64(binary.BigEndian.Uint64(random(8))>>1 | 1) }
