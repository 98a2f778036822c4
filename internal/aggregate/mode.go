package aggregate

import (
	"github.com/millrace-db/millrace/internal/function"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

func init() {
	register(entry{
		name: "mode", orderedSet: true, description: "The most frequent value. Of several, the first in the order.",
		example:   example{"mode() WITHIN GROUP (ORDER BY x)", "2"},
		signature: "() WITHIN GROUP (ORDER BY any) → the same",
		generic: func(args []types.Type) ([]*Func, error) {
			if len(args) != 1 {
				return nil, nil
			}
			f := overload(literalAsText(args[0]), nil, literalAsText(args[0]))
			f.finish = mostFrequent
			return []*Func{f}, nil
		},
	})
}

func mostFrequent(site function.Site, c *collection) (*vector.Vector, error) {
	out, values := vector.New(site.Result), c.rows.Cols[0]
	order := vector.Orderer(values, values)
	for group := range c.groups() {
		var longest []uint32
		for rows := c.rowsOf(group); len(rows) > 0; {
			n := 1
			for n < len(rows) && order(int(rows[0]), int(rows[n])) == 0 {
				n++
			}
			if n > len(longest) {
				longest = rows[:n]
			}
			rows = rows[n:]
		}
		if longest == nil {
			out.PushNull()
		} else {
			out.AppendRows(values, longest[:1])
		}
	}
	return out, nil
}
