// Package types names the SQL types and says how each is held in memory.
//
// Many types share one Class, so a loop is written once per class and not once per type.
package types

import (
	"fmt"
	"math"
	"strings"
)

// A Kind is a SQL type without its modifier. The numbers are stored: never change one.
type Kind uint8

// The kinds, and what a value of each is.
const (
	Unknown     Kind = 0  // a quoted literal, NULL or parameter that nothing has typed yet; held as text
	Bool        Kind = 1  // 0 or 1
	Int2        Kind = 2  // an int64 within the type's range
	Int4        Kind = 3  // likewise
	Int8        Kind = 4  // any int64
	Float4      Kind = 5  // a float64 that a float32 holds exactly
	Float8      Kind = 6  // any float64
	Numeric     Kind = 7  // a numeric.Decimal
	Text        Kind = 8  // valid UTF-8 without NUL
	Varchar     Kind = 9  // likewise
	Date        Kind = 10 // days since 1970-01-01, or ±Infinity
	Timestamp   Kind = 11 // microseconds since 1970-01-01 00:00 on the wall clock, or ±Infinity
	TimestampTZ Kind = 12 // microseconds since 1970-01-01 00:00 UTC, or ±Infinity
	Interval    Kind = 13 // a Pair: see Span
	UUID        Kind = 14 // a Pair: the first eight bytes, big-endian, are Hi
	Char        Kind = 15 // text whose trailing spaces do not count in comparisons
	Bytea       Kind = 16 // any bytes
	Time        Kind = 17 // microseconds since midnight, up to and including 24:00
	JSONB       Kind = 18 // the binary form of package jsonb

	OID          Kind = 19 // from 0 to 2^32-1
	Name         Kind = 20 // text of at most MaxNameBytes
	Letter       Kind = 21 // PostgreSQL's "char": the text form of one byte
	RegClass     Kind = 22 // a Reference to a relation
	RegType      Kind = 23 // to a type
	RegProc      Kind = 24 // to a function
	RegNamespace Kind = 25 // to a schema
	RegRole      Kind = 26 // to a role
	JSON         Kind = 27 // its text
	Record       Kind = 28 // the array of its fields' texts

	Int2Vector = Int2 | arrayBit | vectorBit
	OIDVector  = OID | arrayBit | vectorBit
)

// arrayBit turns a kind into that of its one-dimensional arrays, which are strings in the form of
// vector.AppendArray.
const arrayBit Kind = 64

// vectorBit marks the catalog's arrays, whose subscripts start at 0.
const vectorBit Kind = 128

// The dates and timestamps that sort after and before all others.
const (
	Infinity    int64 = math.MaxInt64
	NegInfinity int64 = math.MinInt64
)

// A Class is the Go type that holds a value.
type Class uint8

// The classes.
const (
	IntClass     Class = iota // int64
	FloatClass                // float64
	StringClass               // string
	PairClass                 // Pair
	DecimalClass              // numeric.Decimal
)

type kindInfo struct {
	name          string // as format_type prints it
	shortName     string // as pg_type names it
	oid, arrayOID uint32
	size          int16 // pg_type.typlen
	class         Class
}

