package shard

import (
	"bytes"
	"encoding/binary"
	"errors"

	"google.golang.org/grpc/encoding"
	grpcproto "google.golang.org/grpc/encoding/proto"
	"google.golang.org/grpc/mem"
	"google.golang.org/protobuf/proto"

	pb "github.com/p2pmr/p2pmr/dht/shard/shardpb"
)

// longAnswer is the size from which an answer is not worth copying into its message.
const longAnswer = 4 << 10

var errShortMessage = errors.New("a message ends before its answers do")

func init() { encoding.RegisterCodecV2(gatherCodec{encoding.GetCodecV2(grpcproto.Name)}) }

// gatherCodec is protobuf, but for Replies, whose long answers follow the rest as they are:
//
//	length(4) Replies value...
type gatherCodec struct{ encoding.CodecV2 }

func (gatherCodec) Name() string { return "gather" }

// Marshal takes the long values out of their answers.
func (c gatherCodec) Marshal(v any) (mem.BufferSlice, error) {
	all, ok := v.(*pb.Replies)
	if !ok {
		return c.CodecV2.Marshal(v)
	}
	out := mem.BufferSlice{nil}
	for _, reply := range all.Replies {
		for _, a := range reply.Answers {
			if len(a.Value) >= longAnswer {
				out, a.Follows, a.Value = append(out, mem.SliceBuffer(a.Value)), uint32(len(a.Value)), nil
			}
		}
	}
	first, err := proto.MarshalOptions{}.MarshalAppend(make([]byte, 4), all)
	if err != nil {
		return nil, err
	}
	binary.BigEndian.PutUint32(first, uint32(len(first)-4))
	out[0] = mem.SliceBuffer(first)
	return out, nil
}

func (c gatherCodec) Unmarshal(data mem.BufferSlice, v any) error {
	all, ok := v.(*pb.Replies)
	if !ok {
		return c.CodecV2.Unmarshal(data, v)
	}
	in := data.Reader()
	defer in.Close()
	var pieces [][]byte
	next := func(n uint32) ([]byte, error) {
		var err error
		if pieces, err = in.Peek(int(n), pieces[:0]); err != nil {
			return nil, errShortMessage
		}
		part := bytes.Join(pieces, nil) // which does not clear the memory first
		_, err = in.Discard(int(n))
		return part, err
	}
	part, err := next(4)
	if err == nil {
		part, err = next(binary.BigEndian.Uint32(part))
	}
	if err == nil {
		err = proto.Unmarshal(part, all)
	}
	for _, reply := range all.Replies {
		for _, a := range reply.Answers {
			if a.Follows > 0 && err == nil {
				a.Value, err = next(a.Follows)
			}
		}
	}
	return err
}
