package exec

import (
	"slices"

	"github.com/p2pmr/p2pmr/api/query/exec/spill"
	"github.com/p2pmr/p2pmr/api/query/expr"
	"github.com/p2pmr/p2pmr/api/query/plan"
	"github.com/p2pmr/p2pmr/api/query/types"
	"github.com/p2pmr/p2pmr/api/query/vec"
)

// side is an input of a join. Its batches have the input's own columns, and then the keys that are computed.
type side struct {
	node  plan.Node
	types []*types.Type
	own   int
	keys  []int
}

func (r *runner) sideOf(in plan.Node, keys []*expr.Expr) side {
	wide, places := r.widen(in, keys)
	return side{wide, typesOf(wide), len(in.Columns()), places}
}

// joiner decides how a join uses memory. Its prober pairs the rows.
type joiner struct {
	*runner
	*plan.Join
	left, right side
	account     *spill.Account
	prober      *prober
}

func (j *joiner) is(kinds ...plan.JoinKind) bool { return slices.Contains(kinds, j.Kind) }

// needsMatch reports whether a left row that matches nothing is of no use.
func (j *joiner) needsMatch() bool {
	return j.is(plan.Inner, plan.Semi, plan.RightOuter, plan.RightSemi, plan.RightAnti)
}

// keepsLoneRight reports whether right rows that match nothing are given.
func (j *joiner) keepsLoneRight() bool { return j.is(plan.RightOuter, plan.FullOuter, plan.RightAnti) }

// asksOnly reports whether all that counts of a left row is whether it has a match.
func (j *joiner) asksOnly() bool { return j.is(plan.Semi, plan.Anti, plan.Mark) }

// join need only fill in the columns at the places that are read.
func (r *runner) join(n *plan.Join, read []int, hints []hint, to vec.Sink) (err error) {
	to = inPortions(to)
	if n.Test != nil {
		return r.markByTest(n, hints, to)
	}
	leftKeys, rightKeys := n.KeyExprs()
	j := &joiner{runner: r, Join: n, left: r.sideOf(n.Left, leftKeys), right: r.sideOf(n.Right, rightKeys), account: r.space.Account()}
	defer j.account.Close()
	if j.prober, err = newProber(j, read, r.ticking(to)); err != nil {
		return err
	}
	var leftHints, rightHints []hint
	if j.Kind.KeepsLeft() {
		leftHints = within(hints, n.Left.Columns())
	}
	if j.is(plan.Inner, plan.RightOuter, plan.RightSemi, plan.RightAnti) {
		rightHints = within(hints, n.Right.Columns())
	}
	left := func(b *build) source {
		return func(to vec.Sink) error { return r.run(j.left.node, append(j.hintsOf(b), leftHints...), to) }
	}
	right := func(to vec.Sink) error { return r.run(j.right.node, rightHints, j.withoutNullKeys(to)) }
	if receive, ok := n.Right.(*plan.Receive); ok && receive.Everywhere && r.Share != nil && !j.keepsLoneRight() {
		b, err := j.share(receive.Exchange, right)
		if err != nil {
			return err
		} else if b != nil && j.account.Hold(b.bytes()) {
			return j.inMemory(b, left(b))
		}
	}
	return j.hash(left, right, 0)
}

// share returns the table that all tasks of the stage read, or nil if it is too large for any.
func (j *joiner) share(name int, right source) (*build, error) {
	shared, err := j.Share(name, func() (any, error) {
		b, tooLarge := newBuild(j), &stop{}
		err := right(func(batch *vec.Batch) error {
			if b.add(batch); b.bytes() > j.space.Most() || b.full() {
				return tooLarge
			}
			return nil
		})
		if err != nil {
			return (*build)(nil), tooLarge.unless(err)
		}
		b.finish()
		return b, nil
	})
	b, _ := shared.(*build)
	return b, err
}

