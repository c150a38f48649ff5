package namespace

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/p2pmr/p2pmr/dht/kv"
)

type change func(context.Context, Tree) error

// race runs all of one change before each step of the other in turn, and the other way round.
// Exactly one of them must succeed, and leave its paths.
func race(t *testing.T, prepare func(*fixture), changes [2]change, leaves [2]string) {
	t.Helper()
	for slow := range 2 {
		for at := 0; ; at++ {
			f := newFixture(t)
			prepare(f)
			var errs [2]error
			store := &meddled{f.Store, at, func() error { errs[1-slow] = changes[1-slow](f.ctx, f.Tree); return nil }}
			if errs[slow] = changes[slow](f.ctx, Tree{store, f.Known}); !store.happened() {
				break
			}
			paths := strings.Join(slices.Sorted(maps.Keys(f.read())), " ")
			if winner := slices.Index(errs[:], nil); winner < 0 || errs[1-winner] == nil || paths != leaves[winner] {
				t.Errorf("before step %d of change %d: errors %v leave %q", at, slow, errs, paths)
			}
		}
	}
}

func folders(paths ...string) func(*fixture) {
	return func(f *fixture) {
		for _, p := range paths {
			f.must(f.Mkdir(f.ctx, p))
		}
	}
}

func move(from, to string) change {
	return func(ctx context.Context, t Tree) error { return t.Rename(ctx, from, to) }
}

func TestCrossedMovesMakeNoLoop(t *testing.T) {
	race(t, folders("/a/x", "/b/y"), [2]change{move("/a", "/b/y/a"), move("/b", "/a/x/b")},
		[2]string{"/b /b/y /b/y/a /b/y/a/x", "/a /a/x /a/x/b /a/x/b/y"})
}

func TestOneOfTwoCreatesWins(t *testing.T) {
	create := func(ctx context.Context, t Tree) error { return put(ctx, t, "/d/e", "f") }
	race(t, folders("/d"), [2]change{create, create}, [2]string{"/d /d/e /d/e/f", "/d /d/e /d/e/f"})
}

func TestMoveRacesRemovalOfItsEmptyFolder(t *testing.T) {
	remove := func(ctx context.Context, t Tree) error { return t.Remove(ctx, "/d", Removal{}) }
	race(t, folders("/d", "/f"), [2]change{move("/f", "/d/f"), remove}, [2]string{"/d /d/f", "/f"})
}

func TestCreateInFolderRacesRemovalOfThatFolder(t *testing.T) {
	create := func(ctx context.Context, t Tree) error {
		return t.CreateInFolder(ctx, "/d", Item{Name: "f", Ref: inline("f")}, false)
	}
	remove := func(ctx context.Context, t Tree) error { return t.Remove(ctx, "/d", Removal{}) }
	race(t, folders("/d"), [2]change{create, remove}, [2]string{"/d /d/f", ""})
}

// Either the create comes first and the removal is refused, or it comes second and makes a new folder.
func TestCreateRacesRemovalOfItsEmptyFolder(t *testing.T) {
	changes := [2]change{
		func(ctx context.Context, t Tree) error { return put(ctx, t, "/d", "f") },
		func(ctx context.Context, t Tree) error { return t.Remove(ctx, "/d", Removal{}) },
	}
	for slow := range 2 {
		for at := 0; ; at++ {
			f := newFixture(t)
			folders("/d")(f)
			before, err := f.Stat(f.ctx, "/d")
			f.must(err)
			var errs [2]error
			store := &meddled{f.Store, at, func() error { errs[1-slow] = changes[1-slow](f.ctx, f.Tree); return nil }}
			if errs[slow] = changes[slow](f.ctx, Tree{store, f.Known}); !store.happened() {
				break
			}
			after, err := f.Stat(f.ctx, "/d")
			f.must(errors.Join(errs[0], err))
			first, second := errors.Is(errs[1], syscall.ENOTEMPTY) && after.ID == before.ID, errs[1] == nil && after.ID != before.ID
			if !first && !second || f.read()["/d/f"] != "f" {
				t.Errorf("before step %d of change %d: the removal gave %v, and the tree is %q", at, slow, errs[1], f.read())
			}
		}
	}
}

func TestHeldDraftCostsTheJanitorNoCall(t *testing.T) {
	f := newFixture(t)
	f.draft(true)
	store := &meddled{f.Store, 0, func() error { return nil }}
	f.janitor.Store = store
	if f.pass(DraftTimeout); store.happened() || f.records() != 1 {
		t.Errorf("the store was called: %v; records left: %d", store.happened(), f.records())
	}
}

func TestStalledWriterPublishesWholeOrFails(t *testing.T) {
	for _, blocks := range []int{1, 3} {
		for at := 0; ; at++ {
			f := newFixture(t)
			w, collected := f.write(f.draft(false), blocks), 0
			store := &meddled{f.Store, at, func() error { f.pass(DraftTimeout); collected = f.garbage(w); return nil }}
			err := Tree{store, f.Known}.Create(f.ctx, "/d", []Item{{Name: "f", Ref: w.ref}}, false)
			if !store.happened() {
				if f.pass(DraftTimeout); err != nil || f.garbage(w) > 0 {
					t.Errorf("a writer that was in time got %v and lost %d blocks", err, f.garbage(w))
				}
				break
			}
			if !errors.Is(err, ErrDraftOver) || collected != blocks || f.records() != 0 {
				t.Errorf("stalled at step %d: got %v, with %d of %d blocks collected and %d records left", at, err, collected, blocks, f.records())
			}
		}
	}
}

