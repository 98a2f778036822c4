// Package types names the SQL types and says how each is held in memory.
//
// Many types share one Class, so a loop is written once per class and not once per type.
package types

import (
	"fmt"
	"math"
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
)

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

var kinds = [...]struct {
	name      string // as format_type prints it
	shortName string // as pg_type names it
	oid       uint32
	size      int16 // pg_type.typlen
	class     Class
}{
	Unknown:     {"unknown", "unknown", 705, -2, StringClass},
	Bool:        {"boolean", "bool", 16, 1, IntClass},
	Int2:        {"smallint", "int2", 21, 2, IntClass},
	Int4:        {"integer", "int4", 23, 4, IntClass},
	Int8:        {"bigint", "int8", 20, 8, IntClass},
	Float4:      {"real", "float4", 700, 4, FloatClass},
	Float8:      {"double precision", "float8", 701, 8, FloatClass},
	Numeric:     {"numeric", "numeric", 1700, -1, DecimalClass},
	Text:        {"text", "text", 25, -1, StringClass},
	Varchar:     {"character varying", "varchar", 1043, -1, StringClass},
	Date:        {"date", "date", 1082, 4, IntClass},
	Timestamp:   {"timestamp without time zone", "timestamp", 1114, 8, IntClass},
	TimestampTZ: {"timestamp with time zone", "timestamptz", 1184, 8, IntClass},
	Interval:    {"interval", "interval", 1186, 16, PairClass},
	UUID:        {"uuid", "uuid", 2950, 16, PairClass},
}

// Valid reports whether this build knows k. Decoders check it before any other use.
func (k Kind) Valid() bool { return int(k) < len(kinds) }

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

// A Type is a Kind with its modifier, such as numeric(12,2). Types compare with ==.
type Type struct {
	Kind Kind
	Mod  int32 // PostgreSQL's typmod plus one, so that zero means none; stored
}

// PostgreSQL counts a varlena's header into the typmod of varchar and numeric.
const typmodHeader = 4

// VarcharOf returns varchar(length).
func VarcharOf(length int) Type { return Type{Kind: Varchar, Mod: int32(length) + typmodHeader + 1} }

// NumericOf returns numeric(precision, scale).
func NumericOf(precision, scale int) Type {
	return Type{Kind: Numeric, Mod: int32(precision<<16|scale&0x7ff) + typmodHeader + 1}
}

// TimeOf returns a timestamp kind that keeps the given number of fractional digits.
func TimeOf(k Kind, digits int) Type { return Type{Kind: k, Mod: int32(digits) + 1} }

// Length returns the n of varchar(n).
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
func (t Type) Typmod() int32 { return t.Mod - 1 }

// Size returns pg_type.typlen.
func (t Type) Size() int16 { return kinds[t.Kind].size }

// ShortName returns pg_type.typname.
func (t Type) ShortName() string { return kinds[t.Kind].shortName }

func (t Type) String() string {
	name := t.Kind.String()
	switch {
	case t.Mod == 0:
		return name
	case t.Kind == Numeric:
		precision, scale := t.PrecisionScale()
		return fmt.Sprintf("numeric(%d,%d)", precision, scale)
	case t.Kind == Timestamp || t.Kind == TimestampTZ:
		return fmt.Sprintf("timestamp(%d)%s", t.Typmod(), name[len("timestamp"):])
	}
	return fmt.Sprintf("%s(%d)", name, t.Length())
}

// ByOID finds a type by PostgreSQL's number for it.
func ByOID(oid uint32) (Type, bool) {
	for k, info := range kinds {
		if info.oid == oid {
			return Kind(k).Type(), true
		}
	}
	return Type{}, false
}

// ByName finds a type by its name in pg_type, which is how the parser spells it.
func ByName(shortName string) (Type, bool) {
	for k, info := range kinds {
		if info.shortName == shortName {
			return Kind(k).Type(), true
		}
	}
	return Type{}, false
}
