package sim

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/anishathalye/porcupine"

	"github.com/p2pmr/p2pmr/dht/kv"
	"github.com/p2pmr/p2pmr/dht/shard"
	"github.com/p2pmr/p2pmr/tests/sim/world"
)

// Transactions read and write registers, which lie in groups, two to a shard. One that writes also leaves
// a receipt, which tells in the end whether it has happened.
const txnGroups, txnGroupSize = 6, 3

// txnState has the ID of the transaction that last wrote each register, or 0 where it is absent.
type txnState [txnGroups * txnGroupSize]int

func txnGroup(g int) []byte { return []byte{kv.FirstBucket + byte(g/2), byte('0' + g), 'k'} }

func txnKey(register int) []byte {
	return append(txnGroup(register/txnGroupSize), byte('0'+register%txnGroupSize))
}

type txnOp struct {
	id             int
	reads, writes  map[int]int
	receipt        []byte
	call, returned int64
	err            error
}

// txnHistory runs transactions and checks them.
type txnHistory struct {
	*shardRig
	// padding is the most bytes that are added to a value.
	padding int
	ops     []*txnOp
	clock   int64
	// timing is set while usable runs.
	timing bool
}

func (h *txnHistory) begin() *txnOp {
	h.clock++
	op := &txnOp{id: len(h.ops) + 1, reads: map[int]int{}, writes: map[int]int{}, call: h.clock, err: kv.ErrUnknown}
	h.ops = append(h.ops, op)
	return op
}

func (h *txnHistory) end(op *txnOp, err error) error {
	h.clock++
	if op.returned, op.err = h.clock, err; err == nil {
		h.w.Operation()
	} else if !slices.ContainsFunc([]error{kv.ErrUnknown, kv.ErrUnavailable, shard.ErrCutLost, context.DeadlineExceeded}, func(known error) bool { return errors.Is(err, known) }) {
		h.w.Fatalf("transaction %d: %v", op.id, err)
	}
	return err
}

func (h *txnHistory) value(op *txnOp) []byte {
	return append(fmt.Append(nil, op.id, " "), make([]byte, h.w.Rand.IntN(h.padding+1))...)
}

// saw notes what was read of some registers.
func (op *txnOp) saw(first, n int, entries []kv.Entry) {
	for i := first; i < first+n; i++ {
		id := 0
		if at := slices.IndexFunc(entries, func(e kv.Entry) bool { return bytes.Equal(e.Key, txnKey(i)) }); at >= 0 {
			if _, err := fmt.Sscan(string(entries[at].Value[:min(12, len(entries[at].Value))]), &id); err != nil {
				id = -1
			}
		}
		op.reads[i] = id
	}
}

// run reads and then writes registers. A negative number among the reads stands for that one's whole group.
func (h *txnHistory) run(ctx context.Context, store kv.Store, reads, writes []int) error {
	op := h.begin()
	for _, i := range writes {
		op.writes[i] = world.Pick(h.w, op.id, op.id, 0)
		op.receipt = fmt.Append(txnKey(i)[:2], "r", op.id)
	}
	return h.end(op, kv.Update(ctx, store, func(tx *kv.Txn) error {
		clear(op.reads)
		for _, i := range reads {
			first, n, keys := i, 1, kv.Only(txnKey(max(i, 0)))
			if i < 0 {
				first, n, keys = -i-(-i)%txnGroupSize, txnGroupSize, kv.Prefix(txnGroup(-i/txnGroupSize))
			}
			entries, err := tx.Scan(keys, n+1)
			if err != nil {
				return err
			}
			op.saw(first, n, entries)
		}
		for i, id := range op.writes {
			if tx.Put(op.receipt, h.value(op)); id == 0 {
				tx.Delete(txnKey(i))
			} else {
				tx.Put(txnKey(i), h.value(op))
			}
		}
		return nil
	}))
}

// cut reads all registers as a backup does.
func (h *txnHistory) cut(ctx context.Context, router *shard.Router) error {
	op := h.begin()
	var entries []kv.Entry
	for e, err := range router.Cut(ctx, kv.Records()) {
		if entries = append(entries, e); err != nil {
			return h.end(op, err)
		}
	}
	op.saw(0, len(txnState{}), entries)
	h.w.Count("cuts", 1)
	return h.end(op, nil)
}

