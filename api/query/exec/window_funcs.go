package exec

import (
	"github.com/p2pmr/p2pmr/api/query/expr"
	"github.com/p2pmr/p2pmr/api/query/plan"
	"github.com/p2pmr/p2pmr/api/query/vec"
)

func counting(of func(*position) int64) windowFunc {
	return func(at *position, out *vec.Vector, i int) error {
		out.Ints[i] = of(at)
		return nil
	}
}

func fraction(of func(*position) (part, whole int64)) windowFunc {
	return func(at *position, out *vec.Vector, i int) error {
		part, whole := of(at)
		out.Floats[i] = float64(part) / float64(max(whole, 1))
		return nil
	}
}

func (s span) rows() int64 { return s.end - s.start }

// function returns what computes a call, whose arguments are at some places of the spool.
func (w *windower) function(c plan.WindowCall, args []int) (windowFunc, error) {
	switch c.Call.Func {
	case "row_number":
		return counting(func(at *position) int64 { return at.row - at.partition.start + 1 }), nil
	case "rank":
		return counting(func(at *position) int64 { return at.peers.start - at.partition.start + 1 }), nil
	case "dense_rank":
		return counting(func(at *position) int64 { return at.denseRank }), nil
	case "percent_rank":
		return fraction(func(at *position) (int64, int64) { return at.peers.start - at.partition.start, at.partition.rows() - 1 }), nil
	case "cume_dist":
		return fraction(func(at *position) (int64, int64) { return at.peers.end - at.partition.start, at.partition.rows() }), nil
	case "ntile":
		return ntile(c.Call)
	case "lag", "lead":
		return w.neighbour(c, args)
	case "first_value":
		return w.firstValue(c, args[0]), nil
	case "last_value":
		return w.lastValue(c, args[0]), nil
	}
	return w.framed(c, args)
}

// ntile gives the first tiles one row more than the others.
func ntile(call *expr.Expr) (windowFunc, error) {
	tiles, err := literalOf(call, 0, 0)
	if err == nil && tiles <= 0 {
		err = expr.Failf("ntile needs a number of tiles above 0")
	}
	return counting(func(at *position) int64 {
		row, size, larger := at.row-at.partition.start, at.partition.rows()/tiles, at.partition.rows()%tiles
		if row < larger*(size+1) {
			return row/(size+1) + 1
		}
		return (row-larger)/size + 1
	}), err
}

// values returns what reads one column of the spool.
func (w *windower) values(place int) func(row int64) (*vec.Vector, int) {
	cursor := w.spool.Cursor()
	return func(row int64) (*vec.Vector, int) {
		b, i := cursor.At(row)
		return b.Columns[place], i
	}
}

func isNull(v *vec.Vector, i int) bool { return v.IsNull(i) }

// set copies the value of a row, or gives NULL unless it is within some.
func set(out *vec.Vector, i int, value func(int64) (*vec.Vector, int), row int64, some span) {
	if row < some.start || row >= some.end {
		out.SetNull(i)
		return
	}
	v, at := value(row)
	out.Copy(i, v, at)
}

func (w *windower) neighbour(c plan.WindowCall, args []int) (windowFunc, error) {
	offset, err := literalOf(c.Call, 1, 1)
	if c.Call.Func == "lag" {
		offset = -offset
	}
	value, current, fallback := w.values(args[0]), w.values(args[0]), w.values(args[len(args)-1])
	// To pass over NULLs, seen counts the values before the current row, and passed those before row found.
	var seen, passed, found int64
	return func(at *position, out *vec.Vector, i int) error {
		row := at.row + offset
		if c.IgnoreNulls && offset != 0 {
			if at.row == at.partition.start {
				seen, passed, found = 0, 0, at.row
			}
			present := int64(expr.Bit(!isNull(current(at.row))))
			wanted := seen + offset
			if seen += present; offset > 0 {
				wanted += present - 1
			}
			for ; wanted >= 0 && found < at.partition.end && (passed < wanted || isNull(value(found))); found++ {
				passed += int64(expr.Bit(!isNull(value(found))))
			}
			if row = found; wanted < 0 {
				row = -1
			}
		}
		if len(args) > 2 && (row < at.partition.start || row >= at.partition.end) {
			set(out, i, fallback, at.row, at.partition)
		} else {
			set(out, i, value, row, at.partition)
		}
		return nil
	}, err
}

func (w *windower) firstValue(c plan.WindowCall, place int) windowFunc {
	frameOf, value := w.framer(c), w.values(place)
	var first int64
	return func(at *position, out *vec.Vector, i int) error {
		frame := frameOf(at)
		if at.row == at.partition.start || first < frame.start {
			first = frame.start
		}
		for c.IgnoreNulls && first < frame.end && isNull(value(first)) {
			first++
		}
		set(out, i, value, first, frame)
		return nil
	}
}

func (w *windower) lastValue(c plan.WindowCall, place int) windowFunc {
	frameOf, value, ahead := w.framer(c), w.values(place), w.values(place)
	var last, next int64
	return func(at *position, out *vec.Vector, i int) error {
		frame := frameOf(at)
		if at.row == at.partition.start {
			last, next = -1, at.row
		}
		for ; next < frame.end; next++ {
			if !c.IgnoreNulls || !isNull(ahead(next)) {
				last = next
			}
		}
		set(out, i, value, last, frame)
		return nil
	}
}
