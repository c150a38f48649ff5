package tests

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"

	"github.com/p2pmr/p2pmr/api"
)

// stormPairs is how many pairs of paths a window has. The two of a pair lie in different folders.
const stormPairs = 2

// pairCall is an operation on one path of a pair. "mv" moves it to the other.
type pairCall struct {
	verb       string
	pair, side int
	value      string
}

// pairModel holds for each path the values that were put and appended, or "" for no file.
var pairModel = porcupine.Model{
	Init: func() any { return [2]string{} },
	Partition: func(history []porcupine.Operation) [][]porcupine.Operation {
		parts := make([][]porcupine.Operation, stormPairs)
		for _, op := range history {
			pair := op.Input.(pairCall).pair
			parts[pair] = append(parts[pair], op)
		}
		return parts
	},
	// A call with an unknown outcome never returned, so the checker may also place it last.
	Step: func(state, input, output any) (bool, any) {
		next, in, out := state.([2]string), input.(pairCall), output.(answer)
		this, other := &next[in.side], &next[1-in.side]
		possible := *this != ""
		switch in.verb {
		case "read":
			return out.value == *this, state
		case "put", "create":
			possible, *this = in.verb == "put" || !possible, in.value
		case "append":
			*this += in.value
		case "rm":
			*this = ""
		case "mv":
			possible, *this, *other = possible && *other == "", "", *this
		}
		if !possible {
			return !out.ok, state
		}
		return out.ok || out.unknown, next
	},
}

// pairPiece is the bytes that stand for a value. A third are too many to live in a file's record.
func pairPiece(value string) string {
	if value[len(value)-2]%3 != 0 {
		return value
	}
	return strings.Repeat(value, 7000)
}

// pairValues undoes pairPiece for a whole file.
func pairValues(content string) (values string, whole bool) {
	for whole = content != ""; whole && content != ""; {
		value := content[:strings.IndexByte(content, '\n')+1]
		if len(value) < 2 {
			return values, false
		}
		values += value
		content, whole = strings.CutPrefix(content, pairPiece(value))
	}
	return values, whole
}

// pairWindow is the files of one window, and what clients were told of them.
type pairWindow struct {
	*storm
	root    string
	mu      sync.Mutex
	history []porcupine.Operation
}

func (w *pairWindow) path(pair, side int) string { return fmt.Sprint(w.root, "/", side, "/", pair) }

// do carries out a call, and returns an error unless it got a definite answer.
func (w *pairWindow) do(ctx context.Context, files *api.Files, in pairCall) (err error) {
	path, start := w.path(in.pair, in.side), time.Since(w.began)
	var info api.FileInfo
	switch in.verb {
	case "read":
		info, err = files.Stat(ctx, path)
	case "append":
		err = files.Append(ctx, path, strings.NewReader(pairPiece(in.value)))
	case "rm":
		err = files.Remove(ctx, path, api.RemoveOptions{})
	case "mv":
		err = files.Rename(ctx, path, w.path(in.pair, 1-in.side))
	default:
		err = files.Write(ctx, path, strings.NewReader(pairPiece(in.value)), api.WriteOptions{Overwrite: in.verb == "put"})
	}
	end, out := time.Since(w.began), answer{ok: err == nil}
	switch {
	case in.verb != "read" && (errors.Is(err, api.ErrUnknown) || ctx.Err() != nil):
		out.unknown, end = true, math.MaxInt64
	case errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrExist):
		err = nil
	case errors.Is(err, api.ErrChanged): // a lost race, and nothing was changed
		return nil
	case err != nil: // any other error promises that too
		return err
	case in.verb == "read":
		var content strings.Builder
		if err := files.Copy(ctx, &content, info); err != nil {
			return err
		}
		if out.value, out.ok = pairValues(content.String()); !out.ok {
			w.violation("%s holds %d bytes that nobody wrote, which start with the values %q", path, content.Len(), out.value)
		}
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.history = append(w.history, porcupine.Operation{Input: in, Output: out, Call: int64(start), Return: int64(end)})
	return err
}

