package stages

import (
	"encoding/binary"
	"slices"

	"github.com/p2pmr/p2pmr/api/query/plan"
	"github.com/p2pmr/p2pmr/api/query/vec"
	"github.com/p2pmr/p2pmr/api/query/vec/wire"
	"github.com/p2pmr/p2pmr/shuffle/run"
)

func (r *running) receive(n *plan.Receive, to vec.Sink) error {
	senders, read, open := r.graph.Exchanges[n.Exchange], r.step.From, r.task.RecordsOf
	if n.Everywhere {
		read, open = r.step.Broadcast, r.task.Broadcast
	}
	first := slices.Index(read, senders[0])
	records, err := open(first, first+len(senders))
	if err != nil {
		return err
	}
	defer records.Close()
	batch := vec.NewBatch(plan.Types(n.Out))
	if r.graph.Steps[senders[0]].Send.Route == Sorted {
		return r.receiveRows(records, batch, to)
	}
	for records.Next() {
		r.task.Progress()
		if err := wire.ReadBatch(records.Value(), batch); err != nil {
			return err
		}
		if err := to(batch); err != nil {
			return err
		}
	}
	return records.Err()
}

func (r *running) receiveRows(records *run.Merger, batch *vec.Batch, to vec.Sink) error {
	rows := wire.Rows{Batch: batch, Bytes: maxFrame, To: func(b *vec.Batch) error {
		r.task.Progress()
		return to(b)
	}}
	for records.Next() {
		if err := rows.Add(records.Value()); err != nil {
			return err
		}
	}
	if err := records.Err(); err != nil {
		return err
	}
	return rows.Flush()
}

// Results turns the parts of a job, written to it in order, into batches.
type Results struct {
	batch *vec.Batch
	to    vec.Sink
	held  []byte
}

// NewResults returns a Results for rows with those columns.
func NewResults(columns []plan.Column, to vec.Sink) *Results {
	return &Results{batch: vec.NewBatch(plan.Types(columns)), to: to}
}

func (r *Results) Write(p []byte) (int, error) {
	r.held = append(r.held, p...)
	rest := r.held
	for len(rest) >= 4 && len(rest)-4 >= int(binary.LittleEndian.Uint32(rest)) {
		end := 4 + int(binary.LittleEndian.Uint32(rest))
		if err := wire.ReadBatch(rest[4:end], r.batch); err != nil {
			return 0, err
		}
		if err := r.to(r.batch); err != nil {
			return 0, err
		}
		rest = rest[end:]
	}
	if len(rest) < len(r.held) {
		r.held = r.held[:copy(r.held, rest)]
	}
	return len(p), nil
}
