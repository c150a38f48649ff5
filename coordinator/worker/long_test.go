package worker

import (
	"context"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/p2pmr/p2pmr/coordinator/task"
)

func TestLongRecordsWaitForARoom(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		rooms := RoomsBeside(Resources{Memory: 7 * task.LongRoom})
		var waiting, through atomic.Int32
		enter := func(ctx context.Context) (release func()) {
			take, release := rooms.claim(ctx, func(waits bool) { waiting.Add(map[bool]int32{true: 1, false: -1}[waits]) })
			go func() {
				take()
				take() // each pulse asks again
				through.Add(1)
			}()
			synctest.Wait()
			return release
		}
		want := func(waits, passed int32) {
			t.Helper()
			if synctest.Wait(); waiting.Load() != waits || through.Load() != passed {
				t.Fatalf("%d wait and %d have gone on, want %d and %d", waiting.Load(), through.Load(), waits, passed)
			}
		}
		ctx, kill := context.WithCancel(t.Context())
		first, _, killed, _ := enter(t.Context()), enter(t.Context()), enter(ctx), enter(t.Context())
		want(2, 2)
		kill()
		want(1, 3)
		killed()
		want(1, 3)
		first()
		want(0, 4)
	})
}
