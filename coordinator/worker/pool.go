// Package worker runs tasks in child processes, and keeps count of what a machine has room for.
package worker

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/p2pmr/p2pmr/coordinator/jobpb"
	"github.com/p2pmr/p2pmr/coordinator/task"
)

// Pool starts workers as they are needed, and keeps idle ones for their program's next task.
type Pool struct {
	// MaxIdle bounds the idle workers. The longest idle goes first.
	MaxIdle int
	// User, if not nil, is who Run runs tasks as.
	User *User
	// Rooms, if nil, are those of the whole machine.
	Rooms Rooms

	pacer pacer
	mu    sync.Mutex
	idle  []*process
}

// Describe asks a program for the shape of a job. The order has no assignment.
func (p *Pool) Describe(ctx context.Context, program string, order *jobpb.Order) (*jobpb.Shape, error) {
	answer, log, err := p.call(ctx, program, &jobpb.ToWorker{Kind: &jobpb.ToWorker_Describe{Describe: order}}, nil, nil)
	switch {
	case err != nil:
		return nil, errors.Join(err, printed(log))
	case answer.GetShape() == nil:
		return nil, errors.New(answer.GetRefusal())
	}
	return answer.GetShape(), nil
}

func printed(log []byte) error {
	if len(log) == 0 {
		return nil
	}
	return errors.New(string(log[:min(len(log), 1000)]))
}

// Run has a worker of program carry out an order. files may be nil if the order has an output path.
// onBeat, if not nil, gets news of the attempt until Run returns. The logs of its beats, joined,
// are the start of the report's.
func (p *Pool) Run(ctx context.Context, program string, order *jobpb.Order, files task.Files, onBeat func(*jobpb.Beat)) *jobpb.Report {
	began := time.Now()
	return stamp(p.User.around(order, func() *jobpb.Report {
		answer, log, err := p.call(ctx, program, &jobpb.ToWorker{Kind: &jobpb.ToWorker_Order{Order: order}}, files, onBeat)
		report := answer.GetReport()
		if report == nil {
			report = Failed(order.Assignment, err)
		}
		report.Log = log
		return report
	}), began)
}

// Failed returns the report of an attempt that err has ended.
func Failed(a *jobpb.Assignment, err error) *jobpb.Report {
	if err == nil {
		err = errors.New("its worker gave no report")
	}
	return &jobpb.Report{Id: a.Id, Outcome: task.OutcomeOf(err), Error: err.Error()}
}

func (p *Pool) call(ctx context.Context, program string, request *jobpb.ToWorker, files task.Files, onBeat func(*jobpb.Beat)) (*jobpb.FromWorker, []byte, error) {
	w, order := p.take(program), cmp.Or(request.GetOrder(), request.GetDescribe())
	if w == nil {
		var err error
		if w, err = start(ctx, program, p.User, order.Spec); err != nil {
			return nil, nil, err
		}
	}
	limits, watch := newLimits(order, w, &p.pacer), &watch{order: order, onBeat: onBeat}
	watched, stop := watch.follow(ctx, limits.look)
	rooms := p.Rooms
	if rooms == nil {
		rooms = machineRooms()
	}
	takeRoom, leaveRoom := rooms.claim(watched, limits.await)
	defer leaveRoom()
	watch.onLong = func() {
		limits.widen() // first, since the worker runs on until it is paused
		takeRoom()
	}
	answer, err := w.call(watched, request, files, watch)
	stopping := watched.Err() != nil
	stop()
	limits.release()
	log := w.log.take()
	if w.tree.ranOut() { // even a command that hid its child's death has lost work
		answer, err = nil, limits.outOfMemory()
	} else if errors.Is(err, errEnded) {
		err = w.obituary(order, log)
	}
	err = watch.placed(err)
	// A failure may have left the program's own state broken, and a long record its memory swollen.
	if err != nil || stopping || ctx.Err() != nil || answer.GetReport().GetOutcome() != jobpb.Outcome_OUTCOME_DONE || watch.last.GetLongRecord() {
		w.close()
	} else {
		w.granted = request.GetOrder().GetSpec().GetMemory()
		p.keep(w)
	}
	return answer, log, err
}

func (p *Pool) take(program string) *process {
	p.drop(func(w *process) bool { return !w.alive() })
	p.mu.Lock()
	defer p.mu.Unlock()
	for i, w := range slices.Backward(p.idle) {
		if w.program == program {
			p.idle = slices.Delete(p.idle, i, i+1)
			return w
		}
	}
	return nil
}

func (p *Pool) keep(w *process) {
	w.idleSince = time.Now()
	p.mu.Lock()
	p.idle = append(p.idle, w)
	extra := len(p.idle) - p.MaxIdle
	p.mu.Unlock()
	p.drop(func(*process) bool { extra--; return extra >= 0 })
}

// drop ends the idle workers that unwanted picks, oldest first.
func (p *Pool) drop(unwanted func(*process) bool) {
	var closing sync.WaitGroup
	defer closing.Wait()
	p.mu.Lock()
	defer p.mu.Unlock()
	p.idle = slices.DeleteFunc(p.idle, func(w *process) bool {
		if !unwanted(w) {
			return false
		}
		closing.Go(w.close)
		return true
	})
}

// Retire ends the idle workers of program.
func (p *Pool) Retire(program string) { p.drop(func(w *process) bool { return w.program == program }) }

// Expire ends the workers that have been idle since before a time.
func (p *Pool) Expire(before time.Time) {
	p.drop(func(w *process) bool { return w.idleSince.Before(before) })
}

// Close ends all idle workers. No call may be running.
func (p *Pool) Close() { p.drop(func(*process) bool { return true }) }

// Shed ends idle workers, the longest idle first, until the rest fit in room. Each counts for the
// memory of its last task, which bounds what it can hold. The worker that program's next task
// would get is spared, as that task's own memory covers it.
func (p *Pool) Shed(room int64, program string) {
	unwanted, spared := map[*process]bool{}, false
	p.mu.Lock()
	for _, w := range slices.Backward(p.idle) {
		if !spared && w.program == program {
			spared = true
		} else {
			room -= w.granted
			unwanted[w] = room < 0
		}
	}
	p.mu.Unlock()
	p.drop(func(w *process) bool { return unwanted[w] })
}
