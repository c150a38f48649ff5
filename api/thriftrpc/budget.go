package thriftrpc

import (
	"context"
	"errors"
	"io"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
)

const (
	// shareStep is how much a request gathers before the budget hears of it, so that a small one takes no lock.
	shareStep = 16 << 10
	// turnPatience is how long a request that others wait for may take over one step.
	turnPatience = 10 * time.Second
)

var errEvicted = errors.New("half-received requests are over their limit of memory, and this one stalled while the others waited for it")

// budget bounds the memory of the requests that a listener's connections have received in part, or that wait for a handler.
//
// Past the limit, reading pauses. Requests that are half-received would then wait for each other for ever, so one at
// a time has the turn, and is read to its end. The limit is thus passed by one request.
type budget struct {
	limit int64
	// working bounds by as much again the requests that handlers have.
	working *semaphore.Weighted

	mu sync.Mutex
	// partial is the sum of the half-received requests, and whole that of the ones that wait for a handler.
	partial, whole int64
	// turn may be nil. stall runs from its last step.
	turn  *share
	stall *time.Timer
	// freed says that one of the sums has fallen, or that the turn is free.
	freed sync.Cond
}

func newBudget(limit int64) *budget {
	b := &budget{limit: limit, working: semaphore.NewWeighted(limit)}
	b.freed.L = &b.mu
	return b
}

// share is one connection's part of a budget. A nil one counts nothing.
type share struct {
	budget *budget
	conn   io.Closer
	// Of the request in hand, told is in the budget and untold is not yet. Only the connection's reader uses them.
	told, untold int64
	// evicted is under the budget's lock.
	evicted bool
}

// grow counts bytes that the request has come to hold, and waits until it may have more.
func (s *share) grow(bytes int) {
	if s == nil {
		return
	} else if s.untold += int64(bytes); s.untold < shareStep {
		return
	}
	b := s.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	b.partial, s.told, s.untold = b.partial+s.untold, s.told+s.untold, 0
	for b.partial+b.whole > b.limit && b.turn != s {
		if b.turn != nil || b.whole > 0 { // whole requests leave without their clients' help
			b.freed.Wait()
		} else {
			b.turn, b.stall = s, time.AfterFunc(turnPatience, s.stalled)
		}
	}
	if b.turn == s {
		b.stall.Reset(turnPatience)
	}
}

// stalled takes the turn from a silent client. If the others are still held up, that costs it its connection.
func (s *share) stalled() {
	b := s.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.turn == s && b.partial > b.limit {
		s.evicted = true
		_ = s.conn.Close() // the client may have been first
	} else if b.turn == s {
		b.turn = nil
		b.freed.Broadcast()
	}
}

// admit waits until a whole request may be handled, and counts it until done.
func (s *share) admit(ctx context.Context) (done func(), err error) {
	b, size := s.budget, s.told
	if err = s.release(size); size == 0 {
		return func() {}, err
	}
	taken := min(size, b.limit)
	if err == nil {
		err = b.working.Acquire(ctx, taken)
	}
	b.mu.Lock()
	b.whole -= size
	b.freed.Broadcast()
	b.mu.Unlock()
	if err != nil {
		return nil, err
	}
	return func() { b.working.Release(taken) }, nil
}

// release ends the receiving of a request, of which so many bytes now count as whole. It fails if the connection was closed for stalling.
func (s *share) release(whole int64) error {
	told := s.told
	if s.told, s.untold = 0, 0; told == 0 {
		return nil
	}
	b := s.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.partial, b.whole = b.partial-told, b.whole+whole; b.turn == s {
		b.stall.Stop()
		b.turn = nil
	}
	if b.freed.Broadcast(); s.evicted {
		return errEvicted
	}
	return nil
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
