package tree

import (
	"bytes"
	"runtime"
	"testing"

	"github.com/p2pmr/p2pmr/api/zookeeper/znode"
)

func TestTwoTreesHoldLongDataOnce(t *testing.T) {
	a, b := New(), New()
	for i, op := range []znode.Op{OpenSession, znode.Create, znode.SetData} {
		want := bytes.Repeat([]byte{byte(i)}, shareFrom)
		for _, tree := range []*Tree{a, b} {
			given := bytes.Clone(want)
			tree.Apply(&Txn{Session: 1, Request: znode.Request{Op: op, Path: "/a", Data: given, ACL: open, Version: -1}}, 0, &znode.Reply{})
			runtime.GC()
		}
		if op == OpenSession {
			continue
		}
		loaded := New()
		loaded.Put(Record{Path: "/a", Data: bytes.Clone(want)})
		for _, other := range []*Tree{b, loaded} {
			if mine, its := a.Get("/a").Data, other.Get("/a").Data; !bytes.Equal(mine, want) || &mine[0] != &its[0] {
				t.Errorf("after the op %d, the data is wrong or is held twice", op)
			}
		}
	}
}
