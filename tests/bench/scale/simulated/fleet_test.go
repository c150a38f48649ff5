package simulated

import (
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"log/slog"
	"runtime"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	"google.golang.org/protobuf/proto"

	"github.com/p2pmr/p2pmr/blocks/client"
	"github.com/p2pmr/p2pmr/blocks/store"
	"github.com/p2pmr/p2pmr/coordinator/worker"
	"github.com/p2pmr/p2pmr/dht"
	"github.com/p2pmr/p2pmr/dht/cluster"
	"github.com/p2pmr/p2pmr/dht/cluster/clusterpb"
	"github.com/p2pmr/p2pmr/dht/peer"
	"github.com/p2pmr/p2pmr/dht/shard"
	"github.com/p2pmr/p2pmr/tests/sim/files"
	"github.com/p2pmr/p2pmr/tests/sim/nodes"
	"github.com/p2pmr/p2pmr/tests/sim/work"
	"github.com/p2pmr/p2pmr/tests/sim/world"
)

const (
	// grownUpTo is the largest cluster that is made by joins, with no shortcut.
	grownUpTo = 100
	rackSize  = 40
)

var (
	offer    = worker.Resources{MilliCPUs: 2000, Memory: 4 << 30}
	settings = dht.Settings{Replicas: 3, DeadAfter: 10 * time.Minute, Trash: time.Hour}
)

// fleet is a cluster whose nodes serve files and jobs.
type fleet struct {
	*nodes.Cluster
	w      *world.World
	jobs   *work.Jobs
	blocks map[*nodes.Node]*store.Store
	files  map[*nodes.Node]*client.Client

	// These are set if the first list is installed.
	lists   *cluster.Lists
	records map[*nodes.Node][]byte
}

func newFleet(w *world.World, size int) *fleet {
	f := &fleet{w: w, jobs: work.New(w), blocks: map[*nodes.Node]*store.Store{}, files: map[*nodes.Node]*client.Client{}}
	f.Cluster = nodes.New(w, nodes.Options{Settings: settings, Racks: 1 + size/rackSize, Adjust: f.adjust, Attach: f.attach})
	if size <= grownUpTo {
		f.Grow(size)
	} else {
		f.install(size)
	}
	return f
}

func (f *fleet) adjust(n *nodes.Node, c *cluster.Config) {
	c.Lists, c.Version, c.MilliCPUs, c.Memory = f.lists, "simulated", offer.MilliCPUs, offer.Memory
	c.Folder = journaled{c.Folder, n.Machine.Process()}
	if record := f.records[n]; record != nil {
		c.Folder, c.Join = installed{c.Folder, record}, nil
	}
}

func (f *fleet) attach(p *world.Process, n *nodes.Node, member *cluster.Node) (started func()) {
	blocks := files.Attach(p, member)
	f.blocks[n], f.files[n] = blocks.Store, client.New(member, blocks.Store)
	jobs := f.jobs.Attach(p, member, f.files[n], offer)
	return func() {
		blocks.Start()
		jobs.Start()
	}
}

