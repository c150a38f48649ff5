package tests

import (
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/p2pmr/p2pmr/api/hbase/memory"
	"github.com/p2pmr/p2pmr/api/hbase/model"
)

var (
	modelSeeds = flag.Uint64("table-seeds", 3, "how many streams of operations TestTablesAgreeWithTheirTwin tries")
	modelSteps = flag.Int("table-steps", 300, "how many operations each of those has")
)

// proofTables returns the cluster's tables through a new client.
func (c *testCluster) proofTables() model.Tables {
	c.t.Helper()
	return c.client().Tables()
}

// proofFamily keeps its versions for ever.
func proofFamily(name string, versions int) model.Family {
	return model.Family{Name: name, Versions: versions, TTL: model.Forever}
}

func proofPut(family, qualifier string, timestamp int64, value string) model.Change {
	return model.Change{Op: model.Put, Cell: model.Cell{Family: family, Qualifier: []byte(qualifier), Timestamp: timestamp, Value: []byte(value)}}
}

// twinRun does the same to one table of a cluster and of the twin.
type twinRun struct {
	tableDice
	t          *testing.T
	table      string
	real, twin model.Tables
	done       []string
}

// both fails unless an operation gives the same answer, or the same kind of error, on both sides.
func (r *twinRun) both(what string, do func(model.Tables) (string, error)) {
	r.t.Helper()
	got, gotErr := do(r.real)
	want, wantErr := do(r.twin)
	r.done = append(r.done, fmt.Sprintf("%d: %.700s", len(r.done), what))
	same := gotErr == nil && wantErr == nil && got == want
	for _, kind := range []error{model.ErrNotFound, model.ErrExists, model.ErrDisabled, model.ErrEnabled, model.ErrInvalid} {
		same = same || errors.Is(gotErr, kind) && errors.Is(wantErr, kind)
	}
	if !same {
		from := 0
		for from < min(len(got), len(want)) && got[from] == want[from] {
			from++
		}
		from = strings.LastIndexByte(got[:from], '\n') + 1
		r.t.Fatalf("after\n%s\nthe cluster gives (%v)\n%.900s\nand the twin (%v)\n%.900s",
			strings.Join(r.done[max(0, len(r.done)-8):], "\n"), gotErr, got[from:], wantErr, want[from:])
	}
}

func (r *twinRun) admin(what string, do func(model.Tables) error) {
	r.t.Helper()
	r.both(what, func(tables model.Tables) (string, error) {
		if err := do(tables); err != nil {
			return "", err
		}
		schema, err := tables.Describe(r.t.Context(), r.table)
		return fmt.Sprintf("%+v", schema), err
	})
}

// show hides timestamps that came from a clock, since the two sides read theirs at different times.
func (r *twinRun) show(cells []model.Cell) string {
	var text strings.Builder
	for _, c := range cells {
		when := fmt.Sprint(c.Timestamp)
		if c.Timestamp >= r.began && c.Timestamp < r.began+twinHour {
			when = "now"
		}
		fmt.Fprintf(&text, " %s:%q@%s=%q+%d", c.Family, c.Qualifier, when, strings.ReplaceAll(string(c.Value), ".", ""), len(c.Value))
	}
	return text.String() + "\n"
}

func (r *twinRun) mutate(mutations ...model.Mutation) {
	var what string
	for _, m := range mutations {
		what += fmt.Sprintf("mutate %q if %v:", m.Row, m.If)
		for _, c := range m.Changes[:min(len(m.Changes), twinChanges)] {
			what += fmt.Sprint(" op ", c.Op, strings.TrimSuffix(r.show([]model.Cell{c.Cell}), "\n"), ";")
		}
	}
	r.both(what, func(tables model.Tables) (text string, err error) {
		outcomes, err := tables.Mutate(r.t.Context(), r.table, mutations...)
		for _, o := range outcomes {
			text += fmt.Sprint(o.Applied, r.show(o.Cells))
		}
		return text, err
	})
}

func (r *twinRun) get(query model.Query, keys ...[]byte) {
	r.both(fmt.Sprintf("get %q %+v", keys, query), func(tables model.Tables) (text string, err error) {
		rows, err := tables.Get(r.t.Context(), r.table, query, keys...)
		for _, row := range rows {
			text += fmt.Sprintf("%q%s", row.Key, r.show(row.Cells))
		}
		return text, err
	})
}

func (r *twinRun) scan(scan model.Scan) {
	r.both(fmt.Sprintf("scan %+v", scan), func(tables model.Tables) (text string, _ error) {
		for row, err := range tables.Scan(r.t.Context(), r.table, scan) {
			if err != nil {
				return "", err
			}
			text += fmt.Sprintf("%q%s", row.Key, r.show(row.Cells))
		}
		return text, nil
	})
}

func (r *twinRun) everything() { r.scan(model.Scan{Query: model.Query{Versions: 9}}) }

func (r *twinRun) alter(what string, change func(*model.Schema)) {
	r.admin(what, func(tables model.Tables) error {
		return tables.Alter(r.t.Context(), r.table, func(s *model.Schema) error { change(s); return nil })
	})
}

