package bind

import (
	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/plan"
	"github.com/millrace-db/millrace/internal/sql/ast"
	"github.com/millrace-db/millrace/internal/sqlerr"
)

// vacuum accepts ANALYZE, since statistics are always current.
func (b *binder) vacuum(s *ast.Vacuum) plan.Statement {
	vacuum, analyzes := &plan.Vacuum{Tables: b.Catalog.Named()}, s.AnalyzeOnly
	for _, o := range s.Options {
		refuseOptionIf(isOn(o) && o.Name != "full" && o.Name != "analyze", "VACUUM", o)
		analyzes = analyzes || o.Name == "analyze" && isOn(o)
		vacuum.Full = vacuum.Full || o.Name == "full" && isOn(o)
	}
	if s.Tables != nil {
		vacuum.Tables = b.tables(mapped(s.Tables, func(t ast.VacuumTable) ast.Name {
			if r := b.lookUp(t.Name); kindOf(r) == ast.RollupKind && t.Columns == nil { // it is kept with its table
				base := b.Catalog.Table(r.View.Rollup.Table)
				return ast.Name{Schema: base.Schema, Name: base.Name}
			}
			if t.Columns != nil && !analyzes {
				failf(0, sqlerr.FeatureNotSupported, "ANALYZE option must be specified when a column list is provided")
			}
			columnList(b.clearable(t.Name), t.Columns)
			return t.Name
		}))
	}
	if s.AnalyzeOnly {
		return &plan.Analyze{}
	}
	b.needEach(vacuum.Tables, catalog.Maintain)
	return vacuum
}

func (b *binder) explain(s *ast.Explain) *plan.Explain {
	given := map[string]bool{}
	for _, o := range s.Options {
		switch o.Name {
		case "analyze", "timing", "summary":
			given[o.Name] = isOn(o)
		case "format":
			refuseOptionIf(text(o) != "text", "EXPLAIN", o)
		case "verbose": // a plan always shows its outputs
			isOn(o)
		case "costs", "settings", "generic_plan", "buffers", "serialize", "wal", "memory":
			refuseOptionIf(isOn(o), "EXPLAIN", o)
		default:
			failf(o.At(), sqlerr.SyntaxError, "unrecognized EXPLAIN option %q", o.Name)
		}
	}
	analyze := given["analyze"]
	if given["timing"] && !analyze {
		failf(0, sqlerr.InvalidParameterValue, "EXPLAIN option TIMING requires ANALYZE")
	}
	shows := func(name string) bool {
		on, set := given[name]
		return on || !set && analyze
	}
	return &plan.Explain{Statement: b.statement(s.Statement), Analyze: analyze, Timing: shows("timing"), Summary: shows("summary")}
}
