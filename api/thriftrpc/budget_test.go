package thriftrpc

import (
	"errors"
	"io"
	"testing"
	"testing/synctest"
	"time"
)

func TestReadingPausesWhileWholeRequestsWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const limit, size = 1 << 20, 700 << 10
		b, finish := newBudget(limit), make(chan struct{})
		read, handled := make(chan struct{}, 3), make(chan struct{}, 3)
		for range 3 {
			go func() {
				s := &share{budget: b, conn: io.NopCloser(nil)}
				s.grow(size)
				read <- struct{}{}
				if done, err := s.admit(t.Context()); err == nil {
					handled <- struct{}{}
					<-finish
					done()
				}
			}()
			synctest.Wait()
		}
		if len(read) != 2 || len(handled) != 1 {
			t.Errorf("%d were read and %d handled, want 2 and 1", len(read), len(handled))
		}
		close(finish)
		if synctest.Wait(); len(handled) != 3 || b.partial != 0 || b.whole != 0 {
			t.Errorf("%d of 3 were handled, and %d and %d bytes still count", len(handled), b.partial, b.whole)
		}
	})
}

// closer is a connection that tells when it is closed.
type closer chan struct{}

func (c closer) Close() error { close(c); return nil }

func TestSlowRequestsPassTheLimitOneAtATime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const limit, steps, clients = 1 << 20, 32, 20
		b, handled := newBudget(limit), make(chan error)
		for range clients {
			go func() {
				s := &share{budget: b, conn: make(closer)}
				for range steps {
					s.grow(shareStep)
					b.mu.Lock()
					if held := b.partial + b.whole; held > limit+(steps+clients)*shareStep {
						t.Errorf("%d bytes are held", held)
					}
					b.mu.Unlock()
					time.Sleep(turnPatience / 2)
				}
				done, err := s.admit(t.Context())
				if err == nil {
					done()
				}
				handled <- err
			}()
		}
		for range clients {
			if err := <-handled; err != nil {
				t.Error(err)
			}
		}
	})
}

func TestOnlyAStallThatHoldsOthersUpCostsAConnection(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const limit = 1 << 20
		b, closed, began := newBudget(limit), make(closer), time.Now()
		quiet, stalling, next := &share{budget: b, conn: make(closer)}, &share{budget: b, conn: closed}, &share{budget: b, conn: make(closer)}
		quiet.grow(limit)
		stalling.grow(shareStep)
		ended := make(chan error, 1)
		go func() { <-closed; ended <- stalling.release(0) }()
		next.grow(shareStep)
		if err := <-ended; !errors.Is(err, errEvicted) || time.Since(began) != turnPatience {
			t.Errorf("the stalling request got %v after %v", err, time.Since(began))
		}
		first := quiet.release(0)
		time.Sleep(2 * turnPatience) // with the turn, but under the limit
		if err := errors.Join(first, next.release(0)); err != nil || b.partial != 0 {
			t.Errorf("the others got %v, and %d bytes still count", err, b.partial)
		}
	})
}
