package exec

import (
	"slices"

	"github.com/p2pmr/p2pmr/api/query/exec/spill"
	"github.com/p2pmr/p2pmr/api/query/exec/table"
	"github.com/p2pmr/p2pmr/api/query/expr"
	"github.com/p2pmr/p2pmr/api/query/plan"
	"github.com/p2pmr/p2pmr/api/query/types"
	"github.com/p2pmr/p2pmr/api/query/vec"
)

const (
	// maxDepth is how often rows are split before it is taken that they cannot be.
	maxDepth = 8
	// A partial aggregation that has trialGroups drops them before it is full, if later batches hardly come back to them.
	trialGroups = 128 << 10
	// So does one whose keys are so wide that fewer take trialBytes.
	trialBytes = 48 << 20
	// If they had few rows each, it then passes on passFactor times the rows that it has tried, and tries again.
	passFactor = 32
	// The first trial asks for more returns, and passes on fewer rows: a large table pays only in a long task.
	firstReturns, laterReturns = 8, 50
	firstPassFactor            = 8
)

// aggregator holds groups. Its batches have the keys, and then the arguments or the states of each aggregate.
type aggregator struct {
	*runner
	keyCount     int
	accumulators []expr.Accumulator
	// Aggregate i has the columns from args[i] or states[i] up to the next one's.
	args, states   []int
	stateTypes     []*types.Type
	saved, results *vec.Batch
	keys           *table.Keys
	finder         table.Finder
	groups         []int32 // of the last batch
	account        *spill.Account
}

func (r *runner) accumulator(call *expr.Expr) (expr.Accumulator, []*types.Type, error) {
	f := expr.Find(call.Func)
	if f == nil || f.Aggregate == nil {
		return nil, nil, expr.Failf("%s is not an aggregate function", call.Func)
	}
	accumulator, err := f.Aggregate(call, r.Env.Env)
	return accumulator, f.States(call), err
}

func (r *runner) aggregate(n *plan.Aggregate, hints []hint, to vec.Sink) error {
	k := len(n.Keys)
	a := &aggregator{runner: r, keyCount: k, args: []int{k}, states: []int{k}, stateTypes: plan.Types(n.Keys), account: r.space.Account()}
	defer a.account.Close()
	inputs, resultTypes := plan.Refs(n.Keys), plan.Types(n.Keys)
	for _, agg := range n.Aggs {
		if agg.Distinct {
			return expr.Failf("%s(DISTINCT ...) cannot be computed here", agg.Call.Func)
		}
		accumulator, states, err := r.accumulator(agg.Call)
		if err != nil {
			return err
		}
		if n.Phase == plan.Final {
			inputs = append(inputs, plan.Refs(agg.States)...)
		} else {
			inputs = append(inputs, agg.Call.Args...)
		}
		a.accumulators, a.stateTypes, resultTypes = append(a.accumulators, accumulator), append(a.stateTypes, states...), append(resultTypes, agg.Out.Type)
		a.args, a.states = append(a.args, len(inputs)), append(a.states, len(a.stateTypes))
	}
	a.saved, a.results = vec.NewBatch(a.stateTypes), vec.NewBatch(resultTypes)
	wide, places := r.widen(n.In, inputs)
	rows := func(to vec.Sink) error {
		var picked vec.Batch
		return r.run(wide, within(hints, n.Keys), func(b *vec.Batch) error {
			picked = vec.Batch{Rows: b.Rows, Columns: pick(picked.Columns, b, places)}
			return to(&picked)
		})
	}
	if n.Phase == plan.Partial {
		return a.partial(rows, to)
	}
	return a.complete(rows, n.Phase == plan.Final, 0, to)
}

func (a *aggregator) reset() {
	a.keys = table.NewKeys()
	a.resize(0)
	a.account.Hold(0)
}

func (a *aggregator) resize(groups int) {
	for _, accumulator := range a.accumulators {
		accumulator.Resize(groups)
	}
}

// add takes rows, or states if merging, and reports whether the groups still fit.
func (a *aggregator) add(b *vec.Batch, merging bool) (fits bool, err error) {
	groups := a.finder.Add(a.keys, b.Columns[:a.keyCount], b.Rows)
	a.groups = groups
	bytes := a.keys.Bytes()
	for i, accumulator := range a.accumulators {
		if accumulator.Resize(a.keys.Len()); merging {
			err = accumulator.Merge(groups, b.Columns[a.states[i]:a.states[i+1]])
		} else {
			err = accumulator.Add(groups, b.Columns[a.args[i]:a.args[i+1]])
		}
		if err != nil {
			return false, err
		}
		bytes += accumulator.Bytes()
	}
	if a.keys.Len() == 1 && bytes > max(a.Memory, a.space.Most())*2 {
		return false, expr.Failf("what one group has collected is past the %d MiB that a task has room for; group by more columns, or raise --memory", bytes>>20)
	}
	return a.account.Hold(bytes) && !a.keys.Full(), nil
}

