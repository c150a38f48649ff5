// Package cluster keeps the member list, and each shard on the members that the ring picks for it.
//
// The list is in the root shard, whose replicas read it as it is applied. Each member that learns of
// a change passes it on to four others, and everyone asks one neighbour for a newer list now and then.
// So a change spreads at once, a missed one arrives later, and no node's traffic grows with the cluster.
package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/p2pmr/p2pmr/dht"
	"github.com/p2pmr/p2pmr/dht/cluster/clusterpb"
	"github.com/p2pmr/p2pmr/dht/delay"
	"github.com/p2pmr/p2pmr/dht/kv"
	"github.com/p2pmr/p2pmr/dht/peer"
	"github.com/p2pmr/p2pmr/dht/ring"
	"github.com/p2pmr/p2pmr/dht/shard"
)

var (
	// ErrUnreachable says that no node in a ticket answered.
	ErrUnreachable = errors.New("the cluster does not answer")
	// ErrWrongTicket says that the nodes that answered belong to another cluster.
	ErrWrongTicket = peer.ErrWrongTicket
	// ErrRemoved stops a node that is a member no more.
	ErrRemoved = errors.New("this node was removed from its cluster; delete its data folder, or " + rejoin)
)

const (
	// ticketContacts is how many nodes a ticket names. Any one of them is enough.
	ticketContacts = 5
	// patience is how long a node may take to answer from its memory.
	patience = 2 * time.Second
	// gossipEvery is how often a neighbour is asked for a newer list.
	gossipEvery = 2 * time.Second
)

// Client is a hold on a cluster. It implements dht.Cluster.
type Client struct {
	dht.Peers
	kv.Store
	host   Transport
	router *shard.Router

	renew    func(peer.Ticket) peer.Ticket
	refusals chan peer.Refusal
	admitted context.Context // ends when a rotation shuts a client out
	shut     context.CancelCauseFunc

	adopting sync.Mutex
	roster   atomic.Pointer[roster]
	lists    *Lists

	ctx     context.Context // ends at Close
	cancel  context.CancelFunc
	running sync.WaitGroup
}

// newClient returns one that is of use once it has been attached.
func newClient() *Client {
	c := &Client{refusals: make(chan peer.Refusal, 1)}
	c.ctx, c.cancel = context.WithCancel(context.Background())
	c.admitted, c.shut = context.WithCancelCause(context.Background())
	c.roster.Store(newRoster(nil))
	return c
}

func (c *Client) attach(host Transport) {
	c.Peers, c.host = host, host
	c.router = shard.NewRouter(host, func(id shard.ID) []string { return c.roster.Load().candidates(id) })
	c.Store = c.router
}

// Dialer holds what a client may be told besides a ticket.
type Dialer struct {
	// Via, if set, is the HOST:PORT of one member, through which all others are reached.
	Via string
	// Renew, if set, is asked when a ticket has been rotated. It returns a newer one, or the same.
	Renew func(peer.Ticket) peer.Ticket
	// Network, if set, stands in for TCP.
	Network Network
}

// Dial connects through whichever node in the ticket answers first. It needs no majority.
func Dial(ctx context.Context, ticket peer.Ticket) (*Client, error) {
	return Dialer{}.Dial(ctx, ticket)
}

// Dial is the function Dial with the Dialer's settings.
func (d Dialer) Dial(ctx context.Context, ticket peer.Ticket) (*Client, error) {
	c := newClient()
	host, err := d.Network.open(peer.Config{Ticket: ticket, Via: d.Via, Refused: c.refuse})
	if err != nil {
		c.cancel()
		return nil, err
	}
	c.attach(host)
	c.Store, c.renew = admittedStore{c.router, c}, d.Renew
	first := ticket.Contacts
	if d.Via != "" && len(first) > 0 {
		first = []peer.Contact{{ID: first[0].ID, Addrs: []string{d.Via}}}
	}
	for err = c.greet(ctx, first); errors.Is(err, ErrRotated) && c.renewWithin(ctx, ticket.Rotation+1, patience); {
		ticket = host.Ticket()
		err = c.greet(ctx, first)
	}
	if errors.Is(err, ErrUnreachable) && d.Via != "" && ctx.Err() == nil {
		err = fmt.Errorf("%w through %s; check that the tunnel is open, and that it ends at the port of a node that runs", ErrUnreachable, d.Via)
	}
	if err != nil {
		_ = c.Close() // the first error is the one to act on
		return nil, err
	}
	c.running.Go(c.gossip)
	c.running.Go(c.follow)
	return c, nil
}

