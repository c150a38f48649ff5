package catalog

import (
	"crypto/rand"
	"reflect"
	"slices"
	"strings"
)

// Kind says who owns a table's files.
type Kind string

// The kinds.
const (
	Managed  Kind = "managed"
	External Kind = "external"
	View     Kind = "view"
)

// Column is one of a table. Its type is spelled as in HiveQL.
type Column struct {
	Name    string `json:"name"`
	Type    string `json:"type"`
	Comment string `json:"comment,omitempty"`
}

// Storage is a format, by the names of Hive's classes.
type Storage struct {
	Serde      string            `json:"serde"`
	Input      string            `json:"input"`
	Output     string            `json:"output"`
	Properties map[string]string `json:"properties,omitempty"`
}

// Buckets says how rows are shared among files.
type Buckets struct {
	Count  int       `json:"count"`
	By     []string  `json:"by"`
	SortBy []SortKey `json:"sortBy,omitempty"`
}

// SortKey is a column by which a bucket is in order.
type SortKey struct {
	Column     string `json:"column"`
	Descending bool   `json:"descending,omitempty"`
}

// Constraint has the Kind "primary key", "foreign key", "unique", "not null", "default" or "check".
type Constraint struct {
	Name    string   `json:"name,omitempty"`
	Kind    string   `json:"kind"`
	Columns []string `json:"columns,omitempty"`
	// Text is the expression of a default or check, or what a foreign key refers to.
	Text     string `json:"text,omitempty"`
	Disabled bool   `json:"disabled,omitempty"`
}

// Layout is where and how rows are kept.
type Layout struct {
	Location string  `json:"location,omitempty"`
	Storage  Storage `json:"storage,omitzero"`
	Buckets  Buckets `json:"buckets,omitzero"`
}

// Table is a table or view.
type Table struct {
	header
	// ID stays when the table is renamed, and is never used again.
	ID       string `json:"id"`
	Database string `json:"database"`
	Name     string `json:"name"`
	Kind     Kind   `json:"kind"`
	Owner    string `json:"owner,omitempty"`
	// Created is in seconds since 1970.
	Created       int64        `json:"created"`
	Comment       string       `json:"comment,omitempty"`
	Columns       []Column     `json:"columns"`
	PartitionKeys []Column     `json:"partitionKeys,omitempty"`
	Constraints   []Constraint `json:"constraints,omitempty"`
	Layout
	// Earlier has the layouts that the table has had, since its partitions keep the one that they were made under.
	Earlier []Layout `json:"earlier,omitempty"`
	// Scattered means that some partition may have a location of its own.
	Scattered  bool              `json:"scattered,omitempty"`
	Properties map[string]string `json:"properties,omitempty"`
	Seal       Seal              `json:"seal,omitzero"`
	// Query is the text of a view, and QueryDatabase the database that was in use when it was made.
	Query         string `json:"query,omitempty"`
	QueryDatabase string `json:"queryDatabase,omitempty"`
	// QueryColumns are the names that the query gave the view's columns then.
	QueryColumns []string `json:"queryColumns,omitempty"`
	Temporary    bool     `json:"temporary,omitempty"`
}

// NewID returns the ID of a new table.
func NewID() string { return strings.ToLower(rand.Text()) }

// FullName is the table's name after that of its database.
func (t *Table) FullName() string { return t.Database + "." + t.Name }

// AllColumns returns the columns, and then the partition keys.
func (t *Table) AllColumns() []Column { return slices.Concat(t.Columns, t.PartitionKeys) }

// SetLayout changes the layout of the table and of its future partitions.
func (t *Table) SetLayout(layout Layout) {
	if len(t.PartitionKeys) > 0 && !reflect.DeepEqual(layout, t.Layout) {
		t.Earlier = append(t.Earlier, t.Layout)
	}
	t.Layout = layout
}

// Moved records that the table's folder has moved, with the partitions in it.
func (t *Table) Moved(to string) {
	for i := range t.Earlier {
		if t.Earlier[i].Location == t.Location {
			t.Earlier[i].Location = to
		}
	}
	t.Location = to
}

func tableKey(db, name string) string { return tableKeys + db + "/" + name }

// Table returns nil if there is none of that name.
func (c *Catalog) Table(db, name string) (*Table, error) {
	if t, err := get[Table](c.Temporary, tableKey(db, name)); t != nil || err != nil {
		return t, err
	}
	return c.TableOf(db, name, false)
}

// TableOf is Table among only those that are temporary, or those that are not.
func (c *Catalog) TableOf(db, name string, temporary bool) (*Table, error) {
	return get[Table](c.store(temporary), tableKey(db, name))
}

// Tables returns those of a database, or with "" of all, in order. A temporary one comes before one that it hides.
func (c *Catalog) Tables(db string) ([]*Table, error) {
	prefix := tableKeys
	if db != "" {
		prefix = tableKey(db, "")
	}
	temporary, err := list[Table](c.Temporary, prefix, nil)
	if err != nil {
		return nil, err
	}
	stored, err := list[Table](c.Stored, prefix, nil)
	if err != nil {
		return nil, err
	}
	all := slices.Concat(temporary, stored)
	slices.SortStableFunc(all, func(a, b *Table) int { return strings.Compare(a.FullName(), b.FullName()) })
	return all, nil
}

// PutTable adds or replaces a table.
func (c *Catalog) PutTable(t *Table) error {
	if err := CheckName(t.Name); err != nil {
		return err
	}
	c.Touch(t)
	return put(c.store(t.Temporary), tableKey(t.Database, t.Name), t)
}

// RenameTable gives a table a name that is free.
func (c *Catalog) RenameTable(t *Table, db, name string) error {
	c.store(t.Temporary).Delete(tableKey(t.Database, t.Name))
	t.Database, t.Name = db, name
	return c.PutTable(t)
}

// DropTable forgets a table, and leaves the records of its partitions to Sweep.
func (c *Catalog) DropTable(t *Table) error {
	s := c.store(t.Temporary)
	s.Delete(tableKey(t.Database, t.Name))
	if t.Temporary {
		c.Stored.Delete(leaseKeys + t.ID)
	} else {
		s.Delete(editionKeys + t.ID)
	}
	if len(t.PartitionKeys) == 0 {
		return nil
	}
	return put(s, droppedKeys+t.ID, &header{})
}
