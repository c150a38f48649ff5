package client

import (
	"bytes"
	"errors"
	"io"
	"log/slog"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/p2pmr/p2pmr/blocks/fsys"
	"github.com/p2pmr/p2pmr/blocks/namespace"
	"github.com/p2pmr/p2pmr/blocks/store"
	"github.com/p2pmr/p2pmr/blocks/transfer"
	"github.com/p2pmr/p2pmr/dht/dhttest"
)

type fixture struct {
	*testing.T
	*Client
	nodes  *dhttest.Cluster
	stores []*store.Store
}

func newFixture(t *testing.T) *fixture {
	f := &fixture{T: t}
	for range 3 {
		s, err := store.Open(t.TempDir(), slog.New(slog.DiscardHandler))
		f.must(err)
		t.Cleanup(func() { f.must(s.Close()) })
		f.stores = append(f.stores, s)
	}
	f.nodes = dhttest.Start(t, 3, func(i int, n *dhttest.Node) { transfer.Register(n, n, f.stores[i]) })
	f.Client = New(f.nodes.Client(), nil)
	return f
}

func (f *fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func random(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{byte(size)}).Read(data)
	return data
}

func (f *fixture) write(draft *Draft, data []byte, options Options) fsys.Info {
	f.Helper()
	w := draft.Write(f.Context(), options)
	for piece := range slices.Chunk(data, 1500) {
		_, err := w.Write(piece)
		f.must(err)
	}
	file, err := w.Finish()
	f.must(err)
	return file
}

func (f *fixture) put(name string, data []byte, options Options) fsys.Info {
	f.Helper()
	draft := f.LazyDraft()
	f.must(f.Tree.Create(f.Context(), "/", []namespace.Item{{Name: name, Ref: f.write(draft, data, options).Ref}}, true))
	f.must(draft.Close())
	file, err := f.Stat(f.Context(), name)
	f.must(err)
	return file
}

func (f *fixture) open(file fsys.Info) *io.SectionReader {
	r, err := New(f.nodes.Client(), nil).Open(f.Context(), file)
	f.must(err)
	f.Cleanup(func() { f.must(r.Close()) })
	return io.NewSectionReader(r, 0, file.Size)
}

func (f *fixture) expect(file fsys.Info, want []byte) {
	f.Helper()
	if got, err := io.ReadAll(f.open(file)); err != nil || !bytes.Equal(got, want) {
		f.Fatalf("%s gave %d bytes and %v, not the %d that were written", file.Path, len(got), err, len(want))
	}
}

// sweep does all that Maintain would, with no time in the trash, and returns the bytes left in blocks.
func (f *fixture) sweep() (used int64) {
	janitor := namespace.Janitor{Store: f.cluster, Led: f.nodes.Nodes[0].LedPage, Uptime: func() time.Duration { return 0 }}
	f.must(janitor.Sweep(f.Context(), 0))
	for _, s := range f.stores {
		f.must(collect(f.Context(), f.cluster, s))
		used += s.UsedBytes()
	}
	return used
}

func TestEveryLayoutReadsBack(t *testing.T) {
	f, rng := newFixture(t), rand.New(rand.NewPCG(1, 2))
	const block = MinBlockSize
	for _, size := range []int{0, 1, MaxInline, MaxInline + 1, refBlocks * block, refBlocks*block + 1, namespace.PageBlocks * block, namespace.PageBlocks*block + 1} {
		data := random(size)
		file := f.put("f", data, Options{BlockSize: block, Replicas: 1})
		if f.expect(file, data); len(file.Ref) > 64 {
			t.Errorf("the Ref of %d bytes has %d", size, len(file.Ref))
		}
		r := f.open(file)
		for range 20 {
			at, got := rng.IntN(size+1), make([]byte, 1+rng.IntN(3*block))
			n, err := r.ReadAt(got, int64(at))
			if want := data[at:min(at+len(got), size)]; !bytes.Equal(got[:n], want) || errors.Is(err, io.EOF) != (n < len(got)) {
				t.Fatalf("%d bytes at %d of %d: got %d and %v", len(got), at, size, n, err)
			}
		}
	}
	data := random(MaxInline + 1)
	f.must(iotest.TestReader(f.open(f.put("f", data, Options{})), data))
}

