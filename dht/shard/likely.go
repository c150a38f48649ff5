package shard

import "slices"

// Likely returns a few nodes, of which one is likely to lead the shard of key. It asks nobody.
func (r *Router) Likely(key []byte) []string {
	id, err := r.owner(key)
	if err != nil {
		return nil
	}
	nodes := slices.Concat(r.shard(id).Voters, r.candidates(id))
	slices.Sort(nodes)
	return slices.Compact(nodes)
}
