package tests

import (
	"strings"
	"testing"
)

func TestNoisyScriptsAreCapped(t *testing.T) {
	t.Parallel()
	dir := folderWith(t, map[string]string{"in": strings.Repeat("never read\n", 300_000)})
	noisy := `{ echo first; head -c 1073741824 /dev/zero; echo; seq -f 'reporter:counter:g,n%.0f,1' 1000000; ` +
		`echo reporter:counter:g,n1,6; echo reporter:status:fine; echo reporter:counter:g,1; echo last; } >&2; echo done`
	r := p2pmr(t, dir, "run", "-i", "in", "-r", "0", "--split-size", "1G", "--memory", "64M", "--mapper", noisy, "--name", "noisy")
	if r.succeeded(t) != "done\n" || len(r.stderr) > 2<<20 {
		t.Errorf("got %q, and %d bytes of stderr", r.stdout, len(r.stderr))
	}
	for _, phrase := range []string{"first\n", "bytes left out", "last\n", `ignored "reporter:counter:g,1"`} {
		if !strings.Contains(r.stderr, phrase) {
			t.Errorf("stderr lacks %q", phrase)
		}
	}
	if strings.Contains(r.stderr, "reporter:status:fine") {
		t.Error("a reporter line reached the log")
	}
}

func TestReportsHoldOffTheTimeout(t *testing.T) {
	t.Parallel()
	dir := folderWith(t, map[string]string{"in": "a\n"})
	slow := `for i in $(seq 12); do sleep 0.5; echo reporter:counter:g,naps,100 >&2; done`
	r := p2pmr(t, dir, "run", "-i", "in", "-o", "out", "-r", "0", "--timeout", "3s", "--attempts", "1", "--mapper", slow)
	if all := strings.ReplaceAll(r.succeeded(t)+r.stderr, ",", ""); !strings.Contains(all, "naps") || !strings.Contains(all, "1200") {
		t.Errorf("the counter is not in %q", all)
	}
}

func TestScriptFailuresAreExplained(t *testing.T) {
	t.Parallel()
	dir := folderWith(t, map[string]string{
		"in": "a\nb\n", "crlf.py": "#!/usr/bin/env python3\r\n", "bom.py": "\xef\xbb\xbf#!/bin/sh\n", "bare.py": "print(1)\n",
		"lost.py": "#!/usr/bin/env no-such-python\n", "crlf.sh": "cat\r\n", "plain.sh": "cat\n",
	})
	run := func(mapper string, args ...string) result {
		return p2pmr(t, dir, append([]string{"run", "-i", "in", "-r", "0", "--mapper", mapper}, args...)...)
	}
	for mapper, phrase := range map[string]string{
		"./crlf.py": "Windows line endings", "bash crlf.sh": "Windows line endings", "cat | bom.py": "byte order mark", "./bare.py": "no #! line",
		"./lost.py": "names no-such-python", "cat | no-such-program": "no command no-such-program", "./gone.py": "no script ./gone.py",
		"echo 'a": "not a valid shell command",
	} {
		run(mapper).refused(t, 2, phrase)
	}
	for _, mapper := range []string{"./plain.sh", "f() { cat; }; f", "no-such-program || cat", "cd . && cat"} {
		if got := run(mapper).succeeded(t); got != "a\nb\n" {
			t.Errorf("%s gave %q", mapper, got)
		}
	}
	run("cat; echo $((6*7))x >&2; exit 3").failedWith(t, "`cat; echo", "exit status 3", "on in, fed from byte 0 to 4", "  | 42x")
	run("sh -c 'kill -SEGV $$'").failedWith(t, "signal: segmentation fault")
	run("grep z").failedWith(t, "--ok-exit mapper=0,1")
	run("grep z | cat", "--ok-exit", "mapper=0,1").succeeded(t)
	run("(exit 2) | grep z", "--ok-exit", "mapper=0,1").failedWith(t, "exit status 2")
	run("cat", "--ok-exit", "reducer=1").refused(t, 2, "no such script")
}

func TestBadInputIsPassedOverAlikeAtEverySplitSize(t *testing.T) {
	t.Parallel()
	packed := gzipOf(numbered(200_000, "#", "\n"))
	dir := folderWith(t, map[string]string{
		"in/a": "b\na\n", "in/cut.gz": packed[:len(packed)-9], "in/wide": "\xff\xfe" + strings.Repeat("x\x00\n\x00", 100_000),
		"long": "a\n" + strings.Repeat("x", 17<<20) + "\nb\n",
	})
	for _, size := range []string{"100K", "1G"} {
		sort := func(args ...string) result {
			return p2pmr(t, dir, append([]string{"run", "sort", "-r", "2", "--memory", "64M", "--split-size", size}, args...)...)
		}
		r := sort("-i", "in", "--max-bad-files", "2")
		if r.succeeded(t) != "a\nb\n" || strings.Count(r.stderr, "cut.gz is cut short") != 1 || strings.Count(r.stderr, "wide is UTF-16") != 1 {
			t.Errorf("splits of %s gave %.100q and %q", size, r.stdout, r.stderr)
		}
		sort("-i", "in", "--max-bad-files", "1").failedWith(t, "--max-bad-files")
		sort("-i", "in/cut.gz").failedWith(t, "cut short", "--max-bad-files")
	}
	for _, size := range []string{"5M", "1G"} {
		cat := []string{"run", "cat", "-i", "long", "--memory", "64M", "--split-size", size}
		p2pmr(t, dir, cat...).failedWith(t, "at byte 2", "--memory", "--max-bad-records")
		if r := p2pmr(t, dir, append(cat, "--max-bad-records", "1")...); r.succeeded(t) != "a\nb\n" || strings.Count(r.stderr, "at byte 2") != 1 {
			t.Errorf("splits of %s gave %.100q and %q", size, r.stdout, r.stderr)
		}
	}
}
