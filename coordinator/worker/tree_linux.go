package worker

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// tree is a worker and all its descendants.
//
// They are known by a mark that each inherits, and keeps through setsid, an emptied environment
// and the death of its parents: a random value of RLIMIT_LOCKS, which Linux no longer applies.
type tree struct {
	root int
	mark uint64 // 0 if it could not be set
	user *User

	enclosing sync.Mutex // weigh may be called from any goroutine
	enclosed  bool
	cgroups
}

// workerAttributes wake a paused worker if its host dies, so that it can clean up.
func workerAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGCONT}
}

func newTree(user *User) *tree {
	t := &tree{user: user}
	var limit unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_LOCKS, &limit) == nil && limit.Max == math.MaxUint64 {
		t.mark = 1<<61 | rand.Uint64N(1<<61)
	}
	return t
}

// plant takes in a worker that has just started. That of a task user marks itself.
func (t *tree) plant(pid int) {
	if t.root = pid; t.user == nil && t.mark != 0 && setMark(pid, t.mark) != nil {
		t.mark = 0
	}
}

// enclose gives a worker that has no children its cgroups, and reports whether this was the first call.
func (t *tree) enclose() bool {
	t.enclosing.Lock()
	defer t.enclosing.Unlock()
	if t.enclosed {
		return false
	}
	t.enclosed, t.cgroups = true, newCgroups(t.root)
	return true
}

func (t *tree) weigh(cpus float64) bool {
	t.enclosing.Lock()
	defer t.enclosing.Unlock()
	return t.cgroups.weigh(cpus)
}

func setMark(pid int, mark uint64) error {
	return unix.Prlimit(pid, unix.RLIMIT_LOCKS, &unix.Rlimit{Cur: mark, Max: math.MaxUint64}, nil)
}

// lowerPriority slows a process group at the CPU and the disk. It only runs sooner if refused.
func lowerPriority(group int) {
	own, _ := syscall.Getpriority(syscall.PRIO_PROCESS, 0) // 20 less the niceness
	_ = syscall.Setpriority(syscall.PRIO_PGRP, group, 20-own+niceness)
	const ofGroup, lowestBestEffort = 2, 2<<13 | 7 // the idle class could starve for ever
	_, _, _ = unix.Syscall(unix.SYS_IOPRIO_SET, ofGroup, uintptr(group), lowestBestEffort)
}

func (t *tree) members() (pids []int) {
	proc, err := os.Open("/proc")
	if err != nil {
		return nil
	}
	defer proc.Close()
	names, _ := proc.Readdirnames(0)
	for _, name := range names {
		if name[0] <= '9' && t.holds(int(number(name))) {
			pids = append(pids, int(number(name)))
		}
	}
	return pids
}

func (t *tree) holds(pid int) bool {
	if pid <= 0 {
		return false
	}
	if t.mark == 0 {
		group, err := unix.Getpgid(pid)
		return err == nil && group == t.root
	}
	if t.user != nil { // prlimit would need one more capability
		dir := fmt.Sprintf("/proc/%d", pid)
		if info, err := os.Stat(dir); err != nil || !t.user.owns(info) {
			return false
		}
		return uint64(numberAfter(strings.ReplaceAll(readText(dir+"/limits"), "Max file ", ""), "locks")) == t.mark
	}
	var limit unix.Rlimit
	return unix.Prlimit(pid, unix.RLIMIT_LOCKS, nil, &limit) == nil && limit.Cur == t.mark
}

// stat returns the fields of /proc/PID/stat from the state on. The name before them may hold anything.
func stat(pid int) []string {
	line := readText(fmt.Sprintf("/proc/%d/stat", pid))
	return strings.Fields(line[strings.LastIndexByte(line, ')')+1:])
}

// signal signals every member, and reports whether any was alive.
func (t *tree) signal(s syscall.Signal) (found bool) {
	for _, pid := range t.members() {
		fields := stat(pid)
		found = syscall.Kill(pid, s) == nil && len(fields) > 0 && fields[0] != "Z" || found
	}
	return found
}

// anonymous returns the memory of processes that no file backs. It is exact only above enough,
// since sharing out the pages that forks have in common is slow.
func (t *tree) anonymous(pids []int, enough int64) int64 {
	var whole, shared int64
	each := make([]int64, len(pids))
	for i, pid := range pids {
		status := readText(fmt.Sprintf("/proc/%d/status", pid))
		each[i] = (numberAfter(status, "RssAnon:") + numberAfter(status, "RssShmem:") + numberAfter(status, "VmSwap:")) << 10
		whole += each[i]
	}
	if whole <= enough || len(pids) == 1 {
		return whole
	}
	for i, pid := range pids {
		if sums := t.user.readText(fmt.Sprintf("/proc/%d/smaps_rollup", pid)); strings.Contains(sums, "Pss_Anon:") {
			each[i] = (numberAfter(sums, "Pss_Anon:") + numberAfter(sums, "Pss_Shmem:") + numberAfter(sums, "SwapPss:")) << 10
		}
		shared += each[i]
	}
	return shared
}

// times returns the CPU time of processes with their ended children, and how long their threads
// have waited for a core.
func times(pids []int) (t cpuTimes) {
	const firstTime, clockTick = 11, 10 * time.Millisecond
	for _, pid := range pids {
		if fields := stat(pid); len(fields) > firstTime+4 {
			t.ready = t.ready || fields[0] == "R"
			for _, ticks := range fields[firstTime : firstTime+4] {
				t.ran += time.Duration(number(ticks)) * clockTick
			}
		}
		threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", pid)) // the pattern is valid
		for _, thread := range threads {
			if fields := strings.Fields(readText(thread)); len(fields) > 1 {
				t.waited += time.Duration(number(fields[1]))
			}
		}
	}
	return t
}
