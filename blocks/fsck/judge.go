package fsck

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/p2pmr/p2pmr/blocks/namespace"
	"github.com/p2pmr/p2pmr/blocks/namespace/nspb"
	"github.com/p2pmr/p2pmr/blocks/place"
	"github.com/p2pmr/p2pmr/blocks/repair"
	"github.com/p2pmr/p2pmr/blocks/store"
	"github.com/p2pmr/p2pmr/dht"
	"github.com/p2pmr/p2pmr/dht/ring"
)

// State is the worst that can be said of a block.
type State string

// The states, as Report describes them.
const (
	Healthy         State = "healthy"
	Missing         State = "missing"
	UnderReplicated State = "under_replicated"
	Misplaced       State = "misplaced"
)

// Block says where a block is.
type Block struct {
	ID string `json:"id"`
	// Nodes have answered that they hold a sound copy, and Damaged one that is not.
	Nodes   []string `json:"nodes"`
	Damaged []string `json:"damaged,omitempty"`
	State   State    `json:"state"`
}

type verdict struct {
	Block
	lost, moving bool
}

// judge calls a block lost only on the word of all members. A holder that is away for maintenance is taken to have its copy.
func judge(r *ring.Ring, b repair.Block) verdict {
	plan := repair.Decide(r, b)
	v := verdict{Block: Block{ID: b.ID.String(), Nodes: []string{}, State: Healthy}}
	away, unheard, stray := 0, false, false
	for _, node := range slices.Sorted(maps.Keys(b.Reports)) {
		said, holder := b.Reports[node], slices.Contains(plan.Holders, node)
		m, member := r.Member(node)
		switch {
		case !member:
			continue
		case said.Silent && holder && m.State == ring.Maintenance:
			away, unheard = away+1, true
		case said.Silent:
			unheard = unheard || m.State != ring.Dead
		case said.Condition == store.Damaged:
			v.Damaged = append(v.Damaged, m.ID)
		case said.Condition != store.Absent:
			v.Nodes = append(v.Nodes, m.ID)
		}
		stray = stray || !holder && said.Condition != store.Absent
	}
	switch {
	case len(v.Nodes) == 0:
		v.State, v.lost = Missing, !unheard && !slices.ContainsFunc(r.Members(), func(m ring.Member) bool {
			_, asked := b.Reports[m.ID]
			return !asked && m.State != ring.Dead
		})
	case len(v.Nodes)+away < plan.Needed:
		v.State = UnderReplicated
	case stray || len(plan.Lacking) > 0:
		v.State = Misplaced
	}
	v.moving = len(v.Nodes) > 0 && len(plan.Lacking) > 0 || stray && plan.Whole()
	return v
}

// listed is a block that a file lists.
type listed struct {
	repair.Block
	file namespace.ID
	// deleted says that the file has stopped listing it.
	deleted bool
}

func newListed(file namespace.ID, b *nspb.Block, replicas int) *listed {
	l := &listed{Block: repair.Block{Length: b.Length, Replicas: cmp.Or(replicas, int(b.Replicas))}, file: file}
	copy(l.ID[:], b.Id)
	return l
}

func questions(blocks []*listed) []*repair.Block {
	q := make([]*repair.Block, len(blocks))
	for i, b := range blocks {
		q[i] = &b.Block
	}
	return q
}

// locate asks the members near each block. One that none has may lie further off, have moved between
// two answers, or have been deleted. So all members are asked for it twice, and then it is looked up in its file.
func locate(ctx context.Context, cluster dht.Cluster, blocks []*listed, verify bool) error {
	for _, ask := range []func(repair.Survey, context.Context, []*repair.Block){repair.Survey.Near, repair.Survey.Everyone, repair.Survey.Everyone} {
		survey := repair.Survey{Peers: cluster, Ring: cluster.Ring(), Verify: verify}
		for _, b := range blocks {
			b.Reports = nil
		}
		ask(survey, ctx, questions(blocks))
		blocks = slices.DeleteFunc(slices.Clone(blocks), func(b *listed) bool { return judge(survey.Ring, b.Block).State != Missing })
		if len(blocks) == 0 || ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if err := cluster.Refresh(ctx); err != nil {
			return err
		}
	}
	missing := map[namespace.ID][]place.BlockID{}
	for _, b := range blocks {
		missing[b.file] = append(missing[b.file], b.ID)
	}
	for file, ids := range missing {
		gone, err := namespace.Garbage(ctx, cluster, file, namespace.ID{}, ids)
		if err != nil {
			return err
		}
		for i := 0; i < len(blocks) && len(gone) > 0; i++ {
			blocks[i].deleted = blocks[i].deleted || slices.Contains(gone, blocks[i].ID)
		}
	}
	return nil
}
