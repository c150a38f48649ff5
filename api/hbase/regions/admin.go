package regions

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/p2pmr/p2pmr/api/hbase/model"
	"github.com/p2pmr/p2pmr/dht/kv"
)

// maxSplits bounds the regions that a table starts with, since shards never merge.
const maxSplits = 256

// List implements model.Tables.
func (c *Client) List(ctx context.Context) (all []model.Schema, _ error) {
	seen := map[string]bool{}
	for e, err := range kv.All(ctx, c.cluster, tableKeys()) {
		var t *table
		if err == nil {
			t, err = decodeTable(e.Value)
		}
		if err != nil {
			return nil, err
		}
		if !t.Dropped && !seen[t.Name] { // it may be truncated between two pages
			seen[t.Name], all = true, append(all, t.Schema)
		}
	}
	slices.SortFunc(all, func(a, b model.Schema) int { return cmp.Compare(a.Name, b.Name) })
	return all, nil
}

// Describe implements model.Tables.
func (c *Client) Describe(ctx context.Context, name string) (model.Schema, error) {
	t, err := c.describe(ctx, name)
	if err != nil {
		return model.Schema{}, err
	}
	return t.Clone(), nil
}

func checkSplit(row []byte) error { return cmp.Or(checkNames(row, &model.Cell{}), model.CheckKey(row)) }

// Create implements model.Tables.
func (c *Client) Create(ctx context.Context, schema model.Schema, splits [][]byte) error {
	schema, err := schema.Checked()
	for _, row := range splits {
		err = cmp.Or(err, checkSplit(row))
	}
	if err != nil {
		return err
	} else if len(splits) > maxSplits {
		return model.Invalidf("a table starts with at most %d splits, not %d; it splits further as it grows", maxSplits, len(splits))
	}
	return c.found(ctx, splits, func(tx *kv.Txn) (model.Schema, error) {
		namespace, _ := model.SplitName(schema.Name)
		_, taken, err := tx.Get(nameKey(schema.Name))
		if taken {
			err = fmt.Errorf("%w: table %s", model.ErrExists, schema.Name)
		}
		return schema, cmp.Or(err, findNamespace(tx, namespace))
	}, nil)
}

// found makes the regions of a new ID, and then a table of them. Both before and after, it calls
// plan for the schema. The table replaces the one of that name, if retire is not nil.
func (c *Client) found(ctx context.Context, splits [][]byte, plan func(*kv.Txn) (model.Schema, error), retire func(*kv.Txn) error) error {
	var id uint64
	err := kv.Update(ctx, c.cluster, func(tx *kv.Txn) error {
		if _, err := plan(tx); err != nil {
			return err
		} else if err := kv.CheckWhole(tx); err != nil { // a restore may have yet to write the counter
			return err
		}
		last, _, err := tx.Get(counterKey())
		id, _ = binary.Uvarint(last)
		id++
		tx.Put(counterKey(), appendInt(nil, id))
		return err
	})
	if err == nil {
		err = c.cluster.Split(ctx, kv.Head(id, nil))
	}
	if err == nil {
		err = c.splitAll(ctx, id, slices.SortedFunc(slices.Values(splits), bytes.Compare))
	}
	if err != nil {
		return err
	}
	return kv.Update(ctx, c.cluster, func(tx *kv.Txn) error {
		schema, err := plan(tx)
		if err == nil && retire != nil {
			err = retire(tx)
		}
		t := &table{ID: id}
		t.adopt(schema)
		t.sweepAfter(0)
		tx.Put(nameKey(schema.Name), binary.BigEndian.AppendUint64(nil, id))
		return cmp.Or(err, t.put(tx))
	})
}

// splitAll starts in the middle of rows, which are in order, so that the halves go on side by side.
func (c *Client) splitAll(ctx context.Context, id uint64, rows [][]byte) error {
	if len(rows) == 0 {
		return nil
	}
	middle := len(rows) / 2
	if err := c.cluster.Split(ctx, kv.Head(id, rows[middle])); err != nil {
		return err
	}
	halves, ctx := errgroup.WithContext(ctx)
	halves.Go(func() error { return c.splitAll(ctx, id, rows[:middle]) })
	halves.Go(func() error { return c.splitAll(ctx, id, rows[middle+1:]) })
	return halves.Wait()
}

// Alter implements model.Tables.
func (c *Client) Alter(ctx context.Context, name string, change func(*model.Schema) error) error {
	var t *table
	err := kv.Update(ctx, c.cluster, func(tx *kv.Txn) (err error) {
		if t, err = tableByName(tx, name); err != nil {
			return err
		}
		schema := t.Clone()
		if err := change(&schema); err != nil {
			return err
		}
		if schema, err = schema.Checked(); err != nil {
			return err
		} else if schema.Name != t.Name {
			return model.Invalidf("a table cannot be renamed")
		}
		more, fewer := keepsOther(t.Schema, schema)
		if more { // what is gone must not show again
			err = c.sweepRows(ctx, kv.Set(t.ID))
		}
		if t.adopt(schema); fewer {
			t.Due = 0
		}
		return cmp.Or(err, t.put(tx))
	})
	if err != nil {
		return err
	}
	return c.refresh(ctx, t.ID)
}

