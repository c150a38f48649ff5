package tests

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/p2pmr/p2pmr/api/hbase/model"
)

// tableJobs is a cluster whose tables jobs and queries use.
type tableJobs struct {
	*testCluster
	tables model.Tables
}

func (c tableJobs) create(t *testing.T, name string, splits ...[]byte) {
	t.Helper()
	if err := c.tables.Create(t.Context(), model.Schema{Name: name, Families: []model.Family{{Name: "f", Versions: 3}, {Name: "g"}}}, splits); err != nil {
		t.Fatal(err)
	}
}

// cells words a table through the Go client, and so apart from the lines that jobs use.
func (c tableJobs) cells(t *testing.T, name string, versions int) (cells []string) {
	t.Helper()
	for row, err := range c.tables.Scan(t.Context(), name, model.Scan{Query: model.Query{Versions: versions}}) {
		if err != nil {
			t.Fatal(err)
		}
		for _, cell := range row.Cells {
			text := fmt.Sprintf("%s %s:%s=%s", row.Key, cell.Family, cell.Qualifier, cell.Value)
			if versions > 1 {
				text += fmt.Sprint("@", cell.Timestamp)
			}
			cells = append(cells, text)
		}
	}
	return cells
}

func (c tableJobs) want(t *testing.T, name string, want ...string) {
	t.Helper()
	if got := c.cells(t, name, 1); !slices.Equal(got, want) {
		t.Errorf("%s holds %.100q, want %q", name, got[:min(len(got), 20)], want)
	}
}

func (c tableJobs) do(t *testing.T, args ...string) result {
	t.Helper()
	return resultOf(t, c.command(args...))
}

func (c tableJobs) prints(t *testing.T, want string, args ...string) {
	t.Helper()
	if got := c.do(t, args...).succeeded(t); got != want {
		t.Errorf("%q printed %.500q, want %q", args, got, want)
	}
}

func TestTablesInJobsAndQueries(t *testing.T) {
	t.Parallel()
	cluster := startCluster(t, 2)
	c := tableJobs{cluster, cluster.proofTables()}
	var tsv strings.Builder
	for i := range 3000 { // each region is several reads long
		fmt.Fprintf(&tsv, "r%04d\t%d\t%0600d\n", i, i, i)
	}
	c.store(map[string]string{"a.tsv": tsv.String()})
	c.create(t, "big", []byte("r1"), []byte("r2"))
	c.must("job", "submit", "importtsv", "-D", "importtsv.columns=HBASE_ROW_KEY,f:n,g:pad", "-i", "/in", "-o", "hbase://big")
	for name, test := range map[string]func(*testing.T){"builtins": c.builtins, "scripts": c.scripts, "refusals": c.refusals, "hive": c.hive, "pig": c.pig, "csv": c.csv} {
		t.Run(name, func(t *testing.T) { t.Parallel(); test(t) })
	}
}

func (c tableJobs) builtins(t *testing.T) {
	for i, test := range []struct {
		options     string
		rows, tasks int
	}{{"", 3000, 3}, {"?start=r1500&stop=r2001&columns=f:n", 501, 2}, {"?prefix=r00&filter=ValueFilter(=,'binaryprefix:7')", 11, 1}, {"?prefix=x", 0, 1}} {
		output := fmt.Sprint("/count", i)
		id := strings.TrimSpace(c.do(t, "job", "submit", "--detach", "rowcount", "-i", "hbase://big"+test.options, "-o", output).succeeded(t))
		c.do(t, "job", "wait", id).succeeded(t)
		c.prints(t, fmt.Sprintf("rows\t%d\n", test.rows), "fs", "cat", output+"/part-00000")
		if got := c.status(id).Stages[0].Tasks; got != test.tasks {
			t.Errorf("%q took %d tasks, want %d", test.options, got, test.tasks)
		}
	}
	for _, name := range []string{"odd", "restored", "copied"} {
		c.create(t, name)
	}
	var every []byte
	for b := range 256 {
		every = append(every, byte(b))
	}
	for at := range int64(3) {
		put := model.Change{Cell: model.Cell{Family: "f", Qualifier: every, Timestamp: at, Value: every[at:]}}
		if _, err := c.tables.Mutate(t.Context(), "odd", model.Mutation{Row: every, Changes: []model.Change{put}}); err != nil {
			t.Fatal(err)
		}
	}
	for half := range 2 { // more cells than one write may have
		wide := model.Mutation{Row: []byte("a")}
		for i := range 2600 {
			wide.Changes = append(wide.Changes, model.Change{Cell: model.Cell{Family: "g", Qualifier: fmt.Append(nil, half, i), Timestamp: 1}})
		}
		if _, err := c.tables.Mutate(t.Context(), "odd", wide); err != nil {
			t.Fatal(err)
		}
	}
	c.do(t, "job", "submit", "export", "-i", "hbase://odd", "-i", "hbase://big", "-o", "/export", "--compress", "zstd").succeeded(t)
	c.do(t, "job", "submit", "import", "-i", "/export", "-o", "hbase://restored").succeeded(t)
	c.do(t, "job", "submit", "export", "-i", "hbase://odd", "-o", "hbase://copied").succeeded(t)
	odd, big := c.cells(t, "odd", 9), c.cells(t, "big", 9)
	if len(odd) != 5203 || len(big) != 6000 || !slices.Equal(c.cells(t, "restored", 9), slices.Concat(odd, big)) || !slices.Equal(c.cells(t, "copied", 9), odd) {
		t.Errorf("the copies of %d and %d cells differ from them", len(odd), len(big))
	}
	c.do(t, "job", "submit", "sort", "--reducers", "2", "-i", "hbase://big?columns=f", "-o", "/sorted").succeeded(t)
	if lines := slices.Collect(strings.Lines(c.do(t, "fs", "cat", "/sorted/part-*").succeeded(t))); len(lines) != 3000 || !slices.IsSorted(lines) {
		t.Errorf("sort gave %d lines, want 3000 in order", len(lines))
	}
}

