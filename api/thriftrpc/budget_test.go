package thriftrpc

import (
	"io"
	"testing"
	"testing/synctest"
)

func TestReadingPausesWhileWholeRequestsWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const limit, size = 1 << 20, 700 << 10
		b, finish := newBudget(limit), make(chan struct{})
		read, handled := make(chan struct{}, 3), make(chan struct{}, 3)
		for range 3 {
			go func() {
				s := &share{budget: b, conn: io.NopCloser(nil), leave: func() { t.Error("a request was evicted") }}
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
		if synctest.Wait(); len(handled) != 3 || b.sum != 0 || b.waiting != 0 {
			t.Errorf("%d of 3 were handled, and %d and %d bytes still count", len(handled), b.sum, b.waiting)
		}
	})
}
