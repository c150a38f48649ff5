package world

import (
	"slices"
	"time"
)

// Network carries the calls of all processes. As over TCP, the messages of one call arrive in order or
// the call breaks, and those of different calls overtake each other.
type Network struct {
	// Latency is the most that a message takes when all is well.
	Latency time.Duration
	// Bandwidth is the bytes that each call carries in a second.
	Bandwidth int

	w            *World
	listeners    map[string]*Process
	cuts         []*cut
	calls        int
	interceptors []*func(Message) Verdict
}

type cut struct{ from, to map[*Machine]bool }

// Message is a request, a reply or an item of a stream on its way between two machines.
type Message struct {
	From, To *Process
	// Method is as in "/p2pmr.shard.Shards/Commit".
	Method string
	// Reply is set for what a handler sends.
	Reply bool
	// Data must not be changed.
	Data []byte
}

// Verdict is what happens to a message.
type Verdict struct {
	// Lose breaks the message's call in its place.
	Lose  bool
	Delay time.Duration
}

func newNetwork(w *World) *Network {
	return &Network{Latency: time.Millisecond, Bandwidth: 1 << 30, w: w, listeners: map[string]*Process{}}
}

// Intercept shows judge every message until it is removed. Judge must not block.
func (n *Network) Intercept(judge func(Message) Verdict) (remove func()) {
	n.interceptors = append(n.interceptors, &judge)
	return func() {
		n.interceptors = slices.DeleteFunc(slices.Clone(n.interceptors), func(other *func(Message) Verdict) bool { return other == &judge })
	}
}

func (n *Network) judge(m Message) (all Verdict) {
	for _, judge := range n.interceptors {
		v := (*judge)(m)
		all.Lose, all.Delay = all.Lose || v.Lose, all.Delay+v.Delay
	}
	if all.Lose {
		n.w.result.Faults["lost message"]++
	} else if all.Delay > 0 {
		n.w.result.Faults["delayed message"]++
	}
	return all
}

// Cut stops messages in one direction. They are sent again until it heals, or their calls break after 5 s.
func (n *Network) Cut(from, to []*Machine) (heal func()) {
	n.w.Fault("one-way cut", "from %v to %v", names(from), names(to))
	return n.cut(&cut{setOf(from), setOf(to)})
}

// Isolate parts some machines from all the others that there are now, in both directions.
func (n *Network) Isolate(side ...*Machine) (heal func()) { return n.part(side, n.w.Machines) }

func (n *Network) part(side, all []*Machine) (heal func()) {
	n.w.Fault("partition", "%v", names(side))
	in := setOf(side)
	out := setOf(slices.DeleteFunc(slices.Clone(all), func(m *Machine) bool { return in[m] }))
	return n.cut(&cut{in, out}, &cut{out, in})
}

func (n *Network) cut(cuts ...*cut) (heal func()) {
	n.cuts = append(n.cuts, cuts...)
	for _, m := range n.w.Machines {
		if m.Up() {
			m.process.watchCalls()
		}
	}
	return func() {
		n.w.Logf("a cut heals")
		n.cuts = slices.DeleteFunc(n.cuts, func(c *cut) bool { return slices.Contains(cuts, c) })
	}
}

// Passes reports whether messages get from one machine to another.
func (n *Network) Passes(from, to *Machine) bool {
	return from == to || !slices.ContainsFunc(n.cuts, func(c *cut) bool { return c.from[from] && c.to[to] })
}

func setOf(machines []*Machine) map[*Machine]bool {
	set := map[*Machine]bool{}
	for _, m := range machines {
		set[m] = true
	}
	return set
}

func names(machines []*Machine) (all []string) {
	for _, m := range machines {
		all = append(all, m.Name)
	}
	return all
}
