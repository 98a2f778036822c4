package bind

import (
	"slices"
	"strings"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/plan"
	"github.com/millrace-db/millrace/internal/sql/ast"
	"github.com/millrace-db/millrace/internal/sqlerr"
)

func (b *binder) dropTable(s *ast.DropTable) *plan.DropTable {
	drop := &plan.DropTable{}
	for _, name := range s.Tables {
		switch table := b.findTable(name); {
		case table != nil:
			if !slices.Contains(drop.Tables, table) {
				drop.Tables = append(drop.Tables, table)
			}
		case s.IfExists:
			drop.Missing = append(drop.Missing, name.Name)
		case name.Schema != "" && name.Schema != catalog.DefaultSchema:
			fail(name.At(), noSuchSchema(name.Schema))
		default:
			fail(name.At(), b.noSuchTable("table", name))
		}
	}
	return drop
}

func (b *binder) vacuum(s *ast.Vacuum) *plan.Vacuum {
	for _, o := range s.Options {
		refuseOptionIf(isOn(o) && o.Name != "full", "VACUUM", o) // every VACUUM rewrites, as FULL asks
	}
	if s.Tables == nil {
		return &plan.Vacuum{Tables: b.Catalog.Tables}
	}
	return &plan.Vacuum{Tables: b.tables(s.Tables)}
}

func (b *binder) explain(s *ast.Explain) *plan.Explain {
	given := map[string]bool{}
	for _, o := range s.Options {
		switch o.Name {
		case "analyze", "timing", "summary":
			given[o.Name] = isOn(o)
		case "format":
			refuseOptionIf(text(o) != "text", "EXPLAIN", o)
		case "verbose", "costs", "settings", "generic_plan", "buffers", "serialize", "wal", "memory":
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

func text(o ast.Option) string {
	if !o.HasValue || o.Columns != nil {
		failf(o.At(), sqlerr.SyntaxError, "%s requires a parameter", o.Name)
	}
	return o.Value
}

func isOn(o ast.Option) bool {
	value := strings.ToLower(o.Value)
	if value == "false" || value == "off" || value == "0" {
		return false
	}
	if o.HasValue && value != "true" && value != "on" && value != "1" {
		failf(o.At(), sqlerr.SyntaxError, "%s requires a Boolean value", o.Name)
	}
	return true
}

func refuseOptionIf(refused bool, command string, o ast.Option) {
	if refused {
		fail(o.At(), sqlerr.Unsupported("%s option %s", command, strings.TrimSpace(strings.ToUpper(o.Name)+" "+o.Value)))
	}
}
