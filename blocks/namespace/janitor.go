package namespace

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"time"

	"github.com/p2pmr/p2pmr/blocks/namespace/nspb"
	"github.com/p2pmr/p2pmr/dht/crash"
	"github.com/p2pmr/p2pmr/dht/kv"
)

// ageSteps is how many times in its life a trashed item's age is written down. A change of leader
// loses at most one step.
const ageSteps = 16

// mostWatchers bounds the notes in a record of the trash, to which each new leader adds one.
const mostWatchers = 4

// Janitor abandons the drafts of dead writers, expires the trash and purges, in the shards that
// its node leads. It is for one goroutine.
//
// It reads no clock of the day. It notes when it first saw each record, and acts on the time since
// in a transaction that finds the record unchanged. So two janitors that both think they lead
// never count the same stretch of time, and a new one starts from nothing: late, but never early.
// For the trash, which has no bound, the note is kept in the record and not in memory.
type Janitor struct {
	Store kv.Store
	Led   Led
	// Uptime is how long this node has been running.
	Uptime func() time.Duration

	id     string
	drafts map[string]sighting // by key
}

type sighting struct {
	value string
	since time.Duration
}

// Sweep does what is due. Things stay in the trash for keep.
func (j *Janitor) Sweep(ctx context.Context, keep time.Duration) error {
	if j.id == "" {
		j.id = rand.Text()
	}
	return errors.Join(j.abandonIdle(ctx), j.ageTrash(ctx, keep), j.purgeQueue(ctx))
}

// ifUnchanged calls act, in one transaction, for those of the records that still stand as they were read.
func (j *Janitor) ifUnchanged(ctx context.Context, records []kv.Entry, act func(*kv.Txn, kv.Entry) error) error {
	return kv.Update(ctx, j.Store, func(tx *kv.Txn) error {
		for _, record := range records {
			value, found, err := tx.Get(record.Key)
			if found && bytes.Equal(value, record.Value) {
				err = act(tx, record)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

func (j *Janitor) abandonIdle(ctx context.Context) (failed error) {
	before := j.drafts
	j.drafts = map[string]sighting{}
	for batch, err := range j.Led.batches(drafts) {
		now := j.Uptime() // after the read, so that no record is younger than its sighting
		var idle []kv.Entry
		for _, record := range batch {
			if draft, _ := decode[nspb.Draft](record.Value); draft.GetHeld() { // Release reports a damaged one
				continue
			}
			s, known := before[string(record.Key)]
			if !known || s.value != string(record.Value) {
				s = sighting{string(record.Value), now}
			}
			if j.drafts[string(record.Key)] = s; now-s.since >= DraftTimeout {
				idle = append(idle, record)
			}
		}
		failed = cmp.Or(failed, err, j.ifUnchanged(ctx, idle, func(tx *kv.Txn, record kv.Entry) error {
			return Release(tx, idOf(drafts.Tail(record.Key)))
		}))
	}
	return failed
}

func (j *Janitor) ageTrash(ctx context.Context, keep time.Duration) error {
	for batch, err := range j.Led.batches(trash) {
		if err != nil {
			return err
		}
		now := int64(j.Uptime()) // after the read, as above
		due := slices.DeleteFunc(batch, func(record kv.Entry) bool {
			item, err := decode[nspb.Trashed](record.Value)
			since, seen := item.GetSeen()[j.id]
			return err == nil && seen && now-since < int64(keep/ageSteps)
		})
		err := j.ifUnchanged(ctx, due, func(tx *kv.Txn, record kv.Entry) error {
			item, err := decode[nspb.Trashed](record.Value)
			if err != nil {
				return err
			}
			since, seen := item.Seen[j.id]
			if seen {
				item.Age += now - since
			}
			if seen || item.Seen == nil || len(item.Seen) == mostWatchers {
				item.Seen = map[string]int64{}
			}
			if item.Seen[j.id] = now; item.Age < int64(keep) {
				tx.Put(record.Key, encode(item))
			} else {
				tx.Delete(record.Key)
				doom(tx, item.Entry)
			}
			return nil
		})
		if err != nil {
			return err
		}
		if len(due) > 0 {
			crash.At("trash.after-ageing")
		}
	}
	return nil
}

func (j *Janitor) purgeQueue(ctx context.Context) error {
	for queued, err := range j.Led.batches(doomed) {
		var stack []ID
		for _, item := range queued {
			stack = append(stack, idOf(doomed.Tail(item.Key)))
		}
		for len(stack) > 0 && err == nil {
			var more []ID
			err = kv.Update(ctx, j.Store, func(tx *kv.Txn) (err error) {
				more, err = purge(tx, stack[len(stack)-1])
				return err
			})
			if stack = append(stack[:len(stack)-1], more...); len(more) > 0 {
				crash.At("purge.between-batches")
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}
