package tests

import (
	"fmt"
	"strconv"
	"strings"
)

// sql runs statements on the node's cluster.
func (l *limitTrial) sql(script string) error { return l.run("sql", "-f", l.file("script", script)) }

// pig runs a script in which the relation r0 has a number, n.
func (l *limitTrial) pig(script string) error {
	l.file("in", "1\n")
	return l.run("pig", "-x", "local", l.file("script", pigStart+script))
}

const pigStart = "r0 = LOAD 'in' AS (n: int);\n"

func hiveScript(script func(n int) string) func(*limitTrial, int) error {
	return func(l *limitTrial, n int) error { return l.sql(strings.ReplaceAll(script(n), "NAME", l.name)) }
}

func pigScript(script func(n int) string) func(*limitTrial, int) error {
	return func(l *limitTrial, n int) error { return l.pig(script(n)) }
}

// pythonFunction tries one that returns an expression of n.
func pythonFunction(result, body string) func(*limitTrial, int) error {
	return func(l *limitTrial, n int) error {
		needPython(l.t)
		l.file("f.py", fmt.Sprintf("def f(n: int) -> %s:\n    return %s\n", result, body))
		return l.run("sql", "--local", "-e", fmt.Sprintf("CREATE TEMPORARY FUNCTION f AS 'f' USING FILE 'f.py'; SELECT f(%d) IS NULL", n))
	}
}

func makePartitions(n int) string {
	return fmt.Sprintf("CREATE TABLE NAME (a string) PARTITIONED BY (p int);"+
		"INSERT INTO NAME PARTITION (p) SELECT s, i FROM (SELECT posexplode(split(repeat(',', %d), ',')) AS (i, s)) t", n-1)
}

func hiveLimits() []limit {
	return []limit{
		{what: "a statement", most: 4 * mib, far: 16 * mib, says: "4 MiB", try: hiveScript(func(n int) string { return "SELECT length('" + letters(n-17) + "')" })},
		{what: "a statement's depth", most: 200, far: mib, try: hiveScript(func(n int) string { return "SELECT " + nested(n-1, "(", "1", ")") })},
		{what: "a Hive database's name", most: 250, far: mib, try: func(l *limitTrial, n int) error { return l.sql("CREATE DATABASE " + l.padded(n)) }},
		{what: "a Hive table's name", most: 250, far: mib, try: func(l *limitTrial, n int) error { return l.sql("CREATE TABLE " + l.padded(n) + " (a int)") }},
		{what: "columns", most: 10_000, try: hiveScript(func(n int) string {
			return "CREATE TABLE NAME (" + numbered(n, "c# int", ", ") + "); SELECT * FROM NAME"
		})},
		{what: "buckets", most: 100_000, far: 1 << 30, try: hiveScript(func(n int) string {
			return fmt.Sprintf("CREATE TABLE NAME (a int) CLUSTERED BY (a) INTO %d BUCKETS", n)
		})},
		{what: "partitions that a statement makes", most: 1000, costly: true, try: hiveScript(makePartitions)},
		{what: "a statement's writes to the metadata", far: 3000, says: "5000", costly: true, try: hiveScript(func(n int) string {
			return "SET hive.exec.max.dynamic.partitions=10000;" + makePartitions(n)
		})},
		{what: "SOURCE", most: 32, try: func(l *limitTrial, n int) error {
			l.file("s0", "SELECT 1")
			for i := range n {
				l.file("s"+strconv.Itoa(i+1), "SOURCE s"+strconv.Itoa(i))
			}
			return l.run("sql", "-f", "s"+strconv.Itoa(n))
		}},
		{what: "joins", most: 200, far: 50_000, try: hiveScript(func(n int) string {
			return "SELECT 1 FROM (SELECT 1 a) t0" + chained(n, " JOIN (SELECT 1 a) t# ON t#.a = t@.a")
		})},
		{what: "chained operators", most: 1000, far: mib, try: hiveScript(func(n int) string { return "SELECT 1" + strings.Repeat("+1", n) })},
		{what: "subqueries", most: 1000, far: 50_000, try: hiveScript(func(n int) string { return "SELECT " + numbered(n, "(SELECT #)", ", ") })},
		{what: "windows", most: 1000, far: 50_000, try: hiveScript(func(n int) string {
			return "SELECT " + numbered(n, "sum(a + #) OVER ()", ", ") + " FROM (SELECT 1 a) t"
		})},
		{what: "grouping sets", most: 4096, far: 100_000, try: hiveScript(func(n int) string {
			return "SELECT count(*) FROM (SELECT 1 a) t GROUP BY a GROUPING SETS (" + numbered(n, "(a)", ", ") + ")"
		})},
		{what: "pieces of a split", most: 2_000_000, far: 20_000_000, try: hiveScript(func(n int) string { return fmt.Sprintf("SELECT size(split(repeat(',', %d), ','))", n) })},
		{what: "matches of a pattern", far: 20_000_000, says: "2000000", costly: true, try: hiveScript(func(n int) string {
			return fmt.Sprintf("SELECT length(regexp_replace(repeat('a', %d), '[ab]', ''))", n)
		})},
		{what: "a function's result", most: 16 * mib, far: 2_000_000_000, try: hiveScript(func(n int) string {
			return fmt.Sprintf("SET p2pmr.memory=64MiB; SELECT length(repeat('x', %d))", n)
		})},
		{what: "results of 1 MiB in one row", most: 64, far: 10_000, says: "all functions", try: hiveScript(func(n int) string {
			return "SET p2pmr.memory=64MiB; SELECT " + numbered(n, "length(rpad('#', 1048576, 'x'))", ", ")
		})},
		{what: "doublings of a type", most: 15, far: 100, says: "100000", try: hiveScript(func(n int) string {
			return "WITH t0 AS (SELECT 1 a)" + chained(n, ", t# AS (SELECT struct(a, a) a FROM t@)") + fmt.Sprintf(" SELECT 1 FROM t%d WHERE a IS NULL", n)
		})},
		{what: "a pattern that backtracks", far: 100, says: "backtracks", costly: true, try: hiveScript(func(n int) string {
			return fmt.Sprintf(`SELECT repeat('a', %d) RLIKE '^(?=a)(a+)+\\1b'`, n)
		})},
		{what: "a function's reply in MiB", most: 63, far: 100, says: "64 MiB", costly: true, try: pythonFunction("str", "'x' * (n << 20)")},
		{what: "a table's line", most: 256 * mib, far: 8 << 30, says: "256 MiB", costly: true, try: func(l *limitTrial, n int) error {
			l.line("in", n)
			return l.run("sql", "--local", "-e", "CREATE TEMPORARY EXTERNAL TABLE t (a string) LOCATION 'file:"+l.cluster.workDir+"'; SELECT length(a) FROM t")
		}},
	}
}

