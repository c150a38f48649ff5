package worker

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/p2pmr/p2pmr/coordinator/jobpb"
	"github.com/p2pmr/p2pmr/coordinator/task"
)

const (
	startTimeout = 30 * time.Second
	// stopTimeout is how long a worker has to kill its descendants and go.
	stopTimeout = 2 * time.Second
	// dyingCPUs is the weight of a worker that is stopped. Even a killed process needs the CPU to end.
	dyingCPUs = 40
	niceness  = 10
)

// process is one running worker.
type process struct {
	granted int64 // the memory of its last task
	program string
	cmd     *exec.Cmd
	conn    *task.Conn
	log     *logPipe
	tree    *tree
	exited  chan struct{}
	stop    func() // ends it and its descendants, and waits for that

	idleSince time.Time
}

// whileBusy repeats the start of a program that was just written, which is busy until a child
// forked meanwhile has called exec.
func whileBusy(try func() error) error {
	err := try()
	for tries := 0; errors.Is(err, syscall.ETXTBSY) && tries < 100; tries++ {
		time.Sleep(10 * time.Millisecond)
		err = try()
	}
	return err
}

func start(ctx context.Context, program string, user *User, spec *jobpb.Spec) (*process, error) {
	var p *process
	err := whileBusy(func() (err error) {
		p, err = spawn(program, user)
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("start the job's program: %w", err)
	}
	encloseFor(spec, p.tree) // before the program can start children
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	defer context.AfterFunc(ctx, p.stop)()
	var hello jobpb.FromWorker
	if _, err = p.conn.Receive(&hello); err != nil {
		p.stop()
		err = fmt.Errorf("the job's program ended (%s) without taking work; its main must call mr.Main, and a script goes after --mapper", p.cmd.ProcessState)
		if log := strings.TrimSpace(string(p.log.take())); log != "" {
			err = fmt.Errorf("%w; it printed %.200q", err, log)
		}
	} else {
		err = task.CheckVersion(hello.GetVersion())
	}
	if err != nil {
		p.close()
		return nil, err
	}
	lowerPriority(p.cmd.Process.Pid) // only now has it the threads from which later ones inherit
	return p, nil
}

func spawn(program string, user *User) (*process, error) {
	ours, theirs, err := socketPair()
	if err != nil {
		return nil, err
	}
	defer theirs.Close()
	log, logEnd, err := newLogPipe()
	if err != nil {
		return nil, errors.Join(err, ours.Close())
	}
	defer logEnd.Close()
	cmd := exec.Command(program) //nolint:noctx // stop ends it, after it has cleaned up.
	cmd.Args[0] = "p2pmr-worker" // for ps
	cmd.Env = append(user.environment(), task.WorkerVariable+"=1")
	cmd.Stdout, cmd.Stderr, cmd.ExtraFiles = logEnd, logEnd, []*os.File{theirs}
	// In a group of its own it gets no Ctrl-C, and is stopped in good order by its host.
	cmd.SysProcAttr = workerAttributes()
	tree := newTree(user)
	if user != nil {
		user.launch(cmd, tree)
		err = logEnd.Chown(user.UID, user.GID) // or else a script could not open /dev/stderr
	}
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return nil, errors.Join(err, ours.Close(), log.file.Close())
	}
	tree.plant(cmd.Process.Pid)
	p := &process{program: program, cmd: cmd, conn: task.NewConn(ours), log: log, tree: tree, exited: make(chan struct{})}
	killGroup := func() { _ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) } // it may be empty
	go func() {
		_ = cmd.Wait() // ProcessState has the outcome
		killGroup()
		// A worker that was killed has left its descendants behind.
		for began := time.Now(); p.tree.signal(syscall.SIGKILL) && time.Since(began) < stopTimeout; {
			time.Sleep(5 * time.Millisecond)
		}
		close(p.exited)
	}()
	p.stop = sync.OnceFunc(func() {
		p.tree.weigh(dyingCPUs)
		_ = ours.Close()
		defer time.AfterFunc(stopTimeout, killGroup).Stop()
		<-p.exited
	})
	return p, nil
}

func socketPair() (net.Conn, *os.File, error) {
	syscall.ForkLock.RLock() // no other child may inherit them before they are marked
	fds, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err == nil {
		syscall.CloseOnExec(fds[0])
		syscall.CloseOnExec(fds[1])
	}
	syscall.ForkLock.RUnlock()
	if err != nil {
		return nil, nil, os.NewSyscallError("socketpair", err)
	}
	for _, fd := range fds {
		_ = syscall.SetsockoptInt(fd, syscall.SOL_SOCKET, syscall.SO_SNDBUF, task.MaxData) // a smaller one is only slower
	}
	file, theirs := os.NewFile(uintptr(fds[0]), "worker"), os.NewFile(uintptr(fds[1]), "host")
	defer file.Close()
	ours, err := net.FileConn(file)
	if err != nil {
		return nil, nil, errors.Join(err, theirs.Close())
	}
	return ours, theirs, nil
}

func (p *process) alive() bool {
	select {
	case <-p.exited:
		return false
	default:
		return true
	}
}

func (p *process) close() {
	p.stop()
	p.tree.remove()
	_ = p.log.file.Close() // only read
}
