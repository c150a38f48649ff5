package shell

import (
	"context"
	"fmt"
	"math"

	"github.com/p2pmr/p2pmr/api/hbase/model"
	"github.com/p2pmr/p2pmr/api/hbase/records"
)

// readTuning only tunes HBase's reads. Every read here is linearizable.
const readTuning = "ALLOW_PARTIAL_RESULTS ATTRIBUTES BATCH CACHE CACHE_BLOCKS CONSISTENCY ISOLATION_LEVEL MAX_RESULT_SIZE READ_TYPE"

// reading is what get, scan or count is asked for.
type reading struct {
	*call
	model.Scan
	// formats are by FAMILY:QUALIFIER, and format is for the rest.
	formats   map[string]format
	format    format
	maxLength int
}

func (c *call) newReading() *reading {
	return &reading{call: c, formats: map[string]format{}, format: formats()["toStringBinary"], maxLength: math.MaxInt32}
}

func (r *reading) addColumns(v value) {
	for _, item := range r.items(v) {
		name, f := r.cutFormat(item)
		if r.Columns = append(r.Columns, model.ParseColumn(name)); f.spell != nil {
			r.formats[name] = f
		}
	}
}

func (r *reading) rowOptions() options {
	return options{
		"VERSIONS": func(v value) { r.Versions = int(r.number(v, 1, math.MaxInt32)) },
		"FILTER":   func(v value) { r.Filter = r.text(v) },
		"TIMESTAMP": func(v value) {
			at := r.number(v, 0, math.MaxInt64-1)
			r.Times = &[2]int64{at, at + 1}
		},
		"TIMERANGE": func(v value) {
			if ends := r.items(v); len(ends) == 2 {
				r.Times = &[2]int64{r.number(ends[0], 0, math.MaxInt64), r.number(ends[1], 0, math.MaxInt64)}
			} else {
				r.fail(v, "TIMERANGE is [FROM, TO]")
			}
		},
		"FORMATTER": func(v value) { r.format = r.findFormat(v, r.text(v)) },
		"MAXLENGTH": func(v value) {
			if n := r.number(v, -1, math.MaxInt32); n >= 0 {
				r.maxLength = int(n)
			}
		},
	}.with("COLUMN COLUMNS", r.addColumns).with(readTuning, ignore)
}

func (r *reading) scanOptions() options {
	key := func(to *[]byte) func(value) { return func(v value) { *to = []byte(r.text(v)) } }
	return r.rowOptions().
		with("STARTROW", key(&r.Start)).with("STOPROW ENDROW", key(&r.Stop)).with("ROWPREFIXFILTER", key(&r.Prefix)).
		with("REVERSED", func(v value) { r.Reversed = r.flag(v) }).
		with("LIMIT", func(v value) { r.Limit = max(0, r.number(v, -1, math.MaxInt64)) }).
		with("RAW", r.onlyOff("RAW", "a delete removes its cells at once, and leaves no tombstone to show"))
}

func (c *call) get(ctx context.Context) error {
	table, key, r := c.takeText(), []byte(c.takeText()), c.newReading()
	for c.more() {
		if _, isHash := c.data(c.args[0]).(hash); isHash {
			c.read(c.take(), r.rowOptions())
		} else {
			r.addColumns(c.take())
		}
	}
	if err := c.done(); err != nil {
		return err
	}
	rows, err := c.tables.Get(ctx, table, r.Query, key)
	if err != nil {
		return err
	} else if err := c.columns("COLUMN", "CELL"); err != nil {
		return err
	}
	for _, cell := range rows[0].Cells {
		column, content, err := r.spell(cell)
		if err != nil {
			return err
		} else if err := c.columns(" "+column, content); err != nil {
			return err
		}
	}
	return c.say(fmt.Sprint(min(1, len(rows[0].Cells)), " row(s)"))
}

// each calls use for the rows of a scan as they come, with their numbers, and returns how many there were.
func (r *reading) each(ctx context.Context, table string, use func(row model.Row, n int64) error) (n int64, _ error) {
	if err := r.done(); err != nil {
		return 0, err
	}
	for row, err := range r.tables.Scan(ctx, table, r.Scan) {
		if n++; err == nil {
			err = use(row, n)
		}
		if err != nil {
			return 0, err
		}
	}
	return n, nil
}

func (c *call) scan(ctx context.Context) error {
	table, r := c.takeText(), c.newReading()
	c.readLast(r.scanOptions())
	// The heading waits for the first answer, so that a scan that is refused prints nothing.
	heading := func() { _ = c.columns("ROW", "COLUMN+CELL") } // the next write tells
	n, err := r.each(ctx, table, func(row model.Row, n int64) error {
		if n == 1 {
			heading()
		}
		return r.printRow(row)
	})
	if err != nil {
		return err
	} else if n == 0 {
		heading()
	}
	return c.say(fmt.Sprint(n, " row(s)"))
}

func (r *reading) printRow(row model.Row) error {
	key := " " + model.Printable(row.Key)
	if r.format.name == "toString" {
		key = " " + string(row.Key)
	}
	for _, cell := range row.Cells {
		column, content, err := r.spell(cell)
		if err != nil {
			return fmt.Errorf("in row%s, %w", key, err)
		} else if err := r.columns(key, "column="+column+", "+content); err != nil {
			return err
		}
	}
	if r.Width > 0 { // someone is watching
		return r.out.Flush()
	}
	return nil
}

func (c *call) count(ctx context.Context) error {
	table, r, interval := c.takeText(), c.newReading(), int64(1000)
	setInterval := func(v value) { interval = c.number(v, 1, math.MaxInt64) }
	if c.more() && !c.atHash() {
		setInterval(c.take())
	}
	if c.readLast(r.scanOptions().with("INTERVAL", setInterval)); r.Filter == "" {
		r.Filter = records.KeysOnly
	}
	n, err := r.each(ctx, table, func(row model.Row, n int64) error {
		if n%interval != 0 {
			return nil
		}
		c.printf("Current count: %d, row: %s\n", n, model.Printable(row.Key))
		return c.out.Flush()
	})
	if err != nil {
		return err
	}
	return c.say(fmt.Sprint(n, " row(s)"))
}
