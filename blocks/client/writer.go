package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/p2pmr/p2pmr/blocks/fsys"
	"github.com/p2pmr/p2pmr/blocks/namespace"
	"github.com/p2pmr/p2pmr/blocks/namespace/nspb"
	"github.com/p2pmr/p2pmr/blocks/store"
	"github.com/p2pmr/p2pmr/blocks/transfer"
	"github.com/p2pmr/p2pmr/dht/kv"
)

// Sizes and limits of a file.
const (
	DefaultBlockSize = 64 << 20
	MinBlockSize     = 1 << 10
	// MaxBlockSize bounds a writer's memory, which holds two blocks.
	MaxBlockSize = 1 << 30
	// MaxReplicas is Hadoop's limit too.
	MaxReplicas = 512
	// MaxInline is the size up to which a file lives in its record and has no blocks.
	MaxInline = namespace.MaxInline
	// MaxAlone takes its place for a file that is Alone, and is to be stored much as records are.
	MaxAlone = 32 << 10
)

const (
	refBlocks   = 16     // the most blocks that a Ref carries
	tailBlocks  = 10_000 // the most blocks that one transaction appends
	defaultMode = 0o644
	// recordCopies is how many nodes keep a record, in a cluster that has that many.
	recordCopies = 3
)

// Options says how a file is stored. A zero field means the default.
type Options struct {
	Replicas  int
	BlockSize int64
	Mode      fs.FileMode
	Owner     string
	// Alone says that the Ref goes straight to a transaction of its own, so it may be larger.
	Alone bool
}

// Check refuses options that are out of range.
func (o Options) Check() error {
	if len(o.Owner) > namespace.MaxName {
		return fmt.Errorf("the name of an owner has at most %d bytes; choose a shorter one", namespace.MaxName)
	}
	if o.Replicas < 0 || o.Replicas > MaxReplicas {
		return fmt.Errorf("a file cannot have %d replicas; choose from 1 to %d", o.Replicas, MaxReplicas)
	}
	if o.BlockSize != 0 && (o.BlockSize < MinBlockSize || o.BlockSize > MaxBlockSize) {
		return fmt.Errorf("a block cannot have %d bytes; choose a size from 1KiB to 1GiB", o.BlockSize)
	}
	return nil
}

// Empty returns the Ref of a new empty file.
func Empty() []byte {
	ref, _ := proto.Marshal(&nspb.Ref{Mode: defaultMode}) // holds only numbers
	return ref
}

var errFinished = errors.New("the file is no longer open for writing")

// Writer writes one file, for one goroutine. One block streams while the one before it is sealed.
// It ends with Finish or Abort.
type Writer struct {
	ctx    context.Context
	cancel context.CancelFunc
	client *Client
	owner  store.Owner
	record func(context.Context) error // if set, precedes each block
	ref    *nspb.Ref                   // its Page holds what no stored page does
	inline int64                       // the most bytes that need no block
	tail   bool                        // it is for the end of a file, so its place is unknown and it stores no page
	err    error

	block   *transfer.Writer // being filled
	room    int64            // left in it
	sealing chan sealed      // the block before it
}

type sealed struct {
	block transfer.Block
	err   error
}

// Write starts a file under a draft that has been recorded.
func (c *Client) Write(ctx context.Context, draft namespace.ID, options Options) *Writer {
	w := &Writer{client: c, owner: store.Owner{File: draft.Near(), Draft: draft}, err: options.Check(), ref: &nspb.Ref{
		Page:      &nspb.Page{},
		Owner:     options.Owner,
		Mode:      uint32(cmp.Or(options.Mode.Perm(), defaultMode)),
		Replicas:  int32(cmp.Or(options.Replicas, c.cluster.Settings().Replicas)),
		BlockSize: cmp.Or(options.BlockSize, DefaultBlockSize),
	}}
	if w.inline = MaxInline; options.Alone && options.Replicas == 0 && options.BlockSize == 0 && w.ref.Replicas <= recordCopies {
		w.inline = MaxAlone
	}
	w.ctx, w.cancel = context.WithCancel(ctx)
	return w
}

