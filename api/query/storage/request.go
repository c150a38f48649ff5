package storage

import (
	"github.com/p2pmr/p2pmr/api/query/storage/parquet"
	"github.com/p2pmr/p2pmr/api/query/vec"
)

// BadFields is the warning that counts what Request.Bad is told.
const BadFields = "fields that did not parse and became NULL"

// Request says what to read of a table.
type Request struct {
	Table *Table
	// Fields has the field of each column of the batches.
	Fields []int
	// Sieves all pass each row that is given. They run in turn, and a column is decoded only for
	// the rows that are left when it is first needed.
	Sieves []Sieve
	// Bounds hold for all rows that are wanted, so a stretch of a file that lies outside one may be passed over.
	Bounds []Bound
	// Bad is told of fields that did not parse and became NULL, and where the first of them was.
	Bad func(count int64, where string)
}

// Sieve is a condition on rows.
type Sieve struct {
	// Columns are those of the batch that Keep reads. The others need not be set yet.
	Columns []int
	// Keep returns the rows that pass, in order. They are borrowed until its next call.
	Keep func(*vec.Batch) ([]int32, error)
	// Pure says that the values alone decide, so that Keep may be asked once about all those of a dictionary.
	Pure bool
}

// Bound says that a column of the batch is not NULL, and lies from Least to Most. Either may be nil.
type Bound = parquet.Bound
