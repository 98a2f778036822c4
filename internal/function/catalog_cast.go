package function

import (
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

var referenceClasses = map[types.Kind]Class{
	regclass: Relations, types.RegType: Types, types.RegProc: Functions, types.RegNamespace: Schemas, types.RegRole: Roles,
}

func init() {
	for k, sample := range map[types.Kind]string{
		regclass: "pg_class", types.RegType: "integer", types.RegProc: "pg_sleep", types.RegNamespace: "public", types.RegRole: "millrace",
	} {
		catalogs.register("to_"+k.String(), "The cast to `"+k.String()+"`, but NULL if there is no such object.",
			example{"to_" + k.String() + "('" + sample + "')", sample}, takes(text).asks(k, func(q question) (any, error) {
				value, err := referenceOf(k)(q)
				if isAbsence(err) {
					return nil, nil
				}
				return value, err
			}))
	}
	catalogs.register("parse_ident", "The parts of a qualified name. What follows it is an error, unless the second argument is false.",
		example{`parse_ident('Sales."Q1"')`, "{sales,Q1}"}, withOptional(text.Array(), parseIdentifiers, 1, text, boolean))
}

// isAbsence reports whether err says that there is no such object. A type that Millrace lacks is absent too.
func isAbsence(err error) bool {
	if err == nil {
		return false
	}
	switch sqlerr.From(err).Code {
	case sqlerr.UndefinedTable, sqlerr.UndefinedObject, sqlerr.UndefinedFunction, sqlerr.AmbiguousFunction, sqlerr.InvalidSchemaName,
		sqlerr.InvalidName, sqlerr.FeatureNotSupported:
		return true
	}
	return false
}

func isIdentifier(k types.Kind) bool { return k == oid || k.IsReference() }

// identifierCoercion is leastCoercion where either kind is an oid or a reference.
func identifierCoercion(from, to types.Kind) (_ Coercion, ok bool) {
	switch {
	case from.IsInteger(), from == oid && to.IsReference(), from.IsReference() && to == oid, to == regclass && (from == text || from == varchar):
		return Implicit, true
	case from.IsText():
		return Explicit, true
	}
	return Assignment, to.IsText() || to == int4 || to == bigint
}

// identifierConversion is conversion from or to an oid or a reference, other than to text and from text to an oid.
func identifierConversion(from, to types.Kind) (func(Site) Kernel, Volatility) {
	if to.IsReference() {
		return referenceOf(to).kernel, Stable
	}
	narrow := func(n int64) (int64, error) { return asOID(n, from) }
	if to == int4 {
		narrow = func(n int64) (int64, error) { return int64(int32(n)), nil }
	}
	if !from.IsReference() {
		return func(Site) Kernel { return try1(narrow) }, Immutable
	}
	return func(Site) Kernel {
		return try1(func(value string) (int64, error) {
			oid, _ := types.SplitReference(value)
			return narrow(oid)
		})
	}, Immutable
}

func asOID(n int64, from types.Kind) (int64, error) {
	if from == bigint && (n < 0 || n > math.MaxUint32) {
		return 0, sqlerr.New(sqlerr.NumericOutOfRange, "OID out of range")
	}
	return int64(uint32(n)), nil
}

// referenceOf makes a reference of a number or a name.
func referenceOf(k types.Kind) answer {
	class := referenceClasses[k]
	return func(q question) (_ any, err error) {
		var oid int64
		if from := q.args[0].Type.Kind; from.Class() == types.IntClass {
			oid, err = asOID(q.number(0), from)
		} else {
			oid, err = findReferenced(q, class, q.text(0))
		}
		if err != nil {
			return nil, err
		}
		qualifier, name := q.Name(class, oid)
		var spelled []byte
		switch {
		case oid == 0:
			spelled = []byte("-")
		case name == "":
			spelled = strconv.AppendInt(nil, oid, 10)
		case class == Types:
			spelled = []byte(name)
		case qualifier != "":
			spelled = append(appendIdentifier(nil, qualifier), '.')
			fallthrough
		default:
			spelled = appendIdentifier(spelled, name)
		}
		return types.Reference(oid, string(spelled)), nil
	}
}

func findReferenced(c Catalog, class Class, text string) (int64, error) {
	if oid, err := strconv.ParseUint(text, 10, 32); err == nil || text == "-" {
		return int64(oid), nil
	}
	if class == Types {
		return c.Find(class, text)
	}
	return findQualified(c, class, text)
}

func findQualified(c Catalog, class Class, text string) (int64, error) {
	parts, rest := splitName(text, anyWord)
	if parts == nil || rest != "" || len(parts) > 1 && (class == Schemas || class == Roles) {
		return 0, sqlerr.New(sqlerr.InvalidName, "invalid name syntax")
	}
	for i, part := range parts { // as the parser cuts them
		parts[i] = strings.ToValidUTF8(part[:min(len(part), types.MaxNameBytes)], "")
	}
	return c.Find(class, parts...)
}

// The name of an object is read with less care than SQL is: 'my-table' needs no quotes, and nor does 'user'.
var (
	anyWord = regexp.MustCompile(`^\s*(?:"((?:[^"]|"")+)"|([^\s."][^\s.]*))\s*`)
	sqlWord = regexp.MustCompile(`^\s*(?:"((?:[^"]|"")+)"|([a-zA-Z_[:^ascii:]][\w$[:^ascii:]]*))\s*`)
)

// splitName reads words that are parted by dots. It returns nil if one is missing.
func splitName(text string, word *regexp.Regexp) (parts []string, rest string) {
	for more := true; more; {
		match := word.FindStringSubmatch(text)
		if match == nil {
			return nil, text
		}
		parts = append(parts, strings.ReplaceAll(match[1], `""`, `"`)+strings.Map(lowerASCII, match[2]))
		text, more = strings.CutPrefix(text[len(match[0]):], ".")
	}
	return parts, text
}

func lowerASCII(r rune) rune {
	if 'A' <= r && r <= 'Z' {
		return r - 'A' + 'a'
	}
	return r
}

func parseIdentifiers(site Site) Kernel {
	return arrayRecipe(func(m *arrayMaker, args []*vector.Vector, row int) error {
		text := args[0].Strings[row]
		if err := m.expectElements(strings.Count(text, ".")); err != nil {
			return err
		}
		parts, rest := splitName(text, sqlWord)
		if parts == nil || rest != "" && (len(args) == 1 || args[1].Ints[row] != 0) {
			return sqlerr.New(sqlerr.InvalidParameterValue, `string is not a valid identifier: "%s"`, text)
		}
		for _, part := range parts {
			vector.Push(&m.elems, part)
		}
		m.take(0)
		return nil
	}).kernel(site)
}
