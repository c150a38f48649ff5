package shard

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/p2pmr/p2pmr/dht/shard/disk"
	pb "github.com/p2pmr/p2pmr/dht/shard/shardpb"
)

// A voter that has forgotten a vote or an entry could undo what was committed. So all mail names its
// sender's life, and how many syncs that has made. Peers remember the last, and take a new life only
// if its folder has lived through that one at least as far, and that one has fallen silent. A count is
// told only once it is synced, so a folder that was merely killed always passes.

// ErrStale says that the folder must not act as the node that it once was.
var ErrStale = errors.New("the data folder is an old copy, or a copy of a node that is running")

const (
	// vouchTimeout is how long a starting node waits for a peer that does not answer.
	vouchTimeout = 2 * time.Second
	// twinTicks is how long a life must go on beside a new one to prove that there are two.
	twinTicks = 50
)

// witness is what this node has seen of another.
type witness struct {
	life      *pb.Life
	unsaved   bool
	liveUntil uint64 // the tick until which life counts as running
	// rivals has, by ID, the tick at which each later life was first heard.
	rivals map[uint64]uint64
}

// judge says whether the sender of mail may take part, at the tick now.
func (w *witness) judge(mail *pb.Mail, now uint64) *pb.Verdict {
	id := mail.Life.GetId()
	switch {
	case w == nil || w.life.Id == id:
		return &pb.Verdict{}
	case !covers(mail.Past.GetLives(), w.life):
		return &pb.Verdict{Stale: true}
	case now >= w.liveUntil:
		return &pb.Verdict{}
	}
	if _, heard := w.rivals[id]; !heard {
		w.rivals[id] = now
	}
	twin := now >= w.rivals[id]+twinTicks
	return &pb.Verdict{Stale: twin, Early: !twin}
}

// covers reports whether a folder with this past has all that it had when it was seen.
func covers(past []*pb.Life, seen *pb.Life) bool {
	if len(past) > 0 && seen.Number < past[0].Number { // too long ago to tell by ID
		return seen.Syncs <= past[0].Syncs
	}
	return slices.ContainsFunc(past, func(l *pb.Life) bool { return l.Id == seen.Id && l.Syncs >= seen.Syncs })
}

func (h *Host) beginLife() error {
	life, past, err := h.db.BeginLife()
	if err != nil {
		return err
	}
	h.life.Store(life)
	h.past, h.syncs = past, life.Syncs
	seen, err := h.db.Witnessed()
	for node, life := range seen {
		h.witnesses[node] = &witness{life: life, rivals: map[uint64]uint64{}}
	}
	return err
}

// countSync ends the round's write with a higher count, which is told before any answer that rests on that write.
func (h *Host) countSync() {
	h.syncs++
	was := h.life.Load()
	life := &pb.Life{Number: was.Number, Id: was.Id, Syncs: h.syncs}
	h.store([]disk.Unit{disk.SaveLife(life)}, func() { h.life.Store(life) })
}

func (h *Host) mail(letters []*pb.Letter, first bool) *pb.Mail {
	mail := &pb.Mail{From: h.peers.Self(), Letters: letters, Life: h.life.Load()}
	if first {
		mail.Past = h.past
	}
	return mail
}

// admit reports whether mail may be delivered. If its sender is stale it calls refuse, unless that is nil.
func (h *Host) admit(mail *pb.Mail, refuse func()) bool {
	w := h.witnesses[mail.From]
	verdict := w.judge(mail, h.ticks)
	if verdict.Stale && refuse != nil {
		refuse()
	}
	if verdict.Stale || verdict.Early || !h.started || mail.Life == nil {
		return false
	}
	if w == nil || w.life.Id != mail.Life.Id {
		w = &witness{life: mail.Life, unsaved: true, rivals: map[uint64]uint64{}}
		h.witnesses[mail.From] = w
	} else if mail.Life.Syncs > w.life.Syncs {
		w.life, w.unsaved = mail.Life, true
	}
	w.liveUntil = h.ticks + electionTicks
	return true
}

func (h *Host) saveWitnesses() {
	for node, w := range h.witnesses {
		if w.unsaved {
			w.unsaved = false
			h.store([]disk.Unit{disk.SaveWitness(node, w.life)}, nil)
		}
	}
}

func (s service) Vouch(_ context.Context, mail *pb.Mail) (verdict *pb.Verdict, err error) {
	h := s.host
	err = h.do(func() { verdict = h.witnesses[mail.From].judge(mail, h.ticks) })
	return verdict, err
}

// Cleared is closed once Start has asked the peers within reach, and none has found the folder stale.
func (h *Host) Cleared() <-chan struct{} { return h.cleared }

// Reconfirm asks the peers again, since Start may have reached none. It fails if the host has stopped, as
// it does when they find the folder stale.
func (h *Host) Reconfirm() error {
	var nodes []string
	if err := h.do(func() { nodes = h.acquaintances() }); err != nil {
		return err
	}
	each(nodes, h.askToVouch)
	return context.Cause(h.ctx)
}

// acquaintances returns the other nodes that may remember this one.
func (h *Host) acquaintances() []string {
	nodes := slices.Collect(maps.Keys(h.witnesses))
	for _, r := range h.replicas {
		nodes = slices.AppendSeq(nodes, maps.Values(r.nodes))
	}
	slices.Sort(nodes)
	return slices.DeleteFunc(slices.Compact(nodes), func(node string) bool { return node == h.peers.Self() })
}

func (h *Host) seekClearance() {
	nodes := h.acquaintances()
	h.tasks.Go(func() {
		each(nodes, h.askToVouch)
		h.post(func() {
			if h.started || h.ctx.Err() != nil {
				return
			}
			h.started = true
			close(h.cleared)
			for _, r := range h.replicas {
				r.standSoon(0)
			}
		})
	})
}

// askToVouch stops the host if node finds it stale. One that is out of reach judges its mail later.
func (h *Host) askToVouch(node string) error {
	for {
		ctx, cancel := context.WithTimeout(h.ctx, vouchTimeout)
		verdict, err := pb.NewShardsClient(h.peers.Conn(node)).Vouch(ctx, h.mail(nil, true))
		cancel()
		if verdict.GetStale() {
			h.fail(ErrStale)
		}
		if !verdict.GetEarly() || h.await(h.ctx, nil, time.After(tick)) != nil {
			return err
		}
	}
}
