package transfer

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/p2pmr/p2pmr/blocks/place"
	"github.com/p2pmr/p2pmr/blocks/store"
	"github.com/p2pmr/p2pmr/dht"
)

const (
	// maxRacers bounds the nodes that one read waits for at once.
	maxRacers = 3
	// A copy that moves can slip through a round of questions. So a block is missing only after
	// stillRounds under one member list, and a read gives up after maxRounds under lists that change.
	stillRounds, maxRounds = 2, 8
)

// find returns a fetch whose first piece has come.
func (r *Reader) find(start, end int64) (*fetch, error) {
	f, _ := r.race(r.candidates(r.block.Replicas+place.Few), start, end, r.client.patience)
	if f != nil {
		return f, nil
	}
	f, err := r.search(start, end)
	if f != nil {
		return f, nil
	} else if why := dht.Ended(r.ctx); why != nil {
		return nil, why
	}
	return nil, fmt.Errorf("block %s: %w", r.block.ID.Short(), err)
}

// search asks everyone, as members may have joined and copies moved.
func (r *Reader) search(start, end int64) (f *fetch, err error) {
	c := r.client
	var epoch uint64
	for round, still := 0, 0; round < maxRounds; round, still = round+1, still+1 {
		current := c.refresh(r.ctx)
		if now := c.cluster.Epoch(); now != epoch {
			epoch, still = now, 0
		}
		if current && still == stillRounds {
			return nil, err
		}
		var failed problems
		if f, failed = r.race(r.candidates(math.MaxInt), start, end, 2*c.patience); f != nil {
			return f, nil
		}
		if err = verdict(failed); !errors.Is(err, ErrMissing) {
			return nil, err
		}
		if !current {
			return nil, fmt.Errorf("%w, and the list of nodes cannot be read; see `p2pmr cluster status`", ErrUnreachable)
		}
	}
	return nil, fmt.Errorf("%w while the members keep changing; try again", ErrUnreachable)
}

// verdict says why no node served. A block is called lost only on the word of them all.
func verdict(failed problems) error {
	maps.DeleteFunc(failed, func(_ string, err error) bool { return errors.Is(err, store.ErrMissing) })
	if len(failed) == 0 {
		return fmt.Errorf("%w; if its file was not deleted, write the file again", ErrMissing)
	}
	for _, err := range failed {
		if !errors.Is(err, store.ErrDamaged) {
			return fmt.Errorf("%w (%v); bring those nodes back and try again", ErrUnreachable, failed)
		}
	}
	return fmt.Errorf("%w (%v); check those disks and write the file again", ErrDamaged, failed)
}

// race asks the candidates in turn, the next as soon as one fails or is slow, until one serves.
func (r *Reader) race(nodes []string, start, end int64, patience time.Duration) (*fetch, problems) {
	type answer struct {
		fetch *fetch
		err   error
	}
	answers := make(chan answer, maxRacers)
	failed := problems{}
	var racing []*fetch
	for len(nodes)+len(racing) > 0 && r.ctx.Err() == nil {
		if len(nodes) > 0 && len(racing) < maxRacers {
			f := r.newFetch(nodes[0], start, end)
			nodes, racing = nodes[1:], append(racing, f)
			go func() { answers <- answer{f, f.begin(r.client.cluster.Bulk(f.node), r.block.Length, patience)} }()
		}
		select {
		case <-time.After(r.client.hedge):
		case a := <-answers:
			at := slices.Index(racing, a.fetch)
			if a.err == nil {
				r.dismiss(racing, at)
				r.report(a.fetch.node, failed)
				return a.fetch, nil
			}
			a.fetch.close()
			r.strike(a.fetch.node)
			racing, failed[a.fetch.node] = slices.Delete(racing, at, at+1), a.err
		}
	}
	return nil, failed
}

// report tells the node that served, once, if one that was asked before it had no copy.
func (r *Reader) report(server string, failed problems) {
	for _, err := range failed {
		if errors.Is(err, store.ErrMissing) {
			r.reported.Do(func() { Nudge(r.ctx, r.client.cluster, []string{server}, r.block.ID) })
		}
	}
}

// dismiss stops the losers of a race, and holds it against those that had a head start.
func (r *Reader) dismiss(racing []*fetch, winner int) {
	for i, f := range racing {
		if i != winner {
			f.cancel(nil)
		}
		if i < winner {
			r.strike(f.node)
		}
	}
}

// candidates returns the nodes in the order to ask them: the holders, nearest first, then
// the hint, then the rest of the first so many. Those that seem unreachable, or have let this reader
// down, come later. This node is last: it had no copy when the reader looked, but one may have come.
func (r *Reader) candidates(most int) []string {
	cluster := r.client.cluster
	members := cluster.Ring()
	var order []string
	for node := range place.Order(members, r.block.ID) {
		if order = append(order, node); len(order) == most {
			break
		}
	}
	nodes := slices.Clone(order[:max(0, min(r.block.Replicas, len(order)))])
	if self, ok := members.Member(cluster.Self()); ok {
		distance := func(node string) int {
			switch m, _ := members.Member(node); {
			case m.Host == self.Host:
				return 0
			case m.Rack == self.Rack:
				return 1
			}
			return 2
		}
		slices.SortStableFunc(nodes, func(a, b string) int { return cmp.Compare(distance(a), distance(b)) })
	}
	for _, m := range place.Near(members, r.block.ID) { // for one that is leaving
		order = append(order, m.ID)
	}
	doubt := map[string]int{}
	nodes = slices.DeleteFunc(slices.Concat(nodes, r.block.Hint, order), func(node string) bool {
		if _, seen := doubt[node]; seen || r.client.isLocal(node) {
			return true
		}
		if doubt[node] = 0; !cluster.Reachable(node) {
			doubt[node] = 1
		}
		return false
	})
	r.mu.Lock()
	defer r.mu.Unlock()
	slices.SortStableFunc(nodes, func(a, b string) int {
		return cmp.Or(cmp.Compare(doubt[a], doubt[b]), cmp.Compare(r.strikes[a], r.strikes[b]))
	})
	if r.client.local != nil {
		nodes = append(nodes, cluster.Self())
	}
	return nodes
}