// load runs random transactions from some clients. Stop waits for those that still live.
func (h *txnHistory) load(clients int, pause time.Duration) (stop func()) {
	w, stopped := h.w, false
	some := func(most int) []int { return w.Rand.Perm(len(txnState{}))[:w.Rand.IntN(most+1)] }
	var running sync.WaitGroup
	for range clients {
		p, router := h.client()
		running.Go(func() {
			for ; !stopped; time.Sleep(w.Between(0, 2*pause)) {
				if !p.Alive() {
					p.Machine.Restart()
					p = p.Machine.Process()
					router = h.router(p)
				} else if w.Chance(0.02) {
					router = h.router(p) // which knows of no split or move
				}
				reads, writes := some(3), some(3)
				for i := range reads {
					reads[i] *= world.Pick(w, 1, -1)
				}
				_ = p.Do(func(ctx context.Context) error { // the history has the outcome
					patience := world.Pick(w, 8*time.Millisecond, time.Second, 5*time.Second, time.Minute)
					if h.timing { // to give up in mid-commit is one more fault, which holds its keys for 3 s
						patience = time.Minute
					}
					ctx, cancel := context.WithTimeout(ctx, patience)
					defer cancel()
					if w.Chance(0.01) {
						return h.cut(ctx, router)
					}
					return h.run(ctx, router, reads, writes)
				})
			}
		})
	}
	return func() {
		stopped = true
		running.Wait()
	}
}

// usable fails the run unless a new client can write every register within the limit, counted from now.
func (h *txnHistory) usable(why string) {
	began := h.w.Elapsed()
	h.timing = true
	defer func() { h.timing = false }()
	for _, m := range h.machines { // a journal this small would wait for a slow store at each write
		defer func(lag time.Duration) { m.Disk.StoreLag = lag }(m.Disk.StoreLag)
		m.Disk.StoreLag = 0
	}
	err := world.ErrDied
	for errors.Is(err, world.ErrDied) { // a fault may be waiting for any process's step
		p, router := h.client()
		err = p.Do(func(ctx context.Context) error {
			ctx, cancel := context.WithTimeout(ctx, began+shardPatience-h.w.Elapsed())
			defer cancel()
			return h.run(ctx, router, nil, h.w.Rand.Perm(len(txnState{})))
		})
	}
	h.w.Check(err, fmt.Sprintf("no write within %v of %s", shardPatience, why))
	h.w.Logf("written %v after %s", h.w.Elapsed()-began, why)
}

// check settles the shards, and fails the run unless every transaction has happened as its caller was told,
// and all are linearizable.
func (h *txnHistory) check() { h.checkAgainst(h.settle()) }

// checkAgainst is check, given all that is stored in the end.
func (h *txnHistory) checkAgainst(stored map[string][]byte) {
	last := h.begin()
	var entries []kv.Entry
	for key, value := range stored {
		entries = append(entries, kv.Entry{Key: []byte(key), Value: value})
	}
	last.saw(0, len(txnState{}), entries)
	_ = h.end(last, nil) // which it returns
	var history []porcupine.Operation
	for _, op := range h.ops {
		happened, unknown := op.err == nil, errors.Is(op.err, kv.ErrUnknown)
		if op.receipt != nil {
			if _, happened = stored[string(op.receipt)]; !unknown && happened != (op.err == nil) {
				h.w.Fatalf("transaction %d has returned %v, but whether its receipt is stored is %v", op.id, op.err, happened)
			}
		}
		if unknown && op.receipt != nil {
			op.returned = last.call
			h.w.Count(fmt.Sprint("unknown outcomes that have happened: ", happened), 1)
		}
		if happened {
			history = append(history, porcupine.Operation{Input: op, Call: op.call, Return: op.returned})
		}
	}
	if !porcupine.CheckOperations(txnModel, history) {
		var lines []string
		for _, o := range history {
			op := o.Input.(*txnOp)
			lines = append(lines, fmt.Sprint(op.id, " from ", op.call, " to ", op.returned, " read ", op.reads, " wrote ", op.writes))
		}
		h.w.Logf("%s", strings.Join(lines, "\n"))
		h.w.Fatalf("the history of %d transactions is not linearizable", len(history))
	}
}

var txnModel = porcupine.Model{
	Init: func() any { return txnState{} },
	Step: func(before, input, _ any) (bool, any) {
		state, op := before.(txnState), input.(*txnOp)
		for i, id := range op.reads {
			if state[i] != id {
				return false, state
			}
		}
		for i, id := range op.writes {
			state[i] = id
		}
		return true, state
	},
}
