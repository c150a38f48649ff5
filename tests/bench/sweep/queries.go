package main

import "slices"

// queries is a setup that writes q.sql, a statement on each line. The shell expands them, and \${U} is a name of the way's own.
func queries(statements string) string { return "\ncat > q.sql <<END\n" + statements + "\nEND\n" }

// sql gives the ways to run q.sql.
func sql() []way {
	return []way{
		sh("SQL embedded", `p2pmr sql --local --warehouse $U --hivevar U=$U -f q.sql`, ""),
		sh("SQL", `p2pmr sql --hivevar U=$U -f q.sql`, ""),
		{"HiveServer2", hiveServer, ""},
	}
}

// pig gives the ways to store the relation r of a script, which the shell expands.
func pig(script string) []way {
	write := "cat > q.pig <<END\n" + script + " STORE r INTO '$OUT';\nEND\n"
	return []way{sh("Pig embedded", write+`p2pmr pig --local q.pig`, `cat $U/part*`), sh("Pig", write+`p2pmr pig q.pig`, parts)}
}

// query is a workload in HiveQL and, unless script is empty, in Pig Latin.
func query(name string, usual int, setup, want, statements, script string) workload {
	ways := sql()
	if script != "" {
		ways = slices.Concat(ways, pig(script))
	}
	return workload{name, usual, setup + queries(statements), want, ways}
}

func queryWork() []workload {
	const (
		tabs = ` ROW FORMAT DELIMITED FIELDS TERMINATED BY '\t' LOCATION '$IN';` + "\n"
		// Half of the rows have one key.
		skewed = `i, i % 2 ? "hot" : "k" int(n * rand() / 10), int(1000 * rand())`
		table  = `CREATE TEMPORARY EXTERNAL TABLE t (id INT, k STRING, v INT)` + tabs
		load   = `t = LOAD '$IN' AS (id:int, k:chararray, v:int);`
		wide   = `mkdir in; for r in $(seq 300); do seq -s $'\t' $((r % 100)) $((r % 100 + N - 1)); done > in/part; share;`
		few    = `mkdir in; each 'i, "k" i, i % 7' 1000 > in/part; share;`
	)
	rows := lines(skewed)
	return []workload{
		query("fetch rows", 30_000, rows, `cat in/*`, table+`SELECT * FROM t;`, `r = LOAD '$IN';`),
		query("distinct in groups", 50_000, rows, `cut -f 2,3 in/* | sort -u | cut -f 1 | uniq -c | awk '{ print $2 "\t" $1 }'`,
			table+`SELECT k, count(DISTINCT v) FROM t GROUP BY k;`,
			load+`r = FOREACH (GROUP t BY k) { d = DISTINCT t.v; GENERATE group, COUNT(d); };`),
		query("skewed join", 50_000, rows, `awk '{ n[$2]++ } END { for (k in n) s += n[k] * n[k]; printf "%.0f\n", s }' in/*`,
			table+`SELECT sum(n) FROM t JOIN (SELECT k, count(*) AS n FROM t GROUP BY k) c ON t.k = c.k;`,
			load+`c = FOREACH (GROUP t BY k) GENERATE group, COUNT(t) AS n; j = JOIN t BY k, c BY group; r = FOREACH (GROUP j ALL) GENERATE SUM(j.n);`),
		query("first of each group", 50_000, rows, `awk '{ last[$2] = $1 } END { for (k in last) print last[k] }' in/*`,
			table+`SELECT id FROM (SELECT id, row_number() OVER (PARTITION BY k ORDER BY id DESC) AS n FROM t) w WHERE n = 1;`,
			load+`r = FOREACH (GROUP t BY k) { o = ORDER t BY id DESC; f = LIMIT o 1; GENERATE FLATTEN(f.id); };`),
		query("sliding window", 20_000, rows, size,
			table+`SELECT count(m) FROM (SELECT max(v) OVER (ORDER BY id ROWS BETWEEN $((N / 10 + 1)) PRECEDING AND CURRENT ROW) AS m FROM t) w;`, ""),
		query("JSON and patterns", 20_000, lines(`"{\"a\": {\"b\": " i "}, \"url\": \"http://h" i % 9 ".org/p?q=" i "\"}"`), size,
			lineTable+"\n"+`SELECT count(*) FROM t WHERE get_json_object(line, '\$.a.b') = regexp_extract(line, 'q=([0-9]+)', 1);`, ""),
		query("through Parquet", 50_000, rows, `awk '{ s += $3 } END { print s }' in/*`,
			table+`CREATE TABLE \${U} STORED AS PARQUET AS SELECT * FROM t;`+"\n"+`SELECT sum(v) FROM \${U} WHERE k IS NOT NULL;`, ""),
		query("many columns", 300, wide, `sort -u in/*`,
			`CREATE TEMPORARY EXTERNAL TABLE t ($(seq -s , -f 'c%.0f INT' $N))`+tabs+`SELECT DISTINCT * FROM t;`,
			`t = LOAD '$IN' AS ($(seq -s , -f 'c%.0f:int' $N)); r = DISTINCT t;`),
		query("many aggregates", 100, few, `seq -s $'\t' 7 $((N + 6))`,
			table+`SELECT $(seq -s , -f 'max(v + %.0f)' $N) FROM t;`, ""),
		query("long IN and CASE", 500, few, `echo $((N < 1000 ? N : 1000))`,
			table+`SELECT sum(CASE id $(seq -s ' ' -f 'WHEN %.0f THEN 1' $N) END) FROM t WHERE k IN ($(seq -s , -f "'k%.0f'" $N));`, ""),
		query("many unions", 20, few, size,
			table+`SELECT count(*) FROM ($(seq -s ' UNION ALL ' -f 'SELECT k FROM t WHERE id = %.0f' $N)) u;`, ""),
		query("many joins", 3, few, `echo 1000`,
			table+`SELECT count(*) FROM t $(for i in $(seq $N); do echo -n " JOIN t t$i ON t$i.id = t.id"; done);`, ""),
		query("many values", 2000, "", size,
			`CREATE TABLE \${U} (id INT, k STRING);`+"\n"+`INSERT INTO \${U} VALUES $(seq -s , -f "(%.0f, 'k')" $N);`+"\n"+`SELECT count(*) FROM \${U};`, ""),
		query("many partitions", 50, rows, `echo $N; echo 1`,
			table+`CREATE TABLE \${U} (k STRING) PARTITIONED BY (id INT);`+"\n"+`INSERT INTO \${U} PARTITION (id) SELECT k, id FROM t;`+"\n"+
				`SELECT count(k) FROM \${U};`+"\n"+`SELECT count(k) FROM \${U} WHERE id = 1;`+"\n"+`DROP TABLE \${U};`, ""),
		query("many inserts", 10, "", size,
			`CREATE TABLE \${U} (id INT);`+"\n"+`$(seq -f 'INSERT INTO ${U} VALUES (%.0f);' $N)`+"\n"+`SELECT count(*) FROM \${U};`, ""),
		query("many tables", 30, "", `seq -f t%.0f $N`,
			`CREATE DATABASE \${U};`+"\n"+`USE \${U};`+"\n"+`$(seq -f 'CREATE TABLE t%.0f (id INT);' $N)`+"\n"+`SHOW TABLES;`, ""),
	}
}
