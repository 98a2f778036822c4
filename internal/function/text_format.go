package function

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

func init() {
	texts.registerTemplate("concat", "Joins values of any types, leaving out NULLs.", example{"concat('a', NULL, 1)", "a1"},
		template{"concat(any, ...) → text", concat})
	texts.registerTemplate("concat_ws", "`concat` with a separator.", example{"concat_ws('-', 'a', NULL, 1)", "a-1"},
		template{"concat_ws(text, any, ...) → text", directed(2, appendSeparated)})
	texts.registerTemplate("format", "Fills in `%s` with a value, `%I` with a quoted name and `%L` with a quoted literal. `%2$-8s` has a position and a width.",
		example{"format('%I = %L', 'a b', 1)", `"a b" = '1'`}, template{"format(text, any, ...) → text", directed(1, appendFormatted)})
	texts.register("quote_ident", "A name as SQL writes it.", example{"quote_ident('order')", `"order"`},
		takes(text).prepares(text, building(func(dst []byte, args []*vector.Vector, row int) ([]byte, error) {
			return appendIdentifier(dst, args[0].Strings[row]), nil
		})))
	texts.registerTemplate("quote_literal", "A value as a string constant of SQL.", example{"quote_literal('it''s')", "'it''s'"},
		template{"quote_literal(any) → text", quoting(false)})
	texts.registerTemplate("quote_nullable", "`quote_literal` that writes NULL as `NULL`.", example{"length(quote_nullable(NULL))", "4"},
		template{"quote_nullable(any) → text", quoting(true)})
	comparison.registerTemplate("num_nulls", "Number of arguments that are NULL.", example{"num_nulls(1, NULL, 'a')", "1"},
		template{"num_nulls(any, ...) → integer", countingNulls(true)})
	comparison.registerTemplate("num_nonnulls", "Number of arguments that are not NULL.", example{"num_nonnulls(1, NULL, 'a')", "2"},
		template{"num_nonnulls(any, ...) → integer", countingNulls(false)})
}

// A textMaker returns a kernel that makes text of another kind, or nil if the values are that text already.
type textMaker func(from types.Kind, site Site) Kernel

// byPrinting and byCasting differ: true is "t" for one and "true" for the other. Both pass over NULLs.
func byPrinting(from types.Kind, site Site) Kernel {
	if from.IsText() {
		return nil
	}
	return printText(from, site.Env)
}

func byCasting(from types.Kind, site Site) Kernel {
	switch from {
	case boolean:
		return each1(func(b int64) string { return [...]string{"false", "true"}[b&1] })
	case types.Char:
		return each1(func(s string) string { return strings.TrimRight(s, " ") })
	}
	return byPrinting(from, site)
}

// onTexts completes a function that works on the text of its arguments.
func (s signature) onTexts(toText textMaker, prepare func(Site) Kernel) *Func {
	return s.prepares(text, func(site Site) Kernel {
		var conversions []convertedArg
		for i, t := range s.Args {
			if convert := toText(t.Kind, site); convert != nil {
				conversions = append(conversions, convertedArg{position: i, convert: convert})
			}
		}
		return convertingAll(conversions, text, prepare(site))
	})[0]
}

func joinWithText(name string, args []types.Type) (*Func, error) {
	isString := func(t types.Type) bool { return t.Kind.IsText() || t.Kind == types.Unknown }
	if len(args) != 2 || !slices.ContainsFunc(args, isString) || slices.ContainsFunc(args, types.Type.IsArray) {
		return nil, undefined(name, args)
	}
	s := anyTypes(name, args)
	s.SeesNulls = false
	return s.onTexts(byCasting, expanding(appendAll)), nil
}

func concat(name string, args []types.Type) (*Func, error) {
	if len(args) == 0 {
		return nil, undefined(name, args)
	}
	return anyTypes(name, args).onTexts(byPrinting, expanding(appendAll)), nil
}

// directed makes a function whose first argument says what to do with the others, and gives NULL if it is NULL.
func directed(required int, appendRow expander) func(string, []types.Type) (*Func, error) {
	return func(name string, args []types.Type) (*Func, error) {
		if len(args) < required || !castsImplicitly(args[0], text.Type()) {
			return nil, undefined(name, args)
		}
		s := anyTypes(name, args)
		s.Args[0] = text.Type()
		return s.onTexts(byPrinting, func(site Site) Kernel {
			var buffer []byte
			pace := newPacer(site)
			return byRow(pace, func(dst *vector.Vector, args []*vector.Vector, row int) (err error) {
				if args[0].IsNull(row) {
					dst.SetNull(row)
					return nil
				}
				buffer, err = appendRow(pace, buffer[:0], args, row)
				dst.Strings[row] = dst.CopyBytes(buffer)
				return err
			})
		}), nil
	}
}

