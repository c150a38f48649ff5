package jobs

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/p2pmr/p2pmr/api/hbase/model"
	"github.com/p2pmr/p2pmr/api/hbase/records"
	"github.com/p2pmr/p2pmr/api/mr"
)

// The names in importtsv.columns that are no columns.
const (
	rowKey  = "HBASE_ROW_KEY"
	timeKey = "HBASE_TS_KEY"
)

// ImportTSV puts the fields of each line in the columns that importtsv.columns lists.
func ImportTSV(j *mr.Job) {
	refuseAbsentOptions(j)
	columns := strings.Split(mr.Param(j, "importtsv.columns", ""), ",")
	for i := range columns {
		columns[i] = strings.TrimSpace(columns[i])
	}
	timestamp, skipEmpty := mr.Param[int64](j, "importtsv.timestamp", model.Now), mr.Param(j, "importtsv.skip.empty.columns", false)
	keyAt, timeAt := slices.Index(columns, rowKey), slices.Index(columns, timeKey)
	puts := make([]mr.Change, len(columns))
	for i, column := range columns {
		family, qualifier, _ := strings.Cut(column, ":")
		if keyAt < 0 || len(columns) < 2 || family == "" || slices.Index(columns, column) < i {
			j.Fail(fmt.Errorf("importtsv needs a row key and a column for each field, each once; give them like -D importtsv.columns=%s,f:a,f:b", rowKey))
		}
		puts[i] = mr.Put(family, qualifier, nil)
	}
	hint := "; for quotes, a header or another separator, add --input-format csv or csv,header"
	if j.Input().IsCSV() {
		hint = ""
	}
	var changes []mr.Change
	mr.WriteRows(mr.Map(separated(j), func(_ int64, fields [][]byte, out *mr.Out[[]byte, []mr.Change]) {
		if !slices.ContainsFunc(fields, func(field []byte) bool { return !records.Blank(field) }) {
			return
		}
		at, err := timestamp, error(nil)
		switch {
		case len(fields) > len(columns) || len(fields) <= max(keyAt, timeAt, 1):
			err = fmt.Errorf("importtsv.columns names %d fields, and the line has %d%s", len(columns), len(fields), hint)
		case len(fields[keyAt]) == 0:
			err = errors.New("the line's row key is empty")
		case timeAt >= 0:
			if at, err = strconv.ParseInt(string(fields[timeAt]), 10, 64); err != nil || at < 0 {
				err = fmt.Errorf("%.40q is no timestamp%s", fields[timeAt], hint)
			}
		}
		if err != nil {
			j.Skip(err)
			return
		}
		changes = changes[:0]
		for i, field := range fields {
			if i != keyAt && i != timeAt && (len(field) > 0 || !skipEmpty) {
				puts[i].Timestamp, puts[i].Value = at, field
				changes = append(changes, puts[i])
			}
		}
		out.Emit(fields[keyAt], changes)
	}), j.Output())
}

// refuseAbsentOptions names those of HBase's options that, if ignored, would write what the user did not mean to.
func refuseAbsentOptions(j *mr.Job) {
	if mr.Param(j, "importtsv.dry.run", false) || mr.Param(j, "importtsv.bulk.output", "") != "" {
		j.Fail(errors.New("importtsv has no dry.run or bulk.output; to change no table, name a folder with --output, which import can load later"))
	}
	if mr.Param(j, "importtsv.mapper.class", "") != "" {
		j.Fail(errors.New("importtsv.mapper.class is not available; run a job with a --mapper that prints the rows"))
	}
}

// separated returns the fields of each record: those of CSV, or else what importtsv.separator parts.
func separated(j *mr.Job) mr.Data[int64, [][]byte] {
	if j.Input().IsCSV() {
		return mr.Rows(j.Input())
	}
	text := mr.Param(j, "importtsv.separator", "\t")
	if plain, err := strconv.Unquote(`"` + text + `"`); err == nil { // a lone backslash or quote stands for itself
		text = plain
	}
	if text == "" {
		j.Fail(errors.New("importtsv.separator is empty; give one, such as a comma"))
	}
	separator := []byte(text)
	return mr.Map(mr.Lines(j.Input()), func(offset int64, line []byte, out *mr.Out[int64, [][]byte]) {
		out.Emit(offset, bytes.Split(line, separator))
	})
}
