package parquet

import (
	"bytes"
	"cmp"
	"errors"
	"math"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go/encoding/delta"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	meta "github.com/parquet-go/parquet-go/format"

	"github.com/p2pmr/p2pmr/api/query/types"
	"github.com/p2pmr/p2pmr/api/query/vec"
	"github.com/p2pmr/p2pmr/blocks/format"
)

// testPage is a data page of version 2, with no checksum.
type testPage struct {
	encoding           meta.Encoding
	count              int32
	reps, defs, values []byte
	// packed and unpacked, unless they are 0, are the sizes that its header claims.
	packed, unpacked int32
}

// readPage reads the one column of a file that has a dictionary and a page.
func readPage(t *testing.T, schema []meta.SchemaElement, as *types.Type, rows int64, p testPage) (values []types.Value, _ error) {
	encode := func(v any) []byte {
		data, err := thrift.Marshal(&compact, v)
		if err != nil {
			t.Fatal(err)
		}
		return data
	}
	size := int32(len(p.reps) + len(p.defs) + len(p.values))
	data := bytes.Join([][]byte{
		[]byte(magic),
		encode(&meta.PageHeader{Type: meta.DictionaryPage, UncompressedPageSize: 36, CompressedPageSize: 36, DictionaryPageHeader: thrift.New(meta.DictionaryPageHeader{NumValues: 3})}),
		make([]byte, 36),
		encode(&meta.PageHeader{Type: meta.DataPageV2, UncompressedPageSize: cmp.Or(p.unpacked, size), CompressedPageSize: cmp.Or(p.packed, size), DataPageHeaderV2: thrift.New(meta.DataPageHeaderV2{
			NumValues: p.count, Encoding: p.encoding, RepetitionLevelsByteLength: int32(len(p.reps)), DefinitionLevelsByteLength: int32(len(p.defs)),
		})}),
		p.reps, p.defs, p.values,
	}, nil)
	column := meta.ColumnChunk{MetaData: meta.ColumnMetaData{NumValues: int64(p.count), DataPageOffset: 4, TotalCompressedSize: int64(len(data) - 4)}}
	footer := encode(&meta.FileMetaData{
		Schema: append([]meta.SchemaElement{group("root", meta.Required)}, schema...), NumRows: rows,
		RowGroups: []meta.RowGroup{{NumRows: rows, Columns: []meta.ColumnChunk{column}}},
	})
	data = append(append(append(data, footer...), byte(len(footer)), byte(len(footer)>>8), 0, 0), magic...)
	r := NewReader(Config{Columns: []types.Field{{Name: "c", Type: as}}, Wanted: []int{0}, Bad: func(int32, int, string) {}})
	err := r.Read(bytes.NewReader(data), format.Range{Size: int64(len(data)), End: int64(len(data))}, func(rows int) error {
		v := vec.New(as, rows)
		err := r.Load(0, vec.All(rows), v)
		for i := 0; i < rows && err == nil; i++ {
			values = append(values, v.Value(i))
		}
		return err
	})
	return values, err
}

func group(name string, repetition meta.FieldRepetitionType) meta.SchemaElement {
	return meta.SchemaElement{Name: name, RepetitionType: thrift.New(repetition), NumChildren: thrift.New(int32(1))}
}

func leaf(name string, repetition meta.FieldRepetitionType, physical meta.Type) meta.SchemaElement {
	return meta.SchemaElement{Name: name, RepetitionType: thrift.New(repetition), Type: thrift.New(physical), TypeLength: thrift.New(int32(3))}
}

