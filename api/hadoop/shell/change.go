package shell

import (
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/p2pmr/p2pmr/api"
)

func (c *call) mkdir() {
	c.eachNamed(func(it item) error {
		switch {
		case it.exists && !it.Dir:
			return syscall.ENOTDIR
		case it.exists && !c.has("p"):
			return fs.ErrExist
		case !c.has("p"):
			if err := c.needParent(it); err != nil {
				return err
			}
		}
		return it.store.Mkdir(c.ctx, it.Path)
	})
}

func (c *call) rm() {
	options := api.RemoveOptions{Recursive: c.has("r") || c.has("R"), SkipTrash: c.has("skipTrash")}
	remove := existing(func(it item) error {
		if it.Dir && !options.Recursive {
			return syscall.EISDIR
		}
		return it.store.Remove(c.ctx, it.Path, options)
	})
	c.eachMatch(c.args, false, func(items []item) iter.Seq2[int, error] {
		outcomes := c.inTurn(items, remove)
		if together(items, options.Recursive) != nil {
			paths := make([]string, len(items))
			for i, it := range items {
				paths[i] = it.Path
			}
			outcomes = c.client.Files().RemoveEach(c.ctx, paths, options)
		}
		return func(yield func(int, error) bool) {
			outcomes(func(i int, err error) bool {
				if err == nil {
					fmt.Fprintln(c.out, "Deleted", items[i].shown())
				}
				return errors.Is(err, fs.ErrNotExist) && c.has("f") || yield(i, err)
			})
		}
	})
}

func (c *call) rmdir() {
	c.each(c.args, func(it item) error {
		if !it.Dir {
			return syscall.ENOTDIR
		}
		err := it.store.Remove(c.ctx, it.Path, api.RemoveOptions{})
		if errors.Is(err, syscall.ENOTEMPTY) && c.has("-ignore-fail-on-non-empty") {
			return nil
		}
		return err
	})
}

// expunge has nothing to do without -immediate, since the trash drops old items by itself. The
// trash is the whole cluster's, so only the user's own items go.
func (c *call) expunge() {
	top, err := c.place("/", false)
	if err != nil || top.local() || !c.has("immediate") {
		c.fail(err)
		return
	}
	items, err := c.client.Files().Trash(c.ctx)
	if err == nil {
		err = c.client.Files().Expunge(c.ctx, slices.DeleteFunc(items, func(it api.TrashInfo) bool { return it.Owner != c.conf.User() }))
	}
	c.fail(err)
}

func (c *call) touchz() {
	c.eachPlace(c.args, false, func(it item) error {
		if it.Dir {
			return syscall.EISDIR
		} else if it.Size > 0 {
			return pathError{it.shown(), "Not a zero-length file"}
		}
		return c.stamp(it, api.Attributes{Modified: time.Now()})
	})
}

func (c *call) touch() {
	at := time.Now()
	if c.has("t") {
		var err error
		if at, err = time.ParseInLocation("20060102:150405", c.flags["t"], time.Local); err != nil {
			c.misuse("Unable to parse the specified timestamp %s. The expected format is yyyyMMdd:HHmmss", c.flags["t"])
			return
		}
	}
	var times api.Attributes
	if c.has("m") || !c.has("a") {
		times.Modified = at
	}
	if c.has("a") || !c.has("m") {
		times.Accessed = at
	}
	c.eachPlace(c.args, false, func(it item) error {
		if !it.exists && c.has("c") {
			return nil
		}
		return c.stamp(it, times)
	})
}

// stamp sets the times of a path, after making it if need be.
func (c *call) stamp(it item, times api.Attributes) error {
	if !it.exists {
		if err := c.needParent(it); err != nil {
			return err
		}
		if err := c.create(it); err != nil || !c.has("t") {
			return err
		}
	}
	return it.store.Alter(c.ctx, it.Path, times)
}

// alter changes the paths that follow the first argument.
func (c *call) alter(to api.Attributes) {
	c.each(c.args[1:], func(top item) error {
		if c.has("R") && !top.local() {
			return c.client.Files().AlterTree(c.ctx, top.FileInfo, to)
		}
		return c.walk(top, c.has("R"), func(it item) error { return it.store.Alter(c.ctx, it.Path, to) })
	})
}

func (c *call) chmod() {
	mode, err := api.ParseMode(c.args[0])
	if err != nil {
		c.misuse("chmod : mode '%s' does not match the expected pattern.", c.args[0])
		return
	}
	c.alter(api.Attributes{Mode: mode})
}

func (c *call) chown() {
	owner, group, _ := strings.Cut(c.args[0], ":")
	if owner+group == "" || strings.ContainsAny(owner+group, ": \t\n") {
		c.misuse("'%s' does not match expected pattern for [owner][:group].", c.args[0])
		return
	}
	c.alter(api.Attributes{Owner: owner, Group: group})
}

func (c *call) chgrp() {
	if c.args[0] == "" || strings.ContainsAny(c.args[0], ": \t\n") {
		c.misuse("'%s' does not match expected pattern for group", c.args[0])
		return
	}
	c.alter(api.Attributes{Group: c.args[0]})
}

func (c *call) setrep() {
	replicas, err := strconv.Atoi(c.args[0])
	if err != nil || replicas < 1 {
		c.misuse("replication must be >= 1")
		return
	}
	var changed []string
	c.eachBatchOfFiles(c.args[1:], func(files []item) iter.Seq2[int, error] {
		to := api.Attributes{Replicas: replicas}
		outcomes := c.inTurn(files, func(it item) error { return it.store.Alter(c.ctx, it.Path, to) })
		if infos := together(files, false); infos != nil {
			outcomes = c.client.Files().AlterEach(c.ctx, infos, to)
		}
		return func(yield func(int, error) bool) {
			outcomes(func(i int, err error) bool {
				if err != nil {
					return yield(i, err)
				}
				if c.has("w") && !files[i].local() {
					changed = append(changed, files[i].shown())
				}
				_, err = fmt.Fprintf(c.out, "Replication %d set: %s\n", replicas, files[i].shown())
				return yield(i, err)
			})
		}
	})
	if len(changed) == 0 {
		return
	}
	_ = c.out.Flush() // before the wait; Main reports its error
	if err := c.client.WaitHealthy(c.ctx, nil); err != nil {
		c.fail(err)
		return
	}
	for _, name := range changed {
		fmt.Fprintf(c.out, "Waiting for %s ... done\n", name)
	}
}

func (c *call) truncate() {
	size, err := strconv.ParseInt(c.args[0], 10, 64)
	if err != nil || size < 0 {
		c.misuse("length must be >= 0")
		return
	}
	c.eachFile(c.args[1:], func(it item) error {
		if size > it.Size {
			c.misuse("Cannot truncate to a larger file size. Current size: %d, truncate size: %d.", it.Size, size)
			return nil
		}
		err := it.store.Truncate(c.ctx, it.Path, size)
		if err == nil {
			fmt.Fprintf(c.out, "Truncated %s to length: %d\n", it.shown(), size)
		}
		return err
	})
}

func (c *call) concat() {
	var paths []string
	c.eachFile(c.args, func(it item) error {
		if paths = append(paths, it.Path); it.local() {
			return errors.New("only the cluster's files can be joined; use -appendToFile")
		}
		return nil
	})
	if c.status == 0 {
		c.fail(about(c.args[0], c.client.Files().Concat(c.ctx, paths[0], paths[1:]...)))
	}
}
