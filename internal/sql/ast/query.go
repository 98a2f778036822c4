package ast

// A Query is a SELECT or VALUES, with the clauses that apply to its result.
type Query struct {
	statement
	Body          Body
	OrderBy       []Order
	Limit, Offset Expr
}

// A Body is a *Select or a *Values.
type Body interface{ isBody() }

// Select is SELECT, up to HAVING.
type Select struct {
	Distinct bool
	Targets  []Target
	From     From // or nil
	Where    Expr
	GroupBy  []Expr
	Grouped  bool // there is a GROUP BY, even if only of ()
	Having   Expr
}

// Values is a VALUES list.
type Values struct{ Rows [][]Expr }

func (*Select) isBody() {}
func (*Values) isBody() {}

// A Target is one entry of a select list.
type Target struct {
	Expr  Expr
	Alias string
}

// An Order is one term of ORDER BY.
type Order struct {
	Expr       Expr
	Descending bool
	NullsFirst bool
}

// A From is something to read rows from.
type From interface{ isFrom() }

// An Alias renames a From and its leading columns. The zero Alias renames nothing.
type Alias struct {
	Name    string
	Columns []string
}

// A TableRef reads a table.
type TableRef struct {
	Name  Name
	Alias Alias
}

// A Derived reads a subquery.
type Derived struct {
	Query *Query
	Alias Alias
}

// A TableFunc reads the rows of a function.
type TableFunc struct {
	Call  *Call
	Alias Alias
}

func (*TableRef) isFrom()  {}
func (*Derived) isFrom()   {}
func (*TableFunc) isFrom() {}