func pigLimits() []limit {
	return []limit{
		{what: "a Pig script", most: 4 * mib, far: 16 * mib, try: pigScript(func(n int) string { return "--" + letters(n-2-len(pigStart)) })},
		{what: "Pig's nesting", most: 200, far: mib, try: pigScript(func(n int) string {
			return "r = FOREACH r0 GENERATE " + nested(n-2, "(", "n", ")") + "; DUMP r;"
		})},
		{what: "Pig's operators", most: 1000, far: 50_000, try: pigScript(func(n int) string {
			return chained(n, "r# = FOREACH r@ GENERATE n + 1 AS n;\n") + fmt.Sprintf("DUMP r%d;", n)
		})},
		{what: "the depth of macros", most: 50, far: 5000, try: pigScript(func(n int) string {
			return "DEFINE m0(a) RETURNS b { $b = LIMIT $a 1; };\n" + chained(n-1, "DEFINE m#(a) RETURNS b { $b = m@($a); };\n") + fmt.Sprintf("r = m%d(r0); DUMP r;", n-1)
		})},
		{what: "uses of macros", most: 10_000, try: pigScript(func(n int) string {
			return "DEFINE m(a) RETURNS b { $b = LIMIT $a 1; };\n" + numbered(n, "r# = m(r0);", "\n")
		})},
		{what: "dimensions of a CUBE", most: 12, far: 100, says: "4096", try: pigScript(func(n int) string {
			return "w = FOREACH r0 GENERATE " + numbered(n, "n AS c#", ", ") + "; c = CUBE w BY CUBE(" + numbered(n, "c#", ", ") + "); k = FOREACH c GENERATE COUNT(cube); DUMP k;"
		})},
		{what: "doublings of a Pig type", most: 15, far: 100, says: "100000", try: pigScript(func(n int) string { return chained(n, "r# = FOREACH r@ GENERATE TOTUPLE($0, $0);\n") })},
		{what: "a bag's lines of 1 KiB", far: 40_000, says: "p2pmr.memory", try: func(l *limitTrial, n int) error {
			return l.pig("SET p2pmr.memory '64MiB'; k = LOAD '" + l.file("lines", numbered(n, letters(1024)+"#", "\n")) + "'; g = GROUP k ALL; DUMP g;")
		}},
		{what: "a Bloom filter's bits", far: 8 * mib, says: "at most", try: pigScript(func(n int) string {
			return fmt.Sprintf("DEFINE b BuildBloom('jenkins', 'fixed', '%d', '3'); g = GROUP r0 ALL; f = FOREACH g GENERATE b(r0.n); DUMP f;", n)
		})},
		{what: "keys of MultiStorage", most: 1000, costly: true, try: func(l *limitTrial, n int) error {
			return l.pig("k = LOAD '" + l.file("keys", numbered(n, "#", "\n")) + "'; STORE k INTO 'out' USING org.apache.pig.piggybank.storage.MultiStorage('out', '0');")
		}},
	}
}
