package record

import (
	"cmp"
	"context"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/p2pmr/p2pmr/coordinator/servicepb"
	"github.com/p2pmr/p2pmr/dht"
	"github.com/p2pmr/p2pmr/dht/kv"
)

// Retention is how long a job's status and logs are kept after it has ended.
const Retention = 14 * 24 * time.Hour

// History bounds what is kept of the ended jobs in one of the kv.Buckets. The oldest go first.
type History struct {
	Jobs                  int
	StatusBytes, LogBytes int64
}

// DefaultHistory comes to 20,000 jobs, 32 MiB of their statuses and 1 GiB of logs in a cluster.
var DefaultHistory = History{Jobs: 20_000 / kv.Buckets, StatusBytes: 32 << 20 / kv.Buckets, LogBytes: 1 << 30 / kv.Buckets}

// Expire trims the history in the shards that a node leads.
func (h History) Expire(ctx context.Context, node dht.Member, now time.Time) error {
	for _, r := range statuses.Ranges() {
		entries, err := node.Led(r)
		if err != nil {
			return err
		}
		var ended []endedJob
		for _, e := range entries {
			s := &servicepb.Status{}
			if err := proto.Unmarshal(e.Value, s); err != nil {
				return err
			}
			if s.Progress = nil; Over(s) {
				ended = append(ended, endedJob{s, int64(len(e.Value))})
			}
		}
		slices.SortFunc(ended, func(a, b endedJob) int { return cmp.Compare(b.Finished, a.Finished) })
		if err := h.trim(ctx, node, ended, now); err != nil {
			return err
		}
	}
	return nil
}

// endedJob is a status without its progress, and what it takes with that.
type endedJob struct {
	*servicepb.Status
	bytes int64
}

// trim is given jobs with the last to end first.
func (h History) trim(ctx context.Context, store kv.Store, ended []endedJob, now time.Time) (err error) {
	var kept, logged int64
	for i, job := range ended {
		s, full := job.Status, i >= h.Jobs || kept > h.StatusBytes
		kept += job.bytes
		// A result that waits for its submitter is not crowded out.
		if now.Sub(time.UnixMilli(s.Finished)) > Retention || full && !Unfetched(s) {
			err = forget(ctx, store, s)
		} else if err = settle(ctx, store, s); err == nil && s.LogBytes > 0 {
			if logged += s.LogBytes; logged > h.LogBytes {
				err = dropLogs(ctx, store, IDOf(s.Id))
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// settle removes an ended job's journal and measures its logs and trace, once.
func settle(ctx context.Context, store kv.Store, s *servicepb.Status) error {
	if s.Settled {
		return nil
	}
	for _, table := range []kv.Table{logs, traces} {
		for e, err := range kv.All(ctx, store, kv.Prefix(table.Key(s.Id))) {
			if err != nil {
				return err
			}
			s.LogBytes += int64(len(e.Key) + len(e.Value))
		}
	}
	if err := erase(ctx, store, journals.Key(s.Id)); err != nil {
		return err
	}
	return amend(ctx, store, IDOf(s.Id), func(_ *kv.Txn, stored *servicepb.Status) error {
		stored.Settled, stored.LogBytes = true, s.LogBytes
		return nil
	})
}

func dropLogs(ctx context.Context, store kv.Store, id ID) error {
	if err := cmp.Or(erase(ctx, store, logs.Key(id[:])), erase(ctx, store, traces.Key(id[:]))); err != nil {
		return err
	}
	return amend(ctx, store, id, func(_ *kv.Txn, s *servicepb.Status) error {
		s.LogsDropped, s.LogBytes = true, 0
		return nil
	})
}

// forget removes the status last, so that it resumes if it is cut short.
func forget(ctx context.Context, store kv.Store, s *servicepb.Status) error {
	if Unfetched(s) {
		if err := DropResult(ctx, store, IDOf(s.Id)); err != nil {
			return err
		}
	}
	if err := cmp.Or(erase(ctx, store, logs.Key(s.Id)), erase(ctx, store, traces.Key(s.Id)), erase(ctx, store, journals.Key(s.Id))); err != nil {
		return err
	}
	return kv.Update(ctx, store, func(tx *kv.Txn) error {
		tx.Delete(statuses.Key(s.Id))
		return dropKey(tx, s)
	})
}

func erase(ctx context.Context, store kv.Store, prefix []byte) error {
	for r := kv.Prefix(prefix); !r.Empty(); {
		page, err := store.Read(ctx, r, 1000)
		var batch kv.Batch
		for _, e := range page.Entries {
			batch.Writes = append(batch.Writes, kv.Write{Key: e.Key, Delete: true})
		}
		if len(batch.Writes) > 0 {
			err = store.Commit(ctx, batch)
		}
		if err != nil {
			return err
		}
		r.Start = page.Check.Range.End
	}
	return nil
}
