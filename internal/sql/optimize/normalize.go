package optimize

import (
	"github.com/millrace-db/millrace/internal/expr"
	"github.com/millrace-db/millrace/internal/plan"
)

// normalize gives a plan the form that the package's comment describes.
func normalize(root plan.Node) plan.Node {
	pin(&root)
	return downwards(func(node plan.Node) plan.Node {
		switch n := node.(type) {
		case *plan.Union, *plan.Recursive:
			for _, input := range n.Inputs() {
				pin(input)
			}
		case *plan.With:
			pin(&n.Definition)
		case *plan.Join:
			terms := expr.Conjuncts(n.Condition)
			for _, key := range n.Keys {
				terms = append(terms, equalityOf(key))
			}
			n.Condition, n.Keys, n.Unused = expr.AllOf(terms), nil, nil
			if n.Kind == plan.Right || !n.Kind.OutputsLeft() {
				flip(n)
			}
		}
		return node
	})(root)
}

// pin fixes a node's columns and their order, whatever happens below it.
func pin(node *plan.Node) *plan.Project {
	project, ok := (*node).(*plan.Project)
	if !ok {
		project = extended(*node)
		*node = project
	}
	return project
}

// mirrored holds the kind that does the same with the sides swapped, for those that have one.
var mirrored = map[plan.JoinKind]plan.JoinKind{
	plan.Inner: plan.Inner, plan.Full: plan.Full, plan.Left: plan.Right, plan.Right: plan.Left,
	plan.Semi: plan.RightSemi, plan.RightSemi: plan.Semi, plan.Anti: plan.RightAnti, plan.RightAnti: plan.Anti,
}

// flip swaps the sides of a join that has no Keys.
func flip(n *plan.Join) { n.Kind, n.Left, n.Right = mirrored[n.Kind], n.Right, n.Left }

// relaxSingleJoin turns a scalar subquery that cannot give two rows into a join that other rules can move.
func relaxSingleJoin(node plan.Node) plan.Node {
	if n, ok := node.(*plan.Join); ok && n.Kind == plan.Single {
		switch atMost, exactly := plan.OneRow(n.Right); {
		case exactly && n.Condition == nil:
			n.Kind = plan.Inner
		case atMost:
			n.Kind = plan.Left
		}
	}
	return node
}
