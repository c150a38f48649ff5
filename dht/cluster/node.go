package cluster

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"net"
	"os"
	"runtime"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"

	"google.golang.org/grpc"

	"github.com/p2pmr/p2pmr/dht"
	"github.com/p2pmr/p2pmr/dht/cluster/clusterpb"
	"github.com/p2pmr/p2pmr/dht/kv"
	"github.com/p2pmr/p2pmr/dht/peer"
	"github.com/p2pmr/p2pmr/dht/shard"
)

// Config describes a node. Where Listen, Advertise, Host or Rack is empty, a member keeps what it had.
type Config struct {
	Dir string
	// Folder and Network, if set, stand in for Dir and for TCP.
	Folder  Folder
	Network Network
	// Lists, if set, is shared with other nodes in the process.
	Lists *Lists
	// Listen is HOST:PORT, and by default a free port on loopback. Port 0 is the last one again.
	Listen, Advertise string
	// Host is by default the machine's name.
	Host, Rack, Version string
	// MilliCPUs and Memory are offered to tasks.
	MilliCPUs, Memory int64
	// ShardSize is where shards split. Zero means shard.DefaultSplitSize.
	ShardSize int64
	// Found or Join says what becomes of a Dir that holds no member.
	Found bool
	Join  *peer.Ticket
	// Settings count only when a cluster is founded.
	Settings dht.Settings
	// UsedBytes and FreeBytes, if set, are reported in Status.
	UsedBytes, FreeBytes func() int64
	Log                  *slog.Logger
}

// Node is a member of a cluster. It implements dht.Member.
type Node struct {
	*Client
	config Config
	self   *clusterpb.Member // what the list should say of this node
	shards *shard.Host
	sentry sentry
	failed chan error
	closed func() error

	saving sync.Mutex
	record *clusterpb.Record

	// The last rotations that are in the record on disk, and that were Published.
	savedRotation, published atomic.Uint64
}

// Open takes up the node's identity, port and replicas. Services may be registered until Start.
func Open(config Config) (*Node, error) {
	config.Log = cmp.Or(config.Log, slog.New(slog.DiscardHandler))
	if config.Folder == nil {
		config.Folder = dirFolder(config.Dir)
	}
	record, ticket, err := identify(config)
	if err != nil {
		return nil, err
	}
	ticket.Generation = max(ticket.Generation, record.Roster.GetGeneration())
	var opened atomic.Pointer[Node]
	host, err := listen(config, record, peer.Config{
		Ticket: ticket,
		Meet: func(generation uint64) {
			if n := opened.Load(); n != nil {
				n.meet(generation)
			}
		},
		Refused: func(r peer.Refusal) {
			if n := opened.Load(); n != nil && r.Removed {
				n.castOut(clusterpb.Outcast_OUTCAST_REMOVED)
			} else if n != nil {
				n.refuse(r) // it matters only to one that is joining
			}
		},
	})
	if err != nil {
		return nil, err
	}
	client := newClient()
	client.lists = config.Lists
	client.attach(host)
	client.adopt(record.Roster)
	shards, err := config.Folder.OpenReplicas(hushed{host, func() bool { return client.roster.Load().GetRecovering() }}, config.Log)
	if err != nil {
		return nil, errors.Join(withRejoin(err), host.Close())
	}
	n := &Node{Client: client, config: config, shards: shards, record: record, failed: make(chan error, 1)}
	n.published.Store(math.MaxUint64)
	n.sentry.Gap = gossipEvery + 2*patience
	n.closed = sync.OnceValue(func() error { return errors.Join(n.Client.Close(), shards.Close()) })
	if record.Roster == nil && len(shards.Shards()) > 0 {
		return nil, errors.Join(fmt.Errorf("the file %s is missing; %s", pathIn(config.Folder, recordFile), rejoin), n.Close())
	}
	record.Rack = cmp.Or(config.Rack, record.Rack)
	was := memberOf(record.Roster, n.Self())
	hostname, _ := os.Hostname() // without one, all nameless nodes count as one host, which is safe
	n.self = &clusterpb.Member{
		Id: n.Self(), Host: cmp.Or(config.Host, was.GetHost(), hostname), Rack: record.Rack,
		Weight: max(was.GetWeight(), 1), Addrs: host.Addrs(), Version: config.Version,
		Platform: runtime.GOOS + "/" + runtime.GOARCH, MilliCpus: config.MilliCPUs, Memory: config.Memory,
	}
	shards.Route(n.router)
	shards.Register(n)
	clusterpb.RegisterMembersServer(n, service{node: n})
	opened.Store(n)
	return n, nil
}

