package rig

import (
	"os"
	"path/filepath"
	"strconv"
	"time"
)

// WatchTotal samples some processes and all below them. stop returns the most anonymous memory
// that they held together. It needs Linux.
func WatchTotal(pids ...int) (stop func() int64) {
	peak := make(chan int64)
	total := func() (sum int64) {
		for _, pid := range pids {
			sum += anonymousBelow(strconv.Itoa(pid))
		}
		return sum
	}
	go func() {
		for most := int64(0); ; most = max(most, total()) {
			select {
			case peak <- most:
				return
			case <-time.After(100 * time.Millisecond):
			}
		}
	}()
	return func() int64 { return max(<-peak, total()) }
}

func anonymousBelow(pid string) int64 {
	dir := filepath.Join("/proc", pid)
	status, _ := os.ReadFile(filepath.Join(dir, "status")) // it may have ended
	total, _ := statusBytes(status, "RssAnon:")
	for _, child := range children(dir) {
		total += anonymousBelow(child)
	}
	return total
}
