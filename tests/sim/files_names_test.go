package sim

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/p2pmr/p2pmr/blocks/client"
	"github.com/p2pmr/p2pmr/blocks/namespace"
	"github.com/p2pmr/p2pmr/dht/kv"
	"github.com/p2pmr/p2pmr/tests/sim/files"
	"github.com/p2pmr/p2pmr/tests/sim/world"
)

// pathsBelow lists what a folder of a snapshot holds, at any depth.
func pathsBelow(w *world.World, tree namespace.Tree, dir namespace.Info) (paths []string) {
	for info, err := range tree.Walk(context.Background(), dir) {
		w.Check(err, "walk a snapshot")
		paths = append(paths, info.Path)
	}
	return paths
}

// whereIsTree says where /tree is, and fails the run unless it is whole there.
func whereIsTree(w *world.World, tree namespace.Tree, whole []string) (where string) {
	ctx := context.Background()
	trash, err := trashOf(ctx, tree)
	w.Check(err, "list the trash of a snapshot")
	top, err := tree.Stat(ctx, "/tree")
	switch {
	case err == nil && len(trash) == 0:
		where = "in place"
	case err != nil && len(trash) == 1:
		where, top = "in the trash", trash[0].Info
	case err != nil && len(trash) == 0:
		return "gone"
	default:
		w.Fatalf("the tree is in two places")
	}
	if found := pathsBelow(w, tree, top); !slices.Equal(found, whole) {
		w.Fatalf("the tree is %s with %d of its %d entries", where, len(found), len(whole))
	}
	return where
}

func makeTree(ctx context.Context, s files.Session, empty int) error {
	var items []namespace.Item
	for i := range empty {
		items = append(items, namespace.Item{Name: fmt.Sprint(i), Ref: client.Empty()})
	}
	err := s.Tree.Create(ctx, "/tree/many", items, false)
	for name, shape := range map[string]files.Shape{"/tree/a": files.Blocks(1, 0), "/tree/b/c/d": files.Blocks(17, 0), "/tree/b/e": {Size: 20}} {
		err = errors.Join(err, s.Put(ctx, name, files.Piece(0, shape.Size), shape.Options, false))
	}
	return err
}

