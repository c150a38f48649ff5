package repair

import (
	"maps"
	"slices"
	"sync"

	"github.com/p2pmr/p2pmr/blocks/place"
)

// backlog is a bounded set of blocks to come back to. Past its bound it stands for all of them.
type backlog struct {
	// added yields a value after an add.
	added chan struct{}

	mu       sync.Mutex
	blocks   map[place.BlockID]bool
	awaited  map[string]bool
	overflow bool
}

func newBacklog() *backlog {
	return &backlog{added: make(chan struct{}, 1), blocks: map[place.BlockID]bool{}, awaited: map[string]bool{}}
}

// add notes a block, and any nodes that it waits for.
func (b *backlog) add(id place.BlockID, awaited ...string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.blocks) < pageSize {
		b.blocks[id] = true
	} else {
		b.overflow = true
	}
	for _, node := range awaited {
		b.awaited[node] = true
	}
	signal(b.added)
}

func (b *backlog) size() int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return len(b.blocks)
}

func (b *backlog) nodes() []string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Collect(maps.Keys(b.awaited))
}

// take empties the backlog.
func (b *backlog) take() (ids []place.BlockID, overflow bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	ids, overflow = slices.Collect(maps.Keys(b.blocks)), b.overflow
	b.blocks, b.awaited, b.overflow = map[place.BlockID]bool{}, map[string]bool{}, false
	return ids, overflow
}

func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
