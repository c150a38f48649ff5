package namespace

import (
	"fmt"
	"io/fs"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/p2pmr/p2pmr/dht/kv"
)

// grow fills a tree with folders of very different sizes, the same for the same seed.
func (f *fixture) grow(seed uint64, folders int) (paths []string) {
	rng, dirs := rand.New(rand.NewPCG(seed, 1)), []string{""}
	for i := range folders {
		dir := fmt.Sprint(dirs[rng.IntN(len(dirs))], "/", rng.IntN(100), "d", i)
		items := make([]Item, []int{0, 1, 3, 8, 130}[rng.IntN(5)])
		for n := range items {
			items[n] = Item{Name: fmt.Sprint(n), Ref: inline("")}
			paths = append(paths, fmt.Sprint(dir, "/", n))
		}
		f.must(f.Create(f.ctx, dir, items, false))
		dirs, paths = append(dirs, dir), append(paths, dir)
	}
	return paths
}

// listed walks by the obvious way.
func (f *fixture) listed(dir Info) (lines []string) {
	for info, err := range f.Entries(f.ctx, dir, "") {
		f.must(err)
		if lines = append(lines, fmt.Sprint(info.Path, info.Mode)); info.Dir {
			lines = append(lines, f.listed(info)...)
		}
	}
	return lines
}

func TestWalkAgreesWithListingEachFolderInTurn(t *testing.T) {
	for seed := range uint64(3) {
		f := newFixture(t)
		f.grow(seed, 120)
		var got []string
		for info, err := range f.Walk(f.ctx, f.stat("/")) {
			f.must(err)
			got = append(got, fmt.Sprint(info.Path, info.Mode))
		}
		if want := f.listed(f.stat("/")); !slices.Equal(got, want) {
			t.Errorf("seed %d: a walk gives %d paths, not the %d in order", seed, len(got), len(want))
		}
	}
}

func TestApplyAgreesWithOneChangeAtATime(t *testing.T) {
	flip := Attributes{Mode: func(mode fs.FileMode) fs.FileMode { return mode ^ 0o111 }}
	for seed := range uint64(10) {
		batched, single, rng := newFixture(t), newFixture(t), rand.New(rand.NewPCG(seed, 2))
		paths := batched.grow(seed, 12)
		single.grow(seed, 12)
		var changes []Change
		for range 150 {
			path, other := paths[rng.IntN(len(paths))], paths[rng.IntN(len(paths))]
			changes = append(changes, []Change{
				Removing(path, Removal{Recursive: rng.IntN(2) == 0}), Renaming(path, other+"x"), Renaming(path, other), Altering(path, flip), Altering(path, flip),
			}[rng.IntN(5)])
		}
		for i, got := range batched.Apply(batched.ctx, changes) {
			if want := kv.Update(single.ctx, single.Store, changes[i].apply); fmt.Sprint(got) != fmt.Sprint(want) {
				t.Fatalf("seed %d, change %d: got %v, want %v", seed, i, got, want)
			} else if got != nil && i > 100 { // nothing after it may have been made
				break
			}
		}
		if !slices.Equal(batched.listed(batched.stat("/")), single.listed(single.stat("/"))) {
			t.Errorf("seed %d: the trees differ", seed)
		}
	}
}

func TestApplyTakesFewCalls(t *testing.T) {
	f := newFixture(t)
	var changes []Change
	for i := range 300 {
		f.must(put(f.ctx, f.Tree, "/a", fmt.Sprint(i)))
		changes = append(changes, Renaming(fmt.Sprint("/a/", i), fmt.Sprint("/", i)))
	}
	store := &meddled{Store: f.Store, at: -1}
	for _, err := range (Tree{Store: store}).Apply(f.ctx, changes) {
		f.must(err)
	}
	if calls := -1 - store.at; calls > 10 || len(f.read()) != 301 {
		t.Errorf("300 moves took %d calls, and left %d paths", calls, len(f.read()))
	}
}
