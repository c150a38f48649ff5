package api

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"path"
	"strings"
	"sync"

	"github.com/p2pmr/p2pmr/blocks/client"
	"github.com/p2pmr/p2pmr/blocks/fsys"
	"github.com/p2pmr/p2pmr/blocks/namespace"
	"github.com/p2pmr/p2pmr/dht"
)

// Files is a cluster's files. Paths are separated by slashes and start at the top folder, with or
// without a leading one. Errors wrap fs.ErrNotExist, fs.ErrExist, fs.ErrInvalid, syscall.ENOTDIR,
// syscall.EISDIR or syscall.ENOTEMPTY where those apply. It is safe for concurrent use.
type Files struct {
	cluster dht.Cluster
	client  *client.Client
}

// Files returns the cluster's files.
func (c *Client) Files() *Files { return &Files{c.cluster, c.files} }

// FileInfo describes a file or a folder, and pins a file's bytes until they are purged.
type FileInfo = namespace.Info

// withDefaults fills in what a file leaves to the cluster.
func (f *Files) withDefaults(info FileInfo, err error) (FileInfo, error) {
	if err == nil && !info.Dir {
		info.Replicas = cmp.Or(info.Replicas, f.cluster.Settings().Replicas)
		info.BlockSize = cmp.Or(info.BlockSize, client.DefaultBlockSize)
	}
	return info, err
}

// Stat describes a path.
func (f *Files) Stat(ctx context.Context, path string) (FileInfo, error) {
	return f.withDefaults(f.client.Tree.Stat(ctx, path))
}

// List ranges over those of a folder's entries whose names follow after, in byte order. It holds
// one page of them at a time.
func (f *Files) List(ctx context.Context, dir FileInfo, after string) iter.Seq2[FileInfo, error] {
	return f.allWithDefaults(f.client.Tree.Entries(ctx, dir, after))
}

func (f *Files) allWithDefaults(infos iter.Seq2[FileInfo, error]) iter.Seq2[FileInfo, error] {
	return func(yield func(FileInfo, error) bool) {
		infos(func(info FileInfo, err error) bool { return yield(f.withDefaults(info, err)) })
	}
}

// Walk ranges over all that is below a folder, each folder before what it holds.
func (f *Files) Walk(ctx context.Context, dir FileInfo) iter.Seq2[FileInfo, error] {
	return f.allWithDefaults(f.client.Tree.Walk(ctx, dir))
}

// Tree ranges over a file or a folder itself, and then all that is below it.
func (f *Files) Tree(ctx context.Context, top FileInfo) iter.Seq2[FileInfo, error] {
	return func(yield func(FileInfo, error) bool) {
		if yield(top, nil) && top.Dir {
			f.Walk(ctx, top)(yield)
		}
	}
}

// Glob returns what each pattern names, in order of path within each. A name that exists is taken
// literally; otherwise * ? [a-c] [!a] {a,b} and \ are special. Each pattern must match something.
func (f *Files) Glob(ctx context.Context, patterns ...string) ([]FileInfo, error) {
	var all []FileInfo
	for _, pattern := range patterns {
		seen := &globbed{FS: f.client, files: f}
		found, err := fsys.Glob(ctx, seen, pattern)
		if _, none := errors.AsType[*fs.PathError](err); none {
			return nil, f.unmatched(ctx, pattern)
		} else if err != nil {
			return nil, err
		}
		for _, info := range found {
			full, _ := seen.infos.Load(info.Path)
			all = append(all, full.(FileInfo))
		}
	}
	return all, nil
}

// unmatched is the error for a pattern that names nothing. It points to the home folder if the
// pattern matches there, since queries and Hadoop's commands start relative paths from that.
func (f *Files) unmatched(ctx context.Context, pattern string) error {
	err := namespace.Missing(namespace.Clean(pattern))
	if strings.ContainsAny(pattern, "*?[{") {
		err = namespace.Refuse(fs.ErrNotExist, "nothing matches %s", pattern)
	}
	if !path.IsAbs(pattern) {
		if _, absent := fsys.Glob(ctx, f.client, atHome(pattern)); absent == nil {
			return fmt.Errorf("%w (did you mean %s?)", err, atHome(pattern))
		}
	}
	return err
}

// atHome returns a relative path as Hadoop's commands read it.
func atHome(relative string) string { return "/user/" + namespace.Login() + "/" + relative }

// globbed keeps the fuller description of all that a glob looks at.
type globbed struct {
	fsys.FS
	files *Files
	infos sync.Map // of FileInfo, by path
}

func (g *globbed) Stat(ctx context.Context, path string) (fsys.Info, error) {
	info, err := g.files.Stat(ctx, path)
	g.infos.Store(info.Path, info)
	return info.Info, err
}

func (g *globbed) List(ctx context.Context, path string) ([]fsys.Info, error) {
	dir, known := g.infos.Load(path)
	if !known { // a glob lists nothing else without having seen it
		dir = FileInfo{Info: fsys.Info{Path: "/", Dir: true}}
	}
	var infos []fsys.Info
	for info, err := range g.files.List(ctx, dir.(FileInfo), "") {
		if err != nil {
			return nil, err
		}
		g.infos.Store(info.Path, info)
		infos = append(infos, info.Info)
	}
	return infos, nil
}

// Mkdir makes a folder and those above it, as far as they are missing.
func (f *Files) Mkdir(ctx context.Context, path string) error { return f.client.Tree.Mkdir(ctx, path) }

// Rename moves a file or a tree, all at once, to a path that is free in a folder that exists.
func (f *Files) Rename(ctx context.Context, from, to string) error {
	return f.client.Tree.Rename(ctx, from, to)
}

// RenameOver is Rename, but in the same step moves what has the new name to the trash: a file for a
// file, or an empty folder for a folder.
func (f *Files) RenameOver(ctx context.Context, from, to string) error {
	return f.client.Tree.RenameOver(ctx, from, to)
}

// Move is Rename as the shell has it: sources go inside a target that is a folder.
func (f *Files) Move(ctx context.Context, sources []FileInfo, target string) error {
	inside, err := f.receives(ctx, target, len(sources))
	if err != nil {
		return err
	}
	var moves [][2]string
	var stays error
	for _, source := range sources {
		to := target
		if inside {
			to = path.Join(target, path.Base(source.Path))
		}
		if to != "" && namespace.Clean(to) == source.Path {
			stays = namespace.Refuse(fs.ErrInvalid, "%s would stay where it is; name another target", source.Path)
			break
		}
		moves = append(moves, [2]string{source.Path, to})
	}
	for i, err := range f.RenameEach(ctx, moves) {
		if err != nil {
			return fmt.Errorf("cannot move %s: %w", moves[i][0], err)
		}
	}
	return stays
}

// receives reports whether sources go inside target, as they do if it is a folder or must be one.
func (f *Files) receives(ctx context.Context, target string, sources int) (bool, error) {
	info, err := f.Stat(ctx, target)
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return info.Dir || sources > 1 || strings.HasSuffix(target, "/"), err
}
