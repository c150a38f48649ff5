package peer

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/binary"
	"slices"

	p2p "github.com/libp2p/go-libp2p/core/peer"
)

// knock returns the dialler's proof, and what judges the answer to it.
func (g *Gate) knock(other p2p.ID) (proof []byte, accept func(answer []byte) (pass, error)) {
	ours, t := g.Generation(), g.ticket.Load()
	return t.sign(t.key(), ours, g.id, other), func(answer []byte) (pass, error) {
		if err := g.turnedAway(other, t, answer); err != nil {
			return pass{}, err
		}
		theirs, err := g.check(other, t, answer)
		return theirs, cmp.Or(err, sameGeneration(ours, theirs))
	}
}

// answer is the listener's half. Its reply is sent even with an error.
func (g *Gate) answer(other p2p.ID, proof []byte) (reply []byte, theirs pass, err error) {
	t := g.ticket.Load()
	if theirs, err = g.check(other, t, proof); err != nil {
		return g.notice(other, t), theirs, err
	}
	ours := g.Generation()
	return t.sign(t.key(), ours, g.id, other), theirs, sameGeneration(ours, theirs)
}

func sameGeneration(ours uint64, theirs pass) error {
	if ours != theirs.generation {
		return ErrGeneration
	}
	return nil
}

// Shake runs a handshake with a listener in the same process, whose half is run by deliver. If it
// passes, lapsed says from then on why the connection has ended, or returns nil.
func (g *Gate) Shake(listener *Gate, deliver func(half func()) error) (lapsed func() error, err error) {
	var reply []byte
	var ours pass
	var refusal error
	proof, accept := g.knock(listener.id)
	if err := deliver(func() { reply, ours, refusal = listener.answer(g.id, proof) }); err != nil {
		return nil, err
	}
	theirs, err := accept(reply)
	return func() error { return cmp.Or(ours.lapsed(), theirs.lapsed()) }, cmp.Or(err, refusal)
}

// sign makes a proof or a notice.
func (t Ticket) sign(key []byte, number uint64, from, to p2p.ID) []byte {
	head := binary.BigEndian.AppendUint64(nil, number)
	mac := hmac.New(sha256.New, key)
	// An ID starts with its own length, so the parts cannot run together.
	for _, part := range [][]byte{t.Cluster[:], head, []byte(from), []byte(to)} {
		mac.Write(part)
	}
	return mac.Sum(head)
}

// signed reports whether the other side made got with key.
func (t Ticket) signed(key, got []byte, from, to p2p.ID) bool {
	return hmac.Equal(got, t.sign(key, binary.BigEndian.Uint64(got), from, to))
}

// check judges the other side's proof.
func (g *Gate) check(other p2p.ID, t *Ticket, got []byte) (pass, error) {
	theirs := pass{g, other.String(), binary.BigEndian.Uint64(got), t}
	if !t.signed(t.key(), got, other, g.id) {
		if theirs.proved = nil; !g.trusts(theirs.peer) {
			return theirs, ErrWrongTicket
		}
	}
	if g.meet != nil && follows(theirs.generation, g.Generation()) {
		g.meet(theirs.generation)
	}
	return theirs, nil
}

// notice is the answer to a proof that has failed.
func (g *Gate) notice(other p2p.ID, t *Ticket) []byte {
	if t.Rotation == 0 {
		return make([]byte, proofSize)
	}
	why := noticeRotated
	if slices.Contains(g.circle.Load().Removed, other.String()) {
		why = noticeRemoved
	}
	return t.sign([]byte(why), t.Rotation, g.id, other)
}

// turnedAway returns an error if the listener's answer is no proof, but zeros or a notice.
func (g *Gate) turnedAway(other p2p.ID, t *Ticket, got []byte) error {
	r := Refusal{Rotation: binary.BigEndian.Uint64(got), Removed: t.signed([]byte(noticeRemoved), got, other, g.id)}
	switch noticed := r.Removed || t.signed([]byte(noticeRotated), got, other, g.id); {
	case noticed && r.Rotation > t.Rotation:
		// Anybody who knows the cluster's ID could write a notice.
		if g.refused != nil && g.isMember(other.String()) {
			g.refused(r)
		}
		return ErrRotated
	case noticed || slices.Max(got) == 0:
		return ErrWrongTicket
	}
	return nil
}