func TestOlderLists(t *testing.T) {
	ints, one, two := types.Of(types.Int), int64(1), int64(2)
	p := testPage{count: 3, reps: []byte{3, 0b010}, defs: []byte{3, 0b011}, values: []byte{1, 0, 0, 0, 2, 0, 0, 0}}
	for _, c := range []struct {
		schema []meta.SchemaElement
		elem   *types.Type
		want   types.List
	}{
		{[]meta.SchemaElement{leaf("c", meta.Repeated, meta.Int32)}, ints, types.List{one, two}},
		{[]meta.SchemaElement{group("c", meta.Required), leaf("array", meta.Repeated, meta.Int32)}, ints, types.List{one, two}},
		{[]meta.SchemaElement{group("c", meta.Required), group("bag", meta.Repeated), leaf("array_element", meta.Required, meta.Int32)}, ints, types.List{one, two}},
		{
			[]meta.SchemaElement{group("c", meta.Required), group("c_tuple", meta.Repeated), leaf("x", meta.Required, meta.Int32)},
			types.StructOf(types.Field{Name: "x", Type: ints}), types.List{types.Tuple{one}, types.Tuple{two}},
		},
	} {
		if got, err := readPage(t, c.schema, types.ArrayOf(c.elem), 2, p); err != nil || !reflect.DeepEqual(got, []types.Value{c.want, types.List{}}) {
			t.Errorf("under %s: got %v, %v", c.schema[len(c.schema)-1].Name, got, err)
		}
	}
}

func TestSharedPrefixes(t *testing.T) {
	values, err := new(delta.ByteArrayEncoding).EncodeByteArray(nil, []byte("abcabdab"), []uint32{0, 3, 6, 8, 8})
	if err != nil {
		t.Fatal(err)
	}
	p := testPage{encoding: meta.DeltaByteArray, count: 4, values: values}
	got, err := readPage(t, []meta.SchemaElement{leaf("c", meta.Required, meta.ByteArray)}, types.Of(types.String), 4, p)
	if err != nil || !reflect.DeepEqual(got, []types.Value{"abc", "abd", "ab", ""}) {
		t.Errorf("got %v, %v", got, err)
	}
}

// A page of just the limit gets as far as its content, which this small file lacks.
func TestPagesPastTheLimitAreRefused(t *testing.T) {
	for size, want := range map[int32]string{256 << 20: "damaged", 256<<20 + 1: "the limit is 256 MiB", math.MaxInt32: "the limit is 256 MiB"} {
		for _, p := range []testPage{{packed: size}, {unpacked: size}} {
			p.count, p.values = 1, make([]byte, 4)
			_, err := readPage(t, []meta.SchemaElement{leaf("c", meta.Required, meta.Int32)}, types.Of(types.Int), 1, p)
			if _, named := errors.AsType[*format.DataError](err); !named || !strings.Contains(err.Error(), want) {
				t.Errorf("sizes of %d and %d give %v", p.packed, p.unpacked, err)
			}
		}
	}
}

func readAnyPage(t *testing.T, physical, encoding, count uint8, levels, values []byte) {
	e := leaf("c", meta.FieldRepetitionType(physical/8%3), meta.Type(physical%8))
	as := storedOf(&e).native
	if e.RepetitionType.V == meta.Repeated {
		as = types.ArrayOf(as)
	}
	got, err := readPage(t, []meta.SchemaElement{e}, as, int64(count), testPage{encoding: meta.Encoding(encoding % 10), count: int32(count), reps: levels, defs: levels, values: values})
	if _, named := errors.AsType[*format.DataError](err); !named && (err != nil || len(got) != int(count)) {
		t.Fatalf("got %d of %d rows, and %v", len(got), count, err)
	}
}

func TestRandomPages(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for range 20000 {
		values := [][]byte{{}, {0x80, 1, 4, byte(r.IntN(9))}}[r.IntN(2)] // the second begins deltas
		for range r.IntN(120) {
			values = append(values, byte(r.Uint32())>>r.IntN(12))
		}
		readAnyPage(t, uint8(r.Uint32()), uint8(r.Uint32()), uint8(r.IntN(12)), []byte{byte(r.IntN(24)), byte(r.Uint32()) >> r.IntN(9), 1}, values)
	}
}

func FuzzPage(f *testing.F) {
	f.Add(uint8(9), uint8(meta.RLEDictionary), uint8(8), []byte{3, 0xfe}, []byte{2, 3, 0x24, 0x11})
	f.Fuzz(readAnyPage)
}
