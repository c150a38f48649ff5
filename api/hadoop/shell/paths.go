package shell

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"path"
	"strings"
	"syscall"

	"github.com/p2pmr/p2pmr/api"
	"github.com/p2pmr/p2pmr/api/hadoop/tool"
	"github.com/p2pmr/p2pmr/blocks/fsys"
)

// store is what the shell needs of a file system: a part of api.Files, which disk has too.
type store interface {
	Stat(ctx context.Context, path string) (api.FileInfo, error)
	List(ctx context.Context, dir api.FileInfo, after string) iter.Seq2[api.FileInfo, error]
	Tree(ctx context.Context, top api.FileInfo) iter.Seq2[api.FileInfo, error]
	Glob(ctx context.Context, patterns ...string) ([]api.FileInfo, error)
	CopyRange(ctx context.Context, w io.Writer, info api.FileInfo, offset, length int64) error
	Text(ctx context.Context, w io.Writer, info api.FileInfo) error
	Mkdir(ctx context.Context, path string) error
	Rename(ctx context.Context, from, to string) error
	Remove(ctx context.Context, path string, options api.RemoveOptions) error
	Alter(ctx context.Context, path string, to api.Attributes) error
	Write(ctx context.Context, path string, r io.Reader, options api.WriteOptions) error
	Append(ctx context.Context, path string, r io.Reader) error
	Truncate(ctx context.Context, path string, size int64) error
}

// item is a path, which need not exist.
type item struct {
	api.FileInfo
	store  store
	exists bool
	// prefix is the scheme and host, and given the rest, as they are printed.
	prefix, given string
}

func (it item) shown() string { return it.prefix + it.given }

func (it item) local() bool { return it.store == disk{} }

// child describes an entry of a folder.
func (it item) child(info api.FileInfo) item {
	return item{info, it.store, true, it.prefix, path.Join(it.given, path.Base(info.Path))}
}

// join names a path from this one, without looking it up.
func (it item) join(name string) item {
	next := item{store: it.store, prefix: it.prefix, given: path.Join(it.given, name)}
	next.Path = path.Join(it.Path, name)
	return next
}

// locate splits a path into its scheme, that with its host as it is printed, and the rest.
func locate(word string) (scheme, prefix, rest string) {
	scheme, host, rest := fsys.SplitURI(word)
	if scheme == "" {
		return "", "", word
	}
	return scheme, word[:len(scheme)] + "://" + host, cmp.Or(rest, ".")
}

// InCluster returns the absolute form of a path that has no scheme.
func InCluster(user, rest string) string {
	if path.IsAbs(rest) {
		return path.Clean(rest)
	}
	return path.Join("/user", user, rest)
}

// place reads a word as a path. With no scheme it is the default file system's, or with local the disk's.
func (c *call) place(word string, local bool) (item, error) {
	if word == "" {
		return item{}, errors.New("Can not create a Path from an empty string") //nolint:staticcheck // Hadoop's words
	}
	scheme, prefix, rest := locate(word)
	if scheme == "" && !local && c.Dir != "" && !path.IsAbs(rest) {
		scheme, prefix, rest = locate(c.Dir + "/" + word)
	}
	if scheme == "" && local {
		scheme = "file"
	} else if scheme == "" {
		scheme, _, _ = locate(c.conf.Word("fs.defaultFS", ""))
	}
	it := item{prefix: prefix, given: path.Clean(rest)}
	switch {
	case scheme == "file":
		if _, host, _ := strings.Cut(prefix, "//"); !fsys.IsHere(host) {
			return item{}, fmt.Errorf("Wrong FS: %s, expected: file:///", word) //nolint:staticcheck // Hadoop's words
		}
		it.store, it.Path = disk{}, it.given
	case scheme == "" || tool.IsCluster(scheme):
		client, err := c.connect()
		if err != nil {
			return item{}, fmt.Errorf("%w; a local path starts with file://", err)
		}
		it.store, it.Path = client.Files(), InCluster(c.conf.User(), rest)
	default:
		return item{}, fmt.Errorf("No FileSystem for scheme %q", scheme) //nolint:staticcheck // Hadoop's words
	}
	if prefix != "" && !path.IsAbs(rest) {
		it.given = it.Path
	}
	return it, nil
}

// look fills in what is at an item's path, if anything.
func (c *call) look(it item) (item, error) {
	info, err := it.store.Stat(c.ctx, it.Path)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return it, nil
	} else if err == nil {
		it.FileInfo, it.exists = info, true
	}
	return it, about(it.shown(), err)
}

// expand returns what a word matches, or else the one item that does not exist.
func (c *call) expand(word string, local bool) ([]item, error) {
	it, err := c.place(word, local)
	if err == nil {
		it, err = c.look(it)
	}
	if err != nil || it.exists || !strings.ContainsAny(it.given, `*?[{\`) {
		return []item{it}, err
	}
	var found []api.FileInfo
	patterns, err := tool.Patterns(it.Path)
	for i := 0; i < len(patterns) && err == nil; i++ {
		var matches []api.FileInfo
		if matches, err = it.store.Glob(c.ctx, patterns[i]); errors.Is(err, fs.ErrNotExist) {
			err = nil
		}
		found = append(found, matches...)
	}
	if len(found) == 0 {
		return []item{it}, about(it.shown(), err)
	}
	items := make([]item, len(found))
	for i, info := range found {
		items[i] = item{info, it.store, true, it.prefix, info.Path}
		if !it.local() && !path.IsAbs(it.given) {
			items[i].given = strings.TrimPrefix(info.Path, InCluster(c.conf.User(), ".")+"/")
		}
	}
	return items, about(it.shown(), err)
}

// needParent refuses a path whose folder does not exist.
func (c *call) needParent(it item) error {
	switch parent, err := c.look(it.join("..")); {
	case err != nil:
		return err
	case !parent.exists && c.name == "mkdir":
		return about(c.qualified(parent), fs.ErrNotExist)
	case !parent.exists:
		return pathError{it.shown(), "No such file or directory: `" + c.qualified(it) + "'"}
	case !parent.Dir:
		return about(parent.shown(), syscall.ENOTDIR)
	}
	return nil
}

// qualified is an item's whole URI.
func (c *call) qualified(it item) string {
	if it.local() {
		return "file:" + absolute(it)
	}
	_, usual, _ := locate(c.conf.Word("fs.defaultFS", "hdfs://localhost"))
	return cmp.Or(it.prefix, usual) + it.Path
}

// orHome stands for no paths by the working folder.
func orHome(words []string) []string {
	if len(words) == 0 {
		return []string{"."}
	}
	return words
}
