package tests

import (
	"os/exec"
	"strings"
	"testing"
)

const unrulyJob = `package main

import (
	"bytes"
	"time"

	"github.com/p2pmr/p2pmr/api/mr"
)

var held [][]byte

func main() {
	mr.Main(func(j *mr.Job) {
		mr.Map(mr.Lines(j.Input()), func(_ int64, line []byte, _ *mr.Out[string, int64]) {
			switch string(line) {
			case "crash":
				go func() { panic("far away") }()
			case "eat":
				for range 100 {
					held = append(held, bytes.Repeat(line, 400_000))
				}
			case "hang":
				println("hanging")
			case "fine":
				return
			}
			time.Sleep(time.Hour)
		}).Write(j.Output())
	})
}
`

func TestUnrulyGoJobsAreEndedAndExplained(t *testing.T) {
	t.Parallel()
	job := builtJob(t, goJob(t, unrulyJob))
	run := func(line string, args ...string) result {
		return p2pmr(t, folderWith(t, map[string]string{"in": "fine\n" + line}), append([]string{"run", job, "-i", "in", "--attempts", "1"}, args...)...)
	}
	run("crash").failedWith(t, "main.go:17 with panic: far away")
	run("eat", "--memory", "64M").failedWith(t, "raise --memory")
	hung, _ := timedOut(func(timeout string) result { return run("hang", "--timeout", timeout) })
	hung.failedWith(t, "on in at byte 5, the task made no progress")
}

// Two tasks with equal shares spin on one core, the first in eight processes and the second in one.
func TestAGreedyTaskTakesNoCPUFromAnother(t *testing.T) {
	t.Parallel()
	bothWays(t, func(t *testing.T, run func(string, ...string) *exec.Cmd) {
		dir := folderWith(t, map[string]string{"in/0": "8\n", "in/1": "1\n"})
		spin := `read n; touch $HERE/$n; until [ -e $HERE/1 -a -e $HERE/8 ]; do sleep 0.05; done; ` +
			`(sleep 8; touch $HERE/enough) & core=$(taskset -cp $$ | grep -o '[0-9]*$'); for i in $(seq $n); do taskset -c $core sh -c ` +
			`'until [ -e $HERE/enough ]; do :; done; cat /proc/$$/stat; :' & done | ` +
			`awk '{ sum += $14 + $15 } END { print sum * 10 }'`
		millis := strings.Fields(resultOf(t, run(dir, "--cpus", "0.5", "--split-size", "2", "--mapper", spin)).succeeded(t))
		greedy, modest := decodeJSON[int](t, millis[0]), decodeJSON[int](t, millis[1])
		t.Logf("the greedy task had %d ms of CPU, and the modest one %d", greedy, modest)
		// What a task takes before it can be paused, and the least that it is left, outweigh all else on a busy machine.
		const unpaced = 500
		if greedy > 5*modest+unpaced {
			t.Error("that is near the eight to one that they would have with no shares")
		}
	})
}
