package repair

// Stats counts the blocks that repair on one node has yet to deal with. A node takes up at most
// pageSize of each kind at a time.
type Stats struct {
	// Mending are being copied or dropped, or are next in line for that.
	Mending int
	// Nudged have been pointed out, Failed are to be tried again, and Waiting need a silent node.
	Nudged, Failed, Waiting int
	// IncomingBytes is the length of the blocks that this node is fetching.
	IncomingBytes int64
}

// Stats does not touch the disk.
func (n *Node) Stats() Stats {
	return Stats{int(n.mending.Load()), n.nudged.size(), n.failed.size(), n.waiting.size(), n.incoming.Load()}
}