func (s *storm) fileWindow(name string, clients []*api.Files) {
	w, files := &pairWindow{storm: s, root: "/" + name}, clients[0]
	if !s.insist("files: mkdir", func(ctx context.Context) error {
		return errors.Join(files.Mkdir(ctx, w.root+"/0"), files.Mkdir(ctx, w.root+"/1"))
	}) {
		return
	}
	s.window(len(clients), 250*time.Millisecond, func(i int, rng *rand.Rand, unique string) {
		verb := dicePick(rng, "put", "create", "append", "append", "mv", "mv", "rm", "read", "read", "read")
		in := pairCall{verb, rng.IntN(stormPairs), rng.IntN(2), unique + "\n"}
		_ = s.try("files: "+verb, func(ctx context.Context) error { return w.do(ctx, clients[i], in) }) // the history has the outcome
	})
	for n := range 2 * stormPairs {
		s.insist("files: read", func(ctx context.Context) error {
			return w.do(ctx, files, pairCall{verb: "read", pair: n / 2, side: n % 2})
		})
	}
	s.judge(name, pairModel, w.history)
	s.insist("files: rm -r", func(ctx context.Context) error { return purge(ctx, files, w.root) })
}

// purge deletes a tree for good, if it is there.
func purge(ctx context.Context, files *api.Files, path string) error {
	if err := files.Remove(ctx, path, api.RemoveOptions{Recursive: true, SkipTrash: true}); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

func (s *storm) fileClients() []func() {
	clients := []*api.Files{s.connect().Files(), s.connect().Files(), s.connect().Files()}
	files := clients[0]
	kept := keeper{
		kind: "kept file", largest: 512 << 10,
		write: func(ctx context.Context, name string, data []byte) error {
			return files.Write(ctx, "/kept/"+name, bytes.NewReader(data), api.WriteOptions{BlockSize: 128 << 10})
		},
		read: func(ctx context.Context, name string) ([]byte, error) {
			info, err := files.Stat(ctx, "/kept/"+name)
			if errors.Is(err, fs.ErrNotExist) {
				return nil, nil
			}
			var content bytes.Buffer
			if err == nil {
				err = files.Copy(ctx, &content, info)
			}
			return content.Bytes(), err
		},
		remove: func(ctx context.Context, name string) error { return purge(ctx, files, "/kept/"+name) },
	}
	return []func(){func() { s.keep(kept) }, s.repeatedly("files", func(name string) { s.fileWindow(name, clients) })}
}

func TestStormRefusesWrongHistoriesOfFiles(t *testing.T) {
	for last, legal := range map[string]bool{"1\n2\n": true, "1\n2\n3\n": true, "1\n": false, "1\n2\n2\n": false, "1\n3\n2\n": false, "": false} {
		history := []porcupine.Operation{
			{Input: pairCall{verb: "put", value: "1\n"}, Output: answer{ok: true}, Call: 0, Return: 1},
			{Input: pairCall{verb: "append", value: "2\n"}, Output: answer{ok: true}, Call: 2, Return: 3},
			{Input: pairCall{verb: "append", value: "3\n"}, Output: answer{unknown: true}, Call: 4, Return: math.MaxInt64},
			{Input: pairCall{verb: "mv"}, Output: answer{ok: true}, Call: 5, Return: 6},
			{Input: pairCall{verb: "read", side: 1}, Output: answer{value: last}, Call: 7, Return: 8},
		}
		if porcupine.CheckOperations(pairModel, history) != legal {
			t.Errorf("a last read of %q is legal: %v, but the check says otherwise", last, legal)
		}
	}
	content := pairPiece("1\n") + pairPiece("3\n")
	if values, whole := pairValues(content); !whole || values != "1\n3\n" {
		t.Errorf("a sound file gives %q, %v", values, whole)
	}
	if _, whole := pairValues(content[:len(content)-2]); whole {
		t.Error("a file that lacks its end passes")
	}
}