func (r *twinRun) create() {
	families, splits := []model.Family{r.family("a"), r.family("ab"), r.family("c")}, [][]byte{r.row()}[:r.IntN(2)]
	r.admin(fmt.Sprintf("create %+v %q", families, splits), func(tables model.Tables) error {
		return tables.Create(r.t.Context(), model.Schema{Name: r.table, Families: slices.Clone(families)}, splits)
	})
}

// step is one random operation on rows.
func (r *twinRun) step() {
	switch n := r.IntN(10); {
	case n < 3:
		r.mutate(r.mutation(true))
		time.Sleep(twinChanges * time.Millisecond) // so that the next has a later timestamp on both sides
	case n < 5:
		r.mutate(diceSeveral(r.Rand, 12, func() model.Mutation { return r.mutation(false) })...)
	case n < 7:
		r.get(r.query(false), diceSeveral(r.Rand, 4, r.row)...)
	default:
		r.scan(r.scanOf())
	}
}

// upheaval is the nth of the operations on the table as a whole, which take turns.
func (r *twinRun) upheaval(n int) {
	ctx := r.t.Context()
	disable := func(disabled bool) {
		r.alter(fmt.Sprint("disabled: ", disabled), func(s *model.Schema) { s.Disabled = disabled })
	}
	drop := func() { r.admin("drop", func(tables model.Tables) error { return tables.Drop(ctx, r.table) }) }
	switch n % 12 {
	case 0, 6:
		at := r.row()
		if n%12 == 6 {
			at = nil
		}
		// The twin does not split as it grows, so only the cluster may know that a region starts here.
		if err := r.real.Split(ctx, r.table, at); !errors.Is(err, model.ErrInvalid) {
			wantNoError(r.t, err)
		}
	case 1, 2, 5, 7, 8:
		i := r.IntN(3)
		family := r.family([]string{"a", "ab", "c"}[i])
		r.alter(fmt.Sprintf("alter %+v", family), func(s *model.Schema) { s.Families[i] = family })
	case 3:
		r.admin("compact", func(tables model.Tables) error { return tables.Compact(ctx, r.table) })
	case 4:
		drop()
		disable(true)
		r.mutate(r.mutation(false))
		r.get(model.Query{}, r.row())
		r.everything()
		disable(false)
	case 9:
		r.alter("remove c", func(s *model.Schema) { s.Families = s.Families[:2] })
		r.everything()
		r.mutate(model.Mutation{Row: r.row(), Changes: []model.Change{proofPut("a", "", 1, "half"), proofPut("c", "", 1, "lost")}})
		r.alter("add c", func(s *model.Schema) { s.Families = append(s.Families[:2], proofFamily("c", 2)) })
	case 10:
		keep := r.IntN(2) == 0
		r.admin(fmt.Sprint("truncate ", keep), func(tables model.Tables) error { return tables.Truncate(ctx, r.table, keep) })
	case 11:
		disable(true)
		drop()
		r.everything()
		r.create()
	}
}

// widen gives a row more cells than a delete removes at once.
func (r *twinRun) widen() {
	m := model.Mutation{Row: r.row()}
	for n := range 1100 {
		m.Changes = append(m.Changes, proofPut(r.column().Family, fmt.Sprint("many", n), r.began-twinHour+r.Int64N(3), "x"))
	}
	r.mutate(m)
	for range 6 {
		next := r.mutation(false)
		next.Row, next.Changes[0].Op = m.Row, dicePick(r.Rand, next.Changes[0].Op, model.DeleteFamily, model.DeleteRow)
		r.mutate(next)
		r.get(model.Query{Versions: 9}, m.Row)
	}
}

// grow writes until the table has split by itself, and checks that its regions tile it.
func (r *twinRun) grow() {
	regions := func() []model.Region {
		all, err := r.real.Regions(r.t.Context(), r.table)
		wantNoError(r.t, err)
		for i, region := range all {
			if string(region.End) != string(all[(i+1)%len(all)].Start) || len(all[0].Start) > 0 {
				r.t.Fatalf("the regions do not tile the table: %+v", all)
			}
		}
		return all
	}
	before, n := len(regions()), 0
	eventually(r.t, "the table to split as it grows", func() bool {
		if n++; n < 40 {
			r.mutate(model.Mutation{Row: r.row(), Changes: []model.Change{proofPut("a", fmt.Sprint("wide", n), r.began+2*twinHour, strings.Repeat(".", twinRegionSize/8))}})
		}
		r.step()
		return len(regions()) > before
	})
}

func TestTablesAgreeWithTheirTwin(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3, "--shard-size", fmt.Sprint(twinRegionSize/4))
	for seed := range *modelSeeds {
		tables := c.proofTables()
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			t.Parallel()
			r := &twinRun{tableDice: tableDice{rand.New(rand.NewPCG(seed, 9)), time.Now().UnixMilli()}, t: t, table: fmt.Sprint("t", seed), real: tables, twin: memory.New(time.Now)}
			r.create()
			for n := range 13 {
				if n == 7 {
					r.widen()
				}
				for range *modelSteps / 13 {
					r.step()
				}
				if n == 2 {
					r.grow()
				}
				r.everything()
				r.upheaval(n)
				r.everything()
			}
		})
	}
}
