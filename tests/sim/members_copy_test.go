package sim

import (
	"errors"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/p2pmr/p2pmr/dht/shard"
	"github.com/p2pmr/p2pmr/dht/shard/shardpb"
	"github.com/p2pmr/p2pmr/tests/sim/nodes"
	"github.com/p2pmr/p2pmr/tests/sim/world"
)

// backUp copies a node's folder while it is stopped, at one moment, or piece by piece while it runs.
func (r *memberRig) backUp(n *nodes.Node) world.Image {
	w, m := r.w, n.Machine
	time.Sleep(w.Between(0, 2*time.Second))
	switch image := m.Disk.Image(); w.Rand.IntN(4) {
	case 0:
		shardCrash(w)(m)
		image = m.Disk.Image()
		r.insist(n)
		return image
	case 1:
		time.Sleep(w.Between(0, 3*time.Second))
		return world.Pick(w, image.Mixed(m.Disk.Image()), m.Disk.Image().Mixed(image))
	default:
		return image
	}
}

// startCopy boots a folder that must not act as its node, at first perhaps out of everyone's reach.
func (r *memberRig) startCopy(n *nodes.Node, image world.Image) {
	w := r.w
	n.Machine.Disk.Restore(image)
	if w.Chance(0.3) {
		heal := w.Net.Isolate(n.Machine)
		n.Boot()
		time.Sleep(w.Between(time.Second, 10*time.Second))
		heal() // it takes part by now, and its mail must be refused
	} else {
		defer w.Net.Intercept(func(m world.Message) (v world.Verdict) {
			var mail shardpb.Mail
			if m.From.Machine == n.Machine && m.Method == shardpb.Shards_Raft_FullMethodName && !m.Reply && proto.Unmarshal(m.Data, &mail) == nil && len(mail.Letters) > 0 {
				w.Fatalf("the copy on %s takes part in shard %d", n, mail.Letters[0].Shard)
			}
			return v
		})()
		n.Boot()
	}
	if err := r.refused(n, w.Elapsed()); !errors.Is(err, shard.ErrStale) || !strings.Contains(err.Error(), "p2pmr cluster rejoin") {
		w.Fatalf("the copy on %s has exited with: %v", n, err)
	}
}

func TestMembersRefuseAnOldFolder(t *testing.T) {
	world.Run(t, "M10", func(w *world.World) {
		r := newMemberRig(w, world.Pick(w, 3, 3, 4, 5), 3)
		r.load()
		n := world.Pick(w, r.Nodes...)
		image := r.backUp(n)
		for range 1 + w.Rand.IntN(2) {
			r.Settle(nodes.SettleTime)
			r.carriesOn("the backup")
			time.Sleep(w.Between(1500*time.Millisecond, 3*time.Second)) // peers store what they hear once a second
			shardCrash(w)(n.Machine)
			n.Machine.Restart()
		}
		shardCrash(w)(n.Machine)
		if w.Chance(0.3) { // the peers must know it from their disks
			for _, other := range r.Nodes {
				if other != n {
					shardCrash(w)(other.Machine)
					r.insist(other)
				}
			}
		}
		r.startCopy(n, image)
		r.carriesOn("the refusal")
		r.rejoin(n)
		r.finish()
	})
}

func TestMembersRefuseATwin(t *testing.T) {
	world.Run(t, "M10", func(w *world.World) {
		r := newMemberRig(w, world.Pick(w, 3, 3, 4, 5), 3)
		r.load()
		n := world.Pick(w, r.Nodes...)
		image := r.backUp(n)
		r.Settle(nodes.SettleTime)
		time.Sleep(world.Pick(w, 0, 2*time.Second))
		epoch, twin := n.Member().Epoch(), r.Place(w.Machine("twin", "r0"))
		r.strikeOff(twin)
		r.startCopy(twin, image)
		r.carriesOn("the refusal")
		r.Settle(nodes.SettleTime)
		if n.Member() == nil || n.Member().Epoch() != epoch {
			w.Fatalf("the copy has stopped the original (%v), or has changed the list", n.Exit())
		}
		r.finish()
	})
}
