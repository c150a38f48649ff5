package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"

	"github.com/p2pmr/p2pmr/api"
)

const (
	// smallFiles makes $N files of a line each, named from 1 up.
	smallFiles = `mkdir in; each i | awk '{ f = "in/" $1; print "file " $1 > f; close(f) }';`
	// bushyTree makes $N folders, some levels deep, with a file in each.
	bushyTree = `each '"in/" i % 7 "/" i % 31 "/a/b/" i' > dirs; xargs mkdir -p < dirs; awk '{ f = $1 "/f"; print NR > f; close(f) }' dirs;`
	largeFile = `head -c "$N"M /dev/urandom > in;`
	hdfs      = "/webhdfs/v1"
	count     = "wc -l"
	size      = "echo $N"
)

func fileWork() []workload {
	const stored, sum = `p2pmr fs cat "$OUT/*"`, `p2pmr fs cat $OUT | cksum`
	return []workload{
		// This one comes first, since it copies all that the cluster holds.
		{"back up files", 100, smallFiles + `share`, `echo 1`, []way{
			sh("cluster backup", `p2pmr cluster backup $U`, `p2pmr cluster backup verify $U >&2 && echo 1`),
		}},
		{"put small files", 100, smallFiles + `p2pmr fs mkdir $PWD`, `cat in/*`, []way{
			sh("fs", `p2pmr fs put in $OUT`, stored),
			sh("fs, by glob", `p2pmr fs put in/* $OUT/`, stored),
			sh("hadoop", `p2pmr hadoop fs -put in $OUT`, stored),
			sh("fs sync", `p2pmr fs sync file:in $OUT >&2`, stored),
			{"Go", eachFile(writeByGo), stored},
			{"WebHDFS", eachFile(writeByHTTP), stored},
		}},
		{"read small files", 200, smallFiles + `share`, `cat in/*`, []way{
			sh("fs get", `p2pmr fs get $IN $U`, `cat $U/*`),
			sh("fs cat", `p2pmr fs cat "$IN/*"`, ""),
			sh("fs getmerge", `p2pmr fs getmerge $IN $U`, `cat $U`),
			sh("fs cp", `p2pmr fs cp $IN $OUT`, stored),
			sh("hadoop get", `p2pmr hadoop fs -get $IN $U`, `cat $U/*`),
			sh("hadoop cat", `p2pmr hadoop fs -cat "$IN/*"`, ""),
			sh("hadoop cp", `p2pmr hadoop fs -cp $IN $OUT`, stored),
			{"Go", readEach(readByGo), ""},
			{"WebHDFS", readEach(readByHTTP), ""},
		}},
		{"list a folder", 1000, smallFiles + `share`, size, []way{
			sh("fs", `p2pmr fs ls $IN`, `grep -c $IN/`),
			sh("hadoop", `p2pmr hadoop fs -ls $IN`, `grep -c $IN/`),
			request("WebHDFS", "GET", hdfs+"$IN?op=LISTSTATUS", `grep -o pathSuffix | wc -l`),
			request("dashboard", "GET", "/files?path=$IN", `grep -q "in%2f1\"\|in/1\"" && echo $N`),
		}},
		{"walk a tree", 100, bushyTree + `share`, size, []way{
			sh("fs find", `p2pmr fs find $IN --type f`, count),
			sh("fs count", `p2pmr fs count $IN`, `awk 'END { print $2 }'`),
			sh("fs glob", `p2pmr fs ls "$IN/*/*/a/b/*/f"`, `grep -c /f$`),
			sh("fs get", `p2pmr fs get $IN $U`, `find $U -type f | wc -l`),
			sh("hadoop ls", `p2pmr hadoop fs -ls -R $IN`, `grep -c /f$`),
			sh("hadoop glob", `p2pmr hadoop fs -ls "$IN/*/*/a/b/*/f"`, `grep -c /f$`),
			sh("hadoop count", `p2pmr hadoop fs -count $IN`, `awk '{ print $2 }'`),
			sh("hdfs fsck", `p2pmr hdfs fsck $IN`, `awk '/Total files/ { print $3 }'`),
			request("WebHDFS", "GET", hdfs+"$IN?op=GETCONTENTSUMMARY", `grep -oP 'fileCount": ?\K\d+'`),
			sh("job", `p2pmr job submit cat -i "$IN/**/f" -o $OUT`, `p2pmr fs cat "$OUT/part*" | wc -l`),
		}},
		{"deep folders", 20, `p=in$(printf '/d%.0s' $(seq $N)); mkdir -p $p; echo x > $p/f; echo $p > path; share`, `echo x`, []way{
			sh("fs put", `p2pmr fs put in $OUT`, `p2pmr fs cat "$OUT/**/f"`),
			sh("fs cat", `p2pmr fs cat $PWD/$(cat path)/f`, ""),
			sh("hadoop put", `p2pmr hadoop fs -put in $OUT`, `p2pmr fs cat "$OUT/**/f"`),
			sh("hadoop cat", `p2pmr hadoop fs -cat $PWD/$(cat path)/f`, ""),
		}},
		{"change modes", 50, smallFiles + `share`, size, []way{
			sh("fs", `p2pmr fs chmod -R 600 $IN`, `p2pmr fs ls $IN | grep -c ^-rw-------`),
			sh("hadoop", `p2pmr hadoop fs -chmod -R 400 $IN`, `p2pmr fs ls $IN | grep -c ^-r--------`),
		}},
		{"move by glob", 50, smallFiles + `for to in a b; do p2pmr fs put in $PWD/$to; p2pmr fs mkdir $PWD/to$to; done`, `cat in/*`, []way{
			sh("fs", `p2pmr fs mv "$PWD/a/*" $PWD/toa`, `p2pmr fs cat "$PWD/toa/*"`),
			sh("hadoop", `p2pmr hadoop fs -mv "$PWD/b/*" $PWD/tob`, `p2pmr fs cat "$PWD/tob/*"`),
		}},
		{"remove by glob", 50, smallFiles + `for to in a b; do p2pmr fs put in $PWD/$to; done`, `echo 0`, []way{
			sh("fs", `p2pmr fs rm "$PWD/a/*"`, `p2pmr fs find $PWD/a --type f | wc -l`),
			sh("hadoop", `p2pmr hadoop fs -rm "$PWD/b/*"`, `p2pmr fs find $PWD/b --type f | wc -l`),
		}},
		{"put MiB", 4, largeFile + `p2pmr fs mkdir $PWD`, `cksum < in`, []way{
			sh("fs", `p2pmr fs put in $OUT`, sum),
			sh("hadoop", `p2pmr hadoop fs -put in $OUT`, sum),
			{"Go", wholeFile(writeByGo), sum},
			{"WebHDFS", wholeFile(writeByHTTP), sum},
		}},
		{"read MiB", 4, largeFile + `share`, `cksum < in`, []way{
			sh("fs", `p2pmr fs get $IN $U`, `cksum < $U`),
			sh("hadoop", `p2pmr hadoop fs -get $IN $U`, `cksum < $U`),
			{"Go", func(ctx context.Context, t *trial) error { return readByGo(ctx, t, t.input(), &t.out) }, "cksum"},
			request("WebHDFS", "GET", hdfs+"$IN?op=OPEN", "cksum"),
		}},
	}
}

