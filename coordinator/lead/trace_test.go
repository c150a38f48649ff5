package lead

import (
	"testing"

	"github.com/p2pmr/p2pmr/coordinator/jobpb"
	"github.com/p2pmr/p2pmr/coordinator/sched"
)

func TestATimelineIsLimited(t *testing.T) {
	var trace tracer
	for _, report := range []*jobpb.Report{{}, {Error: "broken"}} {
		for range 50_010 {
			trace.note(&sched.Attempt{}, report)
		}
	}
	sound, failed, leftOut := 0, 0, int64(0)
	for piece := trace.piece(); piece != nil; piece = trace.piece() {
		for _, s := range piece.Stints {
			if s.Error == "" {
				sound++
			} else {
				failed++
			}
		}
		leftOut += piece.LeftOut
		trace.stored(piece)
	}
	if sound != 50_000 || failed != 5000 || leftOut != 10+45_010 {
		t.Errorf("%d sound attempts and %d failed ones are stored, and %d left out", sound, failed, leftOut)
	}
}
