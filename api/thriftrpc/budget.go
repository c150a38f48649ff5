package thriftrpc

import (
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

	mu sync.Mutex
	// held has the half-received requests, and sum is theirs. waiting is the sum of the whole ones.
	held         map[*share]int64
	sum, waiting int64
	// freed says that one of the sums has fallen.
	freed sync.Cond
}

func newBudget(limit int64) *budget {
	b := &budget{limit: limit, working: semaphore.NewWeighted(limit), held: map[*share]int64{}}
	b.freed.L = &b.mu
	return b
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

// grow counts bytes that the request has come to hold. If half-received requests alone pass the limit, the connections
// that hold most are closed: were the newest refused instead, a few clients that stall could keep all others out.
// While whole requests make up the excess it waits, since those leave without their clients' help.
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
	for b.sum+b.waiting > b.limit && !s.evicted {
		b.freed.Wait()
	}
}

// admit waits until a whole request may be handled, and counts it until done. It can no longer be evicted.
func (s *share) admit(ctx context.Context) (done func(), err error) {
	if !s.told {
		return func() {}, s.release()
	}
	b := s.budget
	b.mu.Lock()
	size := b.held[s]
	b.forget(s)
	b.waiting += size
	b.mu.Unlock()
	if err = s.release(); err == nil {
		err = b.working.Acquire(ctx, size)
	}
	b.mu.Lock()
	b.waiting -= size
	b.freed.Broadcast()
	b.mu.Unlock()
	if err != nil {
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
	b.freed.Broadcast()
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
