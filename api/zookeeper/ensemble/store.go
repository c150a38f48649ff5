package ensemble

import (
	"context"
	"encoding/binary"
	"errors"
	"log/slog"
	"time"

	"google.golang.org/protobuf/proto"

	pb "github.com/p2pmr/p2pmr/api/zookeeper/ensemble/ensemblepb"
	"github.com/p2pmr/p2pmr/api/zookeeper/tree"
	"github.com/p2pmr/p2pmr/api/zookeeper/znode"
	"github.com/p2pmr/p2pmr/dht/kv"
)

// All keys have the empty ID, and so start out in one shard.
const (
	records kv.Table = 'Z'
	heads   kv.Table = 'z'
)

// Kinds of record, in the order in which they are loaded.
const (
	sessionKind  = 'c'
	dataKind     = 'd'
	nodeKind     = 'n'
	pieceKind    = 'o'
	progressKind = 'p'
)

// maxInline is the most data in a node's own record, which is written again for each child.
const maxInline = 4 << 10

// claimTimeout frees the followers of a node that only thought that it led the head's shard.
const claimTimeout = 4 * time.Second

var errDeposed = errors.New("another node has taken office")

func headKey() []byte { return heads.Key(nil) }

func createHead(ctx context.Context, db kv.Store) error {
	return kv.Update(ctx, db, func(tx *kv.Txn) error {
		_, found, err := tx.Get(headKey())
		if err == nil && !found {
			tx.Put(headKey(), marshal(&pb.Head{Reign: randomID()}))
			err = kv.CheckWhole(tx)
		}
		return err
	})
}

func marshal(m proto.Message) []byte {
	b, _ := proto.Marshal(m) // only text that is not UTF-8 fails, and the only text is a node's ID
	return b
}

// store is one reign's hold on the stored tree. Every batch checks the head, so none is applied
// once another reign has begun.
type store struct {
	db     kv.Store
	reign  int64
	head   []byte
	fence  []kv.Check
	prefix []byte
	zxid   int64

	// What has changed since the last save. A node's value says whether its data has.
	nodes    map[string]bool
	apart    map[string]bool // nodes whose data may have a record of its own
	sessions map[int64]struct{}
}

func newStore(db kv.Store, self string) *store {
	reign := randomID()
	return &store{
		db: db, reign: reign, head: marshal(&pb.Head{Primary: self, Reign: reign}), prefix: records.Key(nil),
		nodes: map[string]bool{}, apart: map[string]bool{}, sessions: map[int64]struct{}{},
	}
}

func (s *store) key(kind byte, name string) []byte {
	return append(append(append(make([]byte, 0, len(s.prefix)+1+len(name)), s.prefix...), kind), name...)
}

func (s *store) numbered(kind byte, n int64) []byte {
	return binary.BigEndian.AppendUint64(s.key(kind, ""), uint64(n))
}

func (s *store) progress(pieces int) kv.Write {
	return kv.Write{Key: s.key(progressKind, ""), Value: marshal(&pb.Progress{Zxid: s.zxid, Reign: s.reign, Pieces: uint32(pieces)})}
}

// claim takes office, unless the head has changed, and finishes what the last primary began.
func (s *store) claim(ctx context.Context, after *pb.Head) (*pb.Progress, error) {
	progress := &pb.Progress{}
	brief, cancel := context.WithTimeout(ctx, claimTimeout)
	defer cancel()
	err := kv.Update(brief, s.db, func(tx *kv.Txn) error {
		head := &pb.Head{}
		if err := errors.Join(get(tx, headKey(), head), get(tx, s.key(progressKind, ""), progress)); err != nil {
			return err
		}
		if head.Reign != after.Reign {
			return errDeposed
		}
		tx.Put(headKey(), s.head)
		return nil
	})
	if err == nil {
		err = s.readFence(ctx)
	}
	if err != nil {
		return nil, err
	}
	s.zxid = progress.Zxid
	return progress, s.replay(ctx, int(progress.Pieces))
}

