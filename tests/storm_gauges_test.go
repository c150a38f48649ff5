package tests

import (
	"context"
	"fmt"
	"io/fs"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/p2pmr/p2pmr/api"
)

const (
	// A storm ends at once when a process or a node's folder passes these, in MiB.
	stormMemoryCap, stormDiskCap = 1536, 3072
	// stormWarmUp is the shortest storm whose first third fills all caches, logs and the trash.
	stormWarmUp = 30 * time.Minute
)

// gauge is one thing that must level off. It may rise by a fifth and its slack, which is its noise.
type gauge struct {
	name  string
	slack int
}

// stormGauges holds readings, taken at the end of each calm spell.
type stormGauges struct {
	mu       sync.Mutex
	readings map[gauge][]int
}

func (g *stormGauges) add(name string, slack, value int) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.readings == nil {
		g.readings = map[gauge][]int{}
	}
	g.readings[gauge{name, slack}] = append(g.readings[gauge{name, slack}], value)
}

func (g *stormGauges) each(do func(gauge, []int)) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, key := range slices.SortedFunc(maps.Keys(g.readings), func(a, b gauge) int { return strings.Compare(a.name, b.name) }) {
		do(key, g.readings[key])
	}
}

func (g *stormGauges) latest() string {
	var words []string
	g.each(func(key gauge, readings []int) {
		words = append(words, fmt.Sprint(key.name, " ", readings[len(readings)-1]))
	})
	return strings.Join(words, ", ")
}

// levelsOff compares the medians of the last two thirds of at least three readings.
func (g gauge) levelsOff(readings []int) (medians [3]int, level bool) {
	for i := range medians {
		third := slices.Sorted(slices.Values(readings[i*len(readings)/3 : (i+1)*len(readings)/3]))
		medians[i] = third[len(third)/2]
	}
	return medians, medians[2] <= medians[1]+medians[1]/5+g.slack
}

func (s *storm) judgeGauges() {
	if *stormLength < stormWarmUp {
		s.note("a storm of less than %v is not judged on whether it levels off", stormWarmUp)
	}
	s.gauges.each(func(g gauge, readings []int) {
		if len(readings) < 3 {
			return
		}
		medians, level := g.levelsOff(readings)
		if s.note("%s: medians by third %v, at most %d", g.name, medians, slices.Max(readings)); !level && *stormLength >= stormWarmUp {
			s.violation("%s does not level off: %v", g.name, readings)
		}
	})
}

// readGauges measures the spared node, the process that holds the clients, and all folders.
func (s *storm) readGauges() {
	disk := 0
	for i, n := range s.nodes {
		memory, folder := anonymousMiB(n.cmd.Process.Pid), allocatedMiB(n.dir)+allocatedMiB(n.dir+".log")
		if disk += folder; memory > stormMemoryCap || folder > stormDiskCap {
			s.t.Fatalf("node %d has %d MiB of memory and %d MiB of disk, which is past the storm's caps", i, memory, folder)
		}
		if i == stormSpared {
			s.gauges.add("node disk MiB", 64, folder)
		}
	}
	s.gauges.add("all disks MiB", 32*len(s.nodes), disk)
	if memory := anonymousMiB(os.Getpid()); memory > stormMemoryCap {
		s.t.Fatalf("the clients have %d MiB of memory, which is past the storm's cap", memory)
	}
	for name, pid := range map[string]int{"node": s.nodes[stormSpared].cmd.Process.Pid, "clients": os.Getpid()} {
		files, _ := os.ReadDir(fmt.Sprintf("/proc/%d/fd", pid)) // the end of a node is reported elsewhere
		s.gauges.add(name+" files", 10, len(files))
		s.gauges.add(name+" memory MiB", 16, anonymousMiB(pid))
	}
	s.gauges.add("clients goroutines", 20, runtime.NumGoroutine())
	_ = s.try("scrape", func(ctx context.Context) error { // if none succeeds, that is a violation
		text, err := s.metrics(ctx, stormSpared)
		if err == nil {
			s.gauges.add("node goroutines", 20, numberAfter("go_goroutines", text))
		}
		return err
	})
}

// metrics scrapes a node.
func (c wiredCluster) metrics(ctx context.Context, node int) (string, error) {
	token, err := os.ReadFile(filepath.Join(c.nodes[node].dir, api.TokenFile))
	if err != nil {
		return "", err
	}
	code, text, err := httpGet(ctx, "http://"+c.network.address(node)+":9870/metrics", strings.TrimSpace(string(token)))
	if err == nil && code != http.StatusOK {
		err = fmt.Errorf("a scrape gives %d: %.200s", code, text)
	}
	return text, err
}

// numberAfter returns the number on the line that starts with name, or 0.
func numberAfter(name, text string) (n int) {
	if found := regexp.MustCompile(`(?m)^` + name + `\s+(\d+)`).FindStringSubmatch(text); found != nil {
		n, _ = strconv.Atoi(found[1]) // it is digits
	}
	return n
}

func anonymousMiB(pid int) int {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid)) // one that has ended has none
	return numberAfter("RssAnon:", string(status)) >> 10
}

// allocatedMiB leaves out the holes in Badger's files, and whatever vanishes meanwhile.
func allocatedMiB(path string) int {
	var sectors int64
	_ = filepath.Walk(path, func(_ string, info fs.FileInfo, err error) error {
		if err == nil {
			sectors += info.Sys().(*syscall.Stat_t).Blocks
		}
		return nil
	})
	return int(sectors >> 11)
}

func TestStormTellsALeakFromASawtooth(t *testing.T) {
	var leak, sawtooth []int
	for i := range 200 {
		leak, sawtooth = append(leak, 200+2*i), append(sawtooth, min(4*i, 200)+i%25*4)
	}
	g := gauge{slack: 20}
	if medians, level := g.levelsOff(leak); level {
		t.Errorf("a leak passes, with the medians %v", medians)
	}
	if medians, level := g.levelsOff(sawtooth); !level {
		t.Errorf("a sawtooth fails, with the medians %v", medians)
	}
}
