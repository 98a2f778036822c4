package exec

import (
	"maps"

	"github.com/millrace-db/millrace/internal/expr"
	"github.com/millrace-db/millrace/internal/plan"
	"github.com/millrace-db/millrace/internal/vector"
)

// lateralJoin runs the right side for each distinct set of the values that it reads from a left batch, with
// those values as constants. It is the last resort for what the optimizer could not decorrelate.
func (r *run) lateralJoin(shape *joinShape) (stream, error) {
	left, err := r.build(shape.Left)
	outer := plan.Reads(shape.Right, shape.left)
	positions := positionsOf(outer, shape.left)
	return through(left, func() (operator, error) {
		p, err := r.newProber(shape)
		var alike vector.Batch
		return func(b *vector.Batch, emit sink) error {
			values := b.Pick(positions)
			for _, rows := range rowsWrittenAlike(values) {
				alike.Gather(b, rows)
				if err := r.withOuter(outer, values, rows[:1]).joinAfresh(p, &alike, emit); err != nil {
					return err
				}
			}
			return nil
		}, err
	}), err
}

// rowsWrittenAlike groups rows more strictly than equality does, since 1.0 and 1.00 give different results.
func rowsWrittenAlike(b *vector.Batch) (groups [][]uint32) {
	numbers := map[string]int{}
	var one vector.Batch
	var written []byte
	for row := range b.Len {
		one.Slice(b, row, row+1)
		written = vector.AppendBatch(written[:0], &one)
		number, known := numbers[string(written)]
		if !known {
			number, groups = len(groups), append(groups, nil)
			numbers[string(written)] = number
		}
		groups[number] = append(groups[number], uint32(row))
	}
	return groups
}

// withOuter returns a run on one worker in which the columns have the values of one row.
func (r *run) withOuter(columns []expr.Column, values *vector.Batch, row []uint32) *run {
	env := *r.Env
	env.Outer = map[expr.ColumnID]*vector.Vector{}
	maps.Copy(env.Outer, r.Env.Outer)
	for i, c := range columns {
		env.Outer[c.ID] = vector.New(c.Type)
		env.Outer[c.ID].AppendRows(values.Cols[i], row)
	}
	inner := r.nested(1)
	inner.Env = &env
	return inner
}

func (r *run) joinAfresh(p *prober, left *vector.Batch, emit sink) error {
	r.openAccount()
	defer r.account.Close()
	h := r.newHolder(p.right, nil, nil)
	if err := r.emitAll(p.Right, inPieces(h.addInMemory)); err != nil {
		return err
	}
	table, err := r.newJoinTable(p.joinShape, h.rows)
	if err != nil {
		return err
	}
	return p.probe(table, left, emit)
}
