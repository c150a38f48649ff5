package ddl

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/p2pmr/p2pmr/api/query/catalog"
	"github.com/p2pmr/p2pmr/api/query/expr"
	"github.com/p2pmr/p2pmr/api/query/hive/bind"
	"github.com/p2pmr/p2pmr/api/query/hive/syntax"
	"github.com/p2pmr/p2pmr/api/query/source"
	"github.com/p2pmr/p2pmr/api/query/storage"
	"github.com/p2pmr/p2pmr/api/query/types"
)

// Part is a partition with its values. Where Partition is nil, it is all of a table that has no keys.
type Part struct {
	*catalog.Partition
	Values []types.Value
}

// Label is the partition's name, or "".
func (p Part) Label() string {
	if p.Partition == nil {
		return ""
	}
	return p.Name
}

// Term is one entry of PARTITION (...).
type Term struct {
	Key int
	// Op is a comparison, or "" for a key that was given no value.
	Op    string
	Value types.Value
	// altered means that the cast to the key's type has cut the value that was written.
	altered bool
}

// Terms evaluates a PARTITION clause.
func (tx *Txn) Terms(t *catalog.Table, spec []syntax.PartitionValue) (terms []Term, keys []types.Field, err error) {
	if keys, err = Fields(t.PartitionKeys); err != nil {
		return nil, nil, err
	}
	for _, entry := range spec {
		term := Term{Key: slices.Index(Names(t.PartitionKeys), entry.Name)}
		if term.Key < 0 {
			return nil, nil, entry.Errorf("%s is not a partition key of %s%s", entry.Name, t.Name, source.Suggest(entry.Name, Names(t.PartitionKeys)))
		}
		if entry.Value != nil {
			term.Op = cmp.Or(entry.Op, "=")
			to := keys[term.Key].Type
			if term.Op == "like" {
				to = types.Of(types.String)
			}
			if term.Value, term.altered, err = tx.keyValue(entry.Value, to); err != nil {
				return nil, nil, entry.Value.Wrap(err)
			}
		}
		terms = append(terms, term)
	}
	return terms, keys, nil
}

func (tx *Txn) keyValue(written *syntax.Expr, to *types.Type) (_ types.Value, altered bool, _ error) {
	e, err := bind.Expr(tx.Env, written, nil)
	if err != nil {
		return nil, false, err
	}
	given, err := expr.Constant(e, tx.Env.Constants)
	if err != nil || given == nil || given == "" || given == storage.DefaultPartition {
		return nil, false, err
	}
	if e = expr.Lit(given, e.Type); written.Kind == syntax.Number && to.Kind.Text() { // as it was written, so that 01 stays 01
		e = expr.Lit(written.Text, types.Of(types.String))
	}
	cast, err := expr.CastTo(e, to)
	if err != nil {
		return nil, false, err
	}
	value, err := expr.Constant(cast, tx.Env.Constants)
	if value == nil {
		return nil, false, cmp.Or(err, fmt.Errorf("this is no value of the partition key's type, %s", to))
	}
	altered, _ = tx.holds(expr.NotEqual, e, cast) // types that do not compare have no common value to lose
	return value, altered && to.Kind != types.Float, nil
}

// holds compares two constants.
func (tx *Txn) holds(op string, a, b *expr.Expr) (bool, error) {
	e, err := expr.Bind(op, a, b)
	if err != nil {
		return false, err
	}
	result, err := expr.Constant(e, tx.Env.Constants)
	return result == true, err
}

func (tx *Txn) passes(term Term, value types.Value, t *types.Type) (bool, error) {
	switch equal := types.Compare(value, term.Value) == 0; term.Op {
	case "":
		return true, nil
	case "=":
		return equal, nil
	case "<>":
		return !equal, nil
	}
	other := t
	if term.Op == "like" {
		other = types.Of(types.String)
	}
	return tx.holds(term.Op, expr.Lit(value, t), expr.Lit(term.Value, other))
}

func (tx *Txn) passesAll(terms []Term, keys []types.Field, values []types.Value) (bool, error) {
	for _, term := range terms {
		if ok, err := tx.passes(term, values[term.Key], keys[term.Key].Type); !ok {
			return false, err
		}
	}
	return true, nil
}

// Matching returns the parts of a table that a PARTITION clause, which may be empty, selects.
func (tx *Txn) Matching(t *catalog.Table, spec []syntax.PartitionValue) (parts []Part, _ error) {
	terms, keys, err := tx.Terms(t, spec)
	if err != nil || len(keys) == 0 {
		return []Part{{}}, err
	}
	for i, term := range terms {
		if term.altered {
			return nil, spec[i].Value.Errorf("this does not fit the type of the key %s, %s, and would select other partitions; give a value that does", spec[i].Name, keys[term.Key].Type)
		}
	}
	all, err := tx.Partitions(t)
	for _, p := range all {
		values, err := storage.ParsePartitionFolder(keys, p.Name)
		if err != nil {
			return nil, err
		}
		if ok, err := tx.passesAll(terms, keys, values); err != nil {
			return nil, err
		} else if ok {
			parts = append(parts, Part{p, values})
		}
	}
	return parts, err
}

// Existing is Matching, but a clause with values must select something.
func (tx *Txn) Existing(t *catalog.Table, spec []syntax.PartitionValue) ([]Part, error) {
	parts, err := tx.Matching(t, spec)
	if err == nil && len(parts) == 0 && len(spec) > 0 && spec[0].Value != nil {
		err = spec[0].Errorf("%s has no such partition; SHOW PARTITIONS lists them", t.Name)
	}
	return parts, err
}

// NameOf returns the name of the partition that a clause with every key spells out. For a table without keys it is "".
func (tx *Txn) NameOf(t *catalog.Table, spec []syntax.PartitionValue) (string, error) {
	terms, keys, err := tx.Terms(t, spec)
	if err != nil || len(keys) == 0 {
		return "", err
	}
	values := make([]types.Value, len(keys))
	for k := range keys {
		i := slices.IndexFunc(terms, func(term Term) bool { return term.Key == k && term.Op == "=" })
		if i < 0 || len(terms) != len(keys) {
			return "", fmt.Errorf("%s has partitions; give PARTITION (...) with one value for each of %s", t.Name, strings.Join(Names(t.PartitionKeys), ", "))
		}
		values[k] = terms[i].Value
	}
	return storage.PartitionFolder(keys, values), nil
}

// FindPartition returns the partition that a clause spells out. It fails if there is none.
func (tx *Txn) FindPartition(t *catalog.Table, spec []syntax.PartitionValue) (*catalog.Partition, error) {
	name, err := tx.NameOf(t, spec)
	if err != nil {
		return nil, err
	}
	p, err := tx.Partition(t, name)
	if p == nil && err == nil {
		err = spec[0].Errorf("%s has no partition %s", t.Name, name)
	}
	return p, err
}
