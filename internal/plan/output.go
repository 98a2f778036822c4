package plan

import "github.com/millrace-db/millrace/internal/expr"

// An Output is a column and the expression that computes it.
type Output struct {
	Column expr.Column
	Expr   *expr.Expr
}

// Passing returns outputs that repeat the columns, with their ids.
func Passing(columns []expr.Column) []Output { return Renaming(columns, columns) }

// Renaming returns outputs that give each of the sources the name at its position.
func Renaming(names, sources []expr.Column) []Output {
	outputs := make([]Output, len(names))
	for i, name := range names {
		outputs[i] = Output{name, sources[i].Ref()}
	}
	return outputs
}

// ExprsOf returns what the outputs compute.
func ExprsOf(outputs []Output) []*expr.Expr {
	list := make([]*expr.Expr, len(outputs))
	for i, output := range outputs {
		list[i] = output.Expr
	}
	return list
}

func outputColumns(outputs []Output) []expr.Column {
	columns := make([]expr.Column, len(outputs))
	for i, output := range outputs {
		columns[i] = output.Column
	}
	return columns
}

func outputExprs(outputs []Output) []**expr.Expr {
	all := make([]**expr.Expr, len(outputs))
	for i := range outputs {
		all[i] = &outputs[i].Expr
	}
	return all
}
