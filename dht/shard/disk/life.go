package disk

import (
	"cmp"
	"math/rand/v2"

	"google.golang.org/protobuf/proto"

	"github.com/p2pmr/p2pmr/dht/kv"
	pb "github.com/p2pmr/p2pmr/dht/shard/shardpb"
)

// keptLives is how many starts back a folder can account for itself.
const keptLives = 256

// BeginLife queues the record of a start.
func (db *DB) BeginLife() (*pb.Life, *pb.Past, error) {
	last, past := &pb.Life{}, &pb.Past{}
	if err := cmp.Or(db.load(tagLife, last), db.load(tagPast, past)); err != nil {
		return nil, nil, err
	}
	past.Lives = append(past.Lives[max(0, len(past.Lives)+1-keptLives):], last)
	life := &pb.Life{Number: last.Number + 1, Id: rand.Uint64(), Syncs: last.Syncs}
	db.Write([]Unit{append(SaveLife(life), kv.Entry{Key: []byte{tagPast}, Value: encode(past)})}, nil)
	return life, past, nil
}

func (db *DB) load(tag byte, m proto.Message) (err error) {
	scanErr := db.scanWritten(kv.Only([]byte{tag}), func(_, value []byte) bool {
		err = proto.Unmarshal(value, m)
		return false
	})
	return cmp.Or(scanErr, err)
}

// SaveLife returns the unit that stores the node's own life.
func SaveLife(life *pb.Life) Unit { return Unit{{Key: []byte{tagLife}, Value: encode(life)}} }

// SaveWitness returns the unit that stores the life in which a node was last heard.
func SaveWitness(node string, life *pb.Life) Unit {
	return Unit{{Key: append([]byte{tagWitness}, node...), Value: encode(life)}}
}

// Witnessed returns, by node, what SaveWitness stored.
func (db *DB) Witnessed() (lives map[string]*pb.Life, err error) {
	lives = map[string]*pb.Life{}
	scanErr := db.scanWritten(kv.Prefix([]byte{tagWitness}), func(key, value []byte) bool {
		life := &pb.Life{}
		lives[string(key[1:])], err = life, proto.Unmarshal(value, life)
		return err == nil
	})
	return lives, cmp.Or(scanErr, err)
}
