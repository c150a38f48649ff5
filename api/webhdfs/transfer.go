package webhdfs

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"net/http"
	"path"
	"strconv"
	"syscall"
	"time"

	"github.com/p2pmr/p2pmr/api"
	"github.com/p2pmr/p2pmr/blocks/client"
	"github.com/p2pmr/p2pmr/blocks/namespace"
)

const (
	// uploadMemory bounds what all uploads hold at once. Each holds up to two blocks.
	uploadMemory = 1 << 30
	// smallUpload is a size that never waits for its turn.
	smallUpload = 256 << 10
	// turnPatience bounds the wait of a larger one.
	turnPatience = 5 * time.Minute
)

var (
	errBadRange = errors.New("the range is not in the file")
	errBusy     = errors.New("this node has too many large uploads under way; try again later, or use another node")
)

// open answers at once, where Hadoop redirects. That saves a round trip, and fsspec would take an
// error at the second step for the file's bytes.
func (c *call) open() error {
	info, err := c.statFile()
	if err != nil {
		return err
	}
	offset := max(c.offset, 0)
	if offset > info.Size {
		return namespace.Refuse(errBadRange, "the offset %d is past the end of %s; give one from 0 to %d", offset, c.path, info.Size)
	}
	if c.noRedirect && !c.data {
		return c.sendOn()
	}
	length := info.Size - offset
	if c.length != absent {
		length = min(length, c.length)
	}
	header := c.w.Header()
	header.Set("Content-Type", "application/octet-stream")
	header.Set("Content-Disposition", "attachment")
	header.Set("Content-Length", strconv.FormatInt(length, 10))
	if err = c.files.CopyRange(c.ctx, body{c}, info, offset, length); err != nil { // if nothing has gone yet, the error goes instead
		header.Del("Content-Length")
		header.Del("Content-Disposition")
	}
	return err
}

func (c *call) create() error {
	if !c.data {
		return c.sendOn()
	}
	if !c.createParent { // spares the upload
		if _, err := c.files.Stat(c.ctx, path.Dir(c.path)); err != nil {
			return err
		}
	}
	mode := c.mode(0o644)
	options := api.WriteOptions{
		Overwrite: c.overwrite, NoNewFolders: !c.createParent,
		Replicas: int(max(c.replication, 0)), BlockSize: max(c.blockSize, 0), Mode: mode, Owner: c.user,
	}
	err := c.receive(options.BlockSize, func(r io.Reader) error { return c.files.Write(c.ctx, c.path, r, options) })
	if errors.Is(err, syscall.EISDIR) {
		return namespace.Refuse(fs.ErrExist, "%s already exists as a folder", c.path)
	}
	if err == nil && (mode == 0 || mode != mode.Perm()) { // which a new file cannot have
		err = c.files.Chmod(c.ctx, c.path, mode)
	}
	if err == nil {
		c.w.WriteHeader(http.StatusCreated)
	}
	return err
}

func (c *call) append() error {
	info, err := c.statFile()
	switch {
	case err != nil:
		return err
	case !c.data:
		return c.sendOn()
	case c.r.ContentLength == 0: // as fsspec sends to close a file
		return nil
	}
	return c.receive(info.BlockSize, func(r io.Reader) error { return c.files.Append(c.ctx, c.path, r) })
}

// receive hands the request's body to store, once there is memory for it.
func (c *call) receive(blockSize int64, store func(io.Reader) error) error {
	source, length := io.Reader(upload{c.r.Body}), c.r.ContentLength
	if length < 0 { // many that come in chunks are small too
		start, err := io.ReadAll(io.LimitReader(source, smallUpload))
		if err != nil {
			return err
		}
		if source = io.MultiReader(bytes.NewReader(start), source); len(start) < smallUpload {
			length = int64(len(start))
		}
	}
	memory := min(2*cmp.Or(blockSize, client.DefaultBlockSize), uploadMemory)
	if length >= 0 {
		memory, source = min(memory, length), sized{source, int(length)}
	}
	if memory > smallUpload {
		waiting, cancel := context.WithTimeout(c.ctx, turnPatience)
		defer cancel()
		if c.uploads.Acquire(waiting, memory) != nil {
			return errBusy
		}
		defer c.uploads.Release(memory)
	}
	return store(source)
}

// sized tells api.Files that an upload is small, which spares it a large buffer.
type sized struct {
	io.Reader
	length int
}

func (s sized) Len() int { return s.length }

// upload is a request's body.
type upload struct{ body io.Reader }

func (u upload) Read(p []byte) (int, error) {
	n, err := u.body.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = errors.New("the upload was cut short, so nothing of it is kept; send it again")
	}
	return n, err
}
