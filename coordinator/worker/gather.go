package worker

import (
	"context"
	"errors"
	"slices"
	"syscall"

	"github.com/p2pmr/p2pmr/coordinator/jobpb"
	"github.com/p2pmr/p2pmr/coordinator/task"
	"github.com/p2pmr/p2pmr/shuffle/run"
)

const (
	// maxSegments is the most that an order passes on as they are. Each takes about 500 bytes of the task's memory.
	maxSegments = 4096
	gatherWidth = 256
	gatherRoom  = 8 << 20
)

// Gather keeps an order small however many tasks came before it: it drops the runs, for which the
// segments stand, and merges neighbours if there are very many. It returns a report if it fails.
func Gather(ctx context.Context, order *jobpb.Order) *jobpb.Report {
	a, all := order.Assignment, order.Segments
	if a.RunCount, a.Runs = int32(len(a.Runs)), nil; len(all) <= maxSegments {
		return nil
	}
	order.Segments = nil
	for rest := all; len(rest) > 0; {
		group := rest[:min(len(rest), gatherWidth)]
		if other := slices.IndexFunc(group, func(s *jobpb.Segment) bool { return s.Run.Stage != group[0].Run.Stage }); other >= 0 {
			group = group[:other]
		}
		segments, _ := task.RunSegments(group)
		merged, err := run.Join(ctx, segments, run.RoomIn(gatherRoom), order.Scratch)
		if lost := task.RunOf(err, group); lost != nil {
			return Lost(a, []*jobpb.AttemptID{lost}, err)
		}
		if errors.Is(err, syscall.ENOSPC) {
			_, bytes := task.RunSegments(all)
			err = &run.NoRoomError{Partition: int(a.Id.Task), Bytes: bytes}
		}
		if err != nil {
			return Failed(a, err)
		}
		order.Segments, rest = append(order.Segments, Segments(group[0].Run, merged)...), rest[len(group):]
	}
	return nil
}
