package hive

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/p2pmr/p2pmr/api/query/engine"
	"github.com/p2pmr/p2pmr/api/query/hive/ddl"
	"github.com/p2pmr/p2pmr/api/query/hive/show"
	"github.com/p2pmr/p2pmr/api/query/hive/syntax"
	"github.com/p2pmr/p2pmr/api/query/source"
	"github.com/p2pmr/p2pmr/api/query/storage"
)

// defaults has the properties that have an effect, with the values that they start from.
var defaults = sync.OnceValue(func() map[string]string {
	all := map[string]string{
		"hive.default.fileformat": "TextFile", "hive.exec.compress.output": "false", "hive.exec.drop.ignorenonexistent": "true",
		"hive.exec.max.dynamic.partitions": "1000", "hive.variable.substitute": "true", "hive.cli.print.header": "false",
		"hive.groupby.position.alias": "false", "hive.orderby.position.alias": "true", "hive.default.nulls.last": "true",
		"hive.support.quoted.identifiers": "column", "hive.transform.escape.input": "false", "hive.ignore.mapjoin.hint": "true",
		"hive.groupby.orderby.position.alias": "false", "hive.sample.seednumber": "0", "hive.local.time.zone": "UTC", "mapreduce.job.reduces": "-1",
		"hive.int.timestamp.conversion.in.seconds": "false",
		"p2pmr.memory": "512M", "p2pmr.direct.bytes": "1M", "p2pmr.broadcast.bytes": "", "p2pmr.timeout": "10m", "mapreduce.job.queuename": "",
		"parquet.compression": "", codecProperty: "org.apache.hadoop.io.compress.DefaultCodec",
	}
	maps.Copy(all, fixed())
	return all
})

// fixed has the properties that would change results, with the only value that is honoured.
func fixed() map[string]string {
	return map[string]string{
		"hive.create.as.acid": "false", "hive.create.as.insert.only": "false", "hive.create.as.external.legacy": "false",
		"hive.default.fileformat.managed": "none", "hive.exec.default.partition.name": storage.DefaultPartition,
		"hive.lazysimple.extended_boolean_literal": "false", "hive.compat": "0.12",
		"hive.test.mode": "false", "hive.datetime.formatter": "DATETIME", "textinputformat.record.delimiter": "\n",
		"hive.exec.script.allow.partial.consumption": "false", "hive.error.on.empty.partition": "false",
		"hive.default.serde":                    "org.apache.hadoop.hive.serde2.lazy.LazySimpleSerDe",
		"hive.script.serde":                     "org.apache.hadoop.hive.serde2.lazy.LazySimpleSerDe",
		"hive.script.recordreader":              "org.apache.hadoop.hive.ql.exec.TextRecordReader",
		"hive.script.recordwriter":              "org.apache.hadoop.hive.ql.exec.TextRecordWriter",
		"hive.autogen.columnalias.prefix.label": "_c", "hive.autogen.columnalias.prefix.includefuncname": "false",
		"parquet.column.index.access": "false", "hive.output.file.extension": "",
	}
}

const codecProperty = "mapreduce.output.fileoutputformat.compress.codec"

// canonical takes hiveconf: off a name, and gives an old name's present one.
func canonical(name string) string {
	switch name = strings.TrimPrefix(name, "hiveconf:"); name {
	case "mapred.output.compression.codec":
		return codecProperty
	case "mapred.reduce.tasks", "p2pmr.reducers":
		return "mapreduce.job.reduces"
	case "p2pmr.zone":
		return "hive.local.time.zone"
	}
	return name
}

// Set is the statement SET NAME=VALUE.
func (s *Session) Set(name, value string) error {
	if variable, ok := strings.CutPrefix(name, "hivevar:"); ok {
		s.variables[variable] = value
		return nil
	}
	name = canonical(name)
	if err := s.checkProperty(name, value); err != nil {
		return err
	}
	s.properties[name] = value
	return nil
}

func (s *Session) checkProperty(name, value string) error {
	only, isFixed := fixed()[name]
	usual := defaults()[name]
	known, err := new(engine.Settings).Set(name, value)
	switch {
	case known:
		return err
	case strings.HasPrefix(name, "env:"):
		return errors.New("env: variables cannot be set; use a hivevar")
	case strings.HasPrefix(name, "p2pmr."):
		return fmt.Errorf("there is no property %s%s", name, source.Suggest(name, slices.Collect(maps.Keys(defaults()))))
	case isFixed && !strings.EqualFold(value, only):
		return fmt.Errorf("%s=%s is not supported, and would change results; it is always %q", name, value, only)
	case name == "hive.metastore.warehouse.dir" || name == "fs.defaultFS" || name == "fs.default.name" || name == "hive.aux.jars.path":
		return fmt.Errorf("%s cannot be set in a session; see the options of p2pmr sql", name)
	case (usual == "true" || usual == "false") && !strings.EqualFold(value, "true") && !strings.EqualFold(value, "false"):
		return fmt.Errorf("%s cannot be %q; give true or false", name, value)
	case name == "hive.support.quoted.identifiers" && !strings.EqualFold(value, "column") && !strings.EqualFold(value, "none"):
		return fmt.Errorf("%s=%s is not supported; give column or none, and put names in backquotes", name, value)
	case name == "hive.default.fileformat":
		_, err = ddl.StorageOf(syntax.Storage{}, value)
	case name == codecProperty || name == "parquet.compression":
		_, err = codecNamed(value)
	case name == "hive.exec.max.dynamic.partitions":
		if n, bad := strconv.Atoi(value); bad != nil || n < 1 {
			err = fmt.Errorf("%s cannot be %q; give a number above 0", name, value)
		}
	}
	return err
}

