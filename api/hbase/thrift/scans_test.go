package thrift

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/p2pmr/p2pmr/api/hbase/model"
	"github.com/p2pmr/p2pmr/api/thriftrpc"
)

func (c client) open(method string, args ...any) int32 {
	c.t.Helper()
	result := c.ask(method, append([]any{"t"}, args...)...)
	id, ok := result[0].(int32)
	if !ok {
		c.t.Fatalf("%s gave %v", method, result)
	}
	return id
}

func TestEachWayToOpenAScanner(t *testing.T) {
	c := serve(t, newTables(t), DefaultLimits)
	for i, row := range []string{"a", "b", "bb", "c"} {
		c.write(row, int64(i), put("f:x", row), put("g:y", ""))
	}
	f, b, bb, last := []string{"f"}, "b/{f:x=b/1}", "bb/{f:x=bb/2}", "c/{f:x=c/3}"
	want := func(id int32, rows ...string) {
		t.Helper()
		c.want(fmt.Sprint(rows[:1]), "scannerGet", id)
		c.another().want(fmt.Sprint(rows[1:]), "scannerGetList", id, int32(9))
		c.want("[]", "scannerGet", id)
		c.want("", "scannerClose", id)
		c.throws(illegalArgument, "no scanner", "scannerGet", id)
		c.throws(illegalArgument, "no scanner", "scannerClose", id)
	}
	want(c.open("scannerOpen", "b", f), b, bb, last)
	want(c.open("scannerOpenTs", "b", f, int64(3)), b, bb)
	want(c.open("scannerOpenWithStop", "b", "c", f), b, bb)
	want(c.open("scannerOpenWithStopTs", "b", "c", f, int64(2)), b)
	want(c.open("scannerOpenWithPrefix", "b", f), b, bb)
	want(c.open("scannerOpenWithScan", fields{1: "c", 2: "a", 3: int64(3), 4: f, 9: true}), bb, b)
	want(c.open("scannerOpenWithScan", fields{6: "PrefixFilter('c')", 8: true}), "c/[f:x/c/3 g:y//3]")
	want(c.open("scannerOpenWithScan", fields{1: "c", 7: int32(1)}), last, "c/{g:y=/3}")
	c.throws(ioError, "Wrong", "scannerOpenWithScan", "t", fields{6: "Wrong()"})
	c.throws(ioError, "no such", "scannerOpen", "missing")
	c.throws(ioError, "over the limit", "scannerOpen", "t", strings.Repeat("k", maxScan+1))
	if open := c.server.Stats().Scanners; open != 0 {
		t.Errorf("%d scanners are left", open)
	}
}

func TestPiecesAddUpToTheScan(t *testing.T) {
	for seed := range uint64(60) {
		rng, tables, limits := rand.New(rand.NewPCG(seed, 0)), newTables(t), DefaultLimits
		limits.Reply = 1 + rng.Int64N(20*cellOverhead)
		limits.Kept = rng.Int64N(8 * cellOverhead)
		filter := []string{"", "PageFilter(4)", "WHILE QualifierFilter(!=, 'binary:7')"}[seed%3]
		c, batch, reversed := serve(t, tables, limits), rng.Int32N(4), seed%2 == 0
		for i := range 60 {
			c.write(fmt.Sprint(rng.IntN(15)), 1, put(fmt.Sprint("f:", i), "v"))
		}
		var want, got []string
		for row, err := range tables.Scan(t.Context(), "t", model.Scan{Query: model.Query{Filter: filter}, Reversed: reversed}) {
			if err != nil {
				t.Fatal(err)
			}
			for _, cell := range row.Cells {
				want = append(want, fmt.Sprintf("%s f:%s", row.Key, cell.Qualifier))
			}
		}
		for id := c.open("scannerOpenWithScan", fields{6: filter, 7: batch, 8: true, 9: reversed}); ; {
			most, before := 1+rng.Int32N(9), len(got)
			results := each[fields](c.ask("scannerGetList", id, most), 0)
			for _, result := range results {
				columns := each[fields](result, 3)
				if batch > 0 && len(columns) > int(batch) {
					t.Fatalf("seed %d: %d cells in a batch of %d", seed, len(columns), batch)
				}
				for _, column := range columns {
					got = append(got, result.Text(1)+" "+column.Text(1))
				}
			}
			if len(results) > int(most) || len(results) > 1 && (len(got)-before)*cellOverhead > int(limits.Reply) {
				t.Fatalf("seed %d: a reply has %d results and %d cells", seed, len(results), len(got)-before)
			} else if kept := c.server.kept.Load(); kept > limits.Kept || kept != 0 && len(results) == 0 {
				t.Fatalf("seed %d: the scanner keeps %d bytes", seed, kept)
			} else if len(results) == 0 {
				break
			}
		}
		if filter == "" && len(want) != 60 || !slices.Equal(got, want) {
			t.Fatalf("seed %d: got %v, want %v", seed, got, want)
		}
	}
}

