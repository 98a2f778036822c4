package plan

import (
	"encoding/binary"
	"math"
	"reflect"
	"slices"

	"github.com/millrace-db/millrace/internal/aggregate"
	"github.com/millrace-db/millrace/internal/function"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/udf"
	"github.com/millrace-db/millrace/internal/vector"
)

// maxNesting is far beyond any plan that the parser lets through, and keeps damaged bytes from exhausting the stack.
const maxNesting = 100_000

var (
	errMalformed  = sqlerr.New(sqlerr.ProtocolViolation, "malformed plan")
	errOtherBuild = sqlerr.New(sqlerr.FeatureNotSupported, "the plan comes from another version of Millrace").
			WithHint("Run the same version on every node.")
)

// Decode reads what Append wrote into a zero value, which borrows nothing from data.
func Decode[T any](data []byte, value *T, functions udf.Set) error {
	if len(data) < 4 {
		return errMalformed
	}
	if binary.LittleEndian.Uint32(data) != layoutOf(reflect.TypeFor[T]()) {
		return errOtherBuild
	}
	d := decoder{rest: data[4:], functions: functions}
	if d.value(reflect.ValueOf(value).Elem()); len(d.rest) > 0 {
		d.fail(errMalformed)
	}
	return d.err
}

// A decoder reads zeros after its first error.
type decoder struct {
	rest      []byte
	functions udf.Set
	depth     int
	err       error
}

// fail does nothing if err is nil.
func (d *decoder) fail(err error) {
	if err != nil && d.err == nil {
		d.rest, d.err = nil, err
	}
}

func (d *decoder) number() uint64 {
	x, size := binary.Uvarint(d.rest)
	if size <= 0 {
		d.fail(errMalformed)
		return 0
	}
	d.rest = d.rest[size:]
	return x
}

// count reads a number of things that take a byte or more each.
func (d *decoder) count() int {
	n := d.number()
	if n > uint64(len(d.rest)) {
		d.fail(errMalformed)
		return 0
	}
	return int(n)
}

func (d *decoder) value(v reflect.Value) {
	switch kind := v.Kind(); {
	case kind == reflect.Bool:
		v.SetBool(d.number() != 0)
	case v.CanInt():
		zigzag := d.number()
		v.SetInt(int64(zigzag>>1) ^ -int64(zigzag&1))
	case v.CanUint():
		v.SetUint(d.number())
	case v.CanFloat():
		v.SetFloat(math.Float64frombits(d.number()))
	case kind == reflect.String:
		n := d.count()
		v.SetString(string(d.rest[:n]))
		d.rest = d.rest[n:]
	case kind == reflect.Struct:
		for i := range v.NumField() {
			if field := v.Field(i); field.CanSet() {
				d.value(field)
			}
		}
	case kind == reflect.Interface:
		if i := d.number(); i < uint64(len(nodeTypes)) && d.err == nil {
			v.Set(d.target(nodeTypes[i]))
		} else {
			d.fail(errMalformed)
		}
	case d.number() == 0: // nil
	case kind == reflect.Slice:
		n := d.count()
		v.Set(reflect.MakeSlice(v.Type(), n, n))
		for i := 0; i < n && d.err == nil; i++ {
			d.value(v.Index(i))
		}
	default:
		v.Set(d.target(v.Type()))
	}
}

// target reads what a pointer of the given type points at, and returns the pointer.
func (d *decoder) target(t reflect.Type) reflect.Value {
	switch t {
	case reflect.TypeFor[*function.Func]():
		return reflect.ValueOf(d.scalar())
	case reflect.TypeFor[*aggregate.Func]():
		return reflect.ValueOf(d.aggregate())
	case reflect.TypeFor[*vector.Batch]():
		return reflect.ValueOf(d.batch())
	case reflect.TypeFor[*vector.Vector]():
		if b := d.batch(); b != nil && len(b.Cols) == 1 {
			return reflect.ValueOf(b.Cols[0])
		}
		d.fail(errMalformed)
		return reflect.Zero(t)
	}
	pointer := reflect.New(t.Elem())
	if d.depth++; d.depth > maxNesting {
		d.fail(errMalformed)
	}
	d.value(pointer.Elem())
	d.depth--
	return pointer
}

func (d *decoder) batch() *vector.Batch {
	b, rest, err := vector.ReadBatch(d.rest)
	if d.rest = rest; err != nil {
		d.fail(errMalformed)
	}
	return b
}

// identity reads that of a function. It also returns the function if that is a custom one.
func (d *decoder) identity(isAggregate bool) (id function.Identity, custom *udf.Function) {
	d.value(reflect.ValueOf(&id).Elem())
	if slices.ContainsFunc(id.Args, func(t types.Type) bool { return !t.Kind.Valid() }) {
		d.fail(errMalformed)
	}
	if d.err != nil || !id.Custom {
		return id, nil
	}
	custom, err := d.functions.Find(id.Name, id.Args, id.Result, isAggregate)
	d.fail(err)
	return id, custom
}

func (d *decoder) scalar() *function.Func {
	id, custom := d.identity(false)
	switch {
	case d.err != nil:
		return nil
	case custom != nil:
		return custom.Scalar()
	}
	f, err := id.Find()
	d.fail(err)
	return f
}

func (d *decoder) aggregate() *aggregate.Func {
	id, custom := d.identity(true)
	switch {
	case d.err != nil:
		return nil
	case custom != nil:
		return custom.Aggregate()
	}
	f, err := aggregate.Resolve(id.Name, id.Args)
	d.fail(err)
	return f
}
