package shell

import (
	"cmp"
	"errors"
	"io/fs"
	"iter"
	"syscall"

	"github.com/p2pmr/p2pmr/api"
)

// eachPlace calls do for all that the words name, whether or not it exists.
func (c *call) eachPlace(words []string, local bool, do func(item) error) {
	c.eachMatch(words, local, func(items []item) iter.Seq2[int, error] { return c.inTurn(items, do) })
}

// eachMatch calls do for what each word names. That ranges over the items' indexes and outcomes.
func (c *call) eachMatch(words []string, local bool, do func([]item) iter.Seq2[int, error]) {
	for _, word := range words {
		items, err := c.expand(word, local)
		if c.fail(err); c.refused != nil {
			return
		} else if err != nil {
			continue
		}
		for i, err := range do(items) {
			// What a batch has done is reported in full, even after an interrupt.
			if c.fail(about(items[i].shown(), err)); err != nil && c.ctx.Err() != nil || errors.Is(err, syscall.EPIPE) {
				return
			}
		}
		if c.ctx.Err() != nil {
			return
		}
	}
}

// eachBatchOfFiles is eachMatch for the files at and below what the words name. An error ends the walk of a folder.
func (c *call) eachBatchOfFiles(words []string, do func([]item) iter.Seq2[int, error]) {
	const most = 500
	below := existing(func(top item) error {
		var files []item
		flush := func() error {
			defer func() { files = nil }()
			for i, err := range do(files) {
				if err != nil {
					return about(files[i].shown(), err)
				}
			}
			return nil
		}
		err := c.walk(top, true, func(it item) error {
			if !it.Dir {
				files = append(files, it)
			}
			if len(files) < most {
				return nil
			}
			return flush()
		})
		return cmp.Or(flush(), err)
	})
	c.eachMatch(words, false, func(items []item) iter.Seq2[int, error] {
		if together(items, false) != nil {
			return do(items)
		}
		return c.inTurn(items, below)
	})
}

func (c *call) inTurn(items []item, do func(item) error) iter.Seq2[int, error] {
	return func(yield func(int, error) bool) {
		for i, it := range items {
			if !yield(i, do(it)) || c.ctx.Err() != nil {
				return
			}
		}
	}
}

// together returns the descriptions of items that the cluster can work on at once: they all exist
// there, and unless folders is set, are files. Otherwise it returns nil.
func together(items []item, folders bool) (infos []api.FileInfo) {
	for _, it := range items {
		if it.local() || !it.exists || it.Dir && !folders {
			return nil
		}
		infos = append(infos, it.FileInfo)
	}
	return infos
}

// each calls do for all that the words name, and reports those that name nothing.
func (c *call) each(words []string, do func(item) error) { c.eachPlace(words, false, existing(do)) }

func existing(do func(item) error) func(item) error {
	return func(it item) error {
		if !it.exists {
			return fs.ErrNotExist
		}
		return do(it)
	}
}

// eachFile is each, but refuses folders.
func (c *call) eachFile(words []string, do func(item) error) {
	c.eachPlace(words, false, onlyFiles(do))
}

func onlyFiles(do func(item) error) func(item) error {
	return existing(func(it item) error {
		if it.Dir {
			return syscall.EISDIR
		}
		return do(it)
	})
}

// eachChild calls do for a folder's entries in order of name, up to the first error.
func (c *call) eachChild(dir item, do func(item) error) error {
	for info, err := range dir.store.List(c.ctx, dir.FileInfo, "") {
		if err == nil {
			err = do(dir.child(info))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// walk calls do for an item and, if deep, for all below it.
func (c *call) walk(it item, deep bool, do func(item) error) error {
	if err := do(it); err != nil || !deep || !it.Dir {
		return about(it.shown(), err)
	}
	return c.eachChild(it, func(child item) error { return c.walk(child, true, do) })
}

// eachNamed calls do for the very paths that the words spell.
func (c *call) eachNamed(do func(item) error) {
	for _, word := range c.args {
		it, err := c.place(word, false)
		if err == nil {
			it, err = c.look(it)
		}
		if err == nil {
			err = about(it.shown(), do(it))
		}
		c.fail(err)
	}
}
