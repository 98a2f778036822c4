package expr

import (
	"math"

	"github.com/millrace-db/millrace/internal/kernel"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

// A choice is a CASE whose results are all constants. They are its dictionary, and a row's code is its branch.
type choice struct {
	whens   []tester
	results *vector.Vector // that of ELSE first
	frame   vector.Frame   // with a Step, if the results are integers so close that they can be Packed instead
	codes   []uint8        // of each result
	pending vector.Bitmap
	marks   []uint64
	out     vector.Vector
}

// choice returns nil for any other CASE.
func (c *compiler) choice(e *Expr) evaluator {
	last := len(e.Args) - 1
	results := []*Expr{e.Args[last]}
	for i := 1; i < last; i += 2 {
		results = append(results, e.Args[i])
	}
	if !AllConst(results) || len(results) > math.MaxUint8 {
		return nil
	}
	ch := &choice{results: vector.New(e.Type)}
	for i, result := range results {
		if ch.results.Append(result.Value); i > 0 {
			ch.whens = append(ch.whens, c.tester(e.Args[2*i-2]))
		}
	}
	ch.assignCodes()
	return ch
}

func (c *choice) assignCodes() {
	if c.results.Type.Class() == types.IntClass && c.results.Nulls == nil {
		if least, greatest := kernel.MinMaxInt(c.results.Ints); uint64(greatest-least) <= math.MaxUint8 {
			c.frame = vector.Frame{Base: least, Step: 1, MaxCode: uint64(greatest - least)}
		}
	}
	for i := range c.results.Len {
		if c.codes = append(c.codes, uint8(i)); c.frame.Step > 0 {
			c.codes[i] = uint8(c.results.Ints[i] - c.frame.Base)
		}
	}
}

func (c *choice) eval(b *vector.Batch) (*vector.Vector, error) {
	codes, words := c.out.OwnCodes(1, b.Len), (b.Len+7)/8
	eights := vector.Cast[uint64](codes.Raw[:8*words])
	for at := range eights {
		eights[at] = uint64(c.codes[0]) * 0x0101010101010101
	}
	c.pending, c.marks = c.pending.Filled(b.Len), vector.Resize(c.marks, words)
	for i := 0; i < len(c.whens) && c.pending.Any(); i++ {
		v, err := c.whens[i].test(b, c.pending)
		if err != nil {
			return nil, err
		}
		v.yes.And(c.pending)
		c.pending.AndNot(v.yes)
		kernel.ExpandBits(vector.Cast[byte](c.marks), v.yes)
		change := uint64(c.codes[0] ^ c.codes[i+1])
		for at, marks := range c.marks[:len(eights)] {
			eights[at] ^= marks * change
		}
	}
	if c.frame.Step > 0 {
		c.out.SetPacked(c.results.Type, b.Len, codes, c.frame, nil)
	} else {
		c.out.SetDict(b.Len, codes, c.results)
	}
	return &c.out, nil
}
