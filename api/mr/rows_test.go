package mr_test

import (
	"strings"
	"testing"

	"github.com/p2pmr/p2pmr/api/hbase/model"
	"github.com/p2pmr/p2pmr/api/mr"
	"github.com/p2pmr/p2pmr/api/mr/mrtest"
)

func TestDeletesOutlastAFile(t *testing.T) {
	written := mrtest.Run(t, func(j *mr.Job) {
		mr.WriteRows(mr.Map(mr.Lines(j.Input()), func(_ int64, row []byte, out *mr.Out[[]byte, []mr.Change]) {
			out.Emit(row, []mr.Change{mr.Delete(j.Args()[0], j.Args()[1]), mr.DeleteRow()})
		}), j.Output())
	}, mrtest.In("ada\n"), mrtest.Args("f", "age"))
	file := mrtest.In(strings.Join(written.Lines(), "\n"))

	ops := map[model.Op]string{model.DeleteColumn: "column", model.DeleteRow: "row"}
	mrtest.Run(t, func(j *mr.Job) {
		mr.Map(mr.Changes(j.Input()), func(row []byte, changes []mr.Change, out *mr.Out[[]string, bool]) {
			for _, c := range changes {
				out.Emit([]string{string(row), ops[c.Op], c.Family, string(c.Qualifier)}, c.Timestamp == model.Now)
			}
		}).Write(j.Output())
	}, file).Want("ada,column,f,age\ttrue", "ada,row,,\ttrue")

	err := mrtest.Fail(t, func(j *mr.Job) {
		mr.Map(mr.TableRows(j.Input()), func([]byte, []mr.Cell, *mr.Out[string, string]) {}).Write(j.Output())
	}, file)
	if !strings.Contains(err.Error(), "has a delete") {
		t.Error(err)
	}
}
