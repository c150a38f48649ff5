package optimize

import (
	"cmp"
	"fmt"
	"slices"
	"sync"

	"github.com/p2pmr/p2pmr/api/query/exec"
	"github.com/p2pmr/p2pmr/api/query/expr"
	"github.com/p2pmr/p2pmr/api/query/plan"
	"github.com/p2pmr/p2pmr/api/query/storage"
	"github.com/p2pmr/p2pmr/api/query/storage/hbase"
	"github.com/p2pmr/p2pmr/api/query/vec"
	"github.com/p2pmr/p2pmr/blocks/fsys"
)

// parallelReads is how many folders are listed, or tables sampled, at once.
const parallelReads = 16

// inParallel calls do for each number below n. A panic comes back to the caller, whose recovery keeps a node alive.
func inParallel(n int, do func(i int)) {
	var group sync.WaitGroup
	panics := make([]any, min(n, parallelReads))
	for first := range panics {
		group.Go(func() {
			defer func() { panics[first] = recover() }()
			for i := first; i < n; i += parallelReads {
				do(i)
			}
		})
	}
	group.Wait()
	for _, r := range panics {
		if r != nil {
			panic(r)
		}
	}
}

// list finds the files of each scan. Scans of the same folder see the same files.
func (o *optimizer) list() error {
	type listing struct {
		scan  *plan.Scan
		part  *storage.Part
		files []fsys.Info
		err   error
	}
	var scans []*plan.Scan
	var listings []*listing
	byName := map[string]*listing{}
	name := func(scan *plan.Scan, part *storage.Part) string {
		return fmt.Sprint(scan.Table.Name, "\x00", part.Path, "\x00", scan.Buckets == nil, scan.Buckets)
	}
	for node := range plan.All(o.Roots...) {
		if scan, ok := node.(*plan.Scan); ok {
			scans = append(scans, scan)
			if len(scan.Parts) == 1 && fsys.IsTable(scan.Parts[0].Path) {
				scan.Parts = []storage.Part{{Path: hbase.Narrow(scan.Parts[0].Path, storage.Request{Table: scan.Table, Fields: scan.Fields, Bounds: exec.Bounds(scan)})}}
			}
			for i := range scan.Parts {
				if key := name(scan, &scan.Parts[i]); byName[key] == nil {
					byName[key] = &listing{scan: scan, part: &scan.Parts[i]}
					listings = append(listings, byName[key])
				}
			}
		}
	}
	list := func() (err error) {
		inParallel(len(listings), func(i int) {
			l := listings[i]
			l.files, l.err = storage.List(o.Env.Context, o.Options.Files, l.part, l.scan.Buckets)
		})
		for _, l := range listings {
			err = cmp.Or(err, l.err)
		}
		return err
	}
	steady := o.Steady
	if steady == nil {
		steady = func(list func() error) error { return list() }
	}
	if err := steady(list); err != nil {
		return err
	}
	for _, scan := range scans {
		for i := range scan.Parts {
			l := byName[name(scan, &scan.Parts[i])]
			o.files[scan] = append(o.files[scan], Listed{&scan.Parts[i], l.files})
		}
		o.tables[scan] = guessTable(scan, o.files[scan])
	}
	return nil
}

// pruneFiles drops the partitions and buckets of a scan that its filter rules out.
func (o *optimizer) pruneFiles(node plan.Node) plan.Node {
	scan, ok := node.(*plan.Scan)
	if !ok || scan.Filter == nil {
		return node
	}
	columns := chosen(scan.Out, func(i int) bool { return scan.Fields[i] >= len(scan.Table.Columns) })
	conds := expr.Conjuncts(scan.Filter)
	if len(columns) > 0 {
		own, rest := divide(conds, setOf(columns).covers)
		if cond := expr.AllOf(slices.Concat(own, implied(rest, setOf(columns)))); cond != nil {
			// An error is left for the rows that cause it, for there may be none.
			if parts, err := o.partsWhere(scan, columns, cond); err == nil {
				scan.Parts, scan.Filter = parts, expr.AllOf(rest)
			}
		}
	}
	if buckets := o.bucketsWhere(scan, conds); buckets != nil && scan.Buckets == nil {
		scan.Buckets = buckets
	}
	return scan
}

func (o *optimizer) partsWhere(scan *plan.Scan, columns []plan.Column, cond *expr.Expr) (kept []storage.Part, _ error) {
	test, err := expr.Compile(cond, plan.Layout(columns), o.Env)
	if err != nil {
		return nil, err
	}
	batch := vec.NewBatch(plan.Types(columns))
	for parts := range slices.Chunk(scan.Parts, vec.Size) {
		batch.Reset(len(parts))
		for c, column := range columns {
			key := scan.Fields[place(scan.Out, column.ID)] - len(scan.Table.Columns)
			for i, part := range parts {
				batch.Columns[c].Set(i, part.Values[key])
			}
		}
		rows, err := test.Select(batch)
		if err != nil {
			return nil, err
		}
		for _, row := range rows {
			kept = append(kept, parts[row])
		}
	}
	return kept, nil
}

// maxBucketKeys is the most combinations of values whose buckets are worked out.
const maxBucketKeys = 1024

// bucketsWhere returns the buckets that can hold rows which pass conds, or nil for all.
func (o *optimizer) bucketsWhere(scan *plan.Scan, conds []*expr.Expr) (buckets []int) {
	b := scan.Table.Buckets
	if b.Count == 0 {
		return nil
	}
	calls := [][]*expr.Expr{nil}
	for _, field := range b.By {
		at := slices.Index(scan.Fields, field)
		if at < 0 || !exact(scan.Out[at].Type) {
			return nil
		}
		var values []*expr.Expr
		for i := 0; i < len(conds) && values == nil; i++ {
			values = valuesOf(scan.Out[at].Ref(), conds[i])
		}
		if values == nil || len(values)*len(calls) > maxBucketKeys {
			return nil
		}
		var longer [][]*expr.Expr
		for _, args := range calls {
			for _, value := range values {
				longer = append(longer, append(slices.Clip(args), value))
			}
		}
		calls = longer
	}
	for _, args := range calls {
		bucket, ok := o.fold(plan.BucketOf(b, args...)).Value.(int64)
		if !ok {
			return nil
		}
		buckets = append(buckets, int(bucket))
	}
	slices.Sort(buckets)
	return slices.Compact(buckets)
}

// valuesOf returns the only literals that a column can equal if cond is true, or nil.
func valuesOf(column, cond *expr.Expr) (values []*expr.Expr) {
	switch {
	case cond.Is(expr.Or):
		for _, branch := range cond.Args {
			more := valuesOf(column, branch)
			if more == nil {
				return nil
			}
			values = append(values, more...)
		}
	case (cond.Is(expr.Equal) || cond.Is(expr.In)) && cond.Args[0].Equals(column):
		values = cond.Args[1:]
	case cond.Is(expr.Equal) && cond.Args[1].Equals(column):
		values = cond.Args[:1]
	}
	if !every(values, func(e *expr.Expr) bool { return isLiteral(e) && e.Type.Equal(column.Type) }) {
		return nil
	}
	return values
}