// identify returns the folder's record, or a new one that is not yet saved.
func identify(config Config) (*clusterpb.Record, peer.Ticket, error) {
	var ticket peer.Ticket
	record, err := loadRecord(config.Folder)
	switch {
	case err != nil:
		return nil, ticket, err
	case record != nil:
		ticket, err = peer.ParseTicket(record.Ticket)
		if err == nil && config.Join != nil && config.Join.Cluster != ticket.Cluster {
			err = fmt.Errorf("the data folder %s belongs to another cluster than the ticket does; leave out --join, or use an empty --dir", config.Folder)
		}
		if err == nil && config.Join != nil && config.Join.Replaces(ticket) { // for a node that no member knows, or that knows none
			generation := ticket.Generation
			ticket = *config.Join
			ticket.Generation = generation
			record.Ticket = ticket.Encode()
		}
		return record, ticket, err
	case config.Found == (config.Join != nil):
		return nil, ticket, fmt.Errorf("the data folder %s holds no node; give either --init to found a cluster or --join to join one", config.Folder)
	case config.Found:
		ticket = peer.NewTicket()
	default:
		ticket = *config.Join
	}
	key, err := peer.NewKey()
	return &clusterpb.Record{Format: recordFormat, Key: key, Ticket: ticket.Encode(), Founding: config.Found}, ticket, err
}

// listen opens the node's host, and notes its address in the record.
func listen(config Config, record *clusterpb.Record, asked peer.Config) (Transport, error) {
	if config.Listen != "" && config.Listen != record.Listen {
		record.Listen, record.Advertise = config.Listen, ""
	}
	record.Listen, record.Advertise = cmp.Or(record.Listen, "127.0.0.1:0"), cmp.Or(config.Advertise, record.Advertise)
	asked.Key, asked.Listen, asked.Advertise = record.Key, record.Listen, record.Advertise
	again := asked
	if name, port, err := net.SplitHostPort(asked.Listen); err == nil && port == "0" {
		again.Listen = net.JoinHostPort(name, strconv.Itoa(int(record.Port)))
	}
	host, err := config.Network.open(again)
	if errors.Is(err, peer.ErrPortInUse) && again.Listen != asked.Listen {
		// Nobody asked for that port, and the system may since have given it to any connection.
		config.Log.Warn("the port that this node last had is in use, so it takes another", "was", again.Listen)
		host, err = config.Network.open(asked)
	}
	if err == nil {
		record.Port = uint32(host.Port())
	}
	return host, err
}

// RegisterService implements grpc.ServiceRegistrar.
func (n *Node) RegisterService(service *grpc.ServiceDesc, impl any) {
	n.host.RegisterService(service, impl)
}

// Addrs returns each HOST:PORT at which others reach the node.
func (n *Node) Addrs() []string { return n.host.Addrs() }

// Ticket returns the cluster's ticket with current addresses, this node's first.
func (n *Node) Ticket() peer.Ticket {
	ticket := n.Client.Ticket()
	others := slices.DeleteFunc(ticket.Contacts, func(c peer.Contact) bool { return c.ID == n.Self() })
	ticket.Contacts = append([]peer.Contact{{ID: n.Self(), Addrs: n.Addrs()}}, others[:min(len(others), ticketContacts-1)]...)
	return ticket
}

// Led implements dht.Member.
func (n *Node) Led(r kv.Range) ([]kv.Entry, error) { return n.shards.Led(r) }

// LedPage implements dht.Member.
func (n *Node) LedPage(r kv.Range, limit int) ([]kv.Entry, error) { return n.shards.LedPage(r, limit) }

// Failed yields an error if the node can no longer write to its disk, and so must stop.
func (n *Node) Failed() <-chan error { return n.failed }

func (n *Node) fail(err error) {
	select {
	case n.failed <- err:
	default:
	}
}

// Close stops the node, and waits for the handlers of its services. It may be called again.
func (n *Node) Close() error { return n.closed() }
