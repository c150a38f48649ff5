package regions

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"iter"
	"math"
	"slices"
	"sync"

	"github.com/p2pmr/p2pmr/api/hbase/filter"
	"github.com/p2pmr/p2pmr/api/hbase/model"
	"github.com/p2pmr/p2pmr/dht/kv"
	"github.com/p2pmr/p2pmr/dht/shard"
)

// Cluster is what a Client needs of one. Package cluster provides it.
type Cluster interface {
	kv.Store
	Run(ctx context.Context, writes bool, calls []kv.Call) ([][]byte, error)
	Locate(ctx context.Context, key []byte) (shard.Info, error)
	Split(ctx context.Context, head []byte) error
}

// Client implements model.Tables.
type Client struct {
	cluster Cluster
	// known has a *table by name. Leaders say when its ID is out of date.
	known sync.Map
}

var _ model.Tables = (*Client)(nil)

// NewClient returns the tables of a cluster.
func NewClient(cluster Cluster) *Client { return &Client{cluster: cluster} }

// describe reads a table's description, which the caller must not change.
func (c *Client) describe(ctx context.Context, name string) (t *table, err error) {
	err = kv.Update(ctx, c.cluster, func(tx *kv.Txn) (err error) {
		t, err = tableByName(tx, name)
		return err
	})
	if err != nil {
		c.known.Delete(name)
		return nil, err
	}
	c.known.Store(name, t)
	return t, nil
}

// open returns an enabled table that passes check. Unless afresh, the one that it remembers will do.
func (c *Client) open(ctx context.Context, name string, afresh bool, check func(*table) error) (*table, error) {
	if t, ok := c.known.Load(name); ok && !afresh && check(t.(*table)) == nil {
		return t.(*table), nil
	}
	t, err := c.describe(ctx, name)
	if err != nil {
		return nil, err
	} else if t.Disabled {
		return nil, errDisabled(t)
	}
	return t, check(t)
}

func (c *Client) call(ctx context.Context, writes bool, key, body []byte) (decoder, error) {
	answers, err := c.cluster.Run(ctx, writes, []kv.Call{{Key: key, Body: body}})
	if err != nil {
		return decoder{}, err
	}
	return openAnswer(answers[0])
}

// rowCalls is a call for each of n rows.
type rowCalls struct {
	n      int
	writes bool
	check  func(*table) error
	call   func(i int) (row, body []byte)
	take   func(i int, answer decoder) error
}

// run makes calls again if they met a table that has since been replaced.
func (c *Client) run(ctx context.Context, name string, rc rowCalls) error {
	pending := make([]int, rc.n)
	for i := range pending {
		pending[i] = i
	}
	for afresh := rc.n == 0; ; afresh = true {
		t, err := c.open(ctx, name, afresh, rc.check)
		if err != nil {
			return err
		}
		calls := make([]kv.Call, len(pending))
		for at, i := range pending {
			row, body := rc.call(i)
			if calls[at] = (kv.Call{Key: kv.Head(t.ID, row), Body: body}); len(body) > kv.MaxBatch {
				return model.Invalidf("one row's request has at most %d MiB; divide that of the row %.60q", kv.MaxBatch>>20, row)
			}
		}
		answers, err := c.cluster.Run(ctx, rc.writes, calls)
		if err != nil {
			return err
		}
		again := pending[:0]
		for at, i := range pending {
			d, err := openAnswer(answers[at])
			if err == nil {
				err = rc.take(i, d)
			}
			if errors.Is(err, errGone) {
				again = append(again, i)
			} else if err != nil {
				return err
			}
		}
		if pending = again; len(pending) == 0 {
			return nil
		}
	}
}

// Get implements model.Tables.
func (c *Client) Get(ctx context.Context, name string, query model.Query, keys ...[]byte) ([]model.Row, error) {
	rows, body := make([]model.Row, len(keys)), appendQuery([]byte{opGet}, query)
	err := c.run(ctx, name, rowCalls{
		n: len(keys),
		check: func(t *table) error {
			_, err := filter.Parse(query.Filter)
			err = cmp.Or(err, t.CheckQuery(query))
			for _, key := range keys {
				err = cmp.Or(err, model.CheckKey(key))
			}
			return err
		},
		call: func(i int) (_, _ []byte) { return keys[i], body },
		take: func(i int, d decoder) error {
			rows[i] = model.Row{Key: bytes.Clone(keys[i]), Cells: d.cells()}
			return d.err
		},
	})
	if err != nil {
		return nil, err
	}
	return rows, nil
}

