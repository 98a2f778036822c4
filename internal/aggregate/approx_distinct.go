package aggregate

import (
	"sync"

	"github.com/millrace-db/millrace/internal/function"
	"github.com/millrace-db/millrace/internal/sketchbridge"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
	"github.com/millrace-db/millrace/sketch"
)

func init() {
	create := func(site function.Site) Accumulator {
		a := &approxDistinct{batcher: sketchbridge.NewBatcher[sketch.Distinct]()}
		a.catchUp = a.flush
		a.expect(site, "precision", sized(sketch.NewDistinct))
		return a
	}
	register(entry{
		name:        "approx_count_distinct",
		description: "The number of distinct values, with a [standard error of 1.6 %](sketches.md). It is 0 without any. Not in PostgreSQL.",
		example:     example{"approx_count_distinct(x)", "3"},
		signature:   "(any [, precision integer]) → bigint",
		generic: func(args []types.Type) ([]*Func, error) {
			if len(args) == 0 {
				return nil, nil
			}
			kind := literalAsText(args[0])
			return []*Func{overload(types.Int8, create, kind), overload(types.Int8, create, kind, types.Int4)}, nil
		},
	})
}

type approxDistinct struct {
	sketches[sketch.Distinct, *sketch.Distinct]
	made   int // the groups before this one have sketches, even if empty, which saves a test for each row
	sole   []uint32
	hasher hasher

	batcher  sketchbridge.Batcher[sketch.Distinct]
	flushing sync.Mutex // several accumulators may absorb this one at once
}

func (a *approxDistinct) Add(to Groups, args []*vector.Vector) error {
	if err := a.adopt(args); err != nil {
		return err
	}
	for ; a.made < len(a.groups); a.made++ {
		a.of(uint32(a.made))
	}
	a.held += a.batcher.Add(a.groups, to.listed(&a.sole), a.hasher.hashes(args[0]))
	return nil
}

func (a *approxDistinct) flush() {
	a.flushing.Lock()
	defer a.flushing.Unlock()
	if grown := a.batcher.Flush(a.groups); grown != 0 {
		a.held += grown
	}
}

func (a *approxDistinct) Result() (*vector.Vector, error) {
	a.flush()
	return results(types.Int8.Type(), a.groups, func(s **sketch.Distinct) (int64, bool, error) {
		if *s == nil {
			return 0, true, nil
		}
		return (*s).Estimate(), true, nil
	})
}
