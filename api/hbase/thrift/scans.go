package thrift

import (
	"cmp"
	"context"
	"fmt"
	"math"

	"github.com/p2pmr/p2pmr/api/hbase/filter"
	"github.com/p2pmr/p2pmr/api/hbase/model"
	"github.com/p2pmr/p2pmr/api/thriftrpc"
)

// maxScan bounds, in bytes, the keys, columns and filter that a scanner keeps.
const maxScan = 1 << 20

func (l layout) scan(f fields) (model.Scan, error) {
	query, err := l.query(f)
	return model.Scan{Query: query, Start: bytesOf(f, l.start), Stop: bytesOf(f, l.stop), Prefix: bytesOf(f, l.prefix)}, err
}

func (s *Server) open(l layout) handler {
	return func(ctx context.Context, args fields) (any, error) {
		scan, err := l.scan(args)
		if err != nil {
			return nil, err
		}
		return s.start(ctx, args.Text(1), scan, &scanner{})
	}
}

func (s *Server) openWithScan(ctx context.Context, args fields) (any, error) {
	f := args.Struct(2)
	delete(f, 0) // as from a call's arguments
	scan, err := layout{start: 1, stop: 2, timestamp: 3, columns: 4}.scan(f)
	if err != nil {
		return nil, err
	}
	scan.Filter, scan.Reversed = f.Text(6), thriftrpc.Field[bool](f, 9)
	return s.start(ctx, args.Text(1), scan, &scanner{batch: int(thriftrpc.Field[int32](f, 7)), sorted: thriftrpc.Field[bool](f, 8)})
}

// start gives no ID to a scan that cannot work.
func (s *Server) start(ctx context.Context, table string, scan model.Scan, sc *scanner) (int32, error) {
	size := len(scan.Start) + len(scan.Stop) + len(scan.Prefix) + len(scan.Filter)
	for _, c := range scan.Columns {
		size += cellOverhead + len(c.Family) + len(c.Qualifier)
	}
	if size > maxScan {
		return 0, model.Invalidf("the scan's keys, columns and filter are over the limit of %d bytes", maxScan)
	}
	parsed, err := filter.Parse(scan.Filter)
	if err != nil {
		return 0, err
	}
	schema, err := s.tables.Describe(ctx, table)
	if err != nil {
		return 0, err
	} else if schema.Disabled {
		return 0, fmt.Errorf("%s: %w", schema.Name, model.ErrDisabled)
	} else if err := schema.CheckQuery(scan.Query); err != nil {
		return 0, err
	}
	sc.server, sc.table, sc.scan, sc.opener, sc.rows = s, schema.Name, scan, ctx.Done(), cmp.Or(parsed.Rows(), math.MaxInt64)
	return s.scanners.add(sc)
}

func (s *Server) scannerGet(ctx context.Context, args fields) (any, error) {
	id := thriftrpc.Field[int32](args, 1)
	most, given := args[2].(int32)
	if !given {
		most = 1
	} else if most < 0 {
		return nil, model.Invalidf("%d rows were asked for", most)
	}
	sc := s.scanners.find(id)
	if sc == nil {
		return nil, s.scanners.unknown(id)
	}
	return sc.take(ctx, int(most))
}

func (s *Server) scannerClose(_ context.Context, args fields) (any, error) {
	if id := thriftrpc.Field[int32](args, 1); !s.scanners.close(id) {
		return nil, s.scanners.unknown(id)
	}
	return nil, nil
}
