// Package figure carries named results from a run to the table that compares cluster sizes.
package figure

import (
	"fmt"
	"slices"
	"strings"
)

// mark starts a printed figure, and parts its name from its value.
const mark = "=\t"

// Figure is one cell of a table.
type Figure struct{ Name, Value string }

// New formats a value.
func New(name, format string, args ...any) Figure { return Figure{name, fmt.Sprintf(format, args...)} }

// Print writes a figure as Parse reads it.
func Print(name, format string, args ...any) {
	fmt.Println(mark + name + mark + fmt.Sprintf(format, args...))
}

// Parse finds the printed figures in a program's output.
func Parse(output string) (figures []Figure) {
	for line := range strings.Lines(output) {
		if parts := strings.Split(strings.TrimSuffix(line, "\n"), mark); len(parts) == 3 {
			figures = append(figures, Figure{parts[1], parts[2]})
		}
	}
	return figures
}

// Spread returns the median, the largest and the sum of values, of which there is at least one.
func Spread(values []float64) (median, most, sum float64) {
	for _, v := range values {
		sum += v
	}
	sorted := slices.Sorted(slices.Values(values))
	return sorted[len(sorted)/2], sorted[len(sorted)-1], sum
}

// Moves compares the bytes of blocks on each node before and after a join, whose node is the last of after.
// It returns what that node got, as a multiple of an even share, and what the others have gained.
func Moves(before, after []float64) (shares, gained float64) {
	for i, was := range before {
		gained += max(0, after[i]-was)
	}
	_, _, total := Spread(after)
	return after[len(before)] * float64(len(after)) / total, gained
}
