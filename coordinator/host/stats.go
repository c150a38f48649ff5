package host

import (
	"maps"

	"github.com/p2pmr/p2pmr/coordinator/admit"
	"github.com/p2pmr/p2pmr/coordinator/jobpb"
	"github.com/p2pmr/p2pmr/coordinator/worker"
)

// Stats is what a node gives to tasks.
type Stats struct {
	Offer  worker.Resources
	Queues map[string]admit.Usage
	// Attempts counts those that have ended here since the node started.
	Attempts map[jobpb.Outcome]int64
}

// Stats asks no other node.
func (h *Host) Stats() Stats {
	h.mu.Lock()
	defer h.mu.Unlock()
	return Stats{h.Offer, h.admit.Usage(), maps.Clone(h.outcomes)}
}
