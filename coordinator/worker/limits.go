package worker

import (
	"fmt"
	"strconv"
	"sync"
	"syscall"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/p2pmr/p2pmr/coordinator/jobpb"
	"github.com/p2pmr/p2pmr/coordinator/task"
)

// limits holds the processes of one attempt to their memory and their share of the CPU.
type limits struct {
	order   *jobpb.Order
	worker  *process
	pacer   *pacer
	account *account // nil if the kernel weighs the worker

	mu     sync.Mutex // guards memory, waiting, and the tree's bound
	memory int64
	// waiting is set while the attempt has met a long record, and there is no room for it.
	waiting bool

	over, paused bool
	printed      int64
}

func newLimits(order *jobpb.Order, worker *process, pacer *pacer) *limits {
	l := &limits{order: order, worker: worker, pacer: pacer, memory: order.Spec.Memory}
	encloseFor(order.Spec, worker.tree)
	worker.tree.bound(order.Spec.Memory)
	if !worker.tree.weigh(order.Spec.Cpus) {
		l.account = pacer.open(order.Spec.Cpus)
	}
	return l
}

// encloseFor gives a worker its cgroups, unless a job can do without until the first look. The move
// waits 10 ms or more in the kernel, which is as long as a small job takes. A built-in starts no
// processes, and keeps to its memory.
func encloseFor(spec *jobpb.Spec, t *tree) {
	if spec.Builtin == "" {
		t.enclose()
	}
}

// widen makes room for a long record.
func (l *limits) widen() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.memory = l.order.Spec.Memory + task.LongRoom
	l.worker.tree.bound(l.memory)
}

// await pauses the attempt, or lets it go on.
func (l *limits) await(waiting bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.waiting = waiting
	l.pause(waiting)
}

func (l *limits) look() sighting {
	l.mu.Lock()
	defer l.mu.Unlock()
	tree, memory := l.worker.tree, l.memory
	log, printed := l.worker.log.news()
	seen := sighting{log: log, excused: printed != l.printed || l.paused}
	l.printed = printed

	if tree.enclose() && tree.weigh(l.order.Spec.Cpus) {
		l.pacer.close(l.account)
		l.account = nil
	}
	tree.bound(memory)
	members := tree.members()
	// Between vfork and exec a child seems to double its parent, so one sight of less is not enough.
	used := tree.anonymous(members, memory)
	if used > memory && l.over || used > 2*memory || tree.ranOut() {
		seen.broken = l.outOfMemory()
	}
	l.over = used > memory

	l.pause(l.account != nil && l.pacer.mustPause(l.account, times(members), time.Now()) || l.waiting)
	return seen
}

func (l *limits) outOfMemory() error {
	return fmt.Errorf("%s, with its worker and all that it started, took more than %s of memory; raise --memory, or have it hold less",
		subject(l.order), humanize.IBytes(uint64(l.order.Spec.Memory)))
}

func (l *limits) pause(paused bool) {
	if paused {
		l.worker.tree.signal(syscall.SIGSTOP) // each time, as a fork may have slipped by
	} else if l.paused {
		l.worker.tree.signal(syscall.SIGCONT)
	}
	l.paused = paused
}

func (l *limits) release() {
	l.pause(false)
	l.pacer.close(l.account)
}

// number reads a number that the system has printed, or returns 0.
func number(text string) int64 {
	n, _ := strconv.ParseInt(text, 10, 64)
	return n
}
