// Package mirror copies files and folders from any tree to any other, and passes over what is there already.
package mirror

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/p2pmr/p2pmr/blocks/fsys"
)

// DefaultParallel is how many files are copied at a time, unless Options say otherwise.
const DefaultParallel = 8

// Options say what a Run does. The zero value brings the target up to date, and removes nothing.
type Options struct {
	// Compare says when a file of the target, of the same size as its source, may stay.
	Compare Comparison
	// Delete removes what the source lacks, once all else has succeeded, and lets a file and a folder replace each other.
	Delete bool
	// DryRun changes nothing.
	DryRun   bool
	Parallel int
	// OnChange is told of each change once it is made, or in a dry run found, one at a time.
	OnChange func(Change)
	// Progress is told of each piece that is copied. Calls may run at once.
	Progress func(bytes int)
}

// Change is a file that was copied, or a file or folder that was deleted.
type Change struct {
	Path    string // in the target
	Size    int64
	Deleted bool
}

// Summary counts what a Run did.
type Summary struct {
	Copied    int64 `json:"copied"`
	Bytes     int64 `json:"bytes"`
	Unchanged int64 `json:"unchanged"`
	// Deleted counts a folder as one.
	Deleted int64 `json:"deleted"`
}

// Run makes the path target of to a copy of source, a file or a folder of from. Each file appears
// whole, so running it again after any failure does what is left. It holds the entries of the
// folders on one path, and those that it is to delete.
func Run(ctx context.Context, from fsys.FS, source fsys.Info, to fsys.Tree, target string, options Options) (Summary, error) {
	r := &run{Options: options, from: from, to: to}
	var old *fsys.Info
	if info, err := to.Stat(ctx, target); err == nil {
		if old = &info; info.Dir != source.Dir {
			return Summary{}, fmt.Errorf("one of %s and %s is a file and the other a folder; choose another target", source.Path, target)
		}
	} else if !errors.Is(err, fs.ErrNotExist) {
		return Summary{}, err
	}
	err := r.copyAll(ctx, source, target, old)
	if err == nil {
		err = r.removeExtra(ctx)
	}
	return r.summary, err
}

type run struct {
	Options
	from  fsys.FS
	to    fsys.Tree
	group *errgroup.Group
	extra []fsys.Info
	// putLater is set while a Batcher gathers small files.
	putLater Put

	mu      sync.Mutex
	summary Summary
}

// phase waits for all that start hands to the group, up to the first error.
func (r *run) phase(ctx context.Context, start func(context.Context) error) error {
	r.group, ctx = errgroup.WithContext(ctx)
	r.group.SetLimit(cmp.Or(r.Parallel, DefaultParallel))
	err := start(ctx)
	return cmp.Or(r.group.Wait(), err)
}

// entry copies source to target, where old is unless that is nil.
func (r *run) entry(ctx context.Context, source fsys.Info, target string, old *fsys.Info) error {
	if err := context.Cause(ctx); err != nil {
		return err
	}
	if old != nil && old.Dir != source.Dir {
		if !r.Delete {
			return fmt.Errorf("one of %s and %s is a folder and the other is not; remove the second, or sync with --delete", source.Path, target)
		}
		if err := r.remove(ctx, *old); err != nil {
			return err
		}
		old = nil
	}
	if source.Dir {
		return r.folder(ctx, source, target, old != nil)
	}
	r.group.Go(func() error {
		if err := r.file(ctx, source, target, old); err != nil {
			return cmp.Or(context.Cause(ctx), fmt.Errorf("cannot copy %s: %w", source.Path, err))
		}
		return nil
	})
	return nil
}

func (r *run) folder(ctx context.Context, source fsys.Info, target string, exists bool) error {
	if err := checkNoLoop(r.from, source.Path); err != nil {
		return err
	}
	sources, err := list(ctx, r.from, source.Path)
	var olds []fsys.Info
	if err == nil && exists {
		olds, err = list(ctx, r.to, target)
	} else if err == nil && len(sources) == 0 && !r.DryRun { // any other comes with what it holds
		err = r.to.Mkdir(ctx, target)
	}
	if err != nil {
		return err
	}
	unfollow(r.to, olds)
	for _, s := range sources {
		name := path.Base(s.Path)
		for ; len(olds) > 0 && path.Base(olds[0].Path) < name; olds = olds[1:] {
			r.lacks(olds[0])
		}
		var old *fsys.Info
		if len(olds) > 0 && path.Base(olds[0].Path) == name {
			old, olds = &olds[0], olds[1:]
		}
		if err := r.entry(ctx, s, fsys.Join(target, name), old); err != nil {
			return err
		}
	}
	r.lacks(olds...)
	return nil
}

// list leaves out the files that are still being written.
func list(ctx context.Context, files fsys.FS, dir string) (entries []fsys.Info, _ error) {
	for e, err := range fsys.Entries(ctx, files, dir) {
		switch {
		case err != nil:
			return nil, err
		case len(entries) > 0 && entries[len(entries)-1].Path == e.Path:
			return nil, fmt.Errorf("%s is both an object and a folder; remove one of them", e.Path)
		case !strings.HasPrefix(path.Base(e.Path), fsys.PartialPrefix):
			entries = append(entries, e)
		}
	}
	return entries, nil
}

func (r *run) lacks(entries ...fsys.Info) {
	if r.Delete {
		r.extra = append(r.extra, entries...)
	}
}

func (r *run) remove(ctx context.Context, e fsys.Info) error {
	err := context.Cause(ctx)
	if err == nil && !r.DryRun {
		err = r.to.Remove(ctx, e)
	}
	return r.removed(e, err)
}

func (r *run) removed(e fsys.Info, err error) error {
	if err != nil {
		return fmt.Errorf("cannot delete %s: %w", e.Path, err)
	}
	r.changed(Change{Path: e.Path, Size: max(e.Size, 0), Deleted: true})
	return nil
}

func (r *run) changed(c Change) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if c.Deleted {
		r.summary.Deleted++
	} else {
		r.summary.Copied, r.summary.Bytes = r.summary.Copied+1, r.summary.Bytes+c.Size
	}
	if r.OnChange != nil {
		r.OnChange(c)
	}
}

func (r *run) file(ctx context.Context, source fsys.Info, target string, old *fsys.Info) error {
	if same, err := r.same(ctx, source, old); err != nil {
		return err
	} else if same {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.summary.Unchanged++
		return nil
	}
	copied := fsys.Info{Path: target, Size: source.Size, Modified: source.Modified}
	if r.Compare == Never {
		copied.Modified = time.Time{}
	}
	if !r.DryRun {
		content, err := open(ctx, r.from, source, r.Progress)
		if err != nil {
			return err
		}
		defer content.Close()
		if r.putLater != nil && source.Size <= smallFile {
			return r.putLater(ctx, copied, content)
		}
		if err := r.to.Put(ctx, copied, content); err != nil {
			return err
		}
	}
	r.copied(copied)
	return nil
}

func (r *run) copied(file fsys.Info) { r.changed(Change{Path: file.Path, Size: file.Size}) }
