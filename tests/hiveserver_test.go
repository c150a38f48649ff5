package tests

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/p2pmr/p2pmr/api/thriftrpc"
	"github.com/p2pmr/p2pmr/node"
)

func TestHiveServer(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1, "--hive", "127.0.0.1:0")
	info, _ := node.Serving(c.nodes[0].dir, c.nodes[0].cmd.Process.Pid)
	token := tokenIn(t, c.nodes[0].dir)
	t.Run("clients", func(t *testing.T) {
		t.Run("PyHive", func(t *testing.T) { withPyHive(t, info.Hive, token) })
		t.Run("Beeline", func(t *testing.T) { withBeeline(t, info.Hive, token) })
	})
	c.run("node", "--dir", t.TempDir(), "--init", "--hive", info.Hive).refused(t, 1, "is in use", "--hive")

	old := dialHive(t, info.Hive)
	session := openHive(t, old, token)
	if session == nil {
		t.Fatal("the token was refused")
	}
	checkHiveKeepsOffTheDisk(t, c, old, session)
	checkHiveCancels(t, c, old, session)
	for _, statement := range []string{
		"CREATE TABLE cells (k string, v string) STORED BY 'org.apache.hadoop.hive.hbase.HBaseStorageHandler' WITH SERDEPROPERTIES ('hbase.columns.mapping' = ':key,f:v')",
		"INSERT INTO cells VALUES ('a', 'by Hive')",
	} {
		if _, problem := askHive(t, old, "ExecuteStatement", thriftrpc.Struct{1: session, 2: statement}, 2); problem != "" {
			t.Errorf("%s gave %s", statement, problem)
		}
	}
	if row := c.must("table", "-e", "get 'cells', 'a'"); !strings.Contains(row, "value=by Hive") {
		t.Errorf("the HBase table has %s", row)
	}
	c.must("cluster", "ticket", "--rotate")
	eventually(t, "the old connection to end", func() bool {
		_, err := thriftrpc.Ask(t.Context(), old, "GetInfo", thriftrpc.Struct{})
		return err != nil
	})
	if openHive(t, dialHive(t, info.Hive), token) != nil || openHive(t, dialHive(t, info.Hive), tokenIn(t, c.nodes[0].dir)) == nil {
		t.Error("the password did not follow the rotation")
	}
}

func dialHive(t *testing.T, addr string) net.Conn {
	t.Helper()
	conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", addr)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close() })
	return conn
}

// askHive returns the handle in a field of the response, or else the error.
func askHive(t *testing.T, conn net.Conn, method string, request thriftrpc.Struct, field int16) (thriftrpc.Struct, string) {
	t.Helper()
	result, err := thriftrpc.Ask(t.Context(), conn, method, thriftrpc.Struct{1: request})
	if err != nil {
		t.Fatal(err)
	}
	id := result.Struct(0).Struct(field).Struct(1)
	if id == nil {
		return nil, result.Struct(0).Struct(1).Text(5)
	}
	return hiveHandle(id), ""
}

func hiveHandle(id thriftrpc.Struct) thriftrpc.Struct {
	return thriftrpc.Struct{1: thriftrpc.Struct{1: thriftrpc.Binary(id.Text(1)), 2: thriftrpc.Binary(id.Text(2))}}
}

func openHive(t *testing.T, conn net.Conn, token string) thriftrpc.Struct {
	t.Helper()
	session, _ := askHive(t, conn, "OpenSession", thriftrpc.Struct{3: token}, 3)
	return session
}

func checkHiveKeepsOffTheDisk(t *testing.T, c *testCluster, conn net.Conn, session thriftrpc.Struct) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "lines"), []byte("SELECT 1\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	c.must("sql", "-e", "CREATE TABLE plain (line string); CREATE EXTERNAL TABLE near (line string) LOCATION 'file:"+dir+"'")
	for _, statement := range []string{
		"SELECT * FROM near", "INSERT INTO near VALUES ('x')", "CREATE EXTERNAL TABLE other (line string) LOCATION 'file:DIR/'",
		"LOAD DATA LOCAL INPATH 'DIR/' INTO TABLE plain", "INSERT OVERWRITE DIRECTORY 'file:DIR/out' SELECT 1", "SOURCE DIR/lines", "ADD FILE DIR/lines",
	} {
		if _, problem := askHive(t, conn, "ExecuteStatement", thriftrpc.Struct{1: session, 2: strings.ReplaceAll(statement, "DIR/", dir+"/")}, 2); !strings.Contains(problem, "remote session") {
			t.Errorf("%s gave %q", statement, problem)
		}
	}
}

