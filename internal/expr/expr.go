// Package expr holds typed expressions and evaluates them a batch at a time.
//
// An Expr never changes once built, so plans share them freely. The binder has already made every
// conversion explicit; only the integer kinds mix, and text with varchar, since they are held alike.
package expr

import (
	"slices"

	"github.com/millrace-db/millrace/internal/function"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

// A ColumnID names a column within one statement.
type ColumnID int32

// A Column is a value that a plan node produces.
type Column struct {
	ID   ColumnID
	Name string // for EXPLAIN and errors
	Type types.Type
}

// An Op says what an Expr computes from its Args.
type Op uint8

// The operations. All else, arithmetic and casts included, is a Call.
const (
	Ref      Op = iota // the value of Column
	Const              // Value
	Param              // the statement's parameter number Index, from 0
	Call               // Func(Args...)
	Relabel            // Args[0], unchanged, as a type that holds it alike
	Eq                 // the six comparisons of Args[0] with Args[1]
	Ne                 //
	Lt                 //
	Le                 //
	Gt                 //
	Ge                 //
	Distinct           // Args[0] IS DISTINCT FROM Args[1]
	And                // of two or more Args
	Or                 // of two or more Args
	Not                //
	IsNull             //
	In                 // Args[0] IN (Args[1:]...)
	Case               // Args are when, then, when, then, ..., else; a branch sees only its own rows
	Coalesce           // the first of Args that is not NULL; later ones see only the rows that are left
	Let                // Args[1], in which a stand-in reads Args[0]: see NewLet
)

// An Expr is a node of an expression tree.
type Expr struct {
	Op     Op
	Type   types.Type
	Args   []*Expr
	Column Column
	Value  *vector.Vector // one Flat row
	Index  int
	Func   *function.Func
}

// Ref returns the expression that reads c.
func (c Column) Ref() *Expr { return &Expr{Op: Ref, Type: c.Type, Column: c} }

// NewConst returns the one row of value, which must not change afterwards.
func NewConst(value *vector.Vector) *Expr { return &Expr{Op: Const, Type: value.Type, Value: value} }

// NewNull returns a NULL of type t.
func NewNull(t types.Type) *Expr { return NewConst(vector.Null(t)) }

// NewInt returns a constant of a kind in the int class.
func NewInt(k types.Kind, x int64) *Expr { return NewConst(vector.Of(k.Type(), x)) }

// NewBool returns true or false.
func NewBool(b bool) *Expr {
	if b {
		return NewInt(types.Bool, 1)
	}
	return NewInt(types.Bool, 0)
}

// NewCall returns f(args...), of type result.
func NewCall(f *function.Func, result types.Type, args ...*Expr) *Expr {
	return &Expr{Op: Call, Type: result, Func: f, Args: args}
}

// NewPredicate returns an operation whose result is a boolean.
func NewPredicate(op Op, args ...*Expr) *Expr {
	return &Expr{Op: op, Type: types.Bool.Type(), Args: args}
}

// NewIf returns a CASE of one arm.
func NewIf(condition, then, otherwise *Expr) *Expr {
	return &Expr{Op: Case, Type: then.Type, Args: []*Expr{condition, then, otherwise}}
}

// OnlyIf returns e where the condition is true, and NULL for the other rows, which cannot make e fail.
func (e *Expr) OnlyIf(condition *Expr) *Expr { return NewIf(condition, e, NewNull(e.Type)) }

// OrElse returns e, or the fallback where e is NULL.
func (e *Expr) OrElse(fallback *Expr) *Expr {
	return &Expr{Op: Coalesce, Type: e.Type, Args: []*Expr{e, fallback}}
}

// IsComparison reports whether op is one of the six comparisons.
func (op Op) IsComparison() bool { return Eq <= op && op <= Ge }

// Mirrored returns the comparison that gives the same answer with its sides swapped.
func (op Op) Mirrored() Op { return [...]Op{Eq: Eq, Ne: Ne, Lt: Gt, Le: Ge, Gt: Lt, Ge: Le}[op] }

// Negated returns the comparison that is true where op is false.
func (op Op) Negated() Op { return [...]Op{Eq: Ne, Ne: Eq, Lt: Ge, Le: Gt, Gt: Le, Ge: Lt}[op] }

// Conjuncts returns the terms that are ANDed in e, which may be nil.
func Conjuncts(e *Expr) []*Expr {
	if e == nil {
		return nil
	}
	if e.Op != And {
		return []*Expr{e}
	}
	var terms []*Expr
	for _, arg := range e.Args {
		terms = append(terms, Conjuncts(arg)...)
	}
	return terms
}

// AllOf ANDs the terms. It returns nil for none.
func AllOf(terms []*Expr) *Expr {
	switch len(terms) {
	case 0:
		return nil
	case 1:
		return terms[0]
	}
	return NewPredicate(And, terms...)
}

// Position returns the index of the column with the given id, or -1.
func Position(columns []Column, id ColumnID) int {
	return slices.IndexFunc(columns, func(c Column) bool { return c.ID == id })
}

// Types returns the columns' types.
func Types(columns []Column) []types.Type {
	ts := make([]types.Type, len(columns))
	for i, c := range columns {
		ts[i] = c.Type
	}
	return ts
}

// Refs returns the expressions that read the columns.
func Refs(columns []Column) []*Expr {
	list := make([]*Expr, len(columns))
	for i, c := range columns {
		list[i] = c.Ref()
	}
	return list
}