func TestFilesLeaveAsWholeTrees(t *testing.T) {
	world.Run(t, "F4", func(w *world.World) {
		const keep = 16 * time.Second
		r := files.New(w, keep, "a", "b", "c")
		w.Check(r.Judge.Do(func(ctx context.Context, s files.Session) error { return makeTree(ctx, s, world.Pick(w, 3, 3, 3, 600)) }), "make a tree")
		first, err := r.Snapshot()
		w.Check(err, "take a snapshot")
		top, err := first.Stat(context.Background(), "/tree")
		w.Check(err, "find the tree")
		whole := pathsBelow(w, first, top)

		earliest := time.Hour // at which the tree may be gone
		look := func() (where string) {
			var tree namespace.Tree
			w.Eventually(time.Minute, "take a snapshot", func() (err error) { tree, err = r.Snapshot(); return err })
			if where = whereIsTree(w, tree, whole); where == "gone" && w.Elapsed() < earliest {
				w.Fatalf("the tree is gone %v early", earliest-w.Elapsed())
			}
			return where
		}
		u := r.Client("user")
		crashing := func(do func(context.Context, files.Session) error) error {
			_ = u.Connect() // Do reports it
			defer dieAtStep(w, world.Pick(w, u.Machine, world.Pick(w, r.Machines...)), 16, "", "sync.", "send/")()
			w.Operation()
			return u.Do(do)
		}
		inTrash := func(do func(context.Context, files.Session, namespace.Trashed) error) func(context.Context, files.Session) error {
			return func(ctx context.Context, s files.Session) error {
				items, err := trashOf(ctx, s.Tree)
				if len(items) == 0 {
					return errors.Join(err, fs.ErrNotExist)
				}
				return do(ctx, s, items[0])
			}
		}
		restore := inTrash(func(ctx context.Context, s files.Session, item namespace.Trashed) error {
			return s.Tree.Restore(ctx, item, "/tree")
		})
		for _, m := range r.Machines {
			m.At(world.Pick(w, "purge.between-batches", "trash.after-ageing"), 1+w.Rand.IntN(3), func(m *world.Machine) {
				m.PowerCut()
				w.After(w.Between(0, 2*time.Second), m.Restart)
			})
		}

		for round := 0; ; round++ {
			where := look()
			if where == "gone" {
				break
			} else if where == "in place" {
				if round == 0 {
					earliest = w.Elapsed() + keep
				}
				began := w.Elapsed()
				err := crashing(func(ctx context.Context, s files.Session) error {
					return s.Tree.Remove(ctx, "/tree", namespace.Removal{Recursive: true})
				})
				if bringBack(r); err == nil {
					earliest = max(earliest, began+keep)
					if look() == "in place" {
						w.Fatalf("the tree is in place after its removal")
					}
				}
				continue
			}
			world.Pick(w, r.Machines...).JumpClock(world.Pick(w, 365*24*time.Hour, -365*24*time.Hour))
			time.Sleep(world.Pick(w, 0, keep/2, w.Between(keep-2*time.Second, keep+6*time.Second)))
			if round > 6 || look() == "gone" {
				w.Eventually(2*time.Minute, "the trash expires", func() error {
					if time.Sleep(2 * time.Second); look() != "gone" {
						return errors.New("the tree is there")
					}
					return nil
				})
				break
			}
			var expunging sync.WaitGroup
			if w.Chance(0.3) {
				earliest = 0
				expunging.Go(func() { _ = r.Judge.Do(expungeAll) }) // either may win
			}
			err := crashing(restore)
			expunging.Wait()
			if bringBack(r); err == nil && look() != "in place" {
				w.Fatalf("the tree is not in place after it was restored")
			}
		}
		w.Eventually(2*time.Minute, "the purge ends", func() error { return noRecordsLeft(r) })
		r.Finish()
	})
}

// noRecordsLeft fails while the namespace holds anything.
func noRecordsLeft(r *files.Rig) error {
	time.Sleep(2 * time.Second)
	tree, err := r.Snapshot()
	for e := range kv.All(context.Background(), tree.Store, kv.Records()) {
		return fmt.Errorf("a record of table %c is left", kv.TableOf(e.Key))
	}
	return err
}

// removalRace is a create in an empty folder, the removal of that folder, and how the two ended.
type removalRace struct {
	folder       namespace.Info
	makesFolders bool
	errs         [2]error
}

func (e removalRace) create(ctx context.Context, s files.Session) error {
	if e.makesFolders {
		return s.Put(ctx, e.folder.Path+"/late", nil, client.Options{}, false)
	}
	return s.Tree.CreateInFolder(ctx, e.folder.Path, namespace.Item{Name: "late", Ref: client.Empty()}, false)
}

// check fails the run unless the answers and the tree are those of one order of the two.
func (e removalRace) check(w *world.World, tree namespace.Tree) {
	ctx := context.Background()
	now, _ := tree.Stat(ctx, e.folder.Path) // zero if it is gone
	_, absent := tree.Stat(ctx, e.folder.Path+"/late")
	created, removed := absent == nil, now.ID != e.folder.ID
	for _, broken := range []struct {
		is   bool
		what string
	}{
		{e.errs[0] == nil && !created, "the file is not at its path"},
		{e.errs[1] == nil && !removed, "the folder has stayed"},
		{errors.Is(e.errs[0], fs.ErrNotExist) && (created || !removed || e.makesFolders), "the create was refused without cause"},
		{errors.Is(e.errs[1], syscall.ENOTEMPTY) && (removed || !created), "the removal was refused without cause"},
		{removed && len(pathsBelow(w, tree, e.folder)) > 0, "the file is in the removed folder"},
		{removed && created && !e.makesFolders, "both have taken effect"},
	} {
		if broken.is {
			w.Fatalf("a create in %s and its removal end with %v, and %s", e.folder.Path, e.errs, broken.what)
		}
	}
	if removed && created {
		w.Count("folders removed and made again", 1)
	}
}

