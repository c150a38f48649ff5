package shell

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"github.com/p2pmr/p2pmr/api"
	"github.com/p2pmr/p2pmr/api/units"
	"github.com/p2pmr/p2pmr/blocks/client"
	"github.com/p2pmr/p2pmr/blocks/fsys"
)

// writeOptions says how this call stores files.
func (c *call) writeOptions() (options api.WriteOptions, err error) {
	options = api.WriteOptions{Overwrite: c.has("f"), Mode: 0o644, Owner: c.conf.User()}
	if text := c.conf.Word("dfs.replication", ""); c.has("l") {
		options.Replicas = 1
	} else if text != "" {
		if options.Replicas, err = strconv.Atoi(text); err != nil {
			return options, fmt.Errorf("dfs.replication is %q; give a number", text)
		}
	}
	if text := c.conf.Word("dfs.blocksize", ""); text != "" {
		var size units.Size
		if err := size.Set(text); err != nil {
			return options, fmt.Errorf("dfs.blocksize: %w", err)
		}
		options.BlockSize = min(int64(size), client.MaxBlockSize)
	}
	return options, nil
}

func (c *call) write(to item, r io.Reader) error {
	options, err := c.writeOptions()
	if err != nil {
		return err
	}
	return about(to.shown(), to.store.Write(c.ctx, to.Path, r, options))
}

// one returns the one path that a word names, which need not exist.
func (c *call) one(word string, local bool) (item, error) {
	items, err := c.expand(word, local)
	if err != nil {
		return item{}, err
	} else if len(items) > 1 {
		return item{}, pathError{word, "Too many matches"}
	}
	return items[0], nil
}

// transfer pairs each source with the path that it is to get, by the rules that all copies and moves share.
func (c *call) transfer(fromLocal, toLocal bool, do func(from, to item) error) {
	sources, target := c.ends(fromLocal, toLocal)
	c.transferEach(sources, target, do)
}

// ends returns the sources and the target of a copy or a move, or no sources if it is refused.
func (c *call) ends(fromLocal, toLocal bool) (sources []item, target item) {
	words, last := c.args, "."
	if len(words) > 1 {
		words, last = words[:len(words)-1], words[len(words)-1]
	}
	target, err := c.one(last, toLocal)
	if c.fail(err); err != nil {
		return nil, target
	}
	c.eachPlace(words, fromLocal, existing(func(it item) error { sources = append(sources, it); return nil }))
	switch several := len(sources) > 1 || len(words) > 1; {
	case len(sources) == 0:
	case !target.exists && (several || strings.HasSuffix(last, "/") || path.Base(last) == "."):
		err = fs.ErrNotExist
	case !target.exists:
		err = c.needParent(target)
	case several && !target.Dir:
		err = syscall.ENOTDIR
	}
	if c.fail(about(target.shown(), err)); err != nil {
		return nil, target
	}
	return sources, target
}

func (c *call) transferEach(sources []item, target item, do func(from, to item) error) {
	for _, from := range sources {
		to, err := target, error(nil)
		if target.Dir {
			to, err = c.look(target.join(filepath.Base(absolute(from))))
		}
		if err == nil && (!to.exists || to.Dir || c.has("f")) {
			err = checkApart(from, to)
		}
		if err == nil {
			err = do(from, to)
		}
		if c.fail(about(to.shown(), err)); c.ctx.Err() != nil {
			return
		}
	}
}

func absolute(it item) string {
	if full, err := filepath.Abs(it.Path); err == nil {
		return full
	}
	return it.Path
}

func checkApart(from, to item) error {
	switch source, target := absolute(from), absolute(to); {
	case from.local() != to.local():
	case source == target:
		return pathError{from.shown() + "' to `" + to.shown(), "are identical"}
	case from.Dir && fsys.Holds(source, target):
		return pathError{from.shown() + "' to `" + to.shown(), "is a subdirectory of itself"}
	}
	return nil
}

func (c *call) put() {
	if len(c.args) == 2 && c.args[0] == "-" {
		to, err := c.one(c.args[1], false)
		if err == nil && to.Dir {
			to = to.join("-")
		} else if err == nil {
			err = about(to.shown(), c.needParent(to))
		}
		if err == nil {
			err = c.write(to, c.Stdin)
		}
		c.fail(err)
		return
	}
	c.transfer(true, false, func(from, to item) error {
		if c.name != "moveFromLocal" {
			return c.copy(from, to)
		}
		if to.Dir { // a merge that fails in part must not cost the source
			return fs.ErrExist
		}
		if err := c.copy(from, to); err != nil {
			return err
		}
		return about(from.shown(), from.store.Remove(c.ctx, from.Path, api.RemoveOptions{Recursive: true}))
	})
}

