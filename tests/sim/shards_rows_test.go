package sim

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/p2pmr/p2pmr/api/hbase/model"
	"github.com/p2pmr/p2pmr/api/hbase/regions"
	"github.com/p2pmr/p2pmr/dht/kv"
	"github.com/p2pmr/p2pmr/dht/shard"
	"github.com/p2pmr/p2pmr/tests/sim/world"
)

const rowCount = 12

type rowMember struct {
	*shard.Router
	host *shard.Host
}

func (m rowMember) Led(r kv.Range) ([]kv.Entry, error) { return m.host.Led(r) }

// rowCounters knows the bounds of each row's two counters, which one mutation raises together.
type rowCounters struct {
	w *world.World
	// seen is the most that anyone has been told, and possible counts the increments that were not refused.
	seen, possible [rowCount]uint64
	given          map[[2]uint64]bool
}

// saw checks a row's counters, which were at least floor when the operation began.
func (c *rowCounters) saw(row int, floor uint64, cells []model.Cell) (value uint64) {
	var values []uint64
	for _, cell := range cells {
		if string(cell.Qualifier) != "pad" {
			values = append(values, binary.BigEndian.Uint64(cell.Value))
		}
	}
	if len(values) == 0 {
		values = []uint64{0, 0}
	}
	if value = values[0]; len(values) != 2 || values[1] != value || value < floor || value > c.possible[row] {
		c.w.Fatalf("row %d has the counters %v, which should be two alike from %d to %d", row, values, floor, c.possible[row])
	}
	c.seen[row] = max(c.seen[row], value)
	return value
}

func (c *rowCounters) increment(ctx context.Context, tables *regions.Client) error {
	row := c.w.Rand.IntN(rowCount)
	floor := c.seen[row] + 1
	c.possible[row]++
	outcomes, err := tables.Mutate(ctx, "t", model.Mutation{Row: []byte{byte('a' + row)}, Changes: []model.Change{
		{Op: model.Increment, Cell: model.Cell{Family: "f", Qualifier: []byte("a"), Timestamp: model.Now}, Amount: 1},
		{Op: model.Put, Cell: model.Cell{Family: "f", Qualifier: []byte("pad"), Timestamp: model.Now, Value: make([]byte, world.Pick(c.w, 10, 3000, 9000))}},
		{Op: model.Increment, Cell: model.Cell{Family: "f", Qualifier: []byte("z"), Timestamp: model.Now}, Amount: 1},
	}})
	if err != nil {
		if !errors.Is(err, kv.ErrUnknown) {
			c.possible[row]--
		}
		return err
	}
	result := [2]uint64{uint64(row), c.saw(row, floor, outcomes[0].Cells)}
	if c.given[result] {
		c.w.Fatalf("two increments of row %d have returned %d", row, result[1])
	}
	c.given[result] = true
	return nil
}

func (c *rowCounters) scan(ctx context.Context, tables *regions.Client) error {
	floors, rows := c.seen, map[int][]model.Cell{}
	for r, err := range tables.Scan(ctx, "t", model.Scan{Reversed: c.w.Chance(0.5)}) {
		if err != nil {
			return err
		} else if rows[int(r.Key[0]-'a')] != nil {
			c.w.Fatalf("a scan has returned row %q twice", r.Key)
		}
		rows[int(r.Key[0]-'a')] = r.Cells
	}
	for row, floor := range floors {
		c.saw(row, floor, rows[row])
	}
	return nil
}

func TestShardsOfRows(t *testing.T) {
	world.Run(t, "F9 M12", func(w *world.World) {
		rig := (&shardRig{splitSize: 6 << 10, attach: func(p *world.Process, host *shard.Host, router *shard.Router) {
			host.Serve(regions.NewServer(rowMember{router, host}, p.Log()).Procedure)
		}}).start(w, 3)
		p, router := rig.client()
		admin := regions.NewClient(router)
		w.Check(p.Do(func(ctx context.Context) error {
			return admin.Create(ctx, model.Schema{Name: "t", Families: []model.Family{{Name: "f"}}}, nil)
		}), "create")
		counters, stopped := &rowCounters{w: w, given: map[[2]uint64]bool{}}, false
		split := func(ctx context.Context, tables *regions.Client) error {
			return tables.Split(ctx, "t", fmt.Appendf(nil, "%c", 'a'+w.Rand.IntN(rowCount)))
		}
		var running sync.WaitGroup
		for i := range 6 {
			if i%2 == 0 { // two to a client, whose calls then share messages
				p, router = rig.client()
			}
			p, tables := p, regions.NewClient(router)
			running.Go(func() {
				for ; !stopped; time.Sleep(w.Between(0, 200*time.Millisecond)) {
					op := world.Pick(w, counters.increment, counters.increment, counters.increment, counters.scan)
					if w.Chance(0.01) {
						op = split
					}
					if err := p.Do(func(ctx context.Context) error { return op(ctx, tables) }); err == nil {
						w.Operation()
					} else if !errors.Is(err, kv.ErrUnknown) && !errors.Is(err, kv.ErrUnavailable) {
						w.Fatalf("an operation has failed with no word of whether it has happened: %v", err)
					}
				}
			})
		}
		heal := w.Nemesis(rig.machines, 2*time.Second)
		time.Sleep(10 * time.Second)
		heal()
		stopped = true
		running.Wait()
		rig.settle()
		w.Check(p.Do(func(ctx context.Context) error { return counters.scan(ctx, regions.NewClient(router)) }), "the last scan")
	})
}
