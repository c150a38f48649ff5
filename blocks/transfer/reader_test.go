package transfer

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"testing/iotest"
	"time"

	"github.com/p2pmr/p2pmr/blocks/place"
	"github.com/p2pmr/p2pmr/dht"
	"github.com/p2pmr/p2pmr/dht/ring"
)

func TestReadsAtOnceMatchTheBytes(t *testing.T) {
	r, data := newRig(t, 2), noise(10, 12*chunk+5)
	b := r.write(r.client(), 2, data)
	for _, c := range []*Client{r.client(), r.clientOn(0)} {
		reader := c.Open(t.Context(), b)
		check(t, iotest.TestReader(io.NewSectionReader(reader, chunk-200, 400), data[chunk-200:chunk+200]))
		var readers sync.WaitGroup
		for seed := range uint64(2 * maxCursors) {
			readers.Go(func() {
				random, at := rand.New(rand.NewPCG(seed, 0)), 0
				for range 50 {
					if random.IntN(4) == 0 {
						at = random.IntN(len(data) + 10)
					}
					got := make([]byte, 1+random.IntN(1<<random.IntN(21)))
					n, err := reader.ReadAt(got, int64(at))
					want := data[min(at, len(data)):min(at+len(got), len(data))]
					if !bytes.Equal(got[:n], want) || (err == nil) != (n == len(got)) || err != nil && !errors.Is(err, io.EOF) {
						t.Errorf("%d bytes at %d: got %d and %v", len(got), at, n, err)
					}
					at += n
				}
			})
		}
		readers.Wait()
		check(t, reader.Close())
		_, err := reader.ReadAt(make([]byte, 1), 0)
		refused(t, err, fs.ErrClosed)
	}
}

func TestOnlyARunOfReadsFetchesAhead(t *testing.T) {
	r, data := newRig(t, 1), noise(11, 64*chunk)
	c, n := r.client(), r.nodes[0]
	c.patience = time.Minute
	reader := c.Open(t.Context(), r.write(c, 1, data))
	defer reader.Close()
	read := func(size, at int) {
		_, err := reader.ReadAt(make([]byte, size), int64(at))
		check(t, err)
	}
	read(10, 0)
	read(8192, 5*chunk-100)
	if sent := n.bytes.Swap(0); sent != 8202 {
		t.Errorf("two small reads fetched %d bytes", sent)
	}
	n.calls.Store(0)
	for at := 0; at < len(data); at += chunk {
		read(chunk, at)
	}
	if n.calls.Load() != 3 || n.bytes.Load() != int64(len(data)) {
		t.Errorf("a scan fetched %d bytes in %d calls", n.bytes.Load(), n.calls.Load())
	}
}

// A read of three chunks has four steps: the request and the pieces.
func TestAReadOutlivesAHolder(t *testing.T) {
	r, data := newRig(t, 3), noise(12, 3*chunk)
	c := r.client()
	b := r.write(c, 2, data)
	i := r.index(c.Holders(b)[0])
	c.patience = 2 * time.Second
	for _, harm := range []harm{dies, stalls, garbles} {
		for step := range int64(4) {
			// Only a stall at the start needs the hedge, and a busy machine could make it win early.
			if c.hedge = time.Minute; harm == stalls && step < 2 {
				c.hedge = 50 * time.Millisecond
			}
			f := &fault{harm: harm, step: step}
			r.nodes[i].fault.Store(f)
			eventually(t, "the fault strikes", func() bool {
				if err := scan(t.Context(), c, b, data); err != nil {
					t.Fatalf("the holder %s at step %d: %v", harm, step, err)
				}
				return f.struck.Load()
			})
			r.Stop(i)
			r.Restart(i)
		}
	}
}

// lateTimer is a context that ends some time after its deadline, as on a busy machine.
type lateTimer struct {
	context.Context
	deadline time.Time
}

func (c lateTimer) Deadline() (time.Time, bool) { return c.deadline, true }

func TestASlowHolderIsNotWaitedFor(t *testing.T) {
	r, data := newRig(t, 3), noise(13, chunk)
	c := r.client()
	b := r.write(c, 3, data)
	for _, id := range c.Holders(b)[:2] {
		r.nodes[r.index(id)].fault.Store(&fault{harm: stalls})
	}
	c.patience = time.Hour
	check(t, scan(t.Context(), c, b, data))

	r.nodes[r.index(c.Holders(b)[2])].fault.Store(&fault{harm: stalls})
	ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	refused(t, scan(lateTimer{ctx, time.Now()}, c, b, data), context.DeadlineExceeded)
	c.patience = 50 * time.Millisecond
	refused(t, scan(t.Context(), c, b, data), ErrUnreachable, "node-0: it stopped answering")
}

