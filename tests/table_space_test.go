package tests

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/p2pmr/p2pmr/api/hbase/model"
	"github.com/p2pmr/p2pmr/dht/kv"
)

var tableSpace = flag.Bool("table-space", false, "run TestCellsGiveTheirSpaceBack, which writes 400 MB and waits for a sweep")

// Nothing asks for a compaction.
func TestCellsGiveTheirSpaceBack(t *testing.T) {
	if !*tableSpace {
		t.Skip("it needs -table-space")
	}
	t.Parallel()
	const rows, cells, cellBytes = 2000, 50, 1000
	ctx, c := t.Context(), startCluster(t, 1)
	tables, shards, source := c.proofTables(), c.dialShards(), rand.NewChaCha8([32]byte{})
	for _, table := range []string{"expired", "deleted", "dropped", "altered"} {
		family := proofFamily("f", 1)
		if table == "expired" {
			family.TTL = 1 // so the first sweep, a minute on, finds all expired
		}
		wantNoError(t, tables.Create(ctx, model.Schema{Name: table, Families: []model.Family{family, proofFamily("g", 1)}}, nil))
		for row := range rows {
			batch := []model.Mutation{{Row: fmt.Append(nil, row)}}
			for cell := range cells {
				value := make([]byte, cellBytes)
				_, _ = source.Read(value) // never fails
				if put := proofPut("f", fmt.Sprint(cell), model.Now, string(value)); cell%2 == 0 {
					batch[0].Changes = append(batch[0].Changes, put)
				} else {
					batch = append(batch, model.Mutation{Row: fmt.Append(nil, row, "/", cell), Changes: []model.Change{put}})
				}
			}
			_, err := tables.Mutate(ctx, table, batch...)
			wantNoError(t, err)
		}
	}
	full := spaceTaken(c.nodes[0].dir)
	var deletes []model.Mutation
	for row, err := range tables.Scan(ctx, "deleted", model.Scan{Query: model.Query{Filter: "FirstKeyOnlyFilter() AND KeyOnlyFilter()"}}) {
		wantNoError(t, err)
		deletes = append(deletes, model.Mutation{Row: row.Key, Changes: []model.Change{{Op: model.DeleteRow, Cell: model.Cell{Timestamp: model.Now}}}})
	}
	_, err := tables.Mutate(ctx, "deleted", deletes...)
	wantNoError(t, err)
	wantNoError(t, tables.Alter(ctx, "altered", func(s *model.Schema) error { s.Families = s.Families[1:]; return nil }))
	wantNoError(t, tables.Alter(ctx, "dropped", func(s *model.Schema) error { s.Disabled = true; return nil }))
	wantNoError(t, tables.Drop(ctx, "dropped"))
	for began := time.Now(); ; time.Sleep(5 * time.Second) {
		left := false
		for _, err := range kv.All(ctx, shards, kv.Range{Start: kv.Head(0, nil), End: kv.Records().End}) {
			wantNoError(t, err)
			left = true
			break
		}
		used := spaceTaken(c.nodes[0].dir)
		t.Logf("after %.0f s the node uses %d of %d MiB; cells are left: %t", time.Since(began).Seconds(), used>>20, full>>20, left)
		if !left && used < rows*cells*cellBytes { // what one of the four tables held
			return
		} else if time.Since(began) > 3*patience {
			t.Fatal("three quarters of the space have not come back")
		}
	}
}
