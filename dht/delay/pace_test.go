package delay

import (
	"testing"
	"time"
)

func TestOneSlowRoundDoesNotPutTheNextOff(t *testing.T) {
	p := Pace{Least: 10, Most: 100, Factor: 20}
	for i, round := range []struct{ took, pause time.Duration }{{0, 10}, {50, 20}, {0, 10}, {3, 20}, {3, 40}, {3, 60}, {3, 60}, {50, 100}, {1, 20}} {
		if pause := p.After(round.took); pause != round.pause {
			t.Errorf("round %d is followed by %d, not %d", i, pause, round.pause)
		}
	}
}
