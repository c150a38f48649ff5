package regions

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/p2pmr/p2pmr/api/hbase/model"
	"github.com/p2pmr/p2pmr/dht/kv"
)

// A small row is one key, its head, so that it takes one look-up. A wide row has a key for each cell.
//
//	head                                          0 (familyID qualifier timestamp value)...
//	head                                          1 birth era (familyID era timestamp)...
//	head family 0 familyID(4) qualifier ^time(8)  era value
const (
	small = iota
	wide
)

const (
	// smallBytes is the most that a head holds, and spreadBytes the most that its cells' keys would repeat.
	smallBytes, spreadBytes = 8 << 10, 256 << 10
	// maxNames bounds a cell's row, family and qualifier together, with zero bytes counted twice.
	maxNames = 4000
	maxValue = kv.MaxValue - binary.MaxVarintLen64
)

// header is the head of a wide row. A delete of too many cells for one entry leaves a mark in it.
type header struct {
	// birth tells the row from an earlier one with the same key.
	birth int64
	// era counts the marks so far. Each cell has the era in which it was written.
	era   int64
	marks []mark
}

// mark hides the cells of earlier eras up to a timestamp, in one family or with 0 in all, until they are swept.
type mark struct {
	family         uint32
	era, timestamp int64
}

func (m mark) covers(family uint32, era, timestamp int64) bool {
	return (m.family == 0 || m.family == family) && era < m.era && timestamp <= m.timestamp
}

func isWide(value []byte) bool { return len(value) > 0 && value[0] == wide }

func decodeHeader(value []byte) (*header, error) {
	d := decoder{rest: value[1:]}
	h := &header{birth: d.int(), era: d.int()}
	for len(d.rest) > 0 {
		h.marks = append(h.marks, mark{uint32(d.int()), d.int(), d.int()})
	}
	return h, d.err
}

func (h *header) encode() []byte {
	b := appendInt(appendInt([]byte{wide}, h.birth), h.era)
	for _, m := range h.marks {
		b = appendInt(appendInt(appendInt(b, m.family), m.era), m.timestamp)
	}
	return b
}

func checkNames(row []byte, c *model.Cell) error {
	zero := []byte{0}
	if n := len(row) + bytes.Count(row, zero) + len(c.Family) + len(c.Qualifier) + bytes.Count(c.Qualifier, zero); n > maxNames {
		return model.Invalidf("a row's key, family and qualifier have at most %d bytes together, with zero bytes counted twice, not %d as in the row %.60q", maxNames, n, row)
	}
	return nil
}

func checkCell(row []byte, c *model.Cell) error {
	if len(c.Value) > maxValue {
		return model.Invalidf("a value has at most %d bytes, not %d as in the row %.60q; keep large values in files", maxValue, len(c.Value), row)
	}
	return checkNames(row, c)
}

// cellKeys returns the range of a wide row's cells.
func cellKeys(head []byte) kv.Range { return kv.Range{Start: kv.After(head), End: kv.Prefix(head).End} }

func (t *table) familyPrefix(head []byte, family string) []byte {
	return binary.BigEndian.AppendUint32(slices.Concat(head, []byte(family), []byte{0}), t.familyID(family))
}

func (t *table) columnPrefix(head []byte, family string, qualifier []byte) []byte {
	return kv.AppendOrdered(t.familyPrefix(head, family), qualifier)
}

func (t *table) cellKey(head []byte, c *model.Cell) []byte {
	return binary.BigEndian.AppendUint64(t.columnPrefix(head, c.Family, c.Qualifier), ^uint64(c.Timestamp))
}

// columnOf returns the part of a cell's key that its other versions share.
func columnOf(key []byte) []byte { return key[:len(key)-8] }

func compareColumns(a, b *model.Cell) int {
	return cmp.Or(cmp.Compare(a.Family, b.Family), bytes.Compare(a.Qualifier, b.Qualifier))
}

