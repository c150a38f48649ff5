package peer

import (
	"fmt"
	"math/rand/v2"
)

// ErrGeneration says that a node belongs to this cluster as it was before or after a recovery.
var ErrGeneration = fmt.Errorf("%w as one from the other side of a `cluster recover`", ErrWrongTicket)

// A generation counts recoveries in its upper half. The lower half is random, so that two parts of
// a cluster that were each recovered never take each other in.

// NextGeneration returns a generation that follows g.
func NextGeneration(g uint64) uint64 { return (g>>32+1)<<32 | uint64(rand.Uint32()) }

func follows(g, old uint64) bool { return g>>32 > old>>32 }

// Generation returns the generation that the host's peers must have.
func (g *Gate) Generation() uint64 { return g.generation.Load() }

// Enter makes the host one of another generation, and so cuts all of its connections.
func (g *Gate) Enter(generation uint64) {
	if g.generation.Swap(generation) != generation {
		g.cut(func(string) bool { return false })
	}
}
