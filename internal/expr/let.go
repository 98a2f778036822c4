package expr

import (
	"slices"

	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

// All subjects share one id, so that two Lets written alike are Equal. An inner one hides an outer one.
const subjectID ColumnID = -1

// NewLet returns what body builds from a stand-in for value, which is computed once however often it is used.
// The stand-in must not end up inside another Let's body.
func NewLet(value *Expr, body func(subject *Expr) *Expr) *Expr {
	result := body(subject(value.Type).Ref())
	return &Expr{Op: Let, Type: result.Type, Args: []*Expr{value, result}}
}

func subject(t types.Type) Column { return Column{ID: subjectID, Name: "value", Type: t} }

// A let evaluates its body on the batch with the subject as one more column.
type let struct {
	value, body evaluator
	position    int
	batch       vector.Batch
}

func (c *compiler) let(e *Expr) evaluator {
	l := &let{value: c.evaluator(e.Args[0]), position: Position(c.layout, subjectID)}
	outer := c.layout
	if l.position < 0 {
		l.position = len(outer)
	}
	c.layout = append(slices.Clone(outer[:l.position]), subject(e.Args[0].Type))
	l.body, l.batch.Cols = c.evaluator(e.Args[1]), make([]*vector.Vector, len(c.layout))
	c.layout = outer
	return l
}

func (l *let) eval(b *vector.Batch) (*vector.Vector, error) {
	value, err := l.value.eval(b)
	if err != nil {
		return nil, err
	}
	copy(l.batch.Cols, b.Cols)
	l.batch.Len, l.batch.Cols[l.position] = b.Len, value
	return l.body.eval(&l.batch)
}
