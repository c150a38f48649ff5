package rig

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// cpuOf returns the processor time of a process, and that of its children that have ended. It needs Linux.
func cpuOf(pid string) (own, ended time.Duration, _ error) {
	stat, err := os.ReadFile(filepath.Join("/proc", pid, "stat"))
	if err != nil {
		return 0, 0, err
	}
	const userField, tick = 11, 10 * time.Millisecond // counted from after the name
	fields := strings.Fields(string(stat)[strings.LastIndexByte(string(stat), ')')+1:])
	var user, system, endedUser, endedSystem int64
	_, err = fmt.Sscan(strings.Join(fields[userField:], " "), &user, &system, &endedUser, &endedSystem)
	return time.Duration(user+system) * tick, time.Duration(endedUser+endedSystem) * tick, err
}

// ProcessCPU returns the processor time that a process has used, without its children.
func ProcessCPU(pid int) (time.Duration, error) {
	own, _, err := cpuOf(strconv.Itoa(pid))
	return own, err
}

// ServersCPU adds up the processor time of servers.
func ServersCPU(servers []Server) (total time.Duration, err error) {
	for _, s := range servers {
		used, failed := s.CPU()
		total, err = total+used, errors.Join(err, failed)
	}
	return total, err
}

// FamilyCPU returns the processor time of a process and all below it, living or ended.
func FamilyCPU(pid int) time.Duration { return cpuBelow(strconv.Itoa(pid)) }

func cpuBelow(pid string) time.Duration {
	own, ended, _ := cpuOf(pid) // if it has ended, its parent has its time
	total := own + ended
	for _, child := range children(filepath.Join("/proc", pid)) {
		total += cpuBelow(child)
	}
	return total
}