func TestCollectionSparesFilePublishedMeanwhile(t *testing.T) {
	for at := range 3 {
		f := newFixture(t)
		w := f.write(f.draft(true), 1)
		store := &meddled{f.Store, at, func() error {
			return f.update(func(tx *kv.Txn) error {
				return errors.Join(Attach(tx, w.draft, "f", w.ref), PublishFolder(tx, w.draft, "/out", false))
			})
		}}
		if found, err := Garbage(f.ctx, store, w.id, w.draft, w.blocks); len(found) > 0 || err != nil {
			t.Errorf("published before read %d: garbage %v, %v", at, found, err)
		}
	}
}

func TestCollectionNeedsAnAnswer(t *testing.T) {
	f := newFixture(t)
	for at := range 2 {
		store := &meddled{f.Store, at, func() error { return kv.ErrUnavailable }}
		if found, err := Garbage(f.ctx, store, NewID(), NewID(), []ID{NewID()}); len(found) > 0 || err == nil {
			t.Errorf("read %d failed: garbage %v, %v", at, found, err)
		}
	}
}

func TestJobKeepsItsFilesUntilItEnds(t *testing.T) {
	f := newFixture(t)
	draft := f.draft(false)
	f.must(f.update(func(tx *kv.Txn) error { return errors.Join(HoldDraft(tx, draft), Release(tx, draft)) }))
	winner, voided, loser := f.write(draft, 3), f.write(draft, 1), f.write(draft, 3)
	attach := func(name string, w written) error {
		return f.update(func(tx *kv.Txn) error { return Attach(tx, draft, name, w.ref) })
	}
	f.must(errors.Join(attach("part", voided), attach("part", winner), attach("part", winner)))
	if err := attach("other", winner); !errors.Is(err, fs.ErrInvalid) {
		t.Errorf("a second name gave %v", err)
	}
	if f.pass(keep); f.garbage(winner)+f.garbage(voided)+f.garbage(loser) > 0 {
		t.Error("a running job lost blocks")
	}
	f.must(f.update(func(tx *kv.Txn) error {
		return errors.Join(PublishFolder(tx, draft, "/out", false), Abandon(tx, draft))
	}))
	if f.pass(0); f.garbage(winner) != 0 || f.garbage(voided) != 1 || f.garbage(loser) != 3 {
		t.Errorf("garbage blocks: winner %d, voided %d, loser %d", f.garbage(winner), f.garbage(voided), f.garbage(loser))
	}
	if err := attach("late", loser); !errors.Is(err, ErrDraftOver) {
		t.Errorf("attaching after the end gave %v", err)
	}
}

func TestRenewedDraftLives(t *testing.T) {
	f := newFixture(t)
	draft := f.draft(false)
	for range 5 {
		f.pass(DraftTimeout - 1)
		f.must(f.update(func(tx *kv.Txn) error { return RenewDraft(tx, draft) }))
	}
	if f.pass(DraftTimeout); f.records() != 0 {
		t.Error("the draft outlived its writer")
	}
}

func TestTrashExpiresLateButNeverEarly(t *testing.T) {
	f := newFixture(t)
	f.must(errors.Join(put(f.ctx, f.Tree, "/", "f"), f.Remove(f.ctx, "/f", Removal{})))
	rival := f.newJanitor(f.Store) // two nodes that both think they lead
	for f.now = 0; len(f.trashed()) > 0 && f.now < 2*keep; f.now += 7 * time.Minute {
		if f.now == 700*time.Minute {
			f.janitor, rival = f.newJanitor(f.Store), f.newJanitor(f.Store)
		}
		f.must(errors.Join(f.janitor.Sweep(f.ctx, keep), rival.Sweep(f.ctx, keep)))
	}
	if f.now <= keep || f.now > keep*5/4 || f.records() != 0 {
		t.Errorf("gone after %v, leaving %d records", f.now, f.records())
	}
}

func TestRestoreRacesExpiryAndPurgeResumes(t *testing.T) {
	for at := 0; ; at++ {
		f := newFixture(t)
		items := make([]Item, purgeBatch+1)
		for i := range items {
			items[i] = Item{Name: fmt.Sprint(i), Ref: inline("x")}
		}
		f.must(errors.Join(f.Create(f.ctx, "/d/e", items, false), f.Remove(f.ctx, "/d", Removal{Recursive: true})))
		item, restored := f.trashed()[0], fs.ErrClosed
		store := &meddled{f.Store, at, func() error { restored = f.Restore(f.ctx, item, "/d"); return kv.ErrUnavailable }}
		crashing := f.newJanitor(f.Store)
		f.must(crashing.Sweep(f.ctx, keep))
		crashing.Store, f.now = store, f.now+keep
		if err := crashing.Sweep(f.ctx, keep); !store.happened() {
			f.must(err)
			break
		}
		f.pass(0)
		whole, gone := restored == nil && len(f.read()) == len(items)+2, errors.Is(restored, fs.ErrNotExist) && f.records() == 0
		if !whole && !gone {
			t.Errorf("at step %d: restore gave %v, with %d paths and %d records", at, restored, len(f.read()), f.records())
		}
	}
}
