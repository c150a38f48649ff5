package shard

import (
	"context"
	"encoding/binary"
	"fmt"
	"time"

	"go.etcd.io/raft/v3"
	"go.etcd.io/raft/v3/raftpb"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"

	"github.com/p2pmr/p2pmr/dht/crash"
	"github.com/p2pmr/p2pmr/dht/ring"
	"github.com/p2pmr/p2pmr/dht/shard/disk"
	pb "github.com/p2pmr/p2pmr/dht/shard/shardpb"
)

// chunkTimeout ends a snapshot that makes no progress.
const chunkTimeout = 30 * time.Second

// sendSnapshot streams the state as it is now, which may be newer than what Raft asked for.
func (r *replica) sendSnapshot(m *raftpb.Message) {
	h, to, node, v := r.host, m.GetTo(), r.nodes[m.GetTo()], r.view()
	m.Snapshot = r.snapshot()
	letter := &pb.Letter{Shard: uint64(r.id), From: r.log.Replica, To: to, Message: encode(m)}
	go func() {
		defer v.close()
		result := raft.SnapshotFinish
		if err := h.streamSnapshot(node, v.data, letter); err != nil {
			result = raft.SnapshotFailure
			h.log.Debug("snapshot was not delivered", "shard", r.id, "node", ring.Short(node), "error", err)
		}
		h.post(func() {
			r.raft.ReportSnapshot(to, result)
			r.touch()
		})
	}()
}

func (h *Host) streamSnapshot(node string, data *disk.View, letter *pb.Letter) error {
	ctx, cancel := context.WithCancel(h.ctx)
	defer cancel()
	watchdog := time.AfterFunc(chunkTimeout, cancel)
	defer watchdog.Stop()
	stream, err := pb.NewShardsClient(h.peers.Bulk(node)).Install(ctx)
	if err != nil {
		return err
	}
	last, err := data.Chunks(AllKeys, func(entries []*pb.Write) error {
		watchdog.Reset(chunkTimeout)
		return stream.Send(&pb.Chunk{Entries: entries})
	})
	if err != nil {
		return err
	}
	if err := stream.Send(&pb.Chunk{Entries: last, Mail: h.mail([]*pb.Letter{letter}, true)}); err != nil {
		return err
	}
	crash.At("move.snapshot-sent")
	_, err = stream.CloseAndRecv()
	return err
}

// Install stages a snapshot in a new space, and only then shows it to Raft.
func (s service) Install(stream grpc.ClientStreamingServer[pb.Chunk, pb.Empty]) error {
	h, space := s.host, disk.NewSpace()
	mail, err := h.stage(stream, space)
	if err != nil {
		h.post(func() { h.wipe(space) })
		return err
	}
	crash.At("move.snapshot-staged")
	if err := h.do(func() {
		if !h.offer(mail, space) {
			h.wipe(space)
		}
	}); err != nil {
		return err
	}
	return stream.SendAndClose(&pb.Empty{})
}

func (h *Host) stage(stream grpc.ClientStreamingServer[pb.Chunk, pb.Empty], space disk.Space) (*pb.Mail, error) {
	for {
		chunk, err := stream.Recv()
		if err != nil {
			return nil, fmt.Errorf("the snapshot was cut short: %w", err)
		}
		if err := h.db.Stage(h.ctx, space, chunk.Entries); err != nil || chunk.Mail != nil {
			return chunk.Mail, err
		}
	}
}

// offer reports whether a replica took the snapshot in space.
func (h *Host) offer(mail *pb.Mail, space disk.Space) bool {
	m := &raftpb.Message{}
	if len(mail.Letters) != 1 || proto.Unmarshal(mail.Letters[0].Message, m) != nil || m.Snapshot == nil || !h.admit(mail, nil) {
		return false
	}
	r := h.recipient(mail.From, mail.Letters[0], m)
	if r == nil {
		return false
	}
	m.Snapshot.Data = binary.BigEndian.AppendUint64(nil, uint64(space))
	r.step(m)
	r.settle()
	return r.log.Space == uint64(space)
}
