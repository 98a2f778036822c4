package function

import (
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

// batch1 makes a kernel of a loop over a whole batch, for functions so cheap that a call per row would show.
func batch1[A, R vector.Value](loop func(dst []R, xs []A) error) Kernel {
	return func(dst *vector.Vector, args []*vector.Vector) error {
		return loop(vector.Values[R](dst), vector.Values[A](args[0]))
	}
}

func batch2[A, B, R vector.Value](loop func(dst []R, xs []A, ys []B) error) Kernel {
	return func(dst *vector.Vector, args []*vector.Vector) error {
		return loop(vector.Values[R](dst), vector.Values[A](args[0]), vector.Values[B](args[1]))
	}
}

// each0 makes a kernel of a function that is called for each row.
func each0[R vector.Value](f func() R) Kernel {
	return func(dst *vector.Vector, _ []*vector.Vector) error {
		out := vector.Values[R](dst)
		for i := range out {
			out[i] = f()
		}
		return nil
	}
}

func each1[A, R vector.Value](f func(A) R) Kernel {
	return batch1(func(dst []R, xs []A) error {
		for i := range dst {
			dst[i] = f(xs[i])
		}
		return nil
	})
}

func each2[A, B, R vector.Value](f func(A, B) R) Kernel {
	return batch2(func(dst []R, xs []A, ys []B) error {
		for i := range dst {
			dst[i] = f(xs[i], ys[i])
		}
		return nil
	})
}

// try1 is each1 for a function that can fail.
func try1[A, R vector.Value](f func(A) (R, error)) Kernel {
	return batch1(func(dst []R, xs []A) (err error) {
		for i := 0; i < len(dst) && err == nil; i++ {
			dst[i], err = f(xs[i])
		}
		return err
	})
}

func try2[A, B, R vector.Value](f func(A, B) (R, error)) Kernel {
	return batch2(func(dst []R, xs []A, ys []B) (err error) {
		for i := 0; i < len(dst) && err == nil; i++ {
			dst[i], err = f(xs[i], ys[i])
		}
		return err
	})
}

func try3[A, B, C, R vector.Value](f func(A, B, C) (R, error)) Kernel {
	return func(dst *vector.Vector, args []*vector.Vector) (err error) {
		out := vector.Values[R](dst)
		xs, ys, zs := vector.Values[A](args[0]), vector.Values[B](args[1]), vector.Values[C](args[2])
		for i := 0; i < len(out) && err == nil; i++ {
			out[i], err = f(xs[i], ys[i], zs[i])
		}
		return err
	}
}

// unchanged is the kernel that returns its argument.
func unchanged[T vector.Value](dst *vector.Vector, args []*vector.Vector) error {
	copy(vector.Values[T](dst), vector.Values[T](args[0]))
	return nil
}

// swapped gives a kernel its two arguments in the other order.
func swapped(kernel Kernel) Kernel {
	return func(dst *vector.Vector, args []*vector.Vector) error {
		return kernel(dst, []*vector.Vector{args[1], args[0]})
	}
}

// converting gives a kernel the argument at position after another kernel has converted it.
func converting(position int, to types.Kind, convert, kernel Kernel) Kernel {
	return convertingAll([]convertedArg{{position: position, convert: convert}}, to, kernel)
}

type convertedArg struct {
	position  int
	convert   Kernel
	converted vector.Vector
}

func convertingAll(conversions []convertedArg, to types.Kind, kernel Kernel) Kernel {
	var changed []*vector.Vector
	return func(dst *vector.Vector, args []*vector.Vector) error {
		changed = append(changed[:0], args...)
		for i := range conversions {
			c := &conversions[i]
			c.converted.Reset(to.Type(), dst.Len)
			if err := c.convert(&c.converted, args[c.position:][:1]); err != nil {
				return err
			}
			c.converted.Nulls, changed[c.position] = args[c.position].Nulls, &c.converted
		}
		return kernel(dst, changed)
	}
}

// constant returns argument i if all rows share it.
func constant[T vector.Value](site Site, i int) (value T, ok bool) {
	if i >= len(site.Consts) || site.Consts[i] == nil || site.Consts[i].IsNull(0) {
		return value, false
	}
	return vector.Values[T](site.Consts[i])[0], true
}

func bit(b bool) int64 {
	if b {
		return 1
	}
	return 0
}
