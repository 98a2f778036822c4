package shell

import (
	"slices"

	"github.com/millrace-db/millrace/internal/engine"
)

// introducesTable reports whether a table's name would follow the tokens.
func introducesTable(tokens []token) bool {
	n := len(tokens)
	switch last := tokens[n-1]; {
	case last.is("from"): // which extract, substring and IS DISTINCT use too
		return n < 2 || !tokens[n-2].is("distinct") && !clauseOf(tokens[:n-1]).is("(")
	case last.is(","):
		return clauseOf(tokens).is("from truncate")
	case last.is("on"):
		return tokens[0].is("grant revoke") || n > 2 && tokens[0].is("create") && (tokens[1].is("index") || tokens[2].is("index"))
	case last.is("using"):
		return tokens[0].is("delete")
	case last.is("exists"):
		return tokens[0].is("drop alter")
	default:
		return last.is(beforeTables)
	}
}

// clauseOf returns the keyword or open bracket within which the tokens end.
func clauseOf(tokens []token) token {
	depth := 0
	for _, t := range slices.Backward(tokens) {
		switch {
		case t.is(")"):
			depth++
		case t.is("(") && depth > 0:
			depth--
		case depth == 0 && (t.is("(") || t.is(clauses)):
			return t
		}
	}
	return token{}
}

// sources returns the tables that the statement names, each under its alias if it has one.
func (p place) sources() (sources []relation) {
	tokens := append(slices.Clone(p.statement), make([]token, 5)...) // to look ahead freely
	for i := 1; i < len(p.statement); i++ {
		if !tokens[i].isName() {
			continue
		}
		source, next := p.find("", tokens[i].value), i+1
		if tokens[next].is(".") {
			source, next = p.find(tokens[i].value, tokens[i+2].value), i+3
		}
		if source.Columns == nil || !introducesTable(tokens[:i]) {
			continue
		}
		if tokens[next].is("as") {
			next++
		}
		if alias := tokens[next]; alias.kind == QuotedName || alias.kind == Word && !alias.is("set") && engine.QuoteIdent(alias.value) == alias.value {
			source.Name = alias.value
		}
		sources = append(sources, source)
	}
	return sources
}
