package function

import (
	"cmp"

	"github.com/millrace-db/millrace/internal/format"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

func parseText(to types.Kind, env *Env) Kernel {
	parse, pace := format.TextParser(to.Type(), env.Zone), newPacer(Site{Env: env})
	copies := to == document || to == bytea || to.IsArray()
	return func(dst *vector.Vector, args []*vector.Vector) (err error) {
		pace.beginBatch()
		for row := 0; row < dst.Len && err == nil; row++ {
			switch err = parse(dst, row, args[0].Strings[row]); {
			case err != nil:
			case copies:
				err = cmp.Or(pace.keep(len(dst.Strings[row])), pace.spend(len(dst.Strings[row])))
			case to == decimal && dst.Decimals[row].IsWide():
				err = pace.keepWide(dst.Decimals[row])
			}
		}
		return err
	}
}

// throughText casts to a kind of text that keeps only the start of a value.
func throughText(from, to types.Kind, site Site) Kernel {
	toText := byPrinting(from, site)
	if from == bpchar {
		toText = byCasting(from, site)
	}
	if toText != nil {
		return converting(0, text, toText, parseText(to, site.Env))
	}
	return parseText(to, site.Env)
}

// printText passes over NULLs, for concat.
func printText(from types.Kind, env *Env) Kernel {
	appendValue := format.TextPrinter(from.Type(), env.Zone)
	var buffer []byte
	pace := newPacer(Site{Env: env})
	isString := from.Class() == types.StringClass
	return func(dst *vector.Vector, args []*vector.Vector) (err error) {
		pace.beginBatch()
		for row := range dst.Len {
			if args[0].IsNull(row) {
				continue
			}
			if isString && len(args[0].Strings[row]) >= shortValue {
				if buffer, err = pace.reserve(buffer[:0], format.Bulk(args[0], row)); err != nil {
					return err
				}
			}
			buffer = appendValue(buffer[:0], args[0], row)
			if err := pace.keep(len(buffer)); err != nil {
				return err
			}
			if err := pace.spend(len(buffer)); err != nil {
				return err
			}
			dst.Strings[row] = dst.CopyBytes(buffer)
		}
		return nil
	}
}
