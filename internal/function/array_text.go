package function

import (
	"strings"
	"unicode/utf8"

	"github.com/millrace-db/millrace/internal/format"
	"github.com/millrace-db/millrace/internal/vector"
)

func init() {
	arrays.register("array_to_string", "Joins the elements with a delimiter. NULLs are left out, or written as the third argument.",
		example{"array_to_string(ARRAY[1, NULL, 3], ',', '*')", "1,*,3"},
		takes(anyArray, text).is(Stable).prepares(text, joinElements), takes(anyArray, text, text).is(Stable).withNulls().prepares(text, joinElements))
	arrays.register("string_to_array", "Splits text at a delimiter, or into characters if that is NULL. Fields that equal the third argument are NULL.",
		example{"string_to_array('a,,c', ',', '')", "{a,NULL,c}"},
		takes(text, text).withNulls().prepares(text.Array(), splitToArrays), takes(text, text, text).withNulls().prepares(text.Array(), splitToArrays))
	fields := func(Site) Cursor { return new(fieldCursor) }
	sets.register("string_to_table", "The elements of `string_to_array`.", example{"(SELECT max(f) FROM string_to_table('a,c,b', ',') AS f)", "c"},
		takes(text, text).withNulls().yields(fields, setOf(text)), takes(text, text, text).withNulls().yields(fields, setOf(text)))
}

func joinElements(site Site) Kernel {
	source, appendValue := newElements(site, 0), format.TextPrinter(site.Args[0].Elem(), site.Env.Zone)
	join := expanding(func(p *pacer, dst []byte, args []*vector.Vector, row int) ([]byte, error) {
		if args[0].IsNull(row) || args[1].IsNull(row) {
			return dst, nil
		}
		delimiter := ""
		for i := range source.load(args, row).Len {
			switch err := p.expect(len(dst) + format.Bulk(&source.Vector, i)); {
			case err != nil:
				return nil, err
			case !source.IsNull(i):
				dst = appendValue(append(dst, delimiter...), &source.Vector, i)
			case len(args) == 3 && !args[2].IsNull(row):
				dst = append(append(dst, delimiter...), args[2].Strings[row]...)
			default:
				continue
			}
			delimiter = args[1].Strings[row]
		}
		return dst, nil
	})(site)
	return func(dst *vector.Vector, args []*vector.Vector) error {
		for _, arg := range args[:2] {
			for row := range arg.Nulls.Ones() {
				dst.SetNull(row)
			}
		}
		return join(dst, args)
	}
}

func splitToArrays(site Site) Kernel {
	var fields fieldCursor
	return arrayRecipe(func(m *arrayMaker, args []*vector.Vector, row int) error {
		m.isNull = args[0].IsNull(row)
		fields.start(args, row)
		for fields.appendTo(&m.elems, vector.BlockRows) == vector.BlockRows {
			if err := m.expectElements(m.elems.Len); err != nil {
				return err
			}
		}
		m.take(0)
		return nil
	}).kernel(site)
}

// A fieldCursor cuts text into fields.
type fieldCursor struct {
	rest, delimiter, nullText    string
	ended, byCharacter, hasNulls bool
}

func (c *fieldCursor) start(args []*vector.Vector, row int) {
	*c = fieldCursor{
		rest: args[0].Strings[row], delimiter: args[1].Strings[row], nullText: args[len(args)-1].Strings[row],
		byCharacter: args[1].IsNull(row), hasNulls: len(args) == 3 && !args[2].IsNull(row),
	}
	c.ended = args[0].IsNull(row) || c.rest == ""
}

func (c *fieldCursor) appendTo(dst *vector.Vector, limit int) (n int) {
	for ; n < limit && !c.ended; n++ {
		field, more := c.rest, false
		switch {
		case c.byCharacter:
			_, size := utf8.DecodeRuneInString(c.rest)
			field, c.rest, more = c.rest[:size], c.rest[size:], size < len(c.rest)
		case c.delimiter != "":
			field, c.rest, more = strings.Cut(c.rest, c.delimiter)
		}
		if c.ended = !more; c.hasNulls && field == c.nullText {
			dst.PushNull()
		} else {
			vector.Push(dst, field)
		}
	}
	return n
}

func (c *fieldCursor) Open(args []*vector.Vector, row int) error {
	c.start(args, row)
	return nil
}

func (c *fieldCursor) Next(dst []*vector.Vector, limit int) (int, error) {
	return c.appendTo(dst[0], limit), nil
}
