package ensemble

import (
	"time"

	pb "github.com/p2pmr/p2pmr/api/zookeeper/ensemble/ensemblepb"
	"github.com/p2pmr/p2pmr/api/zookeeper/tree"
	"github.com/p2pmr/p2pmr/api/zookeeper/znode"
)

const (
	// beatEvery is how often a node reports its sessions, and has the primary prove its office.
	beatEvery = 250 * time.Millisecond
	// lease is how long after sending a beat that was answered a node may serve. Being well under the
	// least timeout, it ends before the node's sessions can.
	lease = 2 * time.Second
	// maxLinkBytes bounds a node's writes under way, and so how long a beat waits behind them.
	maxLinkBytes = 4 << 20
	// A message to the primary is full at this many bytes.
	fullMessage = 64 << 10
	// maxHold is how long after answering many writes a node waits for as many, to send them as one message.
	maxHold = time.Millisecond
)

// link is a node's end of one stream to the primary. The Ensemble's lock guards it.
type link struct {
	origin int64
	outbox []*pb.Up
	filled chan struct{}
	// pending are the transactions that have not come back, in order.
	pending []waiter
	bytes   int
	// awaited counts the writes that the outbox waits for, until holdUntil.
	awaited   int
	holdUntil time.Time
	alive     []int64
	// current is when the last beat that was answered left, and heard when the primary last spoke.
	current, heard time.Time
	// leased is when the last beat or report left that was answered.
	leased time.Time
}

// waiter is a session, or else a beat.
type waiter struct {
	session *session
	sent    time.Time
	size    int
	alive   []int64
}

func (l *link) serving() bool { return l != nil && time.Since(l.leased) < lease }

func (l *link) extend(sent time.Time) {
	if sent.After(l.leased) {
		l.leased = sent
	}
}

// lapsed allows for a long snapshot, during which no beat is answered.
func (l *link) lapsed() bool {
	return time.Since(l.heard) > lease || !l.current.IsZero() && !l.serving()
}

// propose queues x for the primary, and returns its size.
func (l *link) propose(x *tree.Txn, w waiter) int {
	if len(l.outbox) == 0 || len(l.outbox[len(l.outbox)-1].Txns) >= fullMessage {
		l.outbox = append(l.outbox, &pb.Up{Txns: make([]byte, 0, min(max(l.awaited, 1)*(128+len(x.Data)), fullMessage))})
		l.rouse()
	}
	if w.session != nil && l.awaited > 0 {
		if l.awaited--; l.awaited == 0 {
			l.rouse()
		}
	}
	up := l.outbox[len(l.outbox)-1]
	before := len(up.Txns)
	x.Origin = l.origin
	up.Txns = x.Append(up.Txns)
	w.size = len(up.Txns) - before
	l.pending, l.bytes = append(l.pending, w), l.bytes+w.size
	return w.size
}

func (l *link) rouse() {
	select {
	case l.filled <- struct{}{}:
	default:
	}
}

// expect notes that so many writes were just answered. The primary waits for their clients anyway.
func (l *link) expect(answered int) {
	if answered >= largeGroup && len(l.outbox) == 0 { // so nothing is held twice
		l.awaited, l.holdUntil = answered, time.Now().Add(maxHold)
	}
}

// due takes what is to be sent now, or says how long it is held.
func (l *link) due() (outbox []*pb.Up, held time.Duration) {
	if held := time.Until(l.holdUntil); held <= 0 {
		l.awaited = 0
	} else if l.awaited > 0 && len(l.outbox) == 1 {
		return nil, held
	}
	outbox, l.outbox = l.outbox, nil
	return outbox, 0
}

func (e *Ensemble) beat(l *link) {
	for id, s := range e.sessions {
		if s.heard {
			s.heard, l.alive = false, append(l.alive, id)
		}
	}
	l.propose(&tree.Txn{Request: znode.Request{Op: znode.Ping}}, waiter{sent: time.Now(), alive: l.alive})
	up := l.outbox[len(l.outbox)-1]
	up.Alive, l.alive = append(up.Alive, l.alive...), nil
}

// apply runs a stored transaction against the copy. Its events go out before its reply.
// It reports whether a connection to this node waited for it.
func (e *Ensemble) apply(l *link, x *tree.Txn, now int64) (own bool) {
	var w waiter
	if x.Origin == l.origin {
		w = shift(&l.pending)
		l.bytes -= w.size
		if w.session == nil && (l.serving() || time.Since(w.sent) < lease) {
			l.current = w.sent
			l.extend(w.sent)
			e.dismissReaders()
		}
	}
	for _, change := range e.tree.Apply(x, now, &e.reply) {
		if change.Type != tree.SessionChanged {
			e.watches.Fire(znode.Event{Type: change.Type, Path: change.Path, Zxid: e.tree.Zxid}, change.ACL)
			continue
		}
		switch s := e.sessions[change.Session]; {
		case s == nil:
		case s == w.session:
			e.watches.Drop(s) // it is closing, and needs no word of its own ephemerals
		case x.Op == znode.CloseSession:
			s.end(znode.ErrExpired)
		default:
			s.end(errMoved)
		}
	}
	if w.session != nil {
		w.session.answer(&e.reply)
	}
	return w.session != nil
}

// unlink closes every connection, since its writes may or may not have been stored.
func (e *Ensemble) unlink(l *link) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.link = nil; !l.current.IsZero() {
		e.lose()
	}
	for _, w := range l.pending {
		if w.session != nil {
			w.session.end(ErrUnavailable)
		}
	}
	for _, s := range e.sessions {
		s.end(ErrUnavailable)
	}
	e.announce()
}
