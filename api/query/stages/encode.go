package stages

import (
	"bytes"
	"encoding/gob"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/p2pmr/p2pmr/api/query/plan"
	"github.com/p2pmr/p2pmr/api/query/types"
)

// version starts an encoded graph. A running job's record holds one, so any change to a plan's nodes raises it.
const version = 2

var register = sync.OnceFunc(func() {
	types.RegisterValues()
	for _, node := range []plan.Node{
		&plan.Scan{}, &plan.Values{}, &plan.Receive{}, &plan.Filter{}, &plan.Project{}, &plan.Expand{}, &plan.Generate{}, &plan.Script{},
		&plan.Write{}, &plan.Sort{}, &plan.Limit{}, &plan.Window{}, &plan.Join{}, &plan.Aggregate{},
	} {
		gob.Register(node)
	}
})

// flatGraph has no node within another, since gob copies a value once for each interface that it lies in.
type flatGraph struct {
	// Graph has steps without their roots.
	Graph Graph
	// Nodes has those of each step in turn, each before its inputs, which are nil.
	Nodes []plan.Node
}

// Encode returns the graph for a job's spec.
func (g *Graph) Encode() ([]byte, error) {
	flat := flatGraph{Graph: Graph{Exchanges: g.Exchanges, Session: g.Session}}
	for _, s := range g.Steps {
		for node := range plan.All(s.Root) {
			node = plan.Clone(node)
			for _, in := range node.Inputs() {
				*in = nil
			}
			flat.Nodes = append(flat.Nodes, node)
		}
		bare := *s
		bare.Root = nil
		flat.Graph.Steps = append(flat.Graph.Steps, &bare)
	}
	register()
	encoded := bytes.NewBuffer([]byte{version})
	err := gob.NewEncoder(encoded).Encode(flat)
	return encoded.Bytes(), err
}

func decode(encoded []byte) (*Graph, error) {
	if encoded[0] != version {
		return nil, fmt.Errorf("the query was planned by another version of p2pmr (its plan has format %d, and this node's is %d); use the same version as the nodes", encoded[0], version)
	}
	register()
	var flat flatGraph
	if err := gob.NewDecoder(bytes.NewReader(encoded[1:])).Decode(&flat); err != nil {
		return nil, err
	}
	for _, s := range flat.Graph.Steps {
		if !flat.take(&s.Root) {
			return nil, errors.New("the query's plan is cut short")
		}
	}
	return &flat.Graph, nil
}

// take puts the next node in a place, with its inputs, and reports whether all were there.
func (f *flatGraph) take(place *plan.Node) bool {
	if len(f.Nodes) == 0 || f.Nodes[0] == nil {
		return false
	}
	*place, f.Nodes = f.Nodes[0], f.Nodes[1:]
	return !slices.ContainsFunc((*place).Inputs(), func(in *plan.Node) bool { return !f.take(in) })
}
