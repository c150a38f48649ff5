package storage_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/p2pmr/p2pmr/api/query/storage"
	"github.com/p2pmr/p2pmr/api/query/types"
	"github.com/p2pmr/p2pmr/api/query/vec"
	"github.com/p2pmr/p2pmr/blocks/format"
	"github.com/p2pmr/p2pmr/blocks/fsys"
)

func sieve(column int, pure bool, pass func(types.Value) bool) storage.Sieve {
	return storage.Sieve{Columns: []int{column}, Pure: pure, Keep: func(b *vec.Batch) (kept []int32, _ error) {
		for i := range b.Rows {
			if pass(b.Columns[column].Value(i)) {
				kept = append(kept, int32(i))
			}
		}
		return kept, nil
	}}
}

func TestWrittenRowsReadBackAndSieve(t *testing.T) {
	t.Parallel()
	with := func(table *storage.Table, sequence bool, codec string) *storage.Table {
		table.Format.Sequence, table.Format.Compress = sequence, codec
		return table
	}
	tables := []*storage.Table{
		tableOf(nestedColumns, storage.Delimited, "skip.header.line.count", "3"),
		tableOf(nestedColumns, storage.Delimited, "field.delim", ",", "collection.delim", "|", "escape.delim", `\`),
		tableOf(flatColumns, storage.Delimited, "field.delim", "~~", "skip.footer.line.count", "2", "serialization.encoding", "ISO-8859-1"),
		with(tableOf(flatColumns, storage.Delimited, "skip.header.line.count", "1"), false, "gzip"),
		with(tableOf(nestedColumns, storage.Delimited), true, ""),
		with(tableOf(nestedColumns, storage.JSON), true, "snappy"),
		tableOf(strings.Replace(flatColumns, "s:string,v:varchar(5),", "", 1), storage.CSV),
		tableOf(flatColumns, storage.Parquet),
	}
	for _, codec := range []string{"none", "gzip", "zstd", "lz4"} {
		tables = append(tables, with(tableOf(nestedColumns, storage.Parquet), false, codec))
	}
	for seed, table := range tables {
		t.Run(fmt.Sprint(seed, table.Format.Serde), func(t *testing.T) {
			t.Parallel()
			r := rand.New(rand.NewPCG(uint64(seed), 1))
			file, rows := randomFile(t, r, table, 2500)
			sameRows(t, must(readAll(everything(table), file, 1+len(file)/(1+r.IntN(9)))), rows)
			for range 4 {
				request, want := everything(table), slices.Clone(rows)
				for _, c := range []int{0, r.IntN(10), r.IntN(10)} {
					least := rows[r.IntN(len(rows))][c]
					pass := func(v types.Value) bool { return types.Compare(v, least) >= 0 }
					if request.Sieves = append(request.Sieves, sieve(c, r.IntN(4) > 0, pass)); least != nil {
						request.Bounds = append(request.Bounds, storage.Bound{Column: c, Least: least})
					}
					want = slices.DeleteFunc(want, func(row []types.Value) bool { return !pass(row[c]) })
				}
				sameRows(t, must(readAll(request, file, len(file))), want)
			}
		})
	}
}

func TestTextRules(t *testing.T) {
	t.Parallel()
	commas := func(columns string, options ...string) *storage.Table {
		return tableOf(columns, storage.Delimited, append(options, "field.delim", ",")...)
	}
	for _, c := range []struct {
		table      *storage.Table
		file, want string
		bad        int64
	}{
		{commas("a:int,b:string"), "\ufeff7.9,x,extra\r\n 5,\r\n,\\N\r\n3000000000", "7;x; NULL;; NULL;NULL; NULL;NULL;", 2},
		{commas("a:int,b:string", "serialization.last.column.takes.rest", "true"), "1,x,y\n2\n", "1;x,y; 2;NULL;", 0},
		{commas("a:decimal(4,2),b:double"), "1.005,-0.0\n100,1e3\n-.5,x\n", "1.01;-0.0; NULL;1000.0; -0.50;NULL;", 2},
		{commas("t:timestamp", "timestamp.formats", "dd/MM/yyyy,millis"), "02/01/2020\n1500\n", "2020-01-02 00:00:00; 1970-01-01 00:00:01.5;", 0},
		{
			tableOf("a:array<string>,m:map<string,int>,s:struct<x:int,y:array<int>>", storage.Delimited),
			"a\x02\\N\x01k\x031\x02j\x032\x02k\x033\x011\x021\x032\n", `["a",null];{"k":1,"j":2};{"x":1,"y":[1,2]};`, 0,
		},
		{tableOf("a:string,b:int", storage.CSV), "\"x,\"\"y\\\"\",1\n\n5\" nail,\n", `x,"y";1; 5" nail;NULL;`, 0},
		{tableOf("a:string,b:struct<c:int>", storage.JSON), `{"B": {"C": 1, "d": [2]}, "A": "\u00e9"}` + "\n\n{\n" + `{"b": 3}`, `é;{"c":1}; NULL;NULL; NULL;NULL;`, 2},
		{tableOf("a:string,b:int", storage.Regex, "input.regex", `(\w+) (\d+)?`), "x 1\ny \nz 1 more\n", "x;1; y;NULL; NULL;NULL;", 1},
	} {
		for _, split := range []int{0, 1, 100} {
			var bad int64
			var rows [][]types.Value
			request := everything(c.table)
			request.Bad = func(count int64, _ string) { bad += count }
			if split > 0 {
				rows = must(readAll(request, []byte(c.file), split))
			} else if err := must(storage.NewReader(request, env)).ReadStream("f", strings.NewReader(c.file), collect(&rows)); err != nil {
				t.Fatal(err)
			}
			if got := strings.Join(spell(rows, c.table), " "); got != c.want || bad != c.bad {
				t.Errorf("%q in splits of %d: got %s with %d bad, want %s with %d", c.file, split, got, bad, c.want, c.bad)
			}
		}
	}
}

func TestVirtualColumnsAndFirstBadField(t *testing.T) {
	t.Parallel()
	table, where := tableOf("n:int", storage.Delimited), ""
	request := storage.Request{Table: table, Fields: []int{storage.FileName, storage.FileOffset, 0}, Bad: func(_ int64, at string) { where = at }}
	sameRows(t, must(readAll(request, []byte("12\nx\n"), 9)), [][]types.Value{{"f", int64(0), int64(12)}, {"f", int64(3), nil}})
	if want := `f, row at byte 3, column n (int): "x"`; where != want {
		t.Errorf("got %s, want %s", where, want)
	}
}

func TestOtherFormatsAreNamed(t *testing.T) {
	t.Parallel()
	request := everything(tableOf("s:string", storage.Delimited))
	for name, file := range map[string]string{"ORC": "ORC\n\x08\x00ORC\x17", "Avro": "Obj\x01\x04\x16avro.schema", "RCFile": "RCF\x01\x00\x00", "STORED AS PARQUET": "PAR1\x15..PAR1"} {
		if _, err := readAll(request, []byte(file), 99); err == nil || !strings.Contains(err.Error(), name) {
			t.Errorf("%s: got %v", name, err)
		}
	}
	sameRows(t, must(readAll(request, []byte("ORCA\nORC\n"), 99)), [][]types.Value{{"ORCA"}, {"ORC"}})
}

func TestPartitionFolders(t *testing.T) {
	t.Parallel()
	fields, values := tableOf("k:string,n:int,d:date", "").Columns, []types.Value{"a/b:c é}", nil, types.Day(1)}
	folder := storage.PartitionFolder(fields, values)
	if want := "k=a%2Fb%3Ac é}/n=__HIVE_DEFAULT_PARTITION__/d=1970-01-02"; folder != want {
		t.Errorf("got %s, want %s", folder, want)
	}
	sameRows(t, [][]types.Value{must(storage.ParsePartitionFolder(fields, folder))}, [][]types.Value{values})
}

func TestBucketsArePrunedOnlyUnderTheirSeal(t *testing.T) {
	t.Parallel()
	part := &storage.Part{Path: t.TempDir()}
	for _, c := range []struct {
		add    string
		sealed bool
		want   int
	}{{"000000_0", true, 0}, {"000001_0", true, 1}, {"000001_0_copy_1.gz", true, 2}, {"_SUCCESS", false, 2}, {"000000_0_copy_1", false, 4}} {
		if c.sealed {
			part.Seal += storage.SealOf(c.add, 0)
		}
		if err := os.WriteFile(filepath.Join(part.Path, c.add), nil, 0o600); err != nil {
			t.Fatal(err)
		}
		if got := must(storage.List(t.Context(), fsys.Local{}, part, []int{1})); len(got) != c.want {
			t.Errorf("with %s: got %d files, want %d", c.add, len(got), c.want)
		}
	}
}

func TestPartsGiveTheirValuesAndAreSurveyed(t *testing.T) {
	t.Parallel()
	for _, serde := range []storage.Serde{storage.Delimited, storage.Parquet} {
		table := tableOf(flatColumns, serde)
		file, rows := randomFile(t, rand.New(rand.NewPCG(4, 1)), table, 2500)
		table.Partitions = tableOf("p:string,q:int", "").Columns
		part := &storage.Part{Path: filepath.Join(t.TempDir(), "f"), Values: []types.Value{"x", nil}}
		if err := os.WriteFile(part.Path, file, 0o600); err != nil {
			t.Fatal(err)
		}
		var got, want [][]types.Value
		for _, row := range rows {
			want = append(want, []types.Value{"x", nil, row[0]})
		}
		reader, size := must(storage.NewReader(storage.Request{Table: table, Fields: []int{12, 13, 0}}, env)), int64(len(file))
		if err := reader.Read(bytes.NewReader(file), format.Range{Path: part.Path, Size: size, End: size}, part, collect(&got)); err != nil {
			t.Fatal(err)
		}
		sameRows(t, got, want)
		estimate := must(storage.Survey(t.Context(), fsys.Local{}, table, part, must(storage.List(t.Context(), fsys.Local{}, part, nil))))
		if ratio := estimate / float64(len(rows)); ratio < 0.9 || ratio > 1.1 || serde == storage.Parquet && ratio != 1 {
			t.Errorf("%s: got %+v for %d rows", serde, estimate, len(rows))
		}
	}
}
