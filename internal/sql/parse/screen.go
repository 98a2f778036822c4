package parse

import (
	"iter"
	"strings"
	"unicode/utf8"

	pg "github.com/sqlc-dev/oliphant"

	"github.com/millrace-db/millrace/internal/sqlerr"
)

// The limits on one text. The parser has none of its own.
const (
	maxBytes  = 16 << 20
	maxTokens = 2_000_000
	maxDepth  = 1000   // of brackets, and of the finished tree
	maxChain  = 10_000 // tokens that the parser may have pending, each of which can cost it a stack frame

	maxSetTerms = 1000 // of each statement

	// Some constructs are parsed on trial and then again, and each failed trial counts the characters
	// before its error. The work is estimated in tokens read.
	maxWork      = 3_000_000
	bytesPerWork = 128
)

func tooComplex(format string, args ...any) *sqlerr.Error {
	return sqlerr.New(sqlerr.StatementTooComplex, format, args...)
}

func tooDeep() *sqlerr.Error {
	return tooComplex("statement is nested more than %d levels deep", maxDepth).
		WithHint("Each operator of a chain counts as a level, except AND and OR.")
}

// screen refuses the texts that the parser would misread, or spend too much time or memory on.
func screen(sql string) error {
	if len(sql) > maxBytes {
		return tooComplex("statement is longer than %d MiB", maxBytes>>20).WithHint("Send many rows with COPY.")
	}
	if !utf8.ValidString(sql) || strings.IndexByte(sql, 0) >= 0 {
		return badByte(sql)
	}
	if isHarmless(sql) {
		return nil
	}
	g := gauge{sql: sql, groups: []group{{readings: 1}}}
	for t := range tokens(sql) {
		if err := g.add(t); err != nil {
			return err.At(t.start + 1)
		}
	}
	return nil
}

// isHarmless spares short texts the scan, which costs as much as parsing them. Only a parenthesis can double the work.
func isHarmless(sql string) bool {
	const parentheses = 4
	return len(sql) < maxDepth && strings.Count(sql, "(") <= parentheses && !strings.Contains(strings.ToLower(sql), "asof")
}

func badByte(sql string) error {
	at := 0
	for {
		r, size := utf8.DecodeRuneInString(sql[at:])
		if r == 0 || r == utf8.RuneError && size == 1 {
			return sqlerr.New(sqlerr.CharacterNotInRepertoire, `invalid byte sequence for encoding "UTF8": 0x%02x`, sql[at])
		}
		at += size
	}
}

type token struct {
	kind       pg.Token
	start, end int
}

// scanWindow bounds the scanner's memory: it returns all tokens at once, at some 200 bytes each.
const scanWindow = 512 << 10

// tokens yields a text's tokens, without comments, up to its first lexical error. The parser reports that.
func tokens(sql string) iter.Seq[token] {
	return func(yield func(token) bool) {
		for start, end := 0, 0; end < len(sql); {
			end = min(end+scanWindow, len(sql))
			base, found := start, scanPrefix(sql[start:end])
			// The window may have cut its last token, which can change how the one before it reads.
			if end < len(sql) && len(found) > 0 {
				settled := max(len(found)-2, 0)
				start, found = base+int(found[settled].Start), found[:settled]
			}
			for _, t := range found {
				comment := t.Token == pg.Token_SQL_COMMENT || t.Token == pg.Token_C_COMMENT
				if !comment && !yield(token{t.Token, base + int(t.Start), base + int(t.End)}) {
					return
				}
			}
		}
	}
}

// scanPrefix returns the tokens that precede the first lexical error.
func scanPrefix(text string) []*pg.ScanToken {
	for {
		result, err := pg.Scan(text)
		if err == nil {
			return result.Tokens
		}
		if at := sqlerr.From(syntaxError(text, err)).Offset; 0 < at && at <= len(text) {
			text = text[:at-1]
		} else if harmless := numericEscapes.Replace(text); harmless != text {
			text = harmless // escapes that spell invalid UTF-8 are reported without a place
		} else {
			text = text[:len(text)-1] // cut inside an escape, which is reported past the end
		}
	}
}