var kinds = withArrays([math.MaxUint8 + 1]kindInfo{
	Unknown:     {"unknown", "unknown", 705, 0, -2, StringClass},
	Bool:        {"boolean", "bool", 16, 1000, 1, IntClass},
	Int2:        {"smallint", "int2", 21, 1005, 2, IntClass},
	Int4:        {"integer", "int4", 23, 1007, 4, IntClass},
	Int8:        {"bigint", "int8", 20, 1016, 8, IntClass},
	Float4:      {"real", "float4", 700, 1021, 4, FloatClass},
	Float8:      {"double precision", "float8", 701, 1022, 8, FloatClass},
	Numeric:     {"numeric", "numeric", 1700, 1231, -1, DecimalClass},
	Text:        {"text", "text", 25, 1009, -1, StringClass},
	Varchar:     {"character varying", "varchar", 1043, 1015, -1, StringClass},
	Date:        {"date", "date", 1082, 1182, 4, IntClass},
	Timestamp:   {"timestamp without time zone", "timestamp", 1114, 1115, 8, IntClass},
	TimestampTZ: {"timestamp with time zone", "timestamptz", 1184, 1185, 8, IntClass},
	Interval:    {"interval", "interval", 1186, 1187, 16, PairClass},
	UUID:        {"uuid", "uuid", 2950, 2951, 16, PairClass},
	Char:        {"character", "bpchar", 1042, 1014, -1, StringClass},
	Bytea:       {"bytea", "bytea", 17, 1001, -1, StringClass},
	Time:        {"time without time zone", "time", 1083, 1183, 8, IntClass},
	JSONB:       {"jsonb", "jsonb", 3802, 3807, -1, StringClass},

	OID:          {"oid", "oid", 26, 1028, 4, IntClass},
	Name:         {"name", "name", 19, 1003, 64, StringClass},
	Letter:       {`"char"`, "char", 18, 1002, 1, StringClass},
	RegClass:     {"regclass", "regclass", 2205, 2210, 4, StringClass},
	RegType:      {"regtype", "regtype", 2206, 2211, 4, StringClass},
	RegProc:      {"regproc", "regproc", 24, 1008, 4, StringClass},
	RegNamespace: {"regnamespace", "regnamespace", 4089, 4090, 4, StringClass},
	RegRole:      {"regrole", "regrole", 4096, 4097, 4, StringClass},
	JSON:         {"json", "json", 114, 199, -1, StringClass},
	Record:       {"record", "record", 2249, 2287, -1, StringClass},
	Int2Vector:   {"int2vector", "int2vector", 22, 0, -1, StringClass},
	OIDVector:    {"oidvector", "oidvector", 30, 0, -1, StringClass},
})

func withArrays(all [math.MaxUint8 + 1]kindInfo) [math.MaxUint8 + 1]kindInfo {
	for k, elem := range all[:arrayBit] {
		if elem.arrayOID != 0 {
			all[Kind(k).Array()] = kindInfo{elem.name + "[]", "_" + elem.shortName, elem.arrayOID, 0, -1, StringClass}
		}
	}
	return all
}

// Valid reports whether this build knows k. Decoders check it before any other use.
func (k Kind) Valid() bool { return kinds[k].oid != 0 }

// IsArray reports whether k is an array of another kind.
func (k Kind) IsArray() bool { return k&arrayBit != 0 }

// Array returns the kind of an array of k, which is not Unknown. Arrays do not nest: that of an array is itself.
func (k Kind) Array() Kind { return k | arrayBit }

// Elem returns the kind of an array's elements. Any other kind is returned as it is.
func (k Kind) Elem() Kind { return k &^ (arrayBit | vectorBit) }

// IsText reports whether k is text, varchar, char, name or "char".
func (k Kind) IsText() bool {
	return k == Text || k == Varchar || k == Char || k == Name || k == Letter
}

// ComparesByKey reports whether k is held as strings that do not compare as their bytes, as 'a' equals 'a ' in a
// char and 1.0 equals 1.00 in a jsonb or an array. Their order and equality are those of vector.AppendKey.
func (k Kind) ComparesByKey() bool { return k == Char || k == JSONB || k.IsArray() }

// Class returns how values of k are held.
func (k Kind) Class() Class { return kinds[k].class }

// Type returns k without a modifier.
func (k Kind) Type() Type { return Type{Kind: k} }

// IsInteger reports whether k is smallint, integer or bigint.
func (k Kind) IsInteger() bool { return k == Int2 || k == Int4 || k == Int8 }

// Range returns the least and greatest value of an integer kind.
func (k Kind) Range() (lo, hi int64) {
	hi = math.MaxInt64 >> (64 - 8*kinds[k].size)
	return -hi - 1, hi
}

func (k Kind) String() string { return kinds[k].name }

