package shard

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"time"

	"google.golang.org/grpc"

	"github.com/p2pmr/p2pmr/dht/delay"
	"github.com/p2pmr/p2pmr/dht/kv"
	pb "github.com/p2pmr/p2pmr/dht/shard/shardpb"
)

// A cut is the state of all shards at one moment.
//
//  1. Every leader pauses its proposals, and pins its state.
//  2. Once all have, each has a majority confirm that its state is still that, and goes on. So all
//     pinned states held together at the moment between the two steps.
//  3. The states are read at leisure. A prepared part counts if its home had committed by then,
//     which a home remembers for as long as any of its parts is prepared.

const (
	// pinTimeout bounds the first two steps of one try.
	pinTimeout = 5 * time.Second
	// cutPatience is how long a cut is tried again while shards split or change leaders.
	cutPatience = 2 * time.Minute
)

// ErrCutLost says that a node stopped answering while a cut was read from it. A new cut may succeed.
var ErrCutLost = errors.New("a node was lost while its metadata was read")

// pin is one shard's share of a cut.
type pin struct {
	*pb.Pinned
	stream grpc.BidiStreamingClient[pb.PinStep, pb.Pinned]
}

// Cut ranges over the entries that keys held at one moment after the ranging began, in order. Writers
// wait for about two round trips, however long the reading takes.
func (r *Router) Cut(ctx context.Context, keys kv.Range) iter.Seq2[kv.Entry, error] {
	return func(yield func(kv.Entry, error) bool) {
		pins, release, err := r.takeCut(ctx)
		if err != nil {
			yield(kv.Entry{}, err)
			return
		}
		defer release()
		committed := map[string]bool{}
		for _, p := range pins {
			for _, txn := range p.Committed {
				committed[string(txn)] = true
			}
		}
		for _, p := range pins {
			more, err := p.read(keys, committed, release, func(w *pb.Write) bool {
				return w.Delete || yield(kv.Entry{Key: w.Key, Value: w.Value}, nil)
			})
			if err != nil {
				yield(kv.Entry{}, cmp.Or(context.Cause(ctx), fmt.Errorf("%w: %w", ErrCutLost, err)))
			}
			if !more {
				return
			}
		}
	}
}

func (r *Router) takeCut(ctx context.Context) ([]*pin, context.CancelFunc, error) {
	for deadline := time.Now().Add(cutPatience); ; {
		shards, err := r.survey(ctx)
		if err != nil {
			return nil, nil, err
		}
		began := time.Now()
		try, release := context.WithCancel(ctx)
		watchdog := time.AfterFunc(pinTimeout, release)
		pins, err := r.pinAll(try, shards)
		if watchdog.Stop() && err == nil {
			return pins, release, nil
		}
		release()
		// Writers get most of the time, however often it fails.
		if !delay.For(ctx, maxPause+3*time.Since(began)) {
			return nil, nil, context.Cause(ctx)
		}
		if time.Now().After(deadline) {
			return nil, nil, fmt.Errorf("%w: the metadata shards did not all hold still once in %v (%w); try again once `p2pmr cluster status` says that the cluster is settled",
				kv.ErrUnavailable, cutPatience, cmp.Or(err, context.DeadlineExceeded))
		}
	}
}

// survey returns every shard as its leader sees it, in order of keys.
func (r *Router) survey(ctx context.Context) (shards []*pb.Status, err error) {
	var next []ID
	seen := map[ID]bool{}
	for id := range ID(Count) {
		next, seen[id] = append(next, id), true
	}
	type answer struct {
		reply *pb.Reply
		err   error
	}
	for len(next) > 0 {
		answers := each(next, func(id ID) answer {
			reply, err := r.call(ctx, &pb.Request{Shard: uint64(id), Op: &pb.Request_Verify{Verify: &pb.Verify{}}})
			return answer{reply, err}
		})
		next = nil
		for _, a := range answers {
			if a.err != nil {
				return nil, a.err
			}
			s := a.reply.Shards[0]
			if end := s.Range.GetEnd(); AllKeys.Contains(end) && !seen[IDAt(end)] {
				next, seen[IDAt(end)] = append(next, IDAt(end)), true
			}
			shards = append(shards, s)
		}
	}
	slices.SortFunc(shards, func(a, b *pb.Status) int { return bytes.Compare(a.Range.GetStart(), b.Range.GetStart()) })
	return shards, nil
}

// pinAll takes the first two steps. The pins last as long as ctx.
func (r *Router) pinAll(ctx context.Context, shards []*pb.Status) ([]*pin, error) {
	pins := map[*pb.Status]*pin{}
	ordered := make([]*pin, len(shards))
	for i, s := range shards {
		ordered[i] = &pin{}
		pins[s] = ordered[i]
	}
	err := cmp.Or(each(shards, func(s *pb.Status) (err error) {
		p := pins[s]
		if p.stream, err = pb.NewCutsClient(r.peers.Bulk(s.Leader)).Pin(ctx); err == nil {
			p.Pinned, err = p.step(&pb.PinStep{Shard: s.Shard})
		}
		return err
	})...)
	if err != nil {
		return nil, err
	}
	var end []byte
	for _, p := range ordered {
		if !bytes.Equal(p.Range.GetStart(), end) {
			return nil, errChanged
		}
		end = p.Range.GetEnd()
	}
	if !bytes.Equal(end, AllKeys.End) {
		return nil, errChanged
	}
	return ordered, cmp.Or(each(ordered, func(p *pin) error {
		_, err := p.step(&pb.PinStep{})
		return err
	})...)
}

func (p *pin) step(step *pb.PinStep) (*pb.Pinned, error) {
	_ = p.stream.Send(step) // Recv says why it failed
	return p.stream.Recv()
}

// read visits the pinned entries in keys, as the committed ones of the prepared parts leave them.
func (p *pin) read(keys kv.Range, committed map[string]bool, giveUp func(), visit func(*pb.Write) bool) (more bool, err error) {
	var late []*pb.Write // no two prepared parts write one key
	for _, part := range p.Held {
		for _, w := range part.Writes {
			if committed[string(part.Ref.Txn)] && keys.Contains(w.Key) {
				late = append(late, w)
			}
		}
	}
	slices.SortFunc(late, func(a, b *pb.Write) int { return bytes.Compare(a.Key, b.Key) })
	if err := p.stream.Send(&pb.PinStep{Range: pb.NewRange(keys)}); err != nil {
		return false, err
	}
	for {
		watchdog := time.AfterFunc(chunkTimeout, giveUp)
		page, err := p.stream.Recv()
		watchdog.Stop()
		if errors.Is(err, io.EOF) {
			return !slices.ContainsFunc(late, func(w *pb.Write) bool { return !visit(w) }), nil
		} else if err != nil {
			return false, err
		}
		for _, e := range page.Entries {
			replaced := false
			for ; len(late) > 0 && bytes.Compare(late[0].Key, e.Key) <= 0; late = late[1:] {
				if replaced = bytes.Equal(late[0].Key, e.Key); !visit(late[0]) {
					return false, nil
				}
			}
			if !replaced && !visit(e) {
				return false, nil
			}
		}
	}
}
