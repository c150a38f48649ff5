package pig_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/p2pmr/p2pmr/api/query/pig"
	"github.com/p2pmr/p2pmr/api/query/site/sitetest"
	"github.com/p2pmr/p2pmr/api/query/source"
)

// run runs a script in a new folder, with testdata as $data.
func run(t *testing.T, options pig.Options, script string) (printed string, err error) {
	t.Helper()
	data, err := filepath.Abs("testdata")
	if err != nil {
		t.Fatal(err)
	}
	var out strings.Builder
	dir := t.TempDir()
	options.Stdout, options.Stderr, options.Params = &out, &out, append(options.Params, "data="+data, "dir="+dir)
	session := pig.NewSession(sitetest.Splitting(t, 64), options)
	if err := session.Run(t.Context(), source.Text{Content: "cd $dir"}); err != nil {
		t.Fatal(err)
	}
	err = session.Run(t.Context(), source.Text{Content: script})
	return strings.ReplaceAll(out.String(), dir+"/", ""), err
}

const prelude = `people = LOAD '$data/people.txt' AS (name:chararray, age:int, town:chararray, score:double);
towns = LOAD '$data/towns.csv' USING PigStorage(',') AS (town:chararray, size:long);
one = LIMIT (ORDER towns BY town DESC) 1;
`

func lines(text string, sorted bool) []string {
	all := strings.Split(strings.TrimSpace(text), "\n")
	if sorted {
		slices.Sort(all)
	}
	return all
}

// TestScripts runs the cases of testdata/scripts.txt. Each has "== NAME", a script, "--" and what it prints.
// The lines may come in any order unless the name ends in "in order". "error: TEXT" is part of an error.
func TestScripts(t *testing.T) {
	all, err := os.ReadFile("testdata/scripts.txt")
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range strings.Split("\n"+string(all), "\n== ")[1:] {
		name, c, _ := strings.Cut(c, "\n")
		script, want, _ := strings.Cut(c, "\n--\n")
		for _, direct := range []string{"1MiB", "-1"} {
			t.Run(name+"/"+direct, func(t *testing.T) {
				t.Parallel()
				got, err := run(t, pig.Options{}, "SET p2pmr.direct.bytes "+direct+"\n"+prelude+script)
				if problem, fails := strings.CutPrefix(strings.TrimSpace(want), "error: "); fails {
					if !strings.Contains(fmt.Sprint(err), problem) {
						t.Fatalf("got the error %v, want %s", err, problem)
					}
					return
				}
				if sorted := !strings.HasSuffix(name, "in order"); err != nil || !slices.Equal(lines(got, sorted), lines(want, sorted)) {
					t.Fatalf("error: %v\ngot:\n%swant:\n%s", err, got, want)
				}
			})
		}
	}
}

func TestAlgebraicFunctionsBuildNoBag(t *testing.T) {
	for script, bag := range map[string]bool{
		`x = FOREACH g GENERATE group, COUNT(people), COUNT_STAR(people), SUM(people.age), AVG(people.age), MIN(people.name), MAX(people.score);`: false,
		`h = FILTER g BY COUNT(people) > 1; x = FOREACH h { o = FILTER people BY age > 3; d = DISTINCT o.name; GENERATE COUNT(d), SUM(o.age); }`:  false,
		`x = FOREACH g { twice = FOREACH people GENERATE age * 2 AS n; GENERATE SUM(twice.n); }`:                                                  false,
		`c = COGROUP people BY town, towns BY town; x = FOREACH (FILTER c BY IsEmpty(towns)) GENERATE COUNT(people);`:                             false,
		`x = FOREACH g GENERATE BagToString(people.name);`:                                                                                        true,
	} {
		got, err := run(t, pig.Options{}, prelude+"g = GROUP people BY town;"+script+"EXPLAIN x")
		if err != nil || strings.Contains(got, "pig.bag(") != bag {
			t.Errorf("%s: %v\n%s", script, err, got)
		}
	}
}

func TestHotKey(t *testing.T) {
	path := filepath.Join(t.TempDir(), "hot")
	if err := os.WriteFile(path, []byte(strings.Repeat("k\t"+strings.Repeat("x", 2000)+"\n", 10_000)+"k\ty\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	start := "SET p2pmr.memory 64MiB; SET p2pmr.direct.bytes 1GiB; a = LOAD '" + path + "' AS (k, v); g = GROUP a BY k;"
	got, err := run(t, pig.Options{}, start+"x = FOREACH g { o = ORDER a BY v DESC; l = LIMIT o 1; GENERATE COUNT(a), l; } DUMP x")
	if err != nil || got != "(10001,{(k,y)})\n" {
		t.Errorf("got %.80q, %v", got, err)
	}
	if _, err := run(t, pig.Options{}, start+"DUMP g"); !strings.Contains(fmt.Sprint(err), "the bag of one key") {
		t.Errorf("got %v", err)
	}
}

func TestRemovingSparesOwnFolders(t *testing.T) {
	top := t.TempDir()
	t.Setenv("HOME", filepath.Join(top, "users", "me"))
	for script, want := range map[string]string{
		"cd $top/work/z; rmf $top/work/*": "the working folder",
		"rmf $top/users/*":                "your home folder",
	} {
		_, err := run(t, pig.Options{Params: []string{"top=" + top}}, "mkdir $top/work/a $top/work/z $top/users/a $top/users/me;"+script)
		if left, _ := filepath.Glob(top + "/*/*"); len(left) != 4 || !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s left %q, with the error %v", script, left, err)
		}
	}
}

func TestExpressionsThatDoubleAreRefused(t *testing.T) {
	for _, level := range []string{"(%s ? true : false)", "(CASE %s WHEN true THEN true WHEN false THEN false END)", "((tuple(a, b))%s).(a, b)"} {
		e := "$0"
		for range 40 {
			e = fmt.Sprintf(level, e)
		}
		if _, err := run(t, pig.Options{}, "DUMP (FOREACH (LOAD 'x') GENERATE "+e+")"); !strings.Contains(fmt.Sprint(err), "written out") {
			t.Errorf("%s: %v", level, err)
		}
	}
}

func TestComplete(t *testing.T) {
	for text, want := range map[string]bool{
		"": true, "a = LOAD 'x';": true, "a = LOAD 'x'": false, "a = LOAD 'x;": false, "dump a": true, "ls /a/*": true, "a = ;": true, "/* a;": false,
		"b = FOREACH a { c = x;": false, "b = FOREACH a { GENERATE $x; }": true, "DEFINE m() RETURNS void { DUMP a;": false, "%default a 1": true,
		strings.Repeat(" /*", 1_000_000): false,
	} {
		if pig.Complete(text) != want {
			t.Errorf("Complete(%.80q) is not %v", text, want)
		}
	}
}

// FuzzScript parses and translates, and runs nothing.
func FuzzScript(f *testing.F) {
	all, err := os.ReadFile("testdata/scripts.txt")
	if err != nil {
		f.Fatal(err)
	}
	for _, c := range strings.Split(string(all), "\n== ") {
		script, _, _ := strings.Cut(c[strings.IndexByte(c, '\n'):], "\n--\n")
		f.Add(script)
	}
	session := pig.NewSession(sitetest.New(f), pig.Options{Params: []string{"data=" + f.TempDir()}})
	f.Fuzz(func(t *testing.T, script string) {
		pig.Complete(script)
		if strings.Contains(script, "`") { // which would run as a command
			return
		}
		if err := session.Check(t.Context(), source.Text{Content: prelude + script}); err != nil && err.Error() == "" {
			t.Error("an error says nothing")
		}
	})
}
