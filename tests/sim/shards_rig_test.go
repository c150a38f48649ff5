package sim

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/p2pmr/p2pmr/dht/kv"
	"github.com/p2pmr/p2pmr/dht/shard"
	"github.com/p2pmr/p2pmr/tests/sim/world"
)

// shardPatience is how soon reads and writes must succeed again.
const shardPatience = 10 * time.Second

var shardKeys = kv.Range{End: []byte{0xff}}

// shardRig is hosts of shards with no member list above them. The scenario says where shards belong.
type shardRig struct {
	w        *world.World
	machines []*world.Machine
	hosts    map[*world.Process]*shard.Host
	// voters is how many each shard has, taken in turn from the machines, beginning shift further on.
	voters, shift int
	splitSize     int64
	// attach, unless nil, is called before each host starts.
	attach func(*world.Process, *shard.Host, *shard.Router)
}

// start founds the shards on the first of n machines, and spreads them.
func (r *shardRig) start(w *world.World, n int) *shardRig {
	r.w, r.hosts = w, map[*world.Process]*shard.Host{}
	if r.voters == 0 {
		r.voters = n
	}
	for i := range n {
		m := w.Machine(fmt.Sprint("n", i), "")
		r.machines = append(r.machines, m)
		m.Boot(r.serve)
	}
	time.Sleep(100 * time.Millisecond)
	w.Check(r.machines[0].Process().Do(r.host(r.machines[0]).Found), "found")
	w.Eventually(shardPatience, "the shards to spread", r.placed)
	for _, m := range r.machines {
		m.Disk.StoreLag = world.Pick(w, 0, 0, 20*time.Millisecond, 200*time.Millisecond)
	}
	return r
}

func (r *shardRig) serve(p *world.Process) {
	host, err := shard.OpenOn(p.Medium("meta"), "meta", p, p.Log())
	if err == nil {
		router := r.router(p)
		host.Register(p)
		host.Route(router)
		host.SplitAt(r.splitSize)
		if r.attach != nil {
			r.attach(p, host, router)
		}
		p.Serve()
		host.Start()
		r.hosts[p] = host
		go r.steer(p, host)
		err = <-host.Failed()
	}
	if !errors.Is(err, world.ErrSync) {
		r.w.Fatalf("%s has stopped: %v", p.ID, err)
	}
	r.w.Logf("%s exits: %v", p.ID, err)
	p.Exit()
}

// stop is a world.Fault that closes a host in good order.
func (r *shardRig) stop(w *world.World, machines []*world.Machine, _ time.Duration) func() {
	m := world.Pick(w, machines...)
	if host, p := r.host(m), m.Process(); host != nil {
		w.Fault("clean stop", "%s", m.Name)
		p.Go(func() {
			w.Check(host.Close(), "close")
			p.Exit()
		})
	}
	return m.Restart
}

func (r *shardRig) router(p *world.Process) *shard.Router {
	return shard.NewRouter(p, r.order)
}

// order returns all nodes, beginning with those on which a shard belongs.
func (r *shardRig) order(id shard.ID) (nodes []string) {
	for i := range r.machines {
		nodes = append(nodes, r.machines[(int(id)+r.shift+i)%len(r.machines)].Name)
	}
	return nodes
}

func (r *shardRig) inPlace(s shard.Info) bool {
	goal := r.order(s.ID)[:r.voters]
	return len(s.Learners) == 0 && slices.Equal(slices.Sorted(slices.Values(s.Voters)), slices.Sorted(slices.Values(goal)))
}

func (r *shardRig) steer(p *world.Process, host *shard.Host) {
	moving := map[shard.ID]bool{}
	for range time.Tick(250 * time.Millisecond) {
		for _, s := range host.Shards() {
			if s.Leader == p.ID && !moving[s.ID] && !r.inPlace(s) {
				moving[s.ID] = true
				go func() {
					ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
					defer cancel()
					_ = host.Reconfigure(ctx, s.ID, r.order(s.ID)[:r.voters]) // it is tried again
					delete(moving, s.ID)
				}()
			}
		}
	}
}

// host returns a machine's host, or nil unless that runs.
func (r *shardRig) host(m *world.Machine) *shard.Host {
	if !m.Up() || m.Process().Paused() {
		return nil
	}
	return r.hosts[m.Process()]
}

func (r *shardRig) replicas(m *world.Machine) (all []shard.Info) {
	if host := r.host(m); host != nil {
		_ = m.Process().Do(func(context.Context) error { all = host.Shards(); return nil }) // a dead host has none
	}
	return all
}

