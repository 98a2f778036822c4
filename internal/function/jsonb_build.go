package function

import (
	"slices"
	"strconv"

	"github.com/millrace-db/millrace/internal/jsonb"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

// SetJSONBPath is the name under which Resolve finds the document after UPDATE SET document[step]... = value.
// Its arguments are in that order.
const SetJSONBPath = "jsonb with path"

func init() {
	documents.registerTemplate("to_jsonb", "Converts a value. Arrays become arrays, and what is not a number or a boolean becomes a string.",
		example{"to_jsonb(timestamp '2024-05-01 12:00')", `"2024-05-01T12:00:00"`}, template{"to_jsonb(any) → jsonb", toJSONB})
	documents.registerTemplate("jsonb_build_array", "An array of the arguments. NULL becomes null.", example{"jsonb_build_array(1, 'a', NULL)", `[1, "a", null]`},
		template{"jsonb_build_array(any, ...) → jsonb", func(name string, args []types.Type) (*Func, error) { return constructor(name, args, buildArray), nil }})
	documents.registerTemplate("jsonb_build_object", "An object of keys and values in turn. A NULL value becomes null.", example{"jsonb_build_object('a', 1)", `{"a": 1}`},
		template{"jsonb_build_object(any, ...) → jsonb", func(name string, args []types.Type) (*Func, error) { return constructor(name, args, buildObject), nil }})
	documents.register("jsonb_object", "An object of strings, from keys and values in turn or from an array of each.", example{"jsonb_object('{a,1}')", `{"a": "1"}`},
		takes(text.Array()).prepares(document, composing(objectOfTexts)), takes(text.Array(), text.Array()).prepares(document, composing(objectOfTexts)))

	documents.register("||", "Merges two objects, where the second wins, or else joins two arrays.", example{`'{"a": 1}'::jsonb || '{"b": 2}'`, `{"a": 1, "b": 2}`},
		takes(document, document).prepares(document, composing(concatJSONB)))
	documents.register("-", "Removes keys or elements that are those texts, or the element at an index.", example{`'{"a": 1, "b": 2}'::jsonb - 'a'`, `{"b": 2}`},
		over([]types.Kind{text, text.Array(), int4}, func(k types.Kind) []*Func { return takes(document, k).prepares(document, composing(subtractJSONB)) }))
	documents.register("#-", "Removes what is at a path.", example{`'{"a": [1, 2]}'::jsonb #- '{a,0}'`, `{"a": [2]}`},
		takes(document, text.Array()).prepares(document, editing(jsonb.Delete, jsonb.Delete)))
	documents.register("jsonb_set", "Replaces what is at a path. Adds it if only the last step is missing, unless the last argument is false.",
		example{`jsonb_set('{"a": 1}', '{b}', '2')`, `{"a": 1, "b": 2}`},
		withOptional(document, editing(jsonb.Set, jsonb.Replace), 3, document, text.Array(), document, boolean))
	documents.register("jsonb_insert", "Adds a key, or an element before the one at a path: after it if the last argument is true.",
		example{`jsonb_insert('[1, 3]', '{1}', '2')`, "[1, 2, 3]"},
		takes(document, text.Array(), document).prepares(document, editing(jsonb.InsertBefore, jsonb.InsertBefore)),
		takes(document, text.Array(), document, boolean).prepares(document, editing(jsonb.InsertAfter, jsonb.InsertBefore)))
	documents.register("jsonb_strip_nulls", "Removes keys whose value is null at any depth, and null elements too if the last argument is true.",
		example{`jsonb_strip_nulls('{"a": null, "b": [null]}')`, `{"b": [null]}`}, withOptional(document, composing(stripNulls), 1, document, boolean))
	documents.registerTemplate(SetJSONBPath, "", example{}, template{instantiate: assignPath})
}

// withOptional returns an overload for each number of arguments from required on.
func withOptional(result types.Kind, prepare func(Site) Kernel, required int, args ...types.Kind) (overloads []*Func) {
	for n := required; n <= len(args); n++ {
		overloads = append(overloads, takes(args[:n]...).prepares(result, prepare)...)
	}
	return overloads
}

// A composer adds the result for one row to an empty Builder.
type composer func(b *jsonb.Builder, args []*vector.Vector, row int) error

// composing makes documents without an allocation per row.
func composing(prepare func(Site) composer) func(Site) Kernel {
	return func(site Site) Kernel {
		var b jsonb.Builder
		compose, pace := prepare(site), newPacer(site)
		return byRow(pace, func(dst *vector.Vector, args []*vector.Vector, row int) error {
			if err := pace.expect(stringBytes(args, row, row+1)); err != nil { // one long value may be many of them
				return err
			}
			b.Reset()
			if err := compose(&b, args, row); err != nil {
				return err
			}
			value, err := b.Finish()
			dst.Strings[row] = dst.CopyBytes(value)
			return err
		})
	}
}

// anyTypes returns the signature of a function that takes its arguments as they are, and literals as text.
func anyTypes(name string, args []types.Type) signature {
	s := signature{Name: name, SeesNulls: true}
	for _, t := range args {
		if t.Kind == types.Unknown {
			t = text.Type()
		} else if t.Kind.Elem() == timestamptz {
			s.Volatility = Stable
		}
		s.Args = append(s.Args, t.Plain())
	}
	return s
}

func constructor(name string, args []types.Type, prepare func(Site) composer) *Func {
	return anyTypes(name, args).prepares(document, composing(prepare))[0]
}

func toJSONB(name string, args []types.Type) (*Func, error) {
	if len(args) != 1 {
		return nil, undefined(name, args)
	}
	if args[0].Kind == types.Unknown {
		return nil, sqlerr.New(sqlerr.DatatypeMismatch, "could not determine polymorphic type because input has type unknown")
	}
	f := constructor(name, args, func(site Site) composer {
		write := JSONBValues(site.Args[0], site.Env)
		return func(b *jsonb.Builder, args []*vector.Vector, row int) error {
			write(b, args[0], row)
			return nil
		}
	})
	f.SeesNulls = false
	return f, nil
}

func jsonbWriters(site Site) (writers []JSONBWriter) {
	for _, t := range site.Args {
		writers = append(writers, JSONBValues(t, site.Env))
	}
	return writers
}

func buildArray(site Site) composer {
	writers := jsonbWriters(site)
	return func(b *jsonb.Builder, args []*vector.Vector, row int) error {
		b.Begin(jsonb.Array)
		for i, write := range writers {
			write(b, args[i], row)
		}
		b.End()
		return nil
	}
}

func buildObject(site Site) composer {
	writers, failures := jsonbWriters(site), make([]error, len(site.Args))
	for i := 0; i < len(writers); i += 2 {
		writers[i], failures[i] = JSONBKeys(site.Args[i], site.Env)
	}
	return func(b *jsonb.Builder, args []*vector.Vector, row int) error {
		if len(args)%2 != 0 {
			return sqlerr.New(sqlerr.InvalidParameterValue, "argument list must have even number of elements").
				WithHint("The arguments of jsonb_build_object() must consist of alternating keys and values.")
		}
		b.Begin(jsonb.Object)
		for i, write := range writers {
			if i%2 == 0 && args[i].IsNull(row) {
				return sqlerr.New(sqlerr.InvalidParameterValue, "argument %d: key must not be null", i+1)
			} else if failures[i] != nil {
				return failures[i]
			}
			write(b, args[i], row)
		}
		b.End()
		return nil
	}
}

func objectOfTexts(site Site) composer {
	var first, last textList
	write := JSONBValues(text.Type(), site.Env)
	return func(b *jsonb.Builder, args []*vector.Vector, row int) error {
		keys, values, stride := first.of(args[0].Strings[row]), &first.Vector, 2
		if len(args) == 2 {
			values, stride = last.of(args[1].Strings[row]), 1
		}
		switch {
		case keys.Len%stride != 0:
			return sqlerr.New(sqlerr.ArraySubscriptError, "array must have even number of elements")
		case keys.Len != values.Len && min(keys.Len, values.Len) == 0:
			return sqlerr.New(sqlerr.ArraySubscriptError, "wrong number of array subscripts")
		case keys.Len != values.Len:
			return sqlerr.New(sqlerr.ArraySubscriptError, "mismatched array dimensions")
		}
		b.Begin(jsonb.Object)
		for i := 0; i < keys.Len; i += stride {
			if keys.IsNull(i) {
				return sqlerr.New(sqlerr.NullValueNotAllowed, "null value not allowed for object key")
			}
			b.Key(keys.Strings[i])
			write(b, values, i+stride-1)
		}
		b.End()
		return nil
	}
}

func concatJSONB(Site) composer {
	return func(b *jsonb.Builder, args []*vector.Vector, row int) error {
		b.Concat(jsonb.Value(args[0].Strings[row]), jsonb.Value(args[1].Strings[row]))
		return nil
	}
}

func subtractJSONB(site Site) composer {
	var list textList
	var sorted []string
	return func(b *jsonb.Builder, args []*vector.Vector, row int) error {
		v := jsonb.Value(args[0].Strings[row])
		switch sorted = sorted[:0]; site.Args[1].Kind {
		case int4:
			return b.WithoutElement(v, int(args[1].Ints[row]))
		case text:
			sorted = append(sorted, args[1].Strings[row])
		default:
			keys := list.of(args[1].Strings[row])
			for i := range keys.Len {
				if !keys.IsNull(i) {
					sorted = append(sorted, keys.Strings[i])
				}
			}
			slices.Sort(sorted)
		}
		return b.Without(v, func(key string) bool {
			_, found := slices.BinarySearch(sorted, key)
			return found
		})
	}
}

func stripNulls(Site) composer {
	return func(b *jsonb.Builder, args []*vector.Vector, row int) error {
		b.WithoutNulls(jsonb.Value(args[0].Strings[row]), len(args) > 1 && args[1].Ints[row] != 0)
		return nil
	}
}

// editing takes a document, a path, and perhaps a value and a boolean. It acts as usual unless that is false.
func editing(usual, otherwise jsonb.Action) func(Site) Kernel {
	return composing(func(Site) composer {
		var list textList
		return func(b *jsonb.Builder, args []*vector.Vector, row int) error {
			edit := jsonb.Edit{Action: usual}
			edit.Path, edit.Broken = list.path(args[1].Strings[row])
			if len(args) > 2 {
				edit.Value = jsonb.Value(args[2].Strings[row])
			}
			if len(args) > 3 && args[3].Ints[row] == 0 {
				edit.Action = otherwise
			}
			return b.Edited(jsonb.Value(args[0].Strings[row]), &edit)
		}
	})
}

func assignPath(name string, args []types.Type) (*Func, error) {
	if len(args) < 3 {
		return nil, undefined(name, args)
	}
	s := signature{Name: name, SeesNulls: true, Args: slices.Repeat([]types.Type{document.Type()}, len(args))}
	for i := 1; i < len(args)-1; i++ {
		switch {
		case castsImplicitly(args[i], text.Type()):
			s.Args[i] = text.Type()
		case castsImplicitly(args[i], int4.Type()):
			s.Args[i] = int4.Type()
		default:
			return nil, sqlerr.New(sqlerr.DatatypeMismatch, "subscript type %s is not supported", args[i].Kind).
				WithHint("jsonb subscript must be coercible to either integer or text.")
		}
	}
	return s.prepares(document, composing(assignSteps))[0], nil
}

func assignSteps(site Site) composer {
	constantOf := func(text string) jsonb.Value {
		value, _ := jsonb.Parse(nil, text) // valid JSON
		return jsonb.Value(value)
	}
	null, empty, edit := constantOf("null"), constantOf("{}"), jsonb.Edit{Action: jsonb.Assign, Expect: newPacer(site).expectElements}
	if site.Args[1].Kind == int4 {
		empty = constantOf("[]")
	}
	return func(b *jsonb.Builder, args []*vector.Vector, row int) error {
		edit.Path, edit.Value = edit.Path[:0], null
		for _, step := range args[1 : len(args)-1] {
			switch {
			case step.IsNull(row):
				return sqlerr.New(sqlerr.NullValueNotAllowed, "jsonb subscript in assignment must not be null")
			case step.Type.Kind.IsInteger():
				edit.Path = append(edit.Path, strconv.FormatInt(step.Ints[row], 10))
			default:
				edit.Path = append(edit.Path, step.Strings[row])
			}
		}
		if value := args[len(args)-1]; !value.IsNull(row) {
			edit.Value = jsonb.Value(value.Strings[row])
		}
		if args[0].IsNull(row) {
			return b.Edited(empty, &edit)
		}
		return b.Edited(jsonb.Value(args[0].Strings[row]), &edit)
	}
}
