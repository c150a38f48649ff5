package main

import (
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/jedib0t/go-pretty/v6/table"
	"github.com/jedib0t/go-pretty/v6/text"

	"github.com/p2pmr/p2pmr/api/query/hive"
	lines "github.com/p2pmr/p2pmr/api/query/storage/text"
	"github.com/p2pmr/p2pmr/api/query/types"
	"github.com/p2pmr/p2pmr/api/query/vec"
)

// tableRows is the most rows of one table on a terminal. More start another, so that none waits for all.
const tableRows = 1000

// rowPrinter writes the results of statements.
type rowPrinter struct {
	header, json bool

	out     io.Writer
	began   time.Time
	columns []types.Field // nil if the statement has no result
	text    []byte
	held    []table.Row
	count   int64
}

func (p *rowPrinter) results(session *hive.Session, line *statusLine) hive.Results {
	p.out, p.began, p.columns, p.held, p.count = line.above(guarded(stdout{}, os.Stdout)), time.Now(), nil, nil, 0
	drawn := isTerminal(os.Stdout) && !p.json
	return hive.Results{
		Columns: func(columns []types.Field) error {
			p.columns = columns
			if asked, _ := session.Get("hive.cli.print.header"); drawn || p.json || !p.header && !strings.EqualFold(asked, "true") {
				return nil
			}
			names := make([]string, len(columns))
			for i, c := range columns {
				names[i] = c.Name
			}
			_, err := fmt.Fprintln(p.out, strings.Join(names, "\t"))
			return err
		},
		Rows: func(b *vec.Batch) error {
			if p.count += int64(b.Rows); drawn {
				return p.hold(b)
			}
			return p.write(b)
		},
		Done: func(report hive.Report) (err error) {
			if line.clear(); drawn && p.columns != nil && (len(p.held) > 0 || p.count == 0) {
				err = p.draw()
			}
			for _, warning := range report.Warnings {
				fmt.Fprintln(line.notes(), "warning:", warning)
			}
			if drawn {
				p.sumUp(line.notes())
			}
			p.began, p.columns, p.count = time.Now(), nil, 0
			return err
		},
	}
}

func (p *rowPrinter) sumUp(notes io.Writer) {
	what := "done"
	if p.columns != nil {
		what = counted(p.count, "row")
	}
	fmt.Fprintf(notes, "%s in %s\n", what, time.Since(p.began).Round(time.Millisecond))
}

func (p *rowPrinter) write(b *vec.Batch) error {
	p.text = p.text[:0]
	encode := lines.JSONEncoder(lines.Config{Columns: p.columns})
	for row := range b.Rows {
		if p.json {
			var err error
			if p.text, err = encode(p.text, b, row); err != nil {
				return err
			}
		} else {
			p.text = hive.AppendRow(p.text, b, row)
		}
		p.text = append(p.text, '\n')
	}
	_, err := p.out.Write(p.text)
	return err
}

func (p *rowPrinter) hold(b *vec.Batch) error {
	for row := range b.Rows {
		cells := make(table.Row, len(b.Columns))
		for i, value := range b.Row(row) {
			cells[i] = string(types.AppendText(nil, value, b.Columns[i].Type))
		}
		if p.held = append(p.held, cells); len(p.held) == tableRows {
			if err := p.draw(); err != nil {
				return err
			}
		}
	}
	return nil
}

// draw prints the rows that are held.
func (p *rowPrinter) draw() error {
	drawing, names, configs := table.NewWriter(), table.Row{}, []table.ColumnConfig{}
	for i, c := range p.columns {
		names = append(names, oneLine(c.Name))
		configs = append(configs, table.ColumnConfig{Number: i + 1, Align: text.AlignLeft, Transformer: func(cell any) string { return oneLine(cell.(string)) }})
		if c.Type.Kind.Number() {
			configs[i].Align = text.AlignRight
		}
	}
	drawing.Style().Format.Header = text.FormatDefault
	drawing.SetColumnConfigs(configs)
	drawing.AppendHeader(names)
	drawing.AppendRows(p.held)
	p.held = p.held[:0]
	_, err := fmt.Fprintln(p.out, drawing.Render())
	return err
}