// Write adds p to the file. After an error, all that follows fails too.
func (w *Writer) Write(p []byte) (int, error) {
	if w.err != nil {
		return 0, w.err
	}
	page := w.ref.Page
	if w.ref.Size += int64(len(p)); w.ref.Size <= w.inline {
		page.Data = append(page.Data, p...)
		return len(p), nil
	}
	early := page.Data
	page.Data = nil
	if w.err = w.stream(early); w.err == nil {
		w.err = w.stream(p)
	}
	if w.err != nil {
		return 0, w.err
	}
	return len(p), nil
}

func (w *Writer) stream(p []byte) error {
	for len(p) > 0 {
		if w.block == nil {
			if w.record != nil {
				if err := w.record(w.ctx); err != nil {
					return err
				}
			}
			w.block, w.room = w.client.blocks.Create(w.ctx, w.owner, int(w.ref.Replicas)), w.ref.BlockSize
		}
		n, err := w.block.Write(p[:min(int64(len(p)), w.room)])
		if p, w.room = p[n:], w.room-int64(n); err == nil && w.room == 0 {
			err = w.seal()
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// seal starts to seal the open block, once the one before it is done.
func (w *Writer) seal() error {
	if err := w.awaitSeal(); err != nil || w.block == nil {
		return err
	}
	block, done := w.block, make(chan sealed, 1)
	w.block, w.sealing = nil, done
	go func() {
		b, err := block.Finish()
		done <- sealed{b, err}
	}()
	return nil
}

func (w *Writer) awaitSeal() error {
	if w.sealing == nil {
		return nil
	}
	s := <-w.sealing
	if w.sealing = nil; s.err != nil {
		return w.client.explainFull(w.ctx, s.err)
	}
	w.ref.Page.Blocks = append(w.ref.Page.Blocks, &nspb.Block{
		Id: s.block.ID[:], Length: s.block.Length, Replicas: int32(s.block.Replicas), Hint: s.block.Hint,
	})
	switch n := len(w.ref.Page.Blocks); {
	case w.tail && n > tailBlocks:
		return fmt.Errorf("one step can add at most %d blocks to a file; add the data in parts", tailBlocks)
	case !w.tail && n == namespace.PageBlocks:
		return w.storePage()
	}
	return nil
}

func (w *Writer) storePage() error {
	page := w.ref.Page
	if len(page.Blocks) == 0 {
		return nil
	}
	w.ref.Page = &nspb.Page{Start: namespace.End(page)}
	return kv.Update(w.ctx, w.client.cluster, func(tx *kv.Txn) error {
		return namespace.AddPage(tx, w.owner.Draft, w.owner.File, page)
	})
}

// Finish waits until the blocks are durable. The file has no name yet: its Ref is for
// namespace.Attach, and for Open. A file of up to MaxInline bytes is in the Ref.
func (w *Writer) Finish() (fsys.Info, error) {
	defer w.Abort()
	if w.err == nil && w.ref.Size > w.inline {
		w.err = w.finishBlocks()
	} else if w.err == nil && w.ref.Size > 0 { // its record would take the space that is kept for removals
		w.err = w.client.explainFull(w.ctx, w.client.blocks.CheckRoom(w.ctx))
	}
	if w.err != nil {
		return fsys.Info{}, w.err
	}
	ref, err := proto.Marshal(w.ref)
	return fsys.Info{Size: w.ref.Size, Modified: time.Now(), Ref: ref}, err
}

func (w *Writer) finishBlocks() error {
	w.ref.Id, w.ref.Draft = w.owner.File[:], w.owner.Draft[:]
	err := w.seal()
	if err == nil {
		err = w.awaitSeal()
	}
	if page := w.ref.Page; err == nil && !w.tail && (page.Start > 0 || len(page.Blocks) > refBlocks) {
		err = w.storePage()
		w.ref.Page = nil
	}
	return err
}

// Abort drops the file, unless it was finished. Its blocks are collected when its draft is over.
func (w *Writer) Abort() {
	w.cancel()
	if w.block != nil {
		w.block.Abort()
	}
	if w.sealing != nil {
		<-w.sealing
	}
	w.block, w.sealing, w.err = nil, nil, cmp.Or(w.err, errFinished)
}
