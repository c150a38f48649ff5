package tests

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/p2pmr/p2pmr/api"
)

// asJobs keeps small tables from being read without a job, or sent whole to every task.
const asJobs = "SET p2pmr.direct.bytes=-1; SET p2pmr.broadcast.bytes=-1; SET mapreduce.job.reduces=3;"

func (c *testCluster) wantRows(query, want string) {
	c.t.Helper()
	if got := c.must("sql", "-e", query); got != want {
		c.t.Errorf("%s gives %.300q, want %.300q", query, got, want)
	}
}

func TestQueriesOnACluster(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3, "--cpus", "1")
	var sales, totals strings.Builder
	sums := make([]int, 50)
	for i := range 20_000 {
		fmt.Fprintf(&sales, "%d,%d,%c\r\n", i%50, i, 'a'+i%3)
		sums[i%50] += i
	}
	for shop, sum := range sums {
		fmt.Fprintf(&totals, "%d\t%d\t400\n", shop, sum)
	}
	c.store(map[string]string{"sales.csv": "\ufeff" + sales.String()})
	c.must("sql", "-e", asJobs+`
		CREATE EXTERNAL TABLE raw (shop INT, cents BIGINT, kind STRING) ROW FORMAT DELIMITED FIELDS TERMINATED BY ',' LOCATION '/in';
		CREATE TABLE sales (shop INT, cents BIGINT) PARTITIONED BY (kind STRING) CLUSTERED BY (shop) INTO 2 BUCKETS STORED AS PARQUET;
		INSERT OVERWRITE TABLE sales PARTITION (kind) SELECT * FROM raw`)
	c.wantRows("SHOW PARTITIONS sales; SELECT count(*) FROM sales WHERE shop = 7", "kind=a\nkind=b\nkind=c\n400\n")

	t.Log("a client that dies before its commit changes neither files nor catalog")
	files := c.must("fs", "ls", "-R", api.DefaultWarehouse)
	for _, settings := range []string{"", asJobs} {
		dying := c.command("sql", "-e", settings+"INSERT OVERWRITE TABLE sales PARTITION (kind) VALUES (1, 1, 'a'), (1, 1, 'new')")
		if trap := armCommand(t, dying, "query.before-catalog", "kill"); resultOf(t, dying).code != -1 || !trap.sprung() {
			t.Fatal("the command did not reach its commit")
		}
	}
	c.wantRows("SHOW PARTITIONS sales; SELECT count(*) FROM sales", "kind=a\nkind=b\nkind=c\n20000\n")
	if now := c.must("fs", "ls", "-R", api.DefaultWarehouse); now != files {
		t.Errorf("the warehouse holds\n%s\nand held\n%s", now, files)
	}

	t.Log("a coordinator that is killed after the first shuffle changes no row")
	g := newGate(t)
	query := c.command("sql", "-e", asJobs+`
		SELECT a.shop, a.total, b.n FROM (
			SELECT TRANSFORM (shop, total) USING '`+strings.ReplaceAll(g.before("cat"), "$P2PMR_TASK", "query")+`' AS (shop INT, total BIGINT)
			FROM (SELECT shop, sum(cents) total FROM sales GROUP BY shop) s
		) a JOIN (SELECT shop, count(*) n FROM raw GROUP BY shop) b ON a.shop = b.shop ORDER BY a.shop`)
	ended := make(chan result, 1)
	go func() { ended <- resultOf(t, query) }()
	g.await(1)
	var running []api.JobStatus
	eventually(t, "the query's job to be listed", func() bool {
		running = decodeJSON[[]api.JobStatus](t, c.must("job", "list", "--json", "--state", "running"))
		return len(running) > 0
	})
	c.kill(c.coordinator(running[0].ID))
	g.open()
	if got := (<-ended).succeeded(t); got != totals.String() {
		t.Errorf("the query gives %.300q", got)
	}

	t.Log("Pig reads what Hive wrote, and a dropped table goes to the trash")
	c.must("pig", "-e", "SET p2pmr.direct.bytes -1; s = LOAD '/in' USING PigStorage(',') AS (shop:int, cents:long); g = GROUP s BY shop;"+
		"t = FOREACH g GENERATE group, SUM(s.cents), COUNT(s); o = ORDER t BY $0; STORE o INTO '/totals';")
	if got := c.must("fs", "cat", "/totals/part-*"); got != totals.String() {
		t.Errorf("the script stores %.300q", got)
	}
	c.must("sql", "-e", "DROP TABLE sales")
	c.must("fs", "restore", api.DefaultWarehouse+"/sales")
}

