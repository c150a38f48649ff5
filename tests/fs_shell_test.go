package tests

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"maps"
	"path/filepath"
	"strings"
	"testing"

	"github.com/p2pmr/p2pmr/api"
)

// fs runs a line of `p2pmr fs`, split at spaces.
func (c *testCluster) fs(line string) result {
	c.t.Helper()
	return c.run(append([]string{"fs"}, strings.Fields(line)...)...)
}

func TestShellCommands(t *testing.T) {
	t.Parallel()
	c, large := startCluster(t, 1), numberedLines(100<<10)
	files := map[string]string{"large": large, "d/a": "1\n2\n3\n", "d/B": "b\n", "z.gz": gzipOf("unpacked\n")}
	c.store(files, "--block-size", "16KiB", "--replicas", "1")
	sum := fmt.Sprintf("%x", sha256.Sum256([]byte(large)))

	// Each line must print the text beside it, but for the amount of white space.
	for _, step := range [][2]string{
		{"text /in/z.gz /in/d/B", "unpacked b"},
		{"head -n 2 /in/d/a", "1 2"},
		{"head -c 6 /in/large", "line 0"},
		{"tail -n 2 /in/d/*", "b 2 3"},
		{"tail -c 1MiB /in/d/B", "b"},
		{"cat --offset 2 --length 1 /in/d/a", "2"},
		{"cat --offset 4 /in/d/a /in/d/B", "3"},
		{"cp --block-size 5KiB /in /copy"},
		{"checksum /in/large /copy/large", sum + " /in/large " + sum + " /copy/large"},
		{"setrep 3 /copy/d/B /copy/d /copy/d/a"},
		{"du /copy/d", "2 6 /copy/d/B 6 18 /copy/d/a"},
		{"setrep 2 /copy/d"},
		{"du /copy/d", "2 4 /copy/d/B 6 12 /copy/d/a"},
		{"du -sh /copy/d", "8 B 16 B /copy/d"},
		{"count /in/d", "1 2 8 /in/d"},
		{"count --json /in/d", `[ {"path":"/in/d","folders":1,"files":2,"size":8,"stored":8} ]`},
		{"find /in --type d", "/in /in/d"},
		{"find --iname b", "/copy/d/B /in/d/B"},
		{"find /in --min-size 1K --name l* -0", "/in/large\x00"},
		{"append in/d/a in/d/B /log"},
		{"concat /log /copy/d/*"},
		{"cat /log", "1 2 3 b b 1 2 3"},
		{"chmod 600 /log"},
		{"chown ann:staff /log"},
		{"truncate 4 /log"},
		{"chmod g+r /log"},
		{"touch -t 2001-02-03 /log /new/empty"},
		{"touch -c /none"},
		{"find --older 1h --type f", "/log /new/empty"},
		{"stat --json /log", `[ {"path":"/log","dir":false,"size":4,"replicas":3,"block_size":67108864,` +
			`"modified":"2001-02-03T00:00:00Z","owner":"ann","group":"staff","mode":"0640"} ]`},
		{"restore /log --to /uncut"},
		{"cat /log /uncut", "1 2 1 2 3 b b 1 2 3"},
		{"expunge /copy/d/a"},
		{"restore /copy/d/*"},
		{"find /copy/d --type f", "/copy/d/B"},
		{"rm -r /copy"},
		{"expunge --all"},
		{"trash"},
		{"getmerge --nl /in/d /log joined"},
	} {
		if got := strings.Join(strings.Fields(c.fs(step[0]).succeeded(t)), " "); got != step[1] {
			t.Errorf("%s printed %.300q, not %q", step[0], got, step[1])
		}
	}
	if got := filesIn(t, c.workDir)["joined"]; got != "b\n\n1\n2\n3\n\n1\n2\n\n" {
		t.Errorf("getmerge wrote %q", got)
	}
	if space := decodeJSON[api.Space](t, c.must("fs", "df", "--json")); space.Used < int64(len(large)) || space.Free <= 0 || space.Answered != 1 {
		t.Errorf("df gave %+v", space)
	}

	for line, phrase := range map[string]string{
		"truncate 1M /log": "its size of 4", "concat /log /log": "named twice", "concat /log /in": "is a folder", "append in/none /x": "local file",
		"append in/d/a /in": "is a folder", "cp /in /in/d": "into itself", "cp /log /uncut": "-f", "getmerge /log joined": "-f", "chmod 700 /": "/ cannot",
		"expunge /log": "not in the trash", "head /in": "is a folder", "stat /x": "does not exist",
	} {
		c.fs(line).refused(t, 1, phrase)
	}
	for line, phrase := range map[string]string{
		"expunge": "--all", "chmod 9 /log": "not a mode", "setrep 0 /log": "1 or more", "setrep 999 /log": "512", "chown : /log": "nobody", "find --type x": "f for files",
	} {
		c.fs(line).refused(t, 2, phrase)
	}

	t.Run("any name", func(t *testing.T) {
		odd := map[string]string{"\xff\xfe": "1", "-rf": "2", "a:b\\c": "3", "*": "4", "{x}\n\t ": "5", strings.Repeat("é", 127): "6"}
		c.must("fs", "put", folderWith(t, odd), "/odd")
		c.must("fs", "cp", "/odd", "/odd2")
		for name := range odd {
			c.must("fs", "append", filepath.Join("in", "d", "B"), "/odd2/"+name)
			odd[name] += "b\n"
		}
		listed := c.must("fs", "ls", "--json", "/odd2")
		if got := c.fetch("/odd2"); !maps.Equal(got, odd) || !strings.Contains(listed, base64.StdEncoding.EncodeToString([]byte("/odd2/\xff\xfe"))) {
			t.Errorf("got %q, listed as %s", got, listed)
		}
	})

	t.Run("a job reads the bytes that it was given", func(t *testing.T) {
		job := []string{"-r", "0", "--split-size", "16KiB", "--cpus", "1", "--mapper"}
		g, want := newGate(t), c.calm(append(job, "cat")...)
		id := c.submit("/out", append(job, g.before("cat"))...)
		g.await(1)
		for _, line := range []string{"append in/large /in/large", "truncate 50K /in/large", "concat /in/d/a /in/d/B", "put -f in/large /in/z.gz"} {
			c.fs(line).succeeded(t)
		}
		g.open()
		c.wantOutput(id, want)
	})
}
