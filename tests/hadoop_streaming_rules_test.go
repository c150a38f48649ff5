package tests

import (
	"maps"
	"strings"
	"testing"
)

// These expectations follow Hadoop's described behaviour. Unlike the cases in testdata, Hadoop did not write them.
func TestStreamingRules(t *testing.T) {
	t.Parallel()
	const (
		io      = " -input in -output out "
		oneMap  = "mapred streaming -D mapreduce.job.maps=1 "
		lib     = " org.apache.hadoop.mapred.lib."
		seqFile = " -outputformat org.apache.hadoop.mapred.SequenceFileOutputFormat "
	)
	type files = map[string]string
	part := func(text string) files { return files{"part-00000": text} }
	shell := hadoopShell(t)
	for name, c := range map[string]struct {
		files  files
		script string
		want   files
		logged string
	}{
		"offsets are keys, in numeric order": {files{"in": "aaaaaaaa\nb\nc\n"}, oneMap + io, part("0\taaaaaaaa\n9\tb\n11\tc\n"), " map 100% reduce 100%\n"},
		"offsets are hashed as numbers": {files{"in": "aa\nb\nc\n"}, oneMap + io + "-numReduceTasks 3",
			files{"part-00000": "0\taa\n3\tb\n", "part-00001": "", "part-00002": "5\tc\n"}, ""},
		"properties rank and expand": {files{"in": "x\n", "c.xml": `<configuration><property><name>a</name><value>file</value></property>
			<property><name>b</name><value>${a}-${mapred.reduce.tasks}</value></property></configuration>`},
			oneMap + `-D a=1 -D a=flag -conf c.xml -D mapreduce.job.reduces=5 -D mapred.child.env=E=e` + io +
				`-numReduceTasks 0 -numReduceTasks 2 -jobconf mapred.job.name=n -cmdenv 'S=a b' -mapper 'sh -c "echo $b $mapred_job_name $S $E"'`,
			part("flag-0 n a b e\t\n"), "-jobconf option is deprecated"},
		"reducers know the number of maps": {files{"in/a": "a\n", "in/b": "b\n"}, oneMap + io + `-mapper cat -reducer 'printenv mapreduce_job_maps'`, part("2\t\n"), ""},
		"largest split first": {files{"in/a": "a\n", "in/b": "bbbb\n"}, oneMap + io + "-mapper cat -reducer NONE -io text",
			files{"part-00000": "bbbb\t\n", "part-00001": "a\t\n"}, "Map input records=2\n"},
		"paths": {files{"d/_h/z": "z\n", "d/e/f": "f\n", "d/g": "g\n", "k=v/a:b c": "c\n"},
			"mapred streaming -input d/_h/z '{d/g,d/e/f}' 'd/**/f' file://$PWD/d/g k=v -output out -mapper cat", part("c\t\nf\t\nf\t\ng\t\ng\t\nz\t\n"), ""},
		"recursion":   {files{"in/a": "a\n", "in/s/b": "b\n", "in/_s/c": "c\n"}, "mapred streaming -D mapred.input.dir.recursive=true" + io + "-mapper cat", part("a\t\nb\t\n"), ""},
		"no files":    {files{"in/s/b": "b\n"}, "mapred streaming -D mapreduce.input.fileinputformat.input.dir.nonrecursive.ignore.subdirs=true" + io + "-mapper 'wc -l' -reducer 'wc -l'", part(""), ""},
		"no maps":     {files{"in/_b": "b\n"}, "mapred streaming" + io + "-mapper 'wc -l' -reducer NONE", files{}, ""},
		"lazy output": {files{"in": "a\n"}, oneMap + io + "-mapper cat -numReduceTasks 7 -lazyOutput", files{"part-00002": "a\t\n"}, ""},
		"key only":    {files{"in": "a\tb\nc\n"}, oneMap + "-D stream.reduce.output=keyonlytext" + io + "-mapper cat -reducer 'cut -f1'", part("a\nc\n"), ""},
		"delimiter":   {files{"in": "b;a"}, oneMap + "-D 'textinputformat.record.delimiter=;'" + io + "-mapper cat", part("a\t\nb\t\n"), ""},
		"key and value": {files{"in": "b,1,2\na\n"}, oneMap + "-D key.value.separator.in.input.line=, -D stream.map.input.field.separator==" + io +
			"-inputformat KeyValueTextInputFormat -mapper cat", part("a=\t\nb=1,2\t\n"), ""},
		"fixed length": {files{"in": "aabb"}, oneMap + "-D fixedlengthinputformat.record.length=2" + io +
			"-inputformat org.apache.hadoop.mapred.FixedLengthInputFormat -mapper cat", part("0\taa\n2\tbb\n"), ""},
		"combined files": {files{"in/a": "a\n", "in/b": "b\n"}, "mapred streaming" + io + "-inputformat" + lib + "CombineTextInputFormat -mapper sort -reducer NONE", part("0\ta\n0\tb\n"), ""},
		"xml":            {files{"in": "x<p>1\n2</p>y<p>3</p>"}, oneMap + io + "-inputreader 'StreamXmlRecordReader,begin=<p>,end=</p>' -mapper cat -reducer NONE", part("<p>1\t\n2</p>\t\n<p>3</p>\t\n"), ""},
		"SequenceFile out and in": {files{"in": "k\tv\n"}, oneMap + "-D mapred.output.compress=true -input in -output seq -mapper cat" + seqFile + "&&" +
			oneMap + "-input seq -output out -inputformat AutoInputFormat -mapper cat", part("k\tv\n"), ""},
		"compressed out and in": {files{"in": "k\n"}, oneMap + "-D mapred.output.compress=true -input in -output z -mapper cat &&" +
			oneMap + "-input z/part-00000.deflate -output out -mapper cat", part("k\t\n"), ""},
		"typed bytes": {files{"in": "abc\nc\n"}, "mapred streaming dumptb in | mapred streaming loadtb tb &&" +
			oneMap + "-input tb -output out -inputformat SequenceFileInputFormat -io typedbytes -mapper cat -reducer cat", part("0\tabc\n4\tc\n"), ""},
		"bytes as text": {files{"in": "x\n"}, oneMap + `-D stream.map.output=rawbytes -input in -output seq -reducer NONE -mapper 'printf \0\0\0\1k\0\0\0\2vw'` + seqFile + "&&" +
			oneMap + "-input seq -output out -inputformat SequenceFileAsTextInputFormat -mapper cat", part("6b\t76 77\n"), ""},
		"side file": {files{"in": "x\n", "m.sh": "echo s > ${mapreduce_task_output_dir#file:}/side"}, oneMap + io + "-mapper 'sh m.sh' -reducer NONE", files{"part-00000": "", "side": "s\n"}, ""},
		"fields for partition": {files{"in": "a.2\na.1\n"}, oneMap + "-D map.output.key.field.separator=. -D num.key.fields.for.partition=1" + io +
			"-mapper cat -numReduceTasks 2 -partitioner" + lib + "KeyFieldBasedPartitioner", files{"part-00000": "", "part-00001": "a.1\t\na.2\t\n"}, ""},
		"combiner keeps keys": {files{"in": "a\tx\t1\n", "s/m.sh": "#!/bin/sh\necho my:counter:G,N,2 >&2; cat"}, oneMap +
			"-D stream.num.map.output.key.fields=2 -D stream.reduce.input.field.separator=$'\t' -D stream.stderr.reporter.prefix=my:" + io +
			"-file s/m.sh -mapper s/m.sh -combiner cat", part("a\tx\t1\n"), "\n\tG\n\t\tN=2\n"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := folderWith(t, c.files)
			r := shell(t, dir, c.script)
			r.succeeded(t)
			c.want["_SUCCESS"] = ""
			if got := localOutput(t, dir); !maps.Equal(got, c.want) || !strings.Contains(r.stderr, c.logged) {
				t.Errorf("got %q\nwant %q, and %q in:\n%s", got, c.want, c.logged, r.stderr)
			}
		})
	}
}