func (c tableJobs) csv(t *testing.T) {
	c.create(t, "sheet")
	saved := folderWith(t, map[string]string{
		"a.csv": "\uFEFFid,name,age\r\nada,\"Lovelace, Ada\",36\r\n,,\r\n",
		"b.tsv": "id\tname\tage\r\n\r\nhal\t\"H\r\nal\"\t9",
	})
	c.do(t, "job", "submit", "importtsv", "-D", "importtsv.columns=HBASE_ROW_KEY,f:name,f:age", "--input-format", "csv,header",
		"-i", "file:"+saved, "-o", "hbase://sheet").succeeded(t)
	c.want(t, "sheet", "ada f:age=36", "ada f:name=Lovelace, Ada", "hal f:age=9", "hal f:name=H\nal")
}

func (c tableJobs) scripts(t *testing.T) {
	c.create(t, "sums")
	c.do(t, "job", "submit", "-i", "hbase://big?columns=f:n", "-o", "hbase://sums", "--reducers", "1", "--mapper", `sed 's/.*=//'`,
		"--reducer", `awk '{ s += $1 } END { print "all\tf:sum=" s "\tg:x=1"; print "gone\tf:a=1"; print " \t"; print "all\t-g"; print "gone\t-" }'`).succeeded(t)
	c.want(t, "sums", "all f:sum=4498500")
}

func (c tableJobs) refusals(t *testing.T) {
	c.do(t, "run", "rowcount", "-i", "hbase://big").refused(t, 2, "only a cluster")
	c.do(t, "fs", "cat", "hbase://big").refused(t, 2, "p2pmr table")
	c.do(t, "job", "submit", "cat", "-i", "hbase://nowhere", "-o", "/no").refused(t, 1, "nowhere")
	c.do(t, "job", "submit", "cat", "-i", "hbase://big?columns=h", "-o", "/no").refused(t, 1, "family h")
	if got := c.do(t, "job", "submit", "cat", "-i", "hbase://big?filter=Nope()", "-o", "/no"); got.code != 2 || !strings.Contains(got.stderr, "no filter") {
		t.Errorf("an unknown filter gave %v", got)
	}
	c.do(t, "job", "submit", "cat", "-i", "/in", "-o", "hbase://nowhere").refused(t, 1, "nowhere")
	c.do(t, "job", "submit", "cat", "-i", "/in", "-o", "hbase://big", "--overwrite").refused(t, 2, "truncate")
	c.do(t, "job", "submit", "cat", "--attempts", "1", "-i", "/in", "-o", "hbase://big").failedWith(t, "FAMILY:QUALIFIER=VALUE")
	c.do(t, "sql", "--local", "--warehouse", t.TempDir(), "-e", "CREATE TABLE t (k STRING, v STRING)"+tableJobsMapping(":key,f:v")).failedWith(t, "only a cluster")
	c.do(t, "pig", "-x", "local", "-e", "a = LOAD 'hbase://big' USING HBaseStorage('f:n'); DUMP a;").failedWith(t, "only a cluster")
}

