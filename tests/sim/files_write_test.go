package sim

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"sync"
	"testing"
	"time"

	"github.com/p2pmr/p2pmr/blocks/namespace"
	"github.com/p2pmr/p2pmr/blocks/transfer"
	"github.com/p2pmr/p2pmr/dht/kv"
	"github.com/p2pmr/p2pmr/dht/reserve"
	"github.com/p2pmr/p2pmr/tests/sim/files"
	"github.com/p2pmr/p2pmr/tests/sim/nodes"
	"github.com/p2pmr/p2pmr/tests/sim/world"
)

const (
	longTrash   = 30 * 24 * time.Hour
	blockWrites = "/p2pmr.block.Blocks/Write"
)

// filesOnNodes starts n nodes on two racks.
func filesOnNodes(w *world.World, n int) *files.Rig {
	return files.New(w, longTrash, []string{"a", "b", "a", "b", "a"}[:n]...)
}

// dieAtStep kills a machine or cuts its power, at one of its next steps of one of some kinds.
func dieAtStep(w *world.World, m *world.Machine, most int, kinds ...string) (disarm func() bool) {
	return m.At(world.Pick(w, kinds...), 1+w.Rand.IntN(most), world.Pick(w, (*world.Machine).Kill, (*world.Machine).PowerCut))
}

// bringBack restarts the nodes that are down, and waits for the shards.
func bringBack(r *files.Rig) {
	for _, m := range r.Machines {
		m.Restart()
	}
	r.Settle(time.Minute)
}

func TestFilesPutSurvivesADeathAtAnyStep(t *testing.T) {
	world.Run(t, "F1", func(w *world.World) {
		r := filesOnNodes(w, 3+w.Rand.IntN(2))
		writer := r.Anywhere("writer")
		for range 5 {
			name, victim := world.Pick(w, "/a", "/d/b"), world.Pick(w, writer.Machine, world.Pick(w, r.Machines...))
			w.Eventually(10*time.Second, "the writer connects", writer.Connect)
			var disarm func() bool
			if victim == writer.Machine && w.Chance(0.7) {
				disarm = dieAtStep(w, victim, 30, "")
			} else {
				disarm = dieAtStep(w, victim, 5, "block.", "write.", "sync.", "receive"+blockWrites, "send"+blockWrites)
			}
			err := writer.Put(name, files.AnyShape(w), w.Chance(0.8))
			if disarm(); writer.Machine.Up() && !errors.Is(err, fs.ErrExist) {
				w.Check(err, "a put whose writer lives")
			}
			if err == nil && w.Chance(0.3) {
				for _, m := range r.Machines {
					m.PowerCut()
				}
			} else {
				w.Eventually(10*time.Second, "the path is read while the victim is down", func() error { return r.Judge.Read(name, 0) })
			}
			bringBack(r)
		}
		r.Finish()
	})
}

// With one replica, nothing makes up for a seal that was not synced.
func TestFilesOutliveAPowerCutJustAfterTheirPut(t *testing.T) {
	world.Run(t, "F1 F10", func(w *world.World) {
		r := filesOnNodes(w, world.Pick(w, 1, 3))
		writer := r.Anywhere("writer")
		for i := range 6 {
			w.Eventually(20*time.Second, "a put", func() error {
				return writer.Put(fmt.Sprint("/", i), files.Blocks(1+w.Rand.IntN(3), world.Pick(w, 1, 1, 3)), true)
			})
			for _, m := range r.Machines {
				m.PowerCut()
			}
			bringBack(r)
		}
		r.Finish()
	})
}

func TestFilesOfAStalledWriterAreWholeOrRefused(t *testing.T) {
	world.Run(t, "F2", func(w *world.World) {
		r := filesOnNodes(w, 3)
		job, data := namespace.NewID(), files.Piece(0, 10_000)
		w.Check(r.Judge.Do(func(ctx context.Context, s files.Session) error {
			if err := kv.Update(ctx, s.Cluster, func(tx *kv.Txn) error { return namespace.OpenDraft(tx, job, true) }); err != nil {
				return err
			}
			ref, err := files.Fill(s.Write(ctx, job, files.Blocks(1, 0).Options), data)
			return errors.Join(err, kv.Update(ctx, s.Cluster, func(tx *kv.Txn) error { return namespace.Attach(tx, job, "part", ref) }))
		}), "write a job's part")

		// Janitors see the drafts within 3 s, and abandon them within 2 s of the skip. Collection follows.
		var writers sync.WaitGroup
		for i := range 6 {
			u := r.Client(fmt.Sprint("writer", i))
			w.Check(u.Connect(), "connect")
			stall := world.Pick(w, w.Between(4*time.Second, 8*time.Second), 40*time.Second)
			u.Machine.At(world.Pick(w, "write.after-seal", "send"+blockWrites, "receive"+blockWrites), 1+w.Rand.IntN(3), func(m *world.Machine) {
				if i == 0 {
					m.Kill()
				}
				m.Pause(stall)
			})
			writers.Go(func() {
				err := u.Put(fmt.Sprint("/", i), world.Pick(w, files.Blocks(3, 0), files.Blocks(18, 0)), false)
				if errors.Is(err, namespace.ErrDraftOver) {
					w.Count("stalled writers refused", 1)
				} else if err == nil {
					w.Count("stalled writers published", 1)
				}
				w.Check(r.Judge.Read(fmt.Sprint("/", i), 0), "read what a stalled writer left")
			})
		}
		time.Sleep(5 * time.Second)
		r.Skip(namespace.DraftTimeout)
		time.Sleep(20 * time.Second)
		writers.Wait()

		w.Check(r.Judge.Do(func(ctx context.Context, s files.Session) error {
			if err := kv.Update(ctx, s.Cluster, func(tx *kv.Txn) error { return namespace.PublishFolder(tx, job, "/out", false) }); err != nil {
				return err
			}
			return readsAs(ctx, s, "/out/part", data)
		}), "publish and read a job's part after collection")
		onlyTheDeadLoseBlocks(w, r)
		r.Finish()
	})
}

