package exchange

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"testing"

	"github.com/p2pmr/p2pmr/dht/dhttest"
	"github.com/p2pmr/p2pmr/shuffle/run"
)

// writeRun writes a run of two partitions, and returns the values of the second, joined.
func writeRun(t *testing.T, path string, rng *rand.Rand) (want []byte) {
	t.Helper()
	w, err := run.Create(path, 2)
	if err != nil {
		t.Fatal(err)
	}
	for segment := range 2 * rng.IntN(4) {
		for range rng.IntN(3) {
			value := bytes.Repeat([]byte{byte(rng.Uint32())}, 1<<rng.IntN(21))
			if w.Add(nil, value); segment%2 == 1 {
				want = append(want, value...)
			}
		}
		_ = w.EndSegment()
	}
	if _, err := w.Close(); err != nil {
		t.Fatal(err)
	}
	return want
}

func TestFetchGivesEachRunOrSaysThatItIsLost(t *testing.T) {
	var exchanges []*Exchange
	cluster := dhttest.Start(t, 4, func(_ int, n *dhttest.Node) { exchanges = append(exchanges, New(n, n, LocalDisk{}, t.TempDir())) })
	rng := rand.New(rand.NewPCG(1, 0))
	var runs []Run
	var want [][]byte
	for i := range 60 {
		runs = append(runs, Run{Node: cluster.Nodes[i%4].Self(), Name: fmt.Sprint(i)})
		if want = append(want, nil); i >= 4 { // each node lacks its first
			want[i] = writeRun(t, filepath.Join(exchanges[i%4].root, runs[i].Name), rng)
		}
	}
	cluster.Stop(3)
	if err := exchanges[0].Fetch(t.Context(), runs, 1, t.TempDir()); err != nil {
		t.Fatal(err)
	}
	for i, r := range runs {
		if lost := i < 4 || i%4 == 3; lost || r.Lost != nil {
			if lost != (r.Lost != nil) {
				t.Errorf("run %d: lost is %v, want %v", i, r.Lost, lost)
			}
			continue
		}
		records, err := run.Merge(t.Context(), r.Segments, run.RoomIn(0), t.TempDir())
		if err != nil {
			t.Fatal(err)
		}
		var got []byte
		for records.Next() {
			got = append(got, records.Value()...)
		}
		if records.Close(); records.Err() != nil || !bytes.Equal(got, want[i]) {
			t.Errorf("run %d gave %d bytes, want %d: %v", i, len(got), len(want[i]), records.Err())
		}
	}
}
