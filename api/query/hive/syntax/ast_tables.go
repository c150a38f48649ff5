package syntax

import (
	"github.com/p2pmr/p2pmr/api/query/source"
	"github.com/p2pmr/p2pmr/api/query/types"
)

// Statement is a pointer to Query, Insert, or one of the other types of this package that say they are statements.
type Statement interface{ Place() source.Pos }

// Column defines a column. Constraints that are written beside it are among those of its statement.
type Column struct {
	At
	Name    string
	Type    *types.Type
	Comment string
}

// Constraint has the Kind "primary key", "foreign key", "unique", "not null", "default" or "check".
type Constraint struct {
	At
	Name, Kind string
	Columns    []Name
	// Text is the expression of a default or check, as it was written.
	Text string
	// Parent and ParentColumns are what a foreign key refers to.
	Parent        TableName
	ParentColumns []Name
	// Disabled is DISABLE or NOT ENFORCED.
	Disabled bool
}

// PartitionValue is one entry of PARTITION (...). Value is nil for a dynamic key. Op is "=", or in DROP PARTITION any comparison or "like".
type PartitionValue struct {
	At
	Name, Op string
	Value    *Expr
}

// RowFormat is a ROW FORMAT clause. Serde is a class as written, or empty for DELIMITED.
type RowFormat struct {
	At
	Serde string
	// Properties are the serde's. DELIMITED gives field.delim, serialization.format, escape.delim,
	// collection.delim, mapkey.delim, line.delim and serialization.null.format.
	Properties map[string]string
}

// Storage is the ROW FORMAT and STORED clauses. Its place is that of STORED.
type Storage struct {
	At
	Row *RowFormat
	// As is a word such as "parquet".
	As string
	// InputFormat, OutputFormat and Serde are the classes of STORED AS INPUTFORMAT.
	InputFormat, OutputFormat, Serde string
	// Handler is the class or word of STORED BY.
	Handler           string
	HandlerProperties map[string]string
}

// Buckets is a CLUSTERED BY clause. The expressions of SortBy are of the kind Ident.
type Buckets struct {
	At
	By     []Name
	SortBy []Order
	Count  int
}

// CreateTable is a statement.
type CreateTable struct {
	At
	Name                             TableName
	Temporary, External, IfNotExists bool
	Like                             *TableName
	Columns                          []Column
	Constraints                      []Constraint
	Comment                          string
	// Partitions have no types if they name columns of Query.
	Partitions []Column
	Buckets    *Buckets
	SkewedBy   []Name
	Storage    Storage
	Location   string
	Properties map[string]string
	Query      *Query
}

// CreateView is a statement. ALTER VIEW ... AS is one with Alter.
type CreateView struct {
	At
	Name                          TableName
	OrReplace, IfNotExists, Alter bool
	// Columns have no types.
	Columns       []Column
	Comment       string
	PartitionedOn []Name
	Properties    map[string]string
	Query         *Query
	// Text is Query as it was written.
	Text string
}

// DropTable is a statement, which also drops views.
type DropTable struct {
	At
	Name                  TableName
	View, IfExists, Purge bool
}

// Truncate is a statement.
type Truncate struct {
	At
	Table     TableName
	Partition []PartitionValue
	Force     bool
}

// Load is a statement.
type Load struct {
	At
	Local, Overwrite bool
	Path             string
	Table            TableName
	Partition        []PartitionValue
}

// Analyze is a statement.
type Analyze struct {
	At
	Table     TableName
	Partition []PartitionValue
	NoScan    bool
	Columns   []Name
}

// Repair is the statement MSCK. Without Repair it only reports.
type Repair struct {
	At
	Table             TableName
	Partition         []PartitionValue
	Repair, Add, Drop bool
}

// Action is what an AlterTable does.
type Action uint8

// The actions, each with the fields that it reads.
const (
	Rename               Action = iota // Other
	RenamePartition                    // Partitions[0].Values
	AddColumns                         // Columns, Constraints
	ReplaceColumns                     // Columns, Constraints
	ChangeColumn                       // Name (the old one), Columns[0], Constraints, First, After
	DropColumn                         // Name, IfExists
	AddPartitions                      // Partitions, IfExists (for IF NOT EXISTS)
	DropPartitions                     // Partitions, IfExists, Purge
	ExchangePartition                  // Partitions[0].Values, Other (the table that gives it)
	SetProperties                      // Properties
	UnsetProperties                    // Properties (its keys), IfExists
	SetSerde                           // Storage.Row
	SetSerdeProperties                 // Properties
	UnsetSerdeProperties               // Properties (its keys)
	SetFileFormat                      // Storage
	SetLocation                        // Text
	SetOwner                           // Text
	SetBuckets                         // Buckets, which is nil for NOT CLUSTERED
	SetBucketCount                     // Buckets.Count
	NotSorted                          //
	SetSkew                            // SkewedBy, which is nil for NOT SKEWED
	NotDirectories                     // NOT STORED AS DIRECTORIES
	SetPartitionType                   // Columns[0]
	AddConstraint                      // Constraints[0]
	DropConstraint                     // Name
	SetStatistics                      // Properties, and Name if they are a column's
	Touch                              //
	UpdateColumns                      //
	Concatenate                        //
)

// AlterTable is a statement, which also alters views.
type AlterTable struct {
	At
	Table TableName
	View  bool
	// Partition, if not nil, is the one that is altered.
	Partition []PartitionValue
	Action    Action

	Other                  TableName
	Name, After            Name
	Text                   string
	Columns                []Column
	Constraints            []Constraint
	Partitions             []Partition
	Properties             map[string]string
	Storage                Storage
	Buckets                *Buckets
	SkewedBy               []Name
	First, IfExists, Purge bool
}

// Partition is one that an AlterTable names.
type Partition struct {
	At
	Values   []PartitionValue
	Location string
}