func TestSmallFileCostsNoIO(t *testing.T) {
	f := newFixture(t)
	for i := range f.stores {
		f.nodes.Stop(i)
	}
	f.Tree.Store, f.nodes.Nodes[0].Store = nil, nil
	f.Client = New(f.nodes.Nodes[0], nil)
	draft := f.LazyDraft()
	if file := f.write(draft, random(MaxInline), Options{}); !bytes.Contains(file.Ref, random(MaxInline)) {
		t.Error("the Ref does not hold the file")
	}
	f.must(draft.Close())
}

func TestRefPinsBytesUntilTheyArePurged(t *testing.T) {
	f := newFixture(t)
	for _, size := range []int{10, 5000, 3 << 13} {
		data, options := random(size), Options{BlockSize: 1 << 13}
		file := f.put("a", data, options)
		f.must(f.Tree.Rename(t.Context(), "/a", "/b"))
		f.put("b", []byte("other"), options)
		f.expect(file, data)
		if used := f.sweep(); used != 0 {
			t.Errorf("%d bytes are left of a file of %d", used, size)
		}
		if _, err := io.ReadAll(f.open(file)); !errors.Is(err, ErrPurged) || !strings.HasPrefix(err.Error(), "/a ") {
			t.Errorf("a purged file of %d bytes gave %v", size, err)
		}
		f.must(f.Tree.Remove(t.Context(), "/b", namespace.Removal{}))
	}
}

func TestCollectionTakesOnlyDeadBlocks(t *testing.T) {
	f := newFixture(t)
	data, options := random((refBlocks+1)*MinBlockSize), Options{BlockSize: MinBlockSize, Replicas: 2}
	each := int64(2 * len(data))
	live := f.put("live", data, options)
	draft := f.LazyDraft()
	pending := f.write(draft, data, options)
	if used := f.sweep(); used != 2*each {
		t.Errorf("with a draft open, %d bytes are left of %d", used, 2*each)
	}
	f.must(draft.Close())
	if used := f.sweep(); used != each {
		t.Errorf("with the draft abandoned, %d bytes are left, not %d", used, each)
	}
	if err := f.Tree.Create(t.Context(), "/", []namespace.Item{{Name: "late", Ref: pending.Ref}}, false); !errors.Is(err, namespace.ErrDraftOver) {
		t.Errorf("naming a collected file gave %v", err)
	}
	f.expect(live, data)
}

func TestHoldersAreThoseOfTheStretch(t *testing.T) {
	f := newFixture(t)
	const block = 1 << 13
	file, counted := f.put("f", random(12*block), Options{BlockSize: block, Replicas: 1}), map[string]int64{}
	if replicas := f.Replicas(file); replicas != 1 {
		t.Errorf("a file of one replica is said to have %d", replicas)
	}
	for at := int64(0); at < file.Size; at += block {
		nodes, err := f.Holders(t.Context(), file, at, at+block+10)
		if err != nil || len(nodes) != 1 {
			t.Fatalf("at %d: %v, %v", at, nodes, err)
		}
		counted[nodes[0]] += block
	}
	for i, s := range f.stores {
		if node := f.nodes.Nodes[i].Self(); counted[node] != s.UsedBytes() {
			t.Errorf("%s is said to hold %d bytes, and holds %d", node, counted[node], s.UsedBytes())
		}
	}
}

func TestWriteFailsWithTooFewNodes(t *testing.T) {
	f := newFixture(t)
	f.nodes.Stop(1)
	data := random(5 * MinBlockSize)
	f.expect(f.put("f", data, Options{BlockSize: MinBlockSize}), data)
	f.nodes.Stop(2)
	draft := f.LazyDraft()
	w := draft.Write(t.Context(), Options{BlockSize: MinBlockSize})
	_, _ = w.Write(data) // Finish must repeat its error
	if _, err := w.Finish(); !errors.Is(err, transfer.ErrTooFewCopies) {
		t.Errorf("one copy gave %v", err)
	}
	f.must(draft.Close())
}
