package tests

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/p2pmr/p2pmr/api/hbase/model"
)

// stormRegions are the first letters of rows. Each starts a region.
var stormRegions = []string{"a", "b", "c"}

var errRowUnanswered = errors.New("a call on a row failed, as logged")

func deleteRow(ctx context.Context, tables model.Tables, row string) error {
	_, err := tables.Mutate(ctx, rowLoadTable, model.Mutation{Row: []byte(row), Changes: []model.Change{{Op: model.DeleteRow, Cell: model.Cell{Timestamp: model.Now}}}})
	return err
}

func (s *storm) tableWindow(name string, clients []model.Tables) {
	l := &rowLoad{t: s.t, began: s.began}
	seen := make([]map[string]string, len(clients))
	for i := range seen {
		seen[i] = map[string]string{}
	}
	call := func(i int, in rowCall) func(context.Context) error {
		return func(ctx context.Context) error {
			out := l.do(ctx, clients[i], in)
			if out.unknown {
				return errRowUnanswered
			}
			if in.verb == "read" || in.verb == "scan" {
				seen[i][in.row] = out.value
			}
			return nil
		}
	}
	s.window(len(clients), 150*time.Millisecond, func(i int, rng *rand.Rand, unique string) {
		verb, row := dicePick(rng, "read", "read", "scan", "put", "increment", "swap"), dicePick(rng, stormRegions...)+name
		_ = s.try("tables: "+verb, call(i, rowCall{verb, row, unique, seen[i][row]})) // the history has the outcome
	})
	for _, region := range stormRegions {
		s.insist("tables: read", call(0, rowCall{verb: "read", row: region + name}))
		s.insist("tables: delete", func(ctx context.Context) error { return deleteRow(ctx, clients[0], region+name) })
	}
	s.judge(name, rowModel, l.history)
}

func (s *storm) tableClients() []func() {
	clients := []model.Tables{s.proofTables(), s.proofTables(), s.proofTables()}
	tables, schema := clients[0], model.Schema{Name: rowLoadTable, Families: []model.Family{proofFamily("a", 1), proofFamily("b", 2)}}
	wantNoError(s.t, tables.Create(s.t.Context(), schema, [][]byte{[]byte(stormRegions[1]), []byte(stormRegions[2])}))
	rowOf := func(name string) string {
		return fmt.Sprint(stormRegions[int(name[len(name)-1])%len(stormRegions)], "kept", name)
	}
	kept := keeper{
		kind: "kept row", largest: 16 << 10,
		write: func(ctx context.Context, name string, data []byte) error {
			_, err := tables.Mutate(ctx, rowLoadTable, model.Mutation{Row: []byte(rowOf(name)), Changes: []model.Change{proofPut("a", "kept", model.Now, string(data))}})
			return err
		},
		read: func(ctx context.Context, name string) ([]byte, error) {
			rows, err := tables.Get(ctx, rowLoadTable, model.Query{}, []byte(rowOf(name)))
			if err != nil || len(rows[0].Cells) == 0 {
				return nil, err
			}
			return rows[0].Cells[0].Value, nil
		},
		remove: func(ctx context.Context, name string) error { return deleteRow(ctx, tables, rowOf(name)) },
	}
	return []func(){func() { s.keep(kept) }, s.repeatedly("rows", func(name string) { s.tableWindow(name, clients) })}
}
