package worker

import (
	"context"
	"time"

	"github.com/p2pmr/p2pmr/coordinator/jobpb"
	"github.com/p2pmr/p2pmr/coordinator/task"
)

// RunHere carries out an order in this process, with the beats and timeout of Pool.Run.
func RunHere(ctx context.Context, load task.Loader, order *jobpb.Order, onBeat func(*jobpb.Beat)) *jobpb.Report {
	began, w := time.Now(), &watch{order: order, onBeat: onBeat}
	ctx, stop := w.follow(ctx, func() sighting { return sighting{} })
	defer stop()
	takeRoom, leaveRoom := machineRooms().claim(ctx, func(waiting bool) {
		if waiting {
			w.hold(1)
		} else {
			w.hold(-1)
		}
	})
	defer leaveRoom()
	w.onLong = takeRoom
	return stamp(task.Run(ctx, load, order, nil, w.pulse), began)
}
