package stages

import (
	"math"
	"slices"

	"github.com/p2pmr/p2pmr/api/query/expr"
	"github.com/p2pmr/p2pmr/api/query/optimize"
	"github.com/p2pmr/p2pmr/api/query/plan"
)

const (
	maxPartitions = 4096
	// taskRows and taskBytes are the least rows, or bytes of the files behind them, that are worth a task.
	taskRows  = 16 << 10
	taskBytes = 64 << 20
	// oneSorter is the most rows that one task merges sooner than ranges are found for them.
	oneSorter = 1 << 20
)

// Site is where a graph will run.
type Site struct {
	Slots  int
	Memory int64 // of a task
	// Reducers, if not 0, is the number of partitions that the user has asked for.
	Reducers int
}

type cutter struct {
	*optimize.Plan
	site   Site
	ids    *plan.IDs
	graph  *Graph
	shared map[*plan.Shared]flow
}

// Cut returns the graph of an optimized plan.
func Cut(p *optimize.Plan, ids *plan.IDs, site Site, session Session) *Graph {
	c := &cutter{Plan: p, site: site, ids: ids, graph: &Graph{Session: session}, shared: map[*plan.Shared]flow{}}
	for _, root := range p.Roots {
		c.finish(c.cut(root), Send{Route: Out})
	}
	return c.graph
}

// partitions returns how many tasks should share the rows of some nodes. Estimates can be far too
// low, so the bytes that were read for them count too.
func (c *cutter) partitions(read int64, nodes ...plan.Node) int {
	if c.site.Reducers > 0 {
		return c.site.Reducers
	}
	var rows, bytes float64
	for _, node := range nodes {
		size := c.Estimate(node)
		rows, bytes = rows+size.Rows, bytes+size.Bytes
	}
	slots := float64(max(c.site.Slots, 1))
	n := max(min(slots, max(rows/taskRows, float64(read)/taskBytes)), 1)
	if fitting := bytes / float64(c.site.Memory/4); fitting > n {
		n = fitting
	}
	if n > slots {
		n = math.Ceil(n/slots) * slots
	}
	return int(min(math.Ceil(n), maxPartitions))
}

func (c *cutter) cut(node plan.Node) flow {
	switch n := node.(type) {
	case *plan.Scan:
		return c.scan(n)
	case *plan.Values:
		return flow{branches: []Step{{Root: n}}, tasks: 1}
	case *plan.Use:
		return c.use(n)
	case *plan.Union:
		return c.union(n)
	case *plan.Join:
		return c.join(n)
	case *plan.Aggregate:
		return c.aggregate(n)
	case *plan.Sort:
		return c.sort(n)
	case *plan.Limit:
		f := c.cut(n.In)
		if !f.single() {
			f = f.then(&plan.Limit{Count: n.Offset + min(n.Count, math.MaxInt64-n.Offset)})
		}
		return c.gather(f).then(n)
	case *plan.Window:
		return c.group(c.cut(n.In), n.Partition, n.In).then(n)
	case *plan.Distribute:
		f, send := c.cut(n.In), Send{Route: Hashed, Partitions: n.Tasks, By: n.By}
		if len(n.By) == 0 {
			send.Route = Even
		}
		if n.Tasks == 0 {
			send.Partitions = c.partitions(f.read, n.In)
		}
		return c.exchange(f, send)
	case *plan.Write:
		return c.write(n)
	case *plan.Expand:
		f := c.cut(n.In).then(n)
		f.by = nil
		return f
	default:
		return c.cut(*node.Inputs()[0]).then(node)
	}
}

func (c *cutter) union(n *plan.Union) (all flow) {
	for _, in := range n.Ins {
		f := c.cut(in).then(&plan.Project{Out: n.Out, Exprs: plan.Refs(in.Columns())})
		all.branches, all.read = append(all.branches, f.branches...), all.read+f.read
	}
	return all
}

// use reads shared rows, which are sent once. Those that came of an exchange keep their tasks, and so their order.
func (c *cutter) use(n *plan.Use) flow {
	f, sent := c.shared[n.Of]
	if !sent {
		made := c.cut(n.Of.In)
		send := Send{Route: Straight, Partitions: made.tasks}
		if made.tasks == 0 {
			send = Send{Route: Even, Partitions: c.partitions(made.read, n.Of.In)}
		}
		f = c.exchange(made, send)
		f.by = made.by
		c.shared[n.Of] = f
	}
	receive := *f.branches[0].Root.(*plan.Receive)
	used := flow{branches: []Step{{Root: &receive, From: f.branches[0].From}}, tasks: f.tasks, read: f.read}
	for _, id := range f.by {
		at := slices.Index(plan.Layout(receive.Out), id)
		if at < 0 {
			used.by = nil
			break
		}
		used.by = append(used.by, n.Out[at].ID)
	}
	receive.Out = n.Out
	return used
}

func (c *cutter) aggregate(n *plan.Aggregate) flow {
	f, keys := c.cut(n.In), plan.Refs(n.Keys)
	counted := n.Tasks > 0 && len(keys) > 0
	if f.groups(keys) && (!counted || f.tasks == n.Tasks) {
		return f.then(n)
	}
	aggs := slices.Clone(n.Aggs)
	for i, agg := range aggs {
		for _, t := range expr.Find(agg.Call.Func).States(agg.Call) {
			aggs[i].States = append(slices.Clip(aggs[i].States), c.ids.New(agg.Out.Name, t))
		}
	}
	f = f.then(&plan.Aggregate{Keys: n.Keys, Aggs: aggs, Phase: plan.Partial})
	if counted {
		f = c.exchange(f, Send{Route: Hashed, Partitions: n.Tasks, By: keys})
	}
	return c.group(f, keys, n).then(&plan.Aggregate{Keys: n.Keys, Aggs: aggs, Phase: plan.Final})
}

func (c *cutter) sort(n *plan.Sort) flow {
	f := c.cut(n.In)
	if n.Local || f.single() && n.Tasks <= 1 {
		return f.then(n)
	}
	send := Send{Route: Sorted, Partitions: 1, Keys: n.Keys}
	if n.Top > 0 && n.Top <= oneSorter {
		f = f.then(n)
	} else if n.Tasks > 0 {
		send.Partitions = n.Tasks
	} else if c.site.Reducers > 0 || c.Estimate(n.In).Rows > oneSorter {
		send.Partitions = c.partitions(f.read, n.In)
	}
	return c.exchange(f, send)
}

// write brings the rows of each file to one task.
func (c *cutter) write(n *plan.Write) flow {
	f, by := c.cut(n.In), plan.Refs(n.In.Columns()[len(n.Table.Columns):])
	if n.Table.Buckets.Count > 0 {
		by = append(by, n.Bucket())
	}
	if len(by) > 0 {
		f = c.exchange(f, Send{Route: Hashed, Partitions: max(c.partitions(f.read, n.In), fewestWriters(n)), By: by})
	}
	return f.then(n)
}

// fewestWriters keeps the files that one task may have to write well within what its attempt can add to a job's output.
func fewestWriters(n *plan.Write) int {
	const filesEach = 125
	files := max(n.Table.Buckets.Count, 1)
	if len(n.Table.Partitions) > 0 {
		files *= max(n.MaxPartitions, 1)
	}
	return min((files+filesEach-1)/filesEach, 64)
}
