package tests

import (
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/p2pmr/p2pmr/dht/ring"
)

// offered returns what a shell is told for a line that ends at the cursor: the choices, and then
// ":0" to fall back on local files, ":4" not to, ":6" to add no space either, or ":16" for folders.
func (c *testCluster) offered(t *testing.T, line string) string {
	t.Helper()
	out := resultOf(t, c.command(append([]string{"__completeNoDesc"}, strings.Split(line, " ")...)...)).succeeded(t)
	return strings.ReplaceAll(strings.TrimSpace(out), "\n", " ")
}

func TestHelpAndCompletion(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1)
	c.workDir = folderWith(t, map[string]string{"logs/a": "1\n", "logs/ab": "2\n", "logs/b c": "3\n", "logs/a\x1b[2J": "4\n", "lone": "5\n", "old": "6\n"})
	c.must("fs", "put", "logs", "lone", "old", "/")
	c.workDir = folderWith(t, map[string]string{"here/x": "", "hers": ""})
	c.must("fs", "rm", "/old")
	c.must("queue", "set", "reports")
	id := strings.TrimSpace(c.must("job", "submit", "--detach", "cat", "-i", "/lone", "-o", "/out"))
	c.must("job", "wait", id)

	for line, want := range map[string]string{
		"run w":                           "wordcount :0",
		"run ./":                          ":0",
		"run grep ":                       ":4",
		"run -i ":                         ":0",
		"run -o ":                         ":16",
		"run --reducers ":                 ":4",
		"run --compress z":                "zstd :4",
		"run --output-format ":            "null seq text :4",
		"run --input-format j":            "jsonl :4",
		"run --input-format csv,header,s": "csv,header,sep= csv,header,skip= :6",
		"new ":                            "functions go python :4",
		"node ":                           ":4",
		"node --dir ":                     ":16",
		"fs ls ":                          "/logs/ /lone /out/ :6",
		"fs ls /logs":                     "/logs/ :6",
		"fs cat /logs/a":                  "/logs/a /logs/ab :4",
		"fs cat logs/b":                   "logs/b c :4",
		"fs cat /none/":                   ":4",
		"fs chmod ":                       ":4",
		"fs chmod 600 /lon":               "/lone :4",
		"fs put ":                         ":0",
		"fs put hers /log":                "/logs/ :6",
		"fs get /lone ":                   ":0",
		"fs restore /ol":                  "/old :4",
		"job submit sort -i /lon":         "/lone :4",
		"job submit sort -i file:her":     "file:here/ file:hers :6",
		"job submit --queue r":            "reports :4",
		"job status ":                     id + " :4",
		"job kill ":                       ":4",
		"job list --state queued,":        "queued,running queued,succeeded queued,failed queued,killed :4",
		"queue set reports --order ":      "fair fifo :4",
		"cluster remove ":                 ring.Short(c.nodes[0].id) + " :4",
	} {
		got := c.offered(t, line)
		if got == ":4" && want != got { // a loaded machine may miss the short deadline
			eventually(t, "an answer to "+line, func() bool { got = c.offered(t, line); return got != ":4" })
		}
		if got != want {
			t.Errorf("%q offers %q, want %q", line, got, want)
		}
	}

	t.Run("the scripts load", func(t *testing.T) {
		p2pmr(t, c.workDir, "completion", "csh").refused(t, 2, `no command "csh"`)
		for _, shell := range []string{"bash", "zsh", "fish"} {
			t.Run(shell, func(t *testing.T) {
				if _, err := exec.LookPath(shell); err != nil {
					t.Skip(shell, "is not on PATH")
				}
				cmd := exec.CommandContext(t.Context(), shell, "-n")
				cmd.Stdin = strings.NewReader(p2pmr(t, c.workDir, "completion", shell).succeeded(t))
				resultOf(t, cmd).succeeded(t)
			})
		}
	})

	// Only running these parses them.
	t.Run("the examples of Hadoop's commands run", func(t *testing.T) {
		for _, name := range []string{"hadoop", "hdfs", "mapred", "yarn"} {
			_, rest, found := strings.Cut(p2pmr(t, c.workDir, "help", name).succeeded(t), "Examples:\n")
			examples, _, _ := strings.Cut(rest, "\n\n")
			if !found {
				t.Errorf("%s has no example", name)
			}
			resultOf(t, shellWith(t, c.workDir, "set -e\n"+examples, "P2PMR_CLUSTER="+c.ticket, "HOME="+c.workDir)).succeeded(t)
		}
	})

	t.Run("a silent cluster offers nothing", func(t *testing.T) {
		if err := c.nodes[0].cmd.Process.Signal(syscall.SIGSTOP); err != nil {
			t.Fatal(err)
		}
		if got := c.offered(t, "fs ls /"); got != ":4" {
			t.Errorf("got %q", got)
		}
	})
}

func TestSystemdUnit(t *testing.T) {
	t.Parallel()
	unit := textOf(t, checkout, "configs/p2pmr.service")
	_, rest, _ := strings.Cut(unit, "\nExecStart=/usr/bin/p2pmr ")
	start, _, _ := strings.Cut(rest, "\n")
	args := strings.Fields(strings.Replace(start, "/etc/p2pmr", filepath.Join(checkout, "configs"), 1))
	dir := folderWith(t, map[string]string{"p2pmr.service": strings.Replace(unit, "/usr/bin/p2pmr", binary, 1)})

	// On an empty folder it founds nothing, and ends with the status that is not restarted.
	p2pmr(t, dir, append(args, "--dir", filepath.Join(dir, "data"))...).refused(t, 2, "holds no node yet")
	if !slices.Contains(strings.Fields(unit), "RestartPreventExitStatus=2") {
		t.Error("systemd would start that node again and again")
	}

	if _, err := exec.LookPath("systemd-analyze"); err != nil {
		t.Skip("systemd-analyze is not on PATH")
	}
	r := resultOf(t, exec.CommandContext(t.Context(), "systemd-analyze", "verify", filepath.Join(dir, "p2pmr.service")))
	if strings.Contains(r.succeeded(t)+r.stderr, "p2pmr.service") { // an unknown key is only a warning
		t.Error(r.stdout + r.stderr)
	}
}