func TestFilesStayReachableThroughRaces(t *testing.T) {
	world.Run(t, "F8", func(w *world.World) {
		r := filesOnNodes(w, 3)
		users := []*files.User{r.Client("first"), r.Anywhere("second")}
		const rounds = 15
		var kept []string // the names of the files that must be reachable
		var emptied []removalRace
		at := func(round int, name string) string { return fmt.Sprintf("/%d/%s", round, name) }
		touch := func(name string) func(context.Context, files.Session) error {
			return func(ctx context.Context, s files.Session) error {
				return s.Put(ctx, name, nil, client.Options{}, false)
			}
		}
		move := func(from, to string) func(context.Context, files.Session) error {
			return func(ctx context.Context, s files.Session) error { return s.Tree.Rename(ctx, from, to) }
		}
		for i := range rounds {
			for _, name := range []string{at(i, fmt.Sprint("a/deep/in-a", i)), at(i, fmt.Sprint("b/deep/in-b", i))} {
				w.Check(r.Judge.Do(touch(name)), "make a file")
				kept = append(kept, path.Base(name))
			}
			w.Check(r.Judge.Do(func(ctx context.Context, s files.Session) error {
				made := s.Tree.Mkdir(ctx, at(i, "empty"))
				folder, err := s.Tree.Stat(ctx, at(i, "empty"))
				emptied = append(emptied, removalRace{folder: folder, makesFolders: i%3 > 0})
				return errors.Join(made, err)
			}), "make a folder")
		}
		race := func(pair ...func(context.Context, files.Session) error) (errs [2]error) {
			var racers sync.WaitGroup
			for i, do := range pair {
				w.Operation()
				racers.Go(func() { time.Sleep(w.Between(0, 3*time.Millisecond)); errs[i] = users[i].Do(do) })
			}
			racers.Wait()
			return errs
		}
		oneWins := func(what string, refusal error, errs [2]error) {
			if errs[0] == nil && errs[1] == nil || errors.Is(errs[0], refusal) && errors.Is(errs[1], refusal) {
				w.Fatalf("%s end with %v", what, errs)
			}
		}
		stop := w.Nemesis(r.Machines, 3*time.Second)
		for i := range rounds {
			below := world.Pick(w, "", "/deep")
			oneWins("moves into each other", fs.ErrNotExist, race(move(at(i, "a"), at(i, "b"+below+"/a")), move(at(i, "b"), at(i, "a"+below+"/b"))))
			name := at(i, fmt.Sprint("one", i))
			errs := race(touch(name), touch(name))
			if oneWins("creates of one name", fs.ErrExist, errs); errs[0] == nil || errs[1] == nil {
				kept = append(kept, path.Base(name))
			}
			emptied[i].errs = race(emptied[i].create, func(ctx context.Context, s files.Session) error {
				return s.Tree.Remove(ctx, at(i, "empty"), namespace.Removal{SkipTrash: i%2 == 0})
			})
			time.Sleep(w.Between(0, time.Second))
		}
		stop()
		r.Finish()
		tree, err := r.Snapshot()
		w.Check(err, "take a snapshot")
		root, err := tree.Stat(context.Background(), "/")
		w.Check(err, "find the root")
		found := map[string]int{}
		for _, name := range pathsBelow(w, tree, root) {
			found[path.Base(name)]++
		}
		for _, name := range kept {
			if found[name] != 1 {
				w.Fatalf("%s is reached %d times from the root", name, found[name])
			}
		}
		for _, e := range emptied {
			e.check(w, tree)
		}
	})
}
