package window

import (
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

var lookups = []entry{
	{
		name: "lag", signature: "(any [, n integer [, default]]) → the same",
		args: []types.Kind{anyKind, types.Int4, anyKind}, optional: 2, result: anyKind, compute: shifted(-1),
		description: "The value n rows earlier in the partition, or else the default. Unless given, they are 1 and NULL.",
		example:     "lag(x) OVER (ORDER BY name)", want: "NULL, 1, 2, 2",
	},
	{
		name: "lead", signature: "(any [, n integer [, default]]) → the same",
		args: []types.Kind{anyKind, types.Int4, anyKind}, optional: 2, result: anyKind, compute: shifted(1),
		description: "Likewise, n rows later.",
		example:     "lead(x, 2, 0) OVER (ORDER BY name)", want: "2, 7, 0, 0",
	},
	{
		name: "first_value", signature: "(any) → the same", args: []types.Kind{anyKind}, result: anyKind, compute: nthValue,
		description: "The value in the frame's first row.",
		example:     "first_value(name) OVER (ORDER BY name ROWS 1 PRECEDING)", want: "a, a, b, c",
	},
	{
		name: "last_value", signature: "(any) → the same", args: []types.Kind{anyKind}, result: anyKind, compute: lastValue,
		description: "The value in the frame's last row.",
		example:     "last_value(x) OVER (ORDER BY x RANGE BETWEEN CURRENT ROW AND 1 FOLLOWING)", want: "2, 2, 2, 7",
	},
	{
		name: "nth_value", signature: "(any, n integer) → the same", args: []types.Kind{anyKind, types.Int4}, result: anyKind, compute: nthValue,
		description: "The value in the frame's row n, from 1.",
		example:     "nth_value(name, 2) OVER (ORDER BY name)", want: "NULL, b, b, b",
	},
}

// A lookup says from which row each row takes its value.
type lookup struct {
	sources []uint32
	missing []uint32 // the rows that have none
}

func (c *Chunk) newLookup() *lookup { return &lookup{sources: make([]uint32, c.rows.Len)} }

func (l *lookup) miss(row int) { l.missing = append(l.missing, uint32(row)) }

// values gives NULL for the missing rows.
func (l *lookup) values(v *vector.Vector) *vector.Vector {
	out := new(vector.Vector)
	out.Gather(v, l.sources)
	for _, row := range l.missing {
		out.SetNull(int(row))
	}
	return out
}

func shifted(direction int) func(*Chunk, *Call) (*vector.Vector, error) {
	return func(c *Chunk, call *Call) (*vector.Vector, error) {
		l, args := c.newLookup(), call.Args.Cols
		var defaulted []uint32
		for i, p := range c.partition {
			source := i + direction
			if len(args) > 1 {
				if args[1].IsNull(i) {
					l.miss(i)
					continue
				}
				source = i + direction*int(args[1].Ints[i])
			}
			switch {
			case source >= int(p.from) && source < int(p.to):
				l.sources[i] = uint32(source)
			case len(args) > 2:
				defaulted = append(defaulted, uint32(i))
			default:
				l.miss(i)
			}
		}
		out := l.values(args[0])
		if defaulted != nil {
			replace(out, defaulted, args[2])
		}
		return out, nil
	}
}

// replace gives some rows of v the values that they have in other.
func replace(v *vector.Vector, rows []uint32, other *vector.Vector) {
	if v.Nulls != nil {
		for _, row := range rows {
			v.Nulls.Unset(int(row))
		}
		if !v.Nulls.Any() {
			v.Nulls = nil
		}
	}
	var picked vector.Vector
	picked.Gather(other, rows)
	v.Scatter(rows, &picked)
}

// nthValue takes n to be 1 if there is no such argument.
func nthValue(c *Chunk, call *Call) (*vector.Vector, error) {
	pieces, err := c.frames(call)
	if err != nil {
		return nil, err
	}
	l, args := c.newLookup(), call.Args.Cols
rows:
	for i := range l.sources {
		skip := 0
		if len(args) > 1 {
			if args[1].IsNull(i) {
				l.miss(i)
				continue
			}
			if skip = int(args[1].Ints[i]) - 1; skip < 0 {
				return nil, sqlerr.New(sqlerr.InvalidArgumentForNthValue, "argument of nth_value must be greater than zero")
			}
		}
		for _, piece := range pieces {
			if skip < piece[i].len() {
				l.sources[i] = piece[i].from + uint32(skip)
				continue rows
			}
			skip -= piece[i].len()
		}
		l.miss(i)
	}
	return l.values(args[0]), nil
}

func lastValue(c *Chunk, call *Call) (*vector.Vector, error) {
	pieces, err := c.frames(call)
	if err != nil {
		return nil, err
	}
	l := c.newLookup()
	for i := range l.sources {
		found := false
		for _, piece := range pieces {
			if piece[i].len() > 0 {
				l.sources[i], found = piece[i].to-1, true
			}
		}
		if !found {
			l.miss(i)
		}
	}
	return l.values(call.Args.Cols[0]), nil
}
