package streaming

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"

	"github.com/p2pmr/p2pmr/api/streaming/typedbytes"
	"github.com/p2pmr/p2pmr/blocks/format/seqfile"
	"github.com/p2pmr/p2pmr/coordinator/jobpb"
)

// room bounds one record, and is told when one grows large.
type room interface {
	LongestLine() int
	Holding(bytes int)
}

// classes returns those of the records that a script makes, unless it is the identity.
func (s script) classes() (key, value seqfile.Class) {
	switch mode := s.Stdout.GetMode(); {
	case s.Text() == "":
	case mode == jobpb.PipeMode_PIPE_MODE_KEY_ONLY:
		return seqfile.Text, seqfile.Null
	case mode == jobpb.PipeMode_PIPE_MODE_RAW_BYTES:
		return seqfile.Bytes, seqfile.Bytes
	case mode == jobpb.PipeMode_PIPE_MODE_TYPED_BYTES:
		return seqfile.TypedBytes, seqfile.TypedBytes
	}
	return seqfile.Text, seqfile.Text
}

// decoder returns what reads all of a command's stdout as records.
func decoder(s script, room room, to sink) func(io.Reader) error {
	r := &record{}
	r.keyClass, r.valueClass = s.classes()
	separator, fields := []byte(cmp.Or(s.Stdout.GetSeparator(), "\t")), max(s.Stdout.GetKeyFields(), 1)
	var line func([]byte) error
	switch s.Stdout.GetMode() {
	case jobpb.PipeMode_PIPE_MODE_RAW_BYTES:
		return func(stdout io.Reader) error { return s.readPairs(stdout, typedbytes.ReadSized, room, r, to) }
	case jobpb.PipeMode_PIPE_MODE_TYPED_BYTES:
		return func(stdout io.Reader) error { return s.readPairs(stdout, typedbytes.Read, room, r, to) }
	case jobpb.PipeMode_PIPE_MODE_KEY_ONLY:
		line = func(line []byte) error {
			r.key, r.value = withoutCR(line), nil
			return to(r)
		}
	case jobpb.PipeMode_PIPE_MODE_TEXT:
		line = func(line []byte) error {
			line = withoutCR(line)
			end := keyEnd(line, separator, fields)
			r.key, r.value = line[:end], line[min(end+len(separator), len(line)):]
			return to(r)
		}
	case jobpb.PipeMode_PIPE_MODE_LINES:
		line = func(line []byte) error {
			end := keyEnd(line, separator, fields)
			r.key, r.value = line[:end], line[end:]
			return to(r)
		}
	}
	return func(stdout io.Reader) error { return readLines(stdout, room, line) }
}

// recut finds the keys of LINES that no mapper has printed.
func recut(pipe *jobpb.Pipe, to sink) sink {
	tab, fields := []byte{'\t'}, max(pipe.GetKeyFields(), 1)
	var joined []byte
	return func(r *record) error {
		line := r.key
		if len(r.value) > 0 {
			joined = append(append(joined[:0], r.key...), r.value...)
			line = joined
		}
		end := keyEnd(line, tab, fields)
		r.key, r.value = line[:end], line[end:]
		return to(r)
	}
}

func withoutCR(line []byte) []byte {
	if last := len(line) - 1; last >= 0 && line[last] == '\r' {
		return line[:last]
	}
	return line
}

// keyEnd returns where the nth separator starts, or the line's length if it has fewer.
func keyEnd(line, separator []byte, n int32) int {
	for from := 0; ; from += len(separator) {
		var at int
		if len(separator) == 1 {
			at = bytes.IndexByte(line[from:], separator[0])
		} else {
			at = bytes.Index(line[from:], separator)
		}
		if at < 0 {
			return len(line)
		}
		if from, n = from+at, n-1; n == 0 {
			return from
		}
	}
}

// readLines cuts at LF only, so that a lone CR in a command's output stays data.
func readLines(r io.Reader, room room, each func(line []byte) error) error {
	first := lineBuffers.Get().(*[pipeBuffer]byte)
	defer lineBuffers.Put(first)
	buffer, held := first[:], 0 // of a line that is not complete yet
	for {
		if held == len(buffer) {
			longest := room.LongestLine()
			if held > longest {
				return fmt.Errorf("a command printed a line of more than %d MiB; end each record with a line feed, or raise --memory", longest>>20)
			}
			size := min(2*held, longest+1)
			room.Holding(size)
			buffer = append(make([]byte, 0, size), buffer...)[:size]
		}
		n, err := r.Read(buffer[held:])
		data, start := buffer[:held+n], 0
		for from := held; ; from = start {
			at := bytes.IndexByte(data[from:], '\n')
			if at < 0 {
				break
			}
			if err := each(data[start : from+at]); err != nil {
				return err
			}
			start = from + at + 1
		}
		if held = len(data) - start; start > 0 {
			copy(buffer, data[start:])
		}
		switch {
		case err == nil:
		case !errors.Is(err, io.EOF):
			return err
		case held > 0:
			return each(buffer[:held])
		default:
			return nil
		}
	}
}

// badOutput is binary output that cannot be read. If it is cut short, the exit status says more.
type badOutput struct{ error }

func (b badOutput) Unwrap() error { return b.error }

func (s script) readPairs(stdout io.Reader, read func([]byte, *bufio.Reader, int) ([]byte, error), room room, r *record, to sink) (err error) {
	buffered, longest, told := bufio.NewReaderSize(stdout, pipeBuffer), room.LongestLine(), pipeBuffer
	var key, value []byte
	for number := 1; ; number++ {
		if key, err = read(key[:0], buffered, longest); errors.Is(err, io.EOF) {
			return nil
		} else if err == nil {
			value, err = read(value[:0], buffered, longest-len(key))
		}
		if errors.Is(err, io.EOF) {
			err = io.ErrUnexpectedEOF
		}
		if err != nil {
			return badOutput{fmt.Errorf("record %d from the %s `%s` cannot be read (%w); have it print whole keys and values as -io says, and nothing else", number, s.role, s.Text(), err)}
		}
		if size := cap(key) + cap(value); size > told {
			room.Holding(size)
			told = size
		}
		r.key, r.value = key, value
		if err := to(r); err != nil {
			return err
		}
	}
}
