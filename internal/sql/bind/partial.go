package bind

import (
	"slices"
	"time"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/expr"
	"github.com/millrace-db/millrace/internal/plan"
	"github.com/millrace-db/millrace/internal/sqlerr"
)

// CheckPartial says why a table cannot take partial writes, if it cannot. Constraints and generated columns are
// evaluated before a write is logged, when the values that it keeps are not known.
func CheckPartial(def *catalog.Table) error {
	refuse := func(format string, args ...any) *sqlerr.Error {
		return sqlerr.Unsupported("a partial write to table %q, "+format+",", append([]any{def.Name}, args...)...)
	}
	if len(def.Key) == 0 {
		return refuse("which has no primary key")
	}
	var target plan.Target
	if err := try(func() { target = newBinder(Context{Zone: time.UTC}).target(def) }); err != nil {
		return err
	}
	const oneAtMost = "It can read only one column outside the key, since a write may bring any of them without the others."
	for i, c := range def.Columns {
		switch {
		case c.Generated != "" && len(ReadOutsideKey(&target, target.Generated[i])) > 1:
			return refuse("whose generated column %q reads several columns", c.Name).WithDetail(oneAtMost)
		case c.NotNull && c.Default == "" && c.ID != def.VersionColumn && !slices.Contains(def.Key, c.ID):
			return refuse("whose column %q is NOT NULL without a default", c.Name).
				WithHint("Give it a default for new keys, or drop the constraint.")
		}
	}
	for _, check := range target.Checks {
		if len(ReadOutsideKey(&target, check.Fails)) > 1 {
			return refuse("whose constraint %q reads several columns", check.Name).WithDetail(oneAtMost)
		}
	}
	return nil
}

// ReadOutsideKey returns the positions of the columns outside the key that one of a target's expressions reads.
// The expression may be nil.
func ReadOutsideKey(target *plan.Target, e *expr.Expr) (positions []int) {
	if e == nil {
		return nil
	}
	for _, c := range e.Columns() {
		if i := expr.Position(target.Row, c.ID); !slices.Contains(target.Table.Key, target.Table.Columns[i].ID) {
			positions = append(positions, i)
		}
	}
	return positions
}
