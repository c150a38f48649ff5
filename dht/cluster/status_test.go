package cluster

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/p2pmr/p2pmr/dht/cluster/clusterpb"
	"github.com/p2pmr/p2pmr/dht/kv"
	"github.com/p2pmr/p2pmr/dht/shard"
)

// viewsOf returns what the members that are not down would report of shards placed by r.
func viewsOf(r *roster, down []string) map[string]*clusterpb.View {
	views := map[string]*clusterpb.View{}
	for _, m := range r.Members {
		if !slices.Contains(down, m.Id) {
			views[m.Id] = &clusterpb.View{}
		}
	}
	for id := range shard.ID(shard.Count) {
		up := slices.DeleteFunc(slices.Clone(r.voters(id)), func(voter string) bool { return views[voter] == nil })
		keys := kv.Range{Start: bytes.Repeat([]byte{1}, int(id)), End: bytes.Repeat([]byte{1}, int(id)+1)}
		if id == shard.Count-1 {
			keys.End = shard.AllKeys.End
		}
		for _, voter := range up {
			// Even with no majority, a leader takes a moment to step down.
			views[voter].Replicas = append(views[voter].Replicas, &clusterpb.Shard{Id: uint64(id), Start: keys.Start, End: keys.End, Leader: up[0], Voters: r.voters(id)})
		}
	}
	return views
}

func TestStatusSaysWhatCouldStopTheCluster(t *testing.T) {
	for _, c := range []struct{ members, down, want string }{
		{"aa", "", "true [aa] [a]"},
		{"aa ba", "", "true [aa ba] [a b]"},
		{"aa ab ac", "", "true [] [a]"},
		{"aa ab ba", "", "true [] [a]"},
		{"aa ba ca", "", "true [] []"},
		{"aa ba ca", "ba", "true [aa ca] [a c]"},
		{"aa ba ca", "aa ba", "false [] []"},
		{"aa ab ba bb", "", "true [] [a b]"},
		{"aa ab ba bb ca cb", "", "true [] []"},
		{"aa ab ba bb ca", "ca", "true [] [a b]"},
	} {
		r := rosterOf(strings.Fields(c.members)...)
		s := judge(r, viewsOf(r, strings.Fields(c.down)))
		if got := fmt.Sprint(s.Settled, s.CriticalNodes, s.CriticalRacks); got != c.want || s.Serving != s.Settled {
			t.Errorf("%s with %q down: %s and serving %v, want %s", c.members, c.down, got, s.Serving, c.want)
		}
	}
}

func TestStatusGoesByTheVotersThatShardsHaveNow(t *testing.T) {
	views := viewsOf(rosterOf("aa", "ba"), nil)
	views["ca"] = &clusterpb.View{}
	s := judge(rosterOf("aa", "ba", "ca"), views)
	if s.Settled || !s.Serving || !slices.Equal(s.CriticalNodes, []string{"aa", "ba"}) {
		t.Errorf("before the third node votes, the status is %+v", s)
	}
}
