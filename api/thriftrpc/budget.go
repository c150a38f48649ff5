package thriftrpc

import (
	"errors"
	"io"
	"sync"
)

// shareStep is how much a request gathers before the budget hears of it, so that a small one takes no lock.
const shareStep = 16 << 10

var errEvicted = errors.New("half-received requests are over their limit of memory, and this one held most")

// budget bounds the memory of the requests that a listener's connections have received in part.
type budget struct {
	limit int64

	mu   sync.Mutex
	sum  int64
	held map[*share]int64
}

// share is one connection's part of a budget. A nil one counts nothing.
type share struct {
	budget *budget
	conn   io.Closer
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
		_ = worst.conn.Close() // the client may have been first
	}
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
