//go:build !linux

package worker

import (
	"os/exec"
	"strconv"
	"strings"
	"syscall"
)

// tree is a worker's process group, which is all that can be found of its descendants here.
type tree struct{ root int }

func workerAttributes() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }

func newTree(*User) *tree { return &tree{} }

func (t *tree) plant(pid int) { t.root = pid }

// lowerPriority slows a process group. It only runs sooner if refused.
func lowerPriority(group int) {
	own, _ := syscall.Getpriority(syscall.PRIO_PROCESS, 0)
	_ = syscall.Setpriority(syscall.PRIO_PGRP, group, own+niceness)
}

func (t *tree) members() []int               { return []int{t.root} }
func (t *tree) signal(s syscall.Signal) bool { return syscall.Kill(-t.root, s) == nil }
func (*tree) enclose() bool                  { return false }
func (*tree) weigh(float64) bool             { return false }
func (*tree) bound(int64)                    {}
func (*tree) ranOut() bool                   { return false }
func (*tree) remove()                        {}

// anonymous returns the resident memory of a process group, which is the nearest that ps has.
func (*tree) anonymous(group []int, _ int64) (bytes int64) {
	listing, _ := exec.Command("ps", "-o", "rss=", "-g", strconv.Itoa(group[0])).Output() //nolint:noctx // It ends at once.
	for kib := range strings.FieldsSeq(string(listing)) {
		bytes += number(kib) << 10
	}
	return bytes
}

// times knows of no waiting, so no task is ever paused.
func times([]int) cpuTimes { return cpuTimes{} }
