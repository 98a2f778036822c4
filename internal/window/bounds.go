package window

import "github.com/millrace-db/millrace/internal/vector"

// A piece is one unbroken part of every row's frame. From row to row neither end of it ever moves back.
type piece []span

// frames returns the pieces of a call's frames, in order. There is one unless the frame has an exclusion.
func (c *Chunk) frames(call *Call) ([]piece, error) {
	whole := make(piece, c.rows.Len)
	for _, e := range []edge{
		{bound: call.Frame.Start, offset: call.StartOffset},
		{bound: call.Frame.End, offset: call.EndOffset, isEnd: true},
	} {
		if err := c.place(e, call.Frame.Unit, whole); err != nil {
			return nil, err
		}
	}
	if call.Frame.Exclude == ExcludeNoOthers {
		return []piece{whole}, nil
	}
	before, after := whole, make(piece, len(whole))
	var self piece
	if call.Frame.Exclude == ExcludeTies {
		self = make(piece, len(whole))
	}
	for i, frame := range whole {
		excluded := span{uint32(i), uint32(i) + 1}
		if self != nil {
			self[i] = span{max(frame.from, excluded.from), min(frame.to, excluded.to)}
		}
		if call.Frame.Exclude != ExcludeCurrentRow {
			excluded = c.peers(i)
		}
		before[i], after[i] = span{frame.from, min(frame.to, excluded.from)}, span{max(frame.from, excluded.to), frame.to}
	}
	if self != nil {
		return []piece{before, self, after}, nil
	}
	return []piece{before, after}, nil
}

// An edge is the start or the end of a frame.
type edge struct {
	bound  Bound
	offset *vector.Vector
	isEnd  bool
}

func (e edge) set(s *span, row uint32) {
	if e.isEnd {
		s.to = row
	} else {
		s.from = row
	}
}

// steps returns how many rows or groups lie between the start of the current one and the edge.
func (e edge) steps(rows int) (steps int) {
	if e.offset != nil {
		steps = int(min(e.offset.Ints[0], int64(rows)))
	}
	if e.bound == Preceding {
		steps = -steps
	}
	if e.isEnd {
		steps++
	}
	return steps
}

// place sets one edge of each frame.
func (c *Chunk) place(e edge, unit Unit, frames piece) error {
	switch {
	case e.bound == UnboundedPreceding:
		for i, p := range c.partition {
			frames[i].from = p.from
		}
	case e.bound == UnboundedFollowing:
		for i, p := range c.partition {
			frames[i].to = p.to
		}
	case unit == Rows:
		steps := e.steps(len(frames))
		for i, p := range c.partition {
			e.set(&frames[i], uint32(min(max(i+steps, int(p.from)), int(p.to))))
		}
	case unit == Groups || e.bound == CurrentRow:
		steps := e.steps(len(frames))
		for i, p := range c.partition {
			group := min(max(int(c.peerGroup[i])+steps, 0), len(c.peerStarts)-1)
			e.set(&frames[i], min(max(c.peerStarts[group], p.from), p.to))
		}
	default:
		return c.placeByValue(e, frames)
	}
	return c.reserve(0)
}

// placeByValue moves a cursor through each partition, past the rows whose key comes before the edge.
func (c *Chunk) placeByValue(e edge, frames piece) error {
	key := c.spec.Order[0]
	values := c.rows.Cols[key.Column]
	r, err := newRuler(values, e.offset, c.spec.Env, direction{
		subtract: e.bound == Preceding != key.Descending, upper: e.isEnd != key.Descending,
	})
	if err != nil {
		return err
	}
	sign, limit := 1, 0
	if key.Descending {
		sign = -1
	}
	if e.isEnd {
		limit = 1
	}
	cursor := 0
	for group, to := range c.peerStarts[1:] {
		from := c.peerStarts[group]
		if values.IsNull(int(from)) { // NULLs are in range of each other and of nothing else
			if key.NullsFirst {
				cursor = int(to)
			}
			for i := from; i < to; i++ {
				e.set(&frames[i], [2]uint32{from, to}[limit])
			}
			continue
		}
		if err = r.aim(int(from)); err == nil && group%vector.BlockRows == 0 {
			err = c.reserve(0)
		}
		if err != nil {
			return err
		}
		p := c.partition[from]
		cursor = max(cursor, int(p.from))
		for cursor < int(p.to) && !values.IsNull(cursor) && sign*r.compare(cursor) < limit {
			cursor++
		}
		for i := from; i < to; i++ {
			e.set(&frames[i], uint32(cursor))
		}
	}
	return nil
}
