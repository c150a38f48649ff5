package tests

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/p2pmr/p2pmr/api/hbase/model"
)

// withNumber tries a command in whose arguments # is the number and NAME a new name. The file "in" has one line.
func withNumber(args ...string) func(*limitTrial, int) error {
	return func(l *limitTrial, n int) error {
		l.file("in", "a b\n")
		filled := slices.Clone(args)
		for i := range filled {
			filled[i] = strings.NewReplacer("#", strconv.Itoa(n), "NAME", l.name).Replace(args[i])
		}
		return l.run(filled...)
	}
}

// padded is a new name of n bytes.
func (l *limitTrial) padded(n int) string { return l.name + letters(n-len(l.name)) }

func fileLimits() []limit {
	return []limit{
		{what: "a file's name", most: 255, far: 100_000, try: func(l *limitTrial, n int) error { return l.run("fs", "mkdir", "/"+l.padded(n)) }},
		{what: "new folders of a path", most: 1000, far: 60_000, try: func(l *limitTrial, n int) error {
			if err := l.run("fs", "mkdir", "/"+l.name+strings.Repeat("/a", n-1)); err != nil {
				return err
			}
			return errors.Join(l.run("fs", "count", "/"+l.name), l.run("fs", "rm", "-r", "--skip-trash", "/"+l.name))
		}},
		{what: "a block", most: 1 << 30, far: 1 << 50, says: "GiB", try: withNumber("fs", "put", "--block-size", "#", "in", "/NAME")},
		{what: "the least block", far: 1023, says: "1KiB", try: withNumber("fs", "put", "--block-size", "#", "in", "/NAME")},
		{what: "a file's replicas", most: 512, far: 1 << 40, try: withNumber("fs", "put", "--replicas", "#", "in", "/NAME")},
		{what: "replicas by setrep", most: 512, far: 1 << 40, try: withNumber("fs", "setrep", "#", "/in/kept")},
		{what: "files to concat", most: 500, far: 2000, try: func(l *limitTrial, n int) error {
			for i := range n + 1 {
				l.file(strconv.Itoa(i), "x")
			}
			l.cluster.must("fs", "put", ".", "/"+l.name)
			return l.run(slices.Concat([]string{"fs", "concat", "/" + l.name + "/0"}, strings.Fields(numbered(n, "/"+l.name+"/#", " ")))...)
		}},
		{what: "blocks of an append", most: 10_000, far: 30_000, costly: true, try: func(l *limitTrial, n int) error {
			l.cluster.must("fs", "put", "--block-size", "1KiB", l.file("start", letters(8<<10)), "/"+l.name)
			return l.run("fs", "append", l.file("more", letters(n<<10)), "/"+l.name)
		}},
		{what: "files that sync copies at a time", most: 64, far: 1 << 40, try: withNumber("fs", "sync", "--parallel", "#", "file:.", "/NAME")},
		{what: "seconds of a profile", far: 301, says: "300", try: func(l *limitTrial, n int) error {
			answer := webOf(l.t, l.cluster.nodes[0]).at("GET", fmt.Sprintf("http://%s/debug/pprof/profile?seconds=%d", l.node.HTTP, n), "")
			answer.want(http.StatusBadRequest)
			return errors.New(answer.body)
		}},
	}
}

