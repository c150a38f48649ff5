package fsys

import (
	"iter"
	"sync"
)

// atOnce is how many calls Ahead has under way.
const atOnce = 32

// Ahead ranges over what do gives for each item, in order. It calls do for the next ones
// meanwhile, so that many small reads do not each wait for the last. No call outlasts the loop.
// A call's panic is raised in its turn, on the caller's goroutine.
func Ahead[T, U any](items []T, do func(T) (U, error)) iter.Seq2[U, error] {
	return func(yield func(U, error) bool) {
		if len(items) == 1 {
			yield(do(items[0]))
			return
		}
		var calls [atOnce]struct {
			sync.WaitGroup
			result U
			err    error
			raised any
		}
		defer func() {
			for i := range calls {
				calls[i].Wait()
			}
		}()
		for due, next := 0, 0; due < len(items); due++ {
			for ; next < min(due+atOnce, len(items)); next++ {
				c, item := &calls[next%atOnce], items[next]
				c.Go(func() {
					defer func() { c.raised = recover() }()
					c.result, c.err = do(item)
				})
			}
			c := &calls[due%atOnce]
			if c.Wait(); c.raised != nil {
				panic(c.raised)
			} else if !yield(c.result, c.err) {
				return
			}
		}
	}
}
