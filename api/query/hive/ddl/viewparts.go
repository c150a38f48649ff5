package ddl

import (
	"fmt"
	"slices"
	"strings"

	"github.com/p2pmr/p2pmr/api/query/catalog"
	"github.com/p2pmr/p2pmr/api/query/hive/syntax"
)

// partitionView makes a view's last columns its keys. Its partitions are only names, which no query looks at.
func (tx *Txn) partitionView(v *catalog.Table, s *syntax.CreateView) error {
	names := texts(s.PartitionedOn)
	if s.Alter {
		names = Names(v.PartitionKeys)
	}
	first := len(v.Columns) - len(names)
	if first < 1 || !slices.Equal(Names(v.Columns[first:]), names) {
		return s.Name.Errorf("the partition keys (%s) must be the view's last columns, in order, and not all of them", strings.Join(names, ", "))
	}
	if len(v.PartitionKeys) > 0 && !slices.Equal(v.PartitionKeys, v.Columns[first:]) {
		if parts, err := tx.Partitions(v); err != nil {
			return err
		} else if len(parts) > 0 {
			return fmt.Errorf("the view %s has partitions, so its keys cannot change; drop them first", v.Name)
		}
	}
	v.Columns, v.PartitionKeys = v.Columns[:first:first], v.Columns[first:]
	return nil
}
