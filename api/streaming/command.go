package streaming

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
)

const pipeBuffer = 256 << 10

// For a task with little input, fresh buffers and their collection would cost as much as its command.
var (
	feedBuffers = sync.Pool{New: func() any { return bufio.NewWriterSize(nil, pipeBuffer) }}
	lineBuffers = sync.Pool{New: func() any { return new([pipeBuffer]byte) }}
)

// preamble makes a pipeline fail if any of its commands does, unless with an allowed status or by
// SIGPIPE (status 141), which only means that a later one had read enough.
func (c process) preamble() string {
	allowed := "0|141"
	for _, status := range c.Ok {
		allowed += fmt.Sprint("|", status)
	}
	return `set -o pipefail; trap 'p2pmr=($? "${PIPESTATUS[@]}"); [ $p2pmr = 0 ] && exit 0; ` +
		`for c in "${p2pmr[@]}"; do case $c in ` + allowed + `) ;; *) exit $c; esac; done; exit 0' EXIT; `
}

// command is a script that runs as a process.
type command struct {
	script
	task *attempt
}

var searches = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\b([efz]?grep|rg)\b`) })

func (c command) run(from feeder, read func(io.Reader) error) error {
	log := func(stderr io.Reader) {
		readStderr(stderr, os.Stderr, cmp.Or(c.task.spec.Scripts.Hadoop.GetReporterPrefix(), reportPrefix), c.task)
	}
	return process{c.script, c.task.env, c.task.Progress, log, c.explain}.run(c.task.Context(), from, read)
}

// process is a command with all that it needs of its task.
type process struct {
	script
	env      []string
	progress func()
	log      func(stderr io.Reader)
	// judge says what its exit means.
	judge func(exit error) error
}

// run feeds the command from one goroutine and reads it from another, so that neither pipe can
// block the other. Whether it may stop reading early is for its exit status to say.
func (c process) run(ctx context.Context, from feeder, read func(io.Reader) error) error {
	ctx, kill := context.WithCancel(ctx)
	defer kill()
	stderr, itsErr, err := os.Pipe()
	if err != nil {
		return err
	}
	defer stderr.Close()
	cmd, stdin, stdout, err := c.start(ctx, itsErr)
	_ = itsErr.Close() // the command has its own
	if err != nil {
		return c.explainStart(err)
	}
	defer stdout.Close()
	fed, ended := make(chan error, 1), make(chan error, 1)
	go func() {
		err := feed(inputPipe{stdin, c.progress}, from)
		if fed <- err; err != nil {
			kill()
		}
	}()
	output, messages := &outputPipe{file: stdout, progress: c.progress}, &outputPipe{file: stderr, progress: c.progress}
	var logging sync.WaitGroup
	defer logging.Wait()
	logging.Go(func() { c.log(messages) })
	go func() {
		err := cmd.Wait()
		_ = stdin.Close() // frees the feeder if a child that lives on holds the other end
		output.commandExited()
		messages.commandExited()
		ended <- err
	}()
	if err = read(output); err != nil && !cutShort(err) {
		kill()
	} else if output.abandoned {
		fmt.Fprintf(os.Stderr, "p2pmr: the %s left a process that holds its output open; that process is ended\n", c.role)
	}
	if errors.Is(err, errStillWriting) {
		err = fmt.Errorf("the %s `%s` %w", c.role, c.Text(), err)
	}
	exit := <-ended
	if cutShort(err) {
		return cmp.Or(<-fed, c.judge(exit), err)
	}
	return cmp.Or(<-fed, err, c.judge(exit))
}

// cutShort reports whether binary output ended within a record. A crash would be the better explanation.
func cutShort(err error) bool {
	_, bad := errors.AsType[badOutput](err)
	return bad && errors.Is(err, io.ErrUnexpectedEOF)
}

func (c process) start(ctx context.Context, stderr *os.File) (cmd *exec.Cmd, stdin, stdout *os.File, err error) {
	itsIn, stdin, err := os.Pipe()
	if err != nil {
		return nil, nil, nil, err
	}
	defer itsIn.Close()
	stdout, itsOut, err := os.Pipe()
	if err != nil {
		return nil, nil, nil, errors.Join(err, stdin.Close())
	}
	defer itsOut.Close()
	widen(itsIn)
	widen(itsOut)
	launch := func(argv []string) error {
		cmd = exec.CommandContext(ctx, argv[0], argv[1:]...)
		cmd.Env, cmd.Stdin, cmd.Stdout, cmd.Stderr = c.env, itsIn, itsOut, stderr
		return cmd.Start()
	}
	argv := []string{"bash", "-c", c.preamble() + c.Shell, c.role}
	if c.Shell == "" {
		argv = append([]string{findProgram(c.Argv[0], c.env)}, c.Argv[1:]...)
	}
	if err = launch(argv); errors.Is(err, syscall.ENOEXEC) { // a script with no #! line
		err = launch(append([]string{"/bin/sh"}, argv...))
	}
	if err != nil {
		return nil, nil, nil, errors.Join(err, stdin.Close(), stdout.Close())
	}
	return cmd, stdin, stdout, nil
}

// findProgram looks in the working folder, and then on the command's own PATH.
func findProgram(name string, env []string) string {
	if strings.Contains(name, "/") {
		return name
	}
	dirs := []string{"."}
	for _, variable := range env {
		if path, ok := strings.CutPrefix(variable, "PATH="); ok {
			dirs = append(dirs[:1], filepath.SplitList(path)...)
		}
	}
	for _, dir := range dirs {
		if path, err := exec.LookPath(cmp.Or(dir, ".") + "/" + name); err == nil {
			return path
		}
	}
	return name
}

func (c process) explainStart(err error) error {
	if c.Shell != "" {
		return fmt.Errorf("start the %s: %w; scripts need bash on every node", c.role, err)
	}
	return fmt.Errorf("the %s `%s` could not be run (%w); check its name and its #! line, and send it with -files", c.role, c.Text(), err)
}

func (c command) explain(err error) error {
	exit, ok := errors.AsType[*exec.ExitError](err)
	if !ok {
		return err
	}
	switch code := exit.ExitCode(); {
	case slices.Contains(c.Ok, int32(code)): // after an exec, which has no preamble
		return nil
	case c.AnyExit:
		fmt.Fprintf(os.Stderr, "p2pmr: warning: the %s `%s` ended with %v; its output is kept, and may be incomplete\n", c.role, c.Text(), err)
		c.task.Add("Scripts", "Failures ignored", 1)
		return nil
	case c.Shell == "": // in the words that tools look for
		if status, ok := exit.Sys().(syscall.WaitStatus); ok && status.Signaled() {
			code = 128 + int(status.Signal())
		}
		return fmt.Errorf("PipeMapRed.waitOutputThreads(): subprocess failed with code %d; fix the %s `%s` and rerun", code, c.role, c.Text())
	case code == 1 && searches().MatchString(c.Text()):
		return fmt.Errorf("the %s `%s` ended with exit status 1, as grep does when nothing matches; allow that with --ok-exit %[1]s=0,1", c.role, c.Text())
	case code == 126 || code == 127:
		return fmt.Errorf("the %s `%s` could not be run (exit status %d); check its name and its #! line, and send what it needs with --file", c.role, c.Text(), code)
	case code > 128 && code < 160:
		return fmt.Errorf("the %s `%s` ended with exit status %d (signal: %s); fix it and rerun", c.role, c.Text(), code, syscall.Signal(code-128))
	}
	return fmt.Errorf("the %s `%s` ended with %w; fix it and rerun", c.role, c.Text(), err)
}

// feed writes all input to w and closes it. A reader that has gone is no fault.
func feed(w io.WriteCloser, from feeder) error {
	defer w.Close()
	buffered := feedBuffers.Get().(*bufio.Writer)
	defer feedBuffers.Put(buffered)
	buffered.Reset(w)
	err := from(buffered)
	if err == nil {
		err = buffered.Flush()
	}
	if errors.Is(err, syscall.EPIPE) || errors.Is(err, os.ErrClosed) {
		return nil
	}
	return err
}
