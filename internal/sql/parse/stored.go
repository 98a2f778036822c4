package parse

import (
	"cmp"
	"slices"
	"strings"

	pg "github.com/sqlc-dev/oliphant"
	"google.golang.org/protobuf/reflect/protopath"
	"google.golang.org/protobuf/reflect/protorange"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/millrace-db/millrace/internal/sql/ast"
)

// This file finds and edits the text that the catalog keeps. The tree says where a piece starts, but not where it ends.

// tokensFrom returns the rest of the statement.
func (c *converter) tokensFrom(location int32) []token {
	if c.tokens == nil {
		text := c.sql[c.start:]
		for t := range tokens(text[:cmp.Or(c.length, len(text))]) {
			c.tokens = append(c.tokens, token{t.kind, c.start + t.start, c.start + t.end})
		}
	}
	i, _ := slices.BinarySearchFunc(c.tokens, int(location), func(t token, at int) int { return t.start - at })
	return c.tokens[i:]
}

// bracketed returns an expression that is written in the first parentheses after a location.
func (c *converter) bracketed(e *pg.Node, after int32) *ast.Stored {
	rest := c.tokensFrom(after)
	rest = rest[slices.IndexFunc(rest, func(t token) bool { return t.kind == pg.Token_ASCII_40 }):]
	depth := 0
	closing := slices.IndexFunc(rest, func(t token) bool {
		switch t.kind {
		case pg.Token_ASCII_40:
			depth++
		case pg.Token_ASCII_41:
			depth--
		}
		return depth == 0
	})
	start := rest[1].start
	return &ast.Stored{Pos: pos(int32(start)), Expr: c.expr(e), SQL: c.sql[start:rest[closing-1].end]}
}

// afterAs returns the rest of the statement after the first AS that follows a name.
func (c *converter) afterAs(name int32) (string, ast.Pos) {
	rest := c.tokensFrom(name)
	for rest[1].kind != pg.Token_AS || rest[0].kind == pg.Token_ASCII_46 {
		rest = rest[1:]
	}
	start := rest[2].start
	return c.sql[start:rest[len(rest)-1].end], pos(int32(start))
}

// ReplaceStrings returns SQL with other values in the string literals that start at the given offsets.
func ReplaceStrings(sql string, values map[int]string) string {
	var edited strings.Builder
	copied := 0
	for t := range tokens(sql) {
		if value, found := values[t.start]; found && t.kind == pg.Token_SCONST {
			edited.WriteString(sql[copied:t.start] + " " + QuoteString(value))
			copied = t.end
		}
	}
	return edited.String() + sql[copied:]
}

// RenameColumns returns an expression on one table with each column under the name that rename gives it, unqualified.
func RenameColumns(expression string, rename func(column string) string) (string, error) {
	const prefix = "SELECT "
	tree, err := pg.Parse(prefix + expression)
	if err != nil {
		return "", syntaxError(expression, err)
	}
	refs := map[int][]*pg.Node{}
	err = protorange.Range(tree.ProtoReflect(), func(path protopath.Values) error {
		if message, ok := path.Index(-1).Value.Interface().(protoreflect.Message); ok {
			if ref, ok := message.Interface().(*pg.ColumnRef); ok {
				refs[int(ref.Location)-len(prefix)] = ref.Fields
			}
		}
		return nil
	})
	var edited strings.Builder
	copied, left := 0, 0 // left counts the tokens of the reference that is being replaced
	for t := range tokens(expression) {
		if fields := refs[t.start]; fields != nil {
			edited.WriteString(expression[copied:t.start])
			if t.start > 0 && expression[t.start] == '"' {
				edited.WriteByte(' ') // the quotes may have been all that parted it from a keyword
			}
			edited.WriteString(QuoteIdent(rename(word(fields[len(fields)-1]))))
			left = 2*len(fields) - 1
		}
		if left > 0 {
			left, copied = left-1, t.end
			if left == 0 && expression[t.end-1] == '"' && t.end < len(expression) {
				edited.WriteByte(' ')
			}
		}
	}
	return edited.String() + expression[copied:], err
}
