package fsck

import (
	"context"
	"log/slog"
	"slices"
	"sync/atomic"
	"time"

	"github.com/p2pmr/p2pmr/blocks/namespace"
	"github.com/p2pmr/p2pmr/blocks/place"
	"github.com/p2pmr/p2pmr/blocks/repair"
	"github.com/p2pmr/p2pmr/dht"
	"github.com/p2pmr/p2pmr/dht/delay"
)

const (
	// The pause between sweeps grows with their cost, so that they take a small share of a node's time.
	leastPause, mostPause = 30 * time.Second, 6 * time.Hour
	pauseFactor           = 50
	// afterChange lets leaders and repair get going before a sweep that a new member list has caused.
	afterChange = 5 * time.Second
	// mostLost bounds the files that one node keeps track of and reports.
	mostLost = 1000
)

// Findings is what the last whole sweep of one node found.
type Findings struct {
	// Short counts the blocks with too few sound copies within reach, and LostFiles the files with a lost block.
	Short, LostFiles atomic.Int64
}

// Watch runs on every node until ctx ends. It sweeps the files of the shards that the node leads,
// logs each one that has lost a block, and nudges repair about blocks with too few copies.
func Watch(ctx context.Context, node dht.Member, found *Findings, log *slog.Logger) {
	w, pace := watcher{node: node, log: log}, delay.Pace{Least: leastPause, Most: mostPause, Factor: pauseFactor}
	for pause, changed := leastPause, node.Changed(); ; {
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		case <-changed:
			delay.For(ctx, afterChange)
		}
		changed = node.Changed()
		began := time.Now()
		err := w.sweep(ctx)
		if err == nil {
			found.Short.Store(w.short)
			found.LostFiles.Store(int64(len(w.known)))
		}
		pause = pace.After(time.Since(began))
		if err != nil && ctx.Err() == nil {
			log.Warn("could not finish looking for lost blocks; will try again", "error", err)
			pause = leastPause // the time went on waiting, not on work
		}
	}
}

type watcher struct {
	node dht.Member
	log  *slog.Logger
	// known has the files that the last sweep found, each with a lost block.
	known map[namespace.ID]place.BlockID
	short int64
}

func (w *watcher) sweep(ctx context.Context) error {
	lost := map[namespace.ID]place.BlockID{}
	w.short = 0
	var batch []*listed
	for some, err := range namespace.Led(w.node.LedPage).Blocks() {
		if err != nil {
			return err
		}
		replicas, _, err := namespace.Wanted(ctx, w.node, some.File)
		for _, b := range some.Blocks {
			batch = append(batch, newListed(some.File, b, replicas))
		}
		if err == nil && len(batch) >= batchSize {
			err, batch = w.check(ctx, batch, lost), nil
		}
		if err != nil {
			return err
		}
	}
	if err := w.check(ctx, batch, lost); err != nil {
		return err
	}
	return w.report(ctx, lost)
}

// check asks the holders, and everyone else only about blocks that no holder has.
func (w *watcher) check(ctx context.Context, blocks []*listed, lost map[namespace.ID]place.BlockID) error {
	survey := repair.Survey{Peers: w.node, Ring: w.node.Ring()}
	survey.Holders(ctx, questions(blocks))
	var needy []place.BlockID
	blocks = slices.DeleteFunc(blocks, func(b *listed) bool {
		plan := repair.Decide(survey.Ring, b.Block)
		if plan.Sound < plan.Needed {
			w.short++
		}
		if len(plan.Lacking) > 0 {
			needy = append(needy, b.ID)
		}
		return plan.Sound > 0 || len(plan.Silent) > 0
	})
	repair.Nudge(ctx, w.node, needy)
	if err := locate(ctx, w.node, blocks, false); err != nil {
		return err
	}
	for _, b := range blocks {
		if !b.deleted && len(lost) < mostLost && judge(w.node.Ring(), b.Block).lost {
			lost[b.file] = b.ID
		}
	}
	return nil
}

// report logs the files that are newly lost. No record leads from a file to its path, so it walks the tree.
func (w *watcher) report(ctx context.Context, lost map[namespace.ID]place.BlockID) error {
	fresh := map[namespace.ID]bool{}
	for id := range lost {
		if _, known := w.known[id]; !known {
			fresh[id] = true
		}
	}
	if len(fresh) > 0 {
		for f, err := range files(ctx, namespace.Tree{Store: w.node}, "/", true) {
			if err != nil {
				return err
			}
			if fresh[f.ID] {
				w.log.Error("a file has lost a block: no live node has a sound copy; bring back any dead node, or store the file again",
					"path", f.Path, "trashed", f.trashed, "block", lost[f.ID].String())
			}
			if delete(fresh, f.ID); len(fresh) == 0 {
				break
			}
		}
	}
	w.known = lost
	return nil
}
