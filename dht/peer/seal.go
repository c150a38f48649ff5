package peer

import (
	"crypto/ecdh"
	"crypto/ed25519"
	"crypto/hpke"
	"crypto/sha512"
	"fmt"

	"filippo.io/edwards25519"
	p2p "github.com/libp2p/go-libp2p/core/peer"
)

// A new secret travels in the member list, which holders of the old one can read until they are cut
// off. So it is sealed for each peer with HPKE (RFC 9180), to the X25519 form of the Ed25519 key that
// the peer's ID spells out.

func sealInfo(cluster ClusterID, rotation uint64) []byte {
	return fmt.Appendf(nil, "p2pmr secret %d of cluster %s", rotation, cluster)
}

// Seal returns the ticket's secret in a form that only one peer can read.
func (t Ticket) Seal(peer string) ([]byte, error) {
	key, err := sealingKey(peer)
	if err != nil {
		return nil, fmt.Errorf("the ID %q holds no key: %w", peer, err)
	}
	return hpke.Seal(key, hpke.HKDFSHA256(), hpke.AES256GCM(), sealInfo(t.Cluster, t.Rotation), t.key())
}

func sealingKey(peer string) (hpke.PublicKey, error) {
	id, err := p2p.Decode(peer)
	if err != nil {
		return nil, err
	}
	public, err := id.ExtractPublicKey()
	if err != nil {
		return nil, err
	}
	raw, err := public.Raw()
	if err != nil {
		return nil, err
	}
	point, err := new(edwards25519.Point).SetBytes(raw)
	if err != nil {
		return nil, err
	}
	return hpke.DHKEM(ecdh.X25519()).NewPublicKey(point.BytesMontgomery())
}

// Unseal returns the host's ticket with a secret that was sealed for it.
func (g *Gate) Unseal(rotation uint64, sealed []byte) (Ticket, error) {
	raw, err := g.key.Raw()
	if err != nil {
		return Ticket{}, err
	}
	scalar := sha512.Sum512(raw[:ed25519.SeedSize]) // as Ed25519 derives it; X25519 clamps it alike
	key, err := hpke.DHKEM(ecdh.X25519()).NewPrivateKey(scalar[:32])
	if err != nil {
		return Ticket{}, err
	}
	t := g.Ticket()
	secret, err := hpke.Open(key, hpke.HKDFSHA256(), hpke.AES256GCM(), sealInfo(t.Cluster, rotation), sealed)
	if err != nil {
		return Ticket{}, fmt.Errorf("the new secret was not sealed for this peer: %w", err)
	}
	t.Rotation, t.secret = rotation, new(string(secret))
	return t, nil
}
