package namespace

import (
	"errors"
	"io/fs"
	"testing"
)

func TestAKnownFolderCostsOneCall(t *testing.T) {
	f := newFixture(t)
	f.must(put(f.ctx, f.Tree, "/a/b/c", "first"))
	f.must(put(f.ctx, f.Tree, "/a/b/c", "second"))
	store := &meddled{Store: f.Store, at: -1}
	tree := Tree{store, f.Known}
	f.must(put(f.ctx, tree, "/a/b/c", "third"))
	_, page, err := tree.Fetch(f.ctx, "/a/b/c/third")
	f.must(err)
	if calls, data := -1-store.at, string(page.GetData()); calls != 2 || data != "third" {
		t.Errorf("a write and a read took %d calls and brought %q", calls, data)
	}
	if err := put(f.ctx, tree, "/a/b/c", "third"); !errors.Is(err, fs.ErrExist) {
		t.Errorf("a name that is taken gives %v", err)
	}
	f.must(tree.Append(f.ctx, "/a/b/c/third", inline("more"), nil))
	_, page, err = tree.Fetch(f.ctx, "/a/b/c/third")
	f.must(err)
	if page != nil {
		t.Errorf("a file that has grown came with %q", page.Data)
	}
}

func TestWhatIsKnownNeverOutlivesAChangeByAnother(t *testing.T) {
	changes := map[string]func(f *fixture, other Tree, dir string) error{
		"rename": func(f *fixture, other Tree, dir string) error { return other.Rename(f.ctx, dir, "/moved") },
		"remove": func(f *fixture, other Tree, dir string) error {
			return other.Remove(f.ctx, dir, Removal{Recursive: true})
		},
		"replace": func(f *fixture, other Tree, dir string) error {
			return errors.Join(other.Remove(f.ctx, dir, Removal{Recursive: true, SkipTrash: true}), other.Mkdir(f.ctx, "/a/b/c"))
		},
	}
	for name, change := range changes {
		for _, dir := range []string{"/a", "/a/b", "/a/b/c"} {
			t.Run(name+dir, func(t *testing.T) {
				f := newFixture(t)
				reader, writer, other := Tree{f.Store, new(Known)}, f.Tree, Tree{Store: f.Store}
				f.must(put(f.ctx, writer, "/a/b/c", "first"))
				f.must(put(f.ctx, writer, "/a/b/c", "old"))
				_, _, err := reader.Fetch(f.ctx, "/a/b/c/old")
				f.must(err)
				f.must(change(f, other, dir))

				if _, _, err := reader.Fetch(f.ctx, "/a/b/c/old"); !errors.Is(err, fs.ErrNotExist) {
					t.Errorf("the old path gives %v", err)
				}
				f.must(put(f.ctx, writer, "/a/b/c", "new"))
				for _, tree := range []Tree{reader, writer, other} {
					_, err := tree.Stat(f.ctx, "/a/b/c/new")
					f.must(err)
				}
			})
		}
	}
}
