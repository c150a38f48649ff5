package exec

import (
	"slices"

	"github.com/p2pmr/p2pmr/api/query/exec/table"
	"github.com/p2pmr/p2pmr/api/query/expr"
	"github.com/p2pmr/p2pmr/api/query/plan"
	"github.com/p2pmr/p2pmr/api/query/types"
	"github.com/p2pmr/p2pmr/api/query/vec"
)

// prober pairs batches of left rows with a table of right ones.
type prober struct {
	*joiner
	to vec.Sink
	on *expr.Evaluator
	// onReads has the places in pairs that on reads, and read those that the sink does.
	onReads, read []int
	givesPairs    bool

	table *build
	// leftMatched is of the batch. rightMatched is nil unless the kind of join needs it.
	batch                     *vec.Batch
	leftMatched, rightMatched []bool
	finder                    table.Finder
	keys                      []*vec.Vector

	// The pairs that wait are those of lefts and rights.
	lefts, rights []int32
	// pairs has the columns of both sides. Each is the input's, or else that of own.
	pairs, out vec.Batch
	own        []*vec.Vector
	// nulls pad the rows that match nothing. They are apart from own, of which the columns that are not read must stay empty.
	nulls []*vec.Vector
	mark  *vec.Vector
	some  subset
}

func newProber(j *joiner, read []int, to vec.Sink) (_ *prober, err error) {
	columns := slices.Concat(j.Left.Columns(), j.Right.Columns())
	p := &prober{
		joiner: j, to: to, read: read, own: vec.NewBatch(plan.Types(columns)).Columns,
		givesPairs: j.is(plan.Inner, plan.LeftOuter, plan.RightOuter, plan.FullOuter, plan.Single),
		lefts:      make([]int32, 0, vec.Size), rights: make([]int32, 0, vec.Size), leftMatched: make([]bool, vec.Size),
		mark: vec.New(types.Of(types.Boolean), 0),
	}
	if p.pairs.Columns = slices.Clone(p.own); j.On != nil {
		p.onReads = reads(plan.Layout(columns), j.On)
		p.on, err = expr.Compile(j.On, plan.Layout(columns), j.Env.Env)
	}
	return p, err
}

// run joins left rows to a table. If that has only some of the right rows, matched has a bit for
// each left row from one table to the next, and last says that no other follows.
func (p *prober) run(b *build, left source, matched []uint64, last bool) error {
	p.table = b
	defer func() { p.table, p.rightMatched, p.finder = nil, nil, table.Finder{} }()
	if p.keepsLoneRight() || p.Kind == plan.RightSemi {
		p.rightMatched = make([]bool, b.rows.Len())
	}
	first := 0
	err := left(func(batch *vec.Batch) error {
		p.batch, p.leftMatched = batch, p.leftMatched[:batch.Rows]
		clear(p.leftMatched)
		for i := 0; matched != nil && i < batch.Rows; i++ {
			p.leftMatched[i] = matched[(first+i)/64]>>((first+i)%64)&1 != 0
		}
		p.keys = pick(p.keys, batch, p.left.keys)
		numbers := p.finder.Find(b.keys, p.keys, batch.Rows)
		if matched == nil && p.on == nil && b.starts == nil && b.rows.Len() > 0 && p.is(plan.LeftOuter, plan.Single) {
			return p.givePadded(numbers)
		}
		if err := p.match(numbers); err != nil {
			return err
		}
		for i := 0; matched != nil && i < batch.Rows; i++ {
			matched[(first+i)/64] |= uint64(expr.Bit(p.leftMatched[i])) << ((first + i) % 64)
		}
		if first += batch.Rows; !last {
			return nil
		}
		return p.giveLeft()
	})
	if err != nil || p.rightMatched == nil {
		return err
	}
	return b.each(func(row int32) bool { return p.rightMatched[row] == (p.Kind == plan.RightSemi) }, p.giveRight)
}

// match finds the pairs of a batch, given the number of each row's key.
func (p *prober) match(numbers []int32) error {
	b, asksOnly := p.table, p.asksOnly()
	if asksOnly && p.on == nil {
		for i, number := range numbers {
			p.leftMatched[i] = expr.Bit(p.leftMatched[i])|expr.Bit(number >= 0) != 0
		}
		return nil
	}
	if b.starts == nil {
		n, lefts, rights := 0, p.lefts[:len(numbers)], p.rights[:len(numbers)]
		for i, number := range numbers {
			lefts[n], rights[n] = int32(i), number
			n += expr.Bit(number >= 0)
		}
		p.lefts, p.rights = lefts[:n], rights[:n]
		return p.flush()
	}
	flagsOnly := !p.givesPairs && p.on == nil
	for i, number := range numbers {
		if number < 0 {
			continue
		}
		rows := b.order[b.starts[number]:b.starts[number+1]]
		if flagsOnly { // the rows of a key are matched all at once, and so only once
			for k := len(rows) - 1; k >= 0 && !p.rightMatched[rows[0]]; k-- {
				p.rightMatched[rows[k]] = true
			}
			continue
		}
		for len(rows) > 0 && (!asksOnly || !p.leftMatched[i]) {
			n := min(len(rows), vec.Size-len(p.lefts))
			for _, row := range rows[:n] {
				p.lefts, p.rights = append(p.lefts, int32(i)), append(p.rights, row)
			}
			if rows = rows[n:]; len(p.lefts) == vec.Size {
				if err := p.flush(); err != nil {
					return err
				}
			}
		}
	}
	return p.flush()
}

