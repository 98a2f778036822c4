package optimize

import "github.com/millrace-db/millrace/internal/plan"

// dropIdleSort removes a Sort whose order an Aggregate discards. No aggregate depends on the order of its rows.
func dropIdleSort(node plan.Node) plan.Node {
	aggregate, ok := node.(*plan.Aggregate)
	if !ok {
		return node
	}
	for input := &aggregate.Input; ; {
		switch n := (*input).(type) {
		case *plan.Sort:
			*input = n.Input
		case *plan.Project:
			input = &n.Input
		case *plan.Filter:
			input = &n.Input
		default:
			return node
		}
	}
}

// lowerLimit moves a Limit below projections, where it may meet a Sort and run as a top-N.
func lowerLimit(node plan.Node) plan.Node {
	limit, ok := node.(*plan.Limit)
	if !ok {
		return node
	}
	project, ok := limit.Input.(*plan.Project)
	if !ok {
		return node
	}
	limit.Input = project.Input
	project.Input = lowerLimit(limit)
	return project
}
