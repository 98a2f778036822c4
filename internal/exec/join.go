package exec

import (
	"slices"

	"github.com/millrace-db/millrace/internal/expr"
	"github.com/millrace-db/millrace/internal/memory"
	"github.com/millrace-db/millrace/internal/plan"
	"github.com/millrace-db/millrace/internal/vector"
)

// A joinShape is a Join with its expressions sorted out, which all workers and partitions share.
type joinShape struct {
	*plan.Join
	left, right []expr.Column
	output      []expr.Column
	markKey     *plan.JoinKey // MarkTest, where it is hashed
}

func newJoinShape(n *plan.Join) *joinShape {
	s := &joinShape{Join: n, left: n.Left.Columns(), right: n.Right.Columns(), output: n.Columns()}
	if test := n.MarkTest; test != nil && test.Op == expr.Eq && n.Condition == nil && !test.IsVolatile() {
		for _, key := range []plan.JoinKey{{Left: test.Args[0], Right: test.Args[1]}, {Left: test.Args[1], Right: test.Args[0]}} {
			if !readsAny(key.Left, s.right) && !readsAny(key.Right, s.left) {
				s.markKey = &key
			}
		}
	}
	return s
}

func readsAny(e *expr.Expr, columns []expr.Column) bool {
	return e.Contains(func(n *expr.Expr) bool { return n.Op == expr.Ref && expr.Position(columns, n.Column.ID) >= 0 })
}

// keyExprs returns each side's keys, and then markKey's.
func (s *joinShape) keyExprs() (left, right []*expr.Expr) {
	keys := s.Keys
	if s.markKey != nil {
		keys = append(slices.Clip(keys), *s.markKey)
	}
	for _, key := range keys {
		left, right = append(left, key.Left), append(right, key.Right)
	}
	return left, right
}

// join reads the right side into a hash table, and returns a stream that probes it with the left.
func (r *run) join(n *plan.Join) (stream, error) {
	shape := newJoinShape(n)
	if n.Lateral {
		return r.lateralJoin(shape)
	}
	right, err := r.build(n.Right)
	if err != nil {
		return stream{}, err
	}
	charge := r.account.Charge()
	rows, spilled, err := r.collectRight(shape, right, charge)
	if err != nil {
		return stream{}, err
	}
	if spilled != nil {
		return r.spilledJoin(shape, spilled)
	}
	if rows.len == 0 && shape.Kind.DropsLoneLeft() {
		return stream{}, nil
	}
	if rows.len == 0 && n.Kind == plan.Anti {
		return r.project(&plan.Project{Input: n.Left, Outputs: plan.Passing(shape.output)})
	}
	table, err := r.newJoinTable(shape, rows)
	if err != nil {
		return stream{}, err
	}
	left, err := r.withJoinFilters(table).build(n.Left)
	probed := through(left, func() (operator, error) {
		p, err := r.newProber(shape)
		return func(b *vector.Batch, emit sink) error { return p.probe(table, b, emit) }, err
	})
	return finally(probed, func(emit sink) error {
		defer charge.Release()
		return table.emitRemaining(emit)
	}), err
}

// What a joinTable needs for each row, beyond the row itself.
const joinBytesPerRow = 48

func joinBytes(rows *heldRows) int64 { return rows.bytes() + joinBytesPerRow*int64(rows.len) }

// collectRight returns the right side's rows, charged to total; or, if they do not fit, their partitions on disk.
func (r *run) collectRight(shape *joinShape, right stream, total *memory.Charge) (*heldRows, *partitions, error) {
	_, keys := shape.keyExprs()
	spilled := r.newPartitions()
	held := make([]*holder, r.workersFor(right))
	err := r.drain(right, func(worker int) (sink, error) {
		held[worker] = r.newHolder(shape.right, keys, spilled)
		if len(shape.Keys) == 0 || shape.markKey != nil {
			return inPieces(held[worker].addInMemory), nil
		}
		return inPieces(held[worker].addOrSpill), nil
	})
	if err != nil {
		return nil, nil, err
	}
	if spilled.inUse() {
		for _, h := range held {
			if err := h.spill(); err != nil {
				return nil, nil, err
			}
		}
		return nil, spilled, nil
	}
	if len(held) == 0 {
		return newHeldRows(shape.right), nil, nil
	}
	shares := make([]*heldRows, len(held))
	for i, h := range held {
		shares[i] = h.rows
		h.charge.Release()
	}
	rows, err := r.uniteShares(shares)
	if err != nil {
		return nil, nil, err
	}
	return rows, nil, total.Require(joinBytes(rows), "a join")
}

// A holder collects one worker's share of a join's side.
type holder struct {
	rows   *heldRows
	charge *memory.Charge

	layout   []expr.Column
	keys     []*expr.Expr
	overflow *partitions
}

func (r *run) newHolder(layout []expr.Column, keys []*expr.Expr, overflow *partitions) *holder {
	return &holder{newHeldRows(layout), r.account.Charge(), layout, keys, overflow}
}

func (h *holder) addInMemory(b *vector.Batch) error {
	h.rows.add(b)
	return h.charge.Require(joinBytes(h.rows), "a subquery or a join without an equality")
}

func (h *holder) addOrSpill(b *vector.Batch) error {
	h.rows.add(b)
	if h.charge.Try(joinBytes(h.rows)) {
		return nil
	}
	return h.spill()
}

func (h *holder) spill() error {
	rows := new(vector.Batch)
	rows.Flatten(h.rows.compact())
	h.rows = newHeldRows(h.layout)
	defer h.charge.Release()
	keys, err := h.overflow.run.evalAll(h.keys, h.layout, rows)
	if err != nil {
		return err
	}
	return h.overflow.write(rows, keys)
}

// spilledJoin splits the left side as the right one was. Each pair of partitions is then a morsel.
func (r *run) spilledJoin(shape *joinShape, right *partitions) (stream, error) {
	r.Profile.note(shape.Join, "spilled")
	input, err := r.build(shape.Left)
	if err != nil {
		return stream{}, err
	}
	keys, _ := shape.keyExprs()
	left, held := r.newPartitions(), make([]*holder, r.workersFor(input))
	err = r.drain(input, func(worker int) (sink, error) {
		held[worker] = r.newHolder(shape.left, keys, left)
		return inPieces(held[worker].addOrSpill), nil
	})
	for i := 0; i < len(held) && err == nil; i++ {
		err = held[i].spill()
	}
	return stream{morsels: spillPartitions, open: func() (reader, error) {
		p, err := r.newProber(shape)
		return func(partition int, emit sink) error {
			return r.nested(1).joinPartition(p, left, right, partition, emit)
		}, err
	}}, err
}

func (r *run) joinPartition(p *prober, left, right *partitions, partition int, emit sink) error {
	charge, rows := r.account.Charge(), newHeldRows(p.right)
	defer charge.Release()
	err := right.each(partition, func(b *vector.Batch) error {
		rows.add(b)
		return charge.Require(joinBytes(rows), "one partition of a join")
	})
	if err != nil {
		return err
	}
	table, err := r.newJoinTable(p.joinShape, rows)
	if err != nil {
		return err
	}
	if err := left.each(partition, func(b *vector.Batch) error { return p.probe(table, b, emit) }); err != nil {
		return err
	}
	return table.emitRemaining(emit)
}