// leader returns a machine that takes itself for the leader of the shard that owns key.
func (r *shardRig) leader(key []byte) (leader *world.Machine) {
	r.w.Eventually(shardPatience, "a leader", func() error {
		for _, leader = range r.machines {
			if slices.ContainsFunc(r.replicas(leader), func(s shard.Info) bool { return s.Leader == leader.Name && s.Range.Contains(key) }) {
				return nil
			}
		}
		return errors.New("there is none")
	})
	return leader
}

// placed checks that each key has one leader, and that each shard has replicas where it belongs and nowhere else.
func (r *shardRig) placed() error {
	var led []shard.Info
	count := 0
	for _, m := range r.machines {
		for _, s := range r.replicas(m) {
			if count++; !r.inPlace(s) {
				return fmt.Errorf("%s has shard %d with voters %v and learners %v", m.Name, s.ID, s.Voters, s.Learners)
			} else if s.Leader == m.Name {
				led = append(led, s)
			}
		}
	}
	slices.SortFunc(led, func(a, b shard.Info) int { return bytes.Compare(a.Range.Start, b.Range.Start) })
	var end []byte
	for _, s := range append(led, shard.Info{Range: kv.Range{Start: shardKeys.End}}) {
		if !bytes.Equal(s.Range.Start, end) {
			return fmt.Errorf("one leader's keys end at %q, and the next one's start at %q", end, s.Range.Start)
		}
		end = s.Range.End
	}
	if count != len(led)*r.voters {
		return fmt.Errorf("%d shards have %d replicas", len(led), count)
	}
	return nil
}

// client boots a machine with a router that knows nothing yet.
func (r *shardRig) client() (*world.Process, *shard.Router) {
	p := r.w.Machine(fmt.Sprint("c", len(r.w.Machines)), "").Boot(nil)
	return p, r.router(p)
}

// settle waits until the shards are in place, their replicas agree and nothing stray is stored. It returns
// what they hold.
func (r *shardRig) settle() (all map[string][]byte) {
	p, router := r.client()
	r.w.Eventually(2*time.Minute, "the shards to settle", func() error {
		for _, m := range r.machines {
			m.Restart() // its sync may have failed just before the healing
		}
		if err := r.placed(); err != nil {
			return err
		}
		var entries []kv.Entry
		if err := p.Do(func(ctx context.Context) error {
			for e, err := range kv.All(ctx, router, shardKeys) {
				if entries = append(entries, e); err != nil {
					return err
				}
			}
			return nil
		}); err != nil {
			return err
		}
		all = map[string][]byte{}
		for _, e := range entries {
			all[string(e.Key)] = e.Value
		}
		for _, m := range r.machines {
			if err := r.checkStored(m, entries); err != nil {
				return fmt.Errorf("%s: %w", m.Name, err)
			}
		}
		return nil
	})
	return all
}

// checkStored reads a machine's store in the layout of packages disk and state. It must hold just the entries
// that its replicas own, one space for each, and no part of an unfinished transaction.
func (r *shardRig) checkStored(m *world.Machine, entries []kv.Entry) (err error) {
	replicas, spaces, want := r.replicas(m), map[uint64]bool{}, map[string][]byte{}
	for _, e := range entries {
		if slices.ContainsFunc(replicas, func(s shard.Info) bool { return s.Range.Contains(e.Key) }) {
			want[string(e.Key)] = e.Value
		}
	}
	m.Disk.Store("meta/store").Scan(kv.Prefix([]byte("s")), func(key, value []byte) bool {
		spaces[binary.BigEndian.Uint64(key[1:])] = true
		if rest := string(key[9:]); rest[0] == 'd' && (rest[1] == 'h' || rest[1] == 'c') {
			err = errors.New("a transaction is unfinished")
		} else if rest[0] == 'd' && rest[1] == 'k' {
			if wanted, ok := want[rest[2:]]; !ok || !bytes.Equal(wanted, value[8:]) {
				err = fmt.Errorf("it stores %.20q under %q, not %.20q", value[8:], rest[2:], wanted)
			}
			delete(want, rest[2:])
		}
		return err == nil
	})
	if err == nil && (len(want) > 0 || len(spaces) != len(replicas)) {
		err = fmt.Errorf("it lacks %d keys, and has %d spaces for %d replicas", len(want), len(spaces), len(replicas))
	}
	return err
}