func checkHiveCancels(t *testing.T, c *testCluster, conn net.Conn, session thriftrpc.Struct) {
	const many = "(SELECT posexplode(split(repeat(',', 99999), ',')) AS (i, s))"
	endless := "SELECT count(*) FROM " + many + " a, " + many + " b, " + many + " c WHERE (a.i + b.i + c.i) % 7 = 1"
	op, problem := askHive(t, conn, "ExecuteStatement", thriftrpc.Struct{1: session, 2: endless, 3: map[string]string{"p2pmr.direct.bytes": "-1"}, 4: true}, 2)
	if op == nil {
		t.Fatal(problem)
	}
	listed := func(state string) func() bool {
		return func() bool {
			return slices.ContainsFunc(decodeJSON[[]struct{ State string }](t, c.must("job", "list", "--json")), func(j struct{ State string }) bool { return j.State == state })
		}
	}
	eventually(t, "the statement's job", listed("running"))
	askHive(t, conn, "CancelOperation", thriftrpc.Struct{1: op}, 2)
	eventually(t, "the job to be killed", listed("killed"))
}

func withPyHive(t *testing.T, addr, token string) {
	t.Parallel()
	python := os.Getenv("PYHIVE_PYTHON")
	if python == "" {
		t.Skip("set PYHIVE_PYTHON to a Python that has pyhive, thrift_sasl and sqlalchemy")
	}
	cmd := exec.CommandContext(t.Context(), python, "-I", filepath.Join(checkout, "tests", "hiveserver", "with_pyhive.py"), addr, token)
	cmd.Env = []string{"HOME=" + t.TempDir(), "LC_ALL=C.UTF-8"}
	resultOf(t, cmd).succeeded(t)
}

const beelineScript = `CREATE DATABASE bee;
USE bee;
CREATE TABLE t (id int, name string, price decimal(5,2), day date, tags array<string>, CONSTRAINT pk PRIMARY KEY (id) DISABLE);
INSERT INTO t SELECT ${n}, 'é', 1.5, DATE '2020-01-02', array('a');
SELECT *, NULL, CAST(0.1 AS float), true FROM t;
SET p2pmr.direct.bytes=-1;
SELECT 'rows', count(*) FROM t;
!tables
!columns t
!primarykeys t
!typeinfo
!dbinfo
SELECT nme FROM t;
`

func withBeeline(t *testing.T, addr, token string) {
	t.Parallel()
	jars := os.Getenv("HIVE_JARS")
	if jars == "" {
		t.Skip("set HIVE_JARS to a folder with the jars of Beeline and hive-jdbc, such as pyspark's")
	}
	home := t.TempDir()
	if err := os.WriteFile(filepath.Join(home, "script.sql"), []byte(beelineScript), 0o600); err != nil {
		t.Fatal(err)
	}
	cmd := exec.CommandContext(t.Context(), "java", "-Xmx256m", "-XX:TieredStopAtLevel=1", "-Duser.home="+home, "-Dfile.encoding=UTF-8",
		"-cp", filepath.Join(jars, "*"), "org.apache.hive.beeline.BeeLine", "-u", "jdbc:hive2://"+addr+"/default?p2pmr.zone=UTC#n=7",
		"-n", "bob", "-p", token, "--outputformat=csv2", "-f", "script.sql")
	cmd.Dir, cmd.Env = home, []string{"HOME=" + home, "LC_ALL=C.UTF-8", "PATH=" + os.Getenv("PATH")}
	output, _ := cmd.CombinedOutput() // its last statement fails
	for _, want := range []string{
		"Connected to: Apache Hive", "id,name,price,day,tags", `7,é,1.50,2020-01-02,["a"],NULL,0.1,true`, "rows,1", "INFO  : the job ",
		",bee,t,TABLE,", ",bee,t,price,3,DECIMAL,5,", ",bee,t,id,1,pk", "TIMESTAMP,93,", "line 1, column 8", "state=42000",
	} {
		if !strings.Contains(string(output), want) {
			t.Errorf("Beeline did not print %q", want)
		}
	}
	if t.Failed() {
		t.Logf("it printed:\n%s", output)
	}
}
