package hiveserver

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/p2pmr/p2pmr/api/query/types"
	"github.com/p2pmr/p2pmr/api/query/vec"
	"github.com/p2pmr/p2pmr/api/thriftrpc"
)

func usual(*Limits) {}

// wantClosed returns what the server said last.
func (u *user) wantClosed() string {
	u.t.Helper()
	said, err := io.ReadAll(u)
	if errors.Is(err, os.ErrDeadlineExceeded) {
		u.t.Error("the connection stayed open")
	}
	return string(said)
}

func TestOnlyTheTokenOpensIt(t *testing.T) {
	f := serve(t, usual)
	owner := f.open(versionNewest)
	for method, request := range map[string]message{
		"OpenSession": {1: versionNewest, 3: "wrong"}, "ExecuteStatement": owner.statement("SELECT 1"),
	} {
		u := f.dial()
		u.refused(method, request, "token is missing or wrong")
		u.wantClosed()
	}
	const start = "\x01\x00\x00\x00\x05PLAIN"
	for sent, want := range map[string]string{
		start + "\x02\x00\x00\x00\x04\x00u\x00p":                                "token is missing or wrong",
		"\x01\x00\x00\x00\x06GSSAPI\x02\x00\x00\x00\x00":                        "only SASL PLAIN",
		start + "\x02\x7f\xff\xff\xff":                                          "over the limit",
		start + "\x02\x00\x00\x00\x0c\x00u\x00" + password + "\x7f\xff\xff\xff": "\x05\x00\x00\x00\x00",
		"GET ": "",
	} {
		u := f.dial()
		_, _ = io.WriteString(u, sent)
		if said := u.wantClosed(); !strings.Contains(said, want) {
			t.Errorf("%q got %q", sent, said)
		}
	}
	f.SetToken(password)
	owner.run(owner.job(true))
	<-f.site.started
	f.SetToken("another")
	owner.wantClosed()
	<-f.site.killed
	f.dial().refused("OpenSession", message{3: password}, "token")
	f.dial().must("OpenSession", message{4: map[string]string{tokenProperty: "another\n"}})
}

func TestJobsAreKilled(t *testing.T) {
	f := serve(t, func(l *Limits) { l.Running = 1 })
	u, other := f.open(versionNewest), f.open(versionNewest)
	op := u.run(u.job(true))
	<-f.site.started
	other.run(other.statement("SELECT 1")) // the job holds no place in the node
	u.must("CancelOperation", message{1: op})
	<-f.site.killed
	u.wantState(op, stateCancelled)
	u.refused("FetchResults", message{1: op}, "cancelled")
	if log := u.must("GetLog", message{1: op}).Text(2); !strings.Contains(log, "job-1") {
		t.Errorf("the log is %q", log)
	}

	timed := u.job(true)
	timed[5] = int64(1)
	u.wantState(u.run(timed), stateTimedOut)
	u.run(u.statement("SET hive.query.timeout.seconds=50ms"))
	u.refused("ExecuteStatement", u.job(false), "query timeout")
}

func TestLeavingEndsAStatement(t *testing.T) {
	f := serve(t, usual)
	u := f.open(versionNewest)
	go func() { <-f.site.started; _ = u.Close() }()
	if _, err := thriftrpc.Ask(t.Context(), u, "ExecuteStatement", message{1: u.job(false)}); err == nil {
		t.Fatal("the statement ended by itself")
	}
	<-f.site.killed
}

func TestStatementsOfASessionTakeTurns(t *testing.T) {
	f := serve(t, func(l *Limits) { l.Poll = 10 * time.Millisecond })
	u := f.open(versionNewest)
	first := u.run(u.job(true))
	<-f.site.started
	dropped := u.run(message{1: u.session, 2: "SET x=dropped", 4: true})
	u.run(message{1: u.session, 2: "SET y=kept", 4: true})
	last := u.run(message{1: u.session, 2: "SELECT '${x} ${y} ${p2pmr.direct.bytes}'", 4: true})
	u.must("CancelOperation", message{1: dropped})
	u.wantState(first, stateRunning)
	u.wantState(last, statePending)
	u.must("CloseOperation", message{1: first})
	if got := u.fetch(last, fetchNext, 9); !slices.Equal(got, []string{"${x} kept 1M"}) {
		t.Errorf("got %q", got)
	}
	u.refused("GetOperationStatus", message{1: first}, "closed or unknown")
}

