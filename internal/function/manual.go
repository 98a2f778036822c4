package function

import (
	"maps"
	"slices"
	"strings"

	"github.com/millrace-db/millrace/internal/reference"
	"github.com/millrace-db/millrace/internal/types"
)

// Manual describes every function that an expression can call, by topic and then by name.
func Manual() (sections []reference.Section) {
	all := entries()
	for _, t := range []topic{numbers, texts, patterns, documents, times, binaries, arrays, sets, comparison, system, catalogs} {
		section := reference.Section{Title: string(t)}
		for _, e := range all {
			if e.topic == t && e.example.sql != "" {
				section.Entries = append(section.Entries, reference.Entry{
					Signatures: e.signatures(), Description: e.description, Example: e.example.sql, Result: e.example.result,
				})
			}
		}
		sections = append(sections, section)
	}
	return sections
}

func entries() (all []*entry) {
	for _, name := range slices.Sorted(maps.Keys(registry)) {
		all = append(all, registry[name]...)
	}
	return all
}

// signatures lists an entry's overloads, with those that differ only in width as one.
func (e *entry) signatures() (lines []string) {
	if e.template != nil {
		return []string{e.template.signature}
	}
	widths := map[string]string{}
	for _, family := range [][]types.Kind{integers, floats} {
		if slices.ContainsFunc(e.overloads, func(f *Func) bool { return f.Result.Kind == family[0] }) {
			for _, k := range family {
				widths[k.String()] = map[types.Kind]string{int2: "int", float4: "float"}[family[0]]
			}
		}
	}
	shorten := []string{timestamptz.String(), "timestamptz", timestamp.String(), "timestamp", float8.String(), "double", timeOfDay.String(), "time"}
	for name, family := range widths {
		shorten = append([]string{name, family}, shorten...)
	}
	for _, f := range e.overloads {
		if line := strings.NewReplacer(shorten...).Replace(spellOverload(f)); !slices.Contains(lines, line) {
			lines = append(lines, line)
		}
	}
	return lines
}

func spellOverload(f *Func) string {
	call, result := spell(f.Name, f.Args), kindName(f.Result.Kind)
	if syntax, ok := map[string]string{Subscript: "(T[])[integer]", Slice: "(T[])[integer:integer]"}[f.Name]; ok {
		call = syntax
	}
	if f.Set != nil {
		var columns []string
		for _, column := range f.Set.Columns {
			columns = append(columns, strings.TrimSpace(column.Name+" "+kindName(column.Type.Kind)))
		}
		result = "rows of " + strings.Join(columns, ", ")
	}
	return call + " → " + result
}