func appendSeparated(p *pacer, dst []byte, args []*vector.Vector, row int) ([]byte, error) {
	separator := ""
	for _, arg := range args[1:] {
		if arg.IsNull(row) {
			continue
		}
		if err := p.expect(len(dst) + len(separator) + len(arg.Strings[row])); err != nil {
			return nil, err
		}
		dst, separator = append(append(dst, separator...), arg.Strings[row]...), args[0].Strings[row]
	}
	return dst, nil
}

func quoting(nullable bool) func(string, []types.Type) (*Func, error) {
	return func(name string, args []types.Type) (*Func, error) {
		if len(args) != 1 {
			return nil, undefined(name, args)
		}
		s := anyTypes(name, args)
		s.SeesNulls = nullable
		return s.onTexts(byCasting, building(func(dst []byte, args []*vector.Vector, row int) ([]byte, error) {
			return appendLiteral(dst, args[0], row), nil
		})), nil
	}
}

func countingNulls(wanted bool) func(string, []types.Type) (*Func, error) {
	return func(name string, args []types.Type) (*Func, error) {
		if len(args) == 0 {
			return nil, undefined(name, args)
		}
		return anyTypes(name, args).is(Immutable).gives(int4, func(dst *vector.Vector, args []*vector.Vector) error {
			clear(dst.Ints)
			for _, arg := range args {
				for row := range dst.Ints {
					dst.Ints[row] += bit(arg.IsNull(row) == wanted)
				}
			}
			return nil
		})[0], nil
	}
}

