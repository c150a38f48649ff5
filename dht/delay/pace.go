package delay

import "time"

// Pace spaces the rounds of some work so that they take a small share of the time.
type Pace struct {
	// A pause is Factor times as long as the round before it, from Least to Most.
	Least, Most time.Duration
	Factor      int

	last time.Duration
}

// After returns the pause that follows a round. It is at most twice the last, since a round that took
// long may have waited for a disk or a peer, and that is no reason to put the next one off.
func (p *Pace) After(took time.Duration) time.Duration {
	p.last = max(p.Least, min(time.Duration(p.Factor)*took, 2*max(p.last, p.Least), p.Most))
	return p.last
}
