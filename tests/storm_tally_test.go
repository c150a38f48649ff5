package tests

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
)

// stormTally counts what a storm has done.
type stormTally struct {
	violations atomic.Int64
	checked    atomic.Int64 // operations in histories that passed

	mu                           sync.Mutex
	faults, done, failed, causes counts
}

type counts map[string]int

func (c *counts) add(kind string) {
	if *c == nil {
		*c = counts{}
	}
	(*c)[kind]++
}

func (c counts) total() (sum int) {
	for _, n := range c {
		sum += n
	}
	return sum
}

func (c counts) String() string {
	var text strings.Builder
	for _, kind := range slices.Sorted(maps.Keys(c)) {
		fmt.Fprintf(&text, "%8d %s\n", c[kind], kind)
	}
	return text.String()
}

func (t *stormTally) fault(kind string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.faults.add(kind)
}

// particulars are the paths, IDs and numbers by which errors of one cause differ.
var particulars = regexp.MustCompile(`(\S*[\d/]\S*( and)? ?)+`)

func (t *stormTally) operation(kind string, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if err == nil {
		t.done.add(kind)
		return
	}
	t.failed.add(kind)
	t.causes.add(fmt.Sprintf("%.200s", particulars.ReplaceAllString(err.Error(), "_ ")))
}

// neverDone returns the kinds of operation that only failed.
func (t *stormTally) neverDone() []string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.DeleteFunc(slices.Sorted(maps.Keys(t.failed)), func(kind string) bool { return t.done[kind] > 0 })
}

func (t *stormTally) summary() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return fmt.Sprintf("%d faults, %d operations done and %d failed, %d in checked histories, %d violations",
		t.faults.total(), t.done.total(), t.failed.total(), t.checked.Load(), t.violations.Load())
}

func (t *stormTally) report() string {
	summary := t.summary()
	t.mu.Lock()
	defer t.mu.Unlock()
	return fmt.Sprintf("Faults:\n%vDone:\n%vFailed, or with an unknown outcome:\n%vWhy:\n%vTOTAL %s", t.faults, t.done, t.failed, t.causes, summary)
}
