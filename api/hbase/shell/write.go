package shell

import (
	"context"
	"encoding/binary"
	"fmt"
	"math"

	"github.com/p2pmr/p2pmr/api/hbase/model"
	"github.com/p2pmr/p2pmr/api/hbase/records"
)

// takeCell reads 'TABLE', 'ROW', 'FAMILY:QUALIFIER'.
func (c *call) takeCell(op model.Op) (table string, row []byte, _ model.Change) {
	table, row = c.takeText(), []byte(c.takeText())
	v := c.take()
	column := model.ParseColumn(c.text(v))
	if column.WholeFamily && op == model.DeleteVersion {
		c.fail(v, "delete takes FAMILY:QUALIFIER; deleteall removes a family")
	}
	return table, row, model.Change{Op: op, Cell: model.Cell{Family: column.Family, Qualifier: column.Qualifier, Timestamp: model.Now}}
}

// takeTime reads the optional end of a write: a timestamp, and a hash.
func (c *call) takeTime(change *model.Change) {
	set := func(v value) { change.Timestamp = c.number(v, 0, math.MaxInt64) }
	if c.more() && !c.atHash() {
		set(c.take())
	}
	c.readLast(options{"TIMESTAMP": set, "ATTRIBUTES": ignore, "TTL": c.onlyOff("a TTL for one cell", "give its family one")})
}

func (c *call) write(ctx context.Context, table string, row []byte, change model.Change) (model.Outcome, error) {
	if err := c.done(); err != nil {
		return model.Outcome{}, err
	}
	outcomes, err := c.tables.Mutate(ctx, table, model.Mutation{Row: row, Changes: []model.Change{change}})
	if err != nil {
		return model.Outcome{}, err
	}
	return outcomes[0], nil
}

func (c *call) put(ctx context.Context) error {
	table, row, change := c.takeCell(model.Put)
	change.Value = []byte(c.takeText())
	c.takeTime(&change)
	_, err := c.write(ctx, table, row, change)
	return err
}

func (c *call) deleteVersion(ctx context.Context) error {
	table, row, change := c.takeCell(model.DeleteVersion)
	c.takeTime(&change)
	_, err := c.write(ctx, table, row, change)
	return err
}

func (c *call) deleteAll(ctx context.Context) error {
	table, byPrefix := c.takeText(), c.atHash()
	var key []byte
	if v := c.take(); byPrefix {
		if c.read(v, options{"ROWPREFIXFILTER": func(v value) { key = []byte(c.text(v)) }, "CACHE": ignore}); len(key) == 0 {
			c.fail(v, "ROWPREFIXFILTER needs a prefix; truncate removes all rows")
		}
	} else {
		key = []byte(c.text(v))
	}
	change := model.Change{Op: model.DeleteRow, Cell: model.Cell{Timestamp: model.Now}}
	if c.more() && !c.atHash() {
		if v := c.take(); v.data != nil && c.text(v) != "" {
			column := model.ParseColumn(c.text(v))
			if change.Op, change.Family, change.Qualifier = model.DeleteColumn, column.Family, column.Qualifier; column.WholeFamily {
				change.Op = model.DeleteFamily
			}
		}
	}
	if c.takeTime(&change); byPrefix && c.done() == nil {
		return c.changeAll(ctx, table, key, change)
	}
	_, err := c.write(ctx, table, key, change)
	return err
}

func (c *call) changeAll(ctx context.Context, table string, prefix []byte, change model.Change) error {
	const batchRows = 256
	var batch []model.Mutation
	for row, err := range c.tables.Scan(ctx, table, model.Scan{Prefix: prefix, Query: model.Query{Filter: records.KeysOnly}}) {
		if err != nil {
			return err
		}
		if batch = append(batch, model.Mutation{Row: row.Key, Changes: []model.Change{change}}); len(batch) == batchRows {
			if _, err := c.tables.Mutate(ctx, table, batch...); err != nil {
				return err
			}
			batch = nil
		}
	}
	if len(batch) == 0 {
		return nil
	}
	_, err := c.tables.Mutate(ctx, table, batch...)
	return err
}

func (c *call) increment(ctx context.Context) error {
	table, row, change := c.takeCell(model.Increment)
	if change.Amount = 1; c.more() && !c.atHash() {
		change.Amount = c.number(c.take(), math.MinInt64, math.MaxInt64)
	}
	c.readLast(options{"ATTRIBUTES": ignore})
	outcome, err := c.write(ctx, table, row, change)
	if err != nil {
		return err
	}
	return c.printCounter(outcome.Cells[0])
}

func (c *call) counter(ctx context.Context) error {
	table, row, cell := c.takeCell(model.Increment)
	if err := c.done(); err != nil {
		return err
	}
	rows, err := c.tables.Get(ctx, table, model.Query{Columns: []model.Column{{Family: cell.Family, Qualifier: cell.Qualifier}}}, row)
	if err != nil {
		return err
	} else if len(rows[0].Cells) == 0 {
		return c.say("No counter found at specified coordinates")
	}
	return c.printCounter(rows[0].Cells[0])
}

func (c *call) printCounter(cell model.Cell) error {
	if len(cell.Value) != 8 {
		return fmt.Errorf("a counter has 8 bytes, and this cell has %d; incr makes one, and put does not", len(cell.Value))
	}
	return c.say(fmt.Sprint("COUNTER VALUE = ", int64(binary.BigEndian.Uint64(cell.Value))))
}

func (c *call) appendTo(ctx context.Context) error {
	table, row, change := c.takeCell(model.Append)
	change.Value = []byte(c.takeText())
	c.readLast(options{"ATTRIBUTES": ignore})
	outcome, err := c.write(ctx, table, row, change)
	if err != nil {
		return err
	}
	return c.say("CURRENT VALUE = " + model.Printable(outcome.Cells[0].Value))
}
