package cluster

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/p2pmr/p2pmr/dht/cluster/clusterpb"
)

// The IDs of former members fill the list, since they take no votes.
func TestAFullListRefusesAJoinAndStillChanges(t *testing.T) {
	start := func(config Config) (*Node, error) {
		config.Dir = t.TempDir()
		n, err := Open(config)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = n.Close() }) // other tests judge that
		return n, n.Start(t.Context())
	}
	founder, err := start(Config{Found: true})
	if err != nil {
		t.Fatal(err)
	}
	err = founder.edit(t.Context(), func(list *clusterpb.Roster) error {
		const each = 52 + 2 + 1 // an ID, its tag and length, and its epoch
		for i := range (2<<20 - proto.Size(list) - 20) / each {
			list.Removed = append(list.Removed, fmt.Sprintf("%052d", i))
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	last, err := start(Config{Join: new(founder.Ticket())})
	if err != nil {
		t.Fatalf("a join just short of the limit gives %v", err)
	}
	if _, err := start(Config{Join: new(founder.Ticket())}); !errors.Is(err, errFull) {
		t.Errorf("a join past the limit gives %v", err)
	}
	if err := errors.Join(founder.Excuse(t.Context(), last.Self(), time.Hour), last.Refresh(t.Context())); err != nil {
		t.Fatal(err)
	}
	if list := last.roster.Load().Roster; len(list.Members) != 2 || memberOf(list, last.Self()).AwayUntilNanos == 0 {
		t.Errorf("after a change to the full list, the members are %v", list.Members)
	}
}
