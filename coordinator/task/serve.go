package task

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"sync"
	"syscall"
	"time"

	"github.com/p2pmr/p2pmr/coordinator/jobpb"
)

// idleAfter is how long a worker waits for an order before it gives its memory back.
const idleAfter = time.Second

// IsWorker reports whether a host started this process as a worker.
func IsWorker() bool { return os.Getenv(WorkerVariable) != "" }

// Serve makes this process a worker. It never returns.
func Serve(load Loader) {
	_ = os.Unsetenv(WorkerVariable) // a command that a task runs is no worker
	inherited := os.NewFile(Socket, "host")
	socket, err := net.FileConn(inherited)
	if err != nil {
		fmt.Fprintf(os.Stderr, "%s is set, but no host started this process; unset it\n", WorkerVariable)
		os.Exit(2)
	}
	_ = inherited.Close() // socket is a copy that children do not inherit
	adoptOrphans()
	w := &worker{load: load, conn: NewConn(socket), requests: make(chan *jobpb.ToWorker), reads: make(chan readRequest, 1)}
	w.send(&jobpb.FromWorker{Kind: &jobpb.FromWorker_Version{Version: Version}}, nil)
	go w.listen()
	idle := time.AfterFunc(idleAfter, debug.FreeOSMemory)
	// A worker that is paused when its host dies gets SIGHUP, and must live to clean up.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP)
	for m := range w.requests {
		idle.Stop()
		w.send(w.answer(m), nil)
		idle.Reset(idleAfter)
	}
}

type worker struct {
	load     Loader
	requests chan *jobpb.ToWorker
	reads    chan readRequest

	sending sync.Mutex
	conn    *Conn
}

type readRequest struct {
	into []byte
	got  *int
	done chan error
}

// listen is always receiving, so that the host's end is noticed whatever the task is doing.
func (w *worker) listen() {
	for {
		m := &jobpb.ToWorker{}
		data, err := w.conn.Receive(m)
		if err != nil {
			exit()
		}
		answer, isRead := m.Kind.(*jobpb.ToWorker_ReadError)
		if !isRead {
			w.requests <- m
			continue
		}
		read := <-w.reads
		switch *read.got = copy(read.into, data); {
		case answer.ReadError != "":
			read.done <- errors.New(answer.ReadError)
		case *read.got < len(read.into):
			read.done <- io.ErrUnexpectedEOF
		default:
			read.done <- nil
		}
	}
}

func exit() {
	killDescendants()
	os.Exit(0)
}

func (w *worker) send(m *jobpb.FromWorker, data []byte) {
	w.sending.Lock()
	defer w.sending.Unlock()
	if w.conn.Send(m, data) != nil {
		exit()
	}
}

func (w *worker) answer(m *jobpb.ToWorker) *jobpb.FromWorker {
	if order := m.GetDescribe(); order != nil {
		var shape *jobpb.Shape
		err := enter(order)
		if err == nil {
			shape, err = Describe(w.load, order.Spec)
		}
		if err != nil {
			return &jobpb.FromWorker{Kind: &jobpb.FromWorker_Refusal{Refusal: err.Error()}}
		}
		return &jobpb.FromWorker{Kind: &jobpb.FromWorker_Shape{Shape: shape}}
	}
	order := m.GetOrder()
	var report *jobpb.Report
	if err := enter(order); err != nil {
		report = &jobpb.Report{Id: order.Assignment.Id, Outcome: jobpb.Outcome_OUTCOME_FAILED, Error: err.Error()}
	} else {
		report = runProfiled(context.Background(), w.load, order, &batchReader{hostFiles: hostFiles{w, order.Assignment.Split}}, func(p *jobpb.Pulse) {
			w.send(&jobpb.FromWorker{Kind: &jobpb.FromWorker_Pulse{Pulse: p}}, nil)
		})
	}
	if order.Spec.Scripts != nil {
		killDescendants() // the next task starts clean; a Go job's own helpers may live on
	}
	return &jobpb.FromWorker{Kind: &jobpb.FromWorker_Report{Report: report}}
}

// enter fits the process to an order: its share of the machine, and a fresh working folder with
// links to the job's side files.
func enter(order *jobpb.Order) error {
	if limit := order.Spec.Memory / 2; debug.SetMemoryLimit(limit) > limit && order.Assignment != nil {
		debug.FreeOSMemory() // a larger task's garbage must not count against this one
	}
	runtime.GOMAXPROCS(min(int(math.Ceil(order.Spec.Cpus))+1, runtime.NumCPU()))
	work := filepath.Join(order.Scratch, "work")
	if err := os.Mkdir(work, 0o700); err != nil {
		return err
	}
	entries, err := os.ReadDir(order.Files)
	for _, e := range entries {
		err = errors.Join(err, os.Symlink(filepath.Join(order.Files, e.Name()), filepath.Join(work, e.Name())))
	}
	return errors.Join(err, os.Chdir(work), os.Setenv("PWD", work), os.Setenv("TMPDIR", order.Scratch))
}