func TestQueryOfTheHighestTemperature(t *testing.T) {
	t.Parallel()
	records, err := filepath.Abs(filepath.Join(checkout, "../shared/compat/data/ncdc/1901.gz"))
	if _, absent := os.Stat(records); err != nil || absent != nil {
		t.Skip("the weather records in ../shared are absent")
	}
	examples := filepath.Join(checkout, "docs/examples/queries")
	if got := p2pmr(t, examples, "sql", "--local", "--warehouse", t.TempDir(), "-f", "weather.hql", "-d", "records="+records).succeeded(t); got != "1901\t317\n" {
		t.Errorf("HiveQL gives %q", got)
	}
	if got := p2pmr(t, examples, "pig", "--local", "weather.pig", "-p", "records="+records).succeeded(t); got != "(1901,317)\n" {
		t.Errorf("Pig Latin gives %q", got)
	}
}

// TestQueryOfTenTimesItsMemory has one task of 64 MiB, a limit that its node enforces, join and
// group all the rows. With -full-size each side has 700 MB.
func TestQueryOfTenTimesItsMemory(t *testing.T) {
	t.Parallel()
	thousands := sized(150, 1400)
	c := startCluster(t, 1)
	c.must("sql", "-e", fmt.Sprintf(`SET p2pmr.direct.bytes=-1; CREATE TABLE wide STORED AS PARQUET AS
		SELECT a * 1000 + b AS id, repeat(lpad(a * 1000 + b, 10, '0'), 50) AS text
		FROM (SELECT posexplode(split(space(%d), ' ')) AS (a, x)) l LATERAL VIEW posexplode(split(space(999), ' ')) r AS b, y`, thousands-1))
	const tight = "SET p2pmr.memory=64M; SET p2pmr.direct.bytes=-1; SET mapreduce.job.reduces=1;"
	rows := thousands * 1000
	c.wantRows(tight+"SELECT count(*), sum(l.id - r.id) FROM wide l JOIN wide r ON l.text = r.text", fmt.Sprint(rows, "\t0\n"))
	c.wantRows(tight+"SELECT count(*), max(n), sum(id) FROM (SELECT text, count(*) n, min(id) id FROM wide GROUP BY text) g", fmt.Sprint(rows, "\t1\t", rows*(rows-1)/2, "\n"))
}

func TestQueryCommands(t *testing.T) {
	t.Parallel()
	dir := folderWith(t, map[string]string{"windows.hql": "\ufeff-- a title\r\nSELECT ${n} + 1 AS n,\r\n  array('a', NULL) AS list;\r\n"})
	sql := func(args ...string) result {
		return p2pmr(t, dir, append([]string{"sql", "--local", "--warehouse", "tables"}, args...)...)
	}
	for flag, want := range map[string]string{"--header": "n\tlist\n2\t[\"a\",null]\n", "--json": `{"n":2,"list":["a",null]}` + "\n"} {
		if got := sql("-f", "windows.hql", "-d", "n=1", flag).succeeded(t); got != want {
			t.Errorf("%s gives %q, want %q", flag, got, want)
		}
	}
	if names := filesIn(t, dir); len(names) != 1 {
		t.Errorf("a SELECT has left %q", names)
	}
	misspelt := sql("-e", "SELECT 1;\nSELECT lenght('a'); SELECT 3")
	if want := "line 2, column 8: "; misspelt.code != 1 || misspelt.stdout != "1\n" || !strings.Contains(misspelt.stderr, want) || !strings.Contains(misspelt.stderr, "did you mean length?") {
		t.Errorf("a misspelt function gives %+v", misspelt)
	}
	sql("-f", "absent.hql").refused(t, 1, "absent.hql", "no such file")
	sql("-e", "SELECT 1", "-f", "windows.hql").refused(t, 2, "choose one")
	p2pmr(t, dir, "sql", "-e", "SELECT 1").refused(t, 3, "--local")
	p2pmr(t, dir, "pig", "-x", "yarn").refused(t, 2, "-x local")
}