func get(tx *kv.Txn, key []byte, m proto.Message) error {
	value, _, err := tx.Get(key)
	if err != nil {
		return err
	}
	return proto.Unmarshal(value, m)
}

func (s *store) readFence(ctx context.Context) error {
	check, err := s.holds(ctx, headKey())
	if err == nil {
		s.fence = []kv.Check{check}
	}
	return err
}

// commit with no writes only proves that the reign goes on.
func (s *store) commit(ctx context.Context, writes ...kv.Write) error {
	for {
		if err := s.db.Commit(ctx, kv.Batch{Checks: s.fence, Writes: writes}); !errors.Is(err, kv.ErrConflict) {
			return err
		}
		if err := s.readFence(ctx); err != nil { // a split, too, undoes a check
			return err
		}
	}
}

// load reads the tree, which only this reign can change.
func (s *store) load(ctx context.Context, log *slog.Logger) (*tree.Tree, error) {
	t, data := tree.New(), map[string][]byte{}
	t.Zxid = s.zxid
	for entry, err := range kv.All(ctx, s.db, kv.Range{Start: s.key(sessionKind, ""), End: s.key(pieceKind, "")}) {
		if err != nil {
			return nil, err
		}
		d, name := tree.Decoder{Rest: entry.Value}, string(entry.Key[len(s.prefix)+1:])
		switch entry.Key[len(s.prefix)] {
		case sessionKind:
			t.PutSession(d.Session())
		case dataKind:
			data[name] = entry.Value
		case nodeKind:
			record := d.Record()
			if record.Path = name; data[name] != nil {
				record.Data = data[name]
				delete(data, name) // the tree makes a copy
			}
			if !t.Put(record) {
				log.Warn("a stored node of the coordination service has no parent or session, and is left out", "path", name)
			}
		}
		if d.Err != nil {
			return nil, d.Err
		}
	}
	return t, s.commit(ctx)
}

func (s *store) note(c tree.Change) {
	switch c.Type {
	case tree.SessionChanged:
		s.sessions[c.Session] = struct{}{}
	case znode.Created, znode.Deleted, znode.DataChanged:
		if s.nodes[c.Path] = true; c.Lost > maxInline {
			s.apart[c.Path] = true
		}
	default:
		if !s.nodes[c.Path] {
			s.nodes[c.Path] = false
		}
	}
}

// save stores all changes that were noted, or none.
func (s *store) save(ctx context.Context, t *tree.Tree) error {
	if t.Zxid == s.zxid {
		return s.commit(ctx)
	}
	s.zxid = t.Zxid
	writes := s.writes(t)
	if whole := append(writes, s.progress(0)); (kv.Batch{Checks: s.fence, Writes: whole}).CheckSize() == nil {
		return s.commit(ctx, whole...)
	}
	return s.journal(ctx, writes)
}

func (s *store) writes(t *tree.Tree) []kv.Write {
	writes := make([]kv.Write, 0, len(s.sessions)+len(s.nodes)+1)
	for id := range s.sessions {
		w := kv.Write{Key: s.numbered(sessionKind, id), Delete: true}
		if session := t.Session(id); session != nil {
			w.Value, w.Delete = session.Append(nil), false
		}
		writes = append(writes, w)
	}
	for path, newData := range s.nodes {
		w, large := kv.Write{Key: s.key(nodeKind, path), Delete: true}, []byte(nil)
		if stored := t.Get(path); stored != nil {
			record := *stored
			if record.Path = ""; len(record.Data) > maxInline {
				large, record.Data = record.Data, nil
			}
			w.Value, w.Delete = record.Append(make([]byte, 0, 64+len(record.Data))), false
		}
		if writes = append(writes, w); newData && (large != nil || s.apart[path]) {
			writes = append(writes, kv.Write{Key: s.key(dataKind, path), Value: large, Delete: large == nil})
		}
	}
	clear(s.sessions)
	clear(s.nodes)
	clear(s.apart)
	return writes
}
