package window

import (
	"slices"

	"github.com/millrace-db/millrace/internal/aggregate"
	"github.com/millrace-db/millrace/internal/function"
	"github.com/millrace-db/millrace/internal/vector"
)

// aggregateFrames computes an aggregate once for each run of rows that have the same frame.
func aggregateFrames(c *Chunk, call *Call) (*vector.Vector, error) {
	pieces, err := c.frames(call)
	if err != nil {
		return nil, err
	}
	frameOf := dropRepeats(pieces)
	a := &framing{Chunk: c, call: call}
	if a.totals, err = a.newAccumulator(len(pieces[0])); err != nil {
		return nil, err
	}
	add := a.addRows
	if _, ok := a.totals.(aggregate.Combiner); ok {
		add = a.slide
	}
	for _, p := range pieces {
		if err := add(p); err != nil {
			return nil, err
		}
	}
	if err := c.reserve(2 * a.totals.Bytes()); err != nil {
		return nil, err
	}
	totals, err := a.totals.Result()
	if err != nil || totals.Len == len(frameOf) {
		return totals, err
	}
	out := new(vector.Vector)
	out.Gather(totals, frameOf)
	c.held += totals.Bytes()
	return out, nil
}

// dropRepeats removes the frames that equal the one before them, and returns which is left for each row.
func dropRepeats(pieces []piece) []uint32 {
	frameOf, last := make([]uint32, len(pieces[0])), 0
	for i := 1; i < len(frameOf); i++ {
		if slices.ContainsFunc(pieces, func(p piece) bool { return p[i] != p[last] }) {
			last++
			for _, p := range pieces {
				p[last] = p[i]
			}
		}
		frameOf[i] = uint32(last)
	}
	for k := range pieces {
		pieces[k] = pieces[k][:last+1]
	}
	return frameOf
}

// A framing is the work of one aggregate on one chunk.
type framing struct {
	*Chunk
	call   *Call
	totals aggregate.Accumulator // has a group for each frame
}

// newAccumulator reserves memory before it takes it, judging by a few groups.
func (a *framing) newAccumulator(groups int) (aggregate.Accumulator, error) {
	const few = 16
	f := a.call.Func
	accumulator := f.Aggregate.New(function.Site{Env: a.spec.Env, Args: f.Args, Result: f.Result})
	accumulator.Grow(min(groups, few))
	if err := a.reserve(accumulator.Bytes() / few * int64(groups)); err != nil {
		return nil, err
	}
	accumulator.Grow(groups)
	return accumulator, nil
}

// addRows adds every row of every frame. It is for aggregates whose result holds those rows anyway.
func (a *framing) addRows(frames piece) error {
	var picked vector.Batch
	add := pairs{apply: func(groups, rows []uint32) error {
		picked.Gather(a.call.Args, rows)
		if err := a.totals.Add(aggregate.Groups{Rows: len(rows), IDs: groups}, picked.Cols); err != nil {
			return err
		}
		return a.reserve(a.totals.Bytes())
	}}
	taken, first := a.call.Taken, 0
	for group, frame := range frames {
		for first < len(taken) && taken[first] < frame.from {
			first++
		}
		for i := first; i < len(taken) && taken[i] < frame.to && add.err == nil; i++ {
			add.push(uint32(group), uint32(i))
		}
	}
	return add.flush()
}

// slide adds a piece of each frame with a constant number of merges for each row, by the method of two stacks.
//
// The rows between two neighbouring edges of frames are first added up as one atom. A frame is then cut at a
// pivot. What lies after the pivot is a running total of atoms, which later frames extend. What lies before it
// is a total that was run backwards from the pivot. Once a frame starts past the pivot, its end is the new one.
func (a *framing) slide(frames piece) error {
	atomOf := a.atoms(frames)
	atoms := atomOf[len(atomOf)-1] + 1
	accumulator, err := a.newAccumulator(2 * int(atoms))
	if err != nil {
		return err
	}
	// Group i is atom i, and later its backward total. Group atoms+i is its running total.
	parts := accumulator.(aggregate.Combiner)
	if err := a.addAtoms(parts, atomOf); err != nil {
		return err
	}
	build := pairs{apply: func(into, from []uint32) error {
		if err := parts.Combine(into, parts, from); err != nil {
			return err
		}
		return a.reserve(parts.Bytes() + a.totals.Bytes())
	}}
	answer := pairs{apply: func(into, from []uint32) error {
		if err := build.flush(); err != nil {
			return err
		}
		return a.totals.(aggregate.Combiner).Combine(into, parts, from)
	}}
	var pivot, top uint32 // there are running totals for the atoms between them
	for group, frame := range frames {
		if frame.len() == 0 {
			continue
		}
		from, to := atomOf[frame.from], atomOf[frame.to]
		switch {
		case from >= top:
			pivot, top = from, from
		case from > pivot:
			pivot, top = to, to
			for atom := to - 1; atom > from; atom-- {
				build.push(atom-1, atom)
			}
		}
		for ; top < to; top++ {
			if top > pivot {
				build.push(atoms+top, atoms+top-1)
			}
			build.push(atoms+top, top)
		}
		if from < pivot {
			answer.push(uint32(group), from)
		}
		if to > pivot {
			answer.push(uint32(group), atoms+to-1)
		}
		if answer.err != nil {
			break
		}
	}
	return answer.flush()
}

// atoms numbers the stretches between the edges of frames. It returns that of each row, and of the end.
func (a *framing) atoms(frames piece) []uint32 {
	atomOf := make([]uint32, a.rows.Len+1)
	for _, frame := range frames {
		if frame.len() > 0 {
			atomOf[frame.from], atomOf[frame.to] = 1, 1
		}
	}
	for i := 1; i < len(atomOf); i++ {
		atomOf[i] += atomOf[i-1]
	}
	return atomOf
}

func (a *framing) addAtoms(parts aggregate.Accumulator, atomOf []uint32) error {
	var block vector.Batch
	var ids []uint32
	for from := 0; from < a.call.Args.Len; from += vector.BlockRows {
		block.Slice(a.call.Args, from, min(from+vector.BlockRows, a.call.Args.Len))
		ids = vector.Resize(ids, block.Len)
		for i := range ids {
			ids[i] = atomOf[a.call.Taken[from+i]]
		}
		if err := parts.Add(aggregate.Groups{Rows: block.Len, IDs: ids}, block.Cols); err != nil {
			return err
		}
		if err := a.reserve(parts.Bytes() + a.totals.Bytes()); err != nil {
			return err
		}
	}
	return nil
}

// pairs gathers steps of work, and applies them a block at a time. After an error it drops them.
type pairs struct {
	apply      func(into, from []uint32) error
	into, from [1024]uint32
	n          int
	err        error
}

func (p *pairs) push(into, from uint32) {
	p.into[p.n], p.from[p.n] = into, from
	if p.n++; p.n == len(p.into) {
		p.err = p.flush()
	}
}

func (p *pairs) flush() error {
	if p.err == nil && p.n > 0 {
		p.err = p.apply(p.into[:p.n], p.from[:p.n])
	}
	p.n = 0
	return p.err
}
