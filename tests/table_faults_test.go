package tests

import (
	"context"
	byteorder "encoding/binary"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"

	"github.com/p2pmr/p2pmr/api/hbase/model"
)

var tableFaultRounds = flag.Int("table-faults", 1, "how often TestRowsAreLinearizableUnderFaults kills, and freezes, a region's leader")

const (
	rowLoadTable   = "faults"
	rowLoadClients = 4
	rowLoadRows    = 6
)

// rowState is what a row holds: a value in three columns of two families, and a count in two.
type rowState struct {
	value string
	count int64
}

// rowCall is a read, a put, an increment, or a swap of expected for value.
type rowCall struct{ verb, row, value, expected string }

type rowAnswer struct {
	rowState
	applied, unknown bool
}

// rowLoad is clients that work on a few rows, and note what they were told. Between those rows
// they add others, so that regions split.
type rowLoad struct {
	t       *testing.T
	began   time.Time
	clients sync.WaitGroup
	stopped atomic.Bool
	writes  [rowLoadClients]atomic.Int64 // that were acknowledged

	mu      sync.Mutex
	history []porcupine.Operation
	added   []string
}

func (l *rowLoad) client(i int, tables model.Tables) {
	rng, seen := rand.New(rand.NewPCG(uint64(i), 9)), map[string]string{}
	for n := 0; !l.stopped.Load(); n++ {
		in := rowCall{verb: dicePick(rng, "read", "read", "scan", "put", "increment", "increment", "swap", "swap", "add"), row: fmt.Sprint(rng.IntN(rowLoadRows))}
		in.value, in.expected = fmt.Sprint(i, ".", n), seen[in.row]
		if in.verb == "add" {
			l.add(tables, in.row+"+"+in.value)
		} else if out := l.do(l.t.Context(), tables, in); in.verb == "read" {
			seen[in.row] = out.value
		} else if out.applied {
			l.writes[i].Add(1)
		}
		time.Sleep(5 * time.Millisecond)
	}
}

func (l *rowLoad) add(tables model.Tables, key string) {
	m := model.Mutation{Row: []byte(key), Changes: []model.Change{proofPut("a", "bulk", model.Now, strings.Repeat(".", 500))}}
	if _, err := tables.Mutate(l.t.Context(), rowLoadTable, m); err == nil {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.added = append(l.added, key)
	}
}

// do carries out a call, and adds it to the history.
func (l *rowLoad) do(ctx context.Context, tables model.Tables, in rowCall) (out rowAnswer) {
	start := time.Since(l.began)
	var err error
	switch in.verb {
	case "read":
		var rows []model.Row
		if rows, err = tables.Get(ctx, rowLoadTable, model.Query{}, []byte(in.row)); err == nil {
			out.rowState = l.stateOf(rows[0])
		}
	case "scan":
		for row, failed := range tables.Scan(ctx, rowLoadTable, model.Scan{Start: []byte(in.row), Stop: []byte(in.row + "+")}) {
			out.rowState, err = l.stateOf(row), failed
		}
	default:
		var outcomes []model.Outcome
		if outcomes, err = tables.Mutate(ctx, rowLoadTable, in.mutation()); err == nil {
			out.applied = outcomes[0].Applied
			for _, c := range outcomes[0].Cells {
				out.count = int64(byteorder.BigEndian.Uint64(c.Value))
			}
		}
	}
	end := time.Since(l.began)
	if err != nil {
		l.t.Logf("%+v after %v: %v", in, end-start, err)
		out.unknown, end = true, math.MaxInt64
	}
	if err == nil || in.verb != "read" && in.verb != "scan" {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.history = append(l.history, porcupine.Operation{Input: in, Output: out, Call: int64(start), Return: int64(end)})
	}
	return out
}

func (in rowCall) mutation() model.Mutation {
	m := model.Mutation{Row: []byte(in.row)}
	if in.verb == "increment" {
		for _, family := range []string{"a", "b"} {
			m.Changes = append(m.Changes, model.Change{Op: model.Increment, Cell: model.Cell{Family: family, Qualifier: []byte("n"), Timestamp: model.Now}, Amount: 1})
		}
		return m
	}
	m.Changes = []model.Change{proofPut("a", "x", model.Now, in.value), proofPut("a", "y", model.Now, in.value), proofPut("b", "x", model.Now, in.value)}
	if in.verb == "swap" {
		m.If = &model.Condition{Column: model.Column{Family: "b", Qualifier: []byte("x")}, Value: []byte(in.expected), Absent: in.expected == ""}
	}
	return m
}

// stateOf fails the test if the row is torn.
func (l *rowLoad) stateOf(row model.Row) rowState {
	cells := map[string]string{}
	for _, c := range row.Cells {
		cells[c.Family+string(c.Qualifier)] = string(c.Value)
	}
	if cells["ax"] != cells["ay"] || cells["ax"] != cells["bx"] || cells["an"] != cells["bn"] {
		l.t.Errorf("row %s is torn: %q", row.Key, cells)
	}
	var count [8]byte
	copy(count[:], cells["an"])
	return rowState{cells["ax"], int64(byteorder.BigEndian.Uint64(count[:]))}
}

