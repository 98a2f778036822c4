package function

import (
	"slices"
	"strings"

	"github.com/millrace-db/millrace/internal/jsonb"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

const document = types.JSONB

const documents topic = "JSON"

// These functions look into a document. What they return of it is not copied.
func init() {
	documents.register("->", "The value of a key, or an element counting from 0 or from the end if negative. NULL if there is none.",
		example{`'{"a": [1, 2]}'::jsonb -> 'a' -> -1`, "2"},
		takes(document, text).gives(document, findField), takes(document, int4).gives(document, findElement))
	documents.register("->>", "`->` as text. JSON's null gives NULL.", example{`'{"a": "b"}'::jsonb ->> 'a'`, "b"},
		takes(document, text).prepares(text, asText(findField)), takes(document, int4).prepares(text, asText(findElement)))
	documents.register("#>", "The value at a path of keys and indexes. `document[step]` is a path of one step.", example{`'{"a": [1, 2]}'::jsonb #> '{a,0}'`, "1"},
		takes(document, text.Array()).prepares(document, findPath))
	documents.register("#>>", "`#>` as text.", example{`'{"a": ["b"]}'::jsonb #>> '{a,0}'`, "b"},
		takes(document, text.Array()).prepares(text, func(site Site) Kernel { return asText(findPath(site))(site) }))
	documents.registerTemplate("jsonb_extract_path", "`#>` with an argument for each step.", example{`jsonb_extract_path('{"a": [1]}', 'a', '0')`, "1"},
		template{"jsonb_extract_path(jsonb, text, ...) → jsonb", extractPath(document)})
	documents.registerTemplate("jsonb_extract_path_text", "`#>>` with an argument for each step.", example{`jsonb_extract_path_text('{"a": "b"}', 'a')`, "b"},
		template{"jsonb_extract_path_text(jsonb, text, ...) → text", extractPath(text)})

	documents.register("@>", "Whether the first has all the pairs and elements of the second, at the same depth.",
		example{`'{"a": [1, 2], "b": 3}'::jsonb @> '{"a": [2]}'`, "t"}, takes(document, document).prepares(boolean, jsonbContains))
	documents.register("<@", "`@>` with its sides exchanged.", example{`'[1]'::jsonb <@ '[2, 1]'`, "t"},
		takes(document, document).prepares(boolean, func(site Site) Kernel { return swapped(jsonbContains(site)) }))
	documents.register("?", "Whether text is a key, or an element, at the top level.", example{`'{"a": 1}'::jsonb ? 'a'`, "t"},
		takes(document, text).prepares(boolean, paced(each2(func(v, key string) int64 { return bit(jsonb.Value(v).Has(key)) }))))
	documents.register("?|", "`?` for any of the texts.", example{`'{"a": 1}'::jsonb ?| '{a,b}'`, "t"},
		takes(document, text.Array()).prepares(boolean, hasKeys(true)))
	documents.register("?&", "`?` for all of the texts.", example{`'{"a": 1}'::jsonb ?& '{a,b}'`, "f"},
		takes(document, text.Array()).prepares(boolean, hasKeys(false)))

	documents.register("jsonb_typeof", "One of object, array, string, number, boolean and null.", example{`jsonb_typeof('1.5')`, "number"},
		takes(document).gives(text, each1(func(v string) string { return jsonb.Value(v).Kind().String() })))
	documents.register("jsonb_array_length", "Number of elements.", example{`jsonb_array_length('[1, [2, 3]]')`, "2"},
		takes(document).gives(int4, try1(jsonbArrayLength)))
	documents.register("jsonb_pretty", "The text with a line for each pair and element.", example{`length(jsonb_pretty('[1]'))`, "9"},
		takes(document).prepares(text, expanding(appendPretty)))
}

// appendDocument appends the text of one, which may be thousands of times its size.
func (p *pacer) appendDocument(dst []byte, v jsonb.Value) (_ []byte, err error) {
	if len(dst)+len(v) >= shortValue {
		if dst, err = p.reserve(dst, v.Bulk()); err != nil {
			return nil, err
		}
	}
	return jsonb.AppendText(dst, string(v)), nil
}

// appendPretty tries with more and more room, as the indents of a deep document can be a thousand times its size.
func appendPretty(p *pacer, dst []byte, args []*vector.Vector, row int) ([]byte, error) {
	for room := max(cap(dst), 4*len(args[0].Strings[row])); ; room *= 2 {
		if dst = jsonb.Value(args[0].Strings[row]).AppendPretty(dst[:0], room); len(dst) <= room {
			return dst, nil
		}
		if err := p.expect(len(dst)); err != nil {
			return nil, err
		}
	}
}

// isJSONPath reports whether a function or operator of PostgreSQL's needs the type jsonpath.
func isJSONPath(name string, args []types.Type) bool {
	return strings.HasPrefix(name, "jsonb_path_") || name == "@?" || name == "@@" && len(args) > 0 && args[0].Kind == document
}

func setFound(dst *vector.Vector, row int, v jsonb.Value) {
	if dst.Strings[row] = string(v); v == jsonb.Absent {
		dst.SetNull(row)
	}
}

func findField(dst *vector.Vector, args []*vector.Vector) error {
	for row, s := range args[0].Strings[:dst.Len] {
		setFound(dst, row, jsonb.Value(s).Field(args[1].Strings[row]))
	}
	return nil
}

func findElement(dst *vector.Vector, args []*vector.Vector) error {
	for row, s := range args[0].Strings[:dst.Len] {
		v, i := jsonb.Value(s), int(args[1].Ints[row])
		if !v.IsScalar() || i != 0 && i != -1 { // PostgreSQL takes a scalar for an array of itself
			v = v.Element(i)
		}
		setFound(dst, row, v)
	}
	return nil
}

func findSteps(dst *vector.Vector, args []*vector.Vector) error {
	for row, s := range args[0].Strings[:dst.Len] {
		v := jsonb.Value(s)
		for _, step := range args[1:] {
			v = v.Step(step.Strings[row])
		}
		setFound(dst, row, v)
	}
	return nil
}

// textList holds the elements of an array of text, and unpacks them again only when the array changes.
type textList struct {
	vector.Vector
	array []byte
}

func (l *textList) of(array string) *vector.Vector {
	if array != string(l.array) {
		l.array = append(l.array[:0], array...)
		l.SetElements(text.Array().Type(), array)
	}
	return &l.Vector
}

// path returns the elements before the first NULL, and whether there is one.
func (l *textList) path(array string) (steps []string, broken bool) {
	steps = l.of(array).Strings[:l.Len]
	for i := range l.Nulls.Ones() {
		return steps[:i], true
	}
	return steps, false
}

func findPath(Site) Kernel {
	var list textList
	return func(dst *vector.Vector, args []*vector.Vector) error {
		for row, s := range args[0].Strings[:dst.Len] {
			v := jsonb.Value(s)
			steps, broken := list.path(args[1].Strings[row])
			if broken {
				v = jsonb.Absent
			}
			for i := 0; i < len(steps) && v != jsonb.Absent; i++ {
				v = v.Step(steps[i])
			}
			setFound(dst, row, v)
		}
		return nil
	}
}

func extractPath(result types.Kind) func(string, []types.Type) (*Func, error) {
	return func(name string, args []types.Type) (*Func, error) {
		s := takes(append([]types.Kind{document}, slices.Repeat([]types.Kind{text}, max(len(args)-1, 1))...)...)
		if !slices.EqualFunc(args, s.Args, castsImplicitly) {
			return nil, undefined(name, args)
		}
		if s.Name = name; result == text {
			return s.prepares(text, asText(findSteps))[0], nil
		}
		return s.gives(document, findSteps)[0], nil
	}
}

// asText turns what a kernel finds into text.
func asText(find Kernel) func(Site) Kernel {
	return func(site Site) Kernel {
		var buffer []byte
		pace := newPacer(site)
		return func(dst *vector.Vector, args []*vector.Vector) error {
			err := find(dst, args)
			pace.beginBatch()
			for row := 0; row < dst.Len && err == nil; row++ {
				switch v := jsonb.Value(dst.Strings[row]); v.Kind() {
				case jsonb.Null:
					dst.SetNull(row)
				case jsonb.String:
					dst.Strings[row] = v.Text()
				default:
					if buffer, err = pace.appendDocument(buffer[:0], v); err == nil {
						err = pace.keep(len(buffer))
					}
					if err != nil {
						return err
					}
					dst.Strings[row], err = dst.CopyBytes(buffer), pace.spend(len(buffer))
				}
			}
			return err
		}
	}
}

func jsonbContains(site Site) Kernel {
	spend := newPacer(site).spend
	return try2(func(whole, part string) (int64, error) {
		if err := spend(len(part)); err != nil {
			return 0, err
		}
		found, err := jsonb.Value(whole).Contains(jsonb.Value(part), spend)
		return bit(found), err
	})
}

// hasKeys gives decisive as soon as that is the answer for one key. It passes over NULLs.
func hasKeys(decisive bool) func(Site) Kernel {
	return func(site Site) Kernel {
		var list textList
		pace := newPacer(site)
		return try2(func(v, array string) (int64, error) {
			keys := list.of(array)
			for i := range keys.Len {
				if err := pace.spend(len(v)); err != nil || !keys.IsNull(i) && jsonb.Value(v).Has(keys.Strings[i]) == decisive {
					return bit(decisive), err
				}
			}
			return bit(!decisive), nil
		})
	}
}

func jsonbArrayLength(s string) (int64, error) {
	switch v := jsonb.Value(s); v.Kind() {
	case jsonb.Array:
		return int64(v.Len()), nil
	case jsonb.Object:
		return 0, sqlerr.New(sqlerr.InvalidParameterValue, "cannot get array length of a non-array")
	}
	return 0, sqlerr.New(sqlerr.InvalidParameterValue, "cannot get array length of a scalar")
}
