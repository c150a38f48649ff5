// Package memory keeps tables in a process's memory, in the plainest way. It is for tests: of programs
// that use tables, and of the real tables, which must give the same answers.
package memory

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/p2pmr/p2pmr/api/hbase/model"
)

// Tables is a model.Tables.
type Tables struct {
	now func() time.Time

	mu         sync.Mutex
	namespaces map[string]bool
	tables     map[string]*table
}

var _ model.Tables = (*Tables)(nil)

type table struct {
	schema model.Schema
	// splits start the regions after the first. They only show in Regions.
	splits map[string]bool
	rows   map[string][]model.Cell
}

// New returns an empty set of tables. Its clock, now, must not run backward; nil is time.Now.
func New(now func() time.Time) *Tables {
	if now == nil {
		now = time.Now
	}
	return &Tables{now: now, namespaces: map[string]bool{model.DefaultNamespace: true}, tables: map[string]*table{}}
}

// Namespaces implements model.Tables.
func (m *Tables) Namespaces(context.Context) ([]string, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Sorted(maps.Keys(m.namespaces)), nil
}

// CreateNamespace implements model.Tables.
func (m *Tables) CreateNamespace(_ context.Context, name string) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if err := model.CheckNamespace(name); err != nil {
		return err
	} else if m.namespaces[name] {
		return fmt.Errorf("%w: namespace %s", model.ErrExists, name)
	}
	m.namespaces[name] = true
	return nil
}

// DropNamespace implements model.Tables.
func (m *Tables) DropNamespace(_ context.Context, name string) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if name == model.DefaultNamespace {
		return model.Invalidf("namespace %s cannot be dropped", name)
	} else if !m.namespaces[name] {
		return fmt.Errorf("%w: namespace %s", model.ErrNotFound, name)
	}
	for table := range m.tables {
		if namespace, _ := model.SplitName(table); namespace == name {
			return model.Invalidf("namespace %s has tables; drop them first", name)
		}
	}
	delete(m.namespaces, name)
	return nil
}

// List implements model.Tables.
func (m *Tables) List(context.Context) (all []model.Schema, _ error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, name := range slices.Sorted(maps.Keys(m.tables)) {
		all = append(all, m.tables[name].schema.Clone())
	}
	return all, nil
}

// with calls use with the lock held.
func (m *Tables) with(name string, use func(*table) error) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	name, err := model.TableName(name)
	if err != nil {
		return err
	} else if m.tables[name] == nil {
		return fmt.Errorf("%w: table %s", model.ErrNotFound, name)
	}
	return use(m.tables[name])
}

func (m *Tables) withEnabled(name string, use func(*table) error) error {
	return m.with(name, func(t *table) error {
		if t.schema.Disabled {
			return fmt.Errorf("%w: %s", model.ErrDisabled, name)
		}
		return use(t)
	})
}

// Describe implements model.Tables.
func (m *Tables) Describe(_ context.Context, name string) (schema model.Schema, err error) {
	err = m.with(name, func(t *table) error {
		schema = t.schema.Clone()
		return nil
	})
	return schema, err
}

// Create implements model.Tables.
func (m *Tables) Create(_ context.Context, schema model.Schema, splits [][]byte) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	schema, err := schema.Checked()
	if err != nil {
		return err
	}
	t := &table{schema: schema, splits: map[string]bool{}, rows: map[string][]model.Cell{}}
	for _, key := range splits {
		if err := model.CheckKey(key); err != nil {
			return err
		}
		t.splits[string(key)] = true
	}
	if namespace, _ := model.SplitName(schema.Name); !m.namespaces[namespace] {
		return fmt.Errorf("%w: namespace %s", model.ErrNotFound, namespace)
	} else if m.tables[schema.Name] != nil {
		return fmt.Errorf("%w: table %s", model.ErrExists, schema.Name)
	}
	m.tables[schema.Name] = t
	return nil
}

// Alter implements model.Tables.
func (m *Tables) Alter(_ context.Context, name string, change func(*model.Schema) error) error {
	return m.with(name, func(t *table) error {
		schema := t.schema.Clone()
		if err := change(&schema); err != nil {
			return err
		}
		schema, err := schema.Checked()
		if err != nil {
			return err
		} else if schema.Name != t.schema.Name {
			return model.Invalidf("a table cannot be renamed")
		}
		now := m.now().UnixMilli()
		for key, cells := range t.rows {
			// What is gone under either schema stays gone.
			t.rows[key] = live(schema, live(t.schema, cells, now), now)
		}
		t.schema = schema
		return nil
	})
}

// Drop implements model.Tables.
func (m *Tables) Drop(_ context.Context, name string) error {
	return m.with(name, func(t *table) error {
		if !t.schema.Disabled {
			return fmt.Errorf("%w: disable %s first", model.ErrEnabled, name)
		}
		delete(m.tables, t.schema.Name)
		return nil
	})
}

// Truncate implements model.Tables.
func (m *Tables) Truncate(_ context.Context, name string, keepSplits bool) error {
	return m.with(name, func(t *table) error {
		t.schema.Disabled = false
		if clear(t.rows); !keepSplits {
			clear(t.splits)
		}
		return nil
	})
}

// Regions implements model.Tables. They have no nodes.
func (m *Tables) Regions(_ context.Context, name string) (regions []model.Region, err error) {
	err = m.with(name, func(t *table) error {
		regions = t.regions()
		return nil
	})
	return regions, err
}

func (t *table) regions() []model.Region {
	regions := []model.Region{{Shard: 1}}
	for i, key := range slices.Sorted(maps.Keys(t.splits)) {
		regions[i].End = []byte(key)
		regions = append(regions, model.Region{Start: []byte(key), Shard: uint64(i + 2)})
	}
	return regions
}

// Split implements model.Tables.
func (m *Tables) Split(_ context.Context, name string, row []byte) error {
	return m.withEnabled(name, func(t *table) error {
		if row != nil {
			if err := model.CheckKey(row); err != nil {
				return err
			}
			t.splits[string(row)] = true
			return nil
		}
		for _, r := range t.regions() {
			keys := slices.DeleteFunc(slices.Sorted(maps.Keys(t.rows)), func(key string) bool {
				return key < string(r.Start) || len(r.End) > 0 && key >= string(r.End)
			})
			if len(keys) > 1 {
				t.splits[keys[len(keys)/2]] = true
			}
		}
		return nil
	})
}

// Compact implements model.Tables.
func (m *Tables) Compact(_ context.Context, name string) error {
	return m.with(name, func(t *table) error {
		for key, cells := range t.rows {
			t.store(key, live(t.schema, cells, m.now().UnixMilli()))
		}
		return nil
	})
}
