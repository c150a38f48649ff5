package shell

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"math"
	"strconv"
	"time"

	"github.com/p2pmr/p2pmr/api"
	"github.com/p2pmr/p2pmr/dht/delay"
)

// glimpse is how many bytes -head and -tail show.
const glimpse = 1024

func (c *call) copyTo(w io.Writer, it item) error {
	if it.local() { // whose size may say nothing, as of a pipe
		return it.store.CopyRange(c.ctx, w, it.FileInfo, 0, math.MaxInt64)
	}
	return it.store.CopyRange(c.ctx, w, it.FileInfo, 0, it.Size)
}

func (c *call) cat() {
	c.eachMatch(c.args, false, func(items []item) iter.Seq2[int, error] {
		if files := together(items, false); files != nil {
			return c.client.Files().CopyEach(c.ctx, c.out, files, 0, math.MaxInt64)
		}
		return c.inTurn(items, onlyFiles(func(it item) error { return c.copyTo(c.out, it) }))
	})
}

func (c *call) text() {
	c.eachFile(c.args, func(it item) error { return it.store.Text(c.ctx, c.out, it.FileInfo) })
}

func (c *call) head() {
	c.eachFile(c.args, func(it item) error { return it.store.CopyRange(c.ctx, c.out, it.FileInfo, 0, glimpse) })
}

func (c *call) tail() {
	pause := time.Second
	if c.has("s") {
		millis, err := strconv.ParseUint(c.flags["s"], 10, 31)
		if err != nil {
			c.misuse("-s takes milliseconds, not %q", c.flags["s"])
			return
		}
		pause = time.Duration(millis) * time.Millisecond
	}
	c.eachFile(c.args, func(it item) error {
		for file, at := it.FileInfo, max(it.Size-glimpse, 0); ; {
			if err := it.store.CopyRange(c.ctx, c.Stdout, file, at, file.Size-at); err != nil || !c.has("f") {
				return err
			}
			if !delay.For(c.ctx, pause) {
				return nil
			}
			now, err := it.store.Stat(c.ctx, it.Path)
			if err != nil {
				return err
			}
			if at = file.Size; now.ID != file.ID || now.Size < at { // another file took its path
				at = 0
			}
			file = now
		}
	})
}

func (c *call) checksum() {
	c.eachFile(c.args, func(it item) error {
		hash := sha256.New()
		if err := c.copyTo(hash, it); err != nil {
			return err
		}
		fmt.Fprintf(c.out, "%s\t%s\t%x", it.shown(), api.ChecksumAlgorithm, hash.Sum(nil))
		if c.has("v") {
			fmt.Fprintf(c.out, "\tBlockSize=%d", it.BlockSize)
		}
		return c.out.WriteByte('\n')
	})
}

// piped gives read all that write writes. If write fails, so does read's reader.
func piped(write func(io.Writer) error, read func(io.Reader) error) error {
	r, w := io.Pipe()
	defer r.Close()
	go func() { w.CloseWithError(write(w)) }()
	return read(r)
}

func (c *call) getmerge() {
	last := len(c.args) - 1
	target, err := c.place(c.args[last], true)
	if err == nil {
		target, err = c.look(target)
	}
	if err == nil && target.Dir {
		err = pathError{target.shown(), "Is a directory"}
	}
	if c.fail(err); err != nil {
		return
	}
	var files []item
	add := func(it item) error {
		if !it.Dir && (it.Size > 0 || !c.has("skip-empty-file")) {
			files = append(files, it)
		}
		return nil
	}
	c.each(c.args[:last], func(it item) error {
		if it.Dir {
			return c.eachChild(it, add)
		}
		return add(it)
	})
	if c.status != 0 { // a part of the files would pass for all
		return
	}
	c.fail(about(target.shown(), piped(func(w io.Writer) error { return c.join(w, files, c.has("nl")) }, func(r io.Reader) error {
		return target.store.Write(c.ctx, target.Path, r, api.WriteOptions{Overwrite: true})
	})))
}

func (c *call) join(w io.Writer, files []item, lineFeeds bool) error {
	for _, it := range files {
		err := c.copyTo(w, it)
		if err == nil && lineFeeds {
			_, err = io.WriteString(w, "\n")
		}
		if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) {
			return about(it.shown(), err)
		} else if err != nil {
			return err
		}
	}
	return nil
}
