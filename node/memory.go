package node

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

const (
	// heapGrowth is the percentage by which the heap grows between collections. Most of a node's heap is
	// large buffers that hold no pointers, so collecting often is cheap, and Go's 100 would double them.
	heapGrowth = 25
	// A node that makes garbage fast may gather a second's worth, up to busyGarbage. Otherwise many
	// small requests have it collect dozens of times a second.
	busyGarbage = 48 << 20
)

func spareMemory() {
	if os.Getenv("GOGC") == "" {
		pace(collection{at: time.Now()})
	}
}

// collection is when the collector last ran, and all that had been allocated by then.
type collection struct {
	at        time.Time
	allocated uint64
}

// pace sets when the next collection comes, and runs again after it.
func pace(last collection) {
	heap := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}, {Name: "/gc/heap/live:bytes"}}
	metrics.Read(heap)
	now := collection{time.Now(), heap[0].Value.Uint64()}
	percent := heapGrowth
	if live := heap[1].Value.Uint64(); live > 0 && last.allocated > 0 {
		rate := float64(now.allocated-last.allocated) / now.at.Sub(last.at).Seconds()
		percent = max(percent, int(100*min(rate, busyGarbage)/float64(live)))
	}
	debug.SetGCPercent(percent)
	runtime.AddCleanup(new(*byte), pace, now)
}
