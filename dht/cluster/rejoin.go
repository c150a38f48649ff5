package cluster

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/p2pmr/p2pmr/dht/cluster/clusterpb"
	"github.com/p2pmr/p2pmr/dht/delay"
	"github.com/p2pmr/p2pmr/dht/peer"
)

// Outcast reports whether dir holds a node that has learnt that it is a member no more.
func Outcast(dir string) bool {
	record, _ := readRecord(dirFolder(dir)) // one that cannot be read has learnt nothing
	return record.GetOutcast() != clusterpb.Outcast_OUTCAST_NO
}

func outcastError(why clusterpb.Outcast) error {
	if why == clusterpb.Outcast_OUTCAST_REMOVED {
		return ErrRemoved
	}
	return errLeftBehind
}

// castOut stops the node, and keeps it from starting again even where it reaches nobody.
func (n *Node) castOut(why clusterpb.Outcast) {
	n.fail(errors.Join(outcastError(why), n.amend(func(record *clusterpb.Record) { record.Outcast = why })))
}

// Rejoin gives the stopped node in dir a new identity, with which its next start joins the cluster.
// It returns the old ID if that is still a member's. The node forgets its replicas, so Rejoin first
// makes sure that the cluster serves without them.
func (c *Client) Rejoin(ctx context.Context, dir string) (listed string, err error) {
	return c.RejoinFolder(ctx, dirFolder(dir))
}

// RejoinFolder is Rejoin for any Folder.
func (c *Client) RejoinFolder(ctx context.Context, dir Folder) (listed string, err error) {
	old, _ := readRecord(dir) // a damaged record is one reason to be here
	if ticket, err := peer.ParseTicket(old.GetTicket()); err == nil && ticket.Cluster != c.host.Ticket().Cluster {
		return "", errors.New("the data folder belongs to another cluster than the ticket does, which would delete its blocks; give the ticket of its own")
	}
	if err := c.Refresh(ctx); err != nil {
		return "", err
	}
	if err := c.awaitServing(ctx); err != nil {
		return "", err
	}
	key, err := peer.NewKey()
	if err != nil {
		return "", err
	}
	r, was := c.roster.Load(), peer.Key(old.GetKey()).ID()
	if slices.Contains(ids(r.Members), was) {
		listed = was
	}
	return listed, saveRecord(dir, &clusterpb.Record{
		Format: recordFormat, Key: key, Ticket: c.Ticket().Encode(), Afresh: true,
		Listen: old.GetListen(), Advertise: old.GetAdvertise(), Rack: old.GetRack(),
	}, r.listing)
}

// servingPatience outlasts an election, or the handing over of a lead.
const servingPatience = 10 * time.Second

func (c *Client) awaitServing(ctx context.Context) error {
	for began := time.Now(); time.Since(began) < servingPatience; delay.For(ctx, retryEvery) {
		if status, err := c.Status(ctx); err != nil || status.Serving {
			return err
		}
	}
	return errors.New("the cluster does not serve without this node; start its other nodes, or if they are lost run `p2pmr cluster recover`")
}
