package world

import (
	"context"
	"errors"
	"runtime"
	"time"
)

// ErrDied is what Do returns when its process has died.
var ErrDied = errors.New("the process died")

// Machine has a disk, a wall clock and at most one process. A client needs a machine too.
type Machine struct {
	Name, Host, Rack string
	Disk             *Disk
	// Traffic counts what its processes have sent to and received from other machines.
	Traffic Traffic

	w       *World
	main    func(*Process)
	process *Process
	off     bool // without power, so that it does not even refuse calls
	skew    time.Duration
}

// Traffic counts messages, which are requests, replies and the items of streams.
type Traffic struct{ Sent, SentBytes, Received, ReceivedBytes int }

// Machine adds a machine that is a host of its own.
func (w *World) Machine(name, rack string) *Machine {
	m := &Machine{Name: name, Host: name, Rack: rack, w: w}
	m.Disk = newDisk(m)
	w.Machines = append(w.Machines, m)
	return m
}

// Process is one life of a program. Every goroutine and timer that it starts belongs to it, and stops
// for good when it dies: no deferred call runs. So a scenario that is to outlive it calls its objects
// only through Do or Go.
type Process struct {
	Machine *Machine
	// ID is what Self returns, and the name under which Serve listens. At first it is the machine's name.
	ID string
	// Skipped is what crash.Skipped returns.
	Skipped time.Duration
	endpoint

	w      *World
	owner  owner
	dead   chan struct{}
	paused time.Duration // until when
}

// Boot starts a process, which lives until it is killed or calls Exit, even if main returns. Main may be nil.
func (m *Machine) Boot(main func(*Process)) *Process {
	if m.Up() {
		m.w.Fatalf("%s is booted while it runs", m.Name)
	}
	p := &Process{Machine: m, ID: m.Name, w: m.w, dead: make(chan struct{}), endpoint: newEndpoint()}
	p.owner.Process, p.owner.Skew = p, int64(m.skew)
	m.main, m.process, m.off = main, p, false
	m.w.Logf("%s boots", m.Name)
	if main != nil {
		p.Go(func() { main(p) })
	}
	return p
}

// Restart boots the last main again, unless the machine is up.
func (m *Machine) Restart() {
	if !m.Up() {
		m.Boot(m.main)
	}
}

// Process returns the latest process, which may be dead, or nil if there has been none.
func (m *Machine) Process() *Process { return m.process }

// Up reports whether a process lives, even if it is paused.
func (m *Machine) Up() bool { return m.process != nil && m.process.Alive() }

// Kill is SIGKILL: calls break at once, and unsynced writes stay in the page cache.
func (m *Machine) Kill() {
	if m.Up() {
		m.w.Fault("kill", "%s", m.Name)
		m.process.Exit()
	}
}

// PowerCut leaves callers in silence, and drops or tears unsynced writes. Boot brings the power back.
func (m *Machine) PowerCut() {
	if m.off {
		return
	}
	m.w.Fault("power cut", "%s", m.Name)
	m.off = true
	m.Disk.losePower()
	if m.Up() {
		m.process.Exit()
	}
}

// Pause is SIGSTOP, and SIGCONT after d. The caller does not wait, unless it is of that process.
func (m *Machine) Pause(d time.Duration) {
	if !m.Up() {
		return
	}
	p, until := m.process, m.w.Elapsed()+d
	m.w.Fault("pause", "%s for %v", m.Name, d)
	p.paused = max(p.paused, until)
	p.owner.Hold(true)
	p.watchCalls()
	m.w.After(d, func() {
		if p.paused == until {
			m.Resume()
		}
	})
	p.yield()
}

// Resume ends a pause early.
func (m *Machine) Resume() {
	if p := m.process; m.Up() && p.Paused() {
		m.w.Logf("%s wakes", m.Name)
		p.paused = 0
		p.owner.Hold(false)
	}
}

// JumpClock moves the machine's wall clock. As on a real one, timers and time.Since do not notice.
func (m *Machine) JumpClock(by time.Duration) {
	m.w.Fault("clock jump", "%s by %v", m.Name, by)
	m.skew += by
	if m.process != nil {
		m.process.owner.Skew = int64(m.skew)
	}
}

// World returns the world that the process is in.
func (p *Process) World() *World { return p.w }

// Alive is true until the process dies.
func (p *Process) Alive() bool {
	select {
	case <-p.dead:
		return false
	default:
		return true
	}
}

// Dead is closed when the process dies.
func (p *Process) Dead() <-chan struct{} { return p.dead }

// Paused reports whether the process is stopped for a time.
func (p *Process) Paused() bool { return p.paused != 0 }

// Exit ends the process, which counts as no fault. Called by the process itself, it does not return.
func (p *Process) Exit() {
	if p.Alive() {
		close(p.dead)
		p.paused = 0
		p.owner.Hold(true)
		p.hangUp()
	}
	p.yield()
}

// yield lets a hold take effect on the calling goroutine.
func (p *Process) yield() {
	if Current() == p {
		runtime.Gosched()
	}
}

// Go runs f in the process.
func (p *Process) Go(f func()) { within(p, func() { go f() }) }

// Do runs f in the process and waits. It returns ErrDied if the process dies first.
func (p *Process) Do(f func(context.Context) error) error {
	done := make(chan error, 1)
	p.Go(func() { done <- f(context.Background()) })
	select {
	case err := <-done:
		return err
	case <-p.dead:
		return ErrDied
	}
}
