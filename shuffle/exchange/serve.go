// Package exchange moves one partition of some runs from the peers that made them to the peer
// that merges them. Segments travel as they are, so the checksums that their writer made are
// verified by their last reader.
package exchange

import (
	"path/filepath"
	"sync"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/p2pmr/p2pmr/dht"
	"github.com/p2pmr/p2pmr/shuffle/exchange/exchangepb"
	"github.com/p2pmr/p2pmr/shuffle/run"
)

const (
	// pieceSize, with its framing, fits a buffer of gRPC's pool.
	pieceSize  = 1<<20 - 64<<10
	maxIndexes = 1000
)

var buffers = sync.Pool{New: func() any { return new([pieceSize]byte) }}

// Exchange serves and fetches the runs below a node's scratch folder.
type Exchange struct {
	peers dht.Peers
	disk  Disk
	root  string
}

// New serves the runs below root.
func New(services grpc.ServiceRegistrar, peers dht.Peers, disk Disk, root string) *Exchange {
	exchangepb.RegisterExchangeServer(services, server{disk: disk, root: root})
	return &Exchange{peers, disk, root}
}

type server struct {
	exchangepb.UnimplementedExchangeServer
	disk Disk
	root string
}

func (s server) Fetch(request *exchangepb.Request, stream grpc.ServerStreamingServer[exchangepb.Piece]) error {
	buffer := buffers.Get().(*[pieceSize]byte)
	defer buffers.Put(buffer)
	out := sender{disk: s.disk, stream: stream, data: buffer[:0], noData: request.NoData}
	for _, name := range request.Runs {
		if !filepath.IsLocal(name) {
			return status.Errorf(codes.InvalidArgument, "%q names no run", name)
		}
		if err := out.addRun(filepath.Join(s.root, name), int(request.Partition)); err != nil {
			return err
		}
	}
	return out.flush()
}

// sender packs small segments together, since a job may have a hundred thousand runs.
type sender struct {
	disk    Disk
	stream  grpc.ServerStreamingServer[exchangepb.Piece]
	indexes []*exchangepb.Index
	data    []byte
	noData  bool
}

func (s *sender) addRun(path string, partition int) error {
	if len(s.indexes) == maxIndexes {
		if err := s.flush(); err != nil {
			return err
		}
	}
	index := &exchangepb.Index{}
	s.indexes = append(s.indexes, index)
	segments, err := s.disk.Segments(path, partition)
	if err != nil {
		index.Error = err.Error()
	}
	for _, segment := range segments {
		index.Lengths, index.Widest = append(index.Lengths, segment.Length), segment.Widest
	}
	return s.addSegments(path, segments)
}

func (s *sender) addSegments(path string, segments []run.Segment) error {
	if len(segments) == 0 || s.noData {
		return nil
	}
	file, err := s.disk.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	for _, segment := range segments {
		for at, end := segment.Offset, segment.Offset+segment.Length; at < end; {
			if len(s.data) == pieceSize {
				if err := s.flush(); err != nil {
					return err
				}
			}
			room := s.data[len(s.data):min(pieceSize, int64(len(s.data))+end-at)]
			if _, err := file.ReadAt(room, at); err != nil {
				return err
			}
			s.data, at = s.data[:len(s.data)+len(room)], at+int64(len(room))
		}
	}
	return nil
}

func (s *sender) flush() error {
	err := s.stream.Send(&exchangepb.Piece{Indexes: s.indexes, Data: s.data})
	s.indexes, s.data = nil, s.data[:0]
	return err
}
