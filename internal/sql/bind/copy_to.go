package bind

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/millrace-db/millrace/internal/expr"
	"github.com/millrace-db/millrace/internal/fileformat"
	"github.com/millrace-db/millrace/internal/plan"
	"github.com/millrace-db/millrace/internal/sql/ast"
	"github.com/millrace-db/millrace/internal/sqlerr"
)

var (
	delimiterByExtension   = map[string]byte{".tsv": '\t', ".tab": '\t', ".psv": '|'}
	compressionByExtension = map[string]string{".gz": "gzip", ".zst": "zstd"}

	// unwrittenExtensions would promise what the file is not.
	unwrittenExtensions = strings.Fields(".zip .bz2 .xz .lz4 .7z .tar .tgz .xlsx .xls .ods .avro .orc")
)

func (b *binder) copyTo(s *ast.CopyTo) *plan.CopyTo {
	query := s.Query
	if query == nil {
		query = b.tableToCopy(s)
	}
	bound := &plan.CopyTo{Query: *b.result(query), File: s.File}
	chooseExportFormat(bound, s.Options)
	refuseRepeats(s.Options)
	for _, o := range s.Options {
		setExportOption(bound, o)
	}
	if bound.Dialect.Escape == 0 {
		bound.Dialect.Escape = bound.Dialect.Quote
	}
	if bound.Dialect.Delimiter != 0 {
		checkCopyCharacters(bound.Dialect)
	}
	return bound
}

// tableToCopy leaves out a table's generated columns, which could not be copied back in.
func (b *binder) tableToCopy(s *ast.CopyTo) *ast.Query {
	names := s.Columns
	if table := b.existing(s.Table).Table; table != nil {
		names = nil
		for _, column := range columnList(table, s.Columns) {
			if column.Generated == "" {
				names = append(names, ast.Ident{Name: column.Name})
			} else if s.Columns != nil {
				failf(0, sqlerr.InvalidColumnReference, "column %q is a generated column", column.Name)
			}
		}
	}
	all := &ast.Select{From: []ast.From{&ast.TableRef{Name: s.Table}}, Targets: []ast.Target{{Expr: &ast.Star{}}}}
	if names != nil {
		all.Targets = mapped(names, func(name ast.Ident) ast.Target {
			return ast.Target{Expr: &ast.ColumnRef{Pos: name.Pos, Name: name.Name}}
		})
	}
	return &ast.Query{Body: all}
}

// chooseExportFormat follows FORMAT, with PostgreSQL's defaults, or else the file's name.
func chooseExportFormat(bound *plan.CopyTo, options []ast.Option) {
	if strings.Contains(bound.File, "://") {
		fail(0, sqlerr.Unsupported("COPY TO a URL").WithHint("Write a file, or use COPY TO STDOUT, and upload that."))
	}
	name := strings.ToLower(bound.File)
	if bound.Compression = compressionByExtension[path.Ext(name)]; bound.Compression != "" {
		name = strings.TrimSuffix(name, path.Ext(name))
	}
	if slices.Contains(unwrittenExtensions, path.Ext(name)) {
		fail(0, sqlerr.Unsupported("COPY TO a %s file", path.Ext(name)).
			WithHint("Write .csv, .jsonl, .parquet or .arrow, and add .gz or .zst to compress it."))
	}
	if i := slices.IndexFunc(options, func(o ast.Option) bool { return o.Name == "format" }); i >= 0 {
		if bound.Format = fileformat.Format(text(options[i])); bound.Format.Entry().Format == "" {
			fail(options[i].At(), sqlerr.New(sqlerr.InvalidParameterValue, "COPY format %q not recognized", bound.Format).
				WithHint("Use %s.", fileformat.AllNames()))
		}
		bound.Dialect = copyFormats[bound.Format]
		return
	}
	bound.Format = cmp.Or(fileformat.ByExtension(path.Ext(name)), fileformat.CopyText)
	bound.Dialect = copyFormats[bound.Format]
	if bound.Format == fileformat.CSV { // made to be loaded again, by a reader that trims bare text and skips what looks like totals
		bound.Dialect.Header = true
		bound.ForceQuote = mapped(bound.Node.Columns(), func(c expr.Column) bool { return c.Type.Kind.IsText() })
		bound.Dialect.Delimiter = cmp.Or(delimiterByExtension[path.Ext(name)], bound.Dialect.Delimiter)
	}
}

func setExportOption(bound *plan.CopyTo, o ast.Option) {
	name, mode := strings.ToUpper(o.Name), strings.ToUpper(string(bound.Format))
	delimited := mode == "TEXT" || mode == "CSV"
	switch name {
	case "FORMAT":
	case "DELIMITER", "NULL":
		if !delimited {
			failf(o.At(), sqlerr.SyntaxError, "cannot specify %s in %s mode", name, mode)
		}
		setCopyOption(&bound.Dialect, o)
	case "HEADER", "ESCAPE_FORMULAS":
		if strings.EqualFold(o.Value, "match") {
			failf(o.At(), sqlerr.FeatureNotSupported, `cannot use "match" with %s in COPY TO`, name)
		}
		if isOn(o) && !delimited {
			failf(o.At(), sqlerr.FeatureNotSupported, "cannot specify %s in %s mode", name, mode)
		}
		if name == "HEADER" {
			bound.Dialect.Header = isOn(o)
		} else {
			bound.EscapeFormulas = isOn(o)
		}
	case "FORCE_QUOTE":
		checkCopyFormat(bound.Dialect.Format, o)
		bound.ForceQuote = forceQuoted(o, bound.Names)
	case "QUOTE", "ESCAPE", "ENCODING":
		checkCopyFormat(bound.Dialect.Format, o)
		setCopyOption(&bound.Dialect, o)
	case "FORCE_NULL", "FORCE_NOT_NULL", "FREEZE", "DEFAULT", "ON_ERROR", "REJECT_LIMIT", "LOG_VERBOSITY":
		failf(o.At(), sqlerr.InvalidParameterValue, "COPY %s cannot be used with COPY TO", name)
	default:
		failf(o.At(), sqlerr.SyntaxError, "option %q not recognized", o.Name)
	}
}

func forceQuoted(o ast.Option, names []string) []bool {
	if o.Value != "*" && o.Columns == nil {
		failf(o.At(), sqlerr.InvalidParameterValue, "argument to option %q must be a list of column names", o.Name)
	}
	forced := slices.Repeat([]bool{o.Value == "*"}, len(names))
	for _, name := range o.Columns {
		i := slices.Index(names, name)
		if i < 0 {
			failf(o.At(), sqlerr.UndefinedColumn, "FORCE_QUOTE column %q is not among those copied", name)
		}
		forced[i] = true
	}
	return forced
}
