package tests

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const (
	rhyme       = "the cat sat\non the mat\n\nthe end\n"
	rhymeCounts = "cat\t1\nend\t1\nmat\t1\non\t1\nsat\t1\nthe\t3\n"
)

func gzipOf(text string) string {
	var b bytes.Buffer
	w := gzip.NewWriter(&b)
	_, _ = io.WriteString(w, text) // a buffer takes all
	_ = w.Close()
	return b.String()
}

// randomProse returns lines of words, of which some are far commoner than others.
func randomProse(lines int) string {
	r := rand.New(rand.NewPCG(1, 1))
	var b strings.Builder
	for range lines {
		for range r.IntN(8) {
			fmt.Fprintf(&b, "%x%s", r.IntN(1<<r.IntN(20)), []string{" ", " ", "\t", "é ", "\xff "}[r.IntN(5)])
		}
		b.WriteString(".\n")
	}
	return b.String()
}

// shellIn runs a line of bash in dir, with the command under test first on PATH.
func shellIn(t *testing.T, dir, line string) result {
	t.Helper()
	return resultOf(t, shellWith(t, dir, "set -o pipefail; "+line))
}

func TestRunPrints(t *testing.T) {
	t.Parallel()
	dir := folderWith(t, map[string]string{
		"rhyme": rhyme, "rhyme.gz": gzipOf(rhyme), "empty": "", "windows": "\ufeffb\r\na", "a name/with é[1]": "odd\n",
		"logs/1.txt": "one\n", "logs/2.gz": gzipOf("two\n") + gzipOf("three"), "logs/old/deep/0.txt": "four\n", "logs/_SUCCESS": "",
		"list": "cat\nend\n", "lib/upper.sh": "tr a-z A-Z\n",
	})
	for line, want := range map[string]string{
		"wordcount -i rhyme":            rhymeCounts,
		"wordcount -i rhyme.gz -o -":    rhymeCounts,
		"wordcount -i - <rhyme":         rhymeCounts,
		"wordcount -i - <rhyme.gz":      rhymeCounts,
		"wordcount -i <(cat rhyme)":     rhymeCounts,
		"wordcount -i empty":            "",
		"wordcount -i windows -r 0":     "b\t1\na\t1\n",
		"grep '.at|t' -i rhyme":         "cat\t1\nmat\t1\nsat\t1\nt\t3\n",
		"grep 'x*' -i rhyme":            "",
		"sort -i rhyme -r 7":            "\non the mat\nthe cat sat\nthe end\n",
		"sort -i empty -r 3":            "",
		"sort -i windows -i windows":    "a\na\nb\nb\n",
		"cat -i rhyme --split-size 1":   rhyme,
		"cat -i logs":                   "one\ntwo\nthree\nfour\n",
		"cat -i 'logs/*.gz' -i logs/o*": "two\nthree\nfour\n",
		"cat -i 'logs/**/*.txt'":        "one\nfour\n",
		"cat -i 'a name/with é[1]'":     "odd\n",

		`--mapper "tr ' ' '\n'" --reducer uniq -i rhyme`:                      "\ncat\nend\nmat\non\nsat\nthe\n",
		`--mapper "printf 'k\tz\r\nk\nk\ta\tb\nj'" -i rhyme`:                  "j\nk\tz\r\nk\nk\ta\tb\n",
		`--reducer 'head -n 1' -i windows`:                                    "a\n",
		`--mapper 'yes | head -n 1' -i rhyme`:                                 "y\n",
		`--mapper 'sh lib/upper.sh' -i windows -r 0`:                          "B\nA\n",
		`--mapper "sh $PWD/lib/upper.sh" -i windows -r 0`:                     "B\nA\n",
		`--mapper 'grep -f list' --file list -i rhyme`:                        "the cat sat\nthe end\n",
		`--mapper 'cat a/b c/1.txt' --file list#a/b --file logs#c -i empty`:   "cat\nend\none\n",
		`--mapper 'echo $my_name $P2PMR_TASK' -D my.name=a=b -i rhyme`:        "a=b 0\n",
		`--mapper 'cut -c 1' --combiner uniq --reducer cat -i rhyme -i rhyme`: "\no\nt\n",
	} {
		if got := shellIn(t, dir, "p2pmr run "+line); got != (result{stdout: want}) {
			t.Errorf("%s gives %#v, want %q", line, got, want)
		}
	}
}

func TestRunReportsHiddenFilesAndWhatTasksPrint(t *testing.T) {
	t.Parallel()
	dir := folderWith(t, map[string]string{"in/a": "a\n", "in/.b": "b\n", "in/_SUCCESS": ""})
	got := p2pmr(t, dir, "run", "--mapper", "cat; echo a note >&2", "-i", "in")
	if got.succeeded(t) != "a\n" || !strings.Contains(got.stderr, "skipped in/.b:") || !strings.Contains(got.stderr, "a note\n") {
		t.Errorf("got %#v", got)
	}
}

// outputOf runs a job on the input "in" of dir, and returns the files of its output.
func outputOf(t *testing.T, dir string, args ...string) map[string]string {
	t.Helper()
	out := filepath.Join(t.TempDir(), "new", "out")
	p2pmr(t, dir, slices.Concat([]string{"run", "-i", "in", "-o", out}, args)...).succeeded(t)
	return filesIn(t, out)
}

