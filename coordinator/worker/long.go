package worker

import (
	"context"
	"sync"

	"github.com/p2pmr/p2pmr/coordinator/task"
)

// Rooms bounds how many of a host's attempts have task.LongRoom beyond their memory at once.
type Rooms chan struct{}

// RoomsBeside returns as many as fit in a third of what is offered to tasks, and at least one.
// By default that is the quarter of the machine that tasks are not offered.
func RoomsBeside(offer Resources) Rooms {
	return make(Rooms, max(1, offer.Memory/3/task.LongRoom))
}

// machineRooms are those of the jobs that run without a node.
var machineRooms = sync.OnceValue(func() Rooms { return RoomsBeside(Machine()) })

// claim returns take, which the first time waits for a room or the end of ctx. It calls waiting
// before and after, unless one is free. release is for when the attempt has ended.
func (r Rooms) claim(ctx context.Context, waiting func(bool)) (take, release func()) {
	taken := false
	take = sync.OnceFunc(func() {
		select {
		case r <- struct{}{}:
			taken = true
			return
		default:
		}
		waiting(true)
		defer waiting(false)
		select {
		case r <- struct{}{}:
			taken = true
		case <-ctx.Done():
		}
	})
	return take, func() {
		if taken {
			<-r
		}
	}
}
