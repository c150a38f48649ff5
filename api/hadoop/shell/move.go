package shell

import (
	"errors"
	"io/fs"
	"path"
)

func (c *call) mv() {
	sources, target := c.ends(false, false)
	if len(sources) < 2 || target.local() || together(sources, true) == nil {
		c.transferEach(sources, target, c.move)
		return
	}
	moves := make([][2]string, len(sources))
	for i, from := range sources {
		moves[i] = [2]string{from.Path, path.Join(target.Path, path.Base(from.Path))}
	}
	for i, err := range c.client.Files().RenameEach(c.ctx, moves) {
		if errors.Is(err, fs.ErrExist) || errors.Is(err, fs.ErrInvalid) { // Hadoop's words for these take a closer look
			c.transferEach(sources[i:i+1], target, c.move)
		} else {
			c.fail(about(target.join(path.Base(moves[i][0])).shown(), err))
		}
		if c.ctx.Err() != nil {
			return
		}
	}
}

func (c *call) move(from, to item) error {
	if from.local() != to.local() {
		return pathError{from.shown(), "Does not match target filesystem"}
	} else if to.exists {
		return fs.ErrExist
	}
	return from.store.Rename(c.ctx, from.Path, to.Path)
}
