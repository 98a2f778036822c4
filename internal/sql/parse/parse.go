// Package parse turns SQL text into an ast tree. It is the only package that sees the PostgreSQL parser.
//
// Any text is safe to pass in: what is too large or too deep is refused before the parser runs. Whatever
// PostgreSQL's grammar allows and the ast cannot hold is refused by name, never dropped.
package parse

import (
	"errors"
	"strings"
	"unicode/utf8"

	pg "github.com/sqlc-dev/oliphant"
	"github.com/sqlc-dev/oliphant/parser"

	"github.com/millrace-db/millrace/internal/sql/ast"
	"github.com/millrace-db/millrace/internal/sqlerr"
)

// Parse returns the statements of a text, which may have none. Positions count from the text's start.
func Parse(sql string) (statements []ast.Statement, _ error) {
	if err := Each(sql, func(statement ast.Statement, _ string) { statements = append(statements, statement) }); err != nil {
		return nil, err
	}
	return statements, nil
}

// Each is Parse, and also gives the text of each statement. It may fail after some have been taken.
func Each(sql string, take func(statement ast.Statement, text string)) error {
	if err := screen(sql); err != nil {
		return err
	}
	tree, err := pg.Parse(sql)
	if err != nil {
		if mended := withFormatStandIns(sql); mended != sql {
			tree, err = pg.Parse(mended)
		}
	}
	if err != nil {
		return syntaxError(sql, err)
	}
	for _, raw := range tree.Stmts {
		c := converter{sql: sql, start: int(raw.StmtLocation), length: int(raw.StmtLen)}
		text := sql[c.start:]
		if c.length > 0 {
			text = text[:c.length]
		}
		if err := c.try(func() { take(c.statement(raw.Stmt), text) }); err != nil {
			return err
		}
	}
	return nil
}

// ParseExpr parses one expression, such as a stored default. Its positions are of no use to a reader.
func ParseExpr(sql string) (ast.Expr, error) {
	statements, err := Parse("VALUES (" + sql + "\n)")
	if err != nil {
		return nil, err
	}
	if query, ok := statements[0].(*ast.Query); ok && len(statements) == 1 && query.IsBare() {
		if values, ok := query.Body.(*ast.Values); ok && len(values.Rows) == 1 && len(values.Rows[0]) == 1 {
			return values.Rows[0][0], nil
		}
	}
	return nil, sqlerr.New(sqlerr.SyntaxError, "%q is not one expression", sql)
}

// ParseName reads the name of a table, view or index.
func ParseName(text string) (ast.Name, error) {
	parsed, _ := ParseExpr(text) // any mistake gets the one message below
	ref, ok := parsed.(*ast.ColumnRef)
	if !ok || ref.Table.Schema != "" {
		return ast.Name{}, sqlerr.New(sqlerr.SyntaxError, "%s is not a table name", text).
			WithHint("Use letters, digits and underscores, or put the name in double quotes.")
	}
	return ast.Name{Schema: ref.Table.Name, Name: ref.Name}, nil
}

// QuoteIdent returns a name as SQL, in quotes only where PostgreSQL's quote_ident adds them.
func QuoteIdent(name string) string {
	plain := name != "" && (name[0] < '0' || name[0] > '9') &&
		strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789_") == ""
	if plain && keywordKind(name) <= pg.KeywordKind_UNRESERVED_KEYWORD {
		return name
	}
	return `"` + strings.ReplaceAll(name, `"`, `""`) + `"`
}

// QuoteString returns text as a SQL literal.
func QuoteString(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

func keywordKind(word string) pg.KeywordKind {
	result, err := pg.Scan(word)
	if err != nil || len(result.Tokens) != 1 {
		return pg.KeywordKind_NO_KEYWORD
	}
	return result.Tokens[0].KeywordKind
}

func syntaxError(sql string, err error) error {
	var cause *parser.Error
	if !errors.As(err, &cause) {
		return sqlerr.From(err)
	}
	code := sqlerr.SyntaxError
	switch {
	case strings.HasPrefix(cause.Message, "invalid byte sequence"):
		code = sqlerr.CharacterNotInRepertoire
	case strings.HasPrefix(cause.Message, "precision for type float"):
		code = sqlerr.InvalidParameterValue
	case strings.HasPrefix(cause.Message, "frame "):
		code = sqlerr.WindowingError
	}
	const longest = 300 // the message quotes a token, which may be most of the text
	return sqlerr.New(code, "%.*s", longest, cause.Message).At(bytePosition(sql, cause.Cursorpos))
}

// bytePosition converts a 1-based character position. Zero stays zero.
func bytePosition(text string, character int) int {
	if character == 0 {
		return 0
	}
	offset := 0
	for range character - 1 {
		_, size := utf8.DecodeRuneInString(text[offset:])
		offset += size
	}
	return offset + 1
}

// A converter builds the ast of one statement. It fails by a panic that try recovers.
type converter struct {
	sql    string
	start  int     // the statement's offset in sql
	length int     // or 0 if it runs to the end
	tokens []token // its own, from the first call of tokensFrom
	depth  int
}

type failure struct{ err *sqlerr.Error }

func fail(err *sqlerr.Error) { panic(failure{err}) }

func (c *converter) try(convert func()) (err error) {
	defer func(depth int) {
		c.depth = depth
		if cause := recover(); cause != nil {
			failed, ok := cause.(failure)
			if !ok {
				panic(cause)
			}
			err = failed.err
		}
	}(c.depth)
	convert()
	return nil
}

// descend counts one level of the tree, which every later pass walks by recursion.
func (c *converter) descend() {
	if c.depth++; c.depth > maxDepth {
		fail(tooDeep())
	}
}

func (c *converter) ascend() { c.depth-- }

// nowhere is the parser's location for a node that has none.
const nowhere = -1

func pos(location int32) ast.Pos { return ast.Pos(location + 1) }

func refuse(location int32, feature string) {
	fail(sqlerr.Unsupported("%s", feature).At(pos(location).At()))
}

func refuseIf(present bool, location int32, feature string) {
	if present {
		refuse(location, feature)
	}
}

func each[T any](nodes []*pg.Node, convert func(*pg.Node) T) []T {
	if len(nodes) == 0 {
		return nil
	}
	converted := make([]T, len(nodes))
	for i, node := range nodes {
		converted[i] = convert(node)
	}
	return converted
}

func word(node *pg.Node) string { return node.GetString_().GetSval() }

func qualifiedName(parts []*pg.Node, location int32) ast.Name {
	refuseIf(len(parts) > 2, location, "a name qualified by a database")
	name := ast.Name{Pos: pos(location)}
	for _, part := range parts {
		name.Schema, name.Name = name.Name, word(part)
	}
	return name
}

func tableName(table *pg.RangeVar) ast.Name {
	refuseIf(table.Catalogname != "", table.Location, "a name qualified by a database")
	return ast.Name{Pos: pos(table.Location), Schema: table.Schemaname, Name: table.Relname}
}
