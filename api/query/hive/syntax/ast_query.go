package syntax

// Query is a statement that gives rows, or a part of one.
type Query struct {
	At
	With []*CommonTable
	// One of Select, Set, Inner (a query in parentheses) and Values is there.
	Select *Select
	Set    *SetOp
	Inner  *Query
	Values *Values

	OrderBy, SortBy []Order
	// DistributeBy and SortBy both have the keys of CLUSTER BY.
	DistributeBy []*Expr
	Limit        *Limit
}

// Limit is a LIMIT clause.
type Limit struct{ Offset, Count int64 }

// CommonTable is one query of a WITH clause.
type CommonTable struct {
	Name    Name
	Columns []Name
	Query   *Query
}

// SetOp joins two or more queries by "union", "intersect" or "except".
type SetOp struct {
	Op      string
	All     bool
	Queries []*Query
}

// Values is rows that are written out. Names are those that the first row gives its columns, or empty.
type Values struct {
	At
	Rows  [][]*Expr
	Names []string
}

// Select is one SELECT, without its order and limit.
type Select struct {
	At
	Distinct bool
	// Broadcast has the tables that a MAPJOIN hint names.
	Broadcast []string
	// Items are the arguments of Transform, if that is there.
	Items     []Item
	Transform *Transform
	// From is nil if there is none, and in a branch of an Insert that has its own From.
	From From
	// Laterals are those of one branch of such an Insert. Their Left is nil.
	Laterals        []*Lateral
	Where           *Expr
	GroupBy         []*Expr
	Rollup, Cube    bool
	Sets            [][]*Expr
	Having, Qualify *Expr
	Windows         map[string]*Window
}

// Item is an entry of a select list. Only a table function takes several aliases.
type Item struct {
	Expr    *Expr
	Aliases []Name
}

// Transform passes rows through a command. A column without a type is a string.
type Transform struct {
	At
	Command string
	In, Out *RowFormat
	Columns []Column
}

// From is a *Table, *Derived, *Join, *UniqueJoin or *Lateral.
type From interface{ from() }

// Table is a table, view or common table that is read.
type Table struct {
	Name       TableName
	Alias      string
	Properties map[string]string
	Sample     *Sample
}

// Sample is a TABLESAMPLE clause. Unit is "bucket", "percent", "rows" or "bytes".
type Sample struct {
	At
	Unit string
	// Amount is how many percent, rows or bytes.
	Amount     float64
	Bucket, Of int
	On         []*Expr
}

// Derived is a query that is read as a table.
type Derived struct {
	At
	Query   *Query
	Alias   string
	Columns []Name
}

// Join pairs two inputs. Kind is "inner", "left", "right", "full", "semi" or "anti".
type Join struct {
	At
	Kind        string
	Left, Right From
	On          *Expr
	Using       []Name
}

// UniqueJoin joins tables by keys of their own.
type UniqueJoin struct {
	At
	Sides []UniqueSide
}

// UniqueSide is one table of a UniqueJoin. With Preserve, its rows are kept though other tables lack their keys.
type UniqueSide struct {
	Table    *Table
	Keys     []*Expr
	Preserve bool
}

func (*UniqueJoin) from() {}

// Lateral joins each row of Left to those that a table function makes of it. If Left is nil it has one empty row.
type Lateral struct {
	At
	Left    From
	Outer   bool
	Call    *Expr
	Alias   string
	Columns []Name
}

func (*Table) from()   {}
func (*Derived) from() {}
func (*Join) from()    {}
func (*Lateral) from() {}

// Insert is a statement that stores the rows of queries.
type Insert struct {
	At
	With []*CommonTable
	// From, if the statement starts with it, is what all branches read.
	From     From
	Branches []*Branch
}

// Branch is one INSERT. It has a Table or a Directory.
type Branch struct {
	At
	Overwrite bool
	Table     *TableName
	Partition []PartitionValue
	// IfNotExists leaves a partition that is there as it is.
	IfNotExists bool
	Columns     []Name

	Directory string
	Local     bool
	Storage   Storage

	Query *Query
}
