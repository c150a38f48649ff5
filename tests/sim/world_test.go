package sim

import (
	"bytes"
	"sync"
	"testing"
	"time"

	"github.com/p2pmr/p2pmr/tests/sim/world"
)

// The other scenarios prove nothing unless the faults do what they say.
func TestWorldFaultsBite(t *testing.T) {
	world.Run(t, "", func(w *world.World) {
		m, ticks := w.Machine("a", ""), 0
		var wall, since time.Duration
		var mu sync.Mutex
		m.Boot(func(*world.Process) {
			began := time.Now()
			for range 2 {
				time.AfterFunc(time.Second/2, func() {
					for {
						mu.Lock()
						time.Sleep(time.Second)
						ticks, wall, since = ticks+1, time.Now().Round(0).Sub(began), time.Since(began)
						mu.Unlock()
					}
				})
			}
		})
		expect := func(after time.Duration, want int) {
			if time.Sleep(after); ticks != want {
				w.Fatalf("the process has ticked %d times, not %d", ticks, want)
			}
		}
		expect(3*time.Second, 2)
		m.Pause(10 * time.Second)
		expect(9*time.Second, 2)
		m.JumpClock(time.Hour)
		expect(2500*time.Millisecond, 4)
		if wall-since != time.Hour {
			w.Fatalf("the wall clock is %v ahead, not an hour", wall-since)
		}
		m.Kill()
		expect(time.Minute, 4)

		f, synced, lost := m.Disk.Create("f"), bytes.Repeat([]byte{1}, 2000), 0
		_, err := f.Write(synced)
		w.Check(err, "write")
		w.Check(f.Sync(), "sync")
		w.Check(m.Disk.SyncNames(), "sync")
		for range 60 {
			m.Boot(nil)
			_, err = f.WriteAt(synced, 2000)
			w.Check(err, "write")
			m.PowerCut()
			data, err := m.Disk.ReadFile("f")
			if err != nil || !bytes.HasPrefix(data, synced) {
				w.Fatalf("a power cut has harmed what was synced: %v", err)
			} else if !bytes.Equal(data[2000:], synced) {
				lost++
			}
			w.Check(f.Truncate(2000), "truncate")
			w.Check(f.Sync(), "sync")
		}
		if lost == 0 || lost == 60 {
			w.Fatalf("%d of 60 power cuts have harmed an unsynced write", lost)
		}
	})
}
