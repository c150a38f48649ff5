package transfer

import (
	"bytes"
	"errors"
	"io"
	"log/slog"
	"testing"
	"time"

	"github.com/p2pmr/p2pmr/blocks/store"
	"github.com/p2pmr/p2pmr/dht/cluster"
	"github.com/p2pmr/p2pmr/dht/cluster/clustertest"
	"github.com/p2pmr/p2pmr/dht/nearby"
)

func TestOverLibp2pWithANodeLostInMidBlock(t *testing.T) {
	var stores []*store.Store
	for range 3 {
		s, err := store.Open(t.TempDir(), slog.New(slog.DiscardHandler))
		check(t, err)
		t.Cleanup(func() { check(t, s.Close()) })
		stores = append(stores, s)
	}
	nodes := clustertest.Start(t, 3, func(i int, n *cluster.Node) { Register(n, n, stores[i]) })
	c, data := New(nodes.Client(), nil), noise(17, 20<<20)
	w := c.Create(t.Context(), store.Owner{}, 3)
	_, err := w.Write(data[:len(data)/2])
	check(t, err)
	nodes.Stop(0)
	b, err := finish(w, data[len(data)/2:])
	check(t, err)
	if len(b.Hint) != 2 || stores[0].UsedBytes() != 0 {
		t.Errorf("the block is %+v, and the lost node holds %d bytes", b, stores[0].UsedBytes())
	}
	check(t, scan(t.Context(), c, b, data))
	nodes.Restart(0)
	check(t, scan(t.Context(), New(nodes.Nodes[0], stores[0]), b, data))
}

func TestASocketBringsAnyStretchAndTellsOfDamage(t *testing.T) {
	held := &rig{t: t, nodes: []*node{{dir: t.TempDir()}}}
	s, err := store.Open(held.nodes[0].dir, slog.New(slog.DiscardHandler))
	check(t, err)
	t.Cleanup(func() { check(t, s.Close()) })
	nodes := clustertest.Start(t, 1, func(_ int, n *cluster.Node) { Register(n, n, s) })
	c, data := New(nodes.Client(), nil), noise(18, 9*chunk+5)
	b := held.write(c, 1, data)
	r := c.Open(t.Context(), b)
	defer r.Close()
	for _, stretch := range [][2]int64{{0, b.Length}, {1, 3 * chunk}, {chunk - 1, 4*chunk + 1}, {5*chunk + 7, b.Length - 1}} {
		f, err := r.find(stretch[0], stretch[1])
		check(t, err)
		var got []byte
		for p := make([]byte, 100_000); err == nil; {
			var n int
			n, err = f.read(p, time.Minute)
			got = append(got, p[:n]...)
		}
		if f.close(); (f.socket != nil) != nearby.Supported || !errors.Is(err, io.EOF) || !bytes.Equal(got, data[stretch[0]:stretch[1]]) {
			t.Errorf("%v gives %d bytes and %v through the socket %v", stretch, len(got), err, f.socket)
		}
	}
	held.rot(0, data, 4*chunk+100)
	refused(t, scan(t.Context(), c, b, data), ErrDamaged)
}
