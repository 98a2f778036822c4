package bind

import "github.com/millrace-db/millrace/internal/sqlerr"

// The limits on queries. A view counts in full each time that it is read.
const (
	maxJoined       = 250  // relations and subqueries of one query
	maxRelations    = 2000 // relations, subqueries and WITH queries of a statement
	maxNesting      = 100  // queries inside each other
	maxWindows      = 100  // different partitionings and orders of one query
	maxGroupingSets = 4096
	maxCubeItems    = 12
	maxGroupingArgs = 31
	maxJoinColumns  = 32767
	maxExprs        = 2_000_000

	// maxRepeated bounds what copies of expressions add to a statement, since nesting can double them at each level.
	maxRepeated = 200_000
)

// usage is how much of its limits a statement has taken.
type usage struct{ relations, nesting, exprs, repeated int }

func tooComplex(format string, args ...any) *sqlerr.Error {
	return sqlerr.New(sqlerr.StatementTooComplex, format, args...)
}

// heed stops the binding of a statement that has been cancelled.
func (b *binder) heed() {
	if b.Interrupted != nil {
		check(0, b.Interrupted())
	}
}

func (b *binder) countRelation(at int) {
	b.heed()
	if b.used.relations++; b.used.relations > maxRelations {
		fail(at, tooComplex("statement has more than %d relations and subqueries", maxRelations).
			WithHint("Those of a view count each time that it is read."))
	}
}

// countJoined counts a relation or subquery that is joined to the scope's rows.
func (s *scope) countJoined(at int) {
	s.countRelation(at)
	if s.level.joined++; s.level.joined > maxJoined {
		fail(at, tooComplex("a query has more than %d relations and subqueries", maxJoined))
	}
}

func (b *binder) countExpr() {
	b.heed()
	if b.used.exprs++; b.used.exprs > maxExprs {
		fail(0, tooComplex("statement has more than %d expressions once its views are expanded", maxExprs))
	}
}

// nest counts a level of queries until the function that it returns is called.
func (b *binder) nest() (leave func()) {
	if b.used.nesting >= maxNesting {
		fail(0, tooComplex("queries and views are nested more than %d levels deep", maxNesting))
	}
	b.used.nesting++
	return func() { b.used.nesting-- }
}

// repeat accounts for nodes that are written once and stand in the plan again.
func (b *binder) repeat(nodes, at int) {
	if b.used.repeated += nodes; b.used.repeated > maxRepeated {
		fail(at, tooComplex("statement is too complex").WithHint(
			"Row comparisons, BETWEEN SYMMETRIC, grouping sets and subqueries in CASE each repeat the expressions around them."))
	}
}

func checkListLength(entries int, lists string) {
	if entries > maxListEntries {
		failf(0, sqlerr.TooManyColumns, "%s can have at most %d entries", lists, maxListEntries)
	}
}
