package fsck

import (
	"log/slog"
	"testing"

	"github.com/p2pmr/p2pmr/blocks/namespace"
	"github.com/p2pmr/p2pmr/blocks/namespace/nspb"
	"github.com/p2pmr/p2pmr/blocks/place"
	"github.com/p2pmr/p2pmr/blocks/repair"
	"github.com/p2pmr/p2pmr/blocks/store"
	"github.com/p2pmr/p2pmr/dht/dhttest"
	"github.com/p2pmr/p2pmr/dht/kv"
)

func TestLostFilesAreCountedUpToALimit(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	w := watcher{log: slog.New(slog.DiscardHandler)}
	empty, err := store.Open(t.TempDir(), w.log)
	must(err)
	t.Cleanup(func() { must(empty.Close()) })
	dhttest.Start(t, 1, func(_ int, n *dhttest.Node) {
		w.node = n
		repair.New(n, n, empty, w.log)
	})
	draft := namespace.NewID()
	must(kv.Update(t.Context(), w.node, func(tx *kv.Txn) error { return namespace.OpenDraft(tx, draft, true) }))
	var blocks []*listed
	for range 1010 {
		file, id := draft.Near(), namespace.NewID()
		page := &nspb.Page{Blocks: []*nspb.Block{{Id: id[:], Length: 1}}}
		must(kv.Update(t.Context(), w.node, func(tx *kv.Txn) error { return namespace.AddPage(tx, draft, file, page) }))
		blocks = append(blocks, newListed(file, page.Blocks[0], 1))
	}
	lost := map[namespace.ID]place.BlockID{}
	if must(w.check(t.Context(), blocks, lost)); len(lost) != 1000 || w.short != 1010 {
		t.Errorf("%d files count as lost and %d blocks as short, want 1000 and 1010", len(lost), w.short)
	}
}