// keepsOther reports whether a new schema keeps cells that the old one does not, and the reverse.
func keepsOther(old, next model.Schema) (more, fewer bool) {
	exceeds := func(a, b *model.Family) bool {
		return a.Versions > b.Versions || a.TTL > b.TTL || a.MinVersions > b.MinVersions
	}
	for _, was := range old.Families {
		is, err := next.Family(was.Name)
		more, fewer = more || err == nil && exceeds(is, &was), fewer || err != nil || exceeds(&was, is)
	}
	return more, fewer
}

// refresh has each region's leader read the schema again, after the writes that it has begun.
func (c *Client) refresh(ctx context.Context, id uint64) error {
	for rest := kv.Set(id); !rest.Empty(); {
		d, err := c.call(ctx, true, rest.Start, []byte{opRefresh})
		rest.Start = d.bytes()
		if err = cmp.Or(err, d.err); err != nil {
			return fmt.Errorf("the table has been changed, but some regions may take %v to follow: %w", schemaLife, err)
		}
	}
	return nil
}

func (t *table) retire(tx *kv.Txn) error {
	t.Dropped = true
	t.Version++
	tx.Delete(nameKey(t.Name))
	return t.put(tx)
}

// Drop implements model.Tables.
func (c *Client) Drop(ctx context.Context, name string) error {
	var t *table
	err := kv.Update(ctx, c.cluster, func(tx *kv.Txn) (err error) {
		if t, err = tableByName(tx, name); err != nil {
			return err
		} else if !t.Disabled {
			return fmt.Errorf("%w: disable %s first", model.ErrEnabled, t.Name)
		}
		return t.retire(tx)
	})
	if err != nil {
		return err
	}
	return c.refresh(ctx, t.ID)
}

// Truncate implements model.Tables.
func (c *Client) Truncate(ctx context.Context, name string, keepSplits bool) error {
	var splits [][]byte
	if keepSplits {
		regions, err := c.Regions(ctx, name)
		if err != nil {
			return err
		}
		for _, r := range regions[1:] {
			splits = append(splits, r.Start)
		}
	}
	var old *table
	err := c.found(ctx, splits, func(tx *kv.Txn) (schema model.Schema, err error) {
		if old, err = tableByName(tx, name); err == nil {
			schema = model.Schema{Name: old.Name, Families: old.Families}
		}
		return schema, err
	}, func(tx *kv.Txn) error { return old.retire(tx) })
	if err != nil {
		return err
	}
	return c.refresh(ctx, old.ID)
}

// Regions implements model.Tables.
func (c *Client) Regions(ctx context.Context, name string) ([]model.Region, error) {
	t, err := c.describe(ctx, name)
	if err != nil {
		return nil, err
	}
	return c.regions(ctx, t.ID)
}

func (c *Client) regions(ctx context.Context, id uint64) (regions []model.Region, _ error) {
	for start := []byte(nil); start != nil || regions == nil; {
		info, err := c.cluster.Locate(ctx, kv.Head(id, start))
		if err != nil {
			return nil, err
		}
		r := model.Region{Start: start, Shard: uint64(info.ID), Leader: info.Leader, Voters: slices.Clone(info.Voters)}
		if kv.Set(id).Contains(info.Range.End) {
			_, r.End, _ = kv.RowOf(bytes.Clone(info.Range.End))
		}
		regions, start = append(regions, r), bytes.Clone(r.End)
	}
	return regions, nil
}

// Split implements model.Tables.
func (c *Client) Split(ctx context.Context, name string, row []byte) error {
	t, err := c.open(ctx, name, true, func(*table) error { return nil })
	if err != nil {
		return err
	}
	if row != nil {
		if err := checkSplit(row); err != nil {
			return err
		}
		return c.cluster.Split(ctx, kv.Head(t.ID, row))
	}
	regions, err := c.regions(ctx, t.ID)
	for _, r := range regions {
		d, err := c.call(ctx, false, kv.Head(t.ID, r.Start), []byte{opMiddle})
		if middle := d.bytes(); kv.Set(t.ID).Contains(middle) {
			_, row, _ := kv.RowOf(middle)
			err = c.cluster.Split(ctx, kv.Head(t.ID, row))
		}
		if err != nil {
			return err
		}
	}
	return err
}

// Compact implements model.Tables.
func (c *Client) Compact(ctx context.Context, name string) error {
	t, err := c.describe(ctx, name)
	if err != nil {
		return err
	}
	return c.sweepRows(ctx, kv.Set(t.ID))
}
