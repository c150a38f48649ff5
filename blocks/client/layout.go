package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/p2pmr/p2pmr/blocks/fsys"
	"github.com/p2pmr/p2pmr/blocks/namespace"
	"github.com/p2pmr/p2pmr/blocks/namespace/nspb"
	"github.com/p2pmr/p2pmr/blocks/transfer"
)

// recentFiles bounds the cache of pages.
const recentFiles = 256

// ErrPurged says that a file's bytes were deleted for good after it was looked up.
var ErrPurged = errors.New("was deleted for good while it was in use; store it again")

// layout finds the stretches of one file.
type layout struct {
	client *Client
	path   string
	id     namespace.ID
	whole  *nspb.Page // if it came with the Ref or the lookup
}

func (c *Client) layoutOf(file fsys.Info) (layout, error) {
	if file.Dir {
		return layout{}, namespace.NotFile(file.Path)
	}
	var ref nspb.Ref
	if err := proto.Unmarshal(file.Ref, &ref); err != nil {
		return layout{}, fmt.Errorf("%s is not a file of the cluster: %w", file.Path, err)
	}
	l := layout{client: c, path: file.Path, whole: ref.Page}
	copy(l.id[:], ref.Id)
	return l, nil
}

func holds(page *nspb.Page, offset int64) bool {
	return page != nil && page.Start <= offset && offset < namespace.End(page)
}

// page returns the page that holds the byte at offset.
func (l layout) page(ctx context.Context, offset int64) (*nspb.Page, error) {
	if holds(l.whole, offset) {
		return l.whole, nil
	}
	recent := &l.client.recent
	recent.Lock()
	page := recent.pages[l.id]
	recent.Unlock()
	if holds(page, offset) {
		return page, nil
	}
	page, err := l.storedPage(ctx, offset)
	if err != nil {
		return nil, err
	}
	recent.Lock()
	defer recent.Unlock()
	if len(recent.pages) == recentFiles {
		clear(recent.pages)
	}
	recent.pages[l.id] = page
	return page, nil
}

func (l layout) storedPage(ctx context.Context, offset int64) (*nspb.Page, error) {
	page, err := l.client.Tree.Page(ctx, l.id, offset)
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", l.path, err)
	}
	if page == nil {
		return nil, fmt.Errorf("%s %w", l.path, ErrPurged)
	}
	return page, nil
}

// blockAt returns the block of a page that holds the byte at offset, and where the block starts.
func blockAt(page *nspb.Page, offset int64) (transfer.Block, int64) {
	start, blocks := page.Start, page.Blocks
	for start+blocks[0].Length <= offset {
		start, blocks = start+blocks[0].Length, blocks[1:]
	}
	block := transfer.Block{Length: blocks[0].Length, Replicas: int(blocks[0].Replicas), Hint: blocks[0].Hint}
	copy(block.ID[:], blocks[0].Id)
	return block, start
}

// Replicas returns how many copies a file should have, or 0 if it is not the cluster's.
func (c *Client) Replicas(file fsys.Info) int {
	var ref nspb.Ref
	if proto.Unmarshal(file.Ref, &ref) != nil {
		return 0
	}
	return cmp.Or(int(ref.Replicas), c.cluster.Settings().Replicas)
}

// Holders returns the nodes that hold the most of a file from start up to end, the best first: those
// with over half of what the best one has. A file that lives in its record has none.
func (c *Client) Holders(ctx context.Context, file fsys.Info, start, end int64) ([]string, error) {
	l, err := c.layoutOf(file)
	if err != nil || file.Size <= MaxInline {
		return nil, err
	}
	held := map[string]int64{}
	for at, end := max(start, 0), min(end, file.Size); at < end; {
		page, err := l.page(ctx, at)
		if err != nil {
			return nil, err
		}
		if len(page.Blocks) == 0 {
			at = namespace.End(page)
			continue
		}
		block, from := blockAt(page, at)
		n := min(from+block.Length, end) - at
		for _, node := range c.blocks.Holders(block) {
			held[node] += n
		}
		at += n
	}
	nodes := slices.SortedFunc(maps.Keys(held), func(a, b string) int { return cmp.Or(cmp.Compare(held[b], held[a]), cmp.Compare(a, b)) })
	if few := slices.IndexFunc(nodes, func(node string) bool { return 2*held[node] <= held[nodes[0]] }); few >= 0 {
		nodes = nodes[:few]
	}
	return nodes, nil
}