// greet takes the member list and the shards' leaders from the first contact to answer. The other
// dials go on, since those nodes are likely to be needed next.
func (c *Client) greet(ctx context.Context, contacts []peer.Contact) error {
	results := make(chan error, len(contacts))
	for _, contact := range contacts {
		c.running.Go(func() { results <- c.greetOne(contact) })
	}
	var refusal error
	for range contacts {
		select {
		case <-ctx.Done():
			return fmt.Errorf("%w in time: %w", ErrUnreachable, context.Cause(ctx))
		case err := <-results:
			if err == nil {
				return nil
			}
			if errors.Is(err, ErrRotated) {
				return errShutOut // a node that still takes the ticket is behind
			}
			if errors.Is(err, peer.ErrGeneration) {
				refusal = peer.ErrGeneration
			} else if refusal == nil && errors.Is(err, ErrWrongTicket) {
				refusal = ErrWrongTicket
			}
		}
	}
	var addrs []string
	for _, contact := range contacts {
		addrs = append(addrs, contact.Addrs...)
	}
	if refusal != nil {
		return fmt.Errorf("%w by the cluster at %s; use the file named ticket in the data folder of one of its nodes", refusal, strings.Join(addrs, ", "))
	}
	return fmt.Errorf("%w at %s; start its nodes, or use a newer ticket if they have moved", ErrUnreachable, strings.Join(addrs, ", "))
}

func (c *Client) greetOne(contact peer.Contact) error {
	node, err := c.host.Greet(c.ctx, contact)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(c.ctx, 5*patience) // it may be only starting
	defer cancel()
	view, err := c.look(ctx, node, &clusterpb.LookRequest{Shards: true})
	if err != nil {
		_, refusal := c.host.Greet(ctx, contact) // a rotation may have just cut the connection
		return errors.Join(err, refusal)
	}
	if c.roster.Load().GetEpoch() == 0 { // it is itself only joining
		return ErrUnreachable
	}
	c.router.Hint(shardInfos(slices.Concat(view.Hints, view.Replicas)))
	return nil
}

// look asks a node for its view, and adopts its list if that is newer.
func (c *Client) look(ctx context.Context, node string, request *clusterpb.LookRequest) (*clusterpb.View, error) {
	had := c.roster.Load()
	request.Generation, request.Epoch, request.Changes = had.GetGeneration(), had.GetEpoch(), true
	view, err := clusterpb.NewMembersClient(c.Conn(node)).Look(ctx, request)
	c.adopt(view.GetRoster())
	return view, err
}

// adopt makes a list, or the one that its changes give, the current one. It reports whether it did:
// not if that is as new, or too old for the changes.
func (c *Client) adopt(changes *clusterpb.Roster) bool {
	c.adopting.Lock()
	defer c.adopting.Unlock()
	old := c.roster.Load()
	if !editionOf(old.Roster).before(editionOf(changes)) {
		return false
	}
	l := c.lists.follow(old.listing, changes)
	if l == nil {
		return false
	}
	if changes = l.since(editionOf(old.Roster)); changes.Since > 0 {
		c.host.Learn(contacts(changes.Members)...)
	} else {
		c.host.Learn(l.contacts()...)
	}
	c.admitBy(l)
	for _, id := range changes.Removed {
		if memberOf(old.Roster, id) != nil {
			c.host.Forget(id)
		}
	}
	c.roster.Store(&roster{l, make(chan struct{})})
	close(old.replaced)
	return true
}

// gossip asks the next member that answers for a newer list, until Close.
func (c *Client) gossip() {
	for delay.For(c.ctx, gossipEvery) {
		for m := range c.roster.Load().after(c.Self()) {
			ctx, cancel := context.WithTimeout(c.ctx, patience)
			_, err := c.look(ctx, m.Id, &clusterpb.LookRequest{})
			cancel()
			if err == nil {
				break
			}
		}
	}
}

// Refresh implements dht.Cluster. It needs a majority of the root shard.
func (c *Client) Refresh(ctx context.Context) error {
	var s stored
	err := kv.Update(ctx, c, func(tx *kv.Txn) (err error) {
		s, err = getRoster(tx.Get, c.roster.Load().Roster)
		return err
	})
	if err == nil {
		c.adopt(s.Roster)
	}
	return err
}

// Ring implements dht.Cluster.
func (c *Client) Ring() *ring.Ring { return c.roster.Load().ring }

// Epoch implements dht.Cluster.
func (c *Client) Epoch() uint64 { return c.roster.Load().GetEpoch() }

// Changed implements dht.Cluster.
func (c *Client) Changed() <-chan struct{} { return c.roster.Load().replaced }

// Settings implements dht.Cluster.
func (c *Client) Settings() dht.Settings { return settingsOf(c.roster.Load().GetSettings()) }

// Ticket returns the cluster's ticket with current addresses: those of the root shard's voters,
// which are spread over the racks, and then of other members.
func (c *Client) Ticket() peer.Ticket {
	r := c.roster.Load()
	ticket := c.host.Ticket()
	ticket.Generation = r.GetGeneration()
	for _, id := range r.candidates(shard.Root)[:min(len(r.GetMembers()), ticketContacts)] {
		ticket.Contacts = append(ticket.Contacts, peer.Contact{ID: id, Addrs: memberOf(r.Roster, id).Addrs})
	}
	return ticket
}

// Close ends all calls.
func (c *Client) Close() error {
	c.cancel()
	c.running.Wait()
	return c.host.Close()
}

func contacts(members []*clusterpb.Member) []peer.Contact {
	var all []peer.Contact
	for _, m := range members {
		all = append(all, peer.Contact{ID: m.Id, Addrs: m.Addrs})
	}
	return all
}
