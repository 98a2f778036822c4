package expr

import "github.com/millrace-db/millrace/internal/vector"

// A junction is AND or OR. Each term sees only the rows that the terms before it left open.
type junction struct {
	isOr  bool
	terms []tester
	open  vector.Bitmap
	out   verdict
}

func (j *junction) test(b *vector.Batch, rows vector.Bitmap) (verdict, error) {
	j.open = append(j.open[:0], rows...)
	var unknown vector.Bitmap
	for i := 0; i < len(j.terms) && j.open.Any(); i++ {
		v, err := j.terms[i].test(b, j.open)
		if err != nil {
			return verdict{}, err
		}
		if v.unknown != nil && unknown == nil {
			j.out.unknown = j.out.unknown.Cleared(b.Len)
			unknown = j.out.unknown
		}
		unknown.Or(v.unknown)
		if j.isOr {
			j.open.AndNot(v.yes)
		} else {
			v.yes.Or(v.unknown)
			j.open.And(v.yes)
		}
	}
	unknown.And(j.open)
	if !j.isOr {
		j.open.AndNot(unknown)
		return verdict{yes: j.open, unknown: unknown}, nil
	}
	j.out.yes = append(j.out.yes[:0], rows...)
	j.out.yes.AndNot(j.open)
	return verdict{yes: j.out.yes, unknown: unknown}, nil
}

type negation struct{ term tester }

func (n *negation) test(b *vector.Batch, rows vector.Bitmap) (verdict, error) {
	v, err := n.term.test(b, rows)
	if err == nil {
		v.yes.Invert(b.Len)
		v.yes.AndNot(v.unknown)
	}
	return v, err
}

type nullTest struct {
	arg     evaluator
	scratch vector.Bitmap
	yes     vector.Bitmap
}

func (t *nullTest) test(b *vector.Batch, _ vector.Bitmap) (verdict, error) {
	v, err := t.arg.eval(b)
	if err != nil {
		return verdict{}, err
	}
	t.yes = t.yes.Cleared(b.Len)
	t.yes.Or(v.NullRows(&t.scratch))
	return verdict{yes: t.yes}, nil
}
