package watch

import (
	"strconv"
	"strings"
	"testing"

	"github.com/p2pmr/p2pmr/api/zookeeper/znode"
)

// watcher writes down the types of its events.
type watcher struct {
	seen  string
	blind bool
}

func (w *watcher) CanRead([]znode.ACL) bool { return !w.blind }
func (w *watcher) Event(e znode.Event)      { w.seen += strconv.Itoa(int(e.Type)) }

func TestWhatEachKindSees(t *testing.T) {
	events := []znode.Event{
		{Type: znode.Created, Path: "/a/b"}, {Type: znode.ChildrenChanged, Path: "/a"}, {Type: znode.DataChanged, Path: "/a"},
		{Type: znode.Created, Path: "/ab"}, {Type: znode.Deleted, Path: "/a"},
	}
	for _, test := range []struct {
		kind  Kind
		blind bool
		want  string
		left  int
	}{
		{Data, false, "3", 0}, {Child, false, "4", 0}, {Data | Child, false, "43", 0}, {Persistent, false, "432", 1},
		{Recursive, false, "132", 1}, {Any, false, "1432", 1}, {Recursive | Persistent, true, "", 1}, {Data, true, "", 0},
	} {
		table, w := New[*watcher](), &watcher{blind: test.blind}
		table.Add(w, "/a", test.kind)
		table.Add(w, "/a", test.kind)
		for _, e := range events {
			table.Fire(e, nil)
		}
		if w.seen != test.want || table.Len() != test.left {
			t.Errorf("kinds %04b saw %q and left %d, want %q and %d", test.kind, w.seen, table.Len(), test.want, test.left)
		}
		if table.Drop(w); table.bytes+table.recursive+len(table.byPath)+len(table.byWatcher) != 0 {
			t.Errorf("kinds %04b left %+v behind", test.kind, table)
		}
	}
}

func TestOneWatcherCannotTakeAll(t *testing.T) {
	table, greedy, long := New[*watcher](), &watcher{}, strings.Repeat("x", 1<<20)
	for i := range 40 {
		if refused := table.Add(greedy, long[i:], Data) == znode.QuotaExceeded; refused != (i >= 31) {
			t.Fatalf("watch %d: refused is %v", i, refused)
		}
	}
	if code := table.Add(&watcher{}, long, Data); code != 0 {
		t.Errorf("another watcher got error %d", code)
	}
}

func TestAllWatchersShareALimit(t *testing.T) {
	table, long, watchers := New[*watcher](), strings.Repeat("x", 1<<20-256), make([]watcher, 129)
	for i := range watchers {
		if refused := table.Add(&watchers[i], long, Data) == znode.QuotaExceeded; refused != (i == 128) {
			t.Fatalf("watcher %d: refused is %v", i, refused)
		}
	}
	if table.Drop(&watchers[0]); table.Add(&watchers[128], long, Data) != 0 {
		t.Error("a watcher that left has made no room")
	}
}
