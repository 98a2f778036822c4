package function

import (
	"strings"

	"github.com/millrace-db/millrace/internal/vector"
)

// These bound what a keyed kernel remembers, besides its latest key. A byte of a pattern may compile to hundreds.
const (
	maxKeys     = 64
	maxKeyBytes = 16 << 10
)

// A stretch is a Kernel for the rows in [from, to).
type stretch func(dst *vector.Vector, args []*vector.Vector, from, to int) error

// keyed makes a stretch for a function whose text argument at position says what to do: a unit, a zone or a
// pattern. It compiles each key when a row first has it, so a bad key that no row reaches is not an error.
func keyed(site Site, position int, compile func(key string) (stretch, error)) stretch {
	_, isConstant := constant[string](site, position)
	compiled, keyBytes := map[string]stretch{}, 0
	return func(dst *vector.Vector, args []*vector.Vector, from, to int) (err error) {
		keys := args[position].Strings
		for end := to; from < to && err == nil; from = end {
			if !isConstant {
				for end = from + 1; end < to && keys[end] == keys[from]; {
					end++
				}
			}
			run, known := compiled[keys[from]]
			if !known {
				key := strings.Clone(keys[from])
				if run, err = compile(key); err != nil {
					return err
				}
				if len(compiled) == maxKeys || keyBytes > maxKeyBytes {
					clear(compiled)
					keyBytes = 0
				}
				compiled[key], keyBytes = run, keyBytes+len(key)
			}
			err = run(dst, args, from, end)
		}
		return err
	}
}

func (s stretch) kernel(dst *vector.Vector, args []*vector.Vector) error {
	return s(dst, args, 0, dst.Len)
}

// onArgument makes a stretch of a loop over the argument at position.
func onArgument[A, R vector.Value](position int, loop func(dst []R, xs []A) error) stretch {
	return func(dst *vector.Vector, args []*vector.Vector, from, to int) error {
		return loop(vector.Values[R](dst)[from:to], vector.Values[A](args[position])[from:to])
	}
}
