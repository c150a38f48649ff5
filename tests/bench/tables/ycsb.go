package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/p2pmr/p2pmr/api/hbase/model"
	"github.com/p2pmr/p2pmr/tests/bench/rig"
)

const records, rowBytes, longestScan = 10_000, 1 << 10, 100

// mix is a workload: so many reads in a hundred, and otherwise writes. With scans, the reads are
// of up to longestScan rows, and the writes are of new ones.
type mix struct {
	name  string
	reads int
	scans bool
}

var mixes = []mix{{"A: 50% gets, 50% puts", 50, false}, {"B: 95% gets, 5% puts", 95, false}, {"C: gets", 100, false}, {"E: 95% scans, 5% inserts", 95, true}, {"Puts", 0, false}}

// store is a client of either system. Its reads give each row's value to see.
type store interface {
	put(ctx context.Context, key, value []byte) error
	get(ctx context.Context, key []byte, see func(value []byte)) error
	scan(ctx context.Context, start, stop []byte, rows int, see func(value []byte)) error
}

type ourStore struct{ tables model.Tables }

func (s ourStore) put(ctx context.Context, key, value []byte) error {
	_, err := s.tables.Mutate(ctx, table, put(key, value))
	return err
}

func (s ourStore) get(ctx context.Context, key []byte, see func([]byte)) error {
	rows, err := s.tables.Get(ctx, table, model.Query{}, key)
	if err == nil && len(rows[0].Cells) == 1 {
		see(rows[0].Cells[0].Value)
	}
	return err
}

func (s ourStore) scan(ctx context.Context, start, stop []byte, rows int, see func([]byte)) error {
	for row, err := range s.tables.Scan(ctx, table, model.Scan{Start: start, Stop: stop, Limit: int64(rows)}) {
		if err != nil {
			return err
		}
		see(row.Cells[0].Value)
	}
	return nil
}

// side is one system, and what it has done in the present mix.
type side struct {
	stores    []store
	servers   []rig.Server
	latencies []time.Duration
	cpu       time.Duration
}

// workload is the rows that both systems start with.
type workload struct {
	bench
	keys, sorted [][]byte
	// weights has the running sum of a Zipfian distribution with YCSB's exponent, which package rand does not allow.
	weights []float64
}

func (b bench) ycsb(ctx context.Context, c *rig.Cluster, _ model.Tables) error {
	etcd, err := b.startEtcd(ctx)
	defer etcd.stop()
	if err != nil {
		return err
	}
	ours, theirs := &side{servers: c.Nodes}, &side{servers: etcd.servers, stores: etcd.stores}
	for range b.connections {
		client, err := c.Connect(ctx)
		if err != nil {
			return err
		}
		defer client.Close()
		ours.stores = append(ours.stores, ourStore{client.Tables()})
	}
	w, sum := workload{bench: b}, 0.0
	for n := range records {
		sum += math.Pow(float64(n+1), -0.99)
		w.keys, w.weights = append(w.keys, keyOf(n)), append(w.weights, sum)
	}
	w.sorted = slices.SortedFunc(slices.Values(w.keys), bytes.Compare)
	if err := errors.Join(w.fill(ctx, ours), w.fill(ctx, theirs)); err != nil {
		return err
	}
	fmt.Printf("%d rows of %d bytes, %d clients, the median of %d rounds of %v. Each pair is p2pmr, then etcd.\n", records, rowBytes, b.clients, b.rounds, b.turn)
	rig.Heading("Mix", "Operations a second", "Ratio", "Median, ms", "99th percentile, ms", "CPU for each, µs")
	for _, m := range mixes {
		if !strings.Contains(strings.ToUpper(b.mixes), m.name[:1]) {
			continue
		}
		times, err := rig.Interleave(b.rounds, w.trial(ctx, ours, m), w.trial(ctx, theirs, m))
		if err != nil {
			return err
		}
		ratio := times[1].Over(times[0])
		fmt.Printf("| %s | %.0f, %.0f | %.2f, %s | %.2f, %.2f | %.2f, %.2f | %d, %d |\n", m.name, 1/times[0].Median().Seconds(), 1/times[1].Median().Seconds(),
			ratio, rig.Verdict(ratio >= 2, "2"), percentile(ours.latencies, 50), percentile(theirs.latencies, 50), percentile(ours.latencies, 99), percentile(theirs.latencies, 99),
			int(ours.cpu.Microseconds())/len(ours.latencies), int(theirs.cpu.Microseconds())/len(theirs.latencies))
	}
	return nil
}

