package engine

import (
	"fmt"
	"slices"
	"testing"

	"github.com/millrace-db/millrace/internal/aggregate"
	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/compattest"
	"github.com/millrace-db/millrace/internal/function"
	"github.com/millrace-db/millrace/internal/setting"
	"github.com/millrace-db/millrace/internal/window"
)

func TestPromisedSQL(t *testing.T) {
	var offered []string
	add := func(format string, args ...any) { offered = append(offered, fmt.Sprintf(format, args...)) }
	addColumns := func(owner, kind string, columns []catalog.Column) {
		for i, c := range columns {
			add("millrace.%s %s %02d: %s %s", owner, kind, i+1, c.Name, c.Type)
		}
	}
	scalars := slices.Concat(function.Reference(function.Immutable), function.Reference(function.Stable), function.Reference(function.Volatile))
	for _, entry := range slices.Concat(scalars, aggregate.Reference(), window.Reference()) {
		for _, signature := range entry.Signatures {
			add("function %s", signature)
		}
	}
	for _, table := range virtualTables {
		addColumns(table.name, "column", table.columns)
	}
	addColumns("rejects", "column", catalog.New().Table(catalog.RejectsTable).Columns)
	for _, p := range procedures {
		for given := p.Required; given <= len(p.Params); given++ {
			add("procedure millrace.%s%v", p.Name, p.Params[:given])
		}
	}
	for _, f := range systemFunctions {
		add("millrace.%s()", f.name)
		if addColumns(f.name+"()", "parameter", f.params); f.name != chunkFunction { // whose columns are its table's
			columns, err := f.columns(nil, nil)
			if err != nil {
				t.Fatal(err)
			}
			addColumns(f.name+"()", "column", columns)
		}
	}
	for _, s := range setting.All {
		add("setting %s", s.Name)
	}
	compattest.Check(t, "sql", offered)
}
