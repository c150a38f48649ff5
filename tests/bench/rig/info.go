package rig

import "github.com/p2pmr/p2pmr/node"

// Info returns where a node serves each protocol.
func (c *Cluster) Info(i int) node.Info {
	info, _ := node.Serving(c.nodeDir(i), c.Nodes[i].cmd.Process.Pid) // a node that is down serves nowhere
	return info
}
