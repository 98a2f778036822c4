package plan

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"math"
	"reflect"
	"slices"
	"sync"

	"github.com/millrace-db/millrace/internal/aggregate"
	"github.com/millrace-db/millrace/internal/function"
	"github.com/millrace-db/millrace/internal/udf"
	"github.com/millrace-db/millrace/internal/vector"
)

// Plans travel between processes of one build, so the bytes describe no types: a value is its exported fields in order.
// A checksum of the types' layout comes first, and tells builds apart. It is not a stored format.

var nodeTypes = []reflect.Type{
	reflect.TypeFor[*Scan](), reflect.TypeFor[*Values](), reflect.TypeFor[*Series](), reflect.TypeFor[*Filter](),
	reflect.TypeFor[*Project](), reflect.TypeFor[*Aggregate](), reflect.TypeFor[*Sort](), reflect.TypeFor[*Limit](),
	reflect.TypeFor[*Window](), reflect.TypeFor[*Join](), reflect.TypeFor[*Union](), reflect.TypeFor[*With](),
	reflect.TypeFor[*Shared](), reflect.TypeFor[*Recursive](), reflect.TypeFor[*Expand](), reflect.TypeFor[*ReadFiles](),
	reflect.TypeFor[*SystemCall](), reflect.TypeFor[*Gather](), reflect.TypeFor[*Broadcast](),
}

// Marshal encodes a plan for another process of the same build.
func Marshal(node Node) ([]byte, error) { return Append(nil, &node) }

// Unmarshal decodes what Marshal wrote, and finds the custom functions that it calls.
func Unmarshal(data []byte, functions udf.Set) (node Node, err error) {
	err = Decode(data, &node, functions)
	return node, err
}

// Append is Marshal for any value that is made of plans, vectors, batches, structs, slices, strings and numbers.
func Append[T any](dst []byte, value *T) ([]byte, error) {
	e := encoder{data: binary.LittleEndian.AppendUint32(dst, layoutOf(reflect.TypeFor[T]()))}
	e.value(reflect.ValueOf(value).Elem())
	return e.data, e.err
}

type encoder struct {
	data []byte
	err  error
}

func (e *encoder) number(x uint64) { e.data = binary.AppendUvarint(e.data, x) }

func (e *encoder) flag(set bool) bool {
	if e.data = append(e.data, 0); set {
		e.data[len(e.data)-1] = 1
	}
	return set
}

func (e *encoder) value(v reflect.Value) {
	switch kind := v.Kind(); {
	case kind == reflect.Bool:
		e.flag(v.Bool())
	case v.CanInt():
		e.data = binary.AppendVarint(e.data, v.Int())
	case v.CanUint():
		e.number(v.Uint())
	case v.CanFloat():
		e.number(math.Float64bits(v.Float()))
	case kind == reflect.String:
		e.number(uint64(v.Len()))
		e.data = append(e.data, v.String()...)
	case kind == reflect.Struct:
		for i := range v.NumField() {
			if field := v.Field(i); field.CanInterface() {
				e.value(field)
			}
		}
	case kind == reflect.Slice:
		if e.flag(!v.IsNil()) {
			e.number(uint64(v.Len()))
			for i := range v.Len() {
				e.value(v.Index(i))
			}
		}
	case kind == reflect.Pointer:
		if e.flag(!v.IsNil()) {
			e.target(v)
		}
	case kind == reflect.Interface && !v.IsNil() && slices.Contains(nodeTypes, v.Elem().Type()):
		e.number(uint64(slices.Index(nodeTypes, v.Elem().Type())))
		e.value(v.Elem().Elem())
	default:
		e.err = fmt.Errorf("encoding a plan: this %s cannot travel", v.Type())
	}
}

// target writes what a pointer points at.
func (e *encoder) target(pointer reflect.Value) {
	switch x := pointer.Interface().(type) {
	case *function.Func:
		e.value(reflect.ValueOf(x.Identity()))
	case *aggregate.Func:
		e.value(reflect.ValueOf(function.Identity{Name: x.Name, Args: x.Args, Result: x.Result, Custom: x.Custom}))
	case *vector.Vector:
		e.data = vector.AppendBatch(e.data, &vector.Batch{Len: x.Len, Cols: []*vector.Vector{x}})
	case *vector.Batch:
		e.data = vector.AppendBatch(e.data, x)
	default:
		e.value(pointer.Elem())
	}
}

var layouts sync.Map // reflect.Type to uint32

// layoutOf returns a checksum of the names and kinds of all that a type is encoded from.
func layoutOf(root reflect.Type) uint32 {
	if sum, known := layouts.Load(root); known {
		return sum.(uint32)
	}
	sum, seen := crc32.NewIEEE(), map[reflect.Type]bool{}
	var add func(name string, t reflect.Type)
	add = func(name string, t reflect.Type) {
		if fmt.Fprintln(sum, name, t, t.Kind()); seen[t] {
			return
		}
		switch seen[t] = true; t.Kind() {
		case reflect.Pointer, reflect.Slice:
			add("", t.Elem())
		case reflect.Interface:
			for _, node := range nodeTypes {
				add("", node)
			}
		case reflect.Struct:
			for i := range t.NumField() {
				if field := t.Field(i); field.IsExported() {
					add(field.Name, field.Type)
				}
			}
		}
	}
	add("", root)
	layouts.Store(root, sum.Sum32())
	return sum.Sum32()
}
