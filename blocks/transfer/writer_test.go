package transfer

import (
	"context"
	"fmt"
	"io/fs"
	"slices"
	"testing"
	"time"

	"github.com/p2pmr/p2pmr/blocks/place"
	"github.com/p2pmr/p2pmr/blocks/store"
)

func TestBlocksLandOnTheirHolders(t *testing.T) {
	r, data := newRig(t, 5), noise(1, 9<<20)
	for _, c := range []*Client{r.client(), r.clientOn(2)} {
		for i, size := range []int{0, 1, chunk, len(data), chunk + 1, 20_000} {
			replicas := i + 1
			b := r.write(c, replicas, data[:size])
			got, want := r.copies(b, data[:size]), slices.Sorted(slices.Values(c.Holders(b)))
			if !slices.Equal(got, want) || len(got) != min(replicas, 5) || b.Hint != nil || b.Length != int64(size) || b.Replicas != replicas {
				t.Errorf("%+v is on %v, not on %v", b, got, want)
			}
			if c.local != nil && !slices.Contains(got, "node-2") {
				t.Errorf("%+v has no copy where it was written", b)
			}
			check(t, scan(t.Context(), r.client(), b, data[:size]))
		}
	}
}

func TestOwnCopyTakesNoCall(t *testing.T) {
	r, data := newRig(t, 3), noise(2, 3*chunk)
	c := r.clientOn(1)
	check(t, scan(t.Context(), c, r.write(c, 1, data), data))
	for i, n := range r.nodes {
		if n.calls.Load() != 0 {
			t.Errorf("node %d was called", i)
		}
	}
}

// A write of three chunks has six steps: the header, the chunks, the end, and the last word.
func TestAWriteOutlivesAHolder(t *testing.T) {
	for position := range 3 {
		for _, harm := range []harm{dies, stalls, garbles} {
			t.Run(fmt.Sprint("holder ", position, " ", harm), func(t *testing.T) {
				t.Parallel()
				r, data := newRig(t, 4), noise(3, 2*chunk+9)
				for step := range int64(6) {
					if harm == garbles && step > 3 {
						break
					}
					c := r.client()
					if harm == stalls {
						c.patience = 150 * time.Millisecond
					}
					w := c.Create(t.Context(), store.Owner{}, 3)
					victim := c.Holders(w.block)[position]
					i, f := r.index(victim), &fault{harm: harm, step: step}
					r.nodes[i].fault.Store(f)
					b, err := finish(w, data)
					// With so little patience, a busy machine makes sound nodes look silent too.
					for harm == stalls && (err != nil || len(b.Hint) < 3 || !f.struck.Load()) && c.patience < time.Minute {
						c.patience *= 2
						w = c.Create(t.Context(), store.Owner{}, 3)
						for c.Holders(w.block)[position] != victim {
							w.block.ID = place.NewID()
						}
						b, err = finish(w, data)
					}
					check(t, err)
					copies := slices.DeleteFunc(r.copies(b, data), func(id string) bool { return id == victim })
					if !f.struck.Load() || len(copies) != 3 || !slices.Equal(b.Hint, copies) {
						t.Fatalf("step %d of %s: the copies are on %v and the hint is %v", step, victim, copies, b.Hint)
					}
					r.nodes[i].fault.Store(nil)
					r.Stop(i)
					r.Restart(i)
				}
			})
		}
	}
}

// The block is larger than the windows on the way, so the stall holds up Write itself.
func TestAStallIsBlamedOnTheNodeThatStalls(t *testing.T) {
	r, data := newRig(t, 4), noise(4, 40<<20)
	c := r.clientOn(0)
	for c.patience = 500 * time.Millisecond; c.patience < time.Minute; c.patience *= 2 {
		w := c.Create(t.Context(), store.Owner{}, 3)
		last := r.nodes[r.index(c.Holders(w.block)[2])]
		last.fault.Store(&fault{harm: stalls, step: 2})
		b, err := finish(w, data)
		if err == nil && len(b.Hint) == 3 && len(w.failed) == 1 {
			if got, want := w.failed.String(), "node "+place.Holders(r.Client().Ring(), b.ID, 3)[2]+": it stopped answering"; got != want {
				t.Errorf("got %q, want %q", got, want)
			}
			check(t, scan(t.Context(), r.client(), b, data))
			return
		}
		last.fault.Store(nil)
	}
	t.Error("sound nodes were passed over")
}

