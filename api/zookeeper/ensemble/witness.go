package ensemble

import (
	"bytes"
	"context"
	"errors"
	"sync"
	"time"

	pb "github.com/p2pmr/p2pmr/api/zookeeper/ensemble/ensemblepb"
	"github.com/p2pmr/p2pmr/dht/delay"
	"github.com/p2pmr/p2pmr/dht/kv"
)

// Beats wait behind writes, and writes wait while the tree's shard splits or elects a leader. So a node
// has a second way to its lease, which needs only the root shard. A reign signs its name there, and ends
// no session until a whole timeout later. While the root shard names a primary, then, no other has ended
// a session, nor will within the least timeout.

// overdue is the age of a lease at which a node stops counting on its beats.
const overdue = 2 * beatEvery

// witnessKey is the root shard's. It holds the head of the last reign that has signed.
var witnessKey = []byte{0x01, 'z'}

// witness keeps the sessions that were reported apart from the writes, until the primary's next round.
type witness struct {
	mu    sync.Mutex
	alive map[int64]struct{}
}

func (w *witness) note(ids []int64) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.alive == nil {
		w.alive = map[int64]struct{}{}
	}
	for _, id := range ids {
		w.alive[id] = struct{}{}
	}
}

func (w *witness) drain() (alive map[int64]struct{}) {
	w.mu.Lock()
	defer w.mu.Unlock()
	alive, w.alive = w.alive, nil
	return alive
}

// sign tries until it has succeeded, or the reign is over. It runs beside the rounds.
func (p *primary) sign(ctx context.Context) bool {
	db := p.store.db
	for {
		err := kv.Update(ctx, db, func(tx *kv.Txn) error {
			if _, _, err := tx.Get(witnessKey); err != nil {
				return err
			}
			// A later reign that signed before that read shows here, and one that signs after it makes a conflict.
			if _, err := p.store.holds(ctx, headKey()); err != nil {
				return err
			}
			tx.Put(witnessKey, p.store.head)
			return nil
		})
		if err == nil || errors.Is(err, errDeposed) || !delay.For(ctx, maxPause) {
			return err == nil
		}
	}
}

// holds fails unless key names this reign, and returns a check that it still does.
func (s *store) holds(ctx context.Context, key []byte) (kv.Check, error) {
	page, err := s.db.Read(ctx, kv.Only(key), 1)
	if err == nil && (len(page.Entries) == 0 || !bytes.Equal(page.Entries[0].Value, s.head)) {
		err = errDeposed
	}
	return page.Check, err
}

// Vouch implements pb.EnsembleServer.
func (o *office) Vouch(ctx context.Context, report *pb.Report) (*pb.Ask, error) {
	p := o.held()
	if p == nil || p.store.reign != report.Reign {
		return nil, errNotPrimary
	}
	p.witness.note(report.Alive)
	_, err := p.store.holds(ctx, witnessKey)
	return &pb.Ask{}, err
}

// reportApart renews the lease whenever beats are overdue, until ctx ends.
func (e *Ensemble) reportApart(ctx context.Context, primary string, l *link) {
	for delay.For(ctx, beatEvery) {
		sent := time.Now()
		report := e.stuckReport(l)
		if report == nil {
			continue
		}
		if _, err := pb.NewEnsembleClient(e.member.Conn(primary)).Vouch(ctx, report); err == nil {
			e.mu.Lock()
			l.heard = time.Now()
			l.vouched(sent)
			e.mu.Unlock()
		}
	}
}

// stuckReport returns what the beats under way say, or nil if they are in time.
func (e *Ensemble) stuckReport(l *link) *pb.Report {
	e.mu.Lock()
	defer e.mu.Unlock()
	if !l.serving() || time.Since(l.leased) < overdue {
		return nil
	}
	report := &pb.Report{Reign: e.reign}
	for _, w := range l.pending {
		report.Alive = append(report.Alive, w.alive...)
	}
	return report
}

// vouched notes that a report was answered. Only then do later ones leave out its sessions.
func (l *link) vouched(sent time.Time) {
	l.extend(sent)
	for i := range l.pending {
		if w := &l.pending[i]; w.sent.Before(sent) {
			w.alive = nil
		}
	}
}
