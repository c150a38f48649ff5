package tests

import (
	"io"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/p2pmr/p2pmr/blocks/mirror"
	"github.com/p2pmr/p2pmr/blocks/s3/s3test"
)

// s3Site is a cluster and its clients, with an object store that can hold back a write.
type s3Site struct {
	*testCluster
	store *s3test.Server
	holds *sync.Map // by path, a channel that is closed when a PUT of it has come, which is never answered
}

func startS3Site(t *testing.T) s3Site {
	holds := &sync.Map{}
	store := s3test.Start(t).Behind(t, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if r.Method == http.MethodPut {
			if arrived, held := holds.LoadAndDelete(r.URL.Path); held {
				_ = r.Write(io.Discard) // the end of a connection shows only after its body
				close(arrived.(chan struct{}))
				<-r.Context().Done()
				return
			}
		}
		server.ServeHTTP(w, r)
	})
	program := slices.Concat([]string{"env"}, store.Env(), []string{binary})
	c := startClusterIn(t, t.TempDir(), 3, func(_ int, n *testNode) { n.program = program })
	c.program = program
	return s3Site{c, store, holds}
}

// in returns the site for a subtest, whose commands run in a folder with the given files.
func (s s3Site) in(t *testing.T, files map[string]string) s3Site {
	c := s.sub(t)
	c.workDir = folderWith(t, files)
	return s3Site{c, s.store, s.holds}
}

// hold returns a function that waits until a write of key has come.
func (s s3Site) hold(key string) (await func()) {
	arrived := make(chan struct{})
	s.holds.Store("/data/"+key, arrived)
	return func() {
		eventually(s.t, "a write of "+key, func() bool {
			select {
			case <-arrived:
				return true
			default:
				return false
			}
		})
	}
}

func (s s3Site) wantObjects(prefix string, want map[string]string) {
	s.t.Helper()
	if got := s.store.Objects(s.t, prefix); !maps.Equal(got, want) {
		s.t.Fatalf("%s holds %v, want %v", prefix, sizesOf(got), sizesOf(want))
	}
}

func (s s3Site) sync(args ...string) mirror.Summary {
	s.t.Helper()
	return decodeJSON[mirror.Summary](s.t, s.must(append([]string{"fs", "sync", "--json"}, args...)...))
}

