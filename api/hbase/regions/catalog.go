// Package regions keeps tables in the cluster's shards. A Client is model.Tables, and a Server answers
// its calls at the shards' leaders. Each table is a set of rows in the sense of package kv.
package regions

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/p2pmr/p2pmr/api/hbase/model"
	"github.com/p2pmr/p2pmr/dht/kv"
)

const (
	catalog    kv.Table = 'T'
	namespaces kv.Table = 'N'
)

func counterKey() []byte { return catalog.Key(nil, 'c') }

func nameKey(name string) []byte { return append(catalog.Key(nil, 'n'), name...) }

func tableKey(id uint64) []byte { return binary.BigEndian.AppendUint64(catalog.Key(nil, 'i'), id) }

func tableKeys() kv.Range { return kv.Prefix(catalog.Key(nil, 'i')) }

func namespaceKey(name string) []byte { return append(namespaces.Key(nil), name...) }

// table is the stored description of one.
type table struct {
	model.Schema
	// ID is that of its set of rows. Truncate gives it a new one, and none is used twice.
	ID uint64
	// FamilyIDs go with Families. A family that is added again gets a new one, and so is empty.
	FamilyIDs  []uint32
	LastFamily uint32
	// Version rises with each change to the schema.
	Version uint64
	// Dropped says that it has no name any more, and that its rows are being removed.
	Dropped bool
	// Due is when it is next swept, in milliseconds since 1970.
	Due int64
}

func decodeTable(value []byte) (*table, error) {
	t := &table{}
	if err := json.Unmarshal(value, t); err != nil {
		return nil, fmt.Errorf("decode a table's description: %w", err)
	}
	return t, nil
}

func (t *table) put(tx *kv.Txn) error {
	value, err := json.Marshal(t)
	tx.Put(tableKey(t.ID), value)
	return err
}

// tableByID returns nil if there is none.
func tableByID(tx *kv.Txn, id uint64) (*table, error) {
	value, found, err := tx.Get(tableKey(id))
	if !found {
		return nil, err
	}
	return decodeTable(value)
}

func tableByName(tx *kv.Txn, name string) (t *table, err error) {
	if name, err = model.TableName(name); err != nil {
		return nil, err
	}
	id, found, err := tx.Get(nameKey(name))
	if found {
		t, err = tableByID(tx, binary.BigEndian.Uint64(id))
	}
	if t == nil && err == nil {
		err = fmt.Errorf("%w: table %s", model.ErrNotFound, name)
	}
	return t, err
}

// adopt makes schema the table's.
func (t *table) adopt(schema model.Schema) {
	ids := make([]uint32, len(schema.Families))
	for i, f := range schema.Families {
		if ids[i] = t.familyID(f.Name); ids[i] == 0 {
			t.LastFamily++
			ids[i] = t.LastFamily
		}
	}
	t.Schema, t.FamilyIDs = schema, ids
	t.Version++
}

// familyID returns 0 if there is no such family.
func (t *table) familyID(name string) uint32 {
	for i := range t.Families {
		if t.Families[i].Name == name {
			return t.FamilyIDs[i]
		}
	}
	return 0
}

// family returns nil for one that was removed.
func (t *table) family(id uint32) *model.Family {
	if at := slices.Index(t.FamilyIDs, id); at >= 0 {
		return &t.Families[at]
	}
	return nil
}

// sweepAfter sets the next sweep by the shortest TTL, and so that sweeps take a small part of the time.
func (t *table) sweepAfter(took time.Duration) {
	wait := 24 * time.Hour
	for _, f := range t.Families {
		wait = min(wait, time.Duration(f.TTL)*time.Second)
	}
	t.Due = time.Now().Add(max(wait, time.Minute, 50*took)).UnixMilli()
}

// Namespaces implements model.Tables.
func (c *Client) Namespaces(ctx context.Context) ([]string, error) {
	names := []string{model.DefaultNamespace}
	for e, err := range kv.All(ctx, c.cluster, kv.Prefix(namespaceKey(""))) {
		if err != nil {
			return nil, err
		}
		names = append(names, string(namespaces.Tail(e.Key)))
	}
	slices.Sort(names)
	return names, nil
}

func findNamespace(tx *kv.Txn, name string) error {
	if name == model.DefaultNamespace {
		return nil
	}
	_, found, err := tx.Get(namespaceKey(name))
	if err == nil && !found {
		err = fmt.Errorf("%w: namespace %.80s", model.ErrNotFound, name)
	}
	return err
}

// CreateNamespace implements model.Tables.
func (c *Client) CreateNamespace(ctx context.Context, name string) error {
	if err := model.CheckNamespace(name); err != nil {
		return err
	}
	return kv.Update(ctx, c.cluster, func(tx *kv.Txn) error {
		if err := findNamespace(tx, name); err == nil {
			return fmt.Errorf("%w: namespace %s", model.ErrExists, name)
		} else if !errors.Is(err, model.ErrNotFound) {
			return err
		}
		tx.Put(namespaceKey(name), []byte{1})
		return nil
	})
}

// DropNamespace implements model.Tables.
func (c *Client) DropNamespace(ctx context.Context, name string) error {
	if name == model.DefaultNamespace {
		return model.Invalidf("namespace %s cannot be dropped", name)
	}
	return kv.Update(ctx, c.cluster, func(tx *kv.Txn) error {
		if err := findNamespace(tx, name); err != nil {
			return err
		}
		some, err := tx.Scan(kv.Prefix(nameKey(name+":")), 1)
		if len(some) > 0 {
			return model.Invalidf("namespace %s has tables; drop them first", name)
		}
		tx.Delete(namespaceKey(name))
		return err
	})
}
