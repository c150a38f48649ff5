package regions

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math/rand/v2"
	"slices"

	"github.com/p2pmr/p2pmr/api/hbase/model"
	"github.com/p2pmr/p2pmr/dht/kv"
)

// A wide row of up to so many keys and bytes has its families deleted at once. A wider one gets a mark.
const eagerKeys, eagerBytes = 1000, 1 << 20

// edit is a row that is being changed.
type edit struct {
	*access
	head, before []byte
	// cells are in order. Unless whole, they are only the columns that were touched.
	cells []model.Cell
	whole bool
	// These are nil unless the row was wide.
	header *header
	stored map[string][]byte // the entries that were read
	loaded map[string]bool   // by the prefixes of columns
	marked bool
}

func (a *access) mutate(head, row []byte, d *decoder) (answer []byte, _ []kv.Write, err error) {
	m := d.mutation(row)
	if err := cmp.Or(d.err, a.CheckMutation(m)); err != nil {
		return nil, nil, err
	}
	e := edit{access: a, head: head}
	if err := e.open(len(m.Changes)); err != nil {
		return nil, nil, err
	}
	if m.If != nil {
		from, to, err := e.column(&model.Cell{Family: m.If.Family, Qualifier: m.If.Qualifier})
		if found := from < to; err != nil || found == m.If.Absent || found && !bytes.Equal(e.cells[from].Value, m.If.Value) {
			return []byte{0, 0, 0}, nil, err
		}
	}
	var made []model.Cell
	size := 0
	for _, change := range m.Changes {
		if change.Op == model.DeleteFamily || change.Op == model.DeleteRow {
			err = e.deleteMany(change)
		} else {
			err = e.change(row, &change)
		}
		if change.Op == model.Increment || change.Op == model.Append {
			made, size = append(made, change.Cell), size+sizeOf(&change.Cell)
		}
		if err != nil {
			return nil, nil, err
		} else if size > kv.MaxBatch {
			return nil, nil, errTooLarge(row)
		}
	}
	writes := e.writes()
	if (kv.Batch{Writes: writes}).CheckSize() != nil {
		return nil, nil, errTooLarge(row)
	}
	if e.marked {
		a.server.sweepSoon(head)
	}
	return appendCells([]byte{0, 1}, made), writes, nil
}

func errTooLarge(row []byte) error {
	return model.Invalidf("one mutation writes or replaces at most %d cells and %d MiB; divide that of the row %.60q", kv.MaxWrites-1, kv.MaxBatch>>20, row)
}

func (e *edit) open(changes int) (err error) {
	if e.before, err = e.lookup(e.head); err != nil {
		return err
	}
	if e.whole = !isWide(e.before); e.whole {
		e.cells, err = e.smallCells(make([]model.Cell, 0, changes+12), e.before, e.now)
		return err
	}
	e.stored, e.loaded = map[string][]byte{}, map[string]bool{}
	e.header, err = decodeHeader(e.before)
	return err
}

// column returns where the versions of c's column are among the cells.
func (e *edit) column(c *model.Cell) (from, to int, err error) {
	from, _ = slices.BinarySearchFunc(e.cells, *c, func(a, b model.Cell) int { return compareColumns(&a, &b) })
	if !e.whole {
		if prefix := e.columnPrefix(e.head, c.Family, c.Qualifier); !e.loaded[string(prefix)] {
			var versions []model.Cell
			size := 0
			err = e.wideCells(e.head, e.header, kv.Prefix(prefix), func(key, value []byte, c *model.Cell) bool {
				if e.stored[string(key)], size = value, size+len(key)+len(value); c != nil {
					versions = append(versions, *c)
				}
				return size <= maxRow
			})
			if size > maxRow {
				err = model.Invalidf("the versions of a column have more than %d MiB; lower its family's VERSIONS or TTL", maxRow>>20)
			}
			e.cells, e.loaded[string(prefix)] = slices.Insert(e.cells, from, versions...), true
		}
	}
	for to = from; to < len(e.cells) && compareColumns(&e.cells[to], c) == 0; {
		to++
	}
	return from, to, err
}