func TestS3(t *testing.T) {
	t.Parallel()
	site := startS3Site(t)
	inputs := map[string]string{"in/large": prose(1, 300<<10), "in/sub/a": prose(2, 1000), "in/sub/b": prose(3, 1000), "in/_hidden": "no"}
	site = site.in(t, inputs)
	site.must("fs", "cp", "file:in", "s3://data/in")
	count := []string{"wordcount", "-r", "3", "--split-size", "100KiB"}
	site.must(slices.Concat([]string{"run"}, count, []string{"-i", "in", "-o", "want"})...)
	want := filesIn(t, filepath.Join(site.workDir, "want"))
	job := func(command, output string, more ...string) []string {
		return slices.Concat(strings.Fields(command), count, []string{"-i", "s3a://data/in", "-o", output}, more)
	}

	t.Run("group", func(t *testing.T) {
		for _, command := range []string{"run", "job submit"} {
			t.Run(command, func(t *testing.T) {
				t.Parallel()
				s, name := site.in(t, map[string]string{"x": "x\n"}), command[:3]
				out := "s3://data/" + name
				s.must(slices.Concat(strings.Fields(command), []string{"-r", "0", "--mapper", "cat; env; cat /proc/$PPID/environ; true", "-i", "s3://data/in/sub/*", "-i", "file:x", "-o", out + "/"})...)
				seen := strings.Join(slices.Collect(maps.Values(s.store.Objects(t, name+"/"))), "")
				if !strings.Contains(seen, inputs["in/sub/b"]) || !strings.Contains(seen, "PATH=") || leaks(seen) {
					t.Errorf("the task read the wrong input, or saw credentials: %.3000s", seen)
				}
				s.run(job(command, out)...).refused(t, 1, "already exists")
				s.must(job(command, out, "--overwrite")...)
				s.wantObjects(name+"/", want)
				s.must("fs", "cp", "file:x", out+"-mine/x")
				s.run(job(command, out+"-mine", "--overwrite")...).refused(t, 1, "has no _SUCCESS")
				s.run(append(strings.Fields(command), "wordcount", "--overwrite", "-i", out+"/part-00000", "-o", out)...).refused(t, 1, "would destroy")
				s.run(job(command, "s3://data", "--overwrite")...).refused(t, 1, "whole bucket")
				s.run(job(command, out+"2", "-i", "s3://data/none")...).refused(t, 1, "does not exist")
				s.run(job(command, out+"2", "-i", "s3://nobucket/x")...).refused(t, 1, "no bucket nobucket")
				if r := s.run(job(command, "s3://"+s3test.KeyID+":"+s3test.Secret+"@data/x")...); r.code != 2 || leaks(r.stderr) {
					t.Errorf("credentials in a path: %+v", r)
				}
			})
		}
		t.Run("hadoop", func(t *testing.T) {
			t.Parallel()
			s := site.in(t, nil)
			r := s.run("mapred", "streaming", "-D", "fs.s3a.secret.key="+s3test.Secret, "-input", "s3a://data/in/sub", "-output", "s3a://data/hadoop",
				"-mapper", "sh -c 'cat; env'", "-numReduceTasks", "1")
			r.succeeded(t)
			if got := s.store.Objects(t, "hadoop/"); len(got) != 2 || !strings.Contains(got["part-00000"], "s3://data/in/sub/a") || leaks(got["part-00000"]+r.stderr) {
				t.Errorf("got %.3000v", got)
			}
		})
		t.Run("the timeline has the last tasks", func(t *testing.T) {
			t.Parallel()
			s := site.in(t, nil)
			id := strings.TrimSpace(s.must(job("job submit --detach", "s3://data/timed")...))
			s.must("job", "wait", id)
			handle, err := s.client().Job(id)
			if err != nil {
				t.Fatal(err)
			}
			status, timeline, err := handle.Timeline(t.Context())
			if err != nil || len(timeline.Attempts) < status.Stages[0].Tasks+status.Stages[1].Tasks {
				t.Errorf("the timeline has %d attempts for %+v: %v", len(timeline.Attempts), status.Stages, err)
			}
		})
		t.Run("commands", func(t *testing.T) { t.Parallel(); testS3Commands(t, site.in(t, nil), inputs) })
		t.Run("sync", func(t *testing.T) { t.Parallel(); testSyncAllWays(t, site) })
		t.Run("a killed job leaves nothing", func(t *testing.T) {
			t.Parallel()
			s := site.in(t, nil)
			await := s.hold("killed/part-00001")
			id := strings.TrimSpace(s.must(job("job submit --detach", "s3://data/killed")...))
			await()
			s.run(job("run", "s3://data/killed", "--overwrite")...).refused(t, 1, "being written by job "+id)
			s.must("job", "kill", id)
			eventually(t, "the output to go", func() bool { return s.run("fs", "ls", "s3://data/killed").code == 1 })
		})
	})

	// The client has left, and the coordinator dies with a part of the result sent.
	site.must("fs", "cp", "file:want/_SUCCESS", "file:in/large", "s3://data/late/")
	await := site.hold("late/part-00001")
	id := strings.TrimSpace(site.must(job("job submit --detach", "s3://data/late", "--overwrite")...))
	await()
	if _, marked := site.store.Objects(t, "late/")["_SUCCESS"]; marked {
		t.Error("_SUCCESS stands beside half a result")
	}
	site.kill(site.coordinator(id))
	site.must("job", "wait", id)
	site.wantObjects("late/", want)
	for _, n := range site.nodes {
		// Records are in Raft's log as they were sent, so the job's own path shows that the search can find them.
		holds := func(text string) bool {
			return exec.CommandContext(t.Context(), "grep", "-rqsF", "-D", "skip", text, n.dir, n.dir+".log").Run() == nil
		}
		if !holds("s3a://data/in") || holds(s3test.Secret) || holds(s3test.KeyID) {
			t.Errorf("node %s holds credentials, or no job record", n.id)
		}
	}
}

func leaks(text string) bool {
	return strings.Contains(text, s3test.Secret) || strings.Contains(text, s3test.KeyID)
}

func testS3Commands(t *testing.T, s s3Site, inputs map[string]string) {
	if got := s.must("fs", "cat", "--offset", "10", "--length", "20", "s3://data/in/sub/{a,b}"); got != inputs["in/sub/a"][10:30]+inputs["in/sub/b"][10:30] {
		t.Errorf("cat gave %q", got)
	}
	if got := s.must("fs", "ls", "-R", "s3://data/in"); strings.Count(got, "\n") != 5 || !strings.HasSuffix(got, " s3://data/in/sub/b\n") {
		t.Errorf("ls gave %q", got)
	}
	s.must("fs", "cp", "s3://data/in", "/copies/")
	s.run("fs", "cp", "s3://data/in", "/copies/").refused(t, 1, "add -f")
	s.must("fs", "cp", "/copies/in", "s3://data/copies/")
	s.must("fs", "cp", "s3://data/copies/in", "file:.")
	if got := filesIn(t, s.workDir); !maps.Equal(got, inputs) {
		t.Errorf("the round trip gave %v", sizesOf(got))
	}
	s.run("fs", "rm", "-r", "s3://data/copies").refused(t, 1, "no trash")
	s.must("fs", "rm", "-r", "--skip-trash", "s3://data/copies")
	s.wantObjects("copies/", nil)
	s.run("fs", "put", "in", "s3://data/x").refused(t, 2, "use cp")
	unset := exec.CommandContext(t.Context(), binary, "fs", "ls", "s3://data")
	unset.Env = append(os.Environ(), "AWS_ENDPOINT_URL=", "AWS_ENDPOINT_URL_S3=")
	resultOf(t, unset).refused(t, 1, "no S3 endpoint")
}
