package exchange

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"syscall"

	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc/status"

	"github.com/p2pmr/p2pmr/dht"
	"github.com/p2pmr/p2pmr/dht/ring"
	"github.com/p2pmr/p2pmr/shuffle/exchange/exchangepb"
	"github.com/p2pmr/p2pmr/shuffle/run"
)

// peersAtOnce bounds the buffers of one fetch.
const peersAtOnce = 4

// Run is one run to fetch, and what came of that.
type Run struct {
	Node string
	// Name is its path below that node's scratch folder.
	Name string

	Segments []run.Segment
	// Lost says why its node did not give it.
	Lost error
}

// Fetch fills in one partition of runs. Those of other nodes are copied into dir, on one stream
// for each node. An error is this node's own, and says nothing of the runs.
func (e *Exchange) Fetch(ctx context.Context, runs []Run, partition int, dir string) error {
	byNode := map[string][]*Run{}
	var bytes int64 // of the partition
	for i := range runs {
		if r := &runs[i]; r.Node == e.peers.Self() {
			r.Segments, r.Lost = e.disk.Segments(filepath.Join(e.root, r.Name), partition)
			for _, s := range r.Segments {
				bytes += s.Length
			}
		} else {
			byNode[r.Node] = append(byNode[r.Node], r)
		}
	}
	fetches, fetching := errgroup.WithContext(ctx)
	fetches.SetLimit(peersAtOnce)
	for node, runs := range byNode { // in random order, so that reducers do not all start at one node
		fetches.Go(func() error {
			path, file, err := e.disk.Create(dir)
			if err != nil {
				return err
			}
			return errors.Join(e.copy(fetching, node, runs, partition, path, file), file.Close())
		})
	}
	err := fetches.Wait()
	if errors.Is(err, syscall.ENOSPC) {
		for node, runs := range byNode {
			bytes += e.measure(ctx, node, runs, partition)
		}
		err = &run.NoRoomError{Partition: partition, Bytes: bytes}
	}
	return errors.Join(err, dht.Ended(ctx))
}

func (e *Exchange) ask(ctx context.Context, node string, runs []*Run, request *exchangepb.Request) (exchangepb.Exchange_FetchClient, error) {
	for _, r := range runs {
		request.Runs = append(request.Runs, r.Name)
	}
	return exchangepb.NewExchangeClient(e.peers.Bulk(node)).Fetch(ctx, request, lendData())
}

// measure returns how much of a partition a node has, as far as it will say.
func (e *Exchange) measure(ctx context.Context, node string, runs []*Run, partition int) (bytes int64) {
	stream, err := e.ask(ctx, node, runs, &exchangepb.Request{Partition: int32(partition), NoData: true})
	for err == nil {
		var piece *exchangepb.Piece
		piece, err = stream.Recv()
		for _, index := range piece.GetIndexes() {
			for _, length := range index.Lengths {
				bytes += length
			}
		}
	}
	return bytes
}

func (e *Exchange) copy(ctx context.Context, node string, runs []*Run, partition int, path string, out io.Writer) error {
	stream, err := e.ask(ctx, node, runs, &exchangepb.Request{Partition: int32(partition)})
	var promised, written int64
	unindexed := runs
	for err == nil {
		var piece *exchangepb.Piece
		if piece, err = stream.Recv(); err != nil {
			break
		}
		for _, index := range piece.Indexes[:min(len(piece.Indexes), len(unindexed))] {
			r := unindexed[0]
			if unindexed = unindexed[1:]; index.Error != "" {
				r.Lost = fmt.Errorf("node %s no longer has a run: %s", ring.Short(node), index.Error)
			}
			for _, length := range index.Lengths {
				r.Segments = append(r.Segments, run.Segment{Path: path, Offset: promised, Length: length, Widest: index.Widest})
				promised += length
			}
		}
		if _, err := out.Write(piece.Data); err != nil {
			return err
		}
		written += int64(len(piece.Data))
	}
	if errors.Is(err, io.EOF) && len(unindexed) == 0 && written == promised {
		return nil
	}
	for _, r := range runs {
		r.Lost = fmt.Errorf("node %s could not fetch runs from node %s: %s", ring.Short(e.peers.Self()), ring.Short(node), status.Convert(err).Message())
	}
	return nil
}
