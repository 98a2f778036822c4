package ast

// An Expr is a value expression.
type Expr interface {
	// At returns where an error about the expression points: at its operator, if it has one.
	At() int
}

// A LiteralKind says how a Literal was written.
type LiteralKind uint8

// The kinds of literal.
const (
	Null LiteralKind = iota
	Bool             // "true" or "false"
	Number
	String
)

// A Literal is a constant. A Number's Text includes its sign.
type Literal struct {
	Pos
	Kind LiteralKind
	Text string
}

// An Interval is a literal with a single field, such as INTERVAL '3' DAY.
type Interval struct {
	Pos
	Text, Unit string
}

// A Param is $Number.
type Param struct {
	Pos
	Number int
}

// A ColumnRef names a column. Table.Name is "" if it is not qualified.
type ColumnRef struct {
	Pos
	Table Name
	Name  string
}

// A Star is * or table.*.
type Star struct {
	Pos
	Table Name
}

// Default is the keyword DEFAULT in place of a value.
type Default struct{ Pos }

// An Operator is infix, or prefix if Left is nil. LIKE and ILIKE are the operators ~~ and ~~*.
type Operator struct {
	Pos
	Name        string
	Left, Right Expr
}

// And is a chain of ANDs.
type And struct {
	Pos
	Args []Expr
}

// Or is a chain of ORs.
type Or struct {
	Pos
	Args []Expr
}

// Not is NOT, also the one in NOT IN, IS NOT NULL and their like.
type Not struct {
	Pos
	Arg Expr
}

// A Test is what follows IS.
type Test string

// The tests.
const (
	IsNull    Test = "NULL"
	IsTrue    Test = "TRUE"
	IsFalse   Test = "FALSE"
	IsUnknown Test = "UNKNOWN"
)

// Is is Arg IS Test.
type Is struct {
	Pos
	Arg  Expr
	Test Test
}

// Distinct is Left IS DISTINCT FROM Right.
type Distinct struct {
	Pos
	Left, Right Expr
}

// In is Arg IN (List).
type In struct {
	Pos
	Arg  Expr
	List []Expr
}

// Between is Arg BETWEEN Low AND High.
type Between struct {
	Pos
	Arg, Low, High Expr
	Symmetric      bool
}

// Case is CASE. Arg and Else may be nil.
type Case struct {
	Pos
	Arg   Expr
	Whens []When
	Else  Expr
}

// A When is one arm of a Case.
type When struct {
	Pos
	Condition, Result Expr
}

// A Conditional is COALESCE, NULLIF, GREATEST or LEAST, which only look like functions.
type Conditional struct {
	Pos
	Name string // in lower case
	Args []Expr
}

// A Call is a function or aggregate call. EXTRACT, TRIM, AT TIME ZONE and their like arrive as calls.
type Call struct {
	Pos
	Name     Name
	Args     []Expr
	Star     bool
	Distinct bool
	Filter   Expr
}

// A Keyword is a function that is written without parentheses, such as CURRENT_DATE.
type Keyword struct {
	Pos
	Name      string // in lower case
	Precision int    // or -1
}

// A Cast is CAST, :: or a typed literal.
type Cast struct {
	Pos
	Arg  Expr
	Type *TypeName
}

// A TypeName is a type under its name in pg_type, with its modifiers.
type TypeName struct {
	Name
	Modifiers []int
}

// Collate is Arg COLLATE a collation that sorts by bytes.
type Collate struct {
	Pos
	Arg Expr
}

// Start returns the position of an expression's first token, parentheses apart.
func Start(e Expr) int {
	var first Expr
	switch e := e.(type) {
	case *Operator:
		first = e.Left
	case *And:
		first = e.Args[0]
	case *Or:
		first = e.Args[0]
	case *Not:
		first = e.Arg
	case *Is:
		first = e.Arg
	case *Distinct:
		first = e.Left
	case *In:
		first = e.Arg
	case *Between:
		first = e.Arg
	case *Cast:
		first = e.Arg
	case *Collate:
		first = e.Arg
	}
	if first == nil {
		return e.At()
	}
	return min(e.At(), Start(first))
}
