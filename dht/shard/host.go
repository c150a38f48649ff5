package shard

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"

	"github.com/p2pmr/p2pmr/dht"
	"github.com/p2pmr/p2pmr/dht/kv"
	"github.com/p2pmr/p2pmr/dht/shard/disk"
	"github.com/p2pmr/p2pmr/dht/shard/journal"
	pb "github.com/p2pmr/p2pmr/dht/shard/shardpb"
	"github.com/p2pmr/p2pmr/dht/shard/state"
)

var errClosed = errors.New("the node is stopping")

// Host runs a node's replicas. It is safe for concurrent use.
type Host struct {
	dir    string
	peers  dht.Peers
	log    *slog.Logger
	db     *disk.DB
	router *Router

	ctx     context.Context // ends when the host closes or fails
	cancel  context.CancelCauseFunc
	events  chan func()
	done    chan struct{}  // closed when the loop has ended
	tasks   sync.WaitGroup // added to by the loop alone
	failed  chan error
	changed atomic.Pointer[signal]
	close   func() error

	procedure kv.Procedure
	lanes     sync.Map // ID to *lane
	splitSize atomic.Int64
	life      atomic.Pointer[pb.Life] // as synced
	past      *pb.Past
	cleared   signal

	// The rest belongs to the loop.
	started    bool
	ticks      uint64
	replicas   map[ID]*replica
	tombstones map[ID]uint64 // the highest replica that was removed
	links      map[string]*link
	round      round
	bearing    map[ID]bool // the shards whose first state is being copied
	syncs      uint64      // what life will count once all that is queued is synced
	witnesses  map[string]*witness
}

// Open opens or creates the store in dir, and restarts the replicas in it.
func Open(dir string, peers dht.Peers, log *slog.Logger) (*Host, error) {
	return open(dir, peers, log, func(fail func(error)) (*disk.DB, error) { return disk.Open(dir, log, fail) })
}

// OpenOn is Open on another medium, which errors call dir.
func OpenOn(m disk.Medium, dir string, peers dht.Peers, log *slog.Logger) (*Host, error) {
	return open(dir, peers, log, func(fail func(error)) (*disk.DB, error) { return disk.OpenOn(m, log, fail) })
}

func open(dir string, peers dht.Peers, log *slog.Logger, openDB func(fail func(error)) (*disk.DB, error)) (*Host, error) {
	h := &Host{
		dir: dir, peers: peers, log: log,
		events: make(chan func(), maxEvents), done: make(chan struct{}), failed: make(chan error, 1),
		replicas: map[ID]*replica{}, tombstones: map[ID]uint64{}, links: map[string]*link{}, round: newRound(),
		cleared: make(signal), bearing: map[ID]bool{}, witnesses: map[string]*witness{},
	}
	h.SplitAt(0)
	h.ctx, h.cancel = context.WithCancelCause(context.Background())
	h.changed.Store(new(make(signal)))
	var err error
	if h.db, err = openDB(h.fail); err != nil {
		if errors.Is(err, journal.ErrGap) {
			err = fmt.Errorf("%w, so it is damaged or %w", err, ErrStale)
		}
		return nil, fmt.Errorf("cannot open the metadata in %s: %w", dir, err)
	}
	h.close = sync.OnceValue(func() error {
		h.cancel(errClosed)
		<-h.done
		h.tasks.Wait()
		return h.db.Close()
	})
	err = h.restart()
	go h.run()
	if err != nil {
		return nil, errors.Join(fmt.Errorf("cannot open the metadata in %s: %w", dir, err), h.Close())
	}
	return h, nil
}

func (h *Host) restart() error {
	if err := h.beginLife(); err != nil {
		return err
	}
	logs, err := h.db.Logs()
	if err != nil {
		return err
	}
	for _, l := range logs {
		if l.Removed {
			h.tombstones[ID(l.Shard)] = l.Replica
		} else if _, err := h.startReplica(l); errors.Is(err, disk.ErrMixed) {
			return ErrStale
		} else if err != nil {
			return fmt.Errorf("shard %d: %w", l.Shard, err)
		}
	}
	spaces, err := h.db.Spaces()
	for _, s := range spaces {
		if !slices.ContainsFunc(logs, func(l disk.Log) bool { return l.Space == uint64(s) }) {
			h.wipe(s)
		}
	}
	h.endRound() // applies what the logs know to be committed
	return err
}

// Register adds the host's services to a server.
func (h *Host) Register(s grpc.ServiceRegistrar) {
	pb.RegisterShardsServer(s, service{host: h})
	pb.RegisterCutsServer(s, cutService{host: h})
}

// Route gives the host the router through which its leaders finish transactions. It must precede Start.
func (h *Host) Route(r *Router) { h.post(func() { h.router = r }) }

// Start begins heartbeats and elections, once the peers within reach have nothing against the folder.
func (h *Host) Start() {
	h.post(func() { h.store(nil, h.seekClearance) }) // nobody may hear of this life before it is on disk
}

// Found creates all shards with this node as their only voter, and returns once it leads them. It
// does nothing if the node has ever had a replica.
func (h *Host) Found(ctx context.Context) error {
	var founded bool
	if err := h.do(func() { founded = h.found() }); err != nil || !founded {
		return err
	}
	for {
		changed := h.Changed()
		if shards := h.Shards(); len(shards) == Count && !slices.ContainsFunc(shards, func(s Info) bool { return s.Leader == "" }) {
			return nil
		}
		if err := h.await(ctx, changed, nil); err != nil {
			return err
		}
	}
}

