package ddl

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/p2pmr/p2pmr/api/query/catalog"
	"github.com/p2pmr/p2pmr/api/query/foreign"
	"github.com/p2pmr/p2pmr/api/query/hive/syntax"
	"github.com/p2pmr/p2pmr/api/query/storage"
	"github.com/p2pmr/p2pmr/api/query/types"
)

const (
	hivePackage = "org.apache.hadoop.hive."
	lazySerde   = hivePackage + "serde2.lazy.LazySimpleSerDe"
	textInput   = "org.apache.hadoop.mapred.TextInputFormat"
	textOutput  = hivePackage + "ql.io.HiveIgnoreKeyTextOutputFormat"
	parquetIO   = hivePackage + "ql.io.parquet."
	formatsHint = "use TEXTFILE, SEQUENCEFILE, JSONFILE or PARQUET"
)

// storedAs returns the classes that a word after STORED AS stands for.
func storedAs(word string) (catalog.Storage, error) {
	switch strings.ToLower(word) {
	case "textfile":
		return catalog.Storage{Serde: lazySerde, Input: textInput, Output: textOutput}, nil
	case "jsonfile":
		return catalog.Storage{Serde: hivePackage + "serde2.JsonSerDe", Input: textInput, Output: textOutput}, nil
	case "sequencefile":
		return catalog.Storage{Serde: lazySerde, Input: "org.apache.hadoop.mapred.SequenceFileInputFormat", Output: hivePackage + "ql.io.HiveSequenceFileOutputFormat"}, nil
	case "parquet", "parquetfile":
		return catalog.Storage{Serde: parquetIO + "serde.ParquetHiveSerDe", Input: parquetIO + "MapredParquetInputFormat", Output: parquetIO + "MapredParquetOutputFormat"}, nil
	}
	return catalog.Storage{}, fmt.Errorf("the format %s is not supported; %s", strings.ToUpper(word), formatsHint)
}

func simpleName(class string) string { return class[strings.LastIndexByte(class, '.')+1:] }

func serdeOf(class string) (storage.Serde, error) {
	if strings.HasPrefix(class, ownSerde) {
		return foreign.Named, nil
	}
	switch simpleName(class) {
	case "LazySimpleSerDe", "MultiDelimitSerDe", "MetadataTypedColumnsetSerDe":
		return storage.Delimited, nil
	case "OpenCSVSerde":
		return storage.CSV, nil
	case "JsonSerDe":
		return storage.JSON, nil
	case "RegexSerDe":
		return storage.Regex, nil
	case "ParquetHiveSerDe":
		return storage.Parquet, nil
	}
	return "", fmt.Errorf("the serde %s is not supported; use LazySimpleSerDe, OpenCSVSerde, JsonSerDe, RegexSerDe or ParquetHiveSerDe", class)
}

// containerOf returns the kind of file that an input or output format is for.
func containerOf(class string) (string, error) {
	switch simpleName(class) {
	case "TextInputFormat", "TextOutputFormat", "HiveIgnoreKeyTextOutputFormat", "IgnoreKeyTextOutputFormat":
		return "text", nil
	case "SequenceFileInputFormat", "SequenceFileOutputFormat", "HiveSequenceFileOutputFormat":
		return "sequence", nil
	case "MapredParquetInputFormat", "MapredParquetOutputFormat", "DeprecatedParquetInputFormat", "DeprecatedParquetOutputFormat":
		return "parquet", nil
	}
	return "", fmt.Errorf("the file format %s is not supported; %s", class, formatsHint)
}