// install starts nodes that are members already. The first founds the shards, which then move as ever.
func (f *fleet) install(size int) {
	const epoch = 2 // later than a founder's own list
	f.lists, f.records = &cluster.Lists{}, map[*nodes.Node][]byte{}
	list := &clusterpb.Roster{Epoch: epoch, StampedFrom: epoch, StampedTo: epoch, Settings: &clusterpb.Settings{
		Replicas: uint32(settings.Replicas), DeadAfterNanos: int64(settings.DeadAfter), TrashNanos: int64(settings.Trash),
	}}
	ticket := peer.NewTicket().Encode()
	for i := range size {
		n := f.Place(f.NewMachine())
		key, err := peer.NewKey()
		f.w.Check(err, "make a key")
		list.Members = append(list.Members, &clusterpb.Member{
			Id: key.ID(), Host: n.Machine.Host, Rack: n.Machine.Rack, Weight: 1, Addrs: []string{n.Machine.Name + ":7700"},
			Version: "simulated", Platform: runtime.GOOS + "/" + runtime.GOARCH, MilliCpus: offer.MilliCPUs, Memory: offer.Memory,
		})
		// The shared lists supply the members.
		record, err := proto.Marshal(&clusterpb.Record{Format: 1, Key: key, Ticket: ticket, Founding: i == 0, Rack: n.Machine.Rack, Roster: &clusterpb.Roster{Epoch: epoch}})
		f.w.Check(err, "make a record")
		f.records[n] = binary.BigEndian.AppendUint32(record, crc32.ChecksumIEEE(record))
	}
	slices.SortFunc(list.Members, func(a, b *clusterpb.Member) int { return cmp.Compare(a.Id, b.Id) })
	f.lists.Add(list)
	for _, n := range f.Nodes {
		n.Boot()
		time.Sleep(time.Second / time.Duration(size))
	}
	for _, n := range f.Nodes {
		f.w.Check(n.Started(), "start "+n.String())
	}
	time.Sleep(3 * time.Second) // each look at the whole cluster is dear
	f.Settle(nodes.SettleTime)
}

// journaled is a folder whose journal has the same size on every node.
type journaled struct {
	cluster.Folder
	process *world.Process
}

func (f journaled) OpenReplicas(peers dht.Peers, log *slog.Logger) (*shard.Host, error) {
	dir := f.String() + "/raft"
	medium := f.process.Medium(dir)
	medium.SegmentBytes = 8 << 10
	return shard.OpenOn(medium, dir, peers, log)
}

// installed is the folder of a node that never starts again. 10,000 copies of the list would take 12 GB.
type installed struct {
	cluster.Folder
	record []byte
}

func (f installed) ReadRecord() ([]byte, error) { return f.record, nil }
func (installed) ReplaceRecord([]byte) error    { return nil }
func (installed) HasReplicas() bool             { return true }

// onSome runs work in so many nodes' processes at once, each node chosen by lot.
func (f *fleet) onSome(count int, what string, work func(ctx context.Context, i int, member *cluster.Node, files *client.Client) error) {
	var all errgroup.Group
	for i := range count {
		n := world.Pick(f.w, f.Nodes...)
		all.Go(func() error {
			return n.Do(func(ctx context.Context, member *cluster.Node) error { return work(ctx, i, member, f.files[n]) })
		})
	}
	f.w.Check(all.Wait(), what)
}

// each returns a number for every node.
func (f *fleet) each(value func(*nodes.Node) int) (values []float64) {
	for _, n := range f.Nodes {
		values = append(values, float64(value(n)))
	}
	return values
}

// tally counts some messages, and their bytes, by machine.
type tally struct{ sent, bytes, received map[*world.Machine]int }

// count returns the messages that are wanted, of those that are sent while work runs.
func (f *fleet) count(wanted func(world.Message) bool, work func()) tally {
	t := tally{map[*world.Machine]int{}, map[*world.Machine]int{}, map[*world.Machine]int{}}
	defer f.w.Net.Intercept(func(m world.Message) world.Verdict {
		if wanted(m) {
			t.sent[m.From.Machine]++
			t.bytes[m.From.Machine] += len(m.Data)
			t.received[m.To.Machine]++
		}
		return world.Verdict{}
	})()
	work()
	return t
}

func (f *fleet) of(counts map[*world.Machine]int) []float64 {
	return f.each(func(n *nodes.Node) int { return counts[n.Machine] })
}

// bound fails the run if a cost has passed what holds at any size.
func (f *fleet) bound(what string, value, most float64) {
	if value > most {
		f.w.Fatalf("%s: %.1f, where at most %.1f will do at any size", what, value, most)
	}
}

func folder(i int) string { return fmt.Sprint("/user/", i) }