func tableJobsMapping(mapping string) string {
	return " STORED BY 'org.apache.hadoop.hive.hbase.HBaseStorageHandler' WITH SERDEPROPERTIES ('hbase.columns.mapping' = '" + mapping + "')"
}

func (c tableJobs) hive(t *testing.T) {
	c.prints(t, "3000\t4498500\n1007\n2\n", "sql", "-e", "CREATE EXTERNAL TABLE wide (k STRING, n INT, pad STRING)"+tableJobsMapping(":key,f:n,g:pad")+
		` TBLPROPERTIES ('hbase.table.name' = 'big');
		SELECT count(*), sum(n) FROM wide; SELECT n FROM wide WHERE k = 'r1007'; SELECT count(*) FROM wide WHERE k BETWEEN 'r0999' AND 'r1000'`)
	if plan := c.do(t, "sql", "-e", "EXPLAIN SELECT n FROM wide WHERE k = 'r1007'").succeeded(t); !strings.Contains(plan, "No job") {
		t.Errorf("one row takes a job:\n%s", plan)
	}
	c.prints(t, "a\t-2\t{\"x\":1}\nb\tNULL\t{\"y\":2}\nr0001\t1\t{}\nNULL\n-2\n1\nr0001\t1\n", "sql", "-e",
		"CREATE TABLE own (k STRING, n INT, m MAP<STRING,INT>)"+tableJobsMapping(":key,f:n#b,g:")+`;
		INSERT INTO own SELECT 'a', -2, map('x', 1) UNION ALL SELECT 'b', NULL, map('y', 2);
		INSERT INTO own (k, n) SELECT k, n FROM wide WHERE n = 1;
		SELECT * FROM own LIMIT 10; SELECT n FROM own ORDER BY n NULLS FIRST; SELECT own.k, wide.n FROM own JOIN wide ON own.k = wide.k`)
	c.do(t, "sql", "-e", "EXPLAIN DROP TABLE own").succeeded(t)
	c.want(t, "own", "a f:n=\xff\xff\xff\xfe", "a g:x=1", "b g:y=2", "r0001 f:n=\x00\x00\x00\x01")
	c.do(t, "sql", "-e", "TRUNCATE TABLE own").failedWith(t, "has no files")
	c.do(t, "sql", "-e", "CREATE TABLE big (k STRING, n INT)"+tableJobsMapping(":key,f:n")).failedWith(t, "exists already")
	shown := c.do(t, "sql", "-e", "SHOW CREATE TABLE wide").succeeded(t)
	c.prints(t, "0\n", "sql", "-e", "DROP TABLE own; DROP TABLE wide;"+shown+"; SELECT n FROM wide LIMIT 1")
	if _, err := c.tables.Describe(t.Context(), "own"); err == nil {
		t.Error("a managed table's HBase table outlived it")
	}
}

func (c tableJobs) pig(t *testing.T) {
	c.create(t, "pigs")
	c.create(t, "packed")
	c.prints(t, "(r0999,1000,[x#999])\n(r1000,1001,[x#1000])\n(3,6)\n(-1,0.5)\n", "pig", "-e", `
		a = LOAD 'hbase://big' USING org.apache.pig.backend.hadoop.hbase.HBaseStorage('f:n', '-loadKey true -gt r0998 -lte=r1000') AS (k:chararray, n:int);
		b = FOREACH a GENERATE k, n + 1, TOMAP('x', n);
		STORE b INTO 'pigs' USING HBaseStorage('f:next g:*');
		c = LOAD 'hbase://pigs' USING HBaseStorage('f:next, g:*', '-loadKey');
		DUMP c;
		d = LOAD 'hbase://big' USING HBaseStorage('f:n', '-gte r0001 -lt r1 -limit 3') AS (n:int);
		e = FOREACH (GROUP d ALL) GENERATE COUNT(d), SUM(d.n);
		DUMP e;
		f = FOREACH (FILTER a BY n == 999) GENERATE k, n - 1000, 0.5;
		STORE f INTO 'hbase://packed' USING HBaseStorage('f:i f:d', '-caster HBaseBinaryConverter');
		g = LOAD 'packed' USING HBaseStorage('f:i f:d', '-caster HBaseBinaryConverter') AS (i:int, d:double);
		DUMP g;`)
	c.want(t, "packed", "r0999 f:d=\x3f\xe0\x00\x00\x00\x00\x00\x00", "r0999 f:i=\xff\xff\xff\xff")
	c.want(t, "pigs", "r0999 f:next=1000", "r0999 g:x=999", "r1000 f:next=1001", "r1000 g:x=1000")
}