func TestAWriterMayPause(t *testing.T) {
	r, data := newRig(t, 2), noise(5, 2*chunk)
	c := r.client()
	c.patience = 100 * time.Millisecond
	w := c.Create(t.Context(), store.Owner{}, 2)
	defer w.Abort()
	_, err := w.Write(data)
	check(t, err)
	if stream := w.pipeline.next.stream; stream != nil && stream.Context().Err() == nil { // unless a busy machine broke the link in Write
		time.Sleep(3 * c.patience)
		if len(w.pipeline.next.last) > 0 {
			t.Error("the holder was given up while nothing was asked of it")
		}
	}
}

func TestAFullHolderIsPassedOver(t *testing.T) {
	r, data := newRig(t, 4), noise(6, chunk+1)
	r.nodes[0].store.SetReserve(1 << 60)
	for _, c := range []*Client{r.client(), r.clientOn(0)} {
		for range 8 {
			if got := r.copies(r.write(c, 3, data), data); !slices.Equal(got, []string{"node-1", "node-2", "node-3"}) {
				t.Fatalf("the copies are on %v", got)
			}
		}
	}
}

func TestOneCopyIsNotEnough(t *testing.T) {
	r, data := newRig(t, 3), noise(7, 1000)
	r.Stop(2)
	if b := r.write(r.client(), 3, data); !slices.Equal(b.Hint, []string{"node-0", "node-1"}) {
		t.Errorf("two nodes of three give %+v", b)
	}
	r.nodes[1].store.SetReserve(1 << 60)
	for _, c := range []*Client{r.client(), r.clientOn(0)} {
		_, err := finish(c.Create(t.Context(), store.Owner{}, 3), data)
		refused(t, err, ErrTooFewCopies, "needs 2 and 1 took it", "node-1: the disk is full", "node-2: it cannot be reached")
		if got := r.copies(r.write(c, 1, data), data); !slices.Equal(got, []string{"node-0"}) {
			t.Errorf("one replica is on %v", got)
		}
	}
}

func TestAClientLearnsThatOneNodeIsNoLongerAll(t *testing.T) {
	r, data := newRig(t, 1), noise(8, 1000)
	c := r.client()
	if b := r.write(c, 3, data); len(r.copies(b, data)) != 1 || b.Hint != nil {
		t.Errorf("one node gives %+v", b)
	}
	r.Grow(2)
	if got := r.copies(r.write(c, 3, data), data); len(got) != 3 {
		t.Errorf("the copies are on %v", got)
	}
}

func TestAnUnfinishedBlockIsNoCopy(t *testing.T) {
	r, data := newRig(t, 3), noise(9, 2*chunk)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	aborted, cancelled := r.clientOn(0).Create(ctx, store.Owner{}, 3), r.client().Create(ctx, store.Owner{}, 3)
	for _, w := range []*Writer{aborted, cancelled} {
		_, err := w.Write(data)
		check(t, err)
	}
	eventually(t, "the pipelines stand", func() bool { return r.nodes[1].calls.Load()+r.nodes[2].calls.Load() == 4 })
	aborted.Abort()
	_, err := aborted.Finish()
	refused(t, err, fs.ErrClosed)
	cancel()
	_, err = cancelled.Finish()
	refused(t, err, context.Canceled)
	for _, w := range []*Writer{aborted, cancelled} {
		refused(t, scan(t.Context(), r.client(), w.block, data), ErrMissing)
	}
}

func BenchmarkPipeline(b *testing.B) {
	for _, size := range []int{8 << 10, 64 << 20} {
		for _, replicas := range []int{1, 3} {
			b.Run(fmt.Sprint(size>>10, "KiB/replicas=", replicas), func(b *testing.B) {
				r, data := newRig(b, 3), noise(1, size)
				b.SetBytes(int64(size))
				b.ReportAllocs()
				for b.Loop() {
					r.write(r.client(), replicas, data)
				}
			})
		}
	}
}
