package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"slices"
	"time"

	"github.com/go-zookeeper/zk"
	"golang.org/x/sync/errgroup"

	"github.com/p2pmr/p2pmr/tests/bench/rig"
)

// client is a session, and the node that it alone uses.
type client struct {
	conn    *zk.Conn
	path    string
	data    []byte
	version int32
}

// operation is one kind of request. Each checks its answer.
type operation struct {
	name string
	do   func(*client) error
}

var operations = []operation{
	{"writes", func(c *client) error {
		_, err := c.conn.Set(c.path, c.data, c.version)
		c.version++
		return err
	}},
	{"reads", func(c *client) error {
		data, stat, err := c.conn.Get(c.path)
		if err == nil && (len(data) != len(c.data) || stat.Version != c.version) {
			return fmt.Errorf("%s has %d bytes at version %d, not %d at %d", c.path, len(data), stat.Version, len(c.data), c.version)
		}
		return err
	}},
}

// load is the clients of one side, spread evenly over its servers.
type load struct{ clients []*client }

func (l *load) close() {
	for _, c := range l.clients {
		c.conn.Close()
	}
}

// connect opens the sessions, and warms the servers with each operation in turn.
func (s *side) connect(ctx context.Context, warm time.Duration) error {
	s.load = &load{}
	for i := range *clients {
		conn, _, err := zk.Connect([]string{s.addrs[i%len(s.addrs)]}, 40*time.Second, zk.WithLogger(log.New(io.Discard, "", 0)))
		if err != nil {
			return err
		}
		c := &client{conn: conn, path: fmt.Sprint("/bench", i), data: make([]byte, *size)}
		s.load.clients = append(s.load.clients, c)
		if err := rig.Await(ctx, c.create); err != nil {
			return fmt.Errorf("%s does not serve: %w", s.name, err)
		}
	}
	const passes = 2 // so that the compiler has seen both kinds before it settles
	for _, op := range slices.Repeat(operations, passes) {
		if _, err := s.drive(ctx, op, warm/time.Duration(passes*len(operations)), &tally{}); err != nil {
			return err
		}
	}
	return nil
}

func (c *client) create() error {
	if _, err := c.conn.Create(c.path, c.data, zk.FlagPersistent, zk.WorldACL(zk.PermAll)); !errors.Is(err, zk.ErrNodeExists) {
		return err
	}
	return nil
}

// tally is what all the turns of one side at one load took.
type tally struct {
	latencies []time.Duration
	cpu       time.Duration
}

func (t *tally) millis(percentile int) float64 {
	slices.Sort(t.latencies)
	return t.latencies[len(t.latencies)*percentile/100].Seconds() * 1000
}

func (t *tally) cpuEach() time.Duration { return t.cpu / time.Duration(len(t.latencies)) }

func (s *side) trial(ctx context.Context, op operation, into *tally) rig.Trial {
	return func(int) (time.Duration, error) { return s.drive(ctx, op, *turn, into) }
}

// drive keeps every client busy for a while, and returns the time that passed for each request.
func (s *side) drive(ctx context.Context, op operation, length time.Duration, into *tally) (time.Duration, error) {
	before, err := rig.ServersCPU(s.servers)
	if err != nil {
		return 0, err
	}
	latencies, began := make([][]time.Duration, len(s.load.clients)), time.Now()
	var group errgroup.Group
	for i, c := range s.load.clients {
		group.Go(func() error {
			for sent := time.Now(); ctx.Err() == nil; {
				if err := op.do(c); err != nil {
					return fmt.Errorf("%s of %s: %w", op.name, s.name, err)
				}
				answered := time.Now()
				latencies[i], sent = append(latencies[i], answered.Sub(sent)), answered
				if answered.Sub(began) > length {
					break
				}
			}
			return ctx.Err()
		})
	}
	if err := group.Wait(); err != nil {
		return 0, err
	}
	took, all := time.Since(began), slices.Concat(latencies...)
	after, err := rig.ServersCPU(s.servers)
	into.latencies, into.cpu = append(into.latencies, all...), into.cpu+after-before
	return took / time.Duration(len(all)), err
}
