package function

import (
	"context"

	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

// paceBytes is how much text a kernel goes through between two looks at whether its statement was cancelled.
const paceBytes = 1 << 18

// longBatch is the size of arguments from which it is worth counting them row by row.
const longBatch = 64 * paceBytes

// A pacer lets a statement be cancelled in the middle of a batch, whose work has no bound when values are long.
type pacer struct {
	meter
	env   *Env
	spent int
}

func newPacer(site Site) *pacer {
	if site.Env == nil {
		return new(pacer)
	}
	return &pacer{env: site.Env, meter: meter{scratch: site.Env.Scratch}}
}

// spend counts work, in bytes, and fails if the statement is found to be cancelled.
func (p *pacer) spend(work int) error {
	if p.spent += work; p.spent < paceBytes {
		return nil
	}
	return p.look()
}

func (p *pacer) look() error {
	p.spent = 0
	if p.env == nil || p.env.Context == nil || p.env.Context.Err() == nil {
		return nil
	}
	return sqlerr.From(context.Cause(p.env.Context))
}

// keepRow counts a finished row of any type, whose string is a copy.
func (p *pacer) keepRow(v *vector.Vector, row int) error {
	switch class := v.Type.Class(); {
	case v.IsNull(row):
	case class == types.StringClass:
		return p.keep(len(v.Strings[row]))
	case class == types.DecimalClass && v.Decimals[row].IsWide():
		return p.keepWide(v.Decimals[row])
	}
	return nil
}

// stringBytes returns the size of the arguments that are strings, in the rows [from, to).
func stringBytes(args []*vector.Vector, from, to int) (size int) {
	for _, arg := range args {
		if arg.Type.Class() == types.StringClass {
			for _, s := range arg.Strings[from:to] {
				size += len(s)
			}
		}
	}
	return size
}

// paced runs a kernel a row at a time when the strings are long. The kernel must neither copy strings nor make NULLs.
func paced(kernel Kernel) func(Site) Kernel {
	return func(site Site) Kernel {
		pace := newPacer(site)
		return func(dst *vector.Vector, args []*vector.Vector) (err error) {
			if stringBytes(args, 0, dst.Len) < longBatch {
				return kernel(dst, args)
			}
			var out vector.Vector
			views := make([]*vector.Vector, len(args))
			for i := range views {
				views[i] = new(vector.Vector)
			}
			for row := 0; row < dst.Len && err == nil; row++ {
				for i, arg := range args {
					views[i].Slice(arg, row, row+1)
				}
				if err = pace.spend(stringBytes(args, row, row+1)); err == nil {
					out.Slice(dst, row, row+1)
					err = kernel(&out, views)
				}
			}
			return err
		}
	}
}

// A rowKernel fills one row of dst.
type rowKernel func(dst *vector.Vector, args []*vector.Vector, row int) error

// byRow makes a paced kernel, for a function whose work for a row is far more than that of a call.
func byRow(pace *pacer, fill rowKernel) Kernel {
	return func(dst *vector.Vector, args []*vector.Vector) (err error) {
		makesStrings := dst.Type.Class() == types.StringClass
		pace.beginBatch()
		for row := 0; row < dst.Len && err == nil; row++ {
			if err = fill(dst, args, row); err != nil {
				return err
			}
			work := stringBytes(args, row, row+1)
			if makesStrings && !dst.IsNull(row) {
				if err = pace.keep(len(dst.Strings[row])); err != nil {
					return err
				}
				work += len(dst.Strings[row])
			}
			err = pace.spend(work)
		}
		return err
	}
}
