// Package files runs a node's real file services in the simulator, and checks what they keep.
package files

import (
	"context"
	"log/slog"
	"math"

	"github.com/p2pmr/p2pmr/blocks/place"
	"github.com/p2pmr/p2pmr/blocks/service"
	"github.com/p2pmr/p2pmr/blocks/store"
	"github.com/p2pmr/p2pmr/tests/sim/world"
)

// Machine is a machine's blocks, through all its boots.
type Machine struct {
	*world.Machine
	// Capacity is the size of the disk, of which blocks leave reserve.Margin free. Zero means no bound.
	Capacity int64
	// Removing, if set, is told of a copy at the moment that its removal is written.
	Removing func(place.BlockID)

	w    *world.World
	disk *disk
}

// machines needs no lock or end, since a program runs one world.
var machines = map[*world.Machine]*Machine{}

// Of returns the blocks of a machine.
func Of(m *world.Machine) *Machine {
	if machines[m] == nil {
		machines[m] = &Machine{Machine: m, disk: &disk{records: records{}}}
	}
	return machines[m]
}

// Copies returns the copies that are sure to be on the disk, whether or not the machine is up.
func (m *Machine) Copies() map[place.BlockID]store.Seal { return copiesIn(m.w, m.disk.sure()) }

func copiesIn(w *world.World, r records) map[place.BlockID]store.Seal {
	s, err := store.New(r, slog.New(slog.DiscardHandler))
	w.Check(err, "open a disk's blocks")
	held, _, err := s.List(place.BlockID{}, math.MaxInt)
	w.Check(err, "list a disk's blocks")
	copies := map[place.BlockID]store.Seal{}
	for _, h := range held {
		copies[h.ID] = h.Seal
	}
	return copies
}

// Node is the file services of one process.
type Node struct {
	Store *store.Store

	p       *world.Process
	service *service.Service
}

// Attach opens the machine's blocks and registers their services, in the process and before its member
// starts. As a node does, the process exits if a sync of its blocks fails.
func Attach(p *world.Process, member service.Node) *Node {
	stop := func(err error) {
		p.Log().Error("the node has stopped", "error", err)
		p.Exit()
	}
	m := Of(p.Machine)
	m.w = p.World()
	d, err := openDisk(m)
	if err != nil {
		stop(err)
	}
	m.disk = d
	blocks, err := store.New(d, p.Log())
	m.w.Check(err, "open the blocks")
	p.Go(func() { stop(<-blocks.Failed()) })
	return &Node{blocks, p, service.New(member, member, blocks, p.Log())}
}

// Start runs repair, collection and the janitor, once the member has started.
func (n *Node) Start() { n.p.Go(func() { n.service.Run(context.Background()) }) }

// Used is the length of the machine's copies together.
func (m *Machine) Used() (bytes int64) {
	for _, seal := range m.Copies() {
		bytes += seal.Length
	}
	return bytes
}
