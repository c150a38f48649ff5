package lease

import (
	"bytes"
	"context"
	"log/slog"
	"slices"
	"sync"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/p2pmr/p2pmr/coordinator/admit"
	"github.com/p2pmr/p2pmr/coordinator/record"
	"github.com/p2pmr/p2pmr/coordinator/servicepb"
	"github.com/p2pmr/p2pmr/dht"
	"github.com/p2pmr/p2pmr/dht/ring"
)

const (
	interval    = 200 * time.Millisecond
	takeTimeout = 5 * time.Second
	// takersAtOnce bounds the handovers in flight.
	takersAtOnce = 16
	// candidates bounds the nodes that are offered one lease in one round.
	candidates = 8
)

type warden struct {
	cluster dht.Member
	queue   func(string) admit.Queue
	log     *slog.Logger
	calls   sync.WaitGroup

	mu     sync.Mutex
	table  Table
	asking map[string]bool // by holder
	// Jobs that wait for word of their suspects are apart, so that they hold up no others.
	handing, inquiring map[record.ID]bool
}

// Watch renews the leases in the shards that this node leads, and hands on those that lapse,
// until ctx ends.
func Watch(ctx context.Context, cluster dht.Member, queue func(string) admit.Queue, log *slog.Logger) {
	w := &warden{cluster: cluster, queue: queue, log: log, asking: map[string]bool{}, handing: map[record.ID]bool{}, inquiring: map[record.ID]bool{}}
	defer w.calls.Wait()
	for tick := time.Tick(interval); ; {
		select {
		case <-ctx.Done():
			return
		case <-tick:
			w.round(ctx)
		}
	}
}

func (w *warden) round(ctx context.Context) {
	stored, err := record.LedLeases(w.cluster)
	if err != nil {
		w.log.Warn("cannot read leases", "error", err)
		return
	}
	var leases []Lease
	byHolder := map[string][]Lease{}
	for id, s := range stored {
		l := Lease{id, s.Holder, s.Epoch}
		leases, byHolder[l.Holder] = append(leases, l), append(byHolder[l.Holder], l)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, l := range inTurn(w.table.Observe(time.Now(), leases), stored, w.queue) {
		busy := w.handing
		if len(stored[l.Job].Suspects) >= record.MaxSuspects {
			busy = w.inquiring
		}
		if len(busy) < takersAtOnce && !busy[l.Job] {
			busy[l.Job] = true
			alive := w.table.Alive(l)
			w.calls.Go(func() {
				w.handOver(ctx, l, stored[l.Job], alive)
				w.mu.Lock()
				defer w.mu.Unlock()
				delete(busy, l.Job)
			})
		}
	}
	for holder, held := range byHolder {
		if holder != "" && !w.asking[holder] {
			w.asking[holder] = true
			w.calls.Go(func() { w.renew(ctx, holder, held) })
		}
	}
}

func (w *warden) renew(ctx context.Context, holder string, leases []Lease) {
	ctx, cancel := context.WithTimeout(ctx, silence)
	defer cancel()
	request := &servicepb.JobIDs{}
	for _, l := range leases {
		request.Ids = append(request.Ids, l.Job[:])
	}
	held, err := servicepb.NewJobsClient(w.cluster.Conn(holder)).Renew(ctx, request)
	w.mu.Lock()
	defer w.mu.Unlock()
	delete(w.asking, holder)
	for _, l := range leases {
		if err != nil {
			w.table.Failed(l)
		} else {
			w.table.Answered(time.Now(), l, slices.ContainsFunc(held.Ids, func(id []byte) bool { return bytes.Equal(id, l.Job[:]) }))
		}
	}
}

// handOver offers a lease to the live nodes in the job's order on the ring.
func (w *warden) handOver(ctx context.Context, l Lease, stored *servicepb.Lease, holderAlive bool) {
	lapse := &servicepb.Lapse{Id: l.Job[:], Epoch: l.Epoch, Queue: stored.Queue, Priority: stored.Priority}
	if len(stored.Suspects) >= record.MaxSuspects {
		var known bool
		if lapse.Survivors, known = w.survivors(ctx, stored.Suspects); !known {
			return
		}
	}
	offers := 0
	for m := range w.cluster.Ring().Order(l.Job[:]) {
		if m.ID == l.Holder && !holderAlive || !w.cluster.Reachable(m.ID) {
			continue
		}
		call, cancel := context.WithTimeout(ctx, takeTimeout)
		_, err := servicepb.NewJobsClient(w.cluster.Conn(m.ID)).Take(call, lapse)
		cancel()
		if offers++; err == nil || status.Code(err) == codes.FailedPrecondition || offers == candidates {
			return
		}
	}
}

// survivors returns the suspects that were only cut off or paused. That there are none is known
// only once each has started anew, or been given up by the cluster.
func (w *warden) survivors(ctx context.Context, suspects []*servicepb.Process) (alive []*servicepb.Process, known bool) {
	ctx, cancel := context.WithTimeout(ctx, silence/2)
	defer cancel()
	answers := make([]*servicepb.Process, len(suspects))
	var calls sync.WaitGroup
	for i, p := range suspects {
		calls.Go(func() {
			answers[i], _ = servicepb.NewJobsClient(w.cluster.Conn(p.Node)).Identify(ctx, &servicepb.Empty{}) // silence is an answer too
		})
	}
	calls.Wait()
	missing := false
	for i, p := range suspects {
		if m, member := w.cluster.Ring().Member(p.Node); answers[i] == nil {
			missing = missing || member && m.State == ring.Live
		} else if answers[i].Start == p.Start {
			alive = append(alive, p)
		}
	}
	return alive, len(alive) > 0 || !missing
}
