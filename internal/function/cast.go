package function

import (
	"strings"

	"github.com/millrace-db/millrace/internal/datetime"
	"github.com/millrace-db/millrace/internal/format"
	"github.com/millrace-db/millrace/internal/numeric"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

// The names of casts. No function can have them, because they are not in the registry.
const (
	castName           = "cast"
	assignmentCastName = "assignment cast" // to varchar(n) or char(n), which refuses what an explicit cast cuts short
)

// Cast returns the conversion between two types, if the coercion allows it. The Func is nil if no value changes
// and the new type need only be noted. Its Result is to, with the modifier.
func Cast(from, to types.Type, c Coercion) (f *Func, ok bool) {
	if !CanCast(from, to, c) {
		return nil, false
	}
	convert, volatility := conversion(from.Kind, to.Kind)
	if convert == nil && (to.Mod == 0 || from == to) {
		return nil, true
	}
	f = &Func{Name: castName, Args: []types.Type{from.Plain()}, Result: to, Volatility: volatility, needsSession: to.Kind.Elem().IsReference()}
	if to.Kind.Elem().IsText() && to.Mod != 0 && c != Explicit {
		f.Name = assignmentCastName
	}
	switch source := from.Kind; {
	case to.Mod != 0:
	case source.IsInteger() && (to.Kind.IsInteger() || to.Kind == decimal), source == boolean && to.Kind == int4,
		(source.IsInteger() || source == decimal) && to.Kind == float8:
		f.Shortcut = onDigits((*digitOperator).keep)
	case isInstant(source) && to.Kind == date:
		inSteps(0, dayGrain, f)
	case source == date && isInstant(to.Kind):
		inSteps(0, midnightGrain, f)
	}
	f.Prepare = func(site Site) (Kernel, error) {
		if to.Mod == 0 {
			return convert(site), nil
		}
		modify := modifier(to, c, site)
		if convert == nil {
			return modify, nil
		}
		first, modify := convert(site), passingNulls(modify)
		return func(dst *vector.Vector, args []*vector.Vector) error {
			if err := first(dst, args); err != nil {
				return err
			}
			return modify(dst, []*vector.Vector{dst})
		}, nil
	}
	return f, true
}

// conversion returns nil if every value of one kind is held as the same value of the other.
func conversion(from, to types.Kind) (prepare func(Site) Kernel, _ Volatility) {
	fromString, toString := from.IsText() || from == types.Unknown, to.IsText()
	volatility := Immutable
	if a, b := from.Elem(), to.Elem(); a == timestamptz || b == timestamptz || fromString && (b == date || b == timestamp) { // 'today'
		volatility = Stable
	}
	switch {
	case from == to:
		return nil, Immutable
	case from.IsArray() && to.IsArray():
		ofElements, volatility := conversion(from.Elem(), to.Elem())
		if ofElements == nil {
			return nil, Immutable
		}
		return func(site Site) Kernel { return elementwise(site, ofElements(site)) }, volatility
	case to == types.Name, to == types.Letter:
		return func(site Site) Kernel { return throughText(from, to, site) }, volatility
	case isIdentifier(from) && !toString, to == oid && !fromString, to.IsReference():
		return identifierConversion(from, to)
	case toString && (from == bpchar || from == boolean):
		return func(site Site) Kernel { return byCasting(from, site) }, Immutable
	case fromString && to == bpchar: // not a mere change of label: a dictionary would go on comparing as text
		return func(Site) Kernel { return unchanged[string] }, Immutable
	case fromString && toString, from.IsInteger() && to.IsInteger() && from < to, from == float4 && to == float8:
		return nil, Immutable
	case fromString, from == types.JSON && !toString:
		return func(site Site) Kernel { return parseText(to, site.Env) }, volatility
	case toString:
		return func(site Site) Kernel { return printText(from, site.Env) }, volatility
	case from == types.JSONB:
		return func(site Site) Kernel { return convertJSONB(to, newPacer(site)) }, Immutable
	case from == bytea, to == bytea:
		return func(site Site) Kernel { return convertBytes(from, to, site) }, Immutable
	case from == timeOfDay:
		return func(Site) Kernel { return each1(sinceMidnight) }, Immutable
	case to == timeOfDay:
		return func(site Site) Kernel { return convertToClock(from, site.Env) }, volatility
	case placeOf(from).category == timestamptz:
		return func(site Site) Kernel { return convertTime(from, to, site.Env) }, volatility
	}
	return func(Site) Kernel { return convertNumber(from, to) }, Immutable
}

// modifier returns a kernel that applies the modifier of t. It can work in place.
func modifier(t types.Type, c Coercion, site Site) Kernel {
	if t.IsArray() {
		return elementwise(site, modifier(t.Elem(), c, site))
	}
	switch t.Kind {
	case decimal:
		precision, scale := t.PrecisionScale()
		return try1(func(d numeric.Decimal) (numeric.Decimal, error) { return d.Fit(precision, scale) })
	case varchar:
		return try1(func(s string) (string, error) { return cutToLength(s, t, c) })
	case bpchar:
		return building(func(dst []byte, args []*vector.Vector, row int) ([]byte, error) {
			kept, err := cutToLength(args[0].Strings[row], t, c)
			return format.AppendPadded(dst, kept, t.Length()), err
		})(site)
	case timeOfDay:
		return each1(func(x int64) int64 { return datetime.RoundTime(x, int(t.Typmod())) })
	case timestamp, timestamptz:
		return each1(func(x int64) int64 { return datetime.Round(x, int(t.Typmod())) })
	}
	return func(*vector.Vector, []*vector.Vector) error {
		return sqlerr.Unsupported("a modifier on type %s", t.Kind)
	}
}

func cutToLength(s string, t types.Type, c Coercion) (string, error) {
	kept, rest := cutChars(s, int64(t.Length()))
	if c != Explicit && strings.TrimLeft(rest, " ") != "" {
		return "", sqlerr.New(sqlerr.StringDataRightTruncation, "value too long for type %s", t)
	}
	return kept, nil
}