func (c *call) get() { c.transfer(false, true, c.copy) }

func (c *call) cp() { c.transfer(false, false, c.copy) }

// copy gives the path to a copy of from. A folder that exists takes the entries one by one.
func (c *call) copy(from, to item) error {
	switch {
	case to.exists && from.Dir && to.Dir:
		return c.eachChild(from, func(child item) error {
			next, err := c.look(to.join(path.Base(child.Path)))
			if err == nil {
				err = c.copy(child, next)
			}
			c.fail(about(next.shown(), err))
			return c.ctx.Err()
		})
	case to.exists && (!c.has("f") || from.Dir || to.Dir):
		return fs.ErrExist
	}
	if err := c.copyNew(from, to); err != nil || !c.has("p") {
		return err
	}
	return c.preserve(from, to)
}

// copyNew copies to a path that is free, or a file to be replaced.
func (c *call) copyNew(from, to item) error {
	options, err := c.writeOptions()
	switch {
	case err != nil:
		return err
	case from.local() && !to.local():
		return c.client.Files().Put(c.ctx, []string{from.Path}, to.Path, options)
	case !to.local():
		return c.client.Files().Duplicate(c.ctx, []api.FileInfo{from.FileInfo}, to.Path, options)
	case !from.local():
		return c.client.Files().Get(c.ctx, []api.FileInfo{from.FileInfo}, to.Path, options.Overwrite)
	case !from.Dir:
		return piped(func(w io.Writer) error { return about(from.shown(), c.copyTo(w, from)) }, func(r io.Reader) error { return c.write(to, r) })
	}
	if err := to.store.Mkdir(c.ctx, to.Path); err != nil {
		return err
	}
	return c.eachChild(from, func(child item) error { return c.copyNew(child, to.join(path.Base(child.Path))) })
}

// preserve gives a copy the times, owners and modes that -p asks for. A local copy stays its maker's.
func (c *call) preserve(from, to item) error {
	wanted := cmp.Or(c.flags["p"], "top")
	var kept api.Attributes
	if strings.Contains(wanted, "t") {
		kept.Modified, kept.Accessed = from.Modified, from.Accessed
	}
	if strings.Contains(wanted, "o") && !to.local() {
		kept.Owner, kept.Group = from.Owner, from.Group
	}
	if strings.ContainsAny(wanted, "pa") {
		kept.Mode = func(fs.FileMode) fs.FileMode { return from.Mode }
	}
	if from.Dir {
		if err := c.eachChild(from, func(child item) error { return c.preserve(child, to.join(path.Base(child.Path))) }); err != nil {
			return err
		}
	}
	return to.store.Alter(c.ctx, to.Path, kept)
}

func (c *call) appendToFile() {
	last := len(c.args) - 1
	to, err := c.one(c.args[last], false)
	if c.fail(err); err != nil {
		return
	}
	fill := func(w io.Writer) error { _, err := io.Copy(w, c.Stdin); return err }
	if last > 1 || c.args[0] != "-" {
		var files []item
		c.eachPlace(c.args[:last], true, existing(func(it item) error {
			if files = append(files, it); it.Dir {
				return syscall.EISDIR
			} else if to.local() && absolute(it) == absolute(to) {
				return errors.New("cannot be appended to itself")
			}
			return nil
		}))
		fill = func(w io.Writer) error { return c.join(w, files, false) }
	}
	if c.status != 0 {
		return
	}
	c.fail(about(to.shown(), piped(fill, func(r io.Reader) error {
		if !to.exists { // which another appender may be making too
			if err := c.create(to); err != nil {
				return err
			}
		}
		return to.store.Append(c.ctx, to.Path, r)
	})))
}

// create makes an empty file, unless the path has been taken meanwhile.
func (c *call) create(it item) error {
	options, err := c.writeOptions()
	if err == nil {
		err = it.store.Write(c.ctx, it.Path, strings.NewReader(""), options)
	}
	if errors.Is(err, fs.ErrExist) {
		return nil
	}
	return err
}
