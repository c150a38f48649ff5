package world

import (
	"cmp"
	"slices"
	"time"
)

// A Fault harms one of the machines for about d, and returns what ends that.
type Fault func(w *World, machines []*Machine, d time.Duration) (heal func())

// AllFaults returns every kind.
func AllFaults() []Fault {
	return []Fault{Kill, PowerCut, CrashAtStep, Pause, ClockJump, Partition, OneWayCut, BadNetwork, SlowDisk, HungDisk, FailedSync}
}

// Nemesis strikes the machines with faults that begin about a period apart and last for up to three, so
// that they overlap. With no faults given, it draws some of all kinds, since a kind that is always
// there can hide another. Stop heals all and restarts the machines that are down.
func (w *World) Nemesis(machines []*Machine, period time.Duration, faults ...Fault) (stop func()) {
	for len(faults) == 0 {
		faults = slices.DeleteFunc(AllFaults(), func(Fault) bool { return w.Chance(0.5) })
	}
	var heals []func()
	stopped := false
	var strike func()
	strike = func() {
		if stopped {
			return
		}
		d, i := w.Between(period/20, 3*period), len(heals)
		heals = append(heals, Pick(w, faults...)(w, machines, d))
		w.After(d, func() {
			if !stopped {
				heals[i]()
				heals[i] = func() {}
			}
		})
		w.After(w.Between(0, 2*period), strike)
	}
	w.After(w.Between(0, period), strike)
	return func() {
		stopped = true
		for _, heal := range heals {
			heal()
		}
		for _, m := range machines {
			m.Restart()
		}
		w.Logf("all is healed")
	}
}

// Kill is a Fault.
func Kill(w *World, machines []*Machine, _ time.Duration) func() {
	m := Pick(w, machines...)
	m.Kill()
	return m.Restart
}

// PowerCut is a Fault.
func PowerCut(w *World, machines []*Machine, _ time.Duration) func() {
	m := Pick(w, machines...)
	m.PowerCut()
	return m.Restart
}

// CrashAtStep is a Fault that kills a machine, or cuts its power, at one of its next steps.
func CrashAtStep(w *World, machines []*Machine, _ time.Duration) func() {
	m := Pick(w, machines...)
	disarm := m.At(Pick(w, "", "sync.", "send/"), 1+w.Rand.IntN(30), Pick(w, (*Machine).Kill, (*Machine).PowerCut))
	return func() {
		if disarm() {
			m.Restart()
		}
	}
}

// Pause is a Fault.
func Pause(w *World, machines []*Machine, d time.Duration) func() {
	m := Pick(w, machines...)
	m.Pause(d)
	return m.Resume
}

// ClockJump is a Fault that moves a wall clock by a second to a year, either way, and back.
func ClockJump(w *World, machines []*Machine, _ time.Duration) func() {
	m, by := Pick(w, machines...), Pick(w, time.Second, time.Minute, time.Hour, 365*24*time.Hour)
	by = Pick(w, by, -by)
	m.JumpClock(by)
	return func() { m.JumpClock(-by) }
}

// Partition is a Fault that parts up to half of the machines from the rest of them, or from all others,
// clients too.
func Partition(w *World, machines []*Machine, _ time.Duration) func() {
	var side []*Machine
	for _, i := range w.Rand.Perm(len(machines))[:1+w.Rand.IntN(cmp.Or(len(machines)/2, 1))] {
		side = append(side, machines[i])
	}
	if w.Chance(0.5) {
		return w.Net.Isolate(side...)
	}
	return w.Net.part(side, machines)
}

// OneWayCut is a Fault: a machine cannot send, cannot receive, or cannot send to one other.
func OneWayCut(w *World, machines []*Machine, _ time.Duration) func() {
	one := []*Machine{Pick(w, machines...)}
	switch w.Rand.IntN(3) {
	case 0:
		return w.Net.Cut(one, w.Machines)
	case 1:
		return w.Net.Cut(w.Machines, one)
	}
	return w.Net.Cut(one, []*Machine{Pick(w, machines...)})
}

// BadNetwork is a Fault that loses, delays and so reorders the messages of a machine.
func BadNetwork(w *World, machines []*Machine, _ time.Duration) func() {
	m, loss, delay := Pick(w, machines...), Pick(w, 0, 0.02, 0.2), Pick(w, 5*time.Millisecond, 100*time.Millisecond, 2*time.Second)
	w.Fault("bad network", "%s loses %v and delays up to %v", m.Name, loss, delay)
	return w.Net.Intercept(func(message Message) (v Verdict) {
		if message.From.Machine == m || message.To.Machine == m {
			v = Verdict{Lose: w.Chance(loss), Delay: w.Between(0, delay)}
		}
		return v
	})
}

// SlowDisk is a Fault.
func SlowDisk(w *World, machines []*Machine, _ time.Duration) func() {
	m, more := Pick(w, machines...), Pick(w, 20*time.Millisecond, 500*time.Millisecond)
	w.Fault("slow disk", "%s by up to %v", m.Name, more)
	m.Disk.SyncTime += more
	return func() { m.Disk.SyncTime -= more }
}

// HungDisk is a Fault.
func HungDisk(w *World, machines []*Machine, _ time.Duration) func() {
	return Pick(w, machines...).Disk.Hang()
}

// FailedSync is a Fault that fails a machine's next sync, and restarts its process if that has ended.
func FailedSync(w *World, machines []*Machine, _ time.Duration) func() {
	m := Pick(w, machines...)
	mend := m.Disk.FailSync()
	return func() {
		mend()
		m.Restart()
	}
}
