package expr

import (
	"github.com/p2pmr/p2pmr/api/query/vec"
)

// filter returns those of rows that pass, in its own memory or as rows itself.
type filter func(b *vec.Batch, rows []int32) ([]int32, error)

// Bit returns 1 for true and 0 for false, without a branch.
func Bit(b bool) int {
	if b {
		return 1
	}
	return 0
}

// room returns a list of n rows, reusing its memory.
func room(list *[]int32, n int) []int32 {
	*list = vec.Sized(*list, n)
	return *list
}

func selectorOf(e *Expr, want bool) (Selector, int) {
	if f := Find(e.Func); f != nil && f.Select != nil {
		if selector, reads := f.Select(e, want); selector != nil {
			return selector, reads
		}
	}
	return nil, len(e.Args)
}

// KernelOf returns the kernel that is true where a selector passes, and false elsewhere. It leaves out's NULLs alone.
func KernelOf(selector Selector) Kernel {
	var list []int32
	selector = passNulls(selector)
	return func(args []*vec.Vector, out *vec.Vector) error {
		n := len(out.Ints)
		clear(out.Ints)
		for _, row := range selector(args, vec.All(n), room(&list, n)) {
			out.Ints[row] = 1
		}
		return nil
	}
}

// passNulls keeps from a selector the rows in which an argument is NULL.
func passNulls(selector Selector) Selector {
	return func(args []*vec.Vector, rows, to []int32) []int32 {
		for _, arg := range args {
			rows = byNull(arg, false, rows, to)
		}
		return selector(args, rows, to)
	}
}

func byNull(v *vec.Vector, want bool, rows, to []int32) []int32 {
	nulls, n := v.Nulls, 0
	if len(nulls) == 0 && !want {
		return rows
	} else if len(nulls) == 0 {
		return to[:0]
	}
	for _, row := range rows {
		to[n] = row
		n += Bit(nulls[row] == want)
	}
	return to[:n]
}

func truth(want bool) Selector {
	return passNulls(func(args []*vec.Vector, rows, to []int32) []int32 {
		values, n := args[0].Ints, 0
		for _, row := range rows {
			to[n] = row
			n += Bit((values[row] != 0) == want)
		}
		return to[:n]
	})
}

// filter passes the rows in which a condition is want, and so never those in which it is NULL.
func (c *compiler) filter(e *Expr, want bool) (filter, error) {
	switch {
	case e.Is(Not):
		return c.filter(e.Args[0], !want)
	case e.Is(And), e.Is(Or):
		var parts []filter
		for _, arg := range fuseRanges(e) {
			part, err := c.filter(arg, want)
			if err != nil {
				return nil, err
			}
			parts = append(parts, part)
		}
		if e.Is(And) != want {
			return anyOf(parts), nil
		}
		return allOf(parts), nil
	case e.Is(IsNull), e.Is(IsNotNull):
		return c.selecting(e.Args, func(args []*vec.Vector, rows, to []int32) []int32 {
			return byNull(args[0], e.Is(IsNull) == want, rows, to)
		})
	}
	if selector, reads := selectorOf(e, want); selector != nil {
		return c.selecting(e.Args[:reads], passNulls(selector))
	}
	return c.selecting([]*Expr{e}, truth(want))
}

// fuseRanges returns the arguments of e, with Between for the two bounds of a column that an AND has in a row.
func fuseRanges(e *Expr) (args []*Expr) {
	bound := func(e *Expr, name string) bool {
		return e.Is(name) && e.Args[0].Op == Column && e.Args[1].Op == Literal
	}
	for i, arg := range e.Args {
		if e.Is(And) && i > 0 && bound(e.Args[i-1], GreaterEqual) && bound(arg, LessEqual) && e.Args[i-1].Args[0].Equals(arg.Args[0]) {
			args[len(args)-1] = NewCall(Between, e.Type, arg.Args[0], e.Args[i-1].Args[1], arg.Args[1])
		} else {
			args = append(args, arg)
		}
	}
	return args
}

// selecting gives a selector the batch's own columns if it can, and otherwise what is computed for the rows.
func (c *compiler) selecting(args []*Expr, selector Selector) (filter, error) {
	places := make([]int, len(args))
	for i, arg := range args {
		for arg.relabels() {
			arg = arg.Args[0]
		}
		var err error
		if arg.Op != Column {
			s, err := c.scope(args...)
			return s.filter(selector), err
		} else if places[i], err = c.place(arg); err != nil {
			return nil, err
		}
	}
	var list []int32
	columns := make([]*vec.Vector, len(args))
	return func(b *vec.Batch, rows []int32) ([]int32, error) {
		for i, place := range places {
			columns[i] = b.Columns[place]
		}
		return selector(columns, rows, room(&list, len(rows))), nil
	}, nil
}

func (s *scope) filter(selector Selector) filter {
	var list []int32
	return func(b *vec.Batch, rows []int32) ([]int32, error) {
		args, err := s.eval(b, rows)
		if err != nil {
			return nil, err
		}
		passed := selector(args, vec.All(len(rows)), room(&list, len(rows)))
		if len(rows) == b.Rows {
			return passed, nil
		}
		for i, place := range passed {
			list[i] = rows[place]
		}
		return list[:len(passed)], nil
	}
}

func allOf(parts []filter) filter {
	return func(b *vec.Batch, rows []int32) (_ []int32, err error) {
		for i := 0; i < len(parts) && len(rows) > 0 && err == nil; i++ {
			rows, err = parts[i](b, rows)
		}
		return rows, err
	}
}

// anyOf tries each part on the rows that none before it has passed.
func anyOf(parts []filter) filter {
	var failed, list []int32
	return func(b *vec.Batch, rows []int32) ([]int32, error) {
		left := rows
		for i := 0; i < len(parts) && len(left) > 0; i++ {
			passed, err := parts[i](b, left)
			if err != nil {
				return nil, err
			}
			left = without(left, passed, room(&failed, len(rows)))
		}
		return without(rows, left, room(&list, len(rows))), nil
	}
}

// without returns the rows that are not among some, which are a part of them. to may be the same memory as rows.
func without(rows, some, to []int32) []int32 {
	if len(some) == 0 {
		return rows
	}
	var gone [vec.Size]bool
	for _, row := range some {
		gone[row] = true
	}
	n := 0
	for _, row := range rows {
		to[n] = row
		n += Bit(!gone[row])
	}
	return to[:n]
}