// writer stores content at a path.
type writer func(ctx context.Context, t *trial, path string, content []byte) error

func writeByGo(ctx context.Context, t *trial, path string, content []byte) error {
	return t.client.Files().Write(ctx, path, bytes.NewReader(content), api.WriteOptions{})
}

func writeByHTTP(ctx context.Context, t *trial, path string, content []byte) error {
	return t.ask(ctx, "PUT", hdfs+path+"?op=CREATE", bytes.NewReader(content), io.Discard)
}

func (write writer) copy(ctx context.Context, t *trial, below string) error {
	content, err := os.ReadFile(t.input() + below)
	if err != nil {
		return err
	}
	return write(ctx, t, t.output()+below, content)
}

func wholeFile(write writer) func(context.Context, *trial) error {
	return func(ctx context.Context, t *trial) error { return write.copy(ctx, t, "") }
}

func eachFile(write writer) func(context.Context, *trial) error {
	return func(ctx context.Context, t *trial) error {
		return parallel(t.n, func(i int) error { return write.copy(ctx, t, fmt.Sprint("/", i)) })
	}
}

func readByGo(ctx context.Context, t *trial, path string, w io.Writer) error {
	info, err := t.client.Files().Stat(ctx, path)
	if err != nil {
		return err
	}
	return t.client.Files().Copy(ctx, w, info)
}

func readByHTTP(ctx context.Context, t *trial, path string, w io.Writer) error {
	return t.ask(ctx, "GET", hdfs+path+"?op=OPEN", nil, w)
}

func readEach(read func(context.Context, *trial, string, io.Writer) error) func(context.Context, *trial) error {
	return func(ctx context.Context, t *trial) error {
		texts := make([]bytes.Buffer, t.n)
		err := parallel(t.n, func(i int) error { return read(ctx, t, fmt.Sprint(t.input(), "/", i), &texts[i-1]) })
		for _, text := range texts {
			t.out.Write(text.Bytes())
		}
		return err
	}
}
