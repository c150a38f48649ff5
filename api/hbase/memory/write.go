package memory

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"slices"

	"github.com/p2pmr/p2pmr/api/hbase/model"
)

func sameColumn(a, b model.Cell) bool {
	return a.Family == b.Family && bytes.Equal(a.Qualifier, b.Qualifier)
}

// age returns how many newer versions the cell at i has.
func age(cells []model.Cell, i int) (newer int) {
	for newer < i && sameColumn(cells[i-newer-1], cells[i]) {
		newer++
	}
	return newer
}

// live returns the cells that a schema keeps at a time, in a new slice.
func live(schema model.Schema, cells []model.Cell, now int64) (kept []model.Cell) {
	for i, c := range cells {
		f, err := schema.Family(c.Family)
		if err != nil {
			continue // it was removed
		}
		expired := f.TTL != model.Forever && c.Timestamp < now-int64(f.TTL)*1000
		if newer := age(cells, i); newer < f.Versions && (!expired || newer < f.MinVersions) {
			kept = append(kept, c)
		}
	}
	return kept
}

func (t *table) store(key string, cells []model.Cell) {
	if t.rows[key] = cells; len(cells) == 0 {
		delete(t.rows, key)
	}
}

func copyOf(c model.Cell) model.Cell {
	c.Qualifier, c.Value = bytes.Clone(c.Qualifier), bytes.Clone(c.Value)
	return c
}

// Mutate implements model.Tables.
func (m *Tables) Mutate(_ context.Context, name string, mutations ...model.Mutation) (outcomes []model.Outcome, err error) {
	err = m.withEnabled(name, func(t *table) error {
		for _, mutation := range mutations {
			if err := t.schema.CheckMutation(mutation); err != nil {
				return err
			}
		}
		for _, mutation := range mutations {
			outcome, err := t.mutate(mutation, m.now().UnixMilli())
			if err != nil {
				return err
			}
			outcomes = append(outcomes, outcome)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return outcomes, nil
}

func (t *table) mutate(m model.Mutation, now int64) (model.Outcome, error) {
	cells := live(t.schema, t.rows[string(m.Row)], now)
	if m.If != nil {
		c, found := newest(cells, model.Cell{Family: m.If.Family, Qualifier: m.If.Qualifier})
		if found == m.If.Absent || found && !bytes.Equal(c.Value, m.If.Value) {
			return model.Outcome{}, nil
		}
	}
	outcome := model.Outcome{Applied: true}
	for _, change := range m.Changes {
		switch change.Op {
		case model.Put:
			if change.Timestamp == model.Now {
				change.Timestamp = now
			}
			cells = put(cells, change.Cell)
		case model.Increment, model.Append:
			c, err := successor(cells, change, now)
			if err = cmp.Or(err, model.CheckSize(m.Row, c)); err != nil {
				return model.Outcome{}, err
			}
			cells, outcome.Cells = put(cells, c), append(outcome.Cells, copyOf(c))
		default:
			cells = remove(cells, change)
		}
		cells = live(t.schema, cells, now)
	}
	t.store(string(m.Row), cells)
	return outcome, nil
}

func newest(cells []model.Cell, column model.Cell) (model.Cell, bool) {
	for _, c := range cells {
		if sameColumn(c, column) {
			return c, true
		}
	}
	return model.Cell{}, false
}

func put(cells []model.Cell, c model.Cell) []model.Cell {
	cells = append(remove(cells, model.Change{Op: model.DeleteVersion, Cell: c}), copyOf(c))
	slices.SortFunc(cells, func(a, b model.Cell) int {
		return cmp.Or(cmp.Compare(a.Family, b.Family), bytes.Compare(a.Qualifier, b.Qualifier), cmp.Compare(b.Timestamp, a.Timestamp))
	})
	return cells
}

// successor returns the cell that an Increment or an Append writes. It is never older than the one it follows.
func successor(cells []model.Cell, change model.Change, now int64) (model.Cell, error) {
	old, found := newest(cells, change.Cell)
	c := change.Cell
	c.Timestamp = max(now, old.Timestamp)
	switch {
	case change.Op == model.Append:
		c.Value = slices.Concat(old.Value, change.Value)
	case !found:
		c.Value = binary.BigEndian.AppendUint64(nil, uint64(change.Amount))
	case len(old.Value) == 8:
		c.Value = binary.BigEndian.AppendUint64(nil, binary.BigEndian.Uint64(old.Value)+uint64(change.Amount))
	default:
		return c, model.Invalidf("a counter has 8 bytes, and this cell has %d", len(old.Value))
	}
	return c, nil
}

func remove(cells []model.Cell, change model.Change) []model.Cell {
	if change.Op == model.DeleteVersion && change.Timestamp == model.Now {
		c, _ := newest(cells, change.Cell) // if there is none, nothing matches below
		change.Timestamp = c.Timestamp
	}
	return slices.DeleteFunc(cells, func(c model.Cell) bool {
		switch change.Op {
		case model.DeleteVersion:
			return sameColumn(c, change.Cell) && c.Timestamp == change.Timestamp
		case model.DeleteColumn:
			return sameColumn(c, change.Cell) && c.Timestamp <= change.Timestamp
		case model.DeleteFamily:
			return c.Family == change.Family && c.Timestamp <= change.Timestamp
		}
		return c.Timestamp <= change.Timestamp
	})
}
