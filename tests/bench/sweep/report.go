package main

import (
	"fmt"
	"strings"
	"time"
)

const (
	// Less than noticeable is never flagged: a node's CPU comes in ticks of 10 ms, and has its background work in it.
	noticeable = 300 * time.Millisecond
	// Ten times the input may cost mostGrowth times the CPU, and one interface mostGap times that of another.
	mostGrowth, mostGap = 16, 4
)

func (c cost) cpu() time.Duration { return c.client + c.nodes }

func (c cost) String() string {
	if c.wall == 0 {
		return "FAILED"
	}
	return fmt.Sprintf("%d (%d+%d)", c.wall.Milliseconds(), c.client.Milliseconds(), c.nodes.Milliseconds())
}

// report prints a row for each way of w.
func report(w workload, costs [][3]cost) {
	for i, c := range costs {
		var flags []string
		if usual, large := c[1], c[2]; large.cpu() > noticeable {
			if usual.wall > 0 && large.cpu() > mostGrowth*usual.cpu() {
				flags = append(flags, fmt.Sprint("grows ", int(large.cpu()/usual.cpu()), " times"))
			}
			if best := cheapest(costs); large.cpu() > mostGap*costs[best][2].cpu() {
				flags = append(flags, fmt.Sprint(int(large.cpu()/costs[best][2].cpu()), " times ", w.ways[best].via))
			}
		}
		for _, size := range c {
			if size.wall > 2*size.cpu()+noticeable {
				flags = append(flags, "waits")
				break
			}
		}
		fmt.Printf("| %s | %d | %s | %v | %v | %v | %d | %s |\n", w.name, w.usual, w.ways[i].via, c[0], c[1], c[2], c[2].memory>>20, strings.Join(flags, ", "))
	}
}

// cheapest returns the way that used least CPU at the largest size, of those that did not fail.
func cheapest(costs [][3]cost) (best int) {
	for i, c := range costs {
		if c[2].cpu() > 0 && (costs[best][2].cpu() == 0 || c[2].cpu() < costs[best][2].cpu()) {
			best = i
		}
	}
	return best
}
