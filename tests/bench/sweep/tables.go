package main

import (
	"context"
	"fmt"
	"slices"

	"github.com/p2pmr/p2pmr/api/hbase/model"
	"github.com/p2pmr/p2pmr/api/thriftrpc"
)

const (
	batchRows = 1000
	// filled is a setup that leaves $N rows in the table $T, each with its key as the value of f:v.
	filled = `p2pmr table -e "create '$T', 'f'"; p2pmr job submit importtsv -D importtsv.columns=HBASE_ROW_KEY,f:v -i $IN -o hbase://$T;`
	mapped = ` (k STRING, v STRING) STORED BY 'org.apache.hadoop.hive.hbase.HBaseStorageHandler' WITH SERDEPROPERTIES ('hbase.columns.mapping' = ':key,f:v')`
	// shellValues picks the values from what the table shell prints.
	shellValues = `grep -oP 'value=\K.*'`
)

func tableWork() []workload {
	const create, values = `p2pmr table -e "create '$U', 'f'";`, `p2pmr table -e "scan '$U'" | ` + shellValues
	const cells = `p2pmr table -e "create '$T', 'f'"; each '"r\tf:" i "=" i' > in; share; p2pmr job submit cat -i $IN -o hbase://$T`
	rows := lines("i, i")
	return []workload{
		{"load rows", 2000, rows + queries(`CREATE TEMPORARY EXTERNAL TABLE t (k STRING, v STRING) ROW FORMAT DELIMITED FIELDS TERMINATED BY '\t' LOCATION '$IN';
CREATE TABLE \${U}`+mapped+` TBLPROPERTIES ('hbase.table.name' = '\${U}');
INSERT INTO \${U} SELECT * FROM t;`), `seq $N`, []way{
			{"Go", putByGo(batchRows), values},
			{"Thrift", putByThrift(batchRows), values},
			sh("importtsv", create+`p2pmr job submit importtsv -D importtsv.columns=HBASE_ROW_KEY,f:v -i $IN -o hbase://$U`, values),
			sh("SQL", `p2pmr sql --hivevar U=$U -f q.sql`, values),
			sh("Pig", create+`p2pmr pig -e "t = LOAD '$IN'; STORE t INTO 'hbase://$U' USING HBaseStorage('f:v');"`, values),
		}},
		{"put rows in turn", 50, "", `seq $N`, []way{
			{"Go", putByGo(1), values},
			{"Thrift", putByThrift(1), values},
			sh("table shell", create+`seq $N | sed "s/.*/put '$U', '&', 'f:v', '&'/" | p2pmr table`, values),
		}},
		{"scan rows", 5000, rows + filled + queries(`CREATE EXTERNAL TABLE \${U}`+mapped+` TBLPROPERTIES ('hbase.table.name' = '$T');
SELECT v FROM \${U};`), `seq $N`, append(scans(),
			sql()[1], sql()[2],
			sh("export", `p2pmr job submit export -i hbase://$T -o $OUT`, parts+` | sed 's/.*=//'`),
			sh("Pig", `p2pmr pig -e "t = LOAD 'hbase://$T' USING HBaseStorage('f:v'); STORE t INTO '$OUT';"`, parts),
		)},
		{"cells of one row", 2000, cells, `seq $N`, scans()},
		{"many regions", 3, `p2pmr table -e "create '$T', 'f', SPLITS => [$(seq -s , -f "'%.0f'" $N)]"`, `echo $((N + 1))`, []way{
			sh("table shell", `p2pmr table -e "scan '$T'; list_regions '$T'"`, `awk '/ rows/ { print $1 }'`),
			request("dashboard", "GET", "/tables/$T", `grep -o 'id="region-' | wc -l`),
		}},
	}
}

func scans() []way {
	return []way{{"Go", scanByGo, ""}, {"Thrift", scanByThrift, ""}, sh("table shell", `p2pmr table -e "scan '$T'"`, shellValues)}
}

// inBatches makes the table $U, and calls put for the keys 1 to $N.
func inBatches[Row any](ctx context.Context, t *trial, batch int, row func(key string) Row, put func([]Row) error) error {
	rows := make([]Row, t.n)
	for i := range rows {
		rows[i] = row(fmt.Sprint(i + 1))
	}
	err := t.client.Tables().Create(ctx, model.Schema{Name: t.own, Families: []model.Family{{Name: "f"}}}, nil)
	for some := range slices.Chunk(rows, batch) {
		if err == nil {
			err = put(some)
		}
	}
	return err
}

func putByGo(batch int) func(context.Context, *trial) error {
	row := func(key string) model.Mutation {
		cell := model.Cell{Family: "f", Qualifier: []byte("v"), Timestamp: model.Now, Value: []byte(key)}
		return model.Mutation{Row: cell.Value, Changes: []model.Change{{Cell: cell}}}
	}
	return func(ctx context.Context, t *trial) error {
		return inBatches(ctx, t, batch, row, func(rows []model.Mutation) error {
			_, err := t.client.Tables().Mutate(ctx, t.own, rows...)
			return err
		})
	}
}

func putByThrift(batch int) func(context.Context, *trial) error {
	row := func(key string) fields { return fields{1: key, 2: []fields{{2: "f:v", 3: key}}} }
	return func(ctx context.Context, t *trial) error {
		return withThrift(ctx, t.cluster.Info(2).HBase, func(c *thrift) {
			c.err = inBatches(ctx, t, batch, row, func(rows []fields) error {
				c.call(ctx, "mutateRows", fields{1: t.own, 2: rows})
				return c.err
			})
		})
	}
}

func scanByGo(ctx context.Context, t *trial) error {
	for row, err := range t.client.Tables().Scan(ctx, t.shared, model.Scan{}) {
		if err != nil {
			return err
		}
		for _, cell := range row.Cells {
			t.println(string(cell.Value))
		}
	}
	return nil
}

func scanByThrift(ctx context.Context, t *trial) error {
	return withThrift(ctx, t.cluster.Info(2).HBase, func(c *thrift) {
		scanner := c.call(ctx, "scannerOpen", fields{1: t.shared})[0]
		for more := true; more; {
			rows := thriftrpc.Field[[]any](c.call(ctx, "scannerGetList", fields{1: scanner, 2: int32(batchRows)}), 0)
			for _, row := range rows {
				for _, cell := range thriftrpc.Field[[]thriftrpc.Entry](row.(fields), 2) {
					t.println(cell.Value.(fields).Text(1))
				}
			}
			more = len(rows) > 0
		}
		c.call(ctx, "scannerClose", fields{1: scanner})
	})
}