func TestRunOnManySpills(t *testing.T) {
	t.Parallel()
	text := randomProse(100_000)
	dir := folderWith(t, map[string]string{"in": text})
	counts := map[string]int{}
	for word := range strings.FieldsSeq(text) {
		counts[word]++
	}
	var counted []string
	for word, n := range counts {
		counted = append(counted, fmt.Sprint(word, "\t", n))
	}
	for job, want := range map[string][]string{"sort": strings.Split(strings.TrimSuffix(text, "\n"), "\n"), "wordcount": counted} {
		files := outputOf(t, dir, job, "-r", "3")
		if names := slices.Sorted(maps.Keys(files)); !slices.Equal(names, []string{"_SUCCESS", "part-00000", "part-00001", "part-00002"}) {
			t.Fatalf("%s wrote %v", job, names)
		}
		var got []string
		for _, name := range []string{"part-00000", "part-00001", "part-00002"} {
			lines := strings.Split(strings.TrimSuffix(files[name], "\n"), "\n")
			if got = append(got, lines...); len(lines) < len(want)/4 {
				t.Errorf("%s put only %d of %d lines in %s", job, len(lines), len(want), name)
			}
		}
		if slices.Sort(want); job == "wordcount" {
			slices.Sort(got)
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s wrote the wrong lines", job)
		}
		if !maps.Equal(outputOf(t, dir, job, "-r", "3", "--memory", "64M", "--split-size", "300001"), files) {
			t.Errorf("the bytes of %s depend on the memory or split size", job)
		}
	}
}

func TestRunMergesMoreRunsThanItMayOpen(t *testing.T) {
	t.Parallel()
	dir := folderWith(t, map[string]string{"in": strings.Repeat("a\n", 300)})
	if got := shellIn(t, dir, "ulimit -n 100; GOMAXPROCS=2 p2pmr run wordcount -i in --split-size 2").succeeded(t); got != "a\t300\n" {
		t.Errorf("got %q", got)
	}
}

func TestRunPythonAgreesWithWordCount(t *testing.T) {
	t.Parallel()
	mapper, reducer := pythonScripts(t)
	dir := folderWith(t, map[string]string{"in/a": randomProse(8000), "in/b.gz": gzipOf(rhyme)})
	want := outputOf(t, dir, "wordcount", "-r", "2")
	for _, extra := range [][]string{nil, {"--combiner", fmt.Sprintf("python3 %q", reducer), "--memory", "64M", "--split-size", "100K"}} {
		if !maps.Equal(outputOf(t, dir, append(extra, "--mapper", fmt.Sprintf("%q", mapper), "--reducer", fmt.Sprintf("%q", reducer), "-r", "2")...), want) {
			t.Errorf("with %q, the scripts and the built-in differ", extra)
		}
	}
}

func TestRunOverwrite(t *testing.T) {
	t.Parallel()
	dir := folderWith(t, map[string]string{"in": rhyme})
	p2pmr(t, dir, "run", "sort", "-i", "in", "-o", "out", "-r", "3", "--overwrite").succeeded(t)
	before := filesIn(t, dir)
	p2pmr(t, dir, "run", "--mapper", "false", "-i", "in", "-o", "out", "--overwrite").refused(t, 1, "`false`")
	if !maps.Equal(filesIn(t, dir), before) {
		t.Error("a job that failed has changed the earlier output")
	}
	p2pmr(t, dir, "run", "wordcount", "-i", "in", "-o", "out/", "--overwrite").succeeded(t)
	if got := filesIn(t, dir); !maps.Equal(got, map[string]string{"in": rhyme, "out/_SUCCESS": "", "out/part-00000": rhymeCounts}) {
		t.Errorf("got %q", got)
	}
}

func TestRunRetriesATask(t *testing.T) {
	t.Parallel()
	dir := folderWith(t, map[string]string{"in": rhyme})
	failsOnce := func(name string) string { return fmt.Sprintf("cat; ! mkdir %q", filepath.Join(dir, name)) }
	got := outputOf(t, dir, "--mapper", failsOnce("mapped"), "--reducer", failsOnce("reduced"), "--attempts", "2")
	if got["part-00000"] != "\non the mat\nthe cat sat\nthe end\n" {
		t.Errorf("got %q", got)
	}
}

func TestRunGoJob(t *testing.T) {
	t.Parallel()
	job, dir := lengthsJob(t), folderWith(t, map[string]string{"in": rhyme + "a café\n"})
	got := p2pmr(t, dir, "run", job, "-i", "in", "-D", "min=3", "--split-size", "7")
	if got.succeeded(t) != "3\t5\tthe\t3\n4\t1\tcafé\t1\n" || !strings.Contains(got.stderr, "lengths/too_short = 2\n") {
		t.Errorf("got %#v", got)
	}
	shellIn(t, job, fmt.Sprintf("go build -o %q", filepath.Join(dir, "built"))).succeeded(t)
	if got := p2pmr(t, dir, "run", "./built", "-i", "in").succeeded(t); got != "1\t1\ta\t1\n2\t1\ton\t1\n3\t5\tthe\t3\n4\t1\tcafé\t1\n" {
		t.Errorf("the binary gives %q", got)
	}
	p2pmr(t, dir, "run", "./built", "-i", "in", "-D", "min=few").refused(t, 1, `min is "few"`, "-D min=1")
	if got := shellIn(t, dir, "./built"); got.code != 2 || !strings.Contains(got.stderr, "p2pmr run ./built") {
		t.Errorf("the binary alone gives %#v", got)
	}
}
