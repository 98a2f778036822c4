// Package shell is what an interactive client must know of SQL and of the catalog: where tokens end, what may come
// next, and how to describe the objects of a database.
//
// It reads unfinished text, which a parser would refuse. It learns about a database only through SQL, so it works the
// same in process and on a server. Every name that it offers is quoted as SQL needs.
package shell

import (
	"regexp"
	"strings"
)

// A Kind is a class of token.
type Kind int

// The kinds.
const (
	Space Kind = iota
	Comment
	Word       // a keyword, a number or a plain name
	QuotedName // or a part of one
	Text       // a literal, or a part of one
	Symbol     // one byte
)

// A Lexer cuts SQL into tokens. It can be given a line at a time.
type Lexer struct {
	closer   string // what ends the quoted text that it is in, if any
	escapes  bool   // whether a backslash escapes in that text
	comments int    // how deeply it is nested in block comments
}

// InComment reports whether a block comment is open.
func (l *Lexer) InComment() bool { return l.comments > 0 }

var dollarQuote = regexp.MustCompile(`^\$([\pL_][\pL\d_]*)?\$`)

// Next measures the token that starts rest, which must not be empty.
func (l *Lexer) Next(rest string) (length int, _ Kind) {
	switch c := rest[0]; {
	case l.closer != "":
		return l.quoted(rest, 0)
	case strings.HasPrefix(rest, "/*"):
		l.comments++
		return 2, Comment
	case l.comments > 0 && strings.HasPrefix(rest, "*/"):
		l.comments--
		return 2, Comment
	case l.comments > 0:
		return 1, Comment
	case c <= ' ':
		return 1, Space
	case strings.HasPrefix(rest, "--"):
		return LineLength(rest), Comment
	case c == '\'' || c == '"':
		l.closer, l.escapes = rest[:1], false
		return l.quoted(rest, 1)
	case strings.HasPrefix(rest, "E'") || strings.HasPrefix(rest, "e'"):
		l.closer, l.escapes = "'", true
		return l.quoted(rest, 2)
	case c == '$':
		if l.closer, l.escapes = dollarQuote.FindString(rest), false; l.closer != "" {
			return l.quoted(rest, len(l.closer))
		}
	case isWordByte(c):
		for length < len(rest) && isWordByte(rest[length]) {
			length++
		}
		return length, Word
	}
	return 1, Symbol
}

// LineLength measures text up to its first line feed or carriage return: to the parser, either ends a line.
func LineLength(text string) int {
	if end := strings.IndexAny(text, "\r\n"); end >= 0 {
		return end
	}
	return len(text)
}

func isWordByte(c byte) bool {
	return c >= 0x80 || c == '_' || c == '$' || '0' <= c && c <= '9' || 'a' <= c|0x20 && c|0x20 <= 'z'
}

// quoted measures quoted text from a place inside it, up to its end or that of rest.
func (l *Lexer) quoted(rest string, from int) (length int, kind Kind) {
	if kind = Text; l.closer == `"` {
		kind = QuotedName
	}
	for i := from; i < len(rest); i++ {
		closes := strings.HasPrefix(rest[i:], l.closer)
		switch {
		case l.escapes && rest[i] == '\\', closes && len(l.closer) == 1 && strings.HasPrefix(rest[i+1:], l.closer):
			i++
		case closes:
			i += len(l.closer)
			l.closer = ""
			return i, kind
		}
	}
	return len(rest), kind
}

// A token is one that is neither space nor comment.
type token struct {
	kind       Kind
	value      string // a word in lower case, a name without its quotes, or a symbol
	start, end int
}

// is reports whether the token is one of the keywords or symbols in a list with spaces between them.
func (t token) is(list string) bool {
	return (t.kind == Word || t.kind == Symbol) && strings.Contains(" "+list+" ", " "+t.value+" ")
}

func (t token) isName() bool { return t.kind == Word || t.kind == QuotedName }

// tokenize returns the tokens of sql, and the kind of the last one, spaces and comments included.
func tokenize(sql string) (tokens []token, last Kind) {
	var lexer Lexer
	for at := 0; at < len(sql); {
		var length int
		length, last = lexer.Next(sql[at:])
		t := token{last, sql[at : at+length], at, at + length}
		at += length
		switch last {
		case Space, Comment:
			continue
		case Word:
			t.value = foldCase(t.value)
		case QuotedName:
			if t.value = t.value[1:]; lexer.closer == "" {
				t.value = t.value[:len(t.value)-1]
			}
			t.value = strings.ReplaceAll(t.value, `""`, `"`)
		}
		tokens = append(tokens, t)
	}
	return tokens, last
}

// foldCase changes only ASCII, as the parser does.
func foldCase(word string) string {
	folded := []byte(word)
	for i, c := range folded {
		if 'A' <= c && c <= 'Z' {
			folded[i] |= 0x20
		}
	}
	return string(folded)
}

// TakesData reports whether a statement is a COPY FROM STDIN.
func TakesData(statement string) bool {
	if len(statement) < len("copy") || !strings.EqualFold(statement[:len("copy")], "copy") {
		return false
	}
	tokens, _ := tokenize(statement)
	for i, t := range tokens[1:] {
		if tokens[i].is("from") && t.is("stdin") {
			return !tokens[1].is("(")
		}
	}
	return false
}

var secret = regexp.MustCompile(`(?i)password|://([^']|'')*@`)

// MayHoldSecret reports whether text mentions a password, or has a URL with credentials. It need not be valid SQL.
func MayHoldSecret(text string) bool { return secret.MatchString(text) }
