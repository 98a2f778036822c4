package function

import (
	"github.com/millrace-db/millrace/internal/jsonb"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

// Clients' catalog queries call this one function of the type json.
func init() {
	catalogs.registerTemplate("json_build_object", "`jsonb_build_object` as json, which keeps the order of keys and can only be cast to jsonb or text.",
		example{"json_build_object('b', 1, 'a', 'x')", `{"b" : 1, "a" : "x"}`},
		template{"json_build_object(any, ...) → json", func(name string, args []types.Type) (*Func, error) {
			return anyTypes(name, args).prepares(types.JSON, buildJSONObject)[0], nil
		}})
}

func buildJSONObject(site Site) Kernel {
	var b jsonb.Builder
	check, writers := buildObject(site), jsonbWriters(site)
	keys := make([]func(*vector.Vector, int) string, len(writers))
	for i := 0; i < len(keys); i += 2 {
		keys[i] = jsonSpelling(site.Args[i], site.Env)
	}
	return expanding(func(p *pacer, dst []byte, args []*vector.Vector, row int) ([]byte, error) {
		if err := p.expect(stringBytes(args, row, row+1)); err != nil {
			return nil, err
		}
		b.Reset()
		if err := check(&b, args, row); err != nil {
			return nil, err
		}
		dst = append(dst, '{')
		for i, write := range writers {
			if i > 0 {
				dst = append(dst, [...]string{", ", " : "}[i%2]...)
			}
			if keys[i] != nil {
				dst = jsonb.AppendQuoted(dst, keys[i](args[i], row))
				continue
			} else if site.Args[i].Kind == types.JSON && !args[i].IsNull(row) {
				dst = append(dst, args[i].Strings[row]...)
				continue
			}
			b.Reset()
			write(&b, args[i], row)
			value, err := b.Finish()
			if err == nil {
				dst, err = p.appendDocument(dst, jsonb.Value(vector.AsString(value)))
			}
			if err != nil {
				return nil, err
			}
		}
		return append(dst, '}'), nil
	})(site)
}