// drain gives the states or the results of all groups, and drops them.
func (a *aggregator) drain(out *vec.Batch, to vec.Sink) error {
	groups, bytes := a.keys.Len(), a.keys.Bytes()
	for _, accumulator := range a.accumulators {
		bytes += accumulator.Bytes()
	}
	step := int(min(max(int64(groups)*batchBytes/(bytes+1), 1), vec.Size))
	for first := 0; first < groups; first += step {
		out.Reset(min(groups-first, step))
		a.keys.Read(first, out.Columns[:a.keyCount])
		for i, accumulator := range a.accumulators {
			if out == a.saved {
				accumulator.Save(first, out.Columns[a.states[i]:a.states[i+1]])
			} else if err := accumulator.Result(first, out.Columns[a.keyCount+i]); err != nil {
				return err
			}
		}
		if err := a.ticking(to)(out); err != nil {
			return err
		}
	}
	a.reset()
	return nil
}

// complete gives each group once. Whenever the groups do not fit, their states go to parts, which are merged in turn.
func (a *aggregator) complete(rows source, merging bool, depth int, to vec.Sink) error {
	var parts *spill.Parts
	defer func() {
		if parts != nil {
			parts.Close()
		}
	}()
	if a.reset(); a.keyCount == 0 {
		a.finder.Add(a.keys, nil, 0)
		a.resize(1)
	}
	err := rows(func(b *vec.Batch) error {
		if fits, err := a.add(b, merging); fits || err != nil || a.keys.Len() == 1 || depth == maxDepth {
			return err
		}
		if parts == nil {
			parts = a.space.Split(a.stateTypes, firstPlaces(a.keyCount), depth)
		}
		return a.drain(a.saved, parts.Add)
	})
	if err != nil {
		return err
	} else if parts == nil {
		return a.drain(a.results, to)
	}
	if err = a.drain(a.saved, parts.Add); err == nil {
		err = parts.Finish()
	}
	for part := 0; part < spill.Fanout && err == nil; part++ {
		err = a.complete(parts.Source(part), true, depth+1, to)
		parts.Drop(part)
	}
	return err
}

func firstPlaces(n int) []int {
	places := make([]int, n)
	for i := range places {
		places[i] = i
	}
	return places
}

func (a *aggregator) partial(rows source, to vec.Sink) error {
	var taken, returns, passing int
	groupsPerReturn, factor := firstReturns, firstPassFactor
	a.reset()
	err := rows(func(b *vec.Batch) error {
		if passing > 0 {
			passing -= b.Rows
			return a.pass(b, to)
		}
		before := int32(a.keys.Len())
		fits, err := a.add(b, false)
		if taken += b.Rows; before > vec.Size {
			for _, group := range a.groups {
				returns += expr.Bit(group < before-1)
			}
		}
		groups := a.keys.Len()
		if err != nil || fits && (groups < trialGroups && a.keys.Bytes() < trialBytes || returns > groups/groupsPerReturn) {
			return err
		}
		taken, returns, passing = 0, 0, factor*taken*expr.Bit(taken < groups+groups/4)
		groupsPerReturn, factor = laterReturns, passFactor
		return a.drain(a.saved, to)
	})
	if err != nil {
		return err
	}
	return a.drain(a.saved, to)
}

// pass gives each row as a group of its own.
func (a *aggregator) pass(b *vec.Batch, to vec.Sink) error {
	defer a.resize(0)
	a.resize(b.Rows)
	a.saved.Reset(b.Rows)
	for i, accumulator := range a.accumulators {
		if err := accumulator.Add(vec.All(b.Rows), b.Columns[a.args[i]:a.args[i+1]]); err != nil {
			return err
		}
		accumulator.Save(0, a.saved.Columns[a.states[i]:a.states[i+1]])
	}
	return to(&vec.Batch{Rows: b.Rows, Columns: slices.Concat(b.Columns[:a.keyCount], a.saved.Columns[a.keyCount:])})
}
