package backup

import (
	"flag"
	"testing"

	"github.com/p2pmr/p2pmr/blocks/namespace"
	"github.com/p2pmr/p2pmr/blocks/namespace/nspb"
	"github.com/p2pmr/p2pmr/blocks/place"
	"github.com/p2pmr/p2pmr/dht/kv"
)

var allLimits = flag.Bool("all-limits", false, "also back up 100,000 lost blocks, each of which a node is asked for")

// lose lists n blocks that were never stored, as those of a file that is being written.
func (q quiet) lose(n int) {
	draft, file := namespace.NewID(), namespace.NewID()
	must(q.t, kv.Update(q.t.Context(), q, func(tx *kv.Txn) error { return namespace.OpenDraft(tx, draft, true) }))
	for start := 0; start < n; start += namespace.PageBlocks {
		page := &nspb.Page{Start: int64(start)}
		for range min(namespace.PageBlocks, n-start) {
			id := place.NewID()
			page.Blocks = append(page.Blocks, &nspb.Block{Id: id[:], Length: 1, Replicas: 1})
		}
		must(q.t, kv.Update(q.t.Context(), q, func(tx *kv.Txn) error { return namespace.AddPage(tx, draft, file, page) }))
	}
}

func TestAtMostAHundredThousandBlocksAreLeftOut(t *testing.T) {
	if !*allLimits {
		t.Skip("it needs -all-limits")
	}
	ctx, f, source := t.Context(), newFolder(t), newQuiet(t)
	source.lose(100_000)
	taken, err := f.Take(ctx, source, true)
	must(t, err)
	source.lose(1)
	_, err = f.Take(ctx, source, true)
	wantError(t, err, "up to 100000 such blocks")
	if s, err := f.Verify(ctx, ""); err != nil || s.Name != taken.Name || len(s.Lost) != 100_000 {
		t.Errorf("the newest backup is %s, without %d blocks: %v", s.Name, len(s.Lost), err)
	}
}
