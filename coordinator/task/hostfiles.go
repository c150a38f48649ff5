package task

import (
	"errors"
	"io"
	"math"

	"github.com/p2pmr/p2pmr/blocks/fsys"
	"github.com/p2pmr/p2pmr/coordinator/jobpb"
)

// hostFiles reads and writes through the host.
type hostFiles struct {
	worker *worker
	split  *jobpb.Split
}

func (h hostFiles) Open(piece int) (fsys.File, error) {
	file := h.split.Pieces[piece].File
	if fsys.IsTable(file.Path) {
		return hostFile{h.worker, int32(piece), unknownSize}, nil
	}
	return hostFile{h.worker, int32(piece), file.Size}, nil
}

func (h hostFiles) Write(p []byte) (int, error) {
	for rest := p; len(rest) > 0; rest = rest[min(len(rest), MaxData):] {
		h.worker.send(&jobpb.FromWorker{Kind: &jobpb.FromWorker_Write{Write: true}}, rest[:min(len(rest), MaxData)])
	}
	return len(p), nil
}

// unknownSize is that of a region, which ends where a read falls short.
const unknownSize = math.MaxInt64

// hostFile serves one reader at a time, as a task has only one.
type hostFile struct {
	worker *worker
	piece  int32
	size   int64
}

func (f hostFile) ReadAt(p []byte, offset int64) (n int, err error) {
	for got, done := new(int), make(chan error); n < len(p); {
		length := int(min(int64(len(p)-n), MaxData, f.size-offset))
		if length <= 0 {
			return n, io.EOF
		}
		f.worker.reads <- readRequest{p[n : n+length], got, done}
		f.worker.send(&jobpb.FromWorker{Kind: &jobpb.FromWorker_Read{Read: &jobpb.Read{Piece: f.piece, Offset: offset, Length: int32(length)}}}, nil)
		if err := <-done; f.size == unknownSize && errors.Is(err, io.ErrUnexpectedEOF) {
			return n + *got, io.EOF
		} else if err != nil {
			return n, err
		}
		n, offset = n+length, offset+int64(length)
	}
	return n, nil
}

func (hostFile) Close() error { return nil }
