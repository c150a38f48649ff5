package tests

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/anishathalye/porcupine"

	"github.com/p2pmr/p2pmr/api"
)

// load is clients that write, create, read and remove a few files, and note what they were told.
type load struct {
	cluster *testCluster
	began   time.Time
	clients sync.WaitGroup
	stopped atomic.Bool
	writes  [loadClients]atomic.Int64 // that were acknowledged

	mu      sync.Mutex
	history []porcupine.Operation
}

const (
	loadClients = 3
	loadFiles   = 8
)

// call is one operation on one file. A file's content is its value, repeated; "" is no file.
type call struct{ verb, path, value string }

// answer is what came of a call. A create or remove that was refused has ok false.
type answer struct {
	value       string
	ok, unknown bool
}

func startLoad(c *testCluster) *load { return startPacedLoad(c, 10*time.Millisecond) }

func startPacedLoad(c *testCluster, pause time.Duration) *load {
	c.t.Helper()
	l := &load{cluster: c, began: time.Now()}
	for i := range loadClients {
		files := l.cluster.client().Files()
		l.clients.Go(func() {
			rng := rand.New(rand.NewPCG(uint64(i), 0))
			for n := 0; !l.stopped.Load(); n++ {
				verb := []string{"write", "write", "create", "remove", "read", "read"}[rng.IntN(6)]
				if l.do(files, call{verb, fmt.Sprint("/load/", rng.IntN(loadFiles)), fmt.Sprintf("%d.%d\n", i, n)}) && verb == "write" {
					l.writes[i].Add(1)
				}
				time.Sleep(pause)
			}
		})
	}
	c.t.Cleanup(l.stop)
	return l
}

// loadContent makes about every other file large enough to have a block.
func loadContent(value string) string {
	return strings.Repeat(value, 1+int(value[len(value)-2]%2)*2000)
}

// do carries out a call, and reports whether it got a definite answer.
func (l *load) do(files *api.Files, in call) bool {
	ctx, start := l.cluster.t.Context(), time.Since(l.began)
	var out answer
	var err error
	switch in.verb {
	case "read":
		out.value, err = l.read(ctx, files, in.path)
	case "remove":
		err = files.Remove(ctx, in.path, api.RemoveOptions{})
	default:
		err = files.Write(ctx, in.path, strings.NewReader(loadContent(in.value)), api.WriteOptions{Overwrite: in.verb == "write"})
	}
	end := time.Since(l.began)
	switch out.ok = err == nil; {
	case err == nil || errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrExist):
	case in.verb != "read" && (errors.Is(err, api.ErrUnknown) || ctx.Err() != nil):
		out.unknown, end = true, math.MaxInt64
	default: // any other error promises that nothing was changed
		return false
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.history = append(l.history, porcupine.Operation{Input: in, Output: out, Call: int64(start), Return: int64(end)})
	return !out.unknown
}

func (l *load) read(ctx context.Context, files *api.Files, path string) (string, error) {
	info, err := files.Stat(ctx, path)
	var content strings.Builder
	if err == nil {
		err = files.Copy(ctx, &content, info)
	}
	if err != nil {
		return "", err
	}
	value := content.String()[:strings.Index(content.String(), "\n")+1]
	if value == "" || content.String() != loadContent(value) {
		l.cluster.t.Errorf("%s holds %d bytes that nobody wrote: %.40q", path, content.Len(), content.String())
	}
	return value, nil
}

// carriesOn waits until every client has had several more writes acknowledged.
func (l *load) carriesOn() {
	l.cluster.t.Helper()
	for i := range l.writes {
		goal := l.writes[i].Load() + 5
		eventually(l.cluster.t, "writes to carry on", func() bool { return l.writes[i].Load() >= goal })
	}
}

func (l *load) stop() {
	l.stopped.Store(true)
	l.clients.Wait()
}

// finish stops the clients, reads every file back, and checks that the whole history is linearizable.
func (l *load) finish() {
	t := l.cluster.t
	t.Helper()
	l.stop()
	files := l.cluster.client().Files()
	for n := range loadFiles {
		eventually(t, "a file to read back", func() bool { return l.do(files, call{verb: "read", path: fmt.Sprint("/load/", n)}) })
	}
	if verdict := porcupine.CheckOperationsTimeout(fileModel, l.history, patience); verdict != porcupine.Ok {
		t.Errorf("the history of %d operations is not linearizable: %s", len(l.history), verdict)
	}
}

// partitionBy has the checker take the calls on each key apart from the rest.
func partitionBy[Call any, Key comparable](key func(Call) Key) func([]porcupine.Operation) [][]porcupine.Operation {
	return func(history []porcupine.Operation) [][]porcupine.Operation {
		parts := map[Key][]porcupine.Operation{}
		for _, op := range history {
			k := key(op.Input.(Call))
			parts[k] = append(parts[k], op)
		}
		return slices.Collect(maps.Values(parts))
	}
}

var fileModel = porcupine.Model{
	Init:      func() any { return "" },
	Partition: partitionBy(func(in call) string { return in.path }),
	// A call with an unknown outcome never returned, so the checker may also place it last.
	Step: func(state, input, output any) (bool, any) {
		in, out, exists := input.(call), output.(answer), state != ""
		switch {
		case in.verb == "read":
			return out.value == state, state
		case in.verb == "remove":
			return out.unknown || out.ok == exists, ""
		case in.verb == "create" && exists:
			return !out.ok, state
		}
		return out.ok || out.unknown, in.value
	},
}