func (h *Host) found() bool {
	if len(h.replicas)+len(h.tombstones) > 0 {
		return false
	}
	var all disk.Unit
	for id := range ID(Count) {
		all = append(all, h.create(firstRange(id), 1)...)
		h.tombstones[id] = 0 // so that a second call finds the first one's work under way
	}
	h.store([]disk.Unit{all}, nil)
	return true
}

// create returns the unit that makes an empty shard with this node as its only voter, which must be
// stored in this round. Its replica numbers, terms and indexes begin at first.
func (h *Host) create(keys kv.Range, first uint64) disk.Unit {
	l, space := disk.Log{Shard: uint64(IDAt(keys.Start)), Record: &pb.Record{Replica: first, Term: first}}, disk.NewSpace()
	l.Install(space, first, first) // no log reaches back to the start, so every later replica begins with a snapshot
	h.store(nil, func() { h.launch(l) })
	h.db.Store([]disk.Unit{space.Fill(state.Seed(&pb.Layout{
		Range: pb.NewRange(keys), Members: []*pb.Member{{Replica: first, Node: h.peers.Self()}}, LastReplica: first,
	}))}, nil)
	h.db.Fence()
	return l.Save(nil)
}

// launch starts a replica whose record has just been synced.
func (h *Host) launch(l disk.Log) {
	if r, err := h.startReplica(l); err != nil {
		h.fail(err)
	} else {
		r.standSoon(0)
	}
}

// Shards describes the replicas on this node, in the order of their keys.
func (h *Host) Shards() (shards []Info) {
	for _, s := range h.statuses() {
		shards = append(shards, infoOf(s))
	}
	return shards
}

func (h *Host) statuses() (all []*pb.Status) {
	_ = h.do(func() { // a host that has stopped has no replicas
		for _, r := range h.members() {
			all = append(all, r.status())
		}
	})
	return all
}

// members returns the replicas that have a state and belong to their groups, in order.
func (h *Host) members() (members []*replica) {
	for _, r := range h.replicas {
		if r.isMember() {
			members = append(members, r)
		}
	}
	slices.SortFunc(members, func(a, b *replica) int {
		return bytes.Compare(a.machine.Layout.Range.Start, b.machine.Layout.Range.Start)
	})
	return members
}

// Led returns the entries in keys of the shards that this node leads. They may be stale.
func (h *Host) Led(keys kv.Range) ([]kv.Entry, error) { return h.LedPage(keys, math.MaxInt) }

// LedPage returns the first limit of those entries, in order.
func (h *Host) LedPage(keys kv.Range, limit int) ([]kv.Entry, error) {
	return h.entries(keys, limit, (*replica).leads)
}

// Peek returns the entries in keys of all replicas on this node. They may be stale.
func (h *Host) Peek(keys kv.Range) ([]kv.Entry, error) {
	return h.entries(keys, math.MaxInt, func(*replica) bool { return true })
}

func (h *Host) entries(keys kv.Range, limit int, wanted func(*replica) bool) (all []kv.Entry, err error) {
	var views []*view
	var parts []kv.Range
	err = h.do(func() {
		members := h.members()
		for i, r := range members {
			part := keys.Within(r.machine.Layout.Range.Keys())
			if i+1 < len(members) { // r may not have heard yet that the next was split off it
				part = part.Within(kv.Range{End: members[i+1].machine.Layout.Range.Start})
			}
			if wanted(r) && !part.Empty() {
				views, parts = append(views, r.view()), append(parts, part)
			}
		}
	})
	for i, v := range views {
		if len(all) < limit {
			entries, scanErr := v.Entries(parts[i], limit-len(all))
			all, err = append(all, entries...), errors.Join(err, scanErr)
		}
		v.close()
	}
	return all, err
}

// Changed is closed at the next change of a replica's leader or members, or write to the root shard.
func (h *Host) Changed() <-chan struct{} { return *h.changed.Load() }

func (h *Host) announce() { close(*h.changed.Swap(new(make(signal)))) }

// Failed delivers the error that stopped the host. The node must then stop too.
func (h *Host) Failed() <-chan error { return h.failed }

func (h *Host) fail(err error) {
	if h.ctx.Err() != nil {
		return
	}
	if errors.Is(err, ErrStale) {
		err = ErrStale // whichever shard noticed
	} else {
		err = fmt.Errorf("the metadata in %s cannot be kept, so the node stops: %w", h.dir, err)
	}
	select {
	case h.failed <- err:
	default:
	}
	h.cancel(err)
}

// Close stops the replicas and closes their store.
func (h *Host) Close() error { return h.close() }

// await waits for an event or a timer. It fails if ctx or the host ends first.
func (h *Host) await(ctx context.Context, event <-chan struct{}, timer <-chan time.Time) error {
	select {
	case <-event:
	case <-timer:
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-h.ctx.Done():
		return context.Cause(h.ctx)
	}
	return nil
}

// wipe removes a space in the background.
func (h *Host) wipe(s disk.Space) {
	h.tasks.Go(func() {
		if err := h.db.Wipe(h.ctx, s); err != nil {
			h.fail(err)
		}
	})
}
