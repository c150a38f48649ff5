package repair

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/p2pmr/p2pmr/blocks/namespace"
	"github.com/p2pmr/p2pmr/blocks/place"
	"github.com/p2pmr/p2pmr/blocks/repair/repairpb"
	"github.com/p2pmr/p2pmr/blocks/store"
	"github.com/p2pmr/p2pmr/dht/crash"
	"github.com/p2pmr/p2pmr/dht/ring"
)

const (
	// A step is what is copied and dropped at one go: this many blocks, or about this many bytes.
	stepBlocks, stepBytes = 256, 512 << 20
	// fetchPatience allows for a step that shares its node's pace with many others.
	fetchPatience = 15 * time.Minute
	// lookups is how many files' records are read at once.
	lookups = 16
)

// item is one of this node's copies while it is seen to.
type item struct {
	Block
	seal store.Seal
	// version is that of Replicas.
	version uint64
	plan    Plan
}

// mend does what some copies need, the most urgent first and none beyond limit. What cannot be done
// now goes into a backlog.
func (n *Node) mend(ctx context.Context, held []store.Held, limit int) {
	survey := Survey{Peers: n.cluster, Ring: n.cluster.Ring()}
	if self, ok := survey.Ring.Member(n.cluster.Self()); !ok || self.State == ring.Dead {
		return // being taken back changes the member list, which starts a sweep
	}
	items := make([]*item, len(held))
	for i, h := range held {
		items[i] = &item{Block: Block{ID: h.ID, Length: h.Length}, seal: h.Seal}
	}
	items = n.eachOwner(ctx, items, func(owner store.Owner, own []*item) ([]*item, error) {
		replicas, version, err := namespace.Wanted(ctx, n.cluster, owner.File)
		for _, it := range own {
			it.Replicas, it.version = cmp.Or(replicas, it.seal.Replicas), version
		}
		return own, err
	})
	n.replan(ctx, survey, items)
	items = slices.DeleteFunc(items, func(it *item) bool { return it.plan.urgency() > limit || n.atRest(it) })
	items = n.withoutGarbage(ctx, items)
	slices.SortStableFunc(items, func(a, b *item) int {
		return cmp.Or(cmp.Compare(a.plan.urgency(), b.plan.urgency()), cmp.Compare(a.plan.Sound, b.plan.Sound))
	})
	n.mending.Add(int64(len(items)))
	defer func() { n.mending.Add(-int64(len(items))) }()
	for len(items) > 0 && ctx.Err() == nil {
		end := 0
		for size := int64(0); end < min(len(items), stepBlocks) && size < stepBytes; end++ {
			size += items[end].Length
		}
		n.step(ctx, survey, items[:end])
		n.mending.Add(-int64(end))
		items = items[end:]
	}
}

func (n *Node) step(ctx context.Context, survey Survey, items []*item) {
	problem := n.spread(ctx, items)
	n.replan(ctx, survey, items)
	surplus := slices.DeleteFunc(slices.Clone(items), func(it *item) bool { return !n.mayDrop(it) })
	if len(surplus) > 0 {
		problem = errors.Join(problem, n.drop(ctx, survey, surplus))
	}
	for _, it := range items {
		if _, condition, _ := n.store.Look(it.ID); condition != store.Absent && !n.atRest(it) {
			n.failed.add(it.ID)
		}
	}
	if problem != nil && ctx.Err() == nil {
		n.trouble.note(problem.Error())
	}
}

// replan asks anew.
func (n *Node) replan(ctx context.Context, survey Survey, items []*item) {
	blocks, room := make([]*Block, len(items)), n.store.RoomForRepair()
	for i, it := range items {
		_, condition, err := n.store.Look(it.ID)
		it.Reports = map[string]Report{n.cluster.Self(): {
			Condition: condition, Full: room < it.Length, Silent: err != nil,
		}}
		blocks[i] = &it.Block
	}
	survey.Holders(ctx, blocks)
	for _, it := range items {
		it.plan = Decide(survey.Ring, it.Block)
		n.noteBeyond(len(it.Reports) - it.seal.Replicas)
	}
}

func (n *Node) mayDrop(it *item) bool {
	return it.plan.Surplus(n.cluster.Self()) && !n.cluster.Settings().KeepBlocks
}