// Mutate implements model.Tables.
func (c *Client) Mutate(ctx context.Context, name string, mutations ...model.Mutation) ([]model.Outcome, error) {
	outcomes := make([]model.Outcome, len(mutations))
	err := c.run(ctx, name, rowCalls{
		n: len(mutations), writes: true,
		check: func(t *table) (err error) {
			for _, m := range mutations {
				for i := range m.Changes { // first, since these limits are below the model's
					err = cmp.Or(err, checkCell(m.Row, &m.Changes[i].Cell))
				}
				err = cmp.Or(err, t.CheckMutation(m))
			}
			return err
		},
		call: func(i int) (_, _ []byte) { return mutations[i].Row, encodeMutation(mutations[i]) },
		take: func(i int, d decoder) error {
			outcomes[i] = model.Outcome{Applied: d.bool(), Cells: d.cells()}
			return d.err
		},
	})
	if err != nil {
		return nil, err
	}
	return outcomes, nil
}

// Scan implements model.Tables.
func (c *Client) Scan(ctx context.Context, name string, scan model.Scan) iter.Seq2[model.Row, error] {
	return func(yield func(model.Row, error) bool) {
		begun, err := false, errGone
		for afresh := false; errors.Is(err, errGone) && !begun; afresh = true {
			err = c.scan(ctx, name, afresh, scan, func(row model.Row) bool {
				begun = true
				return yield(row, nil)
			})
		}
		if err != nil {
			yield(model.Row{}, err)
		}
	}
}

func (c *Client) scan(ctx context.Context, name string, afresh bool, scan model.Scan, yield func(model.Row) bool) error {
	f, unparsed := filter.Parse(scan.Filter)
	low, high := bounds(scan)
	low, high = f.Narrow(low, high, scan.Reversed)
	empty := len(high) > 0 && bytes.Compare(low, high) >= 0 // so no leader will judge the table's state
	t, err := c.open(ctx, name, afresh || empty, func(t *table) error { return cmp.Or(unparsed, t.CheckQuery(scan.Query)) })
	if err != nil {
		return err
	}
	rest, room := kv.Range{Start: kv.Head(t.ID, low), End: kv.Set(t.ID).End}, int64(math.MaxInt64)
	if len(high) > 0 {
		rest.End = kv.Head(t.ID, high)
	}
	for _, limit := range []int64{scan.Limit, f.Rows()} {
		if limit > 0 {
			room = min(room, limit)
		}
	}
	for query := slices.Clip(appendQuery([]byte{opScan}, scan.Query)); room > 0 && !rest.Empty(); {
		key := rest.Start
		if scan.Reversed {
			key = below(rest.End)
		}
		d, err := c.call(ctx, false, key, appendBool(appendInt(appendText(appendText(query, rest.Start), rest.End), room), scan.Reversed))
		if err != nil {
			return err
		}
		for row := d.bytes(); row != nil; row = d.bytes() {
			if room--; !yield(model.Row{Key: row, Cells: d.cells()}) {
				return nil
			}
		}
		if rest = (kv.Range{Start: d.bytes(), End: d.bytes()}); d.err != nil {
			return d.err
		}
	}
	return nil
}

// bounds returns the rows of a scan, from low up to high. An empty one is the table's end.
func bounds(scan model.Scan) (low, high []byte) {
	low, high = scan.Start, scan.Stop
	if scan.Reversed {
		if low, high = nil, nil; len(scan.Stop) > 0 {
			low = kv.After(scan.Stop)
		}
		if len(scan.Start) > 0 {
			high = kv.After(scan.Start)
		}
	}
	if bytes.Compare(scan.Prefix, low) > 0 {
		low = scan.Prefix
	}
	if end := model.PrefixEnd(scan.Prefix); end != nil && (len(high) == 0 || bytes.Compare(end, high) < 0) {
		high = end
	}
	return low, high
}

// below returns a key in the shard that has the last rows before a head or a boundary.
func below(end []byte) []byte {
	key := bytes.Clone(bytes.TrimRight(kv.Boundary(end), "\x00"))
	key[len(key)-1]--
	return append(key, bytes.Repeat([]byte{0xff}, max(0, kv.MaxKey-len(key)))...)
}
