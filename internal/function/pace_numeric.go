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

// exact1 is try1 for a function that gives a numeric.
func exact1[A vector.Value](f func(A) (numeric.Decimal, error)) func(Site) Kernel {
	return func(site Site) Kernel {
		pace := newPacer(site)
		return batch1(func(dst []numeric.Decimal, xs []A) (err error) {
			pace.beginBatch()
			for i := 0; i < len(dst) && err == nil; i++ {
				if dst[i], err = f(xs[i]); dst[i].IsWide() && err == nil {
					err = pace.keepWide(dst[i])
				}
			}
			return err
		})
	}
}

func exact2[B vector.Value](f func(numeric.Decimal, B) (numeric.Decimal, error)) func(Site) Kernel {
	return func(site Site) Kernel {
		pace := newPacer(site)
		return batch2(func(dst, xs []numeric.Decimal, ys []B) (err error) {
			pace.beginBatch()
			for i := 0; i < len(dst) && err == nil; i++ {
				if dst[i], err = f(xs[i], ys[i]); dst[i].IsWide() && err == nil {
					err = pace.keepWide(dst[i])
				}
			}
			return err
		})
	}
}

// eachExact is exact1 for a function that cannot fail.
func eachExact(f func(numeric.Decimal) numeric.Decimal) func(Site) Kernel {
	return func(site Site) Kernel {
		pace := newPacer(site)
		return batch1(func(dst, xs []numeric.Decimal) (err error) {
			pace.beginBatch()
			for i := 0; i < len(dst) && err == nil; i++ {
				if dst[i] = f(xs[i]); dst[i].IsWide() {
					err = pace.keepWide(dst[i])
				}
			}
			return err
		})
	}
}

// slow1 is exact1 for a function of which any row can take milliseconds. It looks for a cancellation before each.
func slow1[A vector.Value](f func(A) (numeric.Decimal, error)) func(Site) Kernel {
	return func(site Site) Kernel {
		pace := newPacer(site)
		return exact1(func(x A) (d numeric.Decimal, err error) {
			if err = pace.look(); err == nil {
				d, err = f(x)
			}
			return d, err
		})(site)
	}
}

func slow2(f func(x, y numeric.Decimal) (numeric.Decimal, error)) func(Site) Kernel {
	return func(site Site) Kernel {
		pace := newPacer(site)
		return exact2(func(x, y numeric.Decimal) (d numeric.Decimal, err error) {
			if err = pace.look(); err == nil {
				d, err = f(x, y)
			}
			return d, err
		})(site)
	}
}
