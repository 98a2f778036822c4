package shell

import (
	"slices"
	"strings"

	"github.com/millrace-db/millrace/internal/engine"
)

// Keywords that begin a statement, follow a value and begin a value. Any other is offered only if none of these fits.
var (
	statementWords = phrases(`ALTER, ANALYZE, BEGIN, CALL, CHECKPOINT, CLOSE, COMMENT ON, COMMIT, COPY, CREATE, DEALLOCATE, DECLARE,
		DELETE FROM, DROP, EXECUTE, EXPLAIN, FETCH, GRANT, INSERT INTO, PREPARE, RESET, REVOKE, ROLLBACK, SELECT, SET, SHOW, TABLE,
		TRUNCATE, UPDATE, VACUUM, VALUES, WITH`)
	objectWords  = phrases(`INDEX, MATERIALIZED VIEW, ROLE, SCHEMA, SUBSCRIPTION, TABLE, USER, VIEW`)
	joiningWords = phrases(`AND, AS, BETWEEN, CROSS JOIN, DESC, ELSE, END, EXCEPT, FILTER, FROM, FULL JOIN, GROUP BY, HAVING, ILIKE, IN,
		INTERSECT, IS, JOIN, LEFT JOIN, LIKE, LIMIT, NOT, OFFSET, ON, OR, ORDER BY, OVER, RETURNING, SELECT, SET, THEN, UNION, USING,
		VALUES, WHEN, WHERE, WITH`)
	valueWords = phrases(`ARRAY, CASE, CAST, COALESCE, DISTINCT, EXISTS, FALSE, FROM, INTERVAL, NOT, NULL, NULLIF, SELECT, TRUE`)
)

func phrases(list string) []string {
	return strings.Split(strings.Join(strings.Fields(list), " "), ", ")
}

const (
	beforeTables = "from join into update table truncate copy view vacuum analyze"
	beforeValues = "select distinct from where and or not on by having set when then else case in between like ilike returning using"
	clauses      = "select from where group order having set on returning values limit truncate"
)

// A choice is a completion, and the name by which typing finds it.
type choice struct{ name, text string }

// A place is where the cursor is in a statement.
type place struct {
	*Catalog
	before    []token // up to the word at the cursor, without its qualifier
	statement []token
	qualifier string
	typed     token // the part of the word before the cursor
	lowerCase bool  // whether keywords are being typed so
}

// Complete returns what could replace sql[start:cursor], in order.
func (c *Catalog) Complete(sql string, cursor int) (start int, completions []string) {
	p, ok := c.locate(sql, cursor)
	if !ok {
		return cursor, nil
	}
	for _, group := range p.choices() {
		for _, choice := range group {
			if strings.HasPrefix(strings.ToLower(choice.name), strings.ToLower(p.typed.value)) {
				completions = append(completions, choice.text)
			}
		}
		if len(completions) > 0 {
			break
		}
	}
	slices.Sort(completions)
	return p.typed.start, slices.Compact(completions)
}

// locate fails inside a literal or a comment.
func (c *Catalog) locate(sql string, cursor int) (p place, ok bool) {
	before, last := tokenize(sql[:cursor])
	if last == Comment || last == Text {
		return p, false
	}
	p = place{Catalog: c, typed: token{start: cursor}}
	if last == Word || last == QuotedName {
		p.typed, before = before[len(before)-1], before[:len(before)-1]
	}
	if n := len(before); n >= 2 && before[n-1].is(".") && before[n-2].isName() {
		p.qualifier, before = before[n-2].value, before[:n-2]
	}
	for i, t := range slices.Backward(before) {
		if t.is(";") {
			before = before[i+1:]
			break
		}
	}
	after, _ := tokenize(strings.TrimPrefix(sql[cursor:], `"`))
	if end := slices.IndexFunc(after, func(t token) bool { return t.is(";") }); end >= 0 {
		after = after[:end]
	}
	p.before, p.statement = before, slices.Concat(before, []token{{kind: Text}}, after)
	sample := sql[p.typed.start:cursor]
	if sample == "" && len(before) > 0 {
		sample = sql[before[0].start:before[0].end]
	}
	p.lowerCase = sample != strings.ToUpper(sample)
	return p, true
}

// back returns the token so many before the word, or one that is nothing.
func (p place) back(n int) token {
	if n > len(p.before) {
		return token{}
	}
	return p.before[len(p.before)-n]
}

