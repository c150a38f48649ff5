package api

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"strings"
	"time"

	"github.com/p2pmr/p2pmr/blocks/fsys"
	"github.com/p2pmr/p2pmr/blocks/mirror"
	"github.com/p2pmr/p2pmr/blocks/namespace"
	"github.com/p2pmr/p2pmr/blocks/s3"
	"github.com/p2pmr/p2pmr/coordinator/record"
)

// DefaultStale is how long an unfinished upload is left alone, unless a Transfer says otherwise.
const DefaultStale = time.Hour

// Transfer copies between any two of this machine (file:PATH), an object store (s3://BUCKET/KEY)
// and a cluster (any other path). The bytes pass through this process.
type Transfer struct {
	mirror.Options
	// Cluster may be nil if no path is in one.
	Cluster *Files
	// Write says how files are stored in the cluster. Its Overwrite is for Copy, to any target.
	Write WriteOptions
	// Stale is how long an upload must have had no new part for Sync to abort it.
	Stale time.Duration
	// OnNote, if set, gets remarks.
	OnNote func(string)
}

// InCluster reports whether a path of a Transfer is one of the cluster.
func InCluster(name string) bool { return !fsys.IsObject(name) && !record.Local(name) }

// end is one side of a transfer.
type end struct {
	fsys.Tree
	path string
}

func (t Transfer) locate(name string) (end, error) {
	switch first, _, _ := strings.Cut(name, "/"); {
	case fsys.IsObject(name):
		clean, err := s3.Clean(name)
		if err != nil {
			return end{}, Usagef("%v", err)
		}
		store, err := s3.Default()
		if err == nil && t.Compare != mirror.Never {
			store = store.Resumable()
		}
		return end{store, clean}, err
	case localPath(name) == "":
		return end{}, Usagef("a path is empty; the current folder is file:. and the cluster's top folder is /")
	case record.Local(name):
		return end{fsys.Local{}, localPath(name)}, nil
	case strings.Contains(name, "://"):
		return end{}, Usagef("%s// is no kind of path that is known here; use s3://, file: or a path of the cluster", first)
	case first == "." || first == ".." || first == "~":
		return end{}, Usagef("%s looks like a local path; write it as file:%[1]s", name)
	case t.Cluster == nil:
		return end{}, Usagef("%s is a path of a cluster, and none is given; write a local one as file:%[1]s", name)
	}
	return end{t.Cluster.Writable(t.Write), namespace.Clean(name)}, t.Write.check()
}

// address is the same for every spelling of a path, and starts with that of each folder above it.
func (e end) address() string {
	if _, local := e.Tree.(fsys.Local); !local {
		return fsys.Join(e.path, "")
	}
	existing, rest := e.path, ""
	for {
		resolved, err := filepath.EvalSymlinks(existing)
		if err == nil || existing == filepath.Dir(existing) {
			absolute, _ := filepath.Abs(resolved) // without a current folder, the copy fails too
			resolved, _ = filepath.EvalSymlinks(absolute)
			return record.LocalPrefix + fsys.Join(filepath.Join(resolved, rest), "")
		}
		existing, rest = filepath.Dir(existing), filepath.Join(filepath.Base(existing), rest)
	}
}

func checkApart(from, to end) error {
	if a, b := from.address(), to.address(); strings.HasPrefix(a, b) || strings.HasPrefix(b, a) {
		return Usagef("one of %s and %s is the other or inside it; choose a target apart from the source", from.path, to.path)
	}
	return nil
}

// Sync makes target a copy of source, which is a file or a folder, and copies only what differs.
// After any failure, calling it again does what is left.
func (t Transfer) Sync(ctx context.Context, source, target string) (sum mirror.Summary, _ error) {
	from, err := t.locate(source)
	if err != nil {
		return sum, err
	}
	to, err := t.locate(target)
	if err != nil {
		return sum, err
	}
	info, err := from.Stat(ctx, from.path)
	if errors.Is(err, fs.ErrNotExist) {
		return sum, namespace.Refuse(fs.ErrNotExist, "%s does not exist; check it, and write a local path as file:PATH", source)
	} else if err != nil {
		return sum, err
	}
	if old, _ := to.Stat(ctx, to.path); !info.Dir && (old.Dir || strings.HasSuffix(target, "/")) { // Run reports the error
		to.path = fsys.Join(to.path, path.Base(info.Path))
	}
	if err := checkApart(from, to); err != nil {
		return sum, err
	}
	if sum, err = mirror.Run(ctx, from.Tree, info, to.Tree, to.path, t.Options); err != nil || t.DryRun || !info.Dir {
		return sum, err
	}
	if err := to.Sweep(ctx, to.path, cmp.Or(t.Stale, DefaultStale)); err != nil && t.OnNote != nil {
		t.OnNote(fmt.Sprintf("unfinished uploads were not cleared away: %v", err))
	}
	return sum, nil
}

// Copy copies what patterns name to target, or into it if it is a folder, ends in a slash or has
// several sources. What exists needs Write.Overwrite. Each file appears whole or not at all.
func (t Transfer) Copy(ctx context.Context, patterns []string, target string) error {
	t.Compare, t.Delete = mirror.Never, false
	to, err := t.locate(target)
	if err != nil {
		return err
	}
	trees, sources, err := t.expand(ctx, patterns)
	if err != nil {
		return err
	}
	old, err := to.Stat(ctx, to.path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	targets, taken := make([]string, len(sources)), map[string]bool{}
	for i, source := range sources {
		if targets[i] = to.path; old.Dir || len(sources) > 1 || strings.HasSuffix(target, "/") {
			targets[i] = fsys.Join(to.path, path.Base(end{trees[i], source.Path}.name()))
		}
		if taken[targets[i]] {
			return Usagef("two of the sources would both be %s; copy one of them by itself, under another name", targets[i])
		}
		taken[targets[i]] = true
		if err := checkApart(end{trees[i], source.Path}, end{to.Tree, targets[i]}); err != nil {
			return err
		}
		if !t.Write.Overwrite {
			if _, err := to.Stat(ctx, targets[i]); err == nil {
				return namespace.Refuse(fs.ErrExist, "%s already exists; add -f to overwrite, or choose another path", targets[i])
			} else if !errors.Is(err, fs.ErrNotExist) {
				return err
			}
		}
	}
	copyOne := func(ctx context.Context, i int) error {
		_, err := mirror.Run(ctx, trees[i], sources[i], to.Tree, targets[i], t.Options)
		return err
	}
	var files []int
	for i, source := range sources { // a folder copies several files at once by itself
		if !source.Dir {
			files = append(files, i)
		} else if err := copyOne(ctx, i); err != nil {
			return err
		}
	}
	return forEach(ctx, each(files), copyOne)
}

// name is a path that does not end in . or .., so that its base can name a copy.
func (e end) name() string {
	if base := path.Base(e.path); base == "." || base == ".." {
		return e.address()
	}
	return e.path
}

// expand returns what patterns name, and the tree of each.
func (t Transfer) expand(ctx context.Context, patterns []string) (trees []fsys.Tree, sources []fsys.Info, _ error) {
	for _, pattern := range patterns {
		from, err := t.locate(pattern)
		if err != nil {
			return nil, nil, err
		}
		found, err := glob(ctx, from.Tree, from.path)
		if err != nil {
			return nil, nil, err
		}
		for _, info := range found {
			trees, sources = append(trees, from.Tree), append(sources, info)
		}
	}
	return trees, sources, nil
}
