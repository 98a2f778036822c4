package aggregate

import (
	"context"
	"time"

	"github.com/millrace-db/millrace/internal/function"
	"github.com/millrace-db/millrace/internal/types"
)

// A Retractor is an Accumulator that can take rows back exactly. A sum can; a maximum has forgotten the runner-up.
type Retractor interface {
	Accumulator
	// Negate turns each group into the one that undoes it when it is merged.
	Negate()
}

// Mergeable reports whether f's states can be stored, and merged in any order.
func (f *Func) Mergeable() bool { return !f.OrderSensitive && !f.OrderedSet }

// Retracts reports whether f's accumulators are Retractors.
func (f *Func) Retracts() bool {
	if !f.Mergeable() {
		return false
	}
	_, ok := f.specimen().(Retractor)
	return ok
}

// IsCompact reports whether f's accumulators are Compact, for a Func that is Mergeable.
func (f *Func) IsCompact() bool {
	_, ok := f.specimen().(Compact)
	return ok
}

// StateTypes returns the types of the state's columns, for a Func that is Mergeable. They are a stored format:
// see docs/formats/states.md.
func (f *Func) StateTypes() []types.Type {
	state, _ := f.specimen().State() // without groups nothing can fail
	ts := make([]types.Type, len(state))
	for i, column := range state {
		ts[i] = column.Type
	}
	return ts
}

// specimen returns an accumulator without groups.
func (f *Func) specimen() Accumulator {
	return f.New(function.Site{Env: &function.Env{Context: context.Background(), Zone: time.UTC}, Args: f.Args, Result: f.Result})
}