// A Type is a Kind with its modifier, such as numeric(12,2). That of an array applies to its elements.
// Types compare with ==.
type Type struct {
	Kind Kind  `json:"kind"`
	Mod  int32 `json:"mod,omitempty"` // PostgreSQL's typmod plus one, so that zero means none; stored
}

// PostgreSQL counts a varlena's header into the typmod of varchar and numeric.
const typmodHeader = 4

// VarcharOf returns varchar(length).
func VarcharOf(length int) Type { return Type{Kind: Varchar, Mod: int32(length) + typmodHeader + 1} }

// CharOf returns char(length).
func CharOf(length int) Type { return Type{Kind: Char, Mod: VarcharOf(length).Mod} }

// ArrayOf returns the type of an array of elem, which is not Unknown.
func ArrayOf(elem Type) Type { return Type{Kind: elem.Kind.Array(), Mod: elem.Mod} }

// IsArray reports whether t is an array.
func (t Type) IsArray() bool { return t.Kind.IsArray() }

// Elem returns the type of an array's elements. Any other type is returned as it is.
func (t Type) Elem() Type { return Type{Kind: t.Kind.Elem(), Mod: t.Mod} }

// NumericOf returns numeric(precision, scale).
func NumericOf(precision, scale int) Type {
	return Type{Kind: Numeric, Mod: int32(precision<<16|scale&0x7ff) + typmodHeader + 1}
}

// TimeOf returns a time or timestamp kind that keeps the given number of fractional digits.
func TimeOf(k Kind, digits int) Type { return Type{Kind: k, Mod: int32(digits) + 1} }

// Length returns the n of varchar(n) or char(n).
func (t Type) Length() int { return int(t.Typmod() - typmodHeader) }

// PrecisionScale returns the p and s of numeric(p,s).
func (t Type) PrecisionScale() (precision, scale int) {
	bits := int(t.Typmod() - typmodHeader)
	return bits >> 16, bits&0x7ff ^ 0x400 - 0x400
}

// Plain returns t without its modifier.
func (t Type) Plain() Type {
	t.Mod = 0
	return t
}

// Class returns how values of t are held.
func (t Type) Class() Class { return t.Kind.Class() }

// OID returns PostgreSQL's number for t.
func (t Type) OID() uint32 { return kinds[t.Kind].oid }

// Typmod returns the modifier as PostgreSQL's protocol and catalog give it.
func (t Type) Typmod() int32 {
	if t.Kind.Elem() == Record { // whose modifier is the binder's own
		return -1
	}
	return t.Mod - 1
}

// Size returns pg_type.typlen.
func (t Type) Size() int16 { return kinds[t.Kind].size }

// ShortName returns pg_type.typname.
func (t Type) ShortName() string { return kinds[t.Kind].shortName }

func (t Type) String() string {
	name := t.Kind.String()
	switch {
	case t.Typmod() < 0:
		return name
	case t.IsArray():
		return t.Elem().String() + "[]"
	case t.Kind == Numeric:
		precision, scale := t.PrecisionScale()
		return fmt.Sprintf("numeric(%d,%d)", precision, scale)
	case t.Kind == Timestamp || t.Kind == TimestampTZ || t.Kind == Time:
		first, rest, _ := strings.Cut(name, " ")
		return fmt.Sprintf("%s(%d) %s", first, t.Typmod(), rest)
	}
	return fmt.Sprintf("%s(%d)", name, t.Length())
}

// ByOID finds a type by PostgreSQL's number for it.
func ByOID(oid uint32) (Type, bool) {
	for k := range kinds {
		if kinds[k].oid == oid && Kind(k).Valid() {
			return Kind(k).Type(), true
		}
	}
	return Type{}, false
}

// ByName finds a type by its name in pg_type, which is how the parser spells it. An array's begins with _.
func ByName(shortName string) (Type, bool) {
	for k := range kinds {
		if kinds[k].shortName == shortName && Kind(k).Valid() {
			return Kind(k).Type(), true
		}
	}
	return Type{}, false
}
