package translate

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/p2pmr/p2pmr/api/hbase/model"
	"github.com/p2pmr/p2pmr/api/query/expr"
	"github.com/p2pmr/p2pmr/api/query/pig/datum"
	"github.com/p2pmr/p2pmr/api/query/pig/library"
	"github.com/p2pmr/p2pmr/api/query/pig/stores"
	"github.com/p2pmr/p2pmr/api/query/pig/syntax"
	"github.com/p2pmr/p2pmr/api/query/plan"
	"github.com/p2pmr/p2pmr/api/query/source"
	"github.com/p2pmr/p2pmr/api/query/storage"
	"github.com/p2pmr/p2pmr/api/query/types"
	"github.com/p2pmr/p2pmr/blocks/fsys"
)

func (b *builder) storage(defines map[string]*syntax.Define, using *syntax.Func) (*stores.Storage, []string) {
	name, args := "PigStorage", []string(nil)
	if using != nil {
		name, args = using.Text, using.Args
		if d := defines[name]; d != nil && d.Func != nil {
			name, args = d.Func.Text, slices.Concat(d.Func.Args, args)
		}
		if own := b.Resolver.Storage(name); own != nil {
			return own, args
		}
	}
	found, err := stores.Find(name)
	if err != nil {
		using.Failf("%w", err)
	}
	return found, args
}

// location returns the string of a LOAD or STORE, with hbase:// before it if its function is for tables.
func (b *builder) location(at source.Pos, defines map[string]*syntax.Define, using *syntax.Func, text string) string {
	if found, _ := b.storage(defines, using); found.Tables {
		name, err := model.TableName(strings.TrimPrefix(text, fsys.TablePrefix))
		at.Check(err)
		return fsys.TablePrefix + name
	} else if fsys.IsTable(text) {
		at.Failf("%s is a table; add USING HBaseStorage('FAMILY:QUALIFIER ...')", text)
	}
	return text
}

func (b *builder) loader(at source.Pos, defines map[string]*syntax.Define, using *syntax.Func, request stores.Request) *stores.Source {
	found, args := b.storage(defines, using)
	if request.Args, request.Files = args, b.Files; found.Load == nil {
		at.Failf("%s cannot load", using.Text)
	}
	from, err := found.Load(b.ctx, request)
	if err != nil { // a fault in a schema has a place, but not in the script
		at.Failf("%w", err)
	}
	return from
}

// storer returns the columns that a store function makes of some rows.
func (b *builder) storer(at source.Pos, defines map[string]*syntax.Define, using *syntax.Func, in *rows) (plan.Node, *stores.Target) {
	found, args := b.storage(defines, using)
	if found.Store == nil {
		at.Failf("%s cannot store", using.Text)
	}
	to, err := found.Store(args, in.tuple())
	at.Check(err)
	return b.project(in.node, to.Columns), to
}

func (b *builder) load(r *Relation) *rows {
	if r.source == nil {
		var err error
		r.paths, err = b.Scope.Paths(b.ctx, b.location(r.op.Pos, r.defines, r.op.Using, r.op.Text))
		r.op.Check(err)
		r.source = b.loader(r.op.Pos, r.defines, r.op.Using, stores.Request{Schema: r.op.Schema, Paths: r.paths})
	}
	scan := &plan.Scan{Table: &storage.Table{Name: cmp.Or(r.Alias, "load"), Columns: r.source.Columns, Format: r.source.Format}}
	n := len(r.source.Columns)
	scan.Out = append(b.columns(r.source.Columns), b.IDs.New("file", datum.Chararray), b.IDs.New("offset", datum.Long))
	for i := range n {
		scan.Fields = append(scan.Fields, i)
	}
	scan.Fields = append(scan.Fields, storage.FileName, storage.FileOffset)
	for _, path := range r.paths {
		scan.Parts = append(scan.Parts, storage.Part{Path: path})
		b.Plan.Paths = append(b.Plan.Paths, syntax.Name{Pos: r.op.Pos, Text: path})
	}
	refs := plan.Refs(scan.Out)
	made := &rows{scan, recordOf(r.source.Row(refs[:n], refs[n:]))}
	if b.sample > 0 {
		made.node = &plan.Limit{Unary: over(scan), Count: b.sample}
	}
	b.settle(made)
	return made
}

func (b *builder) shown(in *rows) plan.Node {
	return b.project(in.node, []*expr.Expr{library.Text(in.tuple())})
}

func (b *builder) store(in *rows, out Output, folder string) plan.Node {
	node, to := b.storer(out.Store.Pos, out.defines, out.Store.Using, in)
	if table, ok := strings.CutPrefix(b.location(out.Store.Pos, out.defines, out.Store.Using, out.Store.Path.Text), fsys.TablePrefix); ok {
		folder = fsys.TableFolder + table + "/" + folder
	}
	write := &plan.Write{Unary: over(node), Folder: folder, Name: "part-m-%05d", Table: &storage.Table{Name: out.Alias, Format: to.For(out.Path)}}
	columns := node.Columns()
	if to.Keyed {
		columns, write.Table.Partitions, write.MaxPartitions = columns[:len(columns)-1], []types.Field{{Name: stores.Key, Type: datum.Chararray}}, stores.MaxKeys
	}
	for i, c := range columns {
		field := types.Field{Name: "c" + strconv.Itoa(i), Type: c.Type}
		if to.Names != nil {
			field.Name = to.Names[i]
		}
		write.Table.Columns = append(write.Table.Columns, field)
	}
	for n := range plan.All(node) {
		switch n := n.(type) {
		case *plan.Aggregate, *plan.Sort, *plan.Limit, *plan.Window:
			write.Name = "part-r-%05d"
		case *plan.Join:
			if !n.Broadcast {
				write.Name = "part-r-%05d"
			}
		}
	}
	b.Writes, b.Targets = append(b.Writes, write), append(b.Targets, to)
	return write
}