// onlyTheDeadLoseBlocks skips no time. One writer dies and a node restarts, while another writer waits for its input.
func onlyTheDeadLoseBlocks(w *world.World, r *files.Rig) {
	dead, shape := r.Client("dead"), files.Blocks(3, 0)
	w.Check(dead.Connect(), "connect")
	dead.Machine.At("write.after-seal", 1, (*world.Machine).Kill)
	if dead.Put("/dead", shape, false) == nil {
		w.Fatalf("the writer has not died")
	}
	var restarting sync.WaitGroup
	var healed time.Duration
	restarting.Go(func() {
		time.Sleep(w.Between(time.Second, 20*time.Second))
		m := world.Pick(w, r.Machines...)
		m.Kill()
		time.Sleep(w.Between(0, 3*time.Second))
		m.Restart()
		healed = w.Elapsed()
	})
	data := files.Piece(0, shape.Size)
	w.Check(r.Client("slow").Do(func(ctx context.Context, s files.Session) error {
		draft := s.LazyDraft()
		writer := draft.Write(ctx, shape.Options)
		_, _ = writer.Write(data[:shape.BlockSize]) // Fill repeats its error
		time.Sleep(namespace.DraftTimeout * 3 / 2)
		ref, err := files.Fill(writer, data[shape.BlockSize:])
		if err == nil {
			err = s.Tree.Create(ctx, "/", []namespace.Item{{Name: "slow", Ref: ref}}, false)
		}
		return errors.Join(err, draft.Close(), readsAs(ctx, s, "/slow", data))
	}), "write slowly")
	restarting.Wait()
	w.Eventually(healed+nodes.SettleTime-w.Elapsed(), "a dead writer's blocks go", r.AtRest)
}

func readsAs(ctx context.Context, s files.Session, name string, want []byte) error {
	_, got, err := s.Get(ctx, name, 0)
	if err == nil && !bytes.Equal(got, want) {
		err = fmt.Errorf("%s has other bytes than were written", name)
	}
	return err
}

func TestFilesKeepEachAppendOnce(t *testing.T) {
	world.Run(t, "F3", func(w *world.World) {
		r := filesOnNodes(w, 3+w.Rand.IntN(2))
		w.Check(r.Judge.Put("/log", files.AnyShape(w), false), "put")
		users := []*files.User{r.Client("first"), r.Anywhere("second")}
		for round := range 5 {
			source := fmt.Sprint("/source", round)
			w.Eventually(10*time.Second, "put a source", func() error { return r.Judge.Put(source, files.AnyShape(w), true) })
			victim := world.Pick(w, users[0].Machine, users[1].Machine, world.Pick(w, r.Machines...))
			disarm := dieAtStep(w, victim, 25, "", "", "sync.", "send/")
			var racers sync.WaitGroup
			for i, u := range users {
				racers.Go(func() { // the history judges each outcome
					if i == 0 && w.Chance(0.5) {
						_ = u.Concat("/log", source)
					} else {
						_ = u.Append("/log", world.Pick(w, 50, 3000, 9000))
					}
				})
			}
			racers.Wait()
			disarm()
			bringBack(r)
			w.Check(r.Judge.Read("/log", 0), "read")
		}
		w.Check(r.Judge.Do(expungeAll), "empty the trash")
		r.Finish() // which reads once the sources' blocks have gone
	})
}

func expungeAll(ctx context.Context, s files.Session) error {
	items, err := trashOf(ctx, s.Tree)
	if err != nil {
		return err
	}
	return s.Tree.Expunge(ctx, items)
}

func trashOf(ctx context.Context, tree namespace.Tree) (items []namespace.Trashed, err error) {
	for item, err := range tree.Trash(ctx) {
		if err != nil {
			return nil, err
		}
		items = append(items, item)
	}
	return items, nil
}

func TestFilesOfAnySizeAreRefusedByFullDisks(t *testing.T) {
	world.Run(t, "L2", func(w *world.World) {
		r := filesOnNodes(w, 3+w.Rand.IntN(2))
		u := r.Anywhere("writer")
		w.Check(u.Put("/big", files.Blocks(5, 0), false), "put")
		tiny := files.Shape{Size: 10}
		for i, at := range w.Rand.Perm(len(r.Machines)) {
			files.Of(r.Machines[at]).Capacity = reserve.Margin
			time.Sleep(2 * time.Second)
			for _, shape := range []files.Shape{tiny, files.Blocks(1, 0)} {
				err := u.Put("/more", shape, true)
				if withRoom := len(r.Machines) - 1 - i; withRoom >= 2 && err != nil || withRoom < 2 && !errors.Is(err, transfer.ErrNoSpace) {
					w.Fatalf("a put of %d bytes while %d nodes have room: %v", shape.Size, withRoom, err)
				}
			}
		}
		w.Check(u.Read("/big", 0), "read from full disks")
		w.Check(u.Remove("/big", true), "remove from full disks")
		for _, m := range r.Machines {
			files.Of(m).Capacity = 0
		}
		w.Check(u.Put("/more", tiny, true), "put once there is room")
		r.Finish()
	})
}
