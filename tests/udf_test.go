package tests

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func needPython(t *testing.T) {
	t.Helper()
	if _, err := exec.LookPath("python3"); err != nil {
		t.Skip(err)
	}
}

// creating declares temporary functions of a program, each as NAME or NAME=ENTRY.
func creating(program string, names ...string) (statements string) {
	for _, name := range names {
		parts := strings.SplitN(name, "=", 2)
		statements += fmt.Sprintf("CREATE TEMPORARY FUNCTION %s AS '%s' USING FILE '%s';", parts[0], parts[len(parts)-1], program)
	}
	return statements
}

func localQuery(t *testing.T, dir, language, text string) result {
	t.Helper()
	args := []string{language, "--local", "-e", text}
	if language == "sql" {
		args = append(args, "--warehouse", filepath.Join(dir, "warehouse"))
	}
	return p2pmr(t, dir, args...)
}

func wantLocal(t *testing.T, dir, language, text, want string) {
	t.Helper()
	if got := localQuery(t, dir, language, text).succeeded(t); got != want {
		t.Errorf("%s\ngives\n%s\nwant\n%s", text, got, want)
	}
}

func TestFunctionsInBothLanguages(t *testing.T) {
	t.Parallel()
	t.Run("go", func(t *testing.T) {
		t.Parallel()
		checkFunctions(t, builtJob(t, "testdata/functions"), "main.go:")
	})
	t.Run("python", func(t *testing.T) {
		t.Parallel()
		needPython(t)
		checkFunctions(t, filepath.Join(checkout, "tests/testdata/functions/odd.py"), `File "odd.py", line`)
	})
}

func checkFunctions(t *testing.T, program, frame string) {
	dir := folderWith(t, map[string]string{"in": "a\t1\na\t1\na\t2\nb\t\nc\t3\n"})
	const everything = `named_struct('flag', true, 'whole', -9223372036854775807L, 'real', cast('NaN' AS double), 'text', 'é"\\\n[,😀', 'raw', unhex('ff00'),
		'day', date '1901-02-03', 'moment', timestamp '2001-02-03 04:05:06.789', 'money', cast(12345678901234567890.25 AS decimal(38,18)),
		'items', array(1L, NULL), 'map', map(7L, 'x'))`
	wantLocal(t, dir, "sql", creating(program, "echo", "nulls", "misbehave", "upto", "uniques=Distinct", "numbers=Numbers")+asJobs+`
		SELECT echo(e) = e, nulls(), nulls('a', NULL, cast(NULL AS int)), misbehave('fine'), misbehave(NULL) FROM (SELECT `+everything+` AS e) t;
		CREATE TABLE n (n BIGINT) STORED AS numbers;
		INSERT INTO n SELECT upto(5000);
		SELECT n % 2 AS k, uniques(n DIV 4), count(DISTINCT n DIV 4), uniques(n) FILTER (WHERE n < 3), uniques(DISTINCT n % 10) FROM n GROUP BY n % 2 ORDER BY k;
		SELECT uniques(n) FROM n WHERE n < 0;
		SELECT sum(u) FROM (SELECT uniques(n DIV 2) OVER (ORDER BY n ROWS 39 PRECEDING) AS u FROM n WHERE n < 100) t;
		SELECT count(*), count(i), sum(i) FROM n LATERAL VIEW OUTER upto(nullif(n % 4, 1)) v AS i;
		SELECT upto(1000000000000) LIMIT 1`,
		"true\t0\t2\tfine\tNULL\n0\t1250\t1250\t2\t5\n1\t1250\t1250\t1\t5\n0\n1650\n8750\t6250\t5000\n0\n")

	wantLocal(t, dir, "pig", fmt.Sprintf(`REGISTER '%s' AS f;
		a = LOAD 'in' AS (k, n);
		g = FOREACH (GROUP a BY k) { big = FILTER a BY n > 1; sorted = ORDER a BY n; GENERATE group, f.Distinct(a.n), f.Distinct(big.n), f.Distinct(sorted.n); };
		o = ORDER g BY group; DUMP o;
		u = FOREACH a GENERATE FLATTEN(f.upto(n));
		STORE u INTO 'out' USING f.Numbers();
		l = LOAD 'out' USING f.Numbers() AS (n:int);
		s = FOREACH (GROUP l ALL) GENERATE COUNT(l), SUM(l.n); DUMP s;`, program), "(a,2,1,2)\n(b,0,0,0)\n(c,1,1,1)\n(7,4)\n")

	misbehave := func(how string) result {
		return localQuery(t, dir, "sql", creating(program, "misbehave")+"SELECT misbehave(how) FROM (SELECT explode(array('fine', '"+how+"')) AS how) t")
	}
	misbehave("raise").failedWith(t, `the function misbehave failed on ("raise")`, frame)
	misbehave("exit").failedWith(t, "the function misbehave ended", "exit status 3", "goodbye")
	localQuery(t, dir, "sql", creating(program, "unfit")).failedWith(t, "unfit cannot be used", "no type like")

	pids := filepath.Join(dir, "pids")
	hanging := commandOf(t.Context(), []string{binary}, []string{"sql", "--local", "--warehouse", filepath.Join(dir, "warehouse"),
		"-e", creating(program, "misbehave") + "SET p2pmr.timeout=2s; SELECT misbehave('hang')"})
	hanging.Env = append(hanging.Environ(), "PIDS="+pids)
	resultOf(t, hanging).failedWith(t, "the function misbehave gave no answer for 2s")
	listed, _ := os.ReadFile(pids) // on a loaded machine it may not have come so far
	awaitEnded(t, string(listed))
}