// sieve is shown cells in order, and says which of them are alive.
type sieve struct {
	now   int64
	last  model.Cell
	newer int // versions of the last one
}

func (s *sieve) keeps(f *model.Family, c *model.Cell) bool {
	if s.newer++; compareColumns(&s.last, c) != 0 {
		s.last, s.newer = *c, 0
	}
	expired := f.TTL != model.Forever && c.Timestamp < s.now-int64(f.TTL)*1000
	return s.newer < f.Versions && (!expired || s.newer < f.MinVersions)
}

// smallCells appends the live cells of a head that is not wide, or is missing.
func (t *table) smallCells(cells []model.Cell, value []byte, now int64) ([]model.Cell, error) {
	d, s := decoder{rest: value[min(1, len(value)):]}, sieve{now: now}
	for len(d.rest) > 0 {
		f := t.family(uint32(d.int()))
		if c := (model.Cell{Qualifier: d.bytes(), Timestamp: d.int(), Value: d.bytes()}); f != nil {
			if c.Family = f.Name; s.keeps(f, &c) {
				cells = append(cells, c)
			}
		}
	}
	return cells, d.err
}

func fitsHead(head []byte, cells []model.Cell) (size int, fits bool) {
	for i := range cells {
		size += sizeOf(&cells[i]) - len(cells[i].Family)
	}
	return size, size <= smallBytes && len(cells)*len(head) <= spreadBytes
}

// smallWrite stores cells in their head, or removes it if there are none.
func (t *table) smallWrite(head []byte, cells []model.Cell, size int) kv.Write {
	if len(cells) == 0 {
		return kv.Write{Key: head, Delete: true}
	}
	b := append(make([]byte, 0, size+1), small)
	for i := range cells {
		c := &cells[i]
		b = appendText(appendInt(appendText(appendInt(b, t.familyID(c.Family)), c.Qualifier), c.Timestamp), c.Value)
	}
	return kv.Write{Key: head, Value: b}
}

// wideCells visits the entries of a wide row in r, which starts at a column. The cell is nil unless it is alive.
func (a *access) wideCells(head []byte, h *header, r kv.Range, visit func(key, value []byte, c *model.Cell) bool) (err error) {
	s := sieve{now: a.now}
	var c model.Cell
	scanErr := a.shard.Scan(r, func(key, value []byte) bool {
		_, rest, _ := bytes.Cut(key[len(head):], []byte{0})
		d := decoder{rest: value}
		era := d.int()
		if len(rest) < 4+8 || d.err != nil {
			err = errMalformed
			return false
		}
		id := binary.BigEndian.Uint32(rest)
		c = model.Cell{Timestamp: int64(^binary.BigEndian.Uint64(rest[len(rest)-8:])), Value: d.rest}
		f := a.family(id)
		if f == nil || slices.ContainsFunc(h.marks, func(m mark) bool { return m.covers(id, era, c.Timestamp) }) {
			return visit(key, value, nil)
		}
		c.Family = f.Name
		if c.Qualifier, _ = kv.CutOrdered(columnOf(rest[4:])); !s.keeps(f, &c) {
			return visit(key, value, nil)
		}
		return visit(key, value, &c)
	})
	return cmp.Or(scanErr, err)
}

// heads visits the rows in r, and steps over the cells of wide ones. The visitor may keep neither key nor value.
func (a *access) heads(r kv.Range, visit func(head, value []byte) bool) error {
	for more := true; more; {
		more = false
		err := a.shard.Skim(r, func(key, value []byte) bool {
			if len(key) != len(kv.Boundary(key))+2 { // a cell whose head a restore has yet to write
				return true
			}
			going := visit(key, value)
			if more = going && isWide(value); more {
				r.Start = cellKeys(key).End
			}
			return going && !more
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// lookup returns nil if key has no value.
func (a *access) lookup(key []byte) (value []byte, err error) {
	err = a.shard.Scan(kv.Only(key), func(_, v []byte) bool { value = v; return false })
	return value, err
}
