package exec

import (
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"strconv"
	"strings"

	"github.com/p2pmr/p2pmr/api/query/expr"
	"github.com/p2pmr/p2pmr/api/query/plan"
	"github.com/p2pmr/p2pmr/api/query/storage"
	"github.com/p2pmr/p2pmr/api/query/types"
	"github.com/p2pmr/p2pmr/api/query/vec"
	"github.com/p2pmr/p2pmr/api/streaming"
)

// conversation is a script at work. Its pipes have goroutines of their own, but what they move is
// made and taken on the operators' one, so that nothing else is shared.
type conversation struct {
	// The receiver of a chunk or a batch borrows it until it answers on fed or taken.
	chunks  chan []byte
	fed     chan error
	batches chan *vec.Batch
	taken   chan error
	// deaf is closed once the script takes no more, and ended once it is gone.
	deaf, ended chan struct{}
	enough      *stop
	to          vec.Sink
	failed      error // of to
	kill        func()
}

func tableOf(columns []plan.Column, format storage.Format) *storage.Table {
	t := &storage.Table{Name: "a script's rows", Format: format}
	for _, c := range columns {
		t.Columns = append(t.Columns, types.Field{Name: c.Name, Type: c.Type})
	}
	return t
}

func (r *runner) script(n *plan.Script, to vec.Sink) error {
	ctx, kill := context.WithCancel(r.space.Context)
	defer kill()
	c := &conversation{
		chunks: make(chan []byte), fed: make(chan error, 1), batches: make(chan *vec.Batch), taken: make(chan error),
		deaf: make(chan struct{}), ended: make(chan struct{}), enough: &stop{}, to: to, kill: kill,
	}
	// The reader's warnings wait until its goroutine has ended.
	counts, firsts, readEnv := map[string]int64{}, map[string]string{}, *r.Env.Env
	readEnv.Warn = func(what string, count int64, where string) {
		if counts[what] += count; firsts[what] == "" {
			firsts[what] = where
		}
	}
	reader, err := storage.NewReader(storage.Request{
		Table: tableOf(n.Out, n.Stdout), Fields: firstPlaces(len(n.Out)),
		Bad: func(count int64, where string) {
			readEnv.Warn(storage.BadFields, count, where)
		},
	}, &readEnv)
	if err != nil {
		return err
	}
	writer, err := storage.NewWriter(c, tableOf(n.In.Columns(), n.Stdin), r.Env.Env)
	if err != nil {
		return err
	}
	stderr := &tail{to: r.Stderr}
	shell := streaming.Shell{Command: n.Command, Env: r.scriptEnv(), Stderr: stderr, Progress: r.space.Progress}
	var exit error
	go func() {
		defer close(c.ended)
		exit = shell.Run(ctx, c.feed, func(stdout io.Reader) error {
			return reader.ReadStream("the output of `"+n.Command+"`", stdout, func(b *vec.Batch) error {
				c.batches <- b
				return <-c.taken
			})
		})
	}()
	err = r.run(n.In, nil, writer.Write)
	if closing := writer.Close(); err == nil {
		err = closing
	}
	if err = c.enough.unless(err); err != nil {
		kill()
		c.failed = err
	}
	close(c.chunks)
	c.await(nil)
	for what, count := range counts {
		r.Warn(what, count, firsts[what])
	}
	if c.failed != nil {
		return c.failed
	} else if err := r.space.Tick(); err != nil {
		return err
	}
	return explainExit(n.Command, exit, stderr)
}

// scriptEnv lets a side file be run by its name. The task's own folder already has links to them.
func (r *runner) scriptEnv() []string {
	env := append(os.Environ(), "P2PMR_TASK="+strconv.Itoa(r.Task))
	if r.Files != "" {
		env = append(env, "PATH="+os.Getenv("PATH")+":"+r.Files)
	}
	return env
}

func (c *conversation) feed(stdin io.Writer) error {
	defer close(c.deaf)
	for chunk := range c.chunks {
		_, err := stdin.Write(chunk)
		if c.fed <- err; err != nil {
			return err
		}
	}
	return nil
}

// await passes on the script's rows until it has ended or answer comes. It reports whether that was nil.
func (c *conversation) await(answer <-chan error) bool {
	for {
		select {
		case err := <-answer:
			return err == nil
		case <-c.ended:
			return false
		case b := <-c.batches:
			if c.failed == nil {
				c.failed = c.to(b)
			}
			if c.failed != nil {
				c.kill()
			}
			c.taken <- c.failed
		}
	}
}

// Write feeds the script, and stops the input once that is of no more use.
func (c *conversation) Write(p []byte) (int, error) {
	select {
	case c.chunks <- p:
		if c.await(c.fed) && c.failed == nil {
			return len(p), nil
		}
	case <-c.deaf:
	case <-c.ended:
	}
	return 0, c.enough
}

// tail keeps the end of what passes through it.
type tail struct {
	to   io.Writer
	kept []byte
}

func (t *tail) Write(p []byte) (int, error) {
	const tailBytes = 1 << 10
	t.kept = append(t.kept, p...)
	if t.kept = t.kept[max(len(t.kept)-tailBytes, 0):]; t.to != nil {
		_, _ = t.to.Write(p) // a log that has gone is no fault
	}
	return len(p), nil
}

// explainExit takes a status as the query's fault. A signal may have come from elsewhere, so another attempt may do better.
func explainExit(command string, err error, stderr *tail) error {
	exit, ok := errors.AsType[*exec.ExitError](err)
	if !ok {
		return err
	}
	advice := "fix it and rerun"
	if code := exit.ExitCode(); code == 126 || code == 127 {
		advice = "check its name and its #! line, and send it with ADD FILE or SHIP"
	}
	if said := strings.TrimSpace(string(stderr.kept)); said != "" {
		advice += ". Its last words:\n" + said
	}
	failure := expr.Failf("the script `%s` ended with %v; %s", command, exit, advice)
	if code := exit.ExitCode(); code < 0 || code > 128 && code < 160 {
		return errors.New(failure.Error())
	}
	return failure
}
