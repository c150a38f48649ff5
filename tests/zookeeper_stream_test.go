package tests

import (
	"math/rand/v2"

	"github.com/p2pmr/p2pmr/api/zookeeper/znode"
)

const zkwireNoSuchOp znode.Op = 77

var zkwireOpen = []znode.ACL{{Perms: 31, Identity: znode.Identity{Scheme: "world", ID: "anyone"}}}

// zkwireStream makes random requests, sound and unsound, on so few paths that they often meet.
type zkwireStream struct {
	*rand.Rand
	root string
}

func (s zkwireStream) path() string {
	return s.root + dicePick(s.Rand, "/a", "/a", "/b", "/b", "/c", "/c/a", "/a/a", "/a/b", "/b/a", "/a/a/é")
}

func (s zkwireStream) acl() []znode.ACL {
	if s.IntN(4) > 0 {
		return zkwireOpen
	}
	var list []znode.ACL
	for range s.IntN(4) {
		who := dicePick(s.Rand, [][2]string{{"world", "anyone"}, {"world", "anyone"}, {"world", "anyone"}, {"auth", ""}, {"auth", ""}, {"ip", "127.0.0.0/8"}, {"ip", "10.0.0.1"},
			{"digest", "bob:hash"}, {"digest", "bob"}, {"world", "me"}, {"ip", "nowhere"}, {"unknown", "x"}}...)
		list = append(list, znode.ACL{Perms: dicePick(s.Rand, 31, 15, s.Int32N(32)), Identity: znode.Identity{Scheme: who[0], ID: who[1]}})
	}
	return list
}

func (s zkwireStream) single(op znode.Op) znode.Request {
	r := znode.Request{Op: op, Path: s.path(), Version: dicePick[int32](s.Rand, -1, -1, -1, 0, 0, 1, 2), Watch: s.IntN(2) == 0}
	r.Data = dicePick(s.Rand, nil, []byte{}, []byte{byte(s.Uint32())}, []byte("data"))
	switch op {
	case znode.Create, znode.Create2:
		r.ACL, r.Flags = s.acl(), dicePick[int32](s.Rand, 0, 0, 0, 0, 0, 0, 1, 1, 2, 3)
		if s.IntN(12) == 0 {
			r.Path = dicePick(s.Rand, r.Path+"/", r.Path+"/.", r.Path+"/\x01", "relative")
		}
	case znode.CreateContainer: // where it gets no child, since the two services remove an emptied one at different times
		r.Path, r.ACL, r.Flags = s.root+"/a/a/é", s.acl(), 4
	case znode.CreateTTL:
		r.ACL, r.Flags, r.TTL = s.acl(), 5+s.Int32N(2), 3_600_000
	case znode.SetACL:
		r.ACL = s.acl()
	case znode.AddWatch:
		r.Flags = s.Int32N(2)
		r.Path = s.root + []string{"/c", ""}[r.Flags]
	case znode.RemoveWatches:
		r.Flags = 1 + s.Int32N(3)
	case znode.GetChildren, znode.GetChildren2, znode.CountChildren, znode.GetEphemerals:
		if s.IntN(3) == 0 {
			r.Path = s.root
		}
	}
	// ZooKeeper 3.8.0 mixes up the kinds of watch on one path, so those that last have paths of their own.
	if r.Path == s.root || r.Path == s.root+"/c" {
		if r.Watch = false; op == znode.RemoveWatches {
			r.Flags = 3
		}
	}
	return r
}

// next returns the request after a step. Since, in a SetWatches2, is the number of an earlier step.
func (s zkwireStream) next(step int) (r znode.Request) {
	switch n := s.IntN(100); {
	case n < 2:
		r.Op = dicePick(s.Rand, znode.CloseSession, znode.CloseSession, zkwireNoSuchOp)
	case n < 5:
		r = znode.Request{Op: znode.Auth, Path: dicePick(s.Rand, "digest", "digest", "digest", "unknown"), Data: []byte(dicePick(s.Rand, "ann:a", "bob:b"))}
	case n < 8:
		r = znode.Request{Op: znode.SetWatches2, Since: int64(max(0, step-s.IntN(30)))}
		r.Watches = [5][]string{{s.root + "/a", s.root + "/b/a"}, {s.root + "/b", s.root + "/a/b"}, {s.root + dicePick(s.Rand, "/a", "/b")}, {s.root + "/c"}, {s.root}}
		r.Watches[s.IntN(5)] = nil
	case n < 20:
		r.Op = znode.Multi
		for range s.IntN(4) {
			r.Steps = append(r.Steps, s.single(dicePick(s.Rand, znode.Create, znode.Delete, znode.SetData, znode.Check)))
		}
	case n < 23:
		r.Op = znode.MultiRead
		for range 1 + s.IntN(3) {
			r.Steps = append(r.Steps, s.single(dicePick(s.Rand, znode.GetData, znode.GetChildren)))
		}
	case n < 65:
		r = s.single(dicePick(s.Rand, znode.Create, znode.Create, znode.Create2, znode.Create2, znode.CreateContainer, znode.CreateTTL,
			znode.Delete, znode.Delete, znode.Delete, znode.SetData, znode.SetData, znode.SetACL))
	default:
		r = s.single(dicePick(s.Rand, znode.Exists, znode.Exists, znode.GetData, znode.GetData, znode.GetChildren, znode.GetChildren2, znode.GetACL,
			znode.AddWatch, znode.RemoveWatches, znode.CountChildren, znode.GetEphemerals, znode.WhoAmI, znode.Sync))
	}
	r.Xid = int32(step + 1)
	return r
}
