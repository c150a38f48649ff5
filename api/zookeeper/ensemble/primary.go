package ensemble

import (
	"context"
	"log/slog"
	"sync"
	"time"

	pb "github.com/p2pmr/p2pmr/api/zookeeper/ensemble/ensemblepb"
	"github.com/p2pmr/p2pmr/api/zookeeper/tree"
	"github.com/p2pmr/p2pmr/api/zookeeper/znode"
	"github.com/p2pmr/p2pmr/dht"
)

const (
	// A group takes no more messages once it has this many bytes or changed records.
	fullGroup, fullGroupRecords = 1 << 20, 1000
	// After a group of so many writes, the next may wait lingerFactor times as long as that took, up to maxLinger.
	largeGroup, lingerFactor, maxLinger = 8, 3, 2 * time.Millisecond
	// Containers and nodes with a TTL are looked at this often.
	sweepEvery = time.Second
	// stall is a gap in the primary's own rounds that is not held against sessions.
	stall = time.Second
)

// primary is one reign. Its tree runs ahead of the store by the group in hand, and nobody reads it.
// So any failure to store a group ends the reign.
type primary struct {
	log     *slog.Logger
	store   *store
	inbox   chan *pb.Up
	joins   chan *feed
	over    chan struct{}
	witness witness

	tree        *tree.Tree
	inherited   *pb.Progress
	deadlines   map[int64]time.Time
	feeds       []*feed
	recent      []group
	recentBytes int
	// When it last looked for sessions that are over, and for nodes. It does neither before it has signed.
	ticked, swept time.Time
	// How many writes the last group had, and how long their clients are waited for.
	answered    int
	waited      bool // some writes came while it was stored
	lingerUntil time.Time

	// The group in hand.
	now   time.Time
	txns  []byte
	count int
	txn   tree.Txn
	reply znode.Reply
}

func newPrimary(member dht.Member, log *slog.Logger) *primary {
	return &primary{
		log: log, store: newStore(member, member.Self()), deadlines: map[int64]time.Time{},
		inbox: make(chan *pb.Up, 256), joins: make(chan *feed), over: make(chan struct{}),
	}
}

func (p *primary) run(ctx context.Context, after *pb.Head) (err error) {
	if p.inherited, err = p.store.claim(ctx, after); err != nil {
		return err
	}
	if p.tree, err = p.store.load(ctx, p.log); err != nil {
		return err
	}
	p.log.Info("this node is now the primary of the coordination service", "zxid", p.tree.Zxid)
	ctx, cancel := context.WithCancel(ctx)
	var signing sync.WaitGroup
	defer signing.Wait()
	defer cancel()
	signed := make(chan struct{})
	signing.Go(func() {
		if p.sign(ctx) {
			close(signed)
		}
	})
	ticker := time.NewTicker(beatEvery)
	defer ticker.Stop()
	for err == nil {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-signed:
			signed, p.ticked = nil, time.Now()
			for s := range p.tree.Sessions() {
				p.renew(s.ID)
			}
		case f := <-p.joins:
			p.admit(f)
		case up := <-p.inbox:
			err = p.round(ctx, up)
		case <-ticker.C:
			err = p.round(ctx, nil)
		}
	}
	return err
}

// round runs what has come, stores it as one group, and publishes that.
func (p *primary) round(ctx context.Context, up *pb.Up) error {
	p.now, p.txns, p.count = time.Now(), nil, 0
	after := p.tree.Zxid
	if err := p.gather(up); err != nil {
		return err
	}
	if !p.ticked.IsZero() && p.now.Sub(p.ticked) >= beatEvery/2 {
		p.expire()
	}
	if len(p.txns) == 0 {
		return nil
	}
	began := time.Now()
	if err := p.store.save(ctx, p.tree); err != nil {
		return err
	}
	p.answered, p.waited, p.lingerUntil = p.count, len(p.inbox) > 0, time.Now().Add(min(lingerFactor*time.Since(began), maxLinger))
	p.publish(group{after, &pb.Down{Txns: p.txns, Time: p.now.UnixMilli(), Zxid: p.tree.Zxid}})
	return nil
}

// gather takes all that waits. Storing a group costs far more than a write in it, and clients that
// were just answered tend to write again. So after a large group it briefly waits for them,
// where it would otherwise serve the clients as two halves in turn.
func (p *primary) gather(up *pb.Up) error {
	err := p.take(up)
	for err == nil && len(p.inbox) > 0 && !p.full() {
		err = p.take(<-p.inbox)
	}
	if p.answered < largeGroup {
		return err
	}
	expected := p.answered
	if p.waited {
		expected += p.count
	}
	late := time.NewTimer(time.Until(p.lingerUntil))
	defer late.Stop()
	for err == nil && p.count < expected && !p.full() {
		select {
		case up := <-p.inbox:
			err = p.take(up)
		case <-late.C:
			return nil
		}
	}
	return err
}

func (p *primary) full() bool {
	return len(p.txns) >= fullGroup || len(p.store.nodes) >= fullGroupRecords
}

func (p *primary) take(up *pb.Up) error {
	for _, id := range up.GetAlive() {
		p.renew(id)
	}
	d := tree.Decoder{Rest: up.GetTxns()}
	for d.Txn(&p.txn) {
		if p.apply(&p.txn); p.txn.Op != znode.Ping { // no beat follows on its answer
			p.count++
		}
	}
	if p.txns == nil {
		p.txns = up.GetTxns()
	} else {
		p.txns = append(p.txns, up.GetTxns()...)
	}
	return d.Err
}

func (p *primary) apply(x *tree.Txn) {
	for _, change := range p.tree.Apply(x, p.now.UnixMilli(), &p.reply) {
		if p.store.note(change); change.Type == tree.SessionChanged {
			p.renew(change.Session)
		}
	}
	if x.Op == znode.Sync { // so its answer proves that the session has a whole timeout left
		p.renew(x.Session)
	}
}

func (p *primary) renew(id int64) {
	if s := p.tree.Session(id); s != nil {
		p.deadlines[id] = time.Now().Add(time.Duration(s.Timeout) * time.Millisecond)
	} else {
		delete(p.deadlines, id)
	}
}

// expire adds to the group the end of sessions and nodes whose time is up.
func (p *primary) expire() {
	gap := p.now.Sub(p.ticked)
	p.ticked = p.now
	reported := p.witness.drain()
	for id, deadline := range p.deadlines {
		if _, alive := reported[id]; alive {
			p.renew(id)
		} else if gap > stall {
			p.deadlines[id] = deadline.Add(gap)
		} else if p.now.After(deadline) {
			p.decree(&tree.Txn{Session: id, Holder: p.tree.Session(id).Holder, Request: znode.Request{Op: znode.CloseSession}})
		}
	}
	if p.now.Sub(p.swept) >= sweepEvery {
		due := p.tree.Due(p.now.UnixMilli(), fullGroupRecords)
		for _, path := range due {
			p.decree(&tree.Txn{Request: znode.Request{Op: znode.Delete, Path: path}})
		}
		if len(due) < fullGroupRecords {
			p.swept = p.now
		}
	}
}

// decree adds a transaction of the primary's own.
func (p *primary) decree(x *tree.Txn) {
	p.apply(x)
	p.txns = x.Append(p.txns)
}
