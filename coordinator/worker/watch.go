package worker

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/p2pmr/p2pmr/coordinator/jobpb"
)

// tick is how often a running attempt is looked at.
const tick = 200 * time.Millisecond

// watch follows one attempt: it passes on its beats, and ends it when it stalls or breaks a limit.
type watch struct {
	order  *jobpb.Order
	onBeat func(*jobpb.Beat) // may be nil
	onLong func()            // may be nil

	mu    sync.Mutex
	last  *jobpb.Pulse
	fresh bool // last has not been passed on
	held  int  // reads, writes and waits for room that the host is serving
}

func (w *watch) pulse(p *jobpb.Pulse) {
	if p.LongRecord && w.onLong != nil {
		w.onLong()
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.last, w.fresh = p, true
}

// hold stops the timeout while the task waits for its host.
func (w *watch) hold(change int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.held += change
}

// sighting is what one look at an attempt's processes finds.
type sighting struct {
	log []byte
	// excused is set if they printed something or were paused, which is no stall.
	excused bool
	broken  error
}

// follow watches until stop returns. The context ends, with the reason, when the attempt has to.
func (w *watch) follow(ctx context.Context, look func() sighting) (_ context.Context, stop func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	timeout := time.Duration(w.order.Spec.TimeoutMillis) * time.Millisecond
	var following sync.WaitGroup
	following.Go(func() {
		// Stalls are counted in ticks, so that a machine that was asleep blames no task.
		for stalled := time.Duration(0); ; {
			select {
			case <-ctx.Done():
				return
			case <-time.After(tick):
			}
			seen := look()
			if stalled += tick; w.passOn(seen.log) || seen.excused {
				stalled = 0
			}
			if seen.broken != nil {
				cancel(seen.broken)
			} else if timeout > 0 && stalled > timeout+tick {
				cancel(fmt.Errorf("%s made no progress for %s; have it read, write or report a status more often, or raise --timeout", subject(w.order), timeout))
			}
		}
	})
	return ctx, func() {
		cancel(nil)
		following.Wait()
	}
}

// passOn sends a beat if there is news, and reports whether the attempt has moved.
func (w *watch) passOn(log []byte) bool {
	w.mu.Lock()
	last, fresh, held := w.last.GetBeat(), w.fresh, w.held > 0
	w.fresh = false
	w.mu.Unlock()
	if w.onBeat != nil && (fresh || len(log) > 0) {
		w.onBeat(&jobpb.Beat{Id: w.order.Assignment.Id, Fraction: last.GetFraction(), Counters: last.GetCounters(), Status: last.GetStatus(), Log: log})
	}
	return fresh || held
}

// placed adds to an error where the attempt was last seen. It is for after stop.
func (w *watch) placed(err error) error {
	if place := w.last.GetPlace(); err != nil && place != "" {
		return fmt.Errorf("%s, %w", place, err)
	}
	return err
}

// subject names what an order runs.
func subject(order *jobpb.Order) string {
	var names []string
	name := func(role string, script *jobpb.Script) {
		if text := script.Text(); text != "" {
			names = append(names, "the "+role+" `"+text+"`")
		}
	}
	steps, step := order.Spec.Scripts.GetSteps(), order.Spec.Scripts.Shuffles(int(order.Assignment.GetStage().GetStep()))
	if step > 0 && step <= len(steps) {
		name("reducer", steps[step-1].Reducer)
	}
	if step < len(steps) {
		name("mapper", steps[step].Mapper)
		name("combiner", steps[step].Combiner)
	}
	return cmp.Or(strings.Join(names, " or "), "the task")
}

func stamp(report *jobpb.Report, began time.Time) *jobpb.Report {
	report.Started, report.Millis = began.UnixMilli(), time.Since(began).Milliseconds()
	return report
}
