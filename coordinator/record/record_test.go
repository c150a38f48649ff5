package record

import (
	"errors"
	"testing"
	"time"

	"github.com/p2pmr/p2pmr/coordinator/servicepb"
	"github.com/p2pmr/p2pmr/dht/dhttest"
	"github.com/p2pmr/p2pmr/dht/kv"
)

func submit(t *testing.T, store kv.Store) ID {
	t.Helper()
	id := NewID(time.Now())
	job := &servicepb.Submission{Status: &servicepb.Status{Id: id[:]}, Definition: &servicepb.Definition{}}
	for _, want := range []bool{true, false} {
		if created, err := Create(t.Context(), store, job, &servicepb.Lease{Holder: "a", Epoch: 1, Suspects: []*servicepb.Process{process(1)}}); created != want || err != nil {
			t.Fatalf("created is %v, want %v: %v", created, want, err)
		}
	}
	return id
}

// process is the holder at an epoch.
func process(epoch uint64) *servicepb.Process { return &servicepb.Process{Node: "a", Start: epoch} }

func take(t *testing.T, store kv.Store, id ID, lapsed uint64, survivors ...*servicepb.Process) (*servicepb.Status, error) {
	return Take(t.Context(), store, &servicepb.Lapse{Id: id[:], Epoch: lapsed, Survivors: survivors}, process(lapsed+1), time.Now())
}

func writeAs(t *testing.T, store kv.Store, id ID, epoch uint64) error {
	return kv.Update(t.Context(), store, func(tx *kv.Txn) error {
		lease, err := Hold(tx, id, epoch)
		PutBatch(tx, id, Position{Epoch: epoch}, &servicepb.Batch{})
		Steady(tx, id, lease)
		return err
	})
}

func TestIDText(t *testing.T) {
	id := NewID(time.UnixMilli(1_800_000_000_000))
	if parsed, err := ParseID(" " + id.String() + "\r\n"); parsed != id || err != nil || id.String()[:9] != "06hhgq2g0" {
		t.Fatalf("%s reads back as %s: %v", id, parsed, err)
	}
}

func TestOnlyTheHolderWrites(t *testing.T) {
	store := &kv.Memory{}
	id := submit(t, store)
	if _, err := take(t, store, id, 1); err != nil {
		t.Fatal(err)
	}
	if _, err := take(t, store, id, 1); !errors.Is(err, ErrFenced) {
		t.Fatalf("a second taker got %v", err)
	}
	if old, current := writeAs(t, store, id, 1), writeAs(t, store, id, 2); !errors.Is(old, ErrFenced) || current != nil {
		t.Fatalf("the old holder got %v, and the new one %v", old, current)
	}
	if s, err := Kill(t.Context(), store, id, &servicepb.Status{}, time.Now()); err != nil || s.State != servicepb.State_STATE_KILLED {
		t.Fatalf("kill gave %v, %v", s, err)
	}
	if err := writeAs(t, store, id, 2); !errors.Is(err, ErrFenced) {
		t.Fatalf("a write after the kill got %v", err)
	}
}

func TestOnlyCoordinatorsThatGetNowhereCount(t *testing.T) {
	store := &kv.Memory{}
	id := submit(t, store)
	for epoch := uint64(1); epoch <= 8; epoch++ {
		if epoch <= 5 {
			if err := writeAs(t, store, id, epoch); err != nil {
				t.Fatal(err)
			}
		}
		if s, err := take(t, store, id, epoch); err != nil || Over(s) != (epoch == 8) {
			t.Fatalf("the loss of holder %d gave %v, %v", epoch, s, err)
		}
	}
}

func TestCoordinatorThatSurvivedDoesNotCount(t *testing.T) {
	store := &kv.Memory{}
	id := submit(t, store)
	for i, survivors := range [][]*servicepb.Process{nil, nil, {process(2)}, {process(2)}} {
		if s, err := take(t, store, id, uint64(i+1), survivors...); err != nil || Over(s) != (i == 3) {
			t.Fatalf("the loss of holder %d gave %v, %v", i+1, s, err)
		}
	}
}

func TestALeaseIsNotHandedOnForEver(t *testing.T) {
	store := &kv.Memory{}
	id := submit(t, store)
	const fruitful = 5
	for epoch := uint64(1); epoch <= fruitful+maxTakes; epoch++ {
		if epoch == fruitful {
			if err := writeAs(t, store, id, epoch); err != nil {
				t.Fatal(err)
			}
		}
		if s, err := take(t, store, id, epoch, process(epoch)); err != nil || Over(s) != (epoch == fruitful+maxTakes) {
			t.Fatalf("the lapse of holder %d gave %v, %v", epoch, s, err)
		}
	}
}