// FormatOf translates classes. A table's properties count for more than its serde's, as in Hive.
func FormatOf(s catalog.Storage, properties map[string]string) (storage.Format, error) {
	if s.Serde == hbaseSerde && s.Input == "" {
		return hbaseFormat(merged(s.Properties, properties)), nil
	}
	in, errIn := containerOf(s.Input)
	out, errOut := containerOf(s.Output)
	serde, err := serdeOf(s.Serde)
	if err := cmp.Or(errIn, errOut, err); err != nil {
		return storage.Format{}, err
	} else if in != out || (in == "parquet") != (serde == storage.Parquet) {
		return storage.Format{}, fmt.Errorf("%s, %s and %s do not go together; %s, and with PARQUET no ROW FORMAT", simpleName(s.Serde), simpleName(s.Input), simpleName(s.Output), formatsHint)
	}
	if name, own := strings.CutPrefix(s.Serde, ownSerde); own {
		properties = merged(properties, map[string]string{foreign.Option: name})
	}
	return storage.Format{Serde: serde, Sequence: in == "sequence", Options: merged(s.Properties, properties)}, nil
}

// RowFormat translates that of a TRANSFORM.
func RowFormat(row *syntax.RowFormat) (storage.Format, error) {
	return FormatOf(catalog.Storage{Serde: cmp.Or(row.Serde, lazySerde), Input: textInput, Output: textOutput, Properties: row.Properties}, nil)
}

// StorageOf translates the clauses ROW FORMAT and STORED. Without the latter, the format is the word otherwise.
func StorageOf(clause syntax.Storage, otherwise string) (catalog.Storage, error) {
	if clause.Handler != "" {
		return catalog.Storage{}, clause.Errorf("STORED BY %s is not supported; %s", clause.Handler, formatsHint)
	}
	var err error
	s := catalog.Storage{Serde: cmp.Or(clause.Serde, lazySerde), Input: clause.InputFormat, Output: clause.OutputFormat}
	if s.Input == "" {
		if s, err = storedAs(cmp.Or(clause.As, otherwise, "textfile")); err != nil {
			return s, clause.Wrap(err)
		}
	}
	if row := clause.Row; row != nil {
		s.Serde, s.Properties = cmp.Or(row.Serde, s.Serde), row.Properties
		if _, err := serdeOf(s.Serde); err != nil {
			return s, row.Wrap(err)
		}
	}
	_, err = FormatOf(s, nil)
	return s, clause.Wrap(err)
}

// Fields parses the types of columns.
func Fields(columns []catalog.Column) ([]types.Field, error) {
	fields := make([]types.Field, len(columns))
	for i, c := range columns {
		t, err := types.ParseType(c.Type)
		if err != nil {
			return nil, fmt.Errorf("the column %s: %w", c.Name, err)
		}
		fields[i] = types.Field{Name: c.Name, Type: t}
	}
	return fields, nil
}

// Stored returns what reads and writes a table's files.
func Stored(t *catalog.Table) (*storage.Table, error) {
	columns, errColumns := Fields(t.Columns)
	keys, errKeys := Fields(t.PartitionKeys)
	format, err := FormatOf(t.Storage, t.Properties)
	if format.Serde == storage.CSV { // this serde has only strings, whatever was declared
		for i := range columns {
			columns[i].Type = types.Of(types.String)
		}
	}
	stored := &storage.Table{Name: t.FullName(), Columns: columns, Partitions: keys, Format: format}
	version, _ := strconv.Atoi(t.Properties["bucketing_version"]) // without one, buckets have version 1
	stored.Buckets.Version = version                              // TABLESAMPLE uses it even if there are none
	if names, b := Names(t.Columns), &stored.Buckets; t.Buckets.Count > 0 {
		b.Count, b.Version = t.Buckets.Count, max(version, 1)
		b.By = Map(t.Buckets.By, func(name string) int { return slices.Index(names, name) })
		for _, key := range t.Buckets.SortBy {
			b.SortBy, b.Descending = append(b.SortBy, slices.Index(names, key.Column)), append(b.Descending, key.Descending)
		}
		if slices.Contains(b.By, -1) || slices.Contains(b.SortBy, -1) {
			return nil, fmt.Errorf("the buckets of %s name a column that is not among %s", t.Name, strings.Join(names, ", "))
		}
	}
	return stored, cmp.Or(errColumns, errKeys, err)
}