// failing is tables whose scans fail after so many rows in all.
type failing struct {
	model.Tables
	rows *atomic.Int64
}

func (f failing) Scan(ctx context.Context, table string, scan model.Scan) iter.Seq2[model.Row, error] {
	return func(yield func(model.Row, error) bool) {
		for row, err := range f.Tables.Scan(ctx, table, scan) {
			if f.rows.Add(-1) < 0 {
				row, err = model.Row{}, errors.New("no leader")
			}
			if !yield(row, err) || err != nil {
				return
			}
		}
	}
}

func TestAScannerGoesOnAfterAFailure(t *testing.T) {
	tables := failing{newTables(t), new(atomic.Int64)}
	c := serve(t, tables, DefaultLimits)
	for _, row := range []string{"a", "b", "c"} {
		c.write(row, 1, put("f:", ""))
	}
	id := c.open("scannerOpen")
	tables.rows.Store(2)
	c.want("[a/{f:=/1} b/{f:=/1}]", "scannerGetList", id, int32(9))
	c.throws(ioError, "no leader", "scannerGet", id)
	tables.rows.Store(9)
	c.want("[c/{f:=/1}]", "scannerGetList", id, int32(9))
}

func TestLimits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := serve(t, newTables(t), Limits{Connections: 2, Scanners: 2, Request: 1 << 20, Receiving: 4 << 20, Reply: 1000, ConnectionIdle: time.Hour, ScannerIdle: time.Minute})
		c.write("r", 1, put("f:a", strings.Repeat("v", 500)))
		c.throws(ioError, "over the limit", "getRows", "t", []string{"r", "r"})

		other := c.another()
		if _, err := c.another().Read(make([]byte, 1)); !errors.Is(err, io.EOF) {
			t.Errorf("a connection too many got %v", err)
		}
		used, orphan := c.open("scannerOpen", "s"), other.open("scannerOpen")
		c.throws(ioError, "its limit", "scannerOpen", "t")
		_ = other.Close() // a pipe's cannot fail
		synctest.Wait()
		idle := c.open("scannerOpen")
		c.throws(illegalArgument, "no scanner", "scannerGet", orphan)

		for range 2 {
			time.Sleep(40 * time.Second)
			c.want("[]", "scannerGet", used)
		}
		c.throws(illegalArgument, "not used for 1m", "scannerGet", idle)
		time.Sleep(2 * time.Hour)
		if stats := c.server.Stats(); stats.Connections+stats.Scanners != 0 || stats.Failures != 4 {
			t.Errorf("after two hours: %+v", stats)
		}
	})
}

func TestClientsThatDoNotReadShareOneLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		limits := DefaultLimits
		limits.Replies = 3 * smallReply
		c := serve(t, newTables(t), limits)
		c.write("a", 1, put("f:a", strings.Repeat("v", 2*smallReply)))
		c.write("b", 1, put("f:a", "small"))
		slow := c.another()
		_, _ = thriftrpc.Ask(t.Context(), struct { // fails for want of an answer
			io.Reader
			io.Writer
		}{strings.NewReader(""), slow}, "getRow", numbered("t", "a"))
		synctest.Wait()
		c.throws(ioError, "try again", "getRow", "t", "a")
		c.want("[small/1]", "get", "t", "b", "f:a")
		if results := each[fields](c.ask("scannerGetList", c.open("scannerOpen"), int32(2)), 0); len(results) != 1 {
			t.Errorf("a scanner gave %d results", len(results))
		}
		_ = slow.Close() // a pipe's cannot fail
		synctest.Wait()
		if results := each[fields](c.ask("getRows", "t", []string{"a", "b"}), 0); len(results) != 2 {
			t.Errorf("once the slow client had gone, a get gave %d results", len(results))
		}
	})
}
