package disk

import (
	"sync"
	"sync/atomic"
	"time"
)

type job struct {
	units []Unit
	done  func()
	// Unless after is nil, this job and all later ones wait for it to be closed.
	after <-chan struct{}
}

// queue has one goroutine make writes in order. Whatever is added during one sync shares the next.
type queue struct {
	wake, closed, ended chan struct{}
	// busySince is when the write in progress began, or nil.
	busySince atomic.Pointer[time.Time]
	// backlog is the cost of the units that are not yet synced.
	backlog atomic.Int64

	mu   sync.Mutex
	jobs []job
}

func newQueue() *queue {
	return &queue{wake: make(chan struct{}, 1), closed: make(chan struct{}), ended: make(chan struct{})}
}

func (q *queue) add(j job) {
	q.backlog.Add(costOf(j.units))
	q.mu.Lock()
	q.jobs = append(q.jobs, j)
	q.mu.Unlock()
	select {
	case q.wake <- struct{}{}:
	default:
	}
}

// close waits for the writes that are queued.
func (q *queue) close() {
	close(q.closed)
	<-q.ended
}

// timed makes one synced write.
func (q *queue) timed(write func() error) error {
	q.busySince.Store(new(time.Now()))
	defer q.busySince.Store(nil)
	return write()
}

func (q *queue) stalled() time.Duration {
	if since := q.busySince.Load(); since != nil {
		return time.Since(*since)
	}
	return 0
}

// serve makes q's writes until it is closed, or a write of any queue fails.
func (db *DB) serve(q *queue, commit func([]Unit) error) {
	defer close(q.ended)
	for open := true; open; {
		select {
		case <-q.wake:
		case _, open = <-q.closed:
		}
		q.mu.Lock()
		jobs := q.jobs
		q.jobs = nil
		q.mu.Unlock()
		var units []Unit
		for _, j := range jobs {
			if units = append(units, j.units...); j.after != nil && db.await(j.after) != nil {
				return
			}
		}
		if db.broken.Load() {
			return
		}
		if err := commit(units); err != nil {
			db.stop(err)
			return
		}
		q.backlog.Add(-costOf(units))
		for _, j := range jobs {
			if j.done != nil {
				j.done()
			}
		}
	}
}

// await waits for what Badger's queue is to bring about.
func (db *DB) await(event <-chan struct{}) error {
	select {
	case <-event:
		return nil
	case <-db.stores.ended:
		return errBroken
	}
}
