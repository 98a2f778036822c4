package bind

import (
	"slices"
	"strings"
	"time"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/plan"
	"github.com/millrace-db/millrace/internal/sql/ast"
	"github.com/millrace-db/millrace/internal/sqlerr"
)

func (b *binder) copyFrom(s *ast.CopyFrom) *plan.CopyFrom {
	table := b.table(s.Table)
	columns := columnList(table, s.Columns)
	isGenerated := func(c catalog.Column) bool { return c.Generated != "" }
	if i := slices.IndexFunc(columns, isGenerated); i >= 0 && s.Columns != nil {
		failf(0, sqlerr.InvalidColumnReference, "column %q is a generated column", columns[i].Name)
	}
	bound := b.load(table)
	bound.Columns = slices.DeleteFunc(slices.Clone(columns), isGenerated)
	bound.Options = copyOptions(s.Options, table, bound.Columns)
	return bound
}

// Load returns the target and the defaults for rows that come from files.
func Load(table *catalog.Table, zone *time.Location) (bound *plan.CopyFrom, _ error) {
	if err := try(func() { bound = newBinder(Context{Zone: zone}).load(table) }); err != nil {
		return nil, err
	}
	return bound, nil
}

func (b *binder) load(table *catalog.Table) *plan.CopyFrom {
	return &plan.CopyFrom{Target: b.target(table), Defaults: mapped(table.Columns, b.defaultOf)}
}

var copyFormats = map[string]plan.CopyOptions{
	"text":   {Format: plan.CopyText, Delimiter: '\t', Null: `\N`},
	"csv":    {Format: plan.CopyCSV, Delimiter: ',', Quote: '"'},
	"binary": {Format: plan.CopyBinary},
}

func copyOptions(list []ast.Option, table *catalog.Table, copied []catalog.Column) plan.CopyOptions {
	options := copyFormats["text"]
	seen := map[string]bool{}
	for _, o := range list {
		if seen[o.Name] {
			failf(o.At(), sqlerr.SyntaxError, "conflicting or redundant options")
		}
		seen[o.Name] = true
		if o.Name == "format" {
			var known bool
			if options, known = copyFormats[text(o)]; !known {
				failf(o.At(), sqlerr.InvalidParameterValue, "COPY format %q not recognized", o.Value)
			}
		}
	}
	for _, o := range list {
		checkCopyFormat(options.Format, o)
		switch o.Name {
		case "force_null":
			options.ForceNull = forced(o, table, copied)
		case "force_not_null":
			options.ForceNotNull = forced(o, table, copied)
		default:
			setCopyOption(&options, o)
		}
	}
	if options.Escape == 0 {
		options.Escape = options.Quote
	}
	if options.Format != plan.CopyBinary {
		checkCopyCharacters(options)
	}
	return options
}

func checkCopyFormat(format plan.CopyFormat, o ast.Option) {
	switch name := strings.ToUpper(o.Name); {
	case format == plan.CopyBinary && (name == "DELIMITER" || name == "NULL"):
		failf(o.At(), sqlerr.SyntaxError, "cannot specify %s in BINARY mode", name)
	case format != plan.CopyCSV && (name == "QUOTE" || name == "ESCAPE" || strings.HasPrefix(name, "FORCE_")):
		failf(o.At(), sqlerr.FeatureNotSupported, "COPY %s requires CSV mode", name)
	}
}

// forced returns the columns that FORCE_NULL or FORCE_NOT_NULL names.
func forced(o ast.Option, table *catalog.Table, copied []catalog.Column) []catalog.ColumnID {
	columns := copied
	if o.Value != "*" {
		if o.Columns == nil {
			failf(o.At(), sqlerr.InvalidParameterValue, "argument to option %q must be a list of column names", o.Name)
		}
		columns = columnList(table, mapped(o.Columns, func(name string) ast.Ident { return ast.Ident{Pos: o.Pos, Name: name} }))
	}
	return mapped(columns, func(c catalog.Column) catalog.ColumnID {
		if catalog.Position(copied, c.ID) < 0 {
			failf(o.At(), sqlerr.InvalidColumnReference, "%s column %q not referenced by COPY", strings.ToUpper(o.Name), c.Name)
		}
		return c.ID
	})
}

func setCopyOption(options *plan.CopyOptions, o ast.Option) {
	switch strings.ToUpper(o.Name) {
	case "FORMAT":
	case "DELIMITER":
		options.Delimiter = character(o)
	case "QUOTE":
		options.Quote = character(o)
	case "ESCAPE":
		options.Escape = character(o)
	case "NULL":
		options.Null = text(o)
	case "HEADER":
		options.MatchHeader = strings.EqualFold(o.Value, "match")
		if options.Header = options.MatchHeader || isOn(o); options.Header && options.Format == plan.CopyBinary {
			failf(o.At(), sqlerr.FeatureNotSupported, "cannot specify HEADER in BINARY mode")
		}
	case "ENCODING":
		refuseOptionIf(!strings.EqualFold(strings.ReplaceAll(text(o), "-", ""), "utf8"), "COPY", o)
	case "ON_ERROR":
		refuseOptionIf(!strings.EqualFold(text(o), "stop"), "COPY", o)
	case "FREEZE":
		refuseOptionIf(isOn(o), "COPY", o)
	case "DEFAULT", "FORCE_QUOTE", "LOG_VERBOSITY", "REJECT_LIMIT":
		refuseOptionIf(true, "COPY", o)
	default:
		failf(o.At(), sqlerr.SyntaxError, "option %q not recognized", o.Name)
	}
}

func character(o ast.Option) byte {
	if len(text(o)) != 1 {
		failf(o.At(), sqlerr.FeatureNotSupported, "COPY %s must be a single one-byte character", o.Name)
	}
	return o.Value[0]
}

func checkCopyCharacters(o plan.CopyOptions) {
	holds := func(s string, c byte) bool { return strings.IndexByte(s, c) >= 0 }
	invalid := func(format string, args ...any) { failf(0, sqlerr.InvalidParameterValue, format, args...) }
	switch {
	case holds("\r\n", o.Delimiter):
		invalid("COPY delimiter cannot be newline or carriage return")
	case strings.ContainsAny(o.Null, "\r\n"):
		invalid("COPY null representation cannot use newline or carriage return")
	case o.Format == plan.CopyText && holds(`\.abcdefghijklmnopqrstuvwxyz0123456789`, o.Delimiter):
		invalid(`COPY delimiter cannot be "%c"`, o.Delimiter)
	case o.Delimiter == o.Quote:
		invalid("COPY delimiter and quote must be different")
	case holds(o.Null, o.Delimiter):
		invalid("COPY delimiter character must not appear in the NULL specification")
	case holds(o.Null, o.Quote):
		invalid("CSV quote character must not appear in the NULL specification")
	}
}
