package tests

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// hadoopHome is a folder that `p2pmr hadoop install` has filled, and a working folder to use it from.
type hadoopHome struct {
	t         *testing.T
	home, dir string
	env       []string
}

// installHadoop uses the cluster, unless that is nil.
func installHadoop(t *testing.T, c *testCluster, files map[string]string) hadoopHome {
	t.Helper()
	h := hadoopHome{t, t.TempDir(), folderWith(t, files), os.Environ()}
	if c != nil {
		h.env = c.command().Environ()
	}
	h.env = append(h.env, "HADOOP_USER_NAME=ann", "TZ=UTC")
	p2pmr(t, h.dir, "hadoop", "install", h.home).succeeded(t)
	return h
}

// run runs a line, split at spaces, with "stdin\n" to read.
func (h hadoopHome) run(line string) result {
	h.t.Helper()
	words := strings.Fields(line)
	cmd := exec.CommandContext(h.t.Context(), filepath.Join(h.home, "bin", words[0]), words[1:]...)
	cmd.Dir, cmd.Env, cmd.Stdin = h.dir, h.env, strings.NewReader("stdin\n")
	return resultOf(h.t, cmd)
}

// play runs the lines of a transcript that start with "$ ". Each must print what follows it, where
// ... stands for any text, and then any exit status but 0 in brackets.
func (h hadoopHome) play(transcript string) {
	h.t.Helper()
	for _, step := range strings.Split(strings.TrimSuffix(transcript, "\n"), "\n$ ")[1:] {
		line, want, _ := strings.Cut(step, "\n")
		r := h.run(line)
		got := r.stdout + r.stderr
		if r.code != 0 {
			got += fmt.Sprintf("[%d]", r.code)
		}
		pattern := strings.ReplaceAll(regexp.QuoteMeta(strings.ReplaceAll(want, "´", "`")), `\.\.\.`, ".*")
		if !regexp.MustCompile(`(?s)^` + pattern + `\n?$`).MatchString(got) {
			h.t.Errorf("%s printed\n%s\nand not\n%s", line, got, want)
		}
	}
}

var shellFiles = map[string]string{"d/a": "one\n", "d/_b": "two two\n", "d/sub/c": "", "large": strings.Repeat("x", 148684)}

// anyFileSystem holds for the cluster and for the local disk, with @ an empty folder of either.
const anyFileSystem = `
$ hadoop fs -ls @
$ hadoop fs -ls @/none @/none*
ls: ´@/none': No such file or directory
ls: ´@/none*': No such file or directory
[1]
$ hadoop fs -mkdir @/x/y
mkdir: ´.../x': No such file or directory
[1]
$ hadoop fs -mkdir -p @/x/y
$ hadoop fs -mkdir @/x
mkdir: ´@/x': File exists
[1]
$ hadoop fs -put d large @
$ hadoop fs -put large @
put: ´@/large': File exists
[1]
$ hadoop fs -put large @/none/large
put: ´@/none/large': No such file or directory: ´.../none/large'
[1]
$ hadoop fs -put d @/d
$ hadoop fs -put - @/x/in
$ hadoop fs -appendToFile d/a d/_b @/x/in
$ hadoop fs -appendToFile - @/x/new
$ hadoop fs -cat @/{x/in,x/new,none} @/x @/d/d/a
stdin
one
two two
stdin
one
cat: ´@/x': Is a directory
[1]
$ hadoop fs -ls -C -R @/d/d
@/d/d/_b
@/d/d/a
@/d/d/sub
@/d/d/sub/c
$ hadoop fs -ls -C -S -r @/d/[_a]* @/**/c
@/d/_b
@/d/a
ls: ´@/**/c': No such file or directory
[1]
$ hadoop fs -du -s -h @/large @/d/a
145.2 K  145.2 K  @/large
4        4        @/d/a
$ hadoop fs -count -q @/d/d
        none             inf            none             inf            2            3                 12 @/d/d
$ hadoop fs -touch -t 20200102:030405 @/d/a
$ hadoop fs -chmod -R go-r @/d
$ hadoop fs -cp -p @/d/a @/x/y
$ hadoop fs -stat %n,%b,%a,%A,%y,%Y,%F @/x/y/a
a,4,600,rw-------,2020-01-02 03:04:05,1577934245000,regular file
$ hadoop fs -cp @/d @/d/sub
cp: ´@/d' to ´@/d/sub/d': is a subdirectory of itself
[1]
$ hadoop fs -mv @/x/new @/x/in
mv: ´@/x/in': File exists
[1]
$ hadoop fs -mv @/x/new @/x/in @/x/y
$ hadoop fs -truncate 2 @/x/y/in
Truncated @/x/y/in to length: 2
$ hadoop fs -getmerge -nl @/x/y merged
$ hadoop fs -put -f merged @/large
$ hadoop fs -get @/large back
$ hadoop fs -moveFromLocal back @/x
$ hadoop fs -tail @/x/back
one

st
stdin

$ hadoop fs -find @/d -iname C
@/d/d/sub/c
@/d/sub/c
$ hadoop fs -touchz @/z @/large
touchz: ´@/large': Not a zero-length file
[1]
$ hadoop fs -test -z @/z
$ hadoop fs -test -d @/z
[1]
$ hadoop fs -rmdir @/x
rmdir: ´@/x': Directory is not empty
[1]
$ hadoop fs -rm @/x @/z
Deleted @/z
rm: ´@/x': Is a directory
[1]
$ hadoop fs -rmr -f @/x @/z
Deleted @/x
rmr: DEPRECATED: Please use 'rm -r' instead.
`

