package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/p2pmr/p2pmr/api/thriftrpc"
)

type fields = thriftrpc.Struct

// parallel calls do for 1 to n, as many at a time as `fs put` copies files.
func parallel(n int, do func(i int) error) error {
	var group errgroup.Group
	group.SetLimit(16)
	for i := range n {
		group.Go(func() error { return do(i + 1) })
	}
	return group.Wait()
}

var web = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 16}}

// ask sends a request to a node's HTTP gateway, and copies the answer to w.
func (t *trial) ask(ctx context.Context, method, path string, body io.Reader, w io.Writer) error {
	request, err := http.NewRequestWithContext(ctx, method, "http://"+t.cluster.Info(0).HTTP+path, body)
	if err != nil {
		return err
	}
	request.Header.Set("Authorization", "Bearer "+t.client.Token())
	answer, err := web.Do(request)
	if err != nil {
		return err
	}
	defer answer.Body.Close()
	if answer.StatusCode >= http.StatusMultipleChoices {
		return fmt.Errorf("%s gives %s", path, answer.Status)
	}
	_, err = io.Copy(w, answer.Body)
	return err
}

// request is a way that takes one request, in whose path $IN and $T stand as in a script.
func request(via, method, path, then string) way {
	return way{via, func(ctx context.Context, t *trial) error {
		return t.ask(ctx, method, strings.NewReplacer("$IN", t.input(), "$T", t.shared).Replace(path), nil, &t.out)
	}, then}
}

// thrift is a connection that keeps its first error, and makes no call after that.
type thrift struct {
	io.Reader
	io.Writer
	err error
}

func withThrift(ctx context.Context, addr string, use func(*thrift)) error {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", addr)
	if err != nil {
		return err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })() // which ends a call that waits
	c := &thrift{Reader: bufio.NewReader(conn), Writer: conn}
	use(c)
	return c.err
}

func (c *thrift) call(ctx context.Context, method string, args fields) (result fields) {
	if c.err == nil {
		if result, c.err = thriftrpc.Ask(ctx, c, method, args); result[1] != nil || result[2] != nil {
			c.err = fmt.Errorf("%s: %v", method, result)
		}
	}
	return result
}

// hive makes a call of HiveServer2's.
func (c *thrift) hive(ctx context.Context, method string, request fields) fields {
	response := c.call(ctx, method, fields{1: request}).Struct(0)
	if problem := response.Struct(1).Text(5); problem != "" {
		c.err = errors.New(problem)
	}
	return response
}

func handle(h fields) fields {
	return fields{1: fields{1: thriftrpc.Binary(h.Struct(1).Text(1)), 2: thriftrpc.Binary(h.Struct(1).Text(2))}}
}

// hiveServer runs the statements of q.sql, a line each, and prints their rows.
func hiveServer(ctx context.Context, t *trial) error {
	script, err := os.ReadFile(t.folder + "/q.sql")
	if err != nil {
		return err
	}
	return withThrift(ctx, t.cluster.Info(1).Hive, func(c *thrift) {
		const version = int32(9)
		session := handle(c.hive(ctx, "OpenSession", fields{1: version, 3: t.client.Token(), 4: map[string]string{"set:hivevar:U": t.own}}).Struct(3))
		for statement := range strings.Lines(string(script)) {
			op := handle(c.hive(ctx, "ExecuteStatement", fields{1: session, 2: strings.TrimRight(statement, ";\n"), 4: true}).Struct(2))
			for more := true; more; {
				page := c.hive(ctx, "FetchResults", fields{1: op, 3: int64(10_000)})
				t.printColumns(thriftrpc.Field[[]any](page.Struct(3), 3))
				more = thriftrpc.Field[bool](page, 2)
			}
			c.hive(ctx, "CloseOperation", fields{1: op})
		}
	})
}

func (t *trial) printColumns(unions []any) {
	var columns [][]any
	for _, union := range unions {
		for _, typed := range union.(fields) {
			columns = append(columns, thriftrpc.Field[[]any](typed.(fields), 1))
		}
	}
	for row := 0; len(columns) > 0 && row < len(columns[0]); row++ {
		for _, column := range columns {
			fmt.Fprint(&t.out, column[row], "\t")
		}
		t.out.Bytes()[t.out.Len()-1] = '\n'
	}
}
