package ensemble

import (
	"crypto/subtle"
	"errors"
	"time"

	"github.com/p2pmr/p2pmr/api/zookeeper/znode"
)

// readOnlyAfter is how long a node does without a primary before it turns read-only. A change of primary takes less.
const readOnlyAfter = 2 * time.Second

var (
	errIdle       = errors.New("the client has been silent for its whole timeout")
	errReadsEnded = errors.New("the node has found a primary, and is no longer read-only")
)

// readOnly reports whether the node is cut off, and has a whole copy to serve.
func (e *Ensemble) readOnly() bool {
	cutOff := e.link == nil || e.link.current.IsZero()
	return cutOff && e.reign != 0 && !e.lost.IsZero() && time.Since(e.lost) >= readOnlyAfter
}

// lose starts the wait for read-only mode.
func (e *Ensemble) lose() {
	e.lost = time.Now()
	time.AfterFunc(readOnlyAfter, func() {
		e.mu.Lock()
		defer e.mu.Unlock()
		e.announce()
	})
}

// admitReader gives s a read-only connection. A new session is stored nowhere and owns nothing. Its ID
// is even, so any read-only node takes it again, and any other says that it has expired.
func (e *Ensemble) admitReader(s *session, opening bool, secret []byte) (znode.Session, error) {
	switch known := e.tree.Session(s.hello.ID); {
	case s.hello.LastZxid > e.tree.Zxid:
		return nil, ErrUnavailable
	case opening:
		s.hello.ID = max(s.hello.ID-1, 2)
	case s.hello.ID%2 == 0:
	case known == nil: // it may be newer than the copy
		return nil, ErrUnavailable
	case subtle.ConstantTimeCompare(known.Secret, secret) != 1:
		return nil, znode.ErrExpired
	}
	s.hello.ReadOnly, s.attached, e.readers[s] = true, true, struct{}{}
	s.idle = time.AfterFunc(s.hello.Timeout, func() {
		e.mu.Lock()
		defer e.mu.Unlock()
		s.end(errIdle)
	})
	return s, nil
}

func (s *session) submitReadOnly(r *znode.Request) error {
	if s.ended != nil {
		return s.ended
	}
	s.idle.Reset(s.hello.Timeout)
	if r.Op != znode.CloseSession {
		s.accept(r)
		return nil
	}
	s.out.Reply(&znode.Reply{Xid: r.Xid, Op: r.Op, Zxid: s.ensemble.tree.Zxid})
	s.end(errDetached) // a stored session is left to expire
	return nil
}

// dismissReaders closes the read-only connections, so that their clients come back for ones that can write.
func (e *Ensemble) dismissReaders() {
	for s := range e.readers {
		s.end(errReadsEnded)
	}
}
