package cluster

import (
	"context"

	"github.com/p2pmr/p2pmr/dht/kv"
	"github.com/p2pmr/p2pmr/dht/shard"
)

// Serve sets the procedure that the node runs for the shards that it leads. It must precede Start.
func (n *Node) Serve(p kv.Procedure) { n.shards.Serve(p) }

// Run has leaders run the procedure, as shard.Router.Run does.
func (c *Client) Run(ctx context.Context, writes bool, calls []kv.Call) ([][]byte, error) {
	if err := c.ShutOut(); err != nil {
		return nil, err
	}
	answers, err := c.router.Run(ctx, writes, calls)
	if err != nil {
		err = c.Explain(err)
	}
	return answers, err
}

// Locate describes the shard that owns key.
func (c *Client) Locate(ctx context.Context, key []byte) (shard.Info, error) {
	return whileAdmitted(ctx, c, key, c.router.Locate)
}

// Likely returns a few nodes, of which one is likely to lead the shard of key.
func (c *Client) Likely(key []byte) []string { return c.router.Likely(key) }

// Split returns once a shard starts with the row of a head.
func (c *Client) Split(ctx context.Context, head []byte) error {
	return c.Explain(c.router.Split(ctx, head))
}