// choices returns groups of them, the likeliest first.
func (p place) choices() [][]choice {
	last, anyKeyword := p.back(1), p.keywords(p.names["keyword"])
	switch {
	case p.qualifier != "":
		return [][]choice{p.members()}
	case len(p.before) == 0, p.before[0].is("explain") && last.is("explain analyze"):
		return [][]choice{p.keywords(statementWords)}
	case len(p.before) == 1 && last.is("create alter drop"):
		return [][]choice{p.keywords(objectWords), anyKeyword}
	case len(p.before) == 1 && last.is("set show reset"):
		return [][]choice{verbatim(p.names["setting"], ""), anyKeyword}
	case last.is(":") && p.back(2).is(":"):
		return [][]choice{verbatim(p.names["type"], "")}
	case last.is("schema index role") && p.before[0].is("alter drop comment grant revoke set"):
		return [][]choice{quoted(p.names[last.value], ""), anyKeyword}
	case introducesTable(p.before):
		return append(p.tables(), verbatim(p.names["function"], "("), anyKeyword)
	case last.is(beforeValues), last.kind == Symbol && !last.is(") ]") && (!last.is("*") || !p.back(2).is("select , . (")):
		return [][]choice{p.columns(), append(verbatim(p.names["function"], "("), p.keywords(valueWords)...), anyKeyword}
	case p.before[0].is("create alter"):
		return [][]choice{slices.Concat(p.columns(), verbatim(p.names["type"], ""), p.keywords(joiningWords)), anyKeyword}
	}
	return [][]choice{p.keywords(joiningWords), p.columns(), anyKeyword}
}

// columns returns those of the statement's tables, or of all the user's while it names none.
func (p place) columns() (choices []choice) {
	sources := p.sources()
	for _, source := range sources {
		if choices = append(choices, quoted(source.Columns, "")...); len(sources) > 1 {
			choices = append(choices, quoted([]string{source.Name}, ".")...)
		}
	}
	for _, r := range p.relations {
		if len(sources) == 0 && r.Visible && !r.isSystem() {
			choices = append(choices, quoted(r.Columns, "")...)
		}
	}
	for i, t := range p.statement[1:] {
		if p.statement[i].is("as") && t.isName() && !t.is("select") && clauseOf(p.statement[:i]).is("select") {
			choices = append(choices, quoted([]string{t.value}, "")...)
		}
	}
	return choices
}

// members returns what may follow the qualifier: a table's columns, or a schema's tables.
func (p place) members() (choices []choice) {
	if len(p.before) > 0 && !introducesTable(p.before) {
		for _, source := range append(p.sources(), p.find("", p.qualifier)) {
			if source.Name == p.qualifier {
				return quoted(source.Columns, "")
			}
		}
	}
	for _, r := range p.relations {
		if r.Schema == p.qualifier {
			choices = append(choices, quoted([]string{r.Name}, "")...)
		}
	}
	return choices
}

// tables returns the user's and the statement's own, then schemas, then the system's.
func (p place) tables() [][]choice {
	var own, system []string
	for _, r := range p.relations {
		if r.Visible && r.isSystem() {
			system = append(system, r.Name)
		} else if r.Visible {
			own = append(own, r.Name)
		}
	}
	for i := 1; i+2 < len(p.before); i++ {
		if p.before[i-1].is("with recursive ,") && p.before[i].isName() && p.before[i+1].is("as") && p.before[i+2].is("( materialized not") {
			own = append(own, p.before[i].value)
		}
	}
	return [][]choice{quoted(own, ""), append(quoted(p.names["schema"], "."), quoted(system, "")...)}
}

// CompleteTable returns the names of tables and schemas that could replace name[start:].
func (c *Catalog) CompleteTable(name string) (start int, completions []string) {
	const lead = "TABLE "
	start, completions = c.Complete(lead+name, len(lead)+len(name))
	return start - len(lead), slices.DeleteFunc(completions, func(s string) bool { return strings.HasSuffix(s, "(") || strings.HasSuffix(s, " ") })
}

func (p place) keywords(words []string) []choice {
	choices := make([]choice, len(words))
	for i, word := range words {
		if choices[i] = (choice{word, strings.ToUpper(word) + " "}); p.lowerCase {
			choices[i].text = strings.ToLower(choices[i].text)
		}
	}
	return choices
}

func quoted(names []string, suffix string) []choice {
	choices := make([]choice, len(names))
	for i, name := range names {
		choices[i] = choice{name, engine.QuoteIdent(name) + suffix}
	}
	return choices
}

// verbatim is for the names of functions, types and settings, which the program gives and which may be keywords.
func verbatim(names []string, suffix string) []choice {
	choices := make([]choice, len(names))
	for i, name := range names {
		choices[i] = choice{name, name + suffix}
	}
	return choices
}
