package regions

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/p2pmr/p2pmr/api/hbase/memory"
	"github.com/p2pmr/p2pmr/api/hbase/model"
	"github.com/p2pmr/p2pmr/dht/cluster"
	"github.com/p2pmr/p2pmr/dht/cluster/clustertest"
	"github.com/p2pmr/p2pmr/dht/kv"
)

// rig is a real cluster whose clock moves, and whose sweeps run, only when a test says so.
type rig struct {
	*clustertest.Cluster
	*Client
	server *Server
	millis atomic.Int64
}

func (r *rig) now() time.Time { return time.UnixMilli(r.millis.Load()) }

func startRig(t testing.TB, nodes int, shardSize int64) *rig {
	r := &rig{}
	r.millis.Store(100_000)
	r.Cluster = clustertest.Start(t, nodes, func(_ int, n *cluster.Node) {
		s := NewServer(n, slog.New(slog.DiscardHandler))
		s.now, r.server = r.now, s
		n.Serve(s.Procedure)
	}, func(_ int, c *cluster.Config) { c.ShardSize = shardSize })
	r.Client = NewClient(r.Cluster.Client())
	return r
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (r *rig) create(t testing.TB, name string, splits ...[]byte) *table {
	t.Helper()
	must(t, r.Create(t.Context(), model.Schema{Name: name, Families: []model.Family{{Name: "f"}}}, splits))
	made, err := r.describe(t.Context(), name)
	must(t, err)
	return made
}

func (r *rig) storedKeys(t *testing.T, of *table) (n int) {
	t.Helper()
	for _, err := range kv.All(t.Context(), r.cluster, kv.Set(of.ID)) {
		must(t, err)
		n++
	}
	return n
}

func change(op model.Op, qualifier string, value []byte) model.Change {
	return model.Change{Op: op, Amount: 1, Cell: model.Cell{Family: "f", Qualifier: []byte(qualifier), Timestamp: model.Now, Value: value}}
}

func mutation(row string, changes ...model.Change) model.Mutation {
	return model.Mutation{Row: []byte(row), Changes: changes}
}

func scanAll(ctx context.Context, tables model.Tables, name string, scan model.Scan) (rows []model.Row, _ error) {
	for row, err := range tables.Scan(ctx, name, scan) {
		if err != nil {
			return nil, err
		}
		rows = append(rows, row)
	}
	return rows, nil
}

func TestOneNode(t *testing.T) {
	t.Parallel()
	r := startRig(t, 1, 16<<10)
	for name, test := range map[string]func(*testing.T, *rig){
		"AgreesWithMemory": agreesWithMemory, "WideRow": wideRowIsDeleted, "SchemaChanges": othersFollowSchema, "Limits": limitsAreRefused,
		"RepeatedRequest": copiesGetOneAnswer, "Growth": regionsSplitAsTheyGrow,
	} {
		t.Run(name, func(t *testing.T) { t.Parallel(); test(t, r) })
	}
}

type dice struct{ *rand.Rand }

func pick[T any](d dice, from ...T) T { return from[d.IntN(len(from))] }

func (d dice) key(most int) (key []byte) {
	for range d.IntN(most + 1) {
		key = append(key, pick[byte](d, 0, 1, 0xff))
	}
	return key
}

func (d dice) row() []byte { return append(d.key(2), pick[byte](d, 0, 1, 0xff)) }

func (d dice) column() model.Column {
	return model.Column{Family: pick(d, "a", "ab", "b"), Qualifier: d.key(1), WholeFamily: d.IntN(3) == 0}
}

func (d dice) families() (all []model.Family) {
	for _, name := range []string{"a", "ab", "b"} {
		if name == "a" || d.IntN(8) > 0 {
			all = append(all, model.Family{Name: name, Versions: 1 + d.IntN(3), TTL: pick(d, 5, 20, model.Forever), MinVersions: d.IntN(2)})
		}
	}
	return all
}

func (d dice) mutation(now int64) model.Mutation {
	m := model.Mutation{Row: d.row()}
	if d.IntN(8) == 0 {
		m.If = &model.Condition{Column: d.column(), Absent: d.IntN(2) == 0}
	}
	for range 1 + d.IntN(5) {
		c := d.column()
		m.Changes = append(m.Changes, model.Change{Op: model.Op(max(0, d.IntN(16)-9)), Amount: d.Int64(), Cell: model.Cell{
			Family: c.Family, Qualifier: c.Qualifier, Timestamp: pick(d, model.Now, now-1000*d.Int64N(8)),
			Value: bytes.Repeat([]byte{byte(d.Int())}, pick(d, 0, 8, 8, 3000, 9000)),
		}})
	}
	return m
}

func (d dice) query(now int64) model.Query {
	q := model.Query{Versions: d.IntN(4), Filter: pick(d, "", "", "KeyOnlyFilter()", "PageFilter(3)", "WHILE FamilyFilter(<, 'binary:b')")}
	for range max(0, d.IntN(7)-3) {
		q.Columns = append(q.Columns, d.column())
	}
	if d.IntN(4) == 0 {
		q.Times = &[2]int64{now - 9000, now - 2000}
	}
	return q
}

func sameCells(a, b []model.Cell) bool {
	return slices.EqualFunc(a, b, func(a, b model.Cell) bool {
		return compareColumns(&a, &b) == 0 && a.Timestamp == b.Timestamp && bytes.Equal(a.Value, b.Value)
	})
}

func agreesWithMemory(t *testing.T, r *rig) {
	ctx, d, twin := t.Context(), dice{rand.New(rand.NewPCG(1, 2))}, memory.New(r.now)
	both := func(step int, do func(model.Tables) ([]model.Row, error)) {
		got, err := do(r)
		want, wantErr := do(twin)
		if !bytes.Equal(kindOf(err), kindOf(wantErr)) || !slices.EqualFunc(got, want, func(a, b model.Row) bool {
			return bytes.Equal(a.Key, b.Key) && sameCells(a.Cells, b.Cells)
		}) {
			t.Fatalf("step %d: got %d rows, %v; want %d, %v", step, len(got), err, len(want), wantErr)
		}
	}
	schema := model.Schema{Name: "twin", Families: d.families()}
	both(0, func(m model.Tables) ([]model.Row, error) { return nil, m.Create(ctx, schema, [][]byte{{1, 0}}) })
	for step := range 1500 {
		now := r.millis.Add(d.Int64N(60))
		m, families := d.mutation(now), d.families()
		scan := model.Scan{Query: d.query(now), Start: d.key(2), Stop: d.key(1), Prefix: pick(d, nil, nil, d.key(1)), Reversed: d.IntN(2) == 0, Limit: pick[int64](d, 0, 0, 2)}
		kind := d.IntN(300)
		both(step, func(tables model.Tables) ([]model.Row, error) {
			switch {
			case kind < 3:
				return nil, tables.Alter(ctx, "twin", func(s *model.Schema) error { s.Families = families; return nil })
			case kind < 6:
				return nil, tables.Compact(ctx, "twin")
			case kind < 7:
				return nil, tables.Split(ctx, "twin", m.Row)
			case kind < 50:
				return tables.Get(ctx, "twin", scan.Query, m.Row, []byte{1})
			case kind < 110:
				return scanAll(ctx, tables, "twin", scan)
			}
			outcomes, err := tables.Mutate(ctx, "twin", m)
			if err != nil {
				return nil, err
			}
			rows, err := tables.Get(ctx, "twin", model.Query{Versions: 9}, m.Row)
			return append(rows, model.Row{Key: appendBool(nil, outcomes[0].Applied), Cells: outcomes[0].Cells}), err
		})
	}
}

func kindOf(err error) []byte {
	if err == nil {
		return nil
	}
	return append(encodeRefusal(err), 0)[:1]
}

func wideRowIsDeleted(t *testing.T, r *rig) {
	ctx, made := t.Context(), r.create(t, "wide")
	const columns = 6000 // more than one entry can remove
	for part := range 3 {
		m := mutation("row")
		for i := range columns / 3 {
			m.Changes = append(m.Changes, change(model.Put, fmt.Sprint(part, "-", i), []byte("old")))
		}
		_, err := r.Mutate(ctx, "wide", m, mutation(fmt.Sprint("z", part), change(model.Put, "", nil)))
		must(t, err)
	}
	must(t, r.Split(ctx, "wide", nil))
	rows, err := scanAll(ctx, r, "wide", model.Scan{Reversed: true})
	if err != nil || len(rows) != 4 || len(rows[3].Cells) != columns {
		t.Fatalf("got %d rows, %v", len(rows), err)
	}
	_, err = r.Mutate(ctx, "wide", mutation("row", change(model.Put, "new", nil), change(model.DeleteRow, "", nil), change(model.Put, "1-1", []byte("old"))))
	must(t, err)
	for range 2 {
		if rows, err := r.Get(ctx, "wide", model.Query{}, []byte("row")); err != nil || len(rows[0].Cells) != 1 {
			t.Fatalf("after the delete: %d rows, %v", len(rows), err)
		}
		must(t, r.Compact(ctx, "wide"))
	}
	if n := r.storedKeys(t, made); n != 3+2 {
		t.Errorf("%d keys are left", n)
	}
}

func othersFollowSchema(t *testing.T, r *rig) {
	ctx, old, other := t.Context(), r.create(t, "schema", []byte("m")), NewClient(r.cluster)
	put := func(want error) {
		t.Helper()
		for _, row := range []string{"a", "z"} {
			if _, err := other.Mutate(ctx, "schema", mutation(row, change(model.Put, "q", nil))); !errors.Is(err, want) {
				t.Fatalf("got %v, want %v", err, want)
			}
		}
	}
	put(nil)
	must(t, r.Truncate(ctx, "schema", true))
	if rows, err := scanAll(ctx, other, "schema", model.Scan{}); len(rows) > 0 || err != nil {
		t.Fatalf("after Truncate: %v, %v", rows, err)
	}
	if regions, err := r.Regions(ctx, "schema"); err != nil || len(regions) != 2 || string(regions[1].Start) != "m" || regions[1].End != nil {
		t.Fatalf("regions: %v, %v", regions, err)
	}
	put(nil)
	must(t, r.Alter(ctx, "schema", func(s *model.Schema) error { s.Disabled = true; return nil }))
	put(model.ErrDisabled)
	must(t, r.Drop(ctx, "schema"))
	put(model.ErrNotFound)
	before := r.storedKeys(t, old)
	must(t, r.server.tidy(ctx))
	if after := r.storedKeys(t, old); before != 2 || after != 0 {
		t.Errorf("the old table had %d keys, and has %d", before, after)
	}
}

func limitsAreRefused(t *testing.T, r *rig) {
	r.create(t, "limits")
	full, many := make([]byte, maxValue), mutation("many")
	for i := range kv.MaxWrites {
		many.Changes = append(many.Changes, change(model.Put, fmt.Sprint(i), nil))
	}
	_, err := r.Mutate(t.Context(), "limits", mutation("r", change(model.Put, string(bytes.Repeat([]byte{1}, maxNames-2)), full)))
	must(t, err)
	for i, m := range []model.Mutation{
		many, mutation(string(make([]byte, maxNames/2)), change(model.Put, "", nil)),
		mutation("r", change(model.Put, "", full), change(model.Append, "", []byte{1})),
	} {
		_, err := r.Mutate(t.Context(), "limits", m)
		if !errors.Is(err, model.ErrInvalid) || !strings.Contains(err.Error(), fmt.Sprintf("the row %.60q", m.Row)) {
			t.Errorf("mutation %d: %v", i, err)
		}
	}
}

func TestIncrementsCountOnceThroughSplitsAndDeath(t *testing.T) {
	t.Parallel()
	r, ctx := startRig(t, 3, 0), t.Context()
	r.create(t, "counts")
	var writers sync.WaitGroup
	var done atomic.Bool
	for w := range 8 {
		writers.Go(func() {
			m := mutation(fmt.Sprint(w), change(model.Increment, "n", nil))
			for n, last := uint64(2), false; !last; n += 2 {
				last = done.Load()
				outcomes, err := r.Mutate(ctx, "counts", m, m)
				if err != nil || binary.BigEndian.Uint64(outcomes[1].Cells[0].Value) != n {
					t.Errorf("increment %d: %v, %v", n, outcomes, err)
					return
				}
			}
		})
	}
	split := r.Split(ctx, "counts", []byte("4"))
	regions, err := r.Regions(ctx, "counts")
	if err = cmp.Or(split, err); err == nil {
		r.Stop(slices.IndexFunc(r.Nodes, func(n *cluster.Node) bool { return n.Self() == regions[0].Leader }))
	}
	done.Store(true)
	writers.Wait()
	must(t, err)
}
