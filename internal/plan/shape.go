package plan

import "github.com/millrace-db/millrace/internal/expr"

// Columns implements Node.
func (n *Scan) Columns() []expr.Column {
	columns := make([]expr.Column, len(n.Read))
	for i, c := range n.Read {
		columns[i] = c.Column
	}
	return columns
}

// Inputs implements Node.
func (n *Scan) Inputs() []*Node { return nil }

// Exprs implements Node.
func (n *Scan) Exprs() []**expr.Expr { return each(nil, n.Filters) }

// Columns implements Node.
func (n *Values) Columns() []expr.Column { return n.Cols }

// Inputs implements Node.
func (n *Values) Inputs() []*Node { return nil }

// Exprs implements Node.
func (n *Values) Exprs() []**expr.Expr {
	var all []**expr.Expr
	for _, row := range n.Rows {
		all = each(all, row)
	}
	return all
}

// Columns implements Node.
func (n *Series) Columns() []expr.Column { return []expr.Column{n.Column} }

// Inputs implements Node.
func (n *Series) Inputs() []*Node { return nil }

// Exprs implements Node.
func (n *Series) Exprs() []**expr.Expr { return present(nil, &n.Start, &n.Stop, &n.Step) }

// Columns implements Node.
func (n *Filter) Columns() []expr.Column { return n.Input.Columns() }

// Inputs implements Node.
func (n *Filter) Inputs() []*Node { return []*Node{&n.Input} }

// Exprs implements Node.
func (n *Filter) Exprs() []**expr.Expr { return present(nil, &n.Condition) }

// Columns implements Node.
func (n *Project) Columns() []expr.Column { return outputColumns(n.Outputs) }

// Inputs implements Node.
func (n *Project) Inputs() []*Node { return []*Node{&n.Input} }

// Exprs implements Node.
func (n *Project) Exprs() []**expr.Expr { return outputExprs(n.Outputs) }

// Columns implements Node.
func (n *Aggregate) Columns() []expr.Column {
	columns := outputColumns(n.Groups)
	for _, call := range n.Calls {
		columns = append(columns, call.Columns()...)
	}
	return columns
}

// Inputs implements Node.
func (n *Aggregate) Inputs() []*Node { return []*Node{&n.Input} }

// Exprs implements Node.
func (n *Aggregate) Exprs() []**expr.Expr {
	all := outputExprs(n.Groups)
	for i := range n.Calls {
		all = n.Calls[i].exprs(all)
	}
	return all
}

// Columns implements Node.
func (n *Sort) Columns() []expr.Column { return n.Input.Columns() }

// Inputs implements Node.
func (n *Sort) Inputs() []*Node { return []*Node{&n.Input} }

// Exprs implements Node.
func (n *Sort) Exprs() []**expr.Expr { return nil }

// Columns implements Node.
func (n *Limit) Columns() []expr.Column { return n.Input.Columns() }

// Inputs implements Node.
func (n *Limit) Inputs() []*Node { return []*Node{&n.Input} }

// Exprs implements Node.
func (n *Limit) Exprs() []**expr.Expr { return present(nil, &n.Count, &n.Offset) }

func each(all []**expr.Expr, list []*expr.Expr) []**expr.Expr {
	for i := range list {
		all = append(all, &list[i])
	}
	return all
}

func present(all []**expr.Expr, optional ...**expr.Expr) []**expr.Expr {
	for _, e := range optional {
		if *e != nil {
			all = append(all, e)
		}
	}
	return all
}