func TestABlockIsPiecedTogetherFromDamagedCopies(t *testing.T) {
	r, data := newRig(t, 3), noise(14, 3*chunk)
	b := r.write(r.client(), 3, data)
	for i := range 3 { // each keeps one sound chunk
		r.rot(i, data, (i+1)%3*chunk+99)
		r.rot(i, data, (i+2)%3*chunk+99)
	}
	clients := []*Client{r.client(), r.clientOn(0), r.clientOn(1), r.clientOn(2)}
	for _, c := range clients {
		check(t, scan(t.Context(), c, b, data))
	}
	r.rot(1, data, chunk+99)
	for _, c := range clients {
		refused(t, scan(t.Context(), c, b, data), ErrDamaged, b.ID.Short(), "node-0", "node-1", "node-2")
	}
}

func TestMissingIsNotUnreachable(t *testing.T) {
	r, data := newRig(t, 3), noise(15, 100)
	b := r.write(r.clientOn(2), 1, data)
	refused(t, scan(t.Context(), r.clientOn(0), Block{ID: place.NewID(), Length: 100, Replicas: 1}, data), ErrMissing)
	r.Stop(2)
	refused(t, scan(t.Context(), r.clientOn(0), b, data), ErrUnreachable, "(node node-2: it cannot be reached)")
	r.Restart(2)
	check(t, scan(t.Context(), r.clientOn(0), b, data))
}

func TestBlocksAreFoundAcrossJoins(t *testing.T) {
	r, data := newRig(t, 1), noise(16, 100)
	var blocks []Block
	for range 20 {
		blocks = append(blocks, r.write(r.client(), 1, data))
	}
	stale := r.client()
	r.Grow(4)
	for _, b := range blocks {
		check(t, scan(t.Context(), r.client(), b, data))
	}
	check(t, scan(t.Context(), stale, r.write(r.clientOn(4), 1, data), data))
}

// view is a cluster as one member sees it.
type view struct {
	dht.Cluster
	ring       *ring.Ring
	self, down string
}

func (v view) Ring() *ring.Ring           { return v.ring }
func (v view) Self() string               { return v.self }
func (v view) Reachable(node string) bool { return node != v.down }

func TestNearestHolderIsAskedFirst(t *testing.T) {
	members := ring.New([]ring.Member{
		{ID: "self", Host: "a", Rack: "1"}, {ID: "host", Host: "a", Rack: "1"}, {ID: "rack", Host: "b", Rack: "1"},
		{ID: "far", Host: "c", Rack: "2"}, {ID: "down", Host: "a", Rack: "1"},
	})
	ask := func(v view, b Block) []string {
		r := New(v, nil).Open(t.Context(), b)
		defer r.Close()
		return r.candidates(place.Few)
	}
	for i := range byte(20) {
		b := Block{ID: place.BlockID{i}, Replicas: 5}
		if got := ask(view{ring: members, self: "self", down: "down"}, b); !slices.Equal(got[2:], []string{"rack", "far", "down"}) {
			t.Errorf("a member asks %v", got)
		}
		o := slices.Collect(place.Order(members, b.ID))
		b.Replicas, b.Hint = 2, []string{o[0], o[4]}
		if got := ask(view{ring: members}, b); !slices.Equal(got, []string{o[0], o[1], o[4], o[2], o[3]}) {
			t.Errorf("with the order %v and the hint %v, a client asks %v", o, b.Hint, got)
		}
	}
}

func BenchmarkRead(b *testing.B) {
	r, data := newRig(b, 1), noise(1, 64<<20)
	block := r.write(r.client(), 1, data)
	for i, c := range []*Client{r.clientOn(0), r.client()} {
		for _, size := range []int{10, len(data)} {
			b.Run(fmt.Sprint([]string{"own", "remote"}[i], "/", size, "B"), func(b *testing.B) {
				b.SetBytes(int64(size))
				b.ReportAllocs()
				for b.Loop() {
					reader := c.Open(b.Context(), block)
					for at := 0; at < size; at += 1 << 20 {
						_, err := reader.ReadAt(data[:min(size, 1<<20)], int64(at))
						check(b, err)
					}
					check(b, reader.Close())
				}
			})
		}
	}
}
