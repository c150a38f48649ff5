package client

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/p2pmr/p2pmr/blocks/transfer"
)

// countPatience bounds how long a refusal waits to learn what the trash holds.
const countPatience = 5 * time.Second

// explainFull adds the ways out to an error that says that the cluster is full.
func (c *Client) explainFull(ctx context.Context, err error) error {
	if !errors.Is(err, transfer.ErrNoSpace) {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, countPatience)
	defer cancel()
	const remove = "remove files with `p2pmr fs rm --skip-trash`, or add a node"
	size, whole := c.trashSize(ctx)
	if whole && size == 0 {
		return fmt.Errorf("%w and the trash holds nothing; %s", err, remove)
	}
	amount := fmt.Sprintf("%.1f MiB", float64(size)/(1<<20))
	if !whole {
		amount = "at least " + amount
	}
	return fmt.Errorf("%w and the trash holds %s; empty it with `p2pmr fs expunge --all`, %s", err, amount, remove)
}

// trashSize adds up the files in the trash, and reports whether it saw them all.
func (c *Client) trashSize(ctx context.Context) (size int64, whole bool) {
	for item, err := range c.Tree.Trash(ctx) {
		if err != nil {
			return size, false
		}
		if size += item.Size; !item.Dir {
			continue
		}
		for inside, err := range c.Tree.Walk(ctx, item.Info) {
			if err != nil {
				return size, false
			}
			size += inside.Size
		}
	}
	return size, true
}
