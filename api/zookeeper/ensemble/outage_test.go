package ensemble

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"time"

	"github.com/p2pmr/p2pmr/api/zookeeper/znode"
	"github.com/p2pmr/p2pmr/dht/delay"
	"github.com/p2pmr/p2pmr/dht/dhttest"
	"github.com/p2pmr/p2pmr/dht/kv"
)

// stuck is a node whose calls wait while their shard is held up.
type stuck struct {
	Member
	tree, root atomic.Bool
}

func (s *stuck) wait(ctx context.Context, key []byte) error {
	held := &s.tree
	if key[0] < kv.FirstBucket {
		held = &s.root
	}
	for held.Load() && delay.For(ctx, minPause) {
		continue
	}
	return ctx.Err()
}

func (s *stuck) Read(ctx context.Context, keys kv.Range, limit int) (kv.Page, error) {
	if err := s.wait(ctx, keys.Start); err != nil {
		return kv.Page{}, err
	}
	return s.Member.Read(ctx, keys, limit)
}

func (s *stuck) Commit(ctx context.Context, b kv.Batch) error {
	if err := s.wait(ctx, b.Checks[0].Range.Start); err != nil {
		return err
	}
	return s.Member.Commit(ctx, b)
}

func startStuck(t *testing.T) (member *stuck, e *Ensemble) {
	dhttest.Start(t, 1, func(_ int, n *dhttest.Node) {
		member = &stuck{Member: n}
		e, _ = start(t, member)
	})
	return member, e
}

// A shard that splits holds up writes. That closes no connection and ends no session, even past their timeout.
func TestConnectionsOutlastAHeldShard(t *testing.T) {
	t.Parallel()
	member, e := startStuck(t)
	writer, reader := connect(t, e, lasting), connect(t, e, znode.Hello{})
	reader.do(create("/held", 1))
	for _, err := e.office.held().store.holds(t.Context(), witnessKey); err != nil; <-time.After(minPause) {
		_, err = e.office.held().store.holds(t.Context(), witnessKey)
	}
	member.tree.Store(true)
	writer.send(create("/late", 0))
	for began := time.Now(); time.Since(began) < znode.MinTimeout+beatEvery; <-time.After(beatEvery) {
		equal(t, reader.do(request{Op: znode.Exists, Path: "/late"}).Err, znode.NoNode)
	}
	member.tree.Store(false)
	equal(t, writer.reply().Path, "/late")
	equal(t, reader.current(request{Op: znode.Exists, Path: "/held"}).Err, 0)
}

// A primary that cannot learn from its own shard that it is deposed gives no more leases.
func TestNoLeaseOnceAnotherHasSigned(t *testing.T) {
	t.Parallel()
	member, e := startStuck(t)
	c := connect(t, e, lasting)
	c.do(request{Op: znode.Ping})
	member.tree.Store(true)
	equal(t, member.Member.Commit(t.Context(), kv.Batch{Writes: []kv.Write{{Key: witnessKey, Value: []byte("another")}}}), nil)
	equal(t, c.next(), nil)
}

func TestReadOnlyMode(t *testing.T) {
	t.Parallel()
	member, e := startStuck(t)
	willing := znode.Hello{Timeout: znode.MaxTimeout, ReadOnly: true}
	owner := connect(t, e, willing)
	equal(t, owner.Granted().ReadOnly, false)
	seen := owner.do(create("/mine", 1)).Zxid
	member.tree.Store(true)
	member.root.Store(true)
	equal(t, owner.next(), nil)

	resume := owner.Granted()
	resume.ReadOnly, resume.LastZxid = true, seen
	owner, guest := connect(t, e, resume), connect(t, e, willing)
	equal(t, []bool{owner.Granted().ReadOnly, guest.Granted().ReadOnly, e.Stats().ReadOnly, e.Stats().Serving}, []bool{true, true, true, false})
	equal(t, owner.do(request{Op: znode.GetEphemerals, Path: "/"}).Names, []string{"/mine"})
	for _, op := range []znode.Op{znode.Create, znode.Delete, znode.SetData, znode.SetACL, znode.Multi, znode.Sync} {
		equal(t, guest.do(request{Op: op, Path: "/mine"}).Err, znode.NotReadOnly)
	}
	again := connect(t, e, guest.Granted())
	equal(t, again.do(request{Op: znode.CloseSession}).Err, 0)
	equal(t, again.next(), nil)

	brief, cancel := context.WithTimeout(t.Context(), beatEvery)
	defer cancel()
	_, err := e.Connect(brief, lasting, guest)
	equal(t, errors.Is(err, context.DeadlineExceeded), true)
	_, err = e.Connect(t.Context(), znode.Hello{ReadOnly: true, LastZxid: seen + 1}, guest)
	equal(t, err, ErrUnavailable)
	_, err = e.Connect(t.Context(), znode.Hello{ReadOnly: true, ID: resume.ID}, guest)
	equal(t, err, znode.ErrExpired)

	member.tree.Store(false)
	member.root.Store(false)
	equal(t, []any{owner.next(), guest.next()}, []any{nil, nil})
	_, err = dial(t, e, guest.Granted())
	equal(t, err, znode.ErrExpired)
	owner = connect(t, e, resume)
	equal(t, owner.Granted().ReadOnly, false)
	equal(t, owner.do(request{Op: znode.Delete, Path: "/mine", Version: -1}).Err, 0)
}
