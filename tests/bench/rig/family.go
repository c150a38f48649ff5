package rig

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// FamilyCPU returns the processor time of a process and all below it, living or ended. It needs Linux.
func FamilyCPU(pid int) (total time.Duration) {
	const userField, tick = 11, 10 * time.Millisecond // counted from after the name
	dir := filepath.Join("/proc", strconv.Itoa(pid))
	stat, err := os.ReadFile(filepath.Join(dir, "stat"))
	if err != nil {
		return 0 // it has ended, and its parent has its time
	}
	for _, field := range strings.Fields(string(stat)[strings.LastIndexByte(string(stat), ')')+1:])[userField : userField+4] {
		ticks, _ := strconv.Atoi(field) // the kernel wrote it
		total += time.Duration(ticks) * tick
	}
	for _, child := range children(dir) {
		pid, _ := strconv.Atoi(child) // and this
		total += FamilyCPU(pid)
	}
	return total
}
