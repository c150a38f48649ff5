package exec

import (
	"math"
	"math/bits"
	"slices"

	"github.com/p2pmr/p2pmr/api/query/exec/table"
	"github.com/p2pmr/p2pmr/api/query/expr"
	"github.com/p2pmr/p2pmr/api/query/plan"
	"github.com/p2pmr/p2pmr/api/query/storage"
	"github.com/p2pmr/p2pmr/api/query/types"
	"github.com/p2pmr/p2pmr/api/query/vec"
	"github.com/p2pmr/p2pmr/api/query/vec/keys"
)

// hint says that a join further up has no use for rows whose value in a column is not in a set.
type hint struct {
	id int
	// set is made only if the hint gets to a scan.
	set func() *keySet
}

// renamed returns the hints on columns that exprs only pass on, for the input of those.
func renamed(hints []hint, out []plan.Column, exprs []*expr.Expr) (below []hint) {
	if len(hints) == 0 || slices.ContainsFunc(exprs, expr.Volatile) {
		return nil
	}
	for _, h := range hints {
		if at := slices.Index(plan.Layout(out), h.id); at >= 0 && exprs[at].Op == expr.Column {
			below = append(below, hint{exprs[at].ID, h.set})
		}
	}
	return below
}

// within returns the hints on some columns.
func within(hints []hint, columns []plan.Column) []hint {
	return renamed(hints, columns, plan.Refs(columns))
}

const (
	// An exact bitmap may have bitsPerKey bits for each key, or else cachedBits.
	bitsPerKey = 64
	cachedBits = 8 << 20
	// maxHashedHint is the most strings or the like that are hashed once more, for a set that may reject nothing.
	maxHashedHint = 256 << 10
	// bloomSeed is fixed, so that each attempt at a task sees the same batches.
	bloomSeed = 0xb100
	// A sieve that passes over 7/8 of trialRows rests for restRows.
	trialRows = 8 << 10
	restRows  = 32 * trialRows
)

// keySet has all values of a join's key, and unless it is exact a few more. It is only read.
type keySet struct {
	least, most types.Value
	// words is a bitmap of the integers from base on if exact, and else a Bloom filter with each key's bits in one word.
	words []uint64
	exact bool
	base  int64
	span  uint64
	keys  int
}

func newKeySet(rows *table.Rows, column int, t *types.Type, budget int64) *keySet {
	s, v := &keySet{keys: rows.Len()}, vec.New(t, 0)
	least, most, narrow := int64(math.MaxInt64), int64(math.MinInt64), v.Layout() <= vec.Wides
	for numbers := range rows.Numbers {
		if !narrow {
			break
		}
		rows.Gather(v, column, numbers)
		least, most, narrow = min(least, slices.Min(v.Ints)), max(most, slices.Max(v.Ints)), len(v.High) == 0
	}
	if narrow {
		ends := &vec.Vector{Type: t, Ints: []int64{least, most}}
		s.least, s.most, s.base, s.span = ends.Value(0), ends.Value(1), least, uint64(most-least)
		s.exact = s.span < uint64(max(bitsPerKey*int64(s.keys), min(cachedBits, budget/8)))
	}
	if s.exact {
		s.words = make([]uint64, s.span/64+1)
	} else {
		s.words = make([]uint64, 1<<bits.Len(uint(s.keys/6)))
	}
	hashes := make([]uint64, min(s.keys, vec.Size))
	for numbers := range rows.Numbers {
		if rows.Gather(v, column, numbers); s.exact {
			for _, n := range v.Ints {
				s.words[uint64(n-least)/64] |= 1 << (uint64(n-least) % 64)
			}
			continue
		}
		keys.Hash(hashes[:len(numbers)], []*vec.Vector{v}, bloomSeed)
		for _, hash := range hashes[:len(numbers)] {
			s.words[hash>>32&uint64(len(s.words)-1)] |= bloomBits(hash)
		}
	}
	return s
}

func bloomBits(hash uint64) uint64 {
	return 1<<(hash%64) | 1<<(hash>>6%64) | 1<<(hash>>12%64) | 1<<(hash>>18%64)
}

// density guesses the share of rows that pass.
func (s *keySet) density() float64 {
	if s.least == nil {
		return 0.5
	}
	return float64(s.keys) / (float64(s.span) + 1)
}

// sieve may pass rows that are not in the set, NULLs among them: the join looks again.
func (s *keySet) sieve(column int) storage.Sieve {
	kept, hashes := make([]int32, vec.Size), make([]uint64, vec.Size*expr.Bit(!s.exact))
	var tried, passed, resting int
	return storage.Sieve{Columns: []int{column}, Keep: func(b *vec.Batch) ([]int32, error) {
		if resting > 0 {
			resting -= b.Rows
			return vec.All(b.Rows), nil
		}
		n, words, base := 0, s.words, s.base
		if s.exact {
			for i, value := range b.Columns[column].Ints[:b.Rows] {
				if at := uint64(value - base); at/64 < uint64(len(words)) {
					kept[n] = int32(i)
					n += int(words[at/64] >> (at % 64) & 1)
				}
			}
		} else {
			keys.Hash(hashes[:b.Rows], b.Columns[column:column+1], bloomSeed)
			for i, hash := range hashes[:b.Rows] {
				kept[n] = int32(i)
				n += expr.Bit(bloomBits(hash)&^words[hash>>32&uint64(len(words)-1)] == 0)
			}
		}
		if tried, passed = tried+b.Rows, passed+n; tried >= trialRows {
			tried, passed, resting = 0, 0, restRows*expr.Bit(passed*8 > tried*7)
		}
		return kept[:n], nil
	}}
}
