package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/p2pmr/p2pmr/dht/cluster/clusterpb"
	"github.com/p2pmr/p2pmr/dht/kv"
)

// A short list is one value in the root shard. Of a long one, that value holds the changes since a
// base, which lies in pieces beside it. So a change reads and writes little however long the list is.
//
//	m          = Roster | longMark Roster      the whole list, or its changes
//	m b piece  = the base, without its rotation
//	m r piece  = the rotation
const (
	// longMark starts no message, so a build that knows only short lists refuses a long one.
	longMark = 0
	// shortList is the most bytes under rosterKey: some 400 members.
	shortList = 64 << 10
	// longestList keeps a base, and a secret sealed for each of its members, within a transaction each.
	longestList = 2 << 20

	basePart, rotationPart = 'b', 'r'
	pieceSize              = kv.MaxValue / 2
	mostPieces             = kv.MaxBatch / pieceSize
)

var rosterKey = []byte{0x01, 'm'}

var (
	errUnfounded = errors.New("the cluster's first node has not finished founding it; start that node again, and then retry")
	errFull      = errors.New("the member list is full, at 2 MiB; start another cluster for further nodes")
)

// getter reads keys that all belong to one moment, or whose reader finds out later if they did not.
type getter func(key []byte) (value []byte, found bool, err error)

// stored is the list as the root shard has it.
type stored struct {
	*clusterpb.Roster
	// base is the epoch of the base, or 0 for a short list.
	base uint64
}

func decodeHead(value []byte) (*clusterpb.Roster, error) {
	if len(value) > 0 && value[0] == longMark {
		value = value[1:]
	}
	head := &clusterpb.Roster{}
	if err := proto.Unmarshal(value, head); err != nil {
		return nil, fmt.Errorf("decode the member list: %w", err)
	}
	return head, nil
}

// getRoster reads only what is not in had, which may be nil. The result shares parts with that.
func getRoster(get getter, had *clusterpb.Roster) (stored, error) {
	value, found, err := get(rosterKey)
	if err != nil {
		return stored{}, err
	}
	if !found {
		return stored{}, errUnfounded
	}
	head, err := decodeHead(value)
	if err != nil {
		return stored{}, err
	}
	if list := merge(had, head); list != nil {
		return stored{list, head.Since}, nil
	}
	base := &clusterpb.Roster{}
	err = getPieces(get, basePart, base)
	if err == nil && head.Rotation != nil {
		base.Rotation = &clusterpb.Rotation{}
		err = getPieces(get, rotationPart, base.Rotation)
	}
	list := merge(base, head)
	if err == nil && list == nil {
		err = errors.New("the pieces of the member list do not match")
	}
	return stored{list, head.Since}, err
}

// putRoster stores a list in the place of one with that base.
func putRoster(tx *kv.Txn, list *clusterpb.Roster, base uint64) error {
	if base == 0 && proto.Size(list) <= shortList {
		value, err := proto.Marshal(list)
		tx.Put(rosterKey, value)
		return err
	}
	if list.Rotation != nil && (base == 0 || list.Rotation.Changed == list.Epoch) {
		if err := putPieces(tx, rotationPart, list.Rotation); err != nil {
			return err
		}
	}
	return putLong(tx, list, base)
}

// putLong stores all of a long list but its rotation.
func putLong(tx *kv.Txn, list *clusterpb.Roster, base uint64) error {
	list = withoutSecrets(list)
	head := since(list, edition{list.Generation, base})
	if head.Since == 0 || proto.Size(head) > shortList {
		if err := putPieces(tx, basePart, list); err != nil {
			return err
		}
		head = since(list, editionOf(list))
	}
	value, err := proto.MarshalOptions{}.MarshalAppend([]byte{longMark}, head)
	tx.Put(rosterKey, value)
	return err
}

func withoutSecrets(list *clusterpb.Roster) *clusterpb.Roster {
	bare := outline(list)
	bare.Members, bare.Removed, bare.RemovedAt, bare.Rotation = list.Members, list.Removed, list.RemovedAt, unsealed(list.Rotation)
	return bare
}

// replaceRoster stores a list whatever the root shard holds. A long one takes two transactions.
func replaceRoster(ctx context.Context, store kv.Store, list *clusterpb.Roster) error {
	if list.Rotation == nil || proto.Size(list) <= shortList {
		return kv.Update(ctx, store, func(tx *kv.Txn) error { return putRoster(tx, list, 0) })
	}
	if err := kv.Update(ctx, store, func(tx *kv.Txn) error { return putPieces(tx, rotationPart, list.Rotation) }); err != nil {
		return err
	}
	return kv.Update(ctx, store, func(tx *kv.Txn) error { return putLong(tx, list, 0) })
}

func pieceKey(part byte, n int) []byte { return slices.Concat(rosterKey, []byte{part, byte(n)}) }

func putPieces(tx *kv.Txn, part byte, m proto.Message) error {
	raw, err := proto.Marshal(m)
	pieces := slices.Collect(slices.Chunk(raw, pieceSize))
	for n := range max(len(pieces), mostPieces) {
		if n < len(pieces) {
			tx.Put(pieceKey(part, n), pieces[n])
		} else {
			tx.Delete(pieceKey(part, n))
		}
	}
	return err
}

func getPieces(get getter, part byte, m proto.Message) error {
	var raw []byte
	for n := 0; ; n++ {
		piece, found, err := get(pieceKey(part, n))
		if err != nil {
			return err
		}
		if !found {
			return proto.Unmarshal(raw, m)
		}
		raw = append(raw, piece...)
	}
}

// peek adopts the list in the node's replica of the root shard, if it has one and that is newer.
func (n *Node) peek() {
	had := n.roster.Load().Roster
	entries, err := n.shards.Peek(kv.Only(rosterKey))
	if err != nil || len(entries) == 0 {
		return
	}
	if head, err := decodeHead(entries[0].Value); err != nil || !editionOf(had).before(editionOf(head)) || n.adopt(head) {
		return
	}
	entries, _ = n.shards.Peek(kv.Prefix(rosterKey)) // a failure shows as a missing key
	s, err := getRoster(func(key []byte) ([]byte, bool, error) {
		if at := slices.IndexFunc(entries, func(e kv.Entry) bool { return slices.Equal(e.Key, key) }); at >= 0 {
			return entries[at].Value, true, nil
		}
		return nil, false, nil
	}, had)
	if err == nil {
		n.adopt(s.Roster)
	}
}
