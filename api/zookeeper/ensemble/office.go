package ensemble

import (
	"context"
	"log/slog"
	"sync/atomic"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	pb "github.com/p2pmr/p2pmr/api/zookeeper/ensemble/ensemblepb"
	"github.com/p2pmr/p2pmr/dht"
	"github.com/p2pmr/p2pmr/dht/kv"
)

// probeTimeout is how long a silent primary keeps its office once a node has missed it.
const probeTimeout = time.Second

var errNotPrimary = status.Error(codes.Unavailable, "the node is not the primary of the coordination service")

// office makes a node the primary when that falls to it. A primary stays when its shard's lead moves,
// since a change of primary closes every connection.
type office struct {
	pb.UnimplementedEnsembleServer
	member  dht.Member
	log     *slog.Logger
	primary atomic.Pointer[primary]
	calls   chan call
	// taken is called on taking office.
	taken func()
}

// call asks the node to succeed a head. Done is closed once Follow may be called.
type call struct {
	after *pb.Head
	done  chan struct{}
}

func newOffice(member dht.Member, log *slog.Logger, taken func()) *office {
	return &office{member: member, log: log, calls: make(chan call), taken: taken}
}

func (o *office) held() *primary { return o.primary.Load() }

func (o *office) run(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case c := <-o.calls:
			p := newPrimary(o.member, o.log)
			o.primary.Store(p)
			close(c.done)
			o.taken()
			err := p.run(ctx, c.after)
			o.primary.Store(nil)
			close(p.over)
			if ctx.Err() == nil {
				o.log.Warn("this node is no longer the primary of the coordination service", "error", err)
			}
		}
	}
}

// Probe implements pb.EnsembleServer.
func (o *office) Probe(context.Context, *pb.Ask) (*pb.Head, error) {
	if o.held() == nil {
		return nil, errNotPrimary
	}
	return &pb.Head{Primary: o.member.Self()}, nil
}

// Find implements pb.EnsembleServer. Only one node judges, so one that is cut off deposes nobody.
func (o *office) Find(ctx context.Context, _ *pb.Ask) (*pb.Head, error) {
	led, err := o.member.Led(kv.Only(headKey()))
	if err != nil || len(led) == 0 {
		return nil, status.Error(codes.Unavailable, "the node does not lead the shard of the coordination service")
	}
	head, self := &pb.Head{}, &pb.Head{Primary: o.member.Self()}
	if err := proto.Unmarshal(led[0].Value, head); err != nil {
		return nil, err
	}
	if o.answers(ctx, head.Primary) {
		return head, nil
	}
	for c := (call{head, make(chan struct{})}); o.held() == nil && ctx.Err() == nil; {
		select {
		case o.calls <- c:
			<-c.done
			return self, nil
		case <-time.After(minPause): // another call may have been taken
		}
	}
	return self, ctx.Err()
}

func (o *office) answers(ctx context.Context, node string) bool {
	if _, known := o.member.Ring().Member(node); !known { // as after a restore
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	_, err := pb.NewEnsembleClient(o.member.Conn(node)).Probe(ctx, &pb.Ask{})
	return err == nil
}

// Follow implements pb.EnsembleServer.
func (o *office) Follow(stream pb.Ensemble_FollowServer) error {
	hello, err := stream.Recv()
	if err != nil {
		return err
	}
	if hello.Rules != rules {
		return status.Error(codes.FailedPrecondition, "the primary runs another version of the coordination service; finish upgrading the nodes")
	}
	p := o.held()
	if p == nil {
		return errNotPrimary
	}
	return p.serve(stream, hello)
}
