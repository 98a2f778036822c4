package function

import (
	"github.com/millrace-db/millrace/internal/numeric"
	"github.com/millrace-db/millrace/internal/vector"
)

// A wide numeric may take 60 KB, and milliseconds to make. The kernels here count such results, and can be cancelled.

// keepWide counts a finished numeric that IsWide.
func (p *pacer) keepWide(d numeric.Decimal) error {
	if err := p.keep(d.Bulk()); err != nil {
		return err
	}
	return p.look()
}

// exact runs a kernel that gives numerics on a few rows at a time, so that its own loop need not look at them. It must
// make no NULLs.
func exact(kernel Kernel) func(Site) Kernel {
	const rowsAtATime = 128
	return func(site Site) Kernel {
		pace := newPacer(site)
		var views []*vector.Vector // of the result, and then of each argument
		return func(dst *vector.Vector, args []*vector.Vector) (err error) {
			if pace.beginBatch(); dst.Len <= rowsAtATime {
				return pace.runExact(kernel, dst, args)
			}
			for len(views) <= len(args) {
				views = append(views, new(vector.Vector))
			}
			for from := 0; from < dst.Len && err == nil; from += rowsAtATime {
				to := min(from+rowsAtATime, dst.Len)
				views[0].Slice(dst, from, to)
				for i, arg := range args {
					views[1+i].Slice(arg, from, to)
				}
				err = pace.runExact(kernel, views[0], views[1:])
			}
			return err
		}
	}
}

func (p *pacer) runExact(kernel Kernel, dst *vector.Vector, args []*vector.Vector) error {
	err := kernel(dst, args)
	for i := 0; i < len(dst.Decimals) && err == nil; i++ {
		if dst.Decimals[i].IsWide() {
			err = p.keepWide(dst.Decimals[i])
		}
	}
	return err
}

// slow1 is for a function of which any row can take milliseconds. It looks for a cancellation before each.
func slow1[A vector.Value](f func(A) (numeric.Decimal, error)) func(Site) Kernel {
	return func(site Site) Kernel {
		pace := newPacer(site)
		return exact(try1(func(x A) (d numeric.Decimal, err error) {
			if err = pace.look(); err == nil {
				d, err = f(x)
			}
			return d, err
		}))(site)
	}
}

func slow2(f func(x, y numeric.Decimal) (numeric.Decimal, error)) func(Site) Kernel {
	return func(site Site) Kernel {
		pace := newPacer(site)
		return exact(try2(func(x, y numeric.Decimal) (d numeric.Decimal, err error) {
			if err = pace.look(); err == nil {
				d, err = f(x, y)
			}
			return d, err
		}))(site)
	}
}
