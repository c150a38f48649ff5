package cluster

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/p2pmr/p2pmr/dht/cluster/clusterpb"
	"github.com/p2pmr/p2pmr/dht/kv"
)

// edited returns the next epoch of a list, with one change drawn by lot. Hosts' names are as long as asked.
func edited(random *rand.Rand, old *clusterpb.Roster, name int) *clusterpb.Roster {
	list := proto.CloneOf(old)
	list.Epoch++
	switch m := list.Members[random.IntN(len(list.Members))]; random.IntN(12) {
	case 0, 1:
		if len(list.Members) > 1 {
			expel(list, m.Id)
		}
	case 2, 3, 4:
		m.Dead = !m.Dead
	case 5:
		list.Settings = &clusterpb.Settings{Replicas: random.Uint32()}
	case 6:
		list.Rotation = &clusterpb.Rotation{Number: list.Rotation.GetNumber() + 1, Sealed: map[string][]byte{m.Id: make([]byte, 10*name)}}
	default:
		m := &clusterpb.Member{Id: fmt.Sprint(random.Uint64()), Host: strings.Repeat("h", name)}
		at, _ := findMember(list, m.Id)
		list.Members = slices.Insert(list.Members, at, m)
	}
	return list
}

func firstList() *clusterpb.Roster {
	return &clusterpb.Roster{Epoch: 1, Members: []*clusterpb.Member{{Id: "first"}}}
}

func TestChangesMakeTheWholeListOfAnyThatTheyFit(t *testing.T) {
	random, history, partial := rand.New(rand.NewPCG(5, 6)), []*clusterpb.Roster{firstList()}, 0
	for range 300 {
		old := history[len(history)-1]
		list := edited(random, old, 1)
		if random.IntN(40) > 0 { // or else a build that does not stamp has made it
			stamp(old, list)
		}
		history = append(history, list)
		for range 10 {
			asked, had := history[max(0, len(history)-1-random.IntN(30))], history[max(0, len(history)-1-random.IntN(30))]
			changes := since(list, editionOf(asked))
			got := merge(had, changes)
			if got == nil && had.Epoch >= asked.Epoch || got != nil && !proto.Equal(got, list) {
				t.Fatalf("epoch %d with the changes since %d is\n%v, want\n%v", had.Epoch, asked.Epoch, got, list)
			}
			if changes.Since > 0 {
				partial++
				if uint64(len(changes.Members)+len(changes.Removed)) > list.Epoch-asked.Epoch {
					t.Fatalf("from epoch %d to %d come the changes %v", asked.Epoch, list.Epoch, changes)
				}
			}
		}
	}
	if partial < 1000 {
		t.Errorf("only %d of 3000 were sent less than the whole list", partial)
	}
}

func TestAListLongerThanAValueIsStoredAndReadInLittle(t *testing.T) {
	random, store, list := rand.New(rand.NewPCG(7, 8)), &kv.Memory{}, firstList()
	if err := replaceRoster(t.Context(), store, list); err != nil {
		t.Fatal(err)
	}
	for step := 0; proto.Size(withoutSecrets(list)) < kv.MaxValue+pieceSize/2; step++ {
		old, read := list, 0
		err := kv.Update(t.Context(), store, func(tx *kv.Txn) error {
			s, err := getRoster(func(key []byte) ([]byte, bool, error) {
				value, found, err := tx.Get(key)
				read += len(value)
				return value, found, err
			}, old)
			if err != nil || !proto.Equal(s.Roster, old) || read > shortList+1 {
				return fmt.Errorf("a holder of epoch %d read %d bytes, and got epoch %d: %w", old.Epoch, read, s.GetEpoch(), err)
			}
			list = edited(random, old, 20_000)
			stamp(old, list)
			return putRoster(tx, list, s.base)
		})
		if err == nil && step%50 == 49 {
			err = replaceRoster(t.Context(), store, list)
		}
		if err != nil {
			t.Fatal(err)
		}
		err = kv.Update(t.Context(), store, func(tx *kv.Txn) error {
			for _, had := range []*clusterpb.Roster{nil, old} {
				if s, err := getRoster(tx.Get, had); err != nil || !proto.Equal(s.Roster, list) {
					return fmt.Errorf("a holder of epoch %d did not get epoch %d as it was stored: %w", had.GetEpoch(), list.Epoch, err)
				}
			}
			return nil
		})
		if err != nil {
			t.Fatal(err)
		}
	}
}

func TestAListReachesEveryMemberInFewStepsThoughSomeAreDown(t *testing.T) {
	random := rand.New(rand.NewPCG(9, 10))
	for _, c := range []struct{ members, down, steps, missed int }{{1, 0, 1, 0}, {3, 0, 2, 0}, {5, 0, 3, 0}, {77, 0, 5, 0}, {10_000, 0, 8, 0}, {10_000, 1000, 12, 10}} {
		var members []string
		for i := range c.members {
			members = append(members, fmt.Sprintf("%05d", i))
		}
		done, lots := map[string]bool{}, random.Perm(c.members)
		for _, i := range lots[1 : 1+c.down] {
			done[members[i]] = true
		}
		told := []string{members[lots[0]]}
		for range c.steps {
			var next []string
			for _, id := range told {
				if !done[id] {
					done[id], next = true, append(next, followers(members, id)...)
				}
			}
			told = next
		}
		if missed := c.members - len(done); missed > c.missed {
			t.Errorf("%+v: %d members have not heard", c, missed)
		}
	}
}
