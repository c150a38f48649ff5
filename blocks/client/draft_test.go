package client

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/p2pmr/p2pmr/blocks/namespace"
	"github.com/p2pmr/p2pmr/dht"
	"github.com/p2pmr/p2pmr/dht/kv"
)

func TestAPauseOfTheNodeAgesNoDraft(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		u := uptime{last: time.Now()}
		for range 5 {
			time.Sleep(time.Second)
			u.read()
		}
		time.Sleep(time.Hour)
		if got := u.read(); got != 5*time.Second+longestGap || got >= namespace.DraftTimeout/2 {
			t.Errorf("five seconds and a pause count as %v", got)
		}
	})
}

// onlyStore is a cluster that has metadata and nothing else.
type onlyStore struct {
	kv.Store
	clusterWithoutStore
}

type clusterWithoutStore struct{ dht.Cluster }

func TestAWriterLearnsAtItsNextBlockThatItWasGivenUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f, store := &fixture{T: t}, &kv.Memory{}
		d, err := (&Client{cluster: onlyStore{Store: store}}).NewDraft(t.Context())
		f.must(err)
		defer func() { f.must(d.Close()) }()
		time.Sleep(namespace.DraftTimeout)
		f.must(d.Record(t.Context()))
		f.must(kv.Update(t.Context(), store, func(tx *kv.Txn) error { return namespace.Abandon(tx, d.ID) }))
		time.Sleep(namespace.DraftTimeout)
		if err := d.Record(t.Context()); !errors.Is(err, namespace.ErrDraftOver) {
			t.Errorf("the next block meets %v", err)
		}
	})
}
