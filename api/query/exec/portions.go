package exec

import "github.com/p2pmr/p2pmr/api/query/vec"

const (
	// portionBytes is about the most text that a batch stands for.
	portionBytes = 4 << 20
	// weighedEvery spaces the rows that are looked at. It is prime, so as not to keep step with repeats.
	weighedEvery = 31
)

// inPortions cuts up batches whose strings are long. An operator that repeats a row only points to its strings
// again, but those after it may copy each.
func inPortions(to vec.Sink) vec.Sink {
	return func(b *vec.Batch) error {
		bytes := 0
		for _, v := range b.Columns {
			for row := 0; row < len(v.Strings); row += weighedEvery {
				bytes += len(v.Strings[row]) * min(weighedEvery, len(v.Strings)-row)
			}
		}
		return inSlices(b, b.Rows/(bytes/portionBytes+1), to)
	}
}

// forWidth cuts up batches of which that many columns are to be made.
func forWidth(columns int, to vec.Sink) vec.Sink {
	return func(b *vec.Batch) error { return inSlices(b, vec.RowsFor(columns), to) }
}

func inSlices(b *vec.Batch, rows int, to vec.Sink) error {
	if rows = max(rows, 1); rows >= b.Rows {
		return to(b)
	}
	view := &vec.Batch{}
	for _, v := range b.Columns {
		view.Columns = append(view.Columns, &vec.Vector{Type: v.Type})
	}
	for start := 0; start < b.Rows; start += rows {
		view.Slice(b, start, min(start+rows, b.Rows))
		if err := to(view); err != nil {
			return err
		}
	}
	return nil
}
