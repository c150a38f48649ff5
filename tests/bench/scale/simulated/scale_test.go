package simulated

import (
	"context"
	"flag"
	"fmt"
	"runtime"
	"syscall"
	"testing"
	"time"

	"github.com/p2pmr/p2pmr/blocks/client"
	"github.com/p2pmr/p2pmr/blocks/namespace"
	"github.com/p2pmr/p2pmr/blocks/place"
	"github.com/p2pmr/p2pmr/blocks/repair/repairpb"
	"github.com/p2pmr/p2pmr/coordinator/servicepb"
	"github.com/p2pmr/p2pmr/dht/cluster"
	"github.com/p2pmr/p2pmr/dht/cluster/clusterpb"
	"github.com/p2pmr/p2pmr/dht/shard/shardpb"
	"github.com/p2pmr/p2pmr/tests/bench/scale/figure"
	"github.com/p2pmr/p2pmr/tests/sim/nodes"
	"github.com/p2pmr/p2pmr/tests/sim/work"
	"github.com/p2pmr/p2pmr/tests/sim/world"
)

var size = flag.Int("nodes", 300, "the size of the cluster")

func TestScale(t *testing.T) {
	world.Run(t, "", func(w *world.World) {
		f := newFleet(w, *size)
		for _, step := range []func(){f.idle, f.tasks, f.balance, f.join, f.takeover, f.metadata} {
			step()
		}
		figure.Print("The simulation itself: CPU seconds, virtual seconds", "%.0f, %.0f", cpuTime().Seconds(), w.Elapsed().Seconds())
	})
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // it fails only for other arguments
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func requests(method string) func(world.Message) bool {
	return func(m world.Message) bool { return m.Method == method && !m.Reply }
}

func (f *fleet) idle() {
	const seconds = 6
	time.Sleep(2 * time.Second)
	runtime.GC()
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	began := cpuTime()
	t := f.count(func(world.Message) bool { return true }, func() { time.Sleep(seconds * time.Second) })
	used := cpuTime() - began
	median, most, _ := figure.Spread(f.of(t.sent))
	figure.Print("Idle: messages that a node sends a second, median and most", "%.0f, %.0f", median/seconds, most/seconds)
	f.bound("an idle node's messages a second", most/seconds, 10*min(float64(*size), 4*17)+10)
	median, most, _ = figure.Spread(f.of(t.bytes))
	figure.Print("Idle: their bytes a second", "%.0f, %.0f", median/seconds, most/seconds)
	figure.Print("Idle: % of a core for a mean node, with the simulator's work", "%.3f", 100*used.Seconds()/seconds/float64(*size))
	figure.Print("Idle: kB of heap and stacks for a mean node", "%d", (memory.HeapAlloc+memory.StackInuse)/1000/uint64(*size))
}

func (f *fleet) tasks() {
	const rounds, maps = 5, 200
	var waits []float64
	for round := range rounds {
		job := &work.Job{Output: fmt.Sprint("/tiny", round), Maps: 1, MapTime: time.Millisecond}
		submitted := f.w.Elapsed()
		f.submit(job)
		f.await(job)
		waits = append(waits, float64(job.Attempts[0].Began-submitted)/float64(time.Millisecond))
	}
	median, _, _ := figure.Spread(waits)
	figure.Print("Job: ms from submit to its first task", "%.0f", median)
	t := f.count(func(m world.Message) bool {
		return m.Method != shardpb.Shards_Raft_FullMethodName && m.Method != clusterpb.Members_Look_FullMethodName
	}, func() {
		job := &work.Job{Output: "/wide", Maps: maps, MapTime: 500 * time.Millisecond}
		f.submit(job)
		f.await(job)
	})
	_, _, sum := figure.Spread(f.of(t.sent))
	figure.Print(fmt.Sprintf("Job of %d maps: messages for each, without Raft's", maps), "%.1f", sum/maps)
	f.bound("messages for a task", sum/maps, 25)
}

func (f *fleet) balance() {
	const blocksPerNode = 100
	members, copies := f.Nodes[0].Member().Ring(), map[string]int{}
	for range blocksPerNode * *size {
		for _, node := range place.Holders(members, place.NewID(), settings.Replicas) {
			copies[node]++
		}
	}
	_, most, sum := figure.Spread(f.each(func(n *nodes.Node) int { return copies[n.ID()] }))
	figure.Print(fmt.Sprintf("Balance of %d blocks a node: the fullest over the mean", blocksPerNode), "%.2f", most*float64(*size)/sum)
}

// write stores a file as the client library does.
func write(ctx context.Context, files *client.Client, dir, name string, bytes int, blockSize int64) error {
	draft := files.LazyDraft()
	defer draft.Close()
	w := draft.Write(ctx, client.Options{BlockSize: blockSize, Alone: true})
	defer w.Abort()
	if _, err := w.Write(make([]byte, bytes)); err != nil {
		return err
	}
	file, err := w.Finish()
	if err != nil {
		return err
	}
	return files.Tree.Create(ctx, dir, []namespace.Item{{Name: name, Ref: file.Ref}}, false)
}

func (f *fleet) join() {
	const writers, blockBytes = 50, 8 << 10
	blocks := max(2000, *size/writers*writers)
	f.onSome(writers, "write blocks", func(ctx context.Context, i int, _ *cluster.Node, files *client.Client) error {
		return write(ctx, files, folder(i), "blocks", blocks/writers*blockBytes, blockBytes)
	})
	held := func() []float64 { return f.each(func(n *nodes.Node) int { return int(f.blocks[n].UsedBytes()) }) }
	before := held()
	var told, asked tally
	var took time.Duration
	asked = f.count(requests(repairpb.Repair_Look_FullMethodName), func() {
		told = f.count(requests(clusterpb.Members_Pass_FullMethodName), func() { took = f.admit() })
		f.w.Eventually(time.Minute, "the blocks move", func() error {
			time.Sleep(2 * time.Second)
			if _, _, sum := figure.Spread(held()); int(sum) != settings.Replicas*blocks*blockBytes {
				return fmt.Errorf("there are %.1f copies of %d blocks", sum/blockBytes, blocks)
			}
			return nil
		})
	})
	figure.Print("Join: ms until every node has the new list", "%d", took.Milliseconds())
	_, most, _ := figure.Spread(f.of(told.bytes))
	figure.Print("Join: most bytes that one node sends to spread it", "%.0f", most)
	f.bound("bytes that one node sends to spread a join", most, 16<<10)
	shares, gained := figure.Moves(before, held())
	figure.Print("Join: copies moved to the new node, and an even share", "%.0f, %.0f", held()[*size]/blockBytes, float64(settings.Replicas*blocks)/float64(*size+1))
	figure.Print("Join: copies gained by old nodes", "%.0f", gained/blockBytes)
	f.bound("copies gained by old nodes", gained, 0)
	f.bound("even shares moved to a new node", shares, 3)
	figure.Print("Join: nodes that check some of their blocks with others", "%d", len(asked.sent))
}

// admit adds a node, and returns how long it takes until all know of it.
func (f *fleet) admit() time.Duration {
	began := f.w.Elapsed()
	joiner := f.Add(f.NewMachine())
	for _, n := range f.Nodes {
		for member := n.Member(); ; {
			changed := member.Changed()
			if _, known := member.Ring().Member(joiner.ID()); known {
				break
			}
			<-changed
		}
	}
	return f.w.Elapsed() - began
}

// takeover kills the coordinator of a small job.
func (f *fleet) takeover() {
	job := &work.Job{Output: "/orphan", Maps: 10, MapTime: 2 * time.Second}
	f.submit(job)
	time.Sleep(500 * time.Millisecond)
	f.killCoordinator(job)
	t := f.count(requests(servicepb.Tasks_Work_FullMethodName), func() { f.await(job) })
	figure.Print("Coordinator killed: nodes that its successor asks", "%d", len(t.received))
	f.bound("nodes that a successor asks", float64(len(t.received)), 128)
}

func (f *fleet) metadata() {
	const users, rounds = 100, 10
	stored := min(*size*10, 4000)
	f.onSome(users, "write small files", func(ctx context.Context, i int, _ *cluster.Node, files *client.Client) (err error) {
		for n := 0; n < stored/users && err == nil; n++ {
			err = write(ctx, files, folder(i), fmt.Sprint(n), client.MaxInline, 0)
		}
		return err
	})
	time.Sleep(5 * time.Second) // for splits, and the moves that follow them
	var raft tally
	calls := f.count(requests(shardpb.Shards_Call_FullMethodName), func() {
		raft = f.count(requests(shardpb.Shards_Raft_FullMethodName), func() {
			f.onSome(users, "use small files", func(ctx context.Context, i int, _ *cluster.Node, files *client.Client) (err error) {
				for n := 0; n < rounds && err == nil; n++ {
					name := fmt.Sprint("new", n)
					if err = write(ctx, files, folder(i), name, 100, 0); err == nil {
						_, err = files.Stat(ctx, folder(i)+"/"+name)
					}
				}
				return err
			})
		})
	})
	figure.Print("Metadata: small files stored, and nodes that vote", "%d, %d", stored, len(raft.sent))
	_, most, sum := figure.Spread(f.of(calls.received))
	figure.Print("Creating and finding small files: the busiest node's % of calls", "%.0f", 100*most/sum)
	_, most, sum = figure.Spread(f.of(raft.bytes))
	figure.Print("And its % of Raft's bytes", "%.0f", 100*most/sum)
}
