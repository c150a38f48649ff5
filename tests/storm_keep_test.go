package tests

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"
)

// keeper holds things for far longer than a window: each must read back until it is removed, and
// never afterwards.
type keeper struct {
	kind    string
	largest int
	write   func(ctx context.Context, name string, data []byte) error
	// read gives nothing for what is absent, and remove passes over it.
	read   func(ctx context.Context, name string) ([]byte, error)
	remove func(ctx context.Context, name string) error
}

// stormKept is how many things a keeper holds, and how many removed ones it remembers.
const stormKept = 200

func (k keeper) content(id int) []byte {
	source := rand.NewChaCha8([32]byte{byte(id), byte(id >> 8), byte(id >> 16)})
	data := make([]byte, 1+rand.New(source).IntN(k.largest>>(id%4)))
	_, _ = source.Read(data) // never fails
	return data
}

func (s *storm) keep(k keeper) {
	rng := s.dice()
	var kept, gone []int
	check := func(id int, want []byte) {
		s.insist(k.kind+": read back", func(ctx context.Context) error {
			got, err := k.read(ctx, fmt.Sprint(id))
			if err == nil && !slices.Equal(got, want) {
				s.violation("%s %d has %d bytes, which are not the %d that were acknowledged", k.kind, id, len(got), len(want))
			}
			return err
		})
	}
	remove := func(id int) bool {
		return s.insist(k.kind+": remove", func(ctx context.Context) error { return k.remove(ctx, fmt.Sprint(id)) })
	}
	for id := 0; s.going(); id++ {
		if s.try(k.kind+": write", func(ctx context.Context) error { return k.write(ctx, fmt.Sprint(id), k.content(id)) }) == nil {
			kept = append(kept, id)
		} else {
			remove(id)
		}
		if len(kept) > 0 {
			at := rng.IntN(len(kept))
			old := kept[at]
			// The first tenth stays to the end.
			if check(old, k.content(old)); len(kept) > stormKept && at >= stormKept/10 {
				if kept = slices.Delete(kept, at, at+1); remove(old) {
					gone = append(gone[max(0, len(gone)-stormKept):], old)
					check(dicePick(rng, gone...), nil)
				}
			}
		}
		time.Sleep(time.Second)
	}
	for _, id := range kept {
		check(id, k.content(id))
	}
	for _, id := range gone {
		check(id, nil)
	}
}