// atRest reports whether nothing can be done for a block now, and notes what it waits for.
func (n *Node) atRest(it *item) bool {
	p := it.plan
	if len(p.Lacking) > 0 || n.mayDrop(it) {
		return false
	}
	if len(p.Silent) > 0 {
		n.waiting.add(it.ID, p.Silent...)
		n.trouble.note(fmt.Sprintf("node %s should hold some of its blocks and does not answer", ring.Short(p.Silent[0])))
	} else if len(p.Holders) < p.Needed {
		n.trouble.note(fmt.Sprintf("some of its blocks need %d nodes, and only %d are alive and have room", p.Needed, len(p.Holders)))
	}
	return true
}

// eachOwner returns the items that keep returns of each file's. Those for which it fails are tried later.
func (n *Node) eachOwner(ctx context.Context, items []*item, keep func(store.Owner, []*item) ([]*item, error)) (kept []*item) {
	owned := map[store.Owner][]*item{}
	for _, it := range items {
		owned[it.seal.Owner] = append(owned[it.seal.Owner], it)
	}
	var mu sync.Mutex
	all, working := errgroup.WithContext(ctx)
	all.SetLimit(lookups)
	for owner, own := range owned {
		all.Go(func() error {
			some, err := own, working.Err() // without metadata, each would wait in vain
			if err == nil {
				some, err = keep(owner, own)
			}
			if err != nil {
				for _, it := range own {
					n.failed.add(it.ID)
				}
				return err
			}
			mu.Lock()
			defer mu.Unlock()
			kept = append(kept, some...)
			return nil
		})
	}
	if err := all.Wait(); err != nil && ctx.Err() == nil {
		n.trouble.note(err.Error())
	}
	return kept
}

// withoutGarbage leaves to collection what a node that was away still has of deleted files.
func (n *Node) withoutGarbage(ctx context.Context, items []*item) []*item {
	return n.eachOwner(ctx, items, func(owner store.Owner, own []*item) ([]*item, error) {
		garbage, err := namespace.Garbage(ctx, n.cluster, owner.File, owner.Draft, idsOf(own))
		return slices.DeleteFunc(slices.Clone(own), func(it *item) bool { return slices.Contains(garbage, it.ID) }), err
	})
}

// spread has the holders fetch what they lack.
func (n *Node) spread(ctx context.Context, items []*item) error {
	lacks := map[string][]*repairpb.Block{}
	for _, it := range items {
		for _, node := range it.plan.Lacking {
			lacks[node] = append(lacks[node], &repairpb.Block{
				Id: it.ID[:], File: it.seal.Owner.File[:], Draft: it.seal.Owner.Draft[:],
				Length: it.Length, Replicas: int32(it.Replicas), Source: n.cluster.Self(),
			})
		}
	}
	ctx, cancel := context.WithTimeout(ctx, fetchPatience)
	defer cancel()
	var all errgroup.Group
	for node, blocks := range lacks {
		all.Go(func() error {
			crash.At("repair.before-offer")
			fetched, err := service(n.cluster, node).Fetch(ctx, &repairpb.Blocks{Blocks: blocks})
			crash.At("repair.after-offer")
			if err != nil {
				return fmt.Errorf("node %s stopped answering", ring.Short(node))
			} else if fetched.Problem != "" {
				return fmt.Errorf("node %s could not take a block: %s", ring.Short(node), fetched.Problem)
			}
			return nil
		})
	}
	return all.Wait()
}

// drop removes surplus copies. It marks them, has every holder read its own copy through, and last
// checks that each file still wants the number of copies that was confirmed.
func (n *Node) drop(ctx context.Context, survey Survey, items []*item) error {
	n.dropping.Lock() // a mark that was taken back must not be set again by another drop
	defer n.dropping.Unlock()
	marked := idsOf(items)
	n.store.SetLeaving(true, marked...)
	defer n.store.SetLeaving(false, marked...)
	crash.At("repair.marked")
	survey.Verify = true
	n.replan(ctx, survey, items)
	items = slices.DeleteFunc(items, func(it *item) bool { return !n.mayDrop(it) })
	crash.At("repair.confirmed")
	items = n.eachOwner(ctx, items, func(owner store.Owner, own []*item) ([]*item, error) {
		if _, version, err := namespace.Wanted(ctx, n.cluster, owner.File); err != nil || version != own[0].version {
			return nil, err
		}
		return own, nil
	})
	if len(items) == 0 || n.cluster.Ring() != survey.Ring {
		return nil
	}
	if err := n.store.Drop(ctx, idsOf(items)); err != nil {
		return err
	}
	crash.At("repair.dropped")
	n.trouble.clear()
	return nil
}

func idsOf(items []*item) []place.BlockID {
	ids := make([]place.BlockID, len(items))
	for i, it := range items {
		ids[i] = it.ID
	}
	return ids
}
