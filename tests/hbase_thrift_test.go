package tests

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/p2pmr/p2pmr/api/hbase/model"
	"github.com/p2pmr/p2pmr/dht/ring"
	"github.com/p2pmr/p2pmr/node"
)

func TestHBaseGateway(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3, "--hbase", "127.0.0.1:0", "--http", "127.0.0.1:0")
	var addrs []string
	for _, n := range c.nodes {
		info, _ := node.Serving(n.dir, n.cmd.Process.Pid)
		addrs = append(addrs, info.HBase)
	}
	c.run("node", "--dir", t.TempDir(), "--init", "--hbase", addrs[0]).refused(t, 1, "is in use", "--hbase")
	c.run("node", "--dir", t.TempDir(), "--init", "--hbase", "0.0.0.0:0").refused(t, 2, "--hbase has no login", "--allow")
	webOf(t, c.nodes[0]).shows("/tables", "No tables yet")

	t.Run("happybase", func(t *testing.T) {
		python := os.Getenv("TABLES_PYTHON")
		if python == "" {
			t.Skip("set TABLES_PYTHON to a Python that has happybase")
		}
		cmd := exec.CommandContext(t.Context(), python, "-I", filepath.Join(checkout, "tests", "hbase", "with_happybase.py"), addrs[0], addrs[1])
		cmd.Env = []string{"HOME=" + t.TempDir(), "LC_ALL=C.UTF-8"}
		resultOf(t, cmd).succeeded(t)
		w := webOf(t, c.nodes[0])
		eventually(t, "the client's scanners to be closed", func() bool { return strings.Contains(w.shows("/metrics"), "\np2pmr_hbase_scanners 0\n") })
		if metrics := w.shows("/metrics", "\np2pmr_hbase_calls_total "); strings.Contains(metrics, "hbase_calls_total 0\n") {
			t.Error("no call was counted")
		}
	})
	t.Run("dashboard", func(t *testing.T) { hbaseDashboard(webOf(t, c.nodes[2]), c) })
}

func hbaseDashboard(w web, c *testCluster) {
	t := w.t
	client := c.sub(t).client()
	schema := model.Schema{Name: "orders", Families: []model.Family{{Name: "items", Versions: 3, TTL: 7200}, {Name: markup}}}
	if err := client.Tables().Create(t.Context(), schema, [][]byte{[]byte(markup), []byte("g\xff"), []byte("n"), []byte(strings.Repeat("t", 200))}); err != nil {
		t.Fatal(err)
	}
	w.shows("/tables", `href="/tables/orders"`, ">enabled<", markup+", items")
	eventually(t, "a leader of each region", func() bool { return strings.Count(w.shows("/tables/orders"), `class="region led"`) == 5 })
	w.shows("/tables/orders", "2h 00m", "forever", markup+` to g\xFF`, strings.Repeat("t", 100)+"…", "of its 5", ring.Short(c.nodes[0].id))
	if page := w.shows("/tables/orders?from=3", "4 to 5 of 5", `rel="prev" href="?from=0"`); strings.Count(page, `id="region-`) != 2 {
		t.Error("the last page does not have two regions")
	}
	session, err := client.Coordinate(t.Context(), 30*time.Second)
	if err != nil {
		t.Fatal(err)
	}
	defer session.Close()
	eventually(t, "the session to show", func() bool {
		return slices.ContainsFunc(c.nodes, func(n *testNode) bool {
			w = webOf(t, n)
			return strings.Contains(w.shows("/"), "sessions <b>1</b>") && strings.Contains(w.shows("/metrics"), "\np2pmr_zookeeper_sessions 1\n")
		})
	})
	for page, code := range map[string]int{"/tables/missing": 404, "/tables/no%20name": 400, "/tables?from=x": 400} {
		w.at("GET", "http://"+w.addr+page, "").want(code)
	}
	if *screenshots == "" {
		return
	}
	b := startBrowser(t)
	b.open("http://" + w.addr + "/tables")
	b.eval(fmt.Sprintf(`document.querySelector("#token").value = %q; document.querySelector("button").click()`, w.token))
	b.await(`document.querySelector("#table-orders")`)
	for name, page := range map[string]string{"tables": "/tables", "table": "/tables/orders", "coordination": "/"} {
		b.open("http://" + w.addr + page)
		for scheme, width := range map[string]int{"light": 1200, "dark": 360} {
			b.look(width, 700, scheme)
			b.shoot(name + "-" + scheme)
		}
	}
}
