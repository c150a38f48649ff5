package storage

import (
	"slices"

	"github.com/p2pmr/p2pmr/api/query/vec"
)

// sift makes the batch of those rows of the block at hand that pass all sieves.
func (r *Reader) sift(count int) error {
	rows := vec.All(count)
	clear(r.loaded)
	for i := range r.request.Sieves {
		kept, err := r.keep(i, rows)
		if r.batch.Rows = len(kept); err != nil || len(kept) == 0 {
			return err
		} else if len(kept) == len(rows) {
			continue
		}
		for c, v := range r.batch.Columns {
			if r.loaded[c] {
				v.Gather(v, kept)
			}
		}
		left := r.left[:len(kept)]
		for j, k := range kept {
			left[j] = rows[k]
		}
		rows = left
	}
	r.batch.Rows = len(rows)
	for c := range r.batch.Columns {
		if err := r.load(c, rows); err != nil {
			return err
		}
	}
	return nil
}

// keep returns the places in rows of those that pass a sieve.
func (r *Reader) keep(sieve int, rows []int32) ([]int32, error) {
	s := &r.request.Sieves[sieve]
	if kept, ok, err := r.keepByCode(s, &r.verdicts[sieve], rows); ok || err != nil {
		return kept, err
	}
	for _, c := range s.Columns {
		if err := r.load(c, rows); err != nil {
			return nil, err
		}
	}
	r.batch.Rows = len(rows)
	return s.Keep(r.batch)
}

func (r *Reader) load(c int, rows []int32) error {
	if r.loaded[c] {
		return nil
	}
	r.loaded[c] = true
	v, stored := r.batch.Columns[c], len(r.request.Table.Columns)
	switch field := r.request.Fields[c]; {
	case field == FileName:
		v.Fill(r.path, len(rows))
	case field == FileOffset:
		v.Reset(len(rows))
		for i, row := range rows {
			v.Ints[i] = r.source.Offset(row)
		}
	case field >= stored:
		v.Fill(r.part.Values[field-stored], 1)
		v.Gather(v, firstRow[:len(rows)])
	default:
		for twin := r.twins[c]; twin != c; twin = r.twins[twin] { // a source gives each column once
			if r.loaded[twin] {
				v.Gather(r.batch.Columns[twin], vec.All(len(rows)))
				return nil
			}
		}
		v.Reset(len(rows))
		return r.source.Load(field, rows, v)
	}
	return nil
}

// twinsOf links the places of equal fields in rings. A place whose field comes once leads to itself.
func twinsOf(fields []int) []int {
	twins, first := make([]int, len(fields)), map[int]int{}
	for c, field := range fields {
		if at, seen := first[field]; seen {
			twins[c], twins[at] = twins[at], c
		} else {
			twins[c], first[field] = c, c
		}
	}
	return twins
}

// firstRow repeats a vector's first value when it is gathered.
var firstRow [vec.Size]int32

// coded is a source that may hold a column as places in a dictionary.
type coded interface {
	// Codes returns a code for every row of the block, of which the given rows' count, or nil if
	// the column is not held so. The version, never 0, changes with the dictionary.
	Codes(column int, rows []int32) (codes []int32, dictionary *vec.Vector, version int, err error)
}

// verdicts are those of a sieve on each value of a dictionary.
type verdicts struct {
	version int
	// asked counts the rows that have been judged one by one under this dictionary.
	asked  int
	passes []uint8
	failed bool
	kept   []int32
}

func (r *Reader) keepByCode(s *Sieve, v *verdicts, rows []int32) (kept []int32, ok bool, err error) {
	source, ok := r.source.(coded)
	if !ok || !s.Pure || len(s.Columns) != 1 {
		return nil, false, nil
	}
	field := r.request.Fields[s.Columns[0]]
	if !r.request.Table.stores(field) {
		return nil, false, nil
	}
	codes, dictionary, version, err := source.Codes(field, rows)
	if codes == nil {
		return nil, false, err
	}
	if v.version != version {
		*v = verdicts{version: version, passes: v.passes[:0], kept: v.kept}
	}
	// A large dictionary is judged only once enough rows have come to pay for it.
	if v.asked += len(rows); len(v.passes) == 0 && !v.failed && 4*v.asked >= dictionary.Len() {
		r.judge(s, v, dictionary)
	}
	if len(v.passes) == 0 {
		return nil, false, nil
	}
	v.kept = slices.Grow(v.kept[:0], len(rows))
	kept, passes, n := v.kept[:len(rows)], v.passes, 0
	for i, row := range rows {
		kept[n] = int32(i)
		n += int(passes[codes[row]])
	}
	return kept[:n], true, nil
}

func (r *Reader) judge(s *Sieve, v *verdicts, dictionary *vec.Vector) {
	size, values := dictionary.Len(), &vec.Vector{Type: dictionary.Type}
	probe := &vec.Batch{Columns: slices.Clone(r.batch.Columns)}
	probe.Columns[s.Columns[0]] = values
	v.passes = append(v.passes, make([]uint8, size)...)
	for from := 0; from < size; from += vec.Size {
		v.kept = v.kept[:0]
		for code := from; code < min(from+vec.Size, size); code++ {
			v.kept = append(v.kept, int32(code))
		}
		values.Gather(dictionary, v.kept)
		probe.Rows = len(v.kept)
		kept, err := s.Keep(probe)
		if err != nil { // It counts only if a row that is left has the value.
			v.passes, v.failed = v.passes[:0], true
			return
		}
		for _, k := range kept {
			v.passes[from+int(k)] = 1
		}
	}
}