func TestFunctionsOfScripts(t *testing.T) {
	t.Parallel()
	needPython(t)
	dir := folderWith(t, map[string]string{
		"in": "ann\t3\t[k#v]\nbob\t\t\n",
		"f.py": "\ufefffrom pig_util import outputSchema\r\n" + `
@outputSchema("twice:long")
def twice(n): return None if n is None else 2 * n
@outputSchema("letters:{t:(letter:chararray)}")
def letters(s): return [(c,) for c in s[:2]]
@outputSchema("size:int")
def size(bag): return len(set(bag))
def pair(s, m): return s, m and m["k"]
def liar(n: int) -> int: return "no"
`,
		"broken.py": "def f(:\n",
		"short": `#!/bin/sh
read -r _ <&3 && echo '{"results":[{"name":"f","kind":"scalar","params":[{"type":"int"}],"result":"int"}]}' | {
	if [ -n "$(ls -d p2pmr-functions-* 2>/dev/null)" ]; then echo '{"results":[]}'; else cat; fi
} >&4
`,
	})
	const register = "REGISTER 'f.py' USING streaming_python AS f; a = LOAD 'in' AS (name:chararray, n:int, m:map[]);"
	wantLocal(t, dir, "pig", register+`b = FOREACH a GENERATE f.twice(n), f.letters(name), f.size(f.letters(name)), f.pair(name, m); DESCRIBE b; DUMP b;`,
		"b: {twice: long,letters: {t: (letter: chararray)},size: int,bytearray}\n(6,{(a),(n)},2,(ann,v))\n(,{(b),(o)},2,(bob,))\n")
	localQuery(t, dir, "pig", register+"b = FOREACH a GENERATE f.twise(n);").failedWith(t, "f.twice")
	localQuery(t, dir, "sql", creating("f.py", "liar")+"SELECT liar(7)").failedWith(t, `the function liar gave "no" on (7), which is no bigint`)
	localQuery(t, dir, "sql", creating("f.py", "liar")+"SELECT liar(1, 2)").failedWith(t, "liar takes 1 argument")
	localQuery(t, dir, "sql", creating("broken.py", "f")).failedWith(t, `File "broken.py", line 1`, "SyntaxError")
	localQuery(t, dir, "sql", creating("short", "f")+"SELECT f(1)").failedWith(t, "the function f gave 0 results for 1 rows")
}

func TestPermanentFunctionsOnACluster(t *testing.T) {
	t.Parallel()
	needPython(t)
	c, dir := startCluster(t, 1), t.TempDir()
	p2pmr(t, dir, "new", "functions", "own").succeeded(t)
	own := filepath.Join(dir, "own")
	wantLocal(t, own, "sql", "SOURCE try.sql", "NY\t4.0\n")
	c.store(map[string]string{"settings": "# sizes\r\nleft width=2\r\nleft height=8\r\n"})
	c.must("sql", "-e", fmt.Sprintf(`
		CREATE FUNCTION settings AS 'settings' USING FILE '%s';
		CREATE FUNCTION left_one AS 'matcher("^left w")' USING FILE '%[1]s';
		CREATE FUNCTION geomean AS 'Geomean' USING FILE '%[1]s/functions.py';
		CREATE EXTERNAL TABLE s (name STRING, value INT) ROW FORMAT SERDE 'settings' LOCATION '/in'`, own))
	c.must("pig", "-e", fmt.Sprintf(`REGISTER '%s/functions.py'; DEFINE tall Matcher('height');
		a = LOAD '/in' USING Settings() AS (name, value); b = FILTER a BY tall(name); STORE b INTO '/tall' USING Settings();`, own))
	if got := c.must("fs", "cat", "/tall/part*"); got != "left height=8\n" {
		t.Errorf("Pig stored %q", got)
	}
	if err := os.RemoveAll(own); err != nil {
		t.Fatal(err)
	}
	c.wantRows(`SELECT round(geomean(value), 3), sum(if(left_one(name), value, 0)) FROM s; DESCRIBE FUNCTION left_one; SHOW FUNCTIONS LIKE '*geomean'`,
		"4.0\t2\nleft_one(string) - scalar, giving boolean\ndefault.geomean\n")

	t.Log("those who can write files cannot change what a function runs")
	const programs = "/user/hive/warehouse/.functions"
	listed := strings.Fields(c.must("fs", "ls", programs+"/*/functions.py"))
	c.must("fs", "rm", listed[len(listed)-1])
	c.must("fs", "cp", "/in/settings", listed[len(listed)-1])
	c.run("sql", "-e", "SELECT geomean(1)").failedWith(t, "was changed or removed")

	c.must("sql", "-e", "DROP FUNCTION geomean; DROP FUNCTION left_one; DROP FUNCTION settings")
	c.run("sql", "-e", "SELECT * FROM s").failedWith(t, "default.settings, which does not exist")
	if left := c.must("fs", "ls", programs); left != "" {
		t.Errorf("programs were left:\n%s", left)
	}
}
