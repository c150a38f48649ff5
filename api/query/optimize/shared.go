package optimize

import (
	"reflect"
	"slices"

	"github.com/p2pmr/p2pmr/api/query/expr"
	"github.com/p2pmr/p2pmr/api/query/plan"
	"github.com/p2pmr/p2pmr/api/query/storage"
)

// maxCopied is the most nodes that are made by copying shared rows into their uses.
const maxCopied = 4096

// inlineShared computes shared rows where they are used, unless sending them is cheaper or they
// might come out differently each time.
func (o *optimizer) inlineShared() {
	uses := o.uses()
	if len(uses) == 0 {
		return
	}
	inline, budget := map[*plan.Shared]bool{}, maxCopied
	o.everyNode(func(node plan.Node) plan.Node {
		use, ok := node.(*plan.Use)
		if !ok {
			return node
		}
		in, count := use.Of.In, len(uses[use.Of])
		if _, decided := inline[use.Of]; !decided {
			size := 0
			visit(in, func(plan.Node) { size += count })
			cheap := !o.Plain && size <= budget && !has(in, costly)
			if cheap {
				budget -= size
			}
			inline[use.Of] = count == 1 || cheap || len(outerReads(in)) > 0
		}
		if !inline[use.Of] {
			return use
		} else if count > 1 {
			in = plan.Copy(in, o.IDs)
		}
		return &plan.Project{Unary: over(in), Out: use.Out, Exprs: plan.Refs(in.Columns())}
	})
}

// costly reports whether a node does more than read and pass on rows. A copy of one that does not
// can have its own filters and columns pushed into its scans.
func costly(node plan.Node) bool {
	switch n := node.(type) {
	case *plan.Scan:
		return n.Table.Format.Foreign()
	case *plan.Values, *plan.Use, *plan.Filter, *plan.Project, *plan.Union:
		return unrepeatable(node)
	}
	return true
}

// shareScans makes roots that read the same text files read them once.
func (o *optimizer) shareScans() {
	if len(o.Roots) < 2 {
		return
	}
	groups := map[string][][]*plan.Node{}
	var names []string
	for i := range o.Roots {
		eachPlace(&o.Roots[i], func(at *plan.Node) {
			scan, ok := (*at).(*plan.Scan)
			if !ok || scan.Table.Format.Serde == storage.Parquet {
				return
			}
			name := scan.Table.Name
			g := slices.IndexFunc(groups[name], func(group []*plan.Node) bool { return sameFiles((*group[0]).(*plan.Scan), scan) })
			if g < 0 {
				if g = len(groups[name]); g == 0 {
					names = append(names, name)
				}
				groups[name] = append(groups[name], nil)
			}
			groups[name][g] = append(groups[name][g], at)
		})
	}
	for _, name := range names {
		for _, group := range groups[name] {
			if len(group) > 1 {
				o.scanOnce(group)
			}
		}
	}
}

func eachPlace(at *plan.Node, do func(*plan.Node)) {
	do(at)
	for _, in := range (*at).Inputs() {
		eachPlace(in, do)
	}
}

func sameFiles(a, b *plan.Scan) bool {
	return reflect.DeepEqual(a.Table, b.Table) && reflect.DeepEqual(a.Parts, b.Parts) && reflect.DeepEqual(a.Buckets, b.Buckets)
}

// scanOnce replaces scans of the same files by uses of one that gives what any of them does.
func (o *optimizer) scanOnce(group []*plan.Node) {
	first := (*group[0]).(*plan.Scan)
	all := &plan.Scan{Table: first.Table, Parts: first.Parts, Buckets: first.Buckets}
	for _, at := range group {
		scan := (*at).(*plan.Scan)
		for i, field := range scan.Fields {
			if !slices.Contains(all.Fields, field) {
				all.Fields, all.Out = append(all.Fields, field), append(all.Out, o.IDs.Like(scan.Out[i:i+1])...)
			}
		}
	}
	shared, columns := share(all)
	var either []*expr.Expr
	for _, at := range group {
		scan, use := (*at).(*plan.Scan), useOf(shared, o.IDs.Like(columns))
		var common, own []plan.Column
		for _, field := range scan.Fields {
			i := slices.Index(all.Fields, field)
			common, own = append(common, all.Out[i]), append(own, use.Out[i])
		}
		either = append(either, allOf(expr.Conjuncts(renaming(scan.Out, common).apply(scan.Filter))))
		*at = filtered(&plan.Project{Unary: over(use), Out: scan.Out, Exprs: plan.Refs(own)}, expr.Conjuncts(scan.Filter))
	}
	all.Filter = expr.AllOf(o.conditions(anyOf(either)))
}