func TestLimits(t *testing.T) {
	f := serve(t, func(l *Limits) {
		l.Connections, l.Sessions, l.SessionOperations, l.Operations, l.Spool = 2, 2, 2, 3, 200<<10
	})
	u, other := f.open(versionNewest), f.open(versionNewest)
	f.dial().wantClosed()
	u.refused("OpenSession", message{}, "2 sessions open")
	u.refused("ExecuteStatement", u.statement("SELECT repeat('x', 300000)"), "over its limit of 200")
	u.run(u.statement("SELECT repeat('x', 150000)"))
	u.run(u.statement("SELECT 1"))
	u.refused("GetSchemas", message{1: u.session}, "this session has 2 operations")
	other.run(other.statement("SELECT 1"))
	other.refused("ExecuteStatement", other.statement("SELECT 1"), "this node has 3 operations")
	u.must("CloseSession", message{1: u.session})
	u.refused("ExecuteStatement", u.statement("SELECT 1"), "session is closed")
	other.run(other.statement("SELECT repeat('x', 150000)"))
}

func TestAFetchEndsAtItsLimitOfBytes(t *testing.T) {
	u := serve(t, usual).open(versionNewest)
	op := u.run(u.statement("SELECT repeat('x', 1000000 + n) FROM (SELECT explode(array(1, 2, 3, 4, 5, 6, 7)) AS n) t"))
	for _, want := range []int{5, 2, 0} { // the fifth row passes 4 MiB
		if got := len(u.fetch(op, fetchNext, 100)); got != want {
			t.Errorf("a fetch has %d rows, want %d", got, want)
		}
	}
}

func TestASilentClientIsDropped(t *testing.T) {
	serve(t, func(l *Limits) { l.Login = 10 * time.Millisecond }).dial().wantClosed()
}

func TestAnIdleClientIsDropped(t *testing.T) {
	serve(t, func(l *Limits) { l.Idle = 500 * time.Millisecond }).open(versionNewest).wantClosed()
}

func TestFailuresEndOnlyTheirStatement(t *testing.T) {
	f := serve(t, func(l *Limits) { l.Running = 1 })
	u := f.open(versionNewest)
	f.site.broken.Store(true)
	for _, c := range [][2]string{
		{"SHOW TABLES", "a bug in p2pmr (broken)"},
		{"SELECT 1,\n  nothing", "line 2, column 3"},
		{"SELECT 1; SELECT 2", "column 11: a call takes one statement"},
		{"DESCRIBE default.Absent", "Table not found default.Absent"},
		{"!true", "remote"},
		{"SET env:PATH", "remote"},
		{"SELECT TRANSFORM (1) USING 'cat'", "remote"},
		{"INSERT OVERWRITE LOCAL DIRECTORY '" + t.TempDir() + "' SELECT 1", "remote"},
	} {
		u.refused("ExecuteStatement", u.statement(c[0]), c[1])
	}
	u.run(u.statement("SELECT 1; -- the end"))
}

func TestOldClientsGetRows(t *testing.T) {
	u := serve(t, usual).open(versionColumns - 1)
	op := u.run(u.statement("SELECT true, 2S, CAST(NULL AS int), CAST(0.1 AS float), 1.50BD, CAST('b' AS binary)"))
	got := fmt.Sprint(u.must("FetchResults", message{1: op, 3: int64(9)}).Struct(3))
	if want := "map[1:0 2:[map[1:[map[1:map[1:true]] map[3:map[1:2]] map[4:map[]] map[6:map[1:0.1]] map[7:map[1:1.5"; !strings.HasPrefix(got, want) || !strings.HasSuffix(got, "map[7:map[1:b]]]]]]") {
		t.Errorf("got %s", got)
	}
}

func TestASpoolGivesBackWhatItTook(t *testing.T) {
	random, text := rand.New(rand.NewPCG(1, 2)), types.Of(types.String)
	server := New(Config{Limits: DefaultLimits})
	server.Settings.Scratch = t.TempDir()
	for range 20 {
		s, batch := &spool{server: server, columns: []types.Field{{Type: text}}}, vec.NewBatch([]*types.Type{text})
		var want []string
		for range random.IntN(5) {
			batch.Reset(1 + random.IntN(vec.Size))
			padding := strings.Repeat("x", []int{0, 0, 30, 3000}[random.IntN(4)])
			for i := range batch.Rows {
				want = append(want, strconv.Itoa(len(want))+padding)
				batch.Columns[0].Strings[i] = want[len(want)-1]
			}
			if err := s.add(batch); err != nil || len(s.tail) > inMemory {
				t.Fatalf("got %v, with %d bytes in memory", err, len(s.tail))
			}
		}
		for range 2 {
			var got []string
			for s.rewind(); s.offset < s.size(); {
				most, before := 1+random.IntN(3000), len(got)
				batches, err := s.next(most)
				for _, b := range batches {
					got = append(got, b.Columns[0].Strings...)
				}
				if n := len(got) - before; err != nil || n == 0 || n > most {
					t.Fatalf("asked for %d rows, and got %d, %v", most, n, err)
				}
			}
			if !slices.Equal(got, want) {
				t.Fatalf("the %d rows are not the %d that were added", len(got), len(want))
			}
		}
		if err := s.close(); err != nil || server.spooled.Load() != 0 {
			t.Fatalf("got %v, with %d bytes counted", err, server.spooled.Load())
		}
	}
}