// Get returns what ${NAME} stands for.
func (s *Session) Get(name string) (string, bool) {
	if variable, ok := strings.CutPrefix(name, "env:"); ok {
		if s.options.Remote {
			return "", false
		}
		return os.LookupEnv(variable)
	}
	variable, onlyVariable := strings.CutPrefix(name, "hivevar:")
	if value, ok := s.variables[variable]; ok || onlyVariable {
		return value, ok
	}
	if value, ok := s.properties[canonical(name)]; ok {
		return value, true
	}
	switch name = canonical(name); {
	case name == "hive.metastore.warehouse.dir":
		return s.site.Warehouse(), true
	case name == "system:user.name":
		return s.options.User, true
	case name == "system:java.io.tmpdir" && !s.options.Remote:
		return os.TempDir(), true
	case name == "system:user.home":
		return s.Get("env:HOME")
	case name == "system:user.dir" && !s.options.Remote:
		dir, err := os.Getwd()
		return dir, err == nil
	}
	value, ok := defaults()[name]
	return value, ok
}

func (s *Session) property(name string) string {
	value, _ := s.Get("hiveconf:" + name)
	return value
}

// variable returns what replaces variables, or nil if nothing is to.
func (s *Session) variable() func(string) (string, bool) {
	if strings.EqualFold(s.properties["hive.variable.substitute"], "false") {
		return nil
	}
	return s.Get
}

func (r *run) set(s *syntax.Set) error {
	if s.Assign {
		return r.Set(s.Name, s.Value)
	} else if r.options.Remote && strings.HasPrefix(s.Name, "env:") {
		return errors.New("a remote session cannot read the server's environment")
	}
	names := []string{s.Name}
	if s.Name == "" || s.Name == "-v" {
		names = slices.Collect(maps.Keys(r.properties))
		for name := range r.variables {
			names = append(names, "hivevar:"+name)
		}
		if s.Name == "-v" {
			names = slices.AppendSeq(names, maps.Keys(defaults()))
		}
		slices.Sort(names)
	}
	result := &show.Result{Columns: []string{"set"}}
	for _, name := range slices.Compact(names) {
		if value, ok := r.Get(name); ok {
			result.Add(name + "=" + value)
		} else {
			result.Add(name + " is undefined")
		}
	}
	return r.results.table(result)
}

func (s *Session) reset(names []string) {
	if len(names) == 0 {
		maps.DeleteFunc(s.properties, func(name, _ string) bool { return !strings.HasPrefix(name, "system:") })
	}
	for _, name := range names {
		if variable, ok := strings.CutPrefix(name, "hivevar:"); ok {
			delete(s.variables, variable)
		}
		delete(s.properties, canonical(name))
	}
}

func (s *Session) settings() engine.Settings {
	settings := s.options.Settings
	for _, name := range slices.Sorted(maps.Keys(s.properties)) {
		_, _ = settings.Set(name, s.properties[name]) // Set has checked it
	}
	settings.Files = slices.Concat(settings.Files, s.resources.onDisk("file"), s.programs.SideFiles())
	settings.Archives = slices.Concat(settings.Archives, s.resources.onDisk("archive"))
	return settings
}

func (s *Session) maxPartitions() int {
	n, _ := strconv.Atoi(s.property("hive.exec.max.dynamic.partitions")) // Set has checked it
	return n
}

// codec names what compresses new files of a format.
func (s *Session) codec(f storage.Format) (string, error) {
	if f.Serde == storage.Parquet {
		return codecNamed(cmp.Or(f.Options["parquet.compression"], s.property("parquet.compression")))
	} else if strings.EqualFold(s.property("hive.exec.compress.output"), "true") {
		return codecNamed(s.property(codecProperty))
	}
	return "", nil
}

// codecNamed takes a class of Hadoop's, or a word of Parquet's.
func codecNamed(name string) (string, error) {
	switch word := strings.TrimSuffix(strings.ToLower(name[strings.LastIndexByte(name, '.')+1:]), "codec"); word {
	case "", "gzip", "bzip2", "snappy", "lz4", "zstd", "deflate":
		return word, nil
	case "default":
		return "deflate", nil
	case "zstandard":
		return "zstd", nil
	case "uncompressed", "none":
		return "none", nil
	}
	return "", fmt.Errorf("the codec %s is not supported; use gzip, bzip2, snappy, lz4, zstd or deflate", name)
}
