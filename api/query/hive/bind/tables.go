package bind

import (
	"cmp"
	"maps"
	"slices"

	"github.com/p2pmr/p2pmr/api/query/expr"
	"github.com/p2pmr/p2pmr/api/query/hive/syntax"
	"github.com/p2pmr/p2pmr/api/query/plan"
	"github.com/p2pmr/p2pmr/api/query/source"
	"github.com/p2pmr/p2pmr/api/query/storage"
	"github.com/p2pmr/p2pmr/api/query/types"
)

// commonTables are those of one WITH. As in Hive, each may use any other, and is translated only if it is used.
type commonTables struct {
	byName map[string]*commonTable
	outer  *commonTables
}

type commonTable struct {
	*syntax.CommonTable
	shared *plan.Shared
	// busy means that it is being translated, so that its name means what it would without it.
	busy bool
}

func (s surroundings) with(tables []*syntax.CommonTable) surroundings {
	if tables != nil {
		s.common = &commonTables{map[string]*commonTable{}, s.common}
		for _, t := range tables {
			s.common.byName[t.Name.Text] = &commonTable{CommonTable: t}
		}
	}
	return s
}

// commonTable returns a use of one, or nil.
func (b *binder) commonTable(name syntax.TableName, around surroundings) plan.Node {
	for with := around.common; with != nil && name.Database == ""; with = with.outer {
		t := with.byName[name.Name]
		if t == nil || t.busy {
			continue
		}
		if t.shared == nil {
			t.busy = true
			node := b.query(t.Query, surroundings{database: around.database, common: with}, nil)
			t.shared, t.busy = &plan.Shared{In: b.renamed(node, t.Columns)}, false
		}
		return b.use(t.shared)
	}
	return nil
}

// renamed gives the first columns of a node other names.
func (b *binder) renamed(node plan.Node, names []syntax.Name) plan.Node {
	if names == nil {
		return node
	}
	like := slices.Clone(node.Columns())
	if len(names) > len(like) {
		names[len(like)].Failf("there are %d names for %d columns", len(names), len(like))
	}
	for i, name := range names {
		like[i].Name = name.Text
	}
	return b.converted(names[0].At, node, like)
}

func (b *binder) table(t *syntax.Table, around surroundings) relation {
	alias, database := cmp.Or(t.Alias, t.Name.Name), cmp.Or(t.Name.Database, around.database)
	var stored *Relation
	r := relation{node: b.commonTable(t.Name, around)}
	if r.node == nil {
		var err error
		stored, err = b.Relation(database, t.Name.Name)
		if t.Name.Check(err); stored.Table == nil {
			r.node = b.view(t.Name, stored)
		} else {
			r.node = b.scan(stored, t.Properties)
		}
	}
	r.columns = visible(alias, r.node.Columns())
	b.spend(t.Name.At, len(r.columns))
	scan, _ := r.node.(*plan.Scan)
	for i := range r.columns {
		r.columns[i].database, r.columns[i].virtual = database, scan != nil && scan.Fields[i] < 0
	}
	if scan == nil && (t.Properties != nil || t.Sample != nil) {
		t.Name.Failf("%s is not a stored table, so it takes no TABLESAMPLE or properties", t.Name)
	} else if t.Sample != nil {
		r.node = b.newBlock(around, r).sample(t.Sample, stored)
	}
	return r
}

func (b *binder) scan(stored *Relation, properties map[string]string) *plan.Scan {
	table := stored.Table
	if properties != nil {
		table = new(*table)
		table.Format.Options = maps.Collect(maps.All(table.Format.Options))
		maps.Copy(table.Format.Options, properties)
	}
	scan := &plan.Scan{Table: table, Parts: slices.Clone(stored.Parts)}
	add := func(field int, name string, t *types.Type) {
		scan.Out, scan.Fields = append(scan.Out, b.IDs.New(name, t)), append(scan.Fields, field)
	}
	for i, f := range slices.Concat(table.Columns, table.Partitions) {
		add(i, f.Name, f.Type)
	}
	add(storage.FileName, "input__file__name", types.Of(types.String))
	add(storage.FileOffset, "block__offset__inside__file", types.Of(types.BigInt))
	return scan
}

func (b *binder) view(name syntax.TableName, v *Relation) plan.Node {
	b.spend(name.At, len(v.View)/8)
	q, err := syntax.ParseQuery(&source.Text{Name: "view " + name.String(), Content: v.View})
	name.Check(err)
	node := b.query(q, surroundings{database: v.Database}, nil)
	if v.Columns == nil {
		return node
	}
	// A table under a * may have changed, so only names can tell. Those that come twice are taken in order.
	left := map[string][]plan.Column{}
	for _, c := range node.Columns() {
		left[c.Name] = append(left[c.Name], c)
	}
	var out, kept []plan.Column
	for i, f := range v.Columns {
		given := f.Name
		if v.Given != nil {
			given = v.Given[i]
		} else if now := node.Columns(); len(now) == len(v.Columns) {
			given = now[i].Name
		}
		if len(left[given]) == 0 {
			name.Failf("the query of the view %s no longer gives its column %s; define the view again", name, given)
		}
		kept, left[given] = append(kept, left[given][0]), left[given][1:]
		out = append(out, b.IDs.New(f.Name, kept[i].Type))
	}
	return project(node, out, plan.Refs(kept))
}

// sample takes a share of the rows for PERCENT and for bytes, where Hive takes one of the blocks.
func (k *block) sample(s *syntax.Sample, stored *Relation) plan.Node {
	share := s.Amount / 100
	switch s.Unit {
	case "rows":
		return limited(k.node, &syntax.Limit{Count: int64(s.Amount)})
	case "bucket":
		buckets := stored.Table.Buckets
		on := k.exprs(s.On, rules{clause: "TABLESAMPLE"})
		if on == nil && buckets.Count == 0 {
			s.Failf("the table has no buckets; say what to sample by with ON")
		} else if on == nil {
			for _, i := range buckets.By {
				on = append(on, k.columns[i].Ref())
			}
		}
		bucket := k.call(s.At, expr.Bucket, append([]*expr.Expr{integer(cmp.Or(buckets.Version, 2)), integer(s.Of)}, on...)...)
		k.filter(k.call(s.At, expr.Equal, bucket, integer(s.Bucket-1)))
		return k.node
	case "bytes":
		if k.Bytes == nil {
			s.Failf("a sample of so many bytes is not supported here; use PERCENT")
		}
		size, err := k.Bytes(stored)
		s.Check(err)
		share = s.Amount / float64(max(size, 1))
	}
	if share < 1 {
		seed := cast(s.At, text(k.setting("hive.sample.seednumber", "0")), types.Of(types.Int))
		k.filter(k.call(s.At, expr.Less, k.call(s.At, "rand", seed), expr.Lit(share, types.Of(types.Double))))
	}
	return k.node
}