// carriesOn waits until every client has had several more writes acknowledged.
func (l *rowLoad) carriesOn() {
	l.t.Helper()
	for i := range l.writes {
		goal := l.writes[i].Load() + 10
		eventually(l.t, "writes to carry on", func() bool { return l.writes[i].Load() >= goal })
	}
}

func (l *rowLoad) stop() {
	l.stopped.Store(true)
	l.clients.Wait()
}

// finish stops the clients, reads every row back, and checks the whole history.
func (l *rowLoad) finish(tables model.Tables) {
	t := l.t
	l.stop()
	for n := range rowLoadRows {
		eventually(t, "a row to read back", func() bool { return !l.do(t.Context(), tables, rowCall{verb: "read", row: fmt.Sprint(n)}).unknown })
	}
	stored := map[string]bool{}
	for row, err := range tables.Scan(t.Context(), rowLoadTable, model.Scan{}) {
		wantNoError(t, err)
		stored[string(row.Key)] = true
	}
	if lost := slices.DeleteFunc(slices.Clone(l.added), func(key string) bool { return stored[key] }); len(lost) > 0 {
		t.Errorf("acknowledged rows are lost: %q", lost)
	}
	if verdict := porcupine.CheckOperationsTimeout(rowModel, l.history, patience); verdict != porcupine.Ok {
		t.Errorf("the history of %d operations is not linearizable: %s", len(l.history), verdict)
	}
	// The same history must be refused once an increment has counted twice.
	doubled := slices.Clone(l.history)
	twice := doubled[slices.IndexFunc(doubled, func(op porcupine.Operation) bool {
		return op.Input.(rowCall).verb == "increment" && op.Output.(rowAnswer).applied
	})]
	if porcupine.CheckOperationsTimeout(rowModel, append(doubled, twice), patience) != porcupine.Illegal {
		t.Error("the check passes a history in which two increments give one count")
	}
}

var rowModel = porcupine.Model{
	Init:      func() any { return rowState{} },
	Partition: partitionBy(func(in rowCall) string { return in.row }),
	// A call with an unknown outcome never returned, so the checker may also place it last.
	Step: func(state, input, output any) (bool, any) {
		s, in, out := state.(rowState), input.(rowCall), output.(rowAnswer)
		switch {
		case in.verb == "read" || in.verb == "scan":
			return out.rowState == s, s
		case in.verb == "increment":
			s.count++
			return out.unknown || out.count == s.count, s
		case in.verb == "swap" && s.value != in.expected:
			return !out.applied, s
		}
		s.value = in.value
		return out.applied || out.unknown, s
	},
}

func TestRowsAreLinearizableUnderFaults(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3, "--shard-size", "8K")
	tables, l := c.proofTables(), &rowLoad{t: t, began: time.Now()}
	wantNoError(t, tables.Create(t.Context(), model.Schema{Name: rowLoadTable, Families: []model.Family{proofFamily("a", 1), proofFamily("b", 2)}}, nil))
	for i := range rowLoadClients {
		own := c.proofTables()
		l.clients.Go(func() { l.client(i, own) })
	}
	t.Cleanup(l.stop)
	var regions []model.Region
	leaderOf := func(row string) (leader int) {
		eventually(t, "a region to have a leader", func() bool {
			regions, _ = tables.Regions(t.Context(), rowLoadTable) // is tried again
			i := slices.IndexFunc(regions, func(r model.Region) bool { return len(r.End) == 0 || row < string(r.End) })
			leader = slices.IndexFunc(c.nodes, func(n *testNode) bool { return i >= 0 && n.id == regions[i].Leader })
			return leader >= 0
		})
		return leader
	}
	for round := range 2 * *tableFaultRounds {
		l.carriesOn()
		row, signal := fmt.Sprint((1+round)%rowLoadRows), []syscall.Signal{syscall.SIGKILL, syscall.SIGSTOP}[round%2]
		var splitting sync.WaitGroup
		victim := leaderOf(row)
		splitting.Go(func() { _ = tables.Split(t.Context(), rowLoadTable, fmt.Append(nil, row, "+", round)) }) // the fault may cut it short
		time.Sleep(time.Duration(round%7) * 3 * time.Millisecond)                                              // varies how far that has got
		wantNoError(t, c.nodes[victim].cmd.Process.Signal(signal))
		struck := time.Now()
		eventually(t, "the row to be served again", func() bool { return l.do(t.Context(), tables, rowCall{verb: "increment", row: row}).applied })
		t.Logf("writes were back %.2f s after their leader was %s", time.Since(struck).Seconds(), strings.Fields(signal.String())[0])
		carriedOn(t, "writes were back", time.Since(struck))
		l.carriesOn()
		if signal == syscall.SIGKILL {
			c.restart(victim)
		} else {
			wantNoError(t, c.nodes[victim].cmd.Process.Signal(syscall.SIGCONT))
		}
		splitting.Wait()
	}
	eventually(t, "the table to have split", func() bool { leaderOf("0"); return len(regions) > 2 })
	l.carriesOn()
	l.finish(c.proofTables())
	t.Logf("%d operations and %d new rows, in %d regions", len(l.history), len(l.added), len(regions))
}
