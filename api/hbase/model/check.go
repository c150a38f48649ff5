package model

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Limits, which are HBase's.
const (
	MaxKey  = 32767
	MaxCell = 10 << 20 // its row, family, qualifier and value together
	MaxName = 255
)

// MaxFamilies is how many families a table may have.
const MaxFamilies = 256

// DefaultNamespace always exists, and is left out of the names of its tables.
const DefaultNamespace = "default"

// Invalidf returns an error that wraps ErrInvalid.
func Invalidf(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrInvalid, fmt.Sprintf(format, args...))
}

// isName reports whether name has only letters, digits, _ and extra, and does not start with one of extra.
func isName(name, extra string) bool {
	for i, c := range name {
		plain := 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' || c == '_'
		if !plain && (i == 0 || !strings.ContainsRune(extra, c)) {
			return false
		}
	}
	return name != "" && len(name) <= MaxName
}

// CheckNamespace checks the name of a namespace.
func CheckNamespace(name string) error {
	if !isName(name, "") {
		return Invalidf("%.80q cannot name a namespace; use 1 to %d letters, digits and _", name, MaxName)
	}
	return nil
}

// SplitName returns the two parts of a table's name.
func SplitName(table string) (namespace, name string) {
	if namespace, name, found := strings.Cut(table, ":"); found {
		return namespace, name
	}
	return DefaultNamespace, table
}

// TableName checks the name of a table, and returns it as a Schema has it.
func TableName(table string) (string, error) {
	namespace, name := SplitName(table)
	if !isName(name, "-.") {
		return "", Invalidf("%.80q cannot name a table; use 1 to %d letters, digits, _, - and ., with neither - nor . first", name, MaxName)
	}
	return strings.TrimPrefix(table, DefaultNamespace+":"), CheckNamespace(namespace)
}

// Clone returns a copy that shares nothing with s.
func (s Schema) Clone() Schema {
	s.Families = slices.Clone(s.Families)
	for i := range s.Families {
		s.Families[i].Other = maps.Clone(s.Families[i].Other)
	}
	return s
}

// Checked returns a copy of a valid schema with its families in order. A Versions of 0 becomes 1, and a TTL of 0 Forever.
func (s Schema) Checked() (_ Schema, err error) {
	s = s.Clone()
	if s.Name, err = TableName(s.Name); err != nil {
		return s, err
	} else if len(s.Families) == 0 || len(s.Families) > MaxFamilies {
		return s, Invalidf("table %s must have 1 to %d column families", s.Name, MaxFamilies)
	}
	slices.SortFunc(s.Families, func(a, b Family) int { return strings.Compare(a.Name, b.Name) })
	for i := range s.Families {
		f := &s.Families[i]
		if f.Versions == 0 {
			f.Versions = 1
		}
		if f.TTL == 0 {
			f.TTL = Forever
		}
		if i > 0 && f.Name == s.Families[i-1].Name {
			return s, Invalidf("family %s is given twice", f.Name)
		} else if err := f.check(); err != nil {
			return s, err
		}
	}
	return s, nil
}

func (f *Family) check() error {
	forbidden := func(c rune) bool { return c < ' ' || c > '~' || strings.ContainsRune(`:/\`, c) }
	switch {
	case f.Name == "" || len(f.Name) > MaxName || f.Name[0] == '.' || strings.ContainsFunc(f.Name, forbidden):
		return Invalidf(`%.80q cannot name a family; use 1 to %d printable ASCII characters other than : / and \, with no . first`, f.Name, MaxName)
	case f.Versions < 1 || f.Versions > Forever:
		return Invalidf("VERSIONS of family %s must be from 1 to %d", f.Name, Forever)
	case f.TTL < 1 || f.TTL > Forever:
		return Invalidf("TTL of family %s must be from 1 to %d seconds", f.Name, Forever)
	case f.MinVersions < 0 || f.MinVersions > f.Versions:
		return Invalidf("MIN_VERSIONS of family %s must be from 0 to its VERSIONS, %d", f.Name, f.Versions)
	}
	return nil
}

// Family returns the one of that name, or an error that wraps ErrNotFound.
func (s Schema) Family(name string) (*Family, error) {
	for i := range s.Families {
		if s.Families[i].Name == name {
			return &s.Families[i], nil
		}
	}
	return nil, fmt.Errorf("%w: table %s has no family %.80q", ErrNotFound, s.Name, name)
}

// CheckKey checks the key of a row.
func CheckKey(key []byte) error {
	if len(key) == 0 {
		return Invalidf("a row's key cannot be empty")
	} else if len(key) > MaxKey {
		return Invalidf("a row's key of %d bytes is too long; keep long data in a value", len(key))
	}
	return nil
}

// CheckSize checks the size of a cell.
func CheckSize(row []byte, c Cell) error {
	if size := len(row) + len(c.Family) + len(c.Qualifier) + len(c.Value); size > MaxCell {
		return Invalidf("a cell has at most %d bytes, not %d; keep large values in files", MaxCell, size)
	} else if len(c.Qualifier) > MaxKey {
		return Invalidf("a qualifier has at most %d bytes, not %d", MaxKey, len(c.Qualifier))
	}
	return nil
}

// CheckMutation checks all that can be told of m without its row.
func (s Schema) CheckMutation(m Mutation) error {
	if err := CheckKey(m.Row); err != nil {
		return err
	}
	if m.If != nil {
		if _, err := s.Family(m.If.Family); err != nil {
			return err
		}
	}
	for _, c := range m.Changes {
		if c.Op > DeleteRow {
			return Invalidf("there is no op %d", c.Op)
		} else if c.Timestamp < 0 {
			return Invalidf("the timestamp %d is negative", c.Timestamp)
		} else if err := CheckSize(m.Row, c.Cell); err != nil {
			return err
		} else if c.Op == DeleteRow {
			continue
		} else if _, err := s.Family(c.Family); err != nil {
			return err
		}
	}
	return nil
}

// CheckQuery checks all of q but its filter.
func (s Schema) CheckQuery(q Query) error {
	if q.Versions < 0 {
		return Invalidf("the number of versions, %d, is negative", q.Versions)
	} else if t := q.Times; t != nil && (t[0] < 0 || t[1] < t[0]) {
		return Invalidf("a time range runs upward from 0 or more, not from %d to %d", t[0], t[1])
	}
	for _, c := range q.Columns {
		if _, err := s.Family(c.Family); err != nil {
			return err
		}
	}
	return nil
}
