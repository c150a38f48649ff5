package world

import (
	"context"
	"errors"
	"io"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/encoding"
	"google.golang.org/grpc/encoding/proto"
	"google.golang.org/grpc/mem"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/p2pmr/p2pmr/dht"
)

// stream is one end of a call.
type stream struct {
	call    *call
	ctx     context.Context
	codec   encoding.CodecV2
	out, in *pipe
}

func (s *stream) Context() context.Context { return s.ctx }

func (s *stream) canceled() error { return status.FromContextError(s.ctx.Err()).Err() }

// send returns io.EOF if the call is over.
func (s *stream) send(m any) error {
	c, w := s.call, s.call.w
	pieces, err := s.codec.Marshal(m)
	if err != nil {
		return status.Errorf(codes.Internal, "cannot marshal: %v", err)
	}
	data := pieces.Materialize()
	pieces.Free()
	for c.down.end == nil && s.ctx.Err() == nil && s.out.held > window {
		select {
		case <-s.out.writable:
		case <-s.ctx.Done():
		}
	}
	if c.down.end != nil || s.ctx.Err() != nil {
		return io.EOF
	}
	from, to := s.out.from, s.out.to
	w.note(from.Machine.Name, to.Machine.Name, c.method, data)
	var verdict Verdict
	if m := from.Machine; m != to.Machine {
		w.result.Messages++
		m.Traffic.Sent, m.Traffic.SentBytes = m.Traffic.Sent+1, m.Traffic.SentBytes+len(data)
		verdict = w.Net.judge(Message{from, to, c.method, s.out == &c.down, data})
	}
	if verdict.Lose {
		s.out.push(frame{lost: true}, verdict.Delay)
	} else {
		s.out.push(frame{data: data}, verdict.Delay)
	}
	if len(w.triggers) > 0 {
		w.step(from, "send"+c.method)
	}
	return nil
}

func (s *stream) RecvMsg(m any) error {
	in, w := s.in, s.call.w
	for len(in.arrived) == 0 && in.end == nil && s.ctx.Err() == nil {
		select {
		case <-in.readable:
		case <-s.ctx.Done():
		}
	}
	// As in gRPC, it is open whether what has arrived is still read once the context has ended.
	if s.ctx.Err() != nil && (len(in.arrived) == 0 || w.Chance(0.5)) {
		in.arrived = nil
		return s.canceled()
	}
	if len(in.arrived) == 0 {
		return in.end
	}
	data := in.arrived[0]
	in.arrived, in.held = in.arrived[1:], in.held-len(data)
	nudge(in.writable)
	if len(data) > dht.MaxMessage {
		return status.Errorf(codes.ResourceExhausted, "a message of %d bytes is too large", len(data))
	}
	if len(w.triggers) > 0 {
		w.step(in.to, "receive"+s.call.method)
	}
	if err := s.codec.Unmarshal(mem.BufferSlice{mem.SliceBuffer(data)}, m); err != nil {
		return status.Errorf(codes.Internal, "cannot unmarshal: %v", err)
	}
	return nil
}

// serverStream implements grpc.ServerStream. No service uses metadata.
type serverStream struct {
	stream
}

func (*serverStream) SetHeader(metadata.MD) error  { return nil }
func (*serverStream) SendHeader(metadata.MD) error { return nil }
func (*serverStream) SetTrailer(metadata.MD)       {}

func (s *serverStream) SendMsg(m any) error {
	err := s.send(m)
	if errors.Is(err, io.EOF) {
		return errCanceled
	}
	return err
}

// clientStream implements grpc.ClientStream.
type clientStream struct {
	stream
	desc    *grpc.StreamDesc
	unwatch func() bool
}

func (*clientStream) Header() (metadata.MD, error) { return nil, nil }
func (*clientStream) Trailer() metadata.MD         { return nil }

func (s *clientStream) SendMsg(m any) error {
	err := s.send(m)
	if errors.Is(err, io.EOF) && !s.desc.ClientStreams {
		return nil // RecvMsg tells why
	}
	return err
}

func (s *clientStream) CloseSend() error {
	s.out.push(frame{end: io.EOF}, 0)
	return nil
}

func (s *clientStream) RecvMsg(m any) error {
	err := s.stream.RecvMsg(m)
	if errors.Is(err, io.EOF) && !s.desc.ServerStreams {
		err = status.Error(codes.Internal, "the handler has sent no reply")
	}
	if (err != nil || !s.desc.ServerStreams) && s.ctx.Err() == nil {
		s.unwatch()
	}
	return err
}

// conn implements grpc.ClientConnInterface.
type conn struct {
	from *Process
	node string
}

func (c conn) Invoke(ctx context.Context, method string, request, reply any, options ...grpc.CallOption) error {
	s, err := c.NewStream(ctx, &grpc.StreamDesc{}, method, options...)
	if err == nil {
		err = s.SendMsg(request)
	}
	if err != nil {
		return err
	}
	return s.RecvMsg(reply)
}

func (c conn) NewStream(ctx context.Context, desc *grpc.StreamDesc, method string, options ...grpc.CallOption) (grpc.ClientStream, error) {
	to, err := c.from.dial(ctx, c.node)
	if err != nil {
		return nil, err
	}
	codec := encoding.GetCodecV2(proto.Name)
	for _, option := range options {
		switch o := option.(type) {
		case grpc.ContentSubtypeCallOption:
			codec = encoding.GetCodecV2(o.ContentSubtype)
		case grpc.ForceCodecV2CallOption:
			codec = o.CodecV2
		case grpc.PeerCallOption:
			o.PeerAddr.Addr = address(to.ID)
		}
	}
	call := c.from.newCall(to, c.node, method)
	if call.codec = encoding.GetCodecV2(codec.Name()); call.codec == nil {
		return nil, status.Errorf(codes.Internal, "no codec is named %s", codec.Name())
	}
	if deadline, ok := ctx.Deadline(); ok {
		call.timeout = max(1, time.Until(deadline))
	}
	call.up.push(frame{opening: true}, 0)
	unwatch := context.AfterFunc(ctx, func() {
		if call.down.end == nil {
			call.up.push(frame{end: errCanceled}, 0)
		}
	})
	return &clientStream{stream{call, ctx, codec, &call.up, &call.down}, desc, unwatch}, nil
}