func jobLimits() []limit {
	return []limit{
		{what: "reducers", most: 20_000, far: 1 << 40, try: withNumber("run", "wordcount", "-i", "in", "--dry-run", "-r", "#")},
		{what: "map tasks", most: 200_000, far: 1 << 33, try: func(l *limitTrial, n int) error {
			return l.run("run", "wordcount", "-i", l.line("in", n), "--dry-run", "--split-size", "1")
		}},
		{what: "a priority", most: 1000, far: 1 << 30, try: withNumber("job", "submit", "wordcount", "-i", "/in", "-o", "/NAME", "--priority", "#")},
		{what: "a queue's percent", most: 100, far: 1 << 40, try: withNumber("queue", "set", "NAME", "--limit", "#%")},
		{what: "a record in 64 MiB", most: 16 * mib, far: 8 << 30, says: "16 MiB", try: func(l *limitTrial, n int) error {
			return l.run("run", "grep", "y", "-i", l.line("in", n), "--memory", "64MiB", "--split-size", "16GiB")
		}},
		{what: "a record", most: 256 * mib, far: 8 << 30, says: "256 MiB", costly: true, try: func(l *limitTrial, n int) error {
			return l.run("run", "--mapper", "wc -c", "-r", "0", "-i", l.line("in", n), "--split-size", "16GiB")
		}},
		{what: "a key and value from a Go job in MiB", most: 256, far: 1025, says: "256 MiB that a task has room for; emit it in pieces\n", costly: true, try: func(l *limitTrial, n int) error {
			return l.run("run", builtJob(l.t, goJob(l.t, oneKeyJob)), "-i", l.file("in", "x\n"), "-r", "1", "--memory", "2GiB", "--attempts", "1", "-D", "count=1", "-D", fmt.Sprint("size=", n*mib))
		}},
		{what: "tasks that each meet a long record", far: 2, try: func(l *limitTrial, n int) error {
			l.cluster.must("fs", "put", l.line("in", 40*mib), "/"+l.name+"/1")
			for i := 2; i <= n; i++ {
				l.cluster.must("fs", "put", "in", fmt.Sprint("/", l.name, "/", i))
			}
			l.cluster.must("job", "submit", "--mapper", "wc -c", "-r", "0", "--cpus", "0.1", "--split-size", "40MiB", "--attempts", "1", "-i", "/"+l.name, "-o", "/"+l.name+"/out")
			if got := l.cluster.must("fs", "cat", "/"+l.name+"/out/part-*"); got != strings.Repeat(fmt.Sprintln(40*mib+1), n) {
				l.t.Errorf("the tasks counted %q", got)
			}
			return nil
		}},
		{what: "files that a task leaves", most: 250, far: 1000, try: withNumber("run", "-i", "in", "-o", "out", "-r", "0", "--attempts", "1",
			"--mapper", `for i in $(seq #); do : > "$P2PMR_OUTPUT_DIR/f$i"; done`)},
		{what: "the least memory of a task", far: 64*mib - 1, says: "64", try: withNumber("run", "wordcount", "-i", "in", "--memory", "#")},
		{what: "local nodes", far: 65, says: "64", try: withNumber("cluster", "up", "--nodes", "#")},
		{what: "a cluster's replicas", far: 256, says: "255", try: withNumber("cluster", "set", "--replicas", "#")},
		{what: "a lock's session in seconds", most: 40, far: 1 << 20, try: withNumber("lock", "NAME", "--session-timeout", "#s", "--", "true")},
	}
}

// tableScript tries the shell's commands that script returns.
func tableScript(script func(l *limitTrial, n int) string) func(*limitTrial, int) error {
	return func(l *limitTrial, n int) error { return l.run("table", l.file("script", script(l, n))) }
}

// putCells writes so many cells of a size to the trial's row at once, with qualifiers from first on.
func (l *limitTrial) putCells(tables model.Tables, first, cells, size int) error {
	changes, value := make([]model.Change, cells), make([]byte, size)
	for i := range changes {
		changes[i] = model.Change{Cell: model.Cell{Family: "f", Qualifier: strconv.AppendInt(nil, int64(first+i), 10), Timestamp: model.Now, Value: value}}
	}
	_, err := tables.Mutate(l.t.Context(), "t", model.Mutation{Row: []byte(l.name), Changes: changes})
	return err
}

// writeRow has a script write a cell to a table. That must take one attempt, even if it fails.
func (l *limitTrial) writeRow(cell string) error {
	l.cluster.must("fs", "put", l.file("in", l.name+"\t"+cell+"\n"), "/"+l.name)
	g := newGate(l.t)
	g.open()
	err := l.run("job", "submit", "--mapper", g.before("cat"), "-r", "0", "--split-size", "1GiB", "-i", "/"+l.name, "-o", "hbase://t")
	if attempts := len(g.arrivals()); attempts != 1 {
		l.t.Errorf("the job made %d attempts", attempts)
	}
	return err
}

