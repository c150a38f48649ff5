package api

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/p2pmr/p2pmr/blocks/fsys"
	"github.com/p2pmr/p2pmr/blocks/mirror"
	"github.com/p2pmr/p2pmr/dht/kv"
)

// counting counts the transactions that write.
type counting struct {
	kv.Store
	commits atomic.Int64
}

func (c *counting) Commit(ctx context.Context, b kv.Batch) error {
	if len(b.Writes) > 0 {
		c.commits.Add(1)
	}
	return c.Store.Commit(ctx, b)
}

func TestSyncAndSetrepShareTransactions(t *testing.T) {
	f := newFilesFixture(t)
	store := &counting{Store: f.client.Tree.Store}
	f.client.Tree.Store = store
	expectFew := func(what string) {
		t.Helper()
		if n := store.commits.Swap(0); n > 50 { // some are tried again, if they make the same folder
			t.Errorf("%s took %d transactions", what, n)
		}
	}
	files := map[string]string{"block": blocksOfText, "large": strings.Repeat(blocksOfText, 30), "none/": "", "a/b/c": "deep"}
	for i := range batchItems + 100 {
		files[fmt.Sprint("many/", i)] = fmt.Sprint(i)
	}
	dir := f.local(files)
	sync := func(copied, unchanged, deleted int64) {
		t.Helper()
		sum, err := Transfer{Cluster: f.Files, Options: mirror.Options{Delete: true}}.Sync(t.Context(), "file:"+dir, "/")
		if f.must(err); sum.Copied != copied || sum.Unchanged != unchanged || sum.Deleted != deleted {
			t.Errorf("sync gave %+v, and not %d copied, %d unchanged and %d deleted", sum, copied, unchanged, deleted)
		}
		expectFew("sync")
	}
	all := int64(len(files) - 1)
	sync(all, 0, 0)

	f.must(f.AlterTree(t.Context(), f.stat("/"), Attributes{Replicas: 7}))
	expectFew("setrep")
	for info, err := range f.Walk(t.Context(), f.stat("/")) {
		if f.must(err); !info.Dir && info.Replicas != 7 {
			t.Fatalf("%s has %d replicas", info.Path, info.Replicas)
		}
	}

	for i := range 100 {
		gone, changed := fmt.Sprint("many/", i), fmt.Sprint("many/", 100+i)
		delete(files, gone)
		files[changed] = "changed"
		f.must(errors.Join(os.Remove(filepath.Join(dir, gone)), os.WriteFile(filepath.Join(dir, changed), []byte("changed"), 0o666)))
	}
	sync(100, all-200, 100)
	f.expect(f.FS(t.Context()), files)
}

func TestFailedSyncKeepsWhatItHasCopied(t *testing.T) {
	f := newFilesFixture(t)
	files := map[string]string{"a": "one", "b": blocksOfText}
	dir := f.local(files)
	f.must(os.Symlink("nowhere", filepath.Join(dir, "c")))
	sum, err := Transfer{Cluster: f.Files, Options: mirror.Options{Parallel: 1}}.Sync(t.Context(), "file:"+dir, "/")
	if err == nil || !strings.Contains(err.Error(), "broken link") || sum.Copied != 2 {
		t.Errorf("sync gave %+v and %v", sum, err)
	}
	f.expect(f.FS(t.Context()), files)
}

func TestUnfitFileDoesNotHoldBackItsBatch(t *testing.T) {
	for unfit, want := range map[string]error{"/" + strings.Repeat("n", 256): fs.ErrInvalid, "/folder": syscall.EISDIR} {
		f := newFilesFixture(t)
		f.must(f.Mkdir(t.Context(), "/folder"))
		var named []string
		err := f.Writable(WriteOptions{}).(mirror.Batcher).Batch(t.Context(), func(file fsys.Info) { named = append(named, file.Path) },
			func(ctx context.Context, put mirror.Put) (err error) {
				for _, name := range []string{"/a", "/b", unfit} {
					err = errors.Join(err, put(ctx, fsys.Info{Path: name}, strings.NewReader("x")))
				}
				return err
			})
		if !errors.Is(err, want) || !strings.Contains(err.Error(), "copy to "+unfit) || len(named) != 2 {
			t.Errorf("the batch gave %v, and named %q", err, named)
		}
		f.expect(f.FS(t.Context()), map[string]string{"a": "x", "b": "x", "folder/": ""})
	}
}

func TestFileThatMakesNoFoldersFailsIfItsOwnHasGone(t *testing.T) {
	f, ctx, options := newFilesFixture(t), t.Context(), WriteOptions{NoNewFolders: true}
	f.must(errors.Join(f.Mkdir(ctx, "/d"), f.Write(ctx, "/kept", strings.NewReader("x"), options)))
	w, err := f.Create(ctx, "/d/f", options)
	f.must(errors.Join(err, f.Remove(ctx, "/d", RemoveOptions{})))
	if err := w.Commit(); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the commit gave %v", err)
	}
	f.expect(f.FS(ctx), map[string]string{"kept": "x"})
}
