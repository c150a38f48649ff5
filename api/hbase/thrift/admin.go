package thrift

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/p2pmr/p2pmr/api/hbase/model"
	"github.com/p2pmr/p2pmr/api/thriftrpc"
)

// defaultVersions is the protocol's, which is not the shell's.
const defaultVersions = 3

func (s *Server) tableNames(ctx context.Context, _ fields) (any, error) {
	schemas, err := s.tables.List(ctx)
	names := make([]string, len(schemas))
	for i, schema := range schemas {
		names[i] = schema.Name
	}
	return names, err
}

func (s *Server) isEnabled(ctx context.Context, args fields) (any, error) {
	schema, err := s.tables.Describe(ctx, args.Text(1))
	return !schema.Disabled, err
}

func (s *Server) create(ctx context.Context, args fields) (any, error) {
	schema := model.Schema{Name: args.Text(1)}
	for _, descriptor := range each[fields](args, 2) {
		family, err := familyOf(descriptor)
		if err != nil {
			return nil, err
		}
		schema.Families = append(schema.Families, family)
	}
	return nil, s.tables.Create(ctx, schema, nil)
}

// familyOf reads a ColumnDescriptor.
func familyOf(d fields) (model.Family, error) {
	family := model.Family{Name: strings.TrimSuffix(d.Text(1), ":"), Versions: defaultVersions, TTL: model.Forever, Other: map[string]string{
		"COMPRESSION": strings.ToUpper(cmp.Or(d.Text(3), "NONE")),
		"IN_MEMORY":   strconv.FormatBool(thriftrpc.Field[bool](d, 4)),
		"BLOOMFILTER": strings.ToUpper(cmp.Or(d.Text(5), "NONE")),
		"BLOCKCACHE":  strconv.FormatBool(thriftrpc.Field[bool](d, 8)),
	}}
	if versions, ok := d[2].(int32); ok {
		family.Versions = int(versions)
	}
	if ttl := thriftrpc.Field[int32](d, 9); ttl > 0 { // clients send -1 for none
		family.TTL = int(ttl)
	}
	if family.Versions < 1 {
		return family, model.Invalidf("the family %.100q would keep %d versions; give at least 1", family.Name, family.Versions)
	}
	return family, nil
}

func (s *Server) families(ctx context.Context, args fields) (any, error) {
	schema, err := s.tables.Describe(ctx, args.Text(1))
	descriptors := map[string]fields{}
	for _, f := range schema.Families {
		descriptors[f.Name+":"] = fields{
			1: f.Name + ":", 2: int32(f.Versions), 3: cmp.Or(f.Other["COMPRESSION"], "NONE"), 4: strings.EqualFold(f.Other["IN_MEMORY"], "true"),
			5: cmp.Or(f.Other["BLOOMFILTER"], "ROW"), 6: int32(0), 7: int32(0), 8: !strings.EqualFold(f.Other["BLOCKCACHE"], "false"), 9: int32(f.TTL),
		}
	}
	return descriptors, err
}

func (s *Server) drop(ctx context.Context, args fields) (any, error) {
	return nil, s.tables.Drop(ctx, args.Text(1))
}

func (s *Server) setDisabled(disabled bool) handler {
	return func(ctx context.Context, args fields) (any, error) {
		return nil, s.tables.Alter(ctx, args.Text(1), func(schema *model.Schema) error {
			switch {
			case schema.Disabled != disabled:
				schema.Disabled = disabled
				return nil
			case disabled:
				return fmt.Errorf("%s: %w already", schema.Name, model.ErrDisabled)
			}
			return fmt.Errorf("%s: %w already", schema.Name, model.ErrEnabled)
		})
	}
}

// compact takes the name of a region for that of its table.
func (s *Server) compact(ctx context.Context, args fields) (any, error) {
	table, _, _ := strings.Cut(args.Text(1), ",")
	return nil, s.tables.Compact(ctx, table)
}

// regions names each one's leader as its server. No client can reach that directly, so its port is 0.
func (s *Server) regions(ctx context.Context, args fields) (any, error) {
	regions, err := s.tables.Regions(ctx, args.Text(1))
	infos := make([]fields, len(regions))
	for i, r := range regions {
		infos[i] = fields{
			1: thriftrpc.Binary(r.Start), 2: thriftrpc.Binary(r.End), 3: int64(r.Shard),
			4: thriftrpc.Binary(fmt.Sprintf("%s,%s,%d", args.Text(1), r.Start, r.Shard)), 5: int8(1), 6: r.Leader, 7: int32(0),
		}
	}
	return infos, err
}