func TestHadoopShellWithNoCluster(t *testing.T) {
	t.Parallel()
	h := installHadoop(t, nil, shellFiles)
	h.play(strings.ReplaceAll(anyFileSystem+`$ hadoop fs -rm -r d
rm: no cluster is configured; ...file://
[1]
$ hadoop fs -fs file:/// -cat d/a
one
$ hadoop fs -rm -rf @
-rm: Illegal option -rf
Usage: ...
[255]
$ hdfs dfs -bogus
-bogus: Unknown command
...[255]
$ hadoop fs -ls file://tmp/x
ls: Wrong FS: file://tmp/x, expected: file:///
[1]
$ hadoop fs -ls s3a://bucket/key
ls: No FileSystem for scheme "s3a"
[1]
$ hadoop version
Hadoop 3.4.1
...`, "@", "file://"+t.TempDir()))

	p2pmr(t, h.dir, "hadoop", "install", h.home).succeeded(t)
	if jars, _ := filepath.Glob(h.home + "/share/hadoop/tools/lib/hadoop*streaming*.jar"); len(jars) != 1 {
		t.Errorf("the streaming jars are %v", jars)
	}
	p2pmr(t, folderWith(t, map[string]string{"bin/hdfs": "real"}), "hadoop", "install", ".").refused(t, 1, "another program")
}

func TestHadoopCommandsOnACluster(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1)
	c.must("cluster", "set", "--replicas", "1")
	h := installHadoop(t, c, shellFiles)
	h.play("\n$ hadoop fs -mkdir -p . hdfs:///t" + strings.ReplaceAll(anyFileSystem, "@", "hdfs://nn:8020/t") + `$ hdfs dfs -put d/a d/_b large .
$ hdfs dfs -concat a _b large
$ hdfs dfs -chown bob:staff a
$ hdfs dfs -touch -t 20200102:030405 /user/ann/a
$ hdfs dfs -ls
Found 1 items
-rw-r--r--   1 bob staff     148696 2020-01-02 03:04 a
$ hdfs dfs -setrep -w 1 ?
Replication 1 set: a
Waiting for a ... done
$ hdfs dfs -setrep 1 none /user
Replication 1 set: /user/ann/a
setrep: ...none': No such file or directory
[1]
$ hdfs dfs -checksum /t/d/a
/t/d/a	SHA-256	` + fmt.Sprintf("%x", sha256.Sum256([]byte("one\n"))) + `
$ hdfs dfs -df -h
Filesystem ... Use%
hdfs:/// ...%
$ hdfs fsck /user -files -blocks -racks
/user/ann/a 148696 bytes, replicated: replication=1, ... block(s):  OK
0. blk_... Live_repl=1  [/...
The filesystem under path '/user' is HEALTHY
$ hdfs fsck /none
fsck: Path '/none' does not exist
[255]
$ hdfs dfsadmin -safemode wait
Safe mode is OFF
$ hdfs dfsadmin -safemode enter
dfsadmin: ...
[255]
$ hdfs dfsadmin -report
Configured Capacity: ...Missing blocks: 0
...Live datanodes (1):...
$ hdfs balancer -threshold 5
...The cluster is balanced. Exiting...
`)
	// What -put -f replaced and -rm removed can be had back, until the trash is emptied.
	if trash := c.must("fs", "trash"); !strings.Contains(trash, "/t/large") || !strings.Contains(trash, "/t/x") {
		t.Errorf("the trash holds\n%s", trash)
	}
	h.run("hadoop fs -expunge -immediate").succeeded(t)
	if trash := c.must("fs", "trash"); strings.Contains(trash, "/t/large") {
		t.Errorf("after -expunge the trash holds\n%s", trash)
	}

	c.store(map[string]string{"a": "a\n"})
	held := newGate(t)
	id := c.submit("/held", "--mapper", held.before("cat"))
	held.await(1)
	listed := regexp.MustCompile(`job_(\d+_\d{4})\t.*` + id).FindStringSubmatch(h.run("mapred job -list").succeeded(t))
	if listed == nil {
		t.Fatal("mapred job -list lacks the job")
	}
	h.play(strings.ReplaceAll(`
$ yarn application -list
...:1
...application_@	...MAPREDUCE...UNDEFINED...
$ yarn application -kill application_@
Killing application application_@
...
$ mapred job -status job_@
...Job state: KILLED...
$ mapred job -kill job_@
The job job_@ has already been killed.
[255]
$ yarn application -status application_@
...Final-State : KILLED...
$ mapred job -status job_1_0001
Could not find job job_1_0001
[255]`, "@", listed[1]))

	t.Run("pipes", func(t *testing.T) { checkPipes(t, c) })
}