// gather sets some columns of pairs. If each left row is there once, its columns are passed on as they are.
func (p *prober) gather(places []int, lefts, rights []int32) {
	p.pairs.Rows = len(lefts)
	whole := slices.Equal(lefts, vec.All(p.batch.Rows))
	for _, c := range places {
		switch p.pairs.Columns[c] = p.own[c]; {
		case c >= p.left.own:
			p.table.rows.Gather(p.own[c], c-p.left.own, rights)
		case whole:
			p.pairs.Columns[c] = p.batch.Columns[c]
		default:
			p.own[c].Gather(p.batch.Columns[c], lefts)
		}
	}
}

// flush tests the pairs that wait, and takes those that pass as matches.
func (p *prober) flush() error {
	lefts, rights := p.lefts, p.rights
	if p.lefts, p.rights = lefts[:0], rights[:0]; len(lefts) > 0 && p.on != nil {
		p.gather(p.onReads, lefts, rights)
		passed, err := p.on.Select(&p.pairs)
		if err == nil {
			err = p.space.Tick()
		}
		if err != nil {
			return err
		}
		for i, pair := range passed {
			lefts[i], rights[i] = lefts[pair], rights[pair]
		}
		lefts, rights = lefts[:len(passed)], rights[:len(passed)]
	}
	if p.Kind != plan.Inner {
		for _, row := range lefts {
			if p.Kind == plan.Single && p.leftMatched[row] {
				return expr.Failf("a subquery that stands for one value gave more than one row; aggregate its rows, or use IN")
			}
			p.leftMatched[row] = true
		}
	}
	if p.rightMatched != nil {
		for _, row := range rights {
			p.rightMatched[row] = true
		}
	}
	if len(lefts) == 0 || !p.givesPairs {
		return nil
	}
	p.gather(p.read, lefts, rights)
	return p.to(&p.pairs)
}

// givePadded gives the whole batch, each row with the one right row of its number or with NULLs.
func (p *prober) givePadded(numbers []int32) error {
	rights, lone := p.rights[:len(numbers)], p.leftMatched
	for i, number := range numbers {
		rights[i], lone[i] = max(number, 0), number < 0
	}
	if p.gather(p.read, vec.All(len(numbers)), rights); slices.Contains(lone, true) {
		right, _ := slices.BinarySearch(p.read, p.left.own)
		for _, c := range p.read[right:] {
			v := p.own[c]
			for i, null := range v.NullFlags() {
				v.Nulls[i] = expr.Bit(null)|expr.Bit(lone[i]) != 0
			}
		}
	}
	return p.to(&p.pairs)
}

// giveLeft gives what follows from which rows of the batch have matched.
func (p *prober) giveLeft() error {
	b := p.batch
	if p.Kind == plan.Mark {
		p.mark.Reset(b.Rows)
		for i, matched := range p.leftMatched {
			p.mark.Ints[i] = int64(expr.Bit(matched))
		}
		return p.give(b.Rows, b.Columns[:p.left.own], []*vec.Vector{p.mark})
	} else if p.needsMatch() && p.Kind != plan.Semi {
		return nil
	}
	n, rows, wanted := 0, p.lefts[:b.Rows], p.Kind == plan.Semi
	for i, matched := range p.leftMatched {
		rows[n] = int32(i)
		n += expr.Bit(matched == wanted)
	}
	if n == 0 {
		return nil
	}
	return p.give(n, p.some.of(b, rows[:n]).Columns[:p.left.own], p.padding(p.left.own, len(p.own), n))
}

// giveRight gives right rows by themselves.
func (p *prober) giveRight(b *vec.Batch) error {
	return p.give(b.Rows, p.padding(0, p.left.own, b.Rows), b.Columns[:p.right.own])
}

// padding returns NULLs for the columns from start up to end, if the join gives those of both sides.
func (p *prober) padding(start, end, rows int) []*vec.Vector {
	if !p.givesPairs {
		return nil
	} else if p.nulls == nil {
		p.nulls = vec.NewBatch(typesOf(p.Join)).Columns
	}
	for _, v := range p.nulls[start:end] {
		v.Fill(nil, rows)
	}
	return p.nulls[start:end]
}

func (p *prober) give(rows int, left, right []*vec.Vector) error {
	p.out = vec.Batch{Rows: rows, Columns: append(append(p.out.Columns[:0], left...), right...)}
	return p.to(&p.out)
}
