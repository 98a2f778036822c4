package exec

import (
	"github.com/millrace-db/millrace/internal/plan"
	"github.com/millrace-db/millrace/internal/vector"
)

// A portion is what a scan has yet to look at in one part.
type portion struct {
	part   plan.Part
	blocks vector.Bitmap  // those that the bounds leave
	rows   *vector.RowSet // if not nil, the only rows that count in them; the part is then a plan.Stored

	// Under a top-N: the bound of each block's first key, and the blocks from the best to the worst.
	best  *vector.Vector
	order []uint32
}

func blocksIn(part plan.Part) int { return (part.Rows() + vector.BlockRows - 1) / vector.BlockRows }

// size returns about how many rows are left.
func (p *portion) size() int {
	size := min(p.part.Rows(), p.blocks.Count()*vector.BlockRows)
	if p.rows != nil {
		return min(size, p.rows.Count)
	}
	return size
}

// inOrder yields the blocks in the order in which they are read.
func (p *portion) inOrder(yield func(block int) bool) {
	if p.best == nil {
		p.blocks.Ones()(yield)
	}
	for _, block := range p.order {
		if !yield(int(block)) {
			return
		}
	}
}

func (p *portion) intersect(rows *vector.RowSet) {
	if p.rows != nil {
		rows = rows.Intersect(p.rows, p.part.Rows())
	}
	p.rows = rows
}

// isLeft reports whether a row is live and within the bounds.
func (p *portion) isLeft(row uint32) bool {
	block := int(row / vector.BlockRows)
	if !p.blocks.Get(block) {
		return false
	}
	deleted := p.part.Deleted(block)
	return deleted == nil || !deleted.Get(int(row%vector.BlockRows))
}

// A step makes one batch: from one block of a portion, or from scattered rows of any number of parts.
type step struct {
	*portion
	block  int
	pieces []piece // in place of those
}

// A piece is some live rows of a part.
type piece struct {
	part plan.Stored
	rows []uint32
}

// stepsOf returns the steps that read the portions in order, and how many blocks they touch.
func stepsOf(portions []*portion) (steps []step, blocks int) {
	streamed := 0
	for _, p := range portions {
		if p.rows == nil || p.rows.Bits != nil {
			streamed += p.blocks.Count()
		}
	}
	steps = make([]step, 0, streamed)
	room := 0 // in the last step, if that gathers
	for _, p := range portions {
		if p.rows == nil || p.rows.Bits != nil {
			room = 0
			for block := range p.inOrder {
				if p.rows == nil || p.rows.Block(block).Any() {
					steps, blocks = append(steps, step{portion: p, block: block}), blocks+1
				}
			}
			continue
		}
		p.rows.Keep(p.isLeft)
		blocks += blocksTouched(p.rows.List)
		for rows := p.rows.List; len(rows) > 0; {
			if room == 0 {
				steps, room = append(steps, step{}), vector.BlockRows
			}
			last, n := &steps[len(steps)-1], min(room, len(rows))
			last.pieces, rows, room = append(last.pieces, piece{p.part.(plan.Stored), rows[:n]}), rows[n:], room-n
		}
	}
	return steps, blocks
}

func blocksTouched(rows []uint32) (blocks int) {
	for i, row := range rows {
		if i == 0 || row/vector.BlockRows != rows[i-1]/vector.BlockRows {
			blocks++
		}
	}
	return blocks
}