func TestOnlyOldEndedJobsExpire(t *testing.T) {
	node := dhttest.Start(t, 1, func(int, *dhttest.Node) {}).Nodes[0]
	now := time.Now()
	running, old, recent := submit(t, node), submit(t, node), submit(t, node)
	err := writeAs(t, node, old, 1)
	for id, at := range map[ID]time.Time{old: now, recent: now.Add(2 * time.Hour)} {
		_, killErr := Kill(t.Context(), node, id, &servicepb.Status{}, at)
		err = errors.Join(err, killErr)
	}
	if err := errors.Join(err, DefaultHistory.Expire(t.Context(), node, now.Add(Retention+time.Hour))); err != nil {
		t.Fatal(err)
	}
	for id, kept := range map[ID]bool{running: true, old: false, recent: true} {
		if _, err := Get(t.Context(), node, id); (err == nil) != kept {
			t.Errorf("a job that is to be kept (%v) gives %v", kept, err)
		}
	}
	for batch, err := range Journal(t.Context(), node, old) {
		t.Errorf("the journal outlived its job: %v, %v", batch, err)
	}
}

func TestHistoryIsBounded(t *testing.T) {
	t.Run("by jobs", func(t *testing.T) { testHistory(t, History{Jobs: 2, StatusBytes: 1000, LogBytes: 1500}) })
	t.Run("by bytes", func(t *testing.T) { testHistory(t, History{Jobs: 10, StatusBytes: 150, LogBytes: 1500}) })
}

func testHistory(t *testing.T, h History) {
	store, now := &kv.Memory{}, time.Now()
	var ended []endedJob // the last to end comes first
	for i, output := range []string{"/a", "/b", "/c", "file:/d"} {
		id := NewID(now)
		s := &servicepb.Status{Id: id[:], Output: output, Key: output}
		_, err := Create(t.Context(), store, &servicepb.Submission{Status: s, Definition: &servicepb.Definition{}}, &servicepb.Lease{})
		Stop(s, servicepb.State_STATE_SUCCEEDED, "", now.Add(-time.Duration(i)*time.Hour))
		if err := errors.Join(err, kv.Update(t.Context(), store, func(tx *kv.Txn) error {
			PutLog(tx, id, Position{}, &servicepb.Log{Text: make([]byte, 1000)})
			PutTrace(tx, id, Position{}, &servicepb.Trace{LeftOut: 1})
			return End(tx, &servicepb.Lease{}, s)
		})); err != nil {
			t.Fatal(err)
		}
		ended = append(ended, endedJob{s, 100})
	}
	if err := h.trim(t.Context(), store, ended, now); err != nil {
		t.Fatal(err)
	}
	for i, want := range []struct{ status, logs bool }{{true, true}, {true, false}, {false, false}, {true, false}} {
		s, err := ByKey(t.Context(), store, ended[i].Key)
		logs := false
		for _, err := range Logs(t.Context(), store, IDOf(ended[i].Id), &Position{}) {
			if err != nil {
				t.Fatal(err)
			}
			logs = true
		}
		traced := false
		for piece := range Trace(t.Context(), store, IDOf(ended[i].Id)) {
			traced = piece.LeftOut == 1
		}
		if traced != logs {
			t.Errorf("job %d has logs (%v), but a trace (%v)", i, logs, traced)
		}
		if err != nil || (s != nil) != want.status || logs != want.logs || s != nil && s.LogsDropped == logs {
			t.Errorf("job %d has the status %v (%v) and logs %v, want %+v", i, s, err, logs, want)
		}
	}
}

func TestFencedJobKeepsItsQueueAndPriority(t *testing.T) {
	store, id := &kv.Memory{}, NewID(time.Now())
	job := &servicepb.Submission{Status: &servicepb.Status{Id: id[:], Queue: "nightly", Priority: 5}, Definition: &servicepb.Definition{}}
	_, err := Create(t.Context(), store, job, &servicepb.Lease{Holder: "a", Epoch: 1})
	var lease *servicepb.Lease
	err = errors.Join(err, FenceAll(t.Context(), store), kv.Update(t.Context(), store, func(tx *kv.Txn) (err error) {
		lease, err = Hold(tx, id, 1+leap)
		return err
	}))
	if err != nil || lease.Holder != "" || lease.Queue != "nightly" || lease.Priority != 5 {
		t.Fatalf("the lease is %v: %v", lease, err)
	}
}
