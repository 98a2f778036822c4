package udf

import (
	"cmp"
	"encoding"
	"fmt"
	"math"
	"math/big"
	"reflect"
	"slices"
	"strings"

	"github.com/fxamacker/cbor/v2"
)

// States are CBOR, with every value kept exactly: see docs/formats/states.md. A field that the Go type no longer has
// is an error, where the default would drop what it holds.
var (
	encoder = must(cbor.EncOptions{
		Time: cbor.TimeRFC3339Nano, NaNConvert: cbor.NaNConvertNone, InfConvert: cbor.InfConvertNone,
	}.UserBufferEncMode())
	decoder = must(cbor.DecOptions{
		MaxNestedLevels: math.MaxUint16, MaxArrayElements: math.MaxInt32, MaxMapPairs: math.MaxInt32, UTF8: cbor.UTF8DecodeInvalid,
		ExtraReturnErrors: cbor.ExtraDecErrorUnknownField, FieldNameMatching: cbor.FieldNameMatchingCaseSensitive,
	}.DecMode())
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func encodesItself(t reflect.Type) bool {
	methods := reflect.TypeFor[interface {
		encoding.BinaryMarshaler
		encoding.BinaryUnmarshaler
	}]()
	return t.Implements(methods) || reflect.PointerTo(t).Implements(methods)
}

// checkState refuses a type of which some part would not come back from its encoding. Within holds the types that it is
// a part of: one that contains itself could be a cycle, whose encoding would overflow the stack.
func checkState(t reflect.Type, within []reflect.Type) error {
	const remedy = "or give the state MarshalBinary and UnmarshalBinary"
	if t.Kind() == reflect.Struct && t.NumField() > 1 {
		for field := range t.Fields() {
			if field.Anonymous && encodesItself(field.Type) {
				return fmt.Errorf("in its state, the embedded %s would be stored in place of all of %s: give the field a name", field.Type, t)
			}
		}
	}
	if t == reflect.TypeFor[big.Int]() || encodesItself(t) {
		return nil
	}
	if slices.Contains(within, t) {
		return fmt.Errorf("in its state, %s contains itself: use a slice with indexes, %s", t, remedy)
	}
	within = append(within, t)
	switch t.Kind() {
	case reflect.Struct:
		for field := range t.Fields() {
			if !field.IsExported() || field.Tag.Get("json") == "-" || field.Tag.Get("cbor") == "-" {
				return fmt.Errorf("in its state, field %s of %s would be lost: export it, %s", field.Name, t, remedy)
			}
			if err := checkState(field.Type, within); err != nil {
				return err
			}
		}
		names := slices.Sorted(slices.Values(storedNames(t)))
		for i := 1; i < len(names); i++ {
			if names[i] == names[i-1] {
				return fmt.Errorf("in its state, two fields of %s would be stored as %q: name them apart, %s", t, names[i], remedy)
			}
		}
	case reflect.Map:
		return cmp.Or(checkState(t.Key(), within), checkState(t.Elem(), within))
	case reflect.Pointer, reflect.Slice, reflect.Array:
		return checkState(t.Elem(), within)
	case reflect.Interface, reflect.Func, reflect.Chan, reflect.Complex64, reflect.Complex128, reflect.Uintptr, reflect.UnsafePointer:
		return fmt.Errorf("in its state, %s cannot be stored: use another type, %s", t, remedy)
	}
	return nil
}

// storedNames returns the keys of a struct's encoding, among which are those of the structs that it embeds. The encoder
// drops a field whose key another has too.
func storedNames(t reflect.Type) (names []string) {
	for field := range t.Fields() {
		name, _, _ := strings.Cut(cmp.Or(field.Tag.Get("cbor"), field.Tag.Get("json")), ",")
		inner := field.Type
		if inner.Kind() == reflect.Pointer {
			inner = inner.Elem()
		}
		if field.Anonymous && name == "" && inner.Kind() == reflect.Struct {
			names = append(names, storedNames(inner)...)
		} else {
			names = append(names, cmp.Or(name, field.Name))
		}
	}
	return names
}

// isFlat reports whether a value of a type refers to no other memory, so that it has a fixed size and copies by assignment.
func isFlat(t reflect.Type) bool {
	switch t.Kind() {
	case reflect.Struct:
		for field := range t.Fields() {
			if !isFlat(field.Type) {
				return false
			}
		}
		return true
	case reflect.Array:
		return isFlat(t.Elem())
	}
	return t.Kind() <= reflect.Complex128
}
