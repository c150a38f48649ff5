package mr_test

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/p2pmr/p2pmr/api/mr"
	"github.com/p2pmr/p2pmr/api/mr/mrtest"
	"github.com/p2pmr/p2pmr/blocks/format/seqfile"
)

type sale struct {
	City  string
	Units int `csv:"units sold" json:"n"`
}

func unitsByCity(sales mr.Data[int64, sale], j *mr.Job) {
	mr.Sum(mr.Map(sales, func(_ int64, s sale, out *mr.Out[string, int]) { out.Emit(s.City, s.Units) })).Write(j.Output())
}

func TestCSVFindsColumnsByNameInEachFile(t *testing.T) {
	build := func(j *mr.Job) { unitsByCity(mr.CSV[sale](j.Input()), j) }
	mrtest.Run(t, build, mrtest.MaxBadRecords(1),
		mrtest.File("a", "city,note,units_sold\nOslo,\"two\nlines\",2\nRome,,many\n"),
		mrtest.File("b", "\ufeffSales\r\n\r\nUnits Sold;CITY\r\n 3;Oslo\r\n;\r\n4;Rome"),
	).Want("Oslo\t5", "Rome\t4")
	if err := mrtest.Fail(t, build, mrtest.In("town,units sold\nOslo,1\n")); !strings.Contains(err.Error(), "0 columns named City") {
		t.Error(err)
	}
}

func TestOtherFormats(t *testing.T) {
	mrtest.Run(t, func(j *mr.Job) { unitsByCity(mr.JSON[sale](j.Input()), j) }, mrtest.MaxBadRecords(2),
		mrtest.In(`{"city":"Oslo","n":2}`+"\r\n\n{\n[]\n"+`{"city":"Oslo"}`)).Want("Oslo\t2")
	mrtest.Run(t, func(j *mr.Job) { mr.Sort(mr.Pairs(j.Input().As("kv,sep=:"))).Write(j.Output()) },
		mrtest.In("b:1:2\na\n"), mrtest.Reducers(2)).Want("a\t", "b\t1:2")
	mrtest.Run(t, func(j *mr.Job) {
		mr.Map(mr.Rows(j.Input()), func(_ int64, row [][]byte, out *mr.Out[[]byte, mr.None]) { out.Emit(row[1], mr.None{}) }).Write(j.Output())
	}, mrtest.In("a,\"b,c\"\n")).Want("b,c")
}

func TestWritablesComeAsTheyAreStored(t *testing.T) {
	var file bytes.Buffer
	w, err := seqfile.NewWriter(&file, seqfile.Header{Key: seqfile.Int, Value: seqfile.Text, Layout: seqfile.Plain})
	if err != nil {
		t.Fatal(err)
	}
	if err := errors.Join(w.Append([]byte{0, 0, 1, 2}, []byte("\x02ab")), w.Append([]byte{255, 255, 255, 255}, []byte{0}), w.Close()); err != nil {
		t.Fatal(err)
	}
	mrtest.Run(t, func(j *mr.Job) {
		mr.Map(mr.Writables(j.Input()), func(key, value mr.Writable, out *mr.Out[string, string]) {
			out.Emit(fmt.Sprintf("%s %x", key.Class, key.Bytes), fmt.Sprintf("%s %x", value.Class, value.Bytes))
		}).Write(j.Output())
	}, mrtest.In(file.String())).Want(
		"org.apache.hadoop.io.IntWritable 00000102\torg.apache.hadoop.io.Text 026162",
		"org.apache.hadoop.io.IntWritable ffffffff\torg.apache.hadoop.io.Text 00")
}