// percentile is in milliseconds.
func percentile(latencies []time.Duration, p int) float64 {
	slices.Sort(latencies)
	return latencies[len(latencies)*p/100].Seconds() * 1000
}

// valueOf starts with the key, so that a read can be checked. The rest does not compress.
func valueOf(key []byte, source *rand.ChaCha8) []byte {
	value := make([]byte, rowBytes)
	_, _ = source.Read(value[copy(value, key):]) // never fails
	return value
}

// together runs every client, each with random numbers that are the same for both systems.
func (w workload) together(s *side, round int, run func(client int, s store, source *rand.ChaCha8) error) error {
	var group errgroup.Group
	for i := range w.clients {
		group.Go(func() error {
			return run(i, s.stores[i%len(s.stores)], rand.NewChaCha8([32]byte{byte(round), byte(i), byte(i >> 8)}))
		})
	}
	return group.Wait()
}

func (w workload) fill(ctx context.Context, s *side) error {
	return w.together(s, -1, func(client int, s store, source *rand.ChaCha8) (err error) {
		for n := client; n < records && err == nil; n += w.clients {
			err = s.put(ctx, w.keys[n], valueOf(w.keys[n], source))
		}
		return err
	})
}

// trial gives the length of a round over the number of its operations.
func (w workload) trial(ctx context.Context, s *side, m mix) rig.Trial {
	s.latencies, s.cpu = nil, 0
	return func(round int) (time.Duration, error) {
		each, before, began := make([][]time.Duration, w.clients), cpuOf(s.servers), time.Now()
		err := w.together(s, round, func(client int, s store, source *rand.ChaCha8) (err error) {
			for start := time.Now(); err == nil && (each[client] == nil || start.Sub(began) < w.turn); start = time.Now() {
				err = w.one(ctx, s, m, source)
				each[client] = append(each[client], time.Since(start))
			}
			return err
		})
		took, all := time.Since(began), slices.Concat(each...)
		s.latencies, s.cpu = append(s.latencies, all...), s.cpu+cpuOf(s.servers)-before
		return took / time.Duration(len(all)), err
	}
}

// one is one operation. It fails if a read has too few rows, or the wrong ones.
func (w workload) one(ctx context.Context, s store, m mix, source *rand.ChaCha8) (err error) {
	rng := rand.New(source)
	n, _ := slices.BinarySearch(w.weights, rng.Float64()*w.weights[records-1])
	key := w.keys[n]
	if rng.IntN(100) >= m.reads {
		if m.scans {
			key = keyOf(records + rng.IntN(math.MaxInt32-records))
		}
		return s.put(ctx, key, valueOf(key, source))
	}
	least, most, seen, sound := 1, 1, 0, true
	see := func(value []byte) {
		sound = sound && len(value) == rowBytes && (seen > 0 || bytes.HasPrefix(value, key))
		seen++
	}
	if m.scans {
		at, _ := slices.BinarySearchFunc(w.sorted, key, bytes.Compare)
		most = 1 + rng.IntN(longestScan)
		least = min(most, records-at)
		stop := []byte{0xff}
		if at+most < records {
			stop = w.sorted[at+most]
		}
		err = s.scan(ctx, key, stop, most, see)
	} else {
		err = s.get(ctx, key, see)
	}
	if err == nil && (!sound || seen < least || seen > most) {
		err = fmt.Errorf("%T did not read what was written from %s on: %d of %d rows", s, key, seen, most)
	}
	return err
}

// cpuOf returns the CPU time of this process and some servers. On a busy machine it says more than the clock.
func cpuOf(servers []rig.Server) time.Duration {
	own, _ := rig.ProcessCPU(os.Getpid()) // fails only where the rig cannot run
	theirs, _ := rig.ServersCPU(servers)  // as above
	return own + theirs
}
