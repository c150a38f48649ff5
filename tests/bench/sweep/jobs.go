package main

import (
	"context"
	"fmt"
	"slices"

	"github.com/p2pmr/p2pmr/api"
)

const (
	parts = `p2pmr fs cat "$OUT/part*"`
	// lineTable declares the input as t, with a line in each row.
	lineTable = `CREATE TEMPORARY EXTERNAL TABLE t (line STRING) LOCATION '$IN';`
)

// builtin gives the ways to run a built-in job.
func builtin(job string) []way {
	return []way{
		sh("run", `p2pmr run `+job+` -i in -o $U`, `cat $U/part*`),
		sh("job submit", `p2pmr job submit `+job+` -i $IN -o $OUT`, parts),
	}
}

// lines is a setup whose input is a folder with one file, of an expression of awk's for each i.
func lines(expression string) string {
	return `mkdir in; each '` + expression + `' > in/part; share;`
}

func wordCount(name string, usual int, setup string) workload {
	const script = `l = LOAD '$IN'; w = FOREACH l GENERATE FLATTEN(TOKENIZE((chararray)\$0)) AS w; r = FOREACH (GROUP w BY w) GENERATE group, COUNT(w);`
	const streaming = `p2pmr mapred streaming -input $IN -output $OUT -mapper "tr ' ' '\n'" -reducer 'uniq -c'`
	return workload{name, usual,
		setup + queries(lineTable+"\n"+`SELECT w, count(*) FROM t LATERAL VIEW explode(split(line, ' ')) x AS w GROUP BY w;`),
		`cat in/* | awk '{ for (i = 1; i <= NF; i++) n[$i]++ } END { for (w in n) print w "\t" n[w] }'`,
		slices.Concat(builtin("wordcount"), sql(), pig(script), []way{sh("mapred streaming", streaming, parts+` | awk '{ print $2 "\t" $1 }'`)})}
}

func jobWork() []workload {
	const word = `"w" int(20000 * rand() ^ 4)`
	const longKeys = `sprintf("%0900d", 0) int(1e9 * rand())`
	return []workload{
		wordCount("count words", 50_000, lines(word+` " " `+word+` " " `+word+` " " `+word+` " " `+word+` " the"`)),
		wordCount("count in small files", 200, smallFiles+`share;`),
		{"sort long keys", 2000, lines(longKeys) + queries(lineTable+"\nSELECT line FROM t ORDER BY line;"), `cat in/*`,
			inOrder(slices.Concat(builtin("sort"), sql(), pig(`l = LOAD '$IN' AS (line:chararray); r = ORDER l BY line;`)))},
		{"many reducers", 20, `mkdir in; seq 5000 > in/part; share`, `sed 's/$/\t1/' in/part`, builtin(`wordcount -r $N`)},
		{"many maps", 50, lines(`sprintf("%063d", i)`), `sed 's/$/\t1/' in/part`, builtin(`wordcount --split-size 64`)},
		{"many jobs", 3, `mkdir in; echo a > in/part; share`, size, []way{
			sh("job submit", `for i in $(seq $N); do p2pmr job submit cat -i $IN -o $OUT/$i; done`, `p2pmr fs cat "$OUT/*/part*" | wc -l`),
			sh("mapred streaming", `for i in $(seq $N); do p2pmr mapred streaming -input $IN -output $OUT/$i -mapper cat; done`, `p2pmr fs cat "$OUT/*/part*" | wc -l`),
			{"Go", submitEach, `p2pmr fs cat "$OUT/*/part*" | wc -l`},
		}},
		{"list jobs", 3, `echo a > in; share; for i in $(seq $N); do p2pmr job submit cat --name $T -i $IN -o $PWD/$i; done`, size, []way{
			sh("job list", `p2pmr job list --all`, `grep -c $T`),
			sh("yarn", `p2pmr yarn application -list -appStates ALL`, `grep -c $T`),
			request("dashboard", "GET", "/jobs", `grep -c $T`),
		}},
	}
}

// inOrder has each way's result checked for order too.
func inOrder(ways []way) []way {
	for i, y := range ways {
		if y.then == "" {
			y.then = "cat"
		}
		ways[i].then = y.then + ` > sorted; sort -c sorted; cat sorted`
	}
	return ways
}

func submitEach(ctx context.Context, t *trial) error {
	for i := range t.n {
		job, err := t.client.Submit(ctx, api.Job{Program: "cat", Inputs: []string{t.input()}, Output: fmt.Sprint(t.output(), "/", i)}, api.SubmitOptions{})
		if err == nil {
			_, err = job.Wait(ctx, nil)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
