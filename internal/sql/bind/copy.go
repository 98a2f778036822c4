package bind

import (
	"slices"
	"strconv"
	"strings"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/fileformat"
	"github.com/millrace-db/millrace/internal/plan"
	"github.com/millrace-db/millrace/internal/sql/ast"
	"github.com/millrace-db/millrace/internal/sqlerr"
)

func (b *binder) copyFrom(s *ast.CopyFrom) *plan.CopyFrom {
	bound := b.copyInto(b.table(s.Table), s.Columns)
	b.need(s.Table.At(), bound.Table.Object(), catalog.Insert)
	refuseRepeats(s.Options)
	var rest []ast.Option
	bound.OnError, rest = onError(s.Options)
	bound.Options = copyOptions(rest, bound.Table, bound.Columns)
	if bound.OnError.Ignore && bound.Options.Format == plan.CopyBinary {
		failf(0, sqlerr.SyntaxError, "only ON_ERROR STOP is allowed in BINARY mode")
	}
	return bound
}

func (b *binder) copyInto(table *catalog.Table, listed []ast.Ident) *plan.CopyFrom {
	columns := columnList(table, listed)
	isGenerated := func(c catalog.Column) bool { return c.Generated != "" }
	if i := slices.IndexFunc(columns, isGenerated); i >= 0 && listed != nil {
		failf(0, sqlerr.InvalidColumnReference, "column %q is a generated column", columns[i].Name)
	}
	return &plan.CopyFrom{
		Target: b.target(table), Defaults: mapped(table.Columns, b.defaultOf),
		Columns: slices.DeleteFunc(slices.Clone(columns), isGenerated),
	}
}

// onError reads the options about bad rows, and returns the others.
func onError(list []ast.Option) (policy plan.OnError, rest []ast.Option) {
	choice := func(o ast.Option, choices ...string) string {
		value := strings.ToLower(text(o))
		if !slices.Contains(choices, value) {
			fail(o.At(), sqlerr.New(sqlerr.InvalidParameterValue, "COPY %s %q not recognized", strings.ToUpper(o.Name), o.Value).
				WithHint("Use %s or %s.", choices[0], choices[1]))
		}
		return value
	}
	for _, o := range list {
		switch o.Name {
		case "on_error":
			policy.Ignore = choice(o, "stop", "ignore") == "ignore"
		case "log_verbosity":
			verbosity := choice(o, "default", "silent", "verbose")
			if policy.Silent = verbosity == "silent"; verbosity == "verbose" {
				fail(o.At(), sqlerr.Unsupported("COPY option LOG_VERBOSITY verbose").WithHint("Each skipped row is in millrace.rejects."))
			}
		case "reject_limit":
			var err error
			if policy.Limit, err = strconv.ParseInt(text(o), 10, 64); err != nil {
				failf(o.At(), sqlerr.InvalidTextRepresentation, "invalid input syntax for type bigint: %q", o.Value)
			} else if policy.Limit <= 0 {
				failf(0, sqlerr.InvalidParameterValue, "REJECT_LIMIT (%d) must be greater than zero", policy.Limit)
			}
		default:
			rest = append(rest, o)
		}
	}
	if policy.Limit > 0 && !policy.Ignore {
		failf(0, sqlerr.InvalidParameterValue, "COPY REJECT_LIMIT requires ON_ERROR to be set to IGNORE")
	}
	return policy, rest
}

var copyFormats = map[fileformat.Format]plan.CopyOptions{
	fileformat.CopyText:   {Format: plan.CopyText, Delimiter: '\t', Null: `\N`},
	fileformat.CSV:        {Format: plan.CopyCSV, Delimiter: ',', Quote: '"'},
	fileformat.CopyBinary: {Format: plan.CopyBinary},
}

func copyOptions(list []ast.Option, table *catalog.Table, copied []catalog.Column) plan.CopyOptions {
	options := copyFormats[fileformat.CopyText]
	for _, o := range list {
		if o.Name == "format" {
			var known bool
			if options, known = copyFormats[fileformat.Format(text(o))]; !known {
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
	case "FREEZE":
		refuseOptionIf(isOn(o), "COPY", o)
	case "DEFAULT", "FORCE_QUOTE":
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
