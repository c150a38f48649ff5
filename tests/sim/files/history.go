package files

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math"
	"slices"

	"github.com/anishathalye/porcupine"

	"github.com/p2pmr/p2pmr/dht/kv"
	"github.com/p2pmr/p2pmr/tests/sim/world"
)

type verb string

const (
	read      verb = "read"
	create    verb = "put"
	overwrite verb = "put -f"
	appendTo  verb = "append"
	remove    verb = "rm"
	rename    verb = "mv"
	concat    verb = "concat"
)

// call is an operation on a path. From is the source of a rename or a concat.
type call struct {
	verb               verb
	path, from, pieces string
}

// What a call may come to, beside the pieces that a read returns.
const (
	done    = "done"
	missing = "missing"
	taken   = "taken"
	unknown = "unknown"
)

// tree holds each file's pieces. No file is empty.
type tree map[string]string

// after is the slow, obvious file system.
func (t tree) after(c call) (tree, string) {
	old, next := t[c.path], maps.Clone(t)
	switch {
	case c.from != "" && t[c.from] == "", old == "" && slices.Contains([]verb{read, appendTo, remove, concat}, c.verb):
		return t, missing
	case old != "" && (c.verb == create || c.verb == rename):
		return t, taken
	case c.verb == read:
		return t, old
	case c.verb == remove:
		delete(next, c.path)
	case c.verb == overwrite:
		next[c.path] = c.pieces
	default:
		next[c.path] = old + c.pieces + t[c.from]
		delete(next, c.from)
	}
	return next, done
}

type history struct {
	w          *world.World
	operations []porcupine.Operation
	// clock orders calls and returns, also within one instant.
	clock  int64
	pieces int
	// purges counts the removals that skip the trash, as they begin and as they end for sure.
	purges struct{ begun, ended int }
}

// record runs an operation. One that fails for any other cause than its path must have had no effect,
// so it is left out. One whose outcome is unknown may take effect at any later time.
func (h *history) record(u *User, c call, run func() (string, error)) error {
	h.w.Operation()
	h.clock++
	op := porcupine.Operation{Input: c, Call: h.clock}
	result, err := run()
	h.clock++
	op.Return = h.clock
	switch {
	case errors.Is(err, fs.ErrNotExist):
		result = missing
	case errors.Is(err, fs.ErrExist):
		result = taken
	case c.verb != read && InDoubt(err):
		result, op.Return = unknown, math.MaxInt64
	case err != nil:
		result = ""
	}
	h.w.Logf("%s: %s %s %s%s: %s (%v)", u.Machine.Name, c.verb, c.path, c.from, c.pieces, result, err)
	if op.Output = result; result != "" {
		h.operations = append(h.operations, op)
	}
	return err
}

// InDoubt reports whether a change that ended with err may have happened.
func InDoubt(err error) bool {
	return !errors.Is(err, ErrDown) && (errors.Is(err, kv.ErrUnknown) || errors.Is(err, world.ErrDied))
}

func (h *history) paths() []string {
	paths := map[string]bool{}
	for _, op := range h.operations {
		paths[op.Input.(call).path] = true
	}
	return slices.Sorted(maps.Keys(paths))
}

// groups parts the history, keeping together the paths that some call joins.
func (h *history) groups() map[string][]porcupine.Operation {
	joined := map[string]string{}
	first := func(path string) string {
		for joined[path] != "" {
			path = joined[path]
		}
		return path
	}
	for _, op := range h.operations {
		if c := op.Input.(call); c.from != "" && first(c.from) != first(c.path) {
			joined[first(c.from)] = first(c.path)
		}
	}
	groups := map[string][]porcupine.Operation{}
	for _, op := range h.operations {
		path := first(op.Input.(call).path)
		groups[path] = append(groups[path], op)
	}
	return groups
}

func (h *history) check() {
	model := porcupine.Model{
		Init:  func() any { return tree{} },
		Equal: func(a, b any) bool { return maps.Equal(a.(tree), b.(tree)) },
		Step: func(state, input, output any) (bool, any) {
			next, result := state.(tree).after(input.(call))
			return output == unknown || output == result, next
		},
	}
	for _, group := range h.groups() {
		if !porcupine.CheckOperations(model, group) {
			text := ""
			for _, op := range group {
				text += fmt.Sprintf("\n%d to %d: %v: %v", op.Call, op.Return, op.Input, op.Output)
			}
			h.w.Fatalf("no order explains these operations:%s", text)
		}
	}
}
