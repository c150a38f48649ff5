package main

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/p2pmr/p2pmr/tests/bench/rig"
)

// etcd is three members on loopback. By default they sync each write, and reads are linearizable.
type etcd struct {
	servers []rig.Server
	conns   []*grpc.ClientConn
	stores  []store
}

func (b bench) startEtcd(ctx context.Context) (e *etcd, err error) {
	e = &etcd{}
	program, err := exec.LookPath(b.etcd)
	if err != nil {
		return e, fmt.Errorf("%w; `go doc ./tests/bench/tables` says how to install it", err)
	}
	ports, err := rig.FreePorts(ctx, 6)
	if err != nil {
		return e, err
	}
	var addrs, peers []string
	for _, port := range ports {
		addrs = append(addrs, fmt.Sprint("127.0.0.1:", port))
	}
	for i, addr := range addrs[3:] {
		peers = append(peers, fmt.Sprintf("m%d=http://%s", i, addr))
	}
	for i := range peers {
		clients, peer := "http://"+addrs[i], "http://"+addrs[3+i]
		server, err := rig.Serve(ctx, filepath.Join(b.dir, fmt.Sprint("etcd", i)), program, "--name", fmt.Sprint("m", i), "--initial-cluster", strings.Join(peers, ","),
			"--listen-client-urls", clients, "--advertise-client-urls", clients, "--listen-peer-urls", peer, "--initial-advertise-peer-urls", peer)
		if err != nil {
			return e, err
		}
		e.servers = append(e.servers, server)
	}
	return e, rig.Await(ctx, func() error { return e.connect(ctx, b, addrs[:3]) })
}

// connect spares etcd the forwarding of calls to its leader, unless that is asked for.
func (e *etcd) connect(ctx context.Context, b bench, addrs []string) error {
	e.stores = nil
	for range b.connections {
		led := false
		for _, addr := range addrs {
			conn, err := grpc.NewClient(addr, grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithNoProxy(), grpc.WithDefaultCallOptions(grpc.ForceCodec(rawCodec{})))
			if err != nil {
				return err
			}
			e.conns = append(e.conns, conn)
			leads, err := etcdStore{conn}.leads(ctx)
			if err != nil {
				return err
			}
			if led = led || leads; leads || b.etcdSpread {
				e.stores = append(e.stores, etcdStore{conn})
			}
		}
		if !led {
			return errors.New("etcd has no leader")
		}
	}
	return nil
}

func (e *etcd) stop() {
	for _, conn := range e.conns {
		_ = conn.Close() // nothing is under way
	}
	for _, s := range e.servers {
		s.Kill()
	}
}

// etcdStore calls etcd's gRPC services. The numbers of fields are those of its rpc.proto and kv.proto.
type etcdStore struct{ conn *grpc.ClientConn }

// message is in protobuf's encoding.
type message []byte

func (m message) with(field protowire.Number, value []byte) message {
	return protowire.AppendBytes(protowire.AppendTag(m, field, protowire.BytesType), value)
}

// each gives see every value of a field: a string or message without its length, or a number as it is encoded.
func (m message) each(field protowire.Number, see func(message)) {
	for len(m) > 0 {
		number, kind, n := protowire.ConsumeField(m)
		if n < 0 {
			return // the caller misses what it expects
		}
		if value := m[protowire.SizeTag(number):n]; number == field {
			if kind == protowire.BytesType {
				value, _ = protowire.ConsumeBytes(value)
			}
			see(value)
		}
		m = m[n:]
	}
}

type rawCodec struct{}

func (rawCodec) Name() string                  { return "proto" }
func (rawCodec) Marshal(v any) ([]byte, error) { return v.(message), nil }
func (rawCodec) Unmarshal(data []byte, v any) error {
	*v.(*message) = data
	return nil
}

func (s etcdStore) call(ctx context.Context, method string, request message) (reply message, err error) {
	err = s.conn.Invoke(ctx, "/etcdserverpb."+method, request, &reply)
	return reply, err
}

func (s etcdStore) leads(ctx context.Context) (leads bool, _ error) {
	const header, memberID, leader = 1, 2, 4
	reply, err := s.call(ctx, "Maintenance/Status", nil)
	var own message
	reply.each(header, func(h message) { h.each(memberID, func(id message) { own = id }) })
	reply.each(leader, func(id message) { leads = string(id) == string(own) })
	return leads, err
}

func (s etcdStore) put(ctx context.Context, key, value []byte) error {
	_, err := s.call(ctx, "KV/Put", message{}.with(1, key).with(2, value))
	return err
}

func (s etcdStore) get(ctx context.Context, key []byte, see func([]byte)) error {
	return s.read(ctx, message{}.with(1, key), see)
}

// scan is given the end of the keys that it can reach. Without one, etcd would walk its index to the last key, whatever the limit.
func (s etcdStore) scan(ctx context.Context, start, stop []byte, rows int, see func([]byte)) error {
	const rangeEnd, limit = 2, 3
	request := protowire.AppendTag(message{}.with(1, start).with(rangeEnd, stop), limit, protowire.VarintType)
	return s.read(ctx, protowire.AppendVarint(request, uint64(rows)), see)
}

func (s etcdStore) read(ctx context.Context, request message, see func([]byte)) error {
	const kvs, value = 2, 5
	reply, err := s.call(ctx, "KV/Range", request)
	reply.each(kvs, func(kv message) { kv.each(value, func(v message) { see(v) }) })
	return err
}
