package thriftrpc

import (
	"cmp"
	"context"
	"errors"
	"io"
	"sync"

	"golang.org/x/sync/semaphore"
)

// shareStep is how much a request gathers before the budget hears of it, so that a small one takes no lock.
const shareStep = 16 << 10

var errEvicted = errors.New("half-received requests are over their limit of memory, and this one held most")

// budget bounds the memory of the requests that a listener's connections have received in part, or that wait their turn.
type budget struct {
	limit int64
	// working bounds by as much again the requests that handlers have, since closing a connection would not free those.
	working *semaphore.Weighted

	mu   sync.Mutex
	sum  int64
	held map[*share]int64
}

// share is one connection's part of a budget. A nil one counts nothing.
type share struct {
	budget *budget
	conn   io.Closer
	// leave ends the context of the connection's calls.
	leave func()
	// Only the connection's reader uses these two.
	untold int64
	told   bool
	// evicted is under the budget's lock.
	evicted bool
}

// grow counts bytes that the request has come to hold. Past the limit, the connections that hold most are closed:
// were the newest refused instead, a few clients that stall could keep all others out.
func (s *share) grow(bytes int) {
	if s == nil {
		return
	} else if s.untold += int64(bytes); s.untold < shareStep {
		return
	}
	b := s.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	if !s.evicted {
		b.held[s] += s.untold
		b.sum += s.untold
	}
	s.untold, s.told = 0, true
	for b.sum > b.limit {
		worst := s
		for other, held := range b.held {
			if held > b.held[worst] {
				worst = other
			}
		}
		b.forget(worst)
		worst.evicted = true
		worst.leave()
		_ = worst.conn.Close() // the client may have been first
	}
}

// admit waits until a whole request may be handled, and counts it until done. While it waits it can be evicted.
func (s *share) admit(ctx context.Context) (done func(), err error) {
	if !s.told {
		return func() {}, s.release()
	}
	b := s.budget
	b.mu.Lock()
	size := b.held[s]
	b.mu.Unlock()
	if err := b.working.Acquire(ctx, size); err != nil {
		return nil, cmp.Or(s.release(), err)
	} else if err := s.release(); err != nil {
		b.working.Release(size)
		return nil, err
	}
	return func() { b.working.Release(size) }, nil
}

// release ends the count of a request. It fails if that has cost the connection.
func (s *share) release() error {
	told := s.told
	if s.untold, s.told = 0, false; !told {
		return nil
	}
	s.budget.mu.Lock()
	defer s.budget.mu.Unlock()
	if s.budget.forget(s); s.evicted {
		return errEvicted
	}
	return nil
}

func (b *budget) forget(s *share) {
	b.sum -= b.held[s]
	delete(b.held, s)
}

// metered counts what is read towards a share.
type metered struct {
	io.Reader
	share *share
}

func (m metered) Read(p []byte) (int, error) {
	n, err := m.Reader.Read(p)
	m.share.grow(n)
	return n, err
}
