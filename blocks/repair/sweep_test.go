package repair

import (
	"fmt"
	"slices"
	"testing"

	"github.com/p2pmr/p2pmr/blocks/place"
	"github.com/p2pmr/p2pmr/dht/ring"
)

func TestAChangeConcernsTheBlocksOfItsMemberAndFewOthers(t *testing.T) {
	var members []ring.Member
	for i := range 100 {
		members = append(members, ring.Member{ID: fmt.Sprint(i), Host: fmt.Sprint(i), Rack: fmt.Sprint(i % 5), Changed: 1})
	}
	was := &listed{epoch: 1, ring: ring.New(members)}
	for name, change := range map[string]func(*ring.Member){
		"a death":              func(m *ring.Member) { m.State = ring.Dead },
		"a death and a return": func(m *ring.Member) { m.Changed = 3 },
		"a replacement":        func(m *ring.Member) { m.ID = "new" },
	} {
		after := slices.Clone(members)
		change(&after[7])
		now, concerned := &listed{epoch: 3, ring: ring.New(after)}, 0
		for i := range 2000 {
			id := place.BlockID{byte(i), byte(i >> 8)}
			holders := place.Holders(now.ring, id, 3)
			his := slices.Contains(holders, after[7].ID) || slices.Contains(place.Holders(was.ring, id, 3), "7")
			if concerns(was, now, holders[0], id, 3) {
				concerned++
			} else if his {
				t.Fatalf("after %s, block %s is passed over", name, id)
			}
			if !concerns(was, now, "a stand-in", id, 3) {
				t.Fatalf("after %s, a stand-in passes over block %s", name, id)
			}
		}
		if concerned > 200 {
			t.Errorf("%s among 100 members concerns %d of 2000 blocks", name, concerned)
		}
	}
}
