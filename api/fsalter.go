package api

import (
	"context"
	"errors"
	"io/fs"
	"iter"
	"path"
	"time"

	"github.com/p2pmr/p2pmr/blocks/client"
	"github.com/p2pmr/p2pmr/blocks/namespace"
	"github.com/p2pmr/p2pmr/blocks/place"
	"github.com/p2pmr/p2pmr/blocks/repair"
)

// Attributes is a change to what is recorded of a file or a folder. A zero field changes nothing.
type Attributes = namespace.Attributes

// Alter changes a path's attributes. Owners and modes are kept and shown, but not enforced. After a
// change of replicas, the nodes add or drop copies in the background.
func (f *Files) Alter(ctx context.Context, path string, to Attributes) error {
	if err := (WriteOptions{Replicas: to.Replicas}).check(); err != nil {
		return err
	}
	err := f.client.Tree.Alter(ctx, path, to)
	if err == nil && to.Replicas != 0 {
		if file, err := f.Stat(ctx, path); err == nil {
			f.nudge(ctx, []FileInfo{file})
		}
	}
	return err
}

// AlterEach is to Alter what RemoveEach is to Remove.
func (f *Files) AlterEach(ctx context.Context, infos []FileInfo, to Attributes) iter.Seq2[int, error] {
	changes := make([]namespace.Change, len(infos))
	for i, info := range infos {
		changes[i] = namespace.Altering(info.Path, to)
	}
	return func(yield func(int, error) bool) {
		if err := (WriteOptions{Replicas: to.Replicas}).check(); err != nil {
			for i := 0; i < len(infos) && yield(i, err); {
				i++
			}
			return
		}
		var altered []FileInfo
		for i, err := range f.client.Tree.Apply(ctx, changes) {
			if err == nil && to.Replicas != 0 {
				altered = append(altered, infos[i])
			}
			if !yield(i, err) {
				break
			}
		}
		f.nudge(ctx, altered)
	}
}

// nudge has the holders of the first blocks of some files look at them now. Their own sweeps find what it misses.
func (f *Files) nudge(ctx context.Context, files []FileInfo) {
	const most = 10_000
	var ids []place.BlockID
	for _, file := range files {
		for block, err := range f.client.Tree.Blocks(ctx, file) {
			if err != nil || len(ids) == 2*most {
				break
			}
			ids = append(ids, place.BlockID(block.Id))
		}
		if len(ids) >= most {
			repair.Nudge(ctx, f.cluster, ids)
			ids = nil
		}
	}
	repair.Nudge(ctx, f.cluster, ids)
}

// AlterTree is Alter for a path and all that is below it, and not in one step. It passes over the
// top folder, which has no attributes, and whatever is removed meanwhile.
func (f *Files) AlterTree(ctx context.Context, top FileInfo, to Attributes) error {
	return forEach(ctx, runs(f.Tree(ctx, top)), func(ctx context.Context, run []FileInfo) error {
		for i, err := range f.AlterEach(ctx, run, to) {
			if path := run[i].Path; err != nil && path != "/" && (!errors.Is(err, fs.ErrNotExist) || path == top.Path) {
				return err
			}
		}
		return nil
	})
}

// runs cuts a walk into runs of files that are in one folder. A folder has a run of its own, since
// changing it upsets every transaction below it.
func runs(walk iter.Seq2[FileInfo, error]) iter.Seq2[[]FileInfo, error] {
	const most = 500
	return func(yield func([]FileInfo, error) bool) {
		var run []FileInfo
		for info, err := range walk {
			if len(run) > 0 && (err != nil || len(run) == most || path.Dir(run[0].Path) != path.Dir(info.Path)) {
				if !yield(run, nil) {
					return
				}
				run = nil
			}
			if err == nil && !info.Dir {
				run = append(run, info)
			} else if !yield([]FileInfo{info}, err) {
				return
			}
		}
		if len(run) > 0 {
			yield(run, nil)
		}
	}
}

// SetReplicas changes how many copies a file's blocks have. It has no effect on a folder.
func (f *Files) SetReplicas(ctx context.Context, path string, replicas int) error {
	if replicas == 0 {
		return Usagef("a file cannot have 0 replicas; choose from 1 to %d", client.MaxReplicas)
	}
	return f.Alter(ctx, path, Attributes{Replicas: replicas})
}

// Chmod sets a path's permission bits and fs.ModeSticky.
func (f *Files) Chmod(ctx context.Context, path string, mode fs.FileMode) error {
	return f.Alter(ctx, path, Attributes{Mode: func(fs.FileMode) fs.FileMode { return mode }})
}

// Chown sets a path's owner and group, except one that is "".
func (f *Files) Chown(ctx context.Context, path, owner, group string) error {
	return f.Alter(ctx, path, Attributes{Owner: owner, Group: group})
}

// SetTimes sets a path's times, except one that is zero.
func (f *Files) SetTimes(ctx context.Context, path string, modified, accessed time.Time) error {
	return f.Alter(ctx, path, Attributes{Modified: modified, Accessed: accessed})
}