// change makes a change to one column, and leaves in it the cell that was written.
func (e *edit) change(row []byte, c *model.Change) error {
	from, to, err := e.column(&c.Cell)
	if err != nil {
		return err
	}
	switch versions := e.cells[from:to]; {
	case c.Op == model.Increment || c.Op == model.Append:
		err = e.succeed(versions, c)
	case c.Timestamp == model.Now && c.Op == model.Put:
		c.Timestamp = e.now
	case c.Timestamp == model.Now && c.Op == model.DeleteVersion && from < to:
		c.Timestamp = versions[0].Timestamp
	}
	at := from
	for at < to && e.cells[at].Timestamp > c.Timestamp {
		at++
	}
	end := at
	if c.Op == model.DeleteColumn {
		end = to
	} else if at < to && e.cells[at].Timestamp == c.Timestamp {
		end++
	}
	if c.Op == model.DeleteColumn || c.Op == model.DeleteVersion {
		e.cells = slices.Delete(e.cells, at, end)
		return nil
	}
	f := e.family(e.familyID(c.Family))
	e.cells, to = slices.Replace(e.cells, at, end, c.Cell), to+1-(end-at)
	for s := (sieve{now: e.now}); from < to && s.keeps(f, &e.cells[from]); {
		from++
	}
	e.cells = slices.Delete(e.cells, from, to) // what is older than a dead version is dead too
	return cmp.Or(err, checkCell(row, &c.Cell))
}

// succeed works out the cell of an Increment or an Append. It is never older than the one that it follows.
func (e *edit) succeed(versions []model.Cell, c *model.Change) error {
	var old model.Cell
	if len(versions) > 0 {
		old = versions[0]
	}
	c.Timestamp = max(e.now, old.Timestamp)
	switch {
	case c.Op == model.Append:
		c.Value = slices.Concat(old.Value, c.Value)
	case len(versions) == 0:
		c.Value = binary.BigEndian.AppendUint64(nil, uint64(c.Amount))
	case len(old.Value) == 8:
		c.Value = binary.BigEndian.AppendUint64(nil, binary.BigEndian.Uint64(old.Value)+uint64(c.Amount))
	default:
		return model.Invalidf("a counter has 8 bytes, and this cell has %d", len(old.Value))
	}
	return nil
}

func (e *edit) deleteMany(c model.Change) error {
	if !e.whole && !e.marked {
		if err := e.loadIfShort(); err != nil {
			return err
		}
	}
	e.cells = slices.DeleteFunc(e.cells, func(old model.Cell) bool {
		return (c.Op == model.DeleteRow || old.Family == c.Family) && old.Timestamp <= c.Timestamp
	})
	if h := e.header; !e.whole {
		h.era++
		added := mark{era: h.era, timestamp: c.Timestamp}
		if c.Op == model.DeleteFamily {
			added.family = e.familyID(c.Family)
		}
		h.marks = append(slices.DeleteFunc(h.marks, func(m mark) bool { return added.covers(m.family, m.era, m.timestamp) }), added)
		e.marked = true
	}
	return nil
}

func (e *edit) loadIfShort() error {
	var entries []kv.Entry
	var cells []model.Cell
	size := 0
	e.whole = true
	err := e.wideCells(e.head, e.header, cellKeys(e.head), func(key, value []byte, c *model.Cell) bool {
		entries, size = append(entries, kv.Entry{Key: key, Value: value}), size+len(key)+len(value)
		if c != nil && !e.loaded[string(columnOf(key))] {
			cells = append(cells, *c)
		}
		e.whole = len(entries) <= eagerKeys && size <= eagerBytes
		return e.whole
	})
	if e.whole {
		for _, entry := range entries {
			e.stored[string(entry.Key)] = entry.Value
		}
		e.cells = append(e.cells, cells...)
		slices.SortStableFunc(e.cells, func(a, b model.Cell) int { return compareColumns(&a, &b) })
	}
	return err
}

// writes returns what makes the stored row like the edit.
func (e *edit) writes() (writes []kv.Write) {
	var head kv.Write
	if size, fits := fitsHead(e.head, e.cells); e.whole && fits {
		head = e.smallWrite(e.head, e.cells, size)
	} else {
		if e.header == nil {
			e.header = &header{birth: rand.Int64()}
		}
		head = kv.Write{Key: e.head, Value: e.header.encode()}
		for i := range e.cells {
			key, value := e.cellKey(e.head, &e.cells[i]), append(appendInt(nil, e.header.era), e.cells[i].Value...)
			if !bytes.Equal(value, e.stored[string(key)]) {
				writes = append(writes, kv.Write{Key: key, Value: value})
			}
			delete(e.stored, string(key))
		}
	}
	for key := range e.stored {
		writes = append(writes, kv.Write{Key: []byte(key), Delete: true})
	}
	if !bytes.Equal(head.Value, e.before) {
		writes = append(writes, head)
	}
	return writes
}
