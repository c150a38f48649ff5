package fsys

import (
	"sync/atomic"
	"testing"
)

func TestAheadKeepsOrderAndLeavesNoCall(t *testing.T) {
	items := make([]int, 5*atOnce)
	for i := range items {
		items[i] = i
	}
	for _, stop := range []int{0, 1, atOnce, len(items) - 1} {
		var ended atomic.Int64
		due := 0
		for got := range Ahead(items, func(i int) (int, error) { defer ended.Add(1); return -i, nil }) {
			if got != -due {
				t.Fatalf("got %d in place %d", got, due)
			} else if due == stop {
				break
			}
			due++
		}
		if want := min(stop+atOnce, len(items)); ended.Load() != int64(want) {
			t.Errorf("after stopping at %d, %d calls have ended, not %d", stop, ended.Load(), want)
		}
	}
}

func TestAheadPanicsInTurnOnTheCallersGoroutine(t *testing.T) {
	taken := 0
	defer func() {
		if r := recover(); r == nil || taken != 2 {
			t.Errorf("got the panic %v after %d results, want one after 2", r, taken)
		}
	}()
	for range Ahead([]int{2, 1, 0, 3}, func(i int) (int, error) { return 6 / i, nil }) {
		taken++
	}
}