var numericEscapes = strings.NewReplacer(`\x`, `\n`, `\0`, `\n`, `\1`, `\n`, `\2`, `\n`, `\3`, `\n`,
	`\4`, `\n`, `\5`, `\n`, `\6`, `\n`, `\7`, `\n`)

// A group is an open bracket or CASE.
type group struct {
	opener   pg.Token
	readings int // how often the parser may read what is inside
	chain    int // the enclosing groups' pending tokens
}

// A gauge estimates the parser's stack and time from the tokens alone.
type gauge struct {
	sql          string
	groups       []group
	previous     token
	parentheses  int // opened in a row, just before this token
	chain        int
	setOperators int // of this statement
	tokens, work int
}

func (g *gauge) add(t token) *sqlerr.Error {
	if g.isASOFJoin(t) {
		return sqlerr.Unsupported("ASOF JOIN").At(g.previous.start + 1)
	}
	g.tokens++
	g.chain++
	g.work += g.top().readings
	if isLabel := g.previous.kind == '.' || g.previous.kind == pg.Token_AS; !isLabel || t.kind < pg.Token_IDENT {
		g.follow(t.kind)
	}
	if g.parentheses++; t.kind != '(' {
		g.parentheses = 0
	}
	g.previous = t

	switch {
	case g.tokens > maxTokens:
		return tooComplex("statement has more than %d tokens", maxTokens).WithHint("Send many rows with COPY.")
	case len(g.groups) > maxDepth || g.chain > maxChain:
		return tooDeep()
	case g.setOperators >= maxSetTerms:
		return tooComplex("statement has more than %d terms of UNION, INTERSECT and EXCEPT", maxSetTerms).
			WithHint("List many rows with VALUES.")
	case g.work > maxWork:
		return tooComplex("statement is too complex to parse").
			WithHint("Nest fewer calls of substring or overlay, and fewer subqueries in doubled parentheses.")
	}
	return nil
}

func (g *gauge) top() *group { return &g.groups[len(g.groups)-1] }

func (g *gauge) follow(kind pg.Token) {
	switch kind {
	case '(', '[', pg.Token_CASE:
		g.groups = append(g.groups, group{opener: kind, readings: g.top().readings, chain: g.chain})
		g.work += g.parentheses // each looks past the others for a SELECT
		if before := g.previous.kind; before == pg.Token_SUBSTRING || before == pg.Token_OVERLAY || before == pg.Token_JSON_OBJECT {
			g.reread(2)
		}
	case pg.Token_SELECT, pg.Token_VALUES, pg.Token_WITH, pg.Token_TABLE:
		if g.parentheses > 1 {
			g.reread(g.parentheses)
		} else if g.parentheses == 1 && len(g.groups)*len(g.sql)/bytesPerWork > maxWork {
			g.work += maxWork // one syntax error would fail a trial at each level
		}
	case ')', ']':
		for g.top().opener == pg.Token_CASE { // it was a column's label
			g.close()
		}
		g.close()
	case pg.Token_END_P:
		if g.top().opener == pg.Token_CASE {
			g.close()
		}
	case ';':
		g.groups, g.chain, g.setOperators = g.groups[:1], 0, 0
	case pg.Token_INTERSECT, pg.Token_EXCEPT:
		g.setOperators++
	case pg.Token_UNION:
		g.setOperators++
		fallthrough
	case ',', pg.Token_AND, pg.Token_OR, pg.Token_WHEN:
		g.chain = g.top().chain
	}
}

func (g *gauge) reread(times int) {
	g.work += g.top().readings * (times - 1) * (1 + len(g.sql)/bytesPerWork)
	g.top().readings *= times
}

func (g *gauge) close() {
	if len(g.groups) > 1 {
		g.chain = g.top().chain
		g.groups = g.groups[:len(g.groups)-1]
	}
}

// isASOFJoin spots a join of other dialects that the grammar would read as an alias and an ordinary join.
func (g *gauge) isASOFJoin(t token) bool {
	joins := t.kind == pg.Token_JOIN || t.kind == pg.Token_LEFT || t.kind == pg.Token_INNER_P
	return joins && strings.EqualFold(g.sql[g.previous.start:g.previous.end], "asof")
}
