package namespace

import (
	"context"
	"iter"
	"slices"
	"sync"

	"github.com/p2pmr/p2pmr/dht/kv"
)

const (
	// A walk lists up to foldersAtOnce folders at a time, from among the next walkAhead things that it will come to.
	foldersAtOnce, walkAhead = 32, 2000
	// The folder that is due gives up to duePage entries, and each of the others earlyPage.
	duePage, earlyPage = 1000, 100
)

// step is what a walk has yet to do: yield info or, if unread is not empty, list that part of it.
type step struct {
	info   Info
	unread kv.Range
}

// Walk ranges over all that is below a folder, each folder before what it holds. The folder may be
// one in the trash. A folder may have been listed a little before the walk comes to it.
func (t Tree) Walk(ctx context.Context, dir Info) iter.Seq2[Info, error] {
	return func(yield func(Info, error) bool) {
		if !dir.Dir {
			yield(Info{}, NotFolder(dir.Path))
			return
		}
		stack := []step{{dir, entriesAfter(dir.ID, "")}} // the next one is last
		for len(stack) > 0 {
			var err error
			if next := stack[len(stack)-1]; next.unread.Empty() {
				if stack = stack[:len(stack)-1]; !yield(next.info, nil) {
					return
				}
			} else if stack, err = t.listAhead(ctx, stack); err != nil {
				yield(Info{}, err)
				return
			}
		}
	}
}

// listAhead replaces the next step, and other listings that are near it, by what they find.
func (t Tree) listAhead(ctx context.Context, stack []step) ([]step, error) {
	due := len(stack) - 1
	var places []int
	for at := due; at >= max(due-walkAhead, 0) && len(places) < foldersAtOnce; at-- {
		if !stack[at].unread.Empty() {
			places = append(places, at)
		}
	}
	found := make([][]step, len(places))
	var group sync.WaitGroup
	var err error
	for i, at := range places[1:] {
		group.Go(func() {
			var failed error
			if found[i+1], failed = t.list(ctx, stack[at], earlyPage); failed != nil {
				found[i+1] = []step{stack[at]} // to be tried again when it is due
			}
		})
	}
	found[0], err = t.list(ctx, stack[due], duePage)
	group.Wait()
	var near []step
	for i, at := range places {
		slices.Reverse(stack[at+1:])
		near, stack = append(append(near, stack[at+1:]...), found[i]...), stack[:at]
	}
	slices.Reverse(near)
	return append(stack, near...), err
}

// list returns the steps that a page of a listing stands for, in order.
func (t Tree) list(ctx context.Context, s step, limit int) (steps []step, _ error) {
	page, err := t.Store.Read(ctx, s.unread, limit)
	if err != nil {
		return nil, err
	}
	for _, stored := range page.Entries {
		info, err := describeChild(s.info.Path, stored)
		if err != nil {
			return nil, err
		}
		if steps = append(steps, step{info: info}); info.Dir {
			steps = append(steps, step{info, entriesAfter(info.ID, "")})
		}
	}
	if s.unread.Start = page.Check.Range.End; !s.unread.Empty() {
		steps = append(steps, s)
	}
	return steps, nil
}
