package function

import (
	"slices"

	"github.com/millrace-db/millrace/internal/format"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

// maxArrayLen is PostgreSQL's limit too.
const maxArrayLen = 1<<27 - 1

// elementWork is what a pacer counts for one element.
const elementWork = 8

var errArrayTooLong = sqlerr.New(sqlerr.ProgramLimitExceeded, "array size exceeds the maximum allowed (%d)", maxArrayLen)

// These functions make arrays.
func init() {
	const elem = anyCompatible
	array := anyCompatibleArray
	joins := func(args ...types.Kind) []*Func {
		return takes(args...).withNulls().prepares(array, makingArrays(joinArrays))
	}

	arrays.registerTemplate(ArrayConstructor, "The array of some values, in their common type.", example{"ARRAY[1, NULL, 2.5]", "{1,NULL,2.5}"},
		template{"ARRAY[T, ...] → T[]", constructArray})
	arrays.register(Slice, "The elements between two positions. Either may be left out.", example{"(ARRAY[7, 8, 9])[2:]", "{8,9}"},
		takes(anyArray, int4, int4).prepares(anyArray, makingArrays(sliceArray)))
	arrays.register(SetElement, "Assigns to an element in `UPDATE ... SET`. Any gap before it is filled with NULLs.", example{},
		takes(array, int4, elem).withNulls().prepares(array, makingArrays(setElement)))
	arrays.register("||", "Joins arrays, or an array and an element. A NULL array counts as empty.", example{"ARRAY[1, 2] || 3", "{1,2,3}"},
		joins(array, array), joins(array, elem), joins(elem, array))
	arrays.register("array_cat", "`||` of two arrays.", example{"array_cat(ARRAY[1], '{2,3}')", "{1,2,3}"}, joins(array, array))
	arrays.register("array_append", "`||` of an array and an element.", example{"array_append(ARRAY['a'], 'b')", "{a,b}"}, joins(array, elem))
	arrays.register("array_prepend", "`||` of an element and an array.", example{"array_prepend(0, ARRAY[1])", "{0,1}"}, joins(elem, array))
	arrays.register("array_remove", "Removes every element that equals a value, which may be NULL.", example{"array_remove(ARRAY[1, 2, 1], 1)", "{2}"},
		takes(array, elem).withNulls().prepares(array, makingArrays(replaceElements)))
	arrays.register("array_replace", "Replaces every element that equals one value with another. Either may be NULL.",
		example{"array_replace(ARRAY[1, NULL], NULL, 0)", "{1,0}"}, takes(array, elem, elem).withNulls().prepares(array, makingArrays(replaceElements)))
	arrays.register("array_positions", "The positions of a value, which may be NULL.", example{"array_positions(ARRAY['a', 'b', 'a'], 'a')", "{1,3}"},
		takes(array, elem).withNulls().prepares(int4.Array(), findPositions))
	arrays.register("array_reverse", "The elements from last to first.", example{"array_reverse(ARRAY[1, 2, 3])", "{3,2,1}"},
		takes(anyArray).prepares(anyArray, makingArrays(reverseArray)))
	arrays.register("array_sort", "Sorts the elements. The booleans ask for descending order, and for NULLs first.",
		example{"array_sort(ARRAY[2, NULL, 1])", "{1,2,NULL}"},
		takes(anyArray).prepares(anyArray, makingArrays(sortArray)), takes(anyArray, boolean).prepares(anyArray, makingArrays(sortArray)),
		takes(anyArray, boolean, boolean).prepares(anyArray, makingArrays(sortArray)))
	arrays.register("array_fill", "Repeats a value, which may be NULL. The second argument holds the length.", example{"array_fill(7, ARRAY[3])", "{7,7,7}"},
		takes(anyElement, int4.Array()).withNulls().prepares(anyArray, fillArrays))
	arrays.register("trim_array", "Drops the last n elements.", example{"trim_array(ARRAY[1, 2, 3], 2)", "{1}"},
		takes(anyArray, int4).prepares(anyArray, makingArrays(trimArray)))
}

// An arrayMaker collects the elements of one array.
type arrayMaker struct {
	*pacer
	elems  vector.Vector
	rows   []uint32 // those of elems that make up the array, in its order
	isNull bool
	one    [1]uint32
}

// expectElements comes before an array grows to n elements, if the arguments' size does not bound that.
func (m *meter) expectElements(n int) error {
	const elementBytes = 24 // of a value in a vector and its row number, which slices hold with room to spare
	if n > maxArrayLen {
		return errArrayTooLong
	}
	return m.hold(m.made + n*elementBytes)
}

// take makes the rows that elems has gained part of the array.
func (m *arrayMaker) take(from int) {
	for row := from; row < m.elems.Len; row++ {
		m.rows = append(m.rows, uint32(row))
	}
}

func (m *arrayMaker) add(v *vector.Vector, row int) {
	m.one[0] = uint32(row)
	m.elems.AppendRows(v, m.one[:])
	m.take(m.elems.Len - 1)
}

func (m *arrayMaker) addSlice(array string, from, to int) {
	before := m.elems.Len
	m.elems.AppendElements(array, from, to)
	m.take(before)
}

// addAll adds an array's elements. A NULL array has none.
func (m *arrayMaker) addAll(v *vector.Vector, row int) {
	if !v.IsNull(row) {
		m.addSlice(v.Strings[row], 0, vector.ArrayLen(v.Strings[row]))
	}
}

// An arrayRecipe gives an empty arrayMaker the result for one row.
type arrayRecipe func(m *arrayMaker, args []*vector.Vector, row int) error

func makingArrays(recipe arrayRecipe) func(Site) Kernel { return recipe.kernel }

// kernel can work in place.
func (recipe arrayRecipe) kernel(site Site) Kernel {
	m := arrayMaker{pacer: newPacer(site)}
	var buffer []byte
	return func(dst *vector.Vector, args []*vector.Vector) error {
		m.beginBatch()
		for row := range dst.Len {
			m.elems.Reset(dst.Type.Elem(), 0)
			m.rows, m.isNull = m.rows[:0], false
			if err := recipe(&m, args, row); err != nil {
				return err
			}
			if err := m.spend(m.elems.Len * elementWork); err != nil {
				return err
			}
			if m.isNull {
				dst.SetNull(row)
				continue
			}
			if err := m.expectElements(len(m.rows)); err != nil {
				return err
			}
			size := m.bulk()
			if err := m.keep(size); err != nil {
				return err
			}
			buffer = slices.Grow(buffer[:0], size)
			buffer = vector.AppendArray(buffer, &m.elems, m.rows)
			dst.Strings[row] = dst.CopyBytes(buffer)
		}
		return nil
	}
}

// bulk estimates the array's size before it is made, as a few rows can be named very often.
func (m *arrayMaker) bulk() int {
	size := 8 * len(m.rows)
	switch class := m.elems.Type.Class(); {
	case class == types.DecimalClass, m.elems.Type.Kind == document:
		for i := 0; i < len(m.rows) && size <= maxTextBytes; i++ {
			size += format.Bulk(&m.elems, int(m.rows[i]))
		}
	case class == types.StringClass:
		for _, row := range m.rows {
			size += len(m.elems.Strings[row])
		}
	}
	return size
}

func constructArray(name string, args []types.Type) (*Func, error) {
	elem, err := commonType(name, args)
	switch {
	case err != nil:
		return nil, err
	case elem.IsArray():
		return nil, format.ErrArrayDimensions
	}
	f := takes().withNulls().prepares(elem.Kind.Array(), makingArrays(joinArrays))[0]
	f.Name, f.Args, f.Result = name, slices.Repeat([]types.Type{elem}, len(args)), types.ArrayOf(elem)
	return f, nil
}

// joinArrays takes arrays and elements. The result is NULL only if every argument is a NULL array.
func joinArrays(m *arrayMaker, args []*vector.Vector, row int) error {
	if len(args) > 3 { // one long value may be many of them
		if err := m.expect(stringBytes(args, row, row+1)); err != nil {
			return err
		}
	}
	m.isNull = true
	for _, arg := range args {
		if arg.Type.IsArray() {
			m.addAll(arg, row)
		} else {
			m.add(arg, row)
		}
		m.isNull = m.isNull && arg.Type.IsArray() && arg.IsNull(row)
	}
	return nil
}

func sliceArray(m *arrayMaker, args []*vector.Vector, row int) error {
	array := args[0].Strings[row]
	m.addSlice(array, int(max(args[1].Ints[row], 1))-1, min(int(args[2].Ints[row]), vector.ArrayLen(array)))
	return nil
}

func setElement(m *arrayMaker, args []*vector.Vector, row int) error {
	m.addAll(args[0], row)
	position := int(args[1].Ints[row])
	switch {
	case args[1].IsNull(row):
		return sqlerr.New(sqlerr.NullValueNotAllowed, "array subscript in assignment must not be null")
	case position < 1, position > 1 && len(m.rows) == 0:
		return format.ErrArrayLowerBound
	}
	if err := m.expectElements(position); err != nil {
		return err
	}
	length, gap := max(len(m.rows), position), uint32(m.elems.Len)
	for m.elems.PushNull(); len(m.rows) < length; {
		m.rows = append(m.rows, gap)
	}
	m.add(args[2], row)
	m.rows[position-1] = m.rows[length]
	m.rows = m.rows[:length]
	return nil
}

// replaceElements removes the matches if there is no third argument.
func replaceElements(m *arrayMaker, args []*vector.Vector, row int) error {
	m.isNull = args[0].IsNull(row)
	m.addAll(args[0], row)
	length := len(m.rows)
	if len(args) == 3 {
		m.add(args[2], row)
	}
	m.rows = m.rows[:0]
	for i := range length {
		if !vector.Same(&m.elems, i, args[1], row) {
			m.rows = append(m.rows, uint32(i))
		} else if len(args) == 3 {
			m.rows = append(m.rows, uint32(length))
		}
	}
	return nil
}

func findPositions(site Site) Kernel {
	source := newElements(site, 0)
	return arrayRecipe(func(m *arrayMaker, args []*vector.Vector, row int) error {
		if m.isNull = args[0].IsNull(row); m.isNull {
			return nil
		}
		for i := range source.load(args, row).Len {
			if vector.Same(&source.Vector, i, args[1], row) {
				vector.Push(&m.elems, int64(i+1))
			}
		}
		m.take(0)
		return nil
	}).kernel(site)
}

func reverseArray(m *arrayMaker, args []*vector.Vector, row int) error {
	m.addAll(args[0], row)
	slices.Reverse(m.rows)
	return nil
}

func sortArray(m *arrayMaker, args []*vector.Vector, row int) error {
	m.addAll(args[0], row)
	var key vector.SortKey
	if len(args) > 1 {
		key.Descending, key.NullsFirst = args[1].Ints[row] != 0, args[len(args)-1].Ints[row] != 0
	}
	slices.SortStableFunc(m.rows, func(i, j uint32) int { return key.Compare(&m.elems, int(i), &m.elems, int(j)) })
	return nil
}

func fillArrays(site Site) Kernel {
	lengths := newElements(site, 1)
	return arrayRecipe(func(m *arrayMaker, args []*vector.Vector, row int) error {
		if args[1].IsNull(row) {
			return sqlerr.New(sqlerr.NullValueNotAllowed, "dimension array or low bound array cannot be null")
		}
		switch lengths.load(args, row); {
		case lengths.Nulls != nil:
			return sqlerr.New(sqlerr.NullValueNotAllowed, "dimension values cannot be null")
		case lengths.Len == 0:
			return nil
		case lengths.Len > 1:
			return format.ErrArrayDimensions
		case lengths.Ints[0] < 0:
			return errArrayTooLong
		}
		if err := m.expectElements(int(lengths.Ints[0])); err != nil {
			return err
		}
		m.add(args[0], row)
		m.rows = vector.Resize(m.rows, int(lengths.Ints[0]))
		clear(m.rows)
		return nil
	}).kernel(site)
}

func trimArray(m *arrayMaker, args []*vector.Vector, row int) error {
	array, n := args[0].Strings[row], int(args[1].Ints[row])
	length := vector.ArrayLen(array)
	if n < 0 || n > length {
		return sqlerr.New(sqlerr.ArraySubscriptError, "number of elements to trim must be between 0 and %d", length)
	}
	m.addSlice(array, 0, length-n)
	return nil
}
