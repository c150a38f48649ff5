package task

import (
	"bytes"
	"errors"
	"io"

	"golang.org/x/sync/errgroup"

	"github.com/p2pmr/p2pmr/blocks/fsys"
	"github.com/p2pmr/p2pmr/coordinator/jobpb"
)

// Small files that follow each other in a split travel from host to worker as a batch: one file
// that holds them back to back. For a split of n pieces, the batch that starts at piece i is piece n+i.
const (
	smallFile   = 128 << 10
	readsAtOnce = 32
)

// batchAt returns where the files of the batch that starts at a piece begin, and last where it ends.
func batchAt(split *jobpb.Split, first int) []int64 {
	starts := []int64{0}
	for _, p := range split.Pieces[first:] {
		end := starts[len(starts)-1] + p.File.Size
		if p.File.Size > smallFile || end > MaxData {
			break
		}
		starts = append(starts, end)
	}
	return starts
}

// ServeBatches adds to a host's files the batches that a worker asks for, and refuses pieces that the split lacks.
func ServeBatches(files Files, split *jobpb.Split) Files { return batchServer{files, split} }

type batchServer struct {
	Files
	split *jobpb.Split
}

func (s batchServer) Open(piece int) (fsys.File, error) {
	first := piece - len(s.split.GetPieces())
	if piece < 0 || first >= len(s.split.GetPieces()) {
		return nil, errors.New("the worker asked for a file that is not in its split")
	}
	if first < 0 {
		return s.Files.Open(piece)
	}
	starts := batchAt(s.split, first)
	data := make([]byte, starts[len(starts)-1])
	var reads errgroup.Group
	reads.SetLimit(readsAtOnce)
	for i, end := range starts[1:] {
		reads.Go(func() error {
			file, err := s.Files.Open(first + i)
			if err != nil {
				return err
			}
			return readAll(file, data[starts[i]:end])
		})
	}
	return heldFile{bytes.NewReader(data)}, reads.Wait()
}

// readAll fills data from the start of a file, and closes that.
func readAll(file fsys.File, data []byte) error {
	_, err := io.ReadFull(io.NewSectionReader(file, 0, int64(len(data))), data)
	return errors.Join(err, file.Close())
}

type heldFile struct{ *bytes.Reader }

func (heldFile) Close() error { return nil }

// batchReader is a worker's files, with the small ones taken from batches.
type batchReader struct {
	hostFiles
	first  int
	starts []int64
	data   []byte // nil if the batch could not be read
}

func (r *batchReader) Open(piece int) (fsys.File, error) {
	if piece < r.first || piece >= r.first+len(r.starts)-1 {
		r.first, r.starts, r.data = piece, batchAt(r.split, piece), nil
		if files := len(r.starts) - 1; files > 1 {
			data := make([]byte, r.starts[files])
			if readAll(hostFile{r.worker, int32(len(r.split.Pieces) + piece), r.starts[files]}, data) == nil {
				r.data = data
			}
		}
	}
	if r.data == nil { // on its own, each file has its own error
		return r.hostFiles.Open(piece)
	}
	i := piece - r.first
	return heldFile{bytes.NewReader(r.data[r.starts[i]:r.starts[i+1]])}, nil
}
