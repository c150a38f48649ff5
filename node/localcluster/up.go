// Package localcluster runs several nodes in the background on one machine. Its folder holds
// nodes.json, a ticket, and for each node a data folder and a log: node1, node1.log and so on.
package localcluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"time"

	"github.com/p2pmr/p2pmr/api"
	"github.com/p2pmr/p2pmr/coordinator/worker"
	"github.com/p2pmr/p2pmr/dht"
	"github.com/p2pmr/p2pmr/node"
	"github.com/p2pmr/p2pmr/node/datadir"
)

// DefaultNodes is the size of a new cluster: the least that survives the loss of a node.
const DefaultNodes = 3

const (
	// patience bounds a start, and is far more than one takes.
	patience = 90 * time.Second
	// absentPatience bounds the wait to settle while a member that is not ours is out of reach,
	// since metadata cannot move to it.
	absentPatience = 5 * time.Second
)

var errSlow = fmt.Errorf("gave up after %s", patience)

// Options says what Up starts.
type Options struct {
	Dir string
	// Nodes is the least number to have. Zero is as many as there are, or else DefaultNodes.
	Nodes int
	// Racks is the number that new nodes are dealt out to. Zero is as many as there are.
	Racks int
	// Offer is each node's. What is zero becomes an equal share of the machine.
	Offer    worker.Resources
	Scratch  string
	Storage  int64
	Settings dht.Settings
	// HTTP and Hive are the addresses of the first node's gateways, if any. The others take the next ports, unless that is 0.
	HTTP, Hive string
	// ZooKeeper and HBase are more such addresses, and Allow the networks of their clients.
	ZooKeeper, HBase string
	Allow            []netip.Prefix
	// Executable is the p2pmr binary.
	Executable string
	// OnWait is told, again and again, what Up is waiting for.
	OnWait func(what string)
}

// Result is what Up did.
type Result struct {
	// Nodes run, and Up started Started of them.
	Nodes, Started int
	// Founded says that the cluster is new, and so has the Settings.
	Founded bool
	// Absent counts the members that are out of reach, such as one whose folder was removed. With
	// any, the cluster serves but may not be settled.
	Absent int
	// HTTP and Hive list the addresses of the gateways.
	HTTP, Hive       []string
	ZooKeeper, HBase []string
}

// Up starts the nodes that are stopped or new, and returns once the cluster is settled. If it
// fails, it stops what it started.
func Up(ctx context.Context, o Options) (Result, error) {
	dir, err := datadir.Claim(o.Dir, datadir.LocalCluster)
	if err != nil {
		return Result{}, err
	}
	for {
		if result, err := up(ctx, dir, o); !errors.Is(err, errRemoved) {
			return result, err
		}
	}
}

// errRemoved starts Up again, once it has found that a node is a member no more.
var errRemoved = errors.New("a node was removed")

func up(ctx context.Context, dir datadir.Dir, o Options) (Result, error) {
	slots, err := readSlots(dir)
	if err != nil {
		return Result{}, err
	}
	markRemoved(slots)
	slots = grow(dir, trimUnjoined(slots), cmp.Or(o.Nodes, len(active(slots)), DefaultNodes), cmp.Or(o.Racks, countRacks(slots)))
	o.Nodes = len(active(slots))
	o.Offer = share(o.Offer, worker.Machine(), o.Nodes)
	ctx, cancel := context.WithTimeoutCause(ctx, patience, errSlow)
	defer cancel()
	u := &starter{Options: o, dir: dir, slots: slots, ids: map[string]string{}}
	if err := u.run(ctx); err != nil {
		u.abort()
		if slices.ContainsFunc(active(slots), func(s slot) bool { return node.IsOutcast(s.dir) }) {
			err = errRemoved
		}
		return Result{}, err
	}
	u.result.Nodes, u.result.Started = o.Nodes, len(u.started)
	return u.result, nil
}

// share fills in an offer. Cores round up, since a task asks for a whole one.
func share(offer, machine worker.Resources, nodes int) worker.Resources {
	n := int64(nodes)
	return worker.Resources{
		MilliCPUs: cmp.Or(offer.MilliCPUs, (machine.MilliCPUs/1000+n-1)/n*1000),
		Memory:    cmp.Or(offer.Memory, max(machine.Memory/n, api.DefaultMemory)),
	}
}