func appendLiteral(dst []byte, v *vector.Vector, row int) []byte {
	if v.IsNull(row) {
		return append(dst, "NULL"...)
	}
	if strings.Contains(v.Strings[row], `\`) {
		dst = append(dst, 'E')
	}
	return appendQuoted(dst, v.Strings[row], '\'', '\\')
}

// appendQuoted doubles the quote and one other character.
func appendQuoted(dst []byte, s string, quote, other byte) []byte {
	dst = append(dst, quote)
	for i := range len(s) {
		if dst = append(dst, s[i]); s[i] == quote || s[i] == other {
			dst = append(dst, s[i])
		}
	}
	return append(dst, quote)
}

// keywords are the words that cannot stand for a name everywhere, in order.
var keywords = strings.Fields(`
	all analyse analyze and any array as asc asymmetric authorization between bigint binary bit boolean both case cast char
	character check coalesce collate collation column concurrently constraint create cross current_catalog current_date
	current_role current_schema current_time current_timestamp current_user dec decimal default deferrable desc distinct do
	else end except exists extract false fetch float for foreign freeze from full grant greatest group grouping having ilike
	in initially inner inout int integer intersect interval into is isnull join json json_array json_arrayagg json_exists
	json_object json_objectagg json_query json_scalar json_serialize json_table json_value lateral leading least left like
	limit localtime localtimestamp merge_action national natural nchar none normalize not notnull null nullif numeric offset
	on only or order out outer overlaps overlay placing position precision primary real references returning right row
	select session_user setof similar smallint some substring symmetric system_user table tablesample then time timestamp to
	trailing treat trim true union unique user using values varchar variadic verbose when where window with xmlattributes
	xmlconcat xmlelement xmlexists xmlforest xmlnamespaces xmlparse xmlpi xmlroot xmlserialize xmltable`)

func appendIdentifier(dst []byte, name string) []byte {
	_, isKeyword := slices.BinarySearch(keywords, name)
	if isKeyword || name == "" || name[0] <= '9' || strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789_") != "" {
		return appendQuoted(dst, name, '"', '"')
	}
	return append(dst, name...)
}

// A formatter reads the specifiers of format for one row. It keeps its first error.
type formatter struct {
	*meter
	rest string
	args []*vector.Vector
	row  int
	last int // the argument that was used last
	err  error
}

const percentHint = `For a single "%%" use "%%%%".`

func appendFormatted(p *pacer, dst []byte, args []*vector.Vector, row int) ([]byte, error) {
	f := formatter{meter: &p.meter, rest: args[0].Strings[row], args: args, row: row}
	for f.err == nil {
		plain, rest, found := strings.Cut(f.rest, "%")
		if dst, f.rest = append(dst, plain...), rest; !found {
			return dst, nil
		}
		if f.accept('%') {
			dst = append(dst, '%')
		} else {
			dst = f.appendSpecified(dst)
		}
	}
	return nil, f.err
}

func (f *formatter) fail(err error) {
	if f.err == nil {
		f.err = err
	}
}

func (f *formatter) accept(c byte) bool {
	if f.rest == "" {
		f.fail(sqlerr.New(sqlerr.InvalidParameterValue, "unterminated format() type specifier").WithHint(percentHint))
	} else if f.rest[0] == c {
		f.rest = f.rest[1:]
		return true
	}
	return false
}

// number returns -1 if no digit is next.
func (f *formatter) number() int {
	digits := f.rest[:len(f.rest)-len(strings.TrimLeft(f.rest, "0123456789"))]
	if f.rest = f.rest[len(digits):]; digits == "" {
		return -1
	}
	n, err := strconv.ParseInt(digits, 10, 32)
	if err != nil {
		f.fail(errNumberOutOfRange)
	}
	return int(n)
}

var errNumberOutOfRange = sqlerr.New(sqlerr.NumericOutOfRange, "number is out of range")

// position reads "n$" if that is next, and otherwise returns 0.
func (f *formatter) position() int {
	before := f.rest
	n := f.number()
	if n < 0 || !f.accept('$') {
		f.rest = before
		return 0
	}
	if n == 0 {
		f.fail(sqlerr.New(sqlerr.InvalidParameterValue, "format specifies argument 0, but arguments are numbered from 1"))
	}
	return n
}

// argument returns the one at a position, or for 0 the next one.
func (f *formatter) argument(position int) *vector.Vector {
	if f.last++; position > 0 {
		f.last = position
	}
	if f.last >= len(f.args) {
		f.fail(sqlerr.New(sqlerr.InvalidParameterValue, "too few arguments for format()"))
		return f.args[0]
	}
	return f.args[f.last]
}

func (f *formatter) widthFrom(position int) int {
	arg := f.argument(position)
	if arg.IsNull(f.row) || f.err != nil {
		return 0
	}
	n, err := strconv.ParseInt(strings.TrimSpace(arg.Strings[f.row]), 10, 32)
	if err != nil {
		f.fail(sqlerr.New(sqlerr.InvalidTextRepresentation, `invalid input syntax for type integer: "%s"`, arg.Strings[f.row]))
	} else if n == math.MinInt32 {
		f.fail(errNumberOutOfRange)
	}
	return int(n)
}

func (f *formatter) appendSpecified(dst []byte) []byte {
	position, onLeft, width, widthPosition := f.position(), false, 0, -1
	for f.accept('-') {
		onLeft = true
	}
	if !f.accept('*') {
		width = max(f.number(), 0)
	} else if widthPosition = f.position(); f.number() >= 0 && widthPosition == 0 {
		f.fail(sqlerr.New(sqlerr.InvalidParameterValue, `width argument position must be ended by "$"`))
	}
	verb, _ := utf8.DecodeRuneInString(f.rest)
	if !f.accept('s') && !f.accept('I') && !f.accept('L') {
		f.fail(sqlerr.New(sqlerr.InvalidParameterValue, `unrecognized format() type specifier "%c"`, verb).WithHint(percentHint))
	}
	if widthPosition >= 0 {
		width = f.widthFrom(widthPosition)
	}
	arg, start := f.argument(position), len(dst)
	switch {
	case verb == 'L':
		dst = appendLiteral(dst, arg, f.row)
	case verb == 'I' && arg.IsNull(f.row):
		f.fail(sqlerr.New(sqlerr.NullValueNotAllowed, "null values cannot be formatted as an SQL identifier"))
	case verb == 'I':
		dst = appendIdentifier(dst, arg.Strings[f.row])
	case !arg.IsNull(f.row):
		dst = append(dst, arg.Strings[f.row]...)
	}
	end := len(dst)
	padding := max(max(width, -width)-utf8.RuneCount(dst[start:]), 0)
	if f.fail(f.expect(end + padding)); f.err != nil {
		return nil
	}
	if dst, _ = f.appendCopies(dst, " ", int64(padding)); !onLeft && width > 0 { // the length was checked
		copy(dst[start+padding:], dst[start:end])
		_, _ = f.appendCopies(dst[:start], " ", int64(padding))
	}
	return dst
}
