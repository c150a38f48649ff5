package wire

import (
	"bytes"
	"encoding/hex"
	"math/rand/v2"
	"reflect"
	"runtime"
	"strings"
	"testing"

	"github.com/p2pmr/p2pmr/api/zookeeper/znode"
)

func samples() []*znode.Request {
	acl := []znode.ACL{{Perms: 31, Identity: znode.Identity{Scheme: "world", ID: "anyone"}}}
	return []*znode.Request{
		{Xid: 1, Op: znode.Create, Path: "/a", Data: []byte{}, ACL: acl, Flags: 3},
		{Op: znode.CreateTTL, Path: "/a", ACL: acl, Flags: 5, TTL: 1 << 33},
		{Op: znode.Delete, Path: "/a", Version: -1},
		{Op: znode.GetChildren2, Path: "/é", Watch: true},
		{Op: znode.SetData, Path: "/a", Data: []byte("x"), Version: 7},
		{Op: znode.SetACL, Path: "/a", ACL: acl, Version: 2},
		{Op: znode.Sync, Path: "/"},
		{Op: znode.AddWatch, Path: "/a", Flags: 1},
		{Xid: -4, Op: znode.Auth, Path: "digest", Data: []byte("u:p")},
		{Xid: -2, Op: znode.Ping},
		{Op: znode.SetWatches, Since: 9, Watches: [5][]string{{"/a"}, nil, {"/b", "/c"}}},
		{Op: znode.SetWatches2, Since: 9, Watches: [5][]string{4: {"/a"}}},
		{Op: znode.Multi, Steps: []znode.Request{{Op: znode.Check, Path: "/a", Version: 1}, {Op: znode.Create, Path: "/b", ACL: acl}, {Op: znode.Create, Path: "/c"}}},
		{Op: znode.MultiRead, Steps: []znode.Request{{Op: znode.GetData, Path: "/a"}}},
	}
}

func TestRequestsComeBackWholeOrNotAtAll(t *testing.T) {
	for _, want := range samples() {
		body := AppendRequest(nil, want)[Prefix:]
		if got, err := readRequest(body); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%+v came back as %+v, %v", want, got, err)
		}
		for n := range body {
			if _, err := readRequest(body[:n]); err == nil {
				t.Errorf("the first %d bytes of %+v passed for a request", n, want)
			}
		}
	}
}

func TestFailedMultiHasAnErrorForEachStep(t *testing.T) {
	got := AppendReply(nil, &znode.Reply{Xid: 1, Zxid: 2, Op: znode.Multi, Failed: true, Steps: []znode.Reply{{Op: znode.Create}, {Op: znode.Delete, Err: znode.NoNode}}})
	want := "00000033 00000001 0000000000000002 00000000  ffffffff 00 00000000 00000000  ffffffff 00 ffffff9b ffffff9b  ffffffff 01 ffffffff"
	if hex.EncodeToString(got) != strings.ReplaceAll(want, " ", "") {
		t.Errorf("got %x", got)
	}
}

func TestClaimsAllocateNothing(t *testing.T) {
	var before, after runtime.MemStats
	for _, sample := range samples() {
		sound := AppendRequest(nil, sample)[Prefix:]
		runtime.ReadMemStats(&before)
		for at := range sound {
			body := bytes.Clone(sound)
			copy(body[at:], "\x01\xff\xff\xff")
			_, _ = readRequest(body)
		}
		if runtime.ReadMemStats(&after); after.TotalAlloc-before.TotalAlloc > 1<<20 {
			t.Errorf("false lengths in %+v took %d bytes", sample, after.TotalAlloc-before.TotalAlloc)
		}
	}
}

// checkDecoders wants no panic, and whatever passes for a request to mean the same once it is written again.
func checkDecoders(t *testing.T, body []byte) {
	_, _ = ReadHandshake(body, true)
	_, _ = ReadEvent(body)
	first, err := readRequest(body)
	_, _ = ReadReply(body, first.Op)
	if err != nil {
		return
	}
	if again, err := readRequest(AppendRequest(nil, first)[Prefix:]); err != nil || !reflect.DeepEqual(again, first) {
		t.Fatalf("%x is %+v, and then %+v, %v", body, first, again, err)
	}
}

// readRequest reads into a request that has been used, of which nothing may remain.
func readRequest(body []byte) (*znode.Request, error) {
	r := &znode.Request{Path: "/old", Data: []byte("old"), Watch: true, Steps: make([]znode.Request, 1)}
	return r, ReadRequest(body, r)
}

func TestDamagedFrames(t *testing.T) {
	random, all := rand.New(rand.NewPCG(1, 2)), samples()
	for i := range 50_000 {
		body := AppendRequest(nil, all[i%len(all)])[Prefix:]
		for range 1 + random.IntN(3) {
			body[random.IntN(len(body))] = []byte{0, 1, 0xff, byte(random.Uint32())}[random.IntN(4)]
		}
		checkDecoders(t, body)
	}
}

func FuzzDecoders(f *testing.F) {
	for _, sample := range samples() {
		f.Add(AppendRequest(nil, sample)[Prefix:])
	}
	f.Fuzz(checkDecoders)
}
