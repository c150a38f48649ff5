// Package transfer moves blocks between the stores of a cluster and those who write or read them.
// A node's own copy never passes through gRPC.
package transfer

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/p2pmr/p2pmr/blocks/place"
	"github.com/p2pmr/p2pmr/blocks/store"
	"github.com/p2pmr/p2pmr/dht"
	"github.com/p2pmr/p2pmr/dht/ring"
)

var (
	// ErrTooFewCopies says that a block was not stored.
	ErrTooFewCopies = errors.New("too few nodes can store a block")
	// ErrNoSpace says that a block was not stored, and that each node that refused it is full.
	ErrNoSpace = errors.New("the cluster is full")
	// ErrUnreachable says that a read found no sound copy, but could not ask every node.
	ErrUnreachable = errors.New("no copy is within reach")
	// ErrMissing says that every node answered, and none has a copy.
	ErrMissing = errors.New("no node has a copy")
	// ErrDamaged says that every node answered, and that each copy is damaged in the same chunk.
	ErrDamaged = errors.New("every copy is damaged")

	errSilent  = errors.New("it stopped answering")
	errNoRoute = errors.New("it cannot be reached")
	errLeaving = errors.New("it is leaving the cluster")
	errGarbled = errors.New("bytes were damaged on the way")
)

// Block is what a file's record must keep to read a block again.
type Block struct {
	ID       place.BlockID
	Length   int64
	Replicas int
	// Hint is where it was written, if that is not where placement said.
	Hint []string
}

// Client writes and reads blocks. It is safe for concurrent use.
type Client struct {
	cluster dht.Cluster
	local   *store.Store
	// patience is how long a node may show no progress. A last try, before failing, allows double.
	patience time.Duration
	// hedge is how long a read waits for one node before it asks another too.
	hedge time.Duration
	room  room
}

// New returns a client. On a node, local is its store; elsewhere it is nil.
func New(cluster dht.Cluster, local *store.Store) *Client {
	return &Client{cluster: cluster, local: local, patience: 5 * time.Second, hedge: 200 * time.Millisecond}
}

// Holders says where a block most likely is, without asking anyone.
func (c *Client) Holders(b Block) []string {
	if len(b.Hint) > 0 {
		return slices.Clone(b.Hint)
	}
	return place.Holders(c.cluster.Ring(), b.ID, b.Replicas)
}

func (c *Client) isLocal(node string) bool { return c.local != nil && node == c.cluster.Self() }

// refresh looks for new members, and reports whether the list is current. If not, the old one serves.
func (c *Client) refresh(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, c.patience)
	defer cancel()
	return c.cluster.Refresh(ctx) == nil
}

// plain says why a call under ctx failed, without gRPC's wording.
func plain(ctx context.Context, err error) error {
	if why := dht.Ended(ctx); why != nil {
		return why
	}
	switch s := status.Convert(err); s.Code() {
	case codes.NotFound:
		return store.ErrMissing
	case codes.DataLoss:
		return store.ErrDamaged
	case codes.Unavailable, codes.Canceled:
		return errNoRoute
	default:
		return errors.New(s.Message())
	}
}

// problems holds what went wrong on each node.
type problems map[string]error

func (p problems) allFull() bool {
	for _, err := range p {
		if !errors.Is(err, store.ErrFull) {
			return false
		}
	}
	return len(p) > 0
}

func (p problems) String() string {
	const most = 5
	var parts []string
	for _, node := range slices.Sorted(maps.Keys(p)) {
		if len(parts) == most {
			parts = append(parts, fmt.Sprintf("and %d more", len(p)-most))
			break
		}
		parts = append(parts, fmt.Sprintf("node %s: %v", ring.Short(node), p[node]))
	}
	return strings.Join(parts, ", ")
}
