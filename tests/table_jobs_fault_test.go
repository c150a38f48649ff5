package tests

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/p2pmr/p2pmr/api/hbase/model"
)

// The node of a task dies when that has written part of its region. The other two tasks are half-way too.
func TestATableJobOutlivesANode(t *testing.T) {
	t.Parallel()
	const regions, each, pause = 3, 400, 300
	cluster := startCluster(t, 3)
	c := tableJobs{cluster, cluster.proofTables()}
	key := func(i int) []byte { return fmt.Appendf(nil, "r%04d", i) }
	for _, name := range []string{"from", "to"} {
		c.create(t, name, key(each), key(2*each))
	}
	var rows []model.Mutation
	pad := model.Cell{Family: "g", Timestamp: 7, Value: []byte(strings.Repeat("x", 6000))} // so that rows pass every buffer before the pause
	for i := range regions * each {
		rows = append(rows, model.Mutation{Row: key(i), Changes: []model.Change{{Cell: pad}}})
	}
	if _, err := c.tables.Mutate(t.Context(), "from", rows...); err != nil {
		t.Fatal(err)
	}
	c.waitSettled()

	// A row's number in its task's input is right only if no row before it was missed or read twice.
	g := newGate(t)
	where := filepath.Join(g.dir, "where")
	mapper := fmt.Sprintf(`awk '{ print $0 "\tf:number@1=" NR "\tf:untimed=1" }
		$1 == "%s" { system("pwd -P > %s") }
		NR == %d { fflush(); system(ENVIRON["GATE"]) }'`, key(0), where, pause)
	id := strings.TrimSpace(c.must("job", "submit", "--detach", "-i", "hbase://from", "-o", "hbase://to", "--reducers", "0",
		"--cpus", "0.25", "--memory", "128MiB",
		"--env", "GATE="+g.before("true"), "--mapper", mapper))
	g.await(regions)
	eventually(t, "the first row to be written", func() bool {
		first, err := c.tables.Get(t.Context(), "to", model.Query{}, key(0))
		return err == nil && len(first[0].Cells) > 0
	})
	folder, err := os.ReadFile(where)
	victim := slices.IndexFunc(c.nodes, func(n *testNode) bool { return strings.Contains(string(folder), "/"+filepath.Base(n.dir)+"/") })
	if err != nil || victim < 0 {
		t.Fatalf("the first task runs in %q: %v", folder, err)
	}
	// A task that runs away from its region reads as this scan does, whose first region the victim most likely leads.
	read := 0
	for row, err := range c.tables.Scan(t.Context(), "from", model.Scan{}) {
		if err != nil || string(row.Key) != string(key(read)) {
			t.Fatalf("the scan gave %s for %s: %v", row.Key, key(read), err)
		} else if read++; read == 1 {
			c.kill(victim)
			g.open()
		}
	}
	c.must("job", "wait", id)

	i := 0
	for row, err := range c.tables.Scan(t.Context(), "to", model.Scan{Query: model.Query{Versions: 3}}) {
		if err != nil {
			t.Fatal(err)
		}
		var timed []string
		for _, cell := range row.Cells {
			if string(cell.Qualifier) != "untimed" {
				timed = append(timed, fmt.Sprintf("%s %s@%d=%s", row.Key, cell.Family, cell.Timestamp, cell.Value))
			}
		}
		if want := []string{fmt.Sprintf("%s f@1=%d", key(i), i%each+1), fmt.Sprintf("%s g@7=%s", key(i), pad.Value)}; !slices.Equal(timed, want) {
			t.Fatalf("the puts with timestamps left %.40q, want %.40q", timed, want)
		}
		// A put without a timestamp adds a version in each attempt that reaches it.
		if versions := len(row.Cells) - len(timed); versions == 0 || i == 0 && versions < 2 {
			t.Fatalf("the put without a timestamp left %d versions in %s", versions, row.Key)
		}
		i++
	}
	if i != regions*each || read != i {
		t.Errorf("the output has %d rows and the scan gave %d, want %d", i, read, regions*each)
	}
}
