package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"sync"

	"github.com/p2pmr/p2pmr/blocks/fsys"
	"github.com/p2pmr/p2pmr/coordinator/jobpb"
	"github.com/p2pmr/p2pmr/coordinator/task"
)

// call sends a request, serves the worker's reads and writes, and returns its answer.
// After an error the worker has been stopped.
func (p *process) call(ctx context.Context, request *jobpb.ToWorker, files task.Files, w *watch) (*jobpb.FromWorker, error) {
	defer context.AfterFunc(ctx, p.stop)()
	input := inputServer{files: files}
	defer input.close()
	for err := p.conn.Send(request, nil); err == nil; {
		m := &jobpb.FromWorker{}
		var data []byte
		if data, err = p.conn.Receive(m); err != nil {
			break
		}
		switch kind := m.Kind.(type) {
		case *jobpb.FromWorker_Read:
			answer := &jobpb.ToWorker_ReadError{}
			w.hold(1)
			if data, err = input.read(kind.Read); err != nil {
				answer.ReadError = err.Error()
			}
			w.hold(-1)
			err = p.conn.Send(&jobpb.ToWorker{Kind: answer}, data)
		case *jobpb.FromWorker_Write:
			w.hold(1)
			_, err = files.Write(data)
			if w.hold(-1); err != nil {
				p.stop()
				return nil, fmt.Errorf("write the output: %w", err)
			}
		case *jobpb.FromWorker_Pulse:
			w.pulse(kind.Pulse)
		default:
			return m, nil
		}
	}
	p.stop()
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	return nil, errEnded
}

var errEnded = errors.New("its worker process ended")

// goCrash finds the first line of what a Go program prints as it dies, and the first frame that is not Go's own.
var goCrash = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?m)^((?:panic|fatal error): .*)(?:(?s:.*?)^(?:main\.|[\w-]+\.[\w.-]+/).*\n\t(\S+))?`)
})

// obituary says why a worker ended in mid-task.
func (p *process) obituary(order *jobpb.Order, log []byte) error {
	if crash := goCrash().FindSubmatch(log); crash != nil && order.Spec.Scripts == nil {
		return fmt.Errorf("the job crashed at %s with %.300s; fix it and rerun", cmp.Or(string(crash[2]), "an unknown line"), crash[1])
	}
	return fmt.Errorf("the worker process ended (%s) while it ran %s; see what it printed, and whether the machine ran out of memory", p.cmd.ProcessState, subject(order))
}

// inputServer keeps open the file that the worker read last.
type inputServer struct {
	files task.Files
	piece int32
	file  fsys.File
	buf   []byte
}

func (s *inputServer) read(r *jobpb.Read) ([]byte, error) {
	if s.file == nil || s.piece != r.Piece {
		s.close()
		file, err := s.files.Open(int(r.Piece))
		if err != nil {
			return nil, err
		}
		s.file, s.piece = file, r.Piece
	}
	length := min(max(int(r.Length), 0), task.MaxData)
	if length > len(s.buf) {
		s.buf = make([]byte, length)
	}
	n, err := s.file.ReadAt(s.buf[:length], r.Offset)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return s.buf[:n], err
}

func (s *inputServer) close() {
	if s.file != nil {
		_ = s.file.Close() // only read
		s.file = nil
	}
}