func tableLimits() []limit {
	scan := func(filter func(n int) string) func(*limitTrial, int) error {
		return tableScript(func(_ *limitTrial, n int) string { return `get 't', 'kept', {FILTER => "` + filter(n) + `"}` })
	}
	return []limit{
		{what: "a cell's names", most: 4000, far: mib, try: tableScript(func(l *limitTrial, n int) string {
			return "put 't', '" + l.padded(n-2) + "', 'f:q', 'v'"
		})},
		{what: "a cell's value", most: 1_048_566, far: 12 * mib, try: tableScript(func(l *limitTrial, n int) string {
			return "put 't', '" + l.name + "', 'f:q', '" + letters(n) + "'"
		})},
		{what: "a value from a job", most: 1_048_566, far: 12 * mib, try: func(l *limitTrial, n int) error { return l.writeRow("f:q=" + letters(n)) }},
		{what: "a missing family in a job", far: 1, says: `family "g"`, try: func(l *limitTrial, _ int) error { return l.writeRow("g:q=v") }},
		{what: "cells of a write", most: 4999, far: 50_000, try: func(l *limitTrial, n int) error { return l.putCells(l.cluster.client().Tables(), 0, n, 1) }},
		{what: "a write in 64 KiB", most: 47, far: 2000, says: "3 MiB", try: func(l *limitTrial, n int) error { return l.putCells(l.cluster.client().Tables(), 0, n, 64<<10) }},
		{what: "a row's read in MB", most: 50, far: 100, says: "48 MiB", costly: true, try: func(l *limitTrial, n int) error {
			tables := l.cluster.client().Tables()
			for i := range n {
				if err := l.putCells(tables, i, 1, 1_000_000); err != nil {
					l.t.Fatal(err)
				}
			}
			return l.run("table", "-e", "get 't', '"+l.name+"', {MAXLENGTH => 1}")
		}},
		{what: "a table's name", most: 255, far: mib, try: tableScript(func(l *limitTrial, n int) string { return "create '" + l.padded(n) + "', 'f'" })},
		{what: "a namespace's name", most: 255, far: mib, try: tableScript(func(l *limitTrial, n int) string { return "create_namespace '" + l.padded(n) + "'" })},
		{what: "a family's name", most: 255, far: mib, try: tableScript(func(l *limitTrial, n int) string { return "create '" + l.name + "', '" + letters(n) + "'" })},
		{what: "families", most: 256, far: 50_000, try: tableScript(func(l *limitTrial, n int) string { return "create '" + l.name + "', " + numbered(n, "'f#'", ", ") })},
		{what: "splits", most: 256, far: 50_000, costly: true, try: tableScript(func(l *limitTrial, n int) string {
			return "create '" + l.name + "', 'f', SPLITS => [" + numbered(n, "'#'", ", ") + "]"
		})},
		{what: "a filter's bytes", most: 64 << 10, far: 8 * mib, try: scan(func(n int) string { return "PrefixFilter('" + letters(n-16) + "')" })},
		{what: "a filter's patterns", most: 64, try: scan(func(n int) string { return numbered(n, "RowFilter(=, 'regexstring:a#')", " OR ") })},
		{what: "a filter's depth", most: 100, far: 30_000, try: scan(func(n int) string { return nested(n-1, "(", "KeyOnlyFilter()", ")") })},
		{what: "a shell's script", most: 64 * mib, far: 8 << 30, says: "64 MiB", costly: true, try: func(l *limitTrial, n int) error {
			if n > 2*l.most {
				return l.run("table", l.line("script", n))
			}
			return l.run("table", l.file("script", "#"+letters(n-1)))
		}},
	}
}
