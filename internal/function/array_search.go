package function

import (
	"strconv"

	"github.com/millrace-db/millrace/internal/hashtable"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

// These functions measure an array or look into it.
func init() {
	arrays.register(Subscript, "The element at a position, counting from 1, or NULL if there is none.", example{"(ARRAY[7, 8, 9])[2]", "8"},
		takes(anyArray, int4).prepares(anyElement, pickElements))
	arrays.register("cardinality", "Number of elements.", example{"cardinality('{}'::int[])", "0"},
		takes(anyArray).gives(int4, each1(func(array string) int64 { return int64(vector.ArrayLen(array)) })))
	length, one := measuring(func(n int) int64 { return int64(n) }), measuring(func(int) int64 { return 1 })
	arrays.register("array_length", "Number of elements in dimension 1. Like the next measures, it is NULL for an empty array.",
		example{"array_length(ARRAY[7, 8], 1)", "2"}, takes(anyArray, int4).gives(int4, length))
	arrays.register("array_lower", "The first position in dimension 1.", example{"array_lower(ARRAY[7, 8], 1)", "1"}, takes(anyArray, int4).gives(int4, one))
	arrays.register("array_upper", "The last position in dimension 1.", example{"array_upper(ARRAY[7, 8], 1)", "2"}, takes(anyArray, int4).gives(int4, length))
	arrays.register("array_ndims", "Number of dimensions, or NULL for an empty array.", example{"array_ndims(ARRAY[7, 8])", "1"}, takes(anyArray).gives(int4, one))
	arrays.register("array_dims", "The bounds as text, or NULL for an empty array.", example{"array_dims(ARRAY[7, 8])", "[1:2]"},
		takes(anyArray).gives(text, measuring(func(n int) string { return "[1:" + strconv.Itoa(n) + "]" })))
	arrays.register("array_position", "The first position of a value, which may be NULL, from a start if one is given.",
		example{"array_position(ARRAY['a', 'b'], 'b')", "2"},
		takes(anyCompatibleArray, anyCompatible).withNulls().prepares(int4, findPosition),
		takes(anyCompatibleArray, anyCompatible, int4).withNulls().prepares(int4, findPosition))
	arrays.register("@>", "Whether the first array has every element of the second. NULL matches nothing.", example{"ARRAY[1, 2, 3] @> ARRAY[3, 1]", "t"},
		takes(anyArray, anyArray).prepares(boolean, func(site Site) Kernel { return matchElements(site, 1, true) }))
	arrays.register("<@", "`@>` with its sides swapped.", example{"ARRAY[4] <@ ARRAY[1, 2]", "f"},
		takes(anyArray, anyArray).prepares(boolean, func(site Site) Kernel { return matchElements(site, 0, true) }))
	arrays.register("&&", "Whether two arrays share an element.", example{"ARRAY['a', 'b'] && '{b,c}'", "t"},
		takes(anyArray, anyArray).prepares(boolean, func(site Site) Kernel {
			return matchElements(site, int(bit(site.Consts[0] != nil)), false)
		}))
}

// elements holds those of one array argument, a row at a time. A constant is unpacked, and hashed, only once.
type elements struct {
	vector.Vector
	position             int
	isConstant, isLoaded bool

	table  *hashtable.Table
	finder hashtable.Finder
	ids    []uint32
}

func newElements(site Site, position int) *elements {
	_, isConstant := constant[string](site, position)
	return &elements{Vector: *vector.New(site.Args[position].Elem()), position: position, isConstant: isConstant}
}

// load takes a row whose array is not NULL.
func (e *elements) load(args []*vector.Vector, row int) *vector.Vector {
	if !e.isConstant || !e.isLoaded {
		e.SetElements(args[e.position].Type, args[e.position].Strings[row])
		e.isLoaded, e.table = true, nil
	}
	return &e.Vector
}

// find returns, for each row of v, a number that is hashtable.Absent unless an element is the Same.
func (e *elements) find(v *vector.Vector) []uint32 {
	if e.table == nil {
		e.table = hashtable.New([]types.Type{e.Type})
		e.table.Insert(&vector.Batch{Len: e.Len, Cols: []*vector.Vector{&e.Vector}}, make([]uint32, e.Len))
	}
	e.ids = vector.Resize(e.ids, v.Len)
	e.table.Find(&e.finder, &vector.Batch{Len: v.Len, Cols: []*vector.Vector{v}}, e.ids)
	return e.ids
}

// pickElements counts its copies, as all rows may share one array.
func pickElements(site Site) Kernel {
	pace := newPacer(site)
	return func(dst *vector.Vector, args []*vector.Vector) (err error) {
		dst.Reset(dst.Type, 0)
		pace.beginBatch()
		for row := 0; row < len(args[0].Strings) && err == nil; row++ {
			array, position := args[0].Strings[row], int(args[1].Ints[row])
			if position < 1 || position > vector.ArrayLen(array) {
				dst.PushNull()
				continue
			}
			if dst.AppendElements(array, position-1, position); len(array) >= shortValue {
				err = pace.keepRow(dst, row)
			}
		}
		return err
	}
}

// measuring gives NULL for an empty array, and for any dimension but the first.
func measuring[R vector.Value](measure func(length int) R) Kernel {
	return func(dst *vector.Vector, args []*vector.Vector) error {
		out := vector.Values[R](dst)
		for row := range out {
			if length := vector.ArrayLen(args[0].Strings[row]); length > 0 && (len(args) == 1 || args[1].Ints[row] == 1) {
				out[row] = measure(length)
			} else {
				dst.SetNull(row)
			}
		}
		return nil
	}
}

func findPosition(site Site) Kernel {
	source, pace := newElements(site, 0), newPacer(site)
	return func(dst *vector.Vector, args []*vector.Vector) error {
		for row := range dst.Len {
			if args[0].IsNull(row) || source.load(args, row).Len == 0 {
				dst.SetNull(row)
				continue
			}
			at := 0
			if len(args) == 3 {
				if args[2].IsNull(row) && (!args[1].IsNull(row) || source.Nulls != nil) {
					return sqlerr.New(sqlerr.NullValueNotAllowed, "initial position must not be null")
				}
				at = int(max(args[2].Ints[row], 1)) - 1
			}
			for at < source.Len && !vector.Same(&source.Vector, at, args[1], row) {
				at++
			}
			if dst.Ints[row] = int64(at + 1); at >= source.Len {
				dst.SetNull(row)
			}
			if err := pace.spend(source.Len * elementWork); err != nil {
				return err
			}
		}
		return nil
	}
}

// Up to this many elements, comparing a value with each beats hashing it.
const fewElements = 24

// matchElements tests whether all, or any, of the elements of the argument at position are in the other.
func matchElements(site Site, position int, all bool) Kernel {
	sought, among := newElements(site, position), newElements(site, 1-position)
	order, pace := vector.Orderer(&sought.Vector, &among.Vector), newPacer(site)
	isAmong := func(i int) bool {
		for j := range among.Len {
			if !among.IsNull(j) && order(i, j) == 0 {
				return true
			}
		}
		return false
	}
	return func(dst *vector.Vector, args []*vector.Vector) error {
		for row := range dst.Len {
			sought.load(args, row)
			var ids []uint32
			if among.load(args, row).Len > fewElements && (among.isConstant || sought.Len > fewElements) {
				ids = among.find(&sought.Vector)
			}
			result := all
			for i := 0; i < sought.Len && result == all; i++ {
				result = !sought.IsNull(i) && (ids == nil && isAmong(i) || ids != nil && ids[i] != hashtable.Absent)
			}
			dst.Ints[row] = bit(result)
			if err := pace.spend((sought.Len + among.Len) * elementWork); err != nil {
				return err
			}
		}
		return nil
	}
}