// withoutNullKeys keeps from the table the right rows that can match nothing.
func (j *joiner) withoutNullKeys(to vec.Sink) vec.Sink {
	var some subset
	var nullable []*vec.Vector
	var kept, lone []int32
	return func(b *vec.Batch) error {
		nullable, kept, lone = nullable[:0], kept[:0], lone[:0]
		for i, place := range j.right.keys {
			if v := b.Columns[place]; len(v.Nulls) > 0 && !j.Keys[i].NullsMatch {
				nullable = append(nullable, v)
			}
		}
		if len(nullable) == 0 {
			return to(b)
		}
		for _, row := range vec.All(b.Rows) {
			if slices.ContainsFunc(nullable, func(v *vec.Vector) bool { return v.Nulls[row] }) {
				lone = append(lone, row)
			} else {
				kept = append(kept, row)
			}
		}
		if j.keepsLoneRight() {
			if err := some.give(b, lone, j.prober.giveRight); err != nil {
				return err
			}
		}
		return some.give(b, kept, to)
	}
}

func (j *joiner) hintsOf(b *build) (hints []hint) {
	for i, key := range j.Keys {
		if b != nil && j.needsMatch() && key.Left.Op == expr.Column && !key.NullsMatch && (vec.LayoutOf(key.Left.Type.Kind) <= vec.Wides || b.rows.Len() <= maxHashedHint) {
			hints = append(hints, hint{key.Left.ID, b.sets[i]})
		}
	}
	return hints
}

func (j *joiner) inMemory(b *build, left source) error {
	if b.rows.Len() == 0 && j.needsMatch() {
		return nil
	}
	return j.prober.run(b, left, nil, true)
}

// hash joins in memory if the right rows fit, and else splits both sides. left gets the table, if there is just one.
func (j *joiner) hash(left func(*build) source, right source, depth int) error {
	b := newBuild(j)
	var rights *spill.Parts
	defer func() {
		if j.account.Hold(0); rights != nil {
			rights.Close()
		}
	}()
	err := right(func(batch *vec.Batch) error {
		if rights != nil {
			return rights.Add(batch)
		}
		if b.add(batch); j.account.Hold(b.bytes()) && !b.full() {
			return nil
		}
		rights = j.space.Split(j.right.types, j.right.keys, depth)
		err := b.each(func(int32) bool { return true }, rights.Add)
		b = nil
		j.account.Hold(0)
		return err
	})
	if err != nil {
		return err
	} else if rights == nil {
		b.finish()
		return j.inMemory(b, left(b))
	}
	if err := rights.Finish(); err != nil {
		return err
	}
	return j.byParts(left(nil), rights, depth)
}

func (j *joiner) byParts(left source, rights *spill.Parts, depth int) (err error) {
	lefts := j.space.Split(j.left.types, j.left.keys, depth)
	defer lefts.Close()
	if err = left(lefts.Add); err == nil {
		err = lefts.Finish()
	}
	var all int64
	for part := range spill.Fanout {
		all += rights.Rows(part)
	}
	for part := 0; part < spill.Fanout && err == nil; part++ {
		switch {
		case lefts.Rows(part) == 0 && !j.keepsLoneRight():
		case rights.Rows(part)*8 > all*7 || depth == maxDepth: // another split would hardly help
			err = j.byBlocks(lefts.Source(part), lefts.Rows(part), rights.Source(part))
		default:
			err = j.hash(func(*build) source { return lefts.Source(part) }, rights.Source(part), depth+1)
		}
		lefts.Drop(part)
		rights.Drop(part)
	}
	return err
}

// byBlocks reads all left rows for each memory's worth of right ones, and keeps a bit for each of whether it has matched.
func (j *joiner) byBlocks(left source, leftRows int64, right source) error {
	defer j.account.Hold(0)
	b, matched := newBuild(j), make([]uint64, leftRows/64+1)
	err := right(func(batch *vec.Batch) error {
		if b.add(batch); j.account.Hold(b.bytes()) && !b.full() {
			return nil
		}
		b.finish()
		err := j.prober.run(b, left, matched, false)
		b = newBuild(j)
		return err
	})
	if err != nil {
		return err
	}
	b.finish()
	return j.prober.run(b, left, matched, true)
}
