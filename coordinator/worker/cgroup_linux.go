package worker

import (
	"crypto/rand"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
)

const (
	// cgroupsVariable, if "off", keeps workers in their host's cgroups.
	cgroupsVariable = "P2PMR_CGROUPS"
	cgroupRoot      = "/sys/fs/cgroup"

	// sweep waits for the end of its stdin, so that it works after a SIGKILL of the host too. Then
	// it empties and removes each cgroup.
	sweep = `read -r _; for d; do n=0; until [ ! -d "$d" ] || rmdir "$d" || [ $((n+=1)) -gt 200 ]; do ` +
		`kill -9 $(cat "$d/cgroup.procs"); sleep 0.02; done; done`
)

// cgroups are new children of the host's own cgroups that hold one worker's processes. No other
// cgroup is ever written to. The zero value stands for none.
type cgroups struct {
	memory, cpu string // the folders that have those controllers, if any
	unified     bool
	limit       int64 // as last written

	janitor *exec.Cmd
	dismiss io.Closer
}

// ownCgroups returns the folders of a process's cgroups that could hold limits, given its /proc/PID/cgroup.
func ownCgroups(membership string) (dirs []string, unified bool) {
	var v2 []string
	for line := range strings.Lines(membership) {
		fields := strings.SplitN(strings.TrimSuffix(line, "\n"), ":", 3)
		if len(fields) < 3 || strings.Contains(fields[2], "/..") { // outside this namespace's view
			continue
		}
		dir := filepath.Join(cgroupRoot, fields[1], fields[2])
		if controllers := strings.Split(fields[1], ","); slices.Contains(controllers, "memory") || slices.Contains(controllers, "cpu") {
			dirs = append(dirs, dir)
		} else if fields[1] == "" {
			v2 = []string{dir}
		}
	}
	if dirs == nil {
		return v2, true
	}
	return dirs, false
}

// newCgroups moves a process into new cgroups, as far as this one may make them.
func newCgroups(pid int) (c cgroups) {
	parents, unified := ownCgroups(readText("/proc/self/cgroup"))
	// A container may have another cgroup mounted at that path.
	parents = slices.DeleteFunc(parents, func(dir string) bool {
		const writable = 2
		return syscall.Access(dir, writable) != nil || !slices.Contains(strings.Fields(readText(dir+"/cgroup.procs")), strconv.Itoa(os.Getpid()))
	})
	if len(parents) == 0 || os.Getenv(cgroupsVariable) == "off" {
		return c
	}
	var dirs []string
	name := fmt.Sprintf("p2pmr-%d-%s", os.Getpid(), rand.Text()[:8])
	for _, parent := range parents {
		dirs = append(dirs, filepath.Join(parent, name))
	}
	janitor := exec.Command("/bin/sh", append([]string{"-c", sweep, "p2pmr-janitor"}, dirs...)...) //nolint:noctx // It must outlive any context.
	janitor.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	dismiss, err := janitor.StdinPipe()
	if err != nil || janitor.Start() != nil {
		return c
	}
	c = cgroups{unified: unified, janitor: janitor, dismiss: dismiss}
	for _, dir := range dirs {
		if os.Mkdir(dir, 0o755) != nil || !writeNumber(dir+"/cgroup.procs", int64(pid)) {
			continue
		}
		if readText(dir+"/"+c.pick("memory.limit_in_bytes", "memory.max")) != "" {
			c.memory = dir
		}
		if readText(dir+"/"+c.pick("cpu.shares", "cpu.weight")) != "" {
			c.cpu = dir
		}
	}
	return c
}

func (c *cgroups) pick(v1, v2 string) string {
	if c.unified {
		return v2
	}
	return v1
}

// weigh gives each core of a task's share about the weight of one process at a worker's niceness.
func (c *cgroups) weigh(cpus float64) bool {
	switch {
	case c.cpu == "":
		return false
	case c.unified:
		return writeNumber(c.cpu+"/cpu.weight", min(max(int64(cpus*11), 1), 10000))
	}
	return writeNumber(c.cpu+"/cpu.shares", min(max(int64(cpus*110), 2), 262144))
}

// bound has the kernel stop what grows too fast for polling. The kernel's limit counts cached
// files, which a task's does not, so it is kept well above both.
func (c *cgroups) bound(memory int64) {
	if c.memory == "" {
		return
	}
	const slack, step = 512 << 20, 16 << 20
	cache := numberAfter(readText(c.memory+"/memory.stat"), c.pick("total_cache", "file"))
	if limit := (memory + slack + cache) / step * step; limit != c.limit && writeNumber(c.memory+"/"+c.pick("memory.limit_in_bytes", "memory.max"), limit) {
		c.limit = limit
	}
}

// ranOut reports whether the kernel has killed a process here for lack of memory.
func (c *cgroups) ranOut() bool {
	return c.memory != "" && numberAfter(readText(c.memory+"/"+c.pick("memory.oom_control", "memory.events")), "oom_kill") > 0
}

func (c *cgroups) remove() {
	if c.janitor != nil {
		_ = c.dismiss.Close()
		_ = c.janitor.Wait() // what resists is stuck in the kernel
	}
}

func writeNumber(path string, n int64) bool {
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return false
	}
	defer file.Close()
	_, err = fmt.Fprint(file, n)
	return err == nil
}

// readText returns a file of the kernel's, or "" if that is gone.
func readText(path string) string {
	text, _ := os.ReadFile(path)
	return string(text)
}

// numberAfter returns the number that follows a word at the start of a line, or 0.
func numberAfter(text, word string) int64 {
	for line := range strings.Lines(text) {
		if !strings.HasPrefix(line, word) {
			continue
		}
		if fields := strings.Fields(line); len(fields) > 1 && fields[0] == word {
			return number(fields[1])
		}
	}
	return 0
}
