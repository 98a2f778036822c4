package engine

import (
	"regexp"
	"strings"

	"github.com/millrace-db/millrace/internal/sql/ast"
	"github.com/millrace-db/millrace/internal/telemetry"
)

// maxShownBytes is how much of a statement is shown in a table, a log or a span.
const maxShownBytes = 4096

// A label says what a statement is. Making one costs next to nothing, as few are ever shown.
type label struct {
	kind        telemetry.Kind
	text        string // the SQL, or else what is done to the object
	object      string
	traceparent string
}

// An opening is what an execution begins with.
type opening struct {
	label
	spent    telemetry.Times // on parsing and planning
	prepares bool
}

// doing is the opening of a call that has no SQL.
func doing(kind telemetry.Kind, action, object string) opening {
	return opening{label: label{kind: kind, text: action, object: object}}
}

// labelOf keeps nothing of a statement that may hold a password but its name, and no long script alive.
func labelOf(script, text, traceparent string, tree ast.Statement) label {
	l := label{text: text, traceparent: traceparent}
	if len(script) > 2*maxShownBytes {
		l.text = strings.Clone(text[:min(len(text), 2*maxShownBytes)])
	}
	switch tree.(type) {
	case *ast.Query, *ast.Execute, *ast.Fetch, *ast.CopyTo, *ast.Explain:
		l.kind = telemetry.Query
	case *ast.Insert, *ast.Update, *ast.Delete, *ast.CopyFrom, *ast.Load, *ast.Truncate:
		l.kind = telemetry.Write
	case ast.Definition:
		l.kind = telemetry.Definition
	}
	switch s := tree.(type) {
	case *ast.CreateRole:
		l.text = s.Tag() + " " + QuoteIdent(s.Name) + " ***"
	case *ast.AlterRole:
		l.text = s.Tag() + " " + QuoteIdent(s.Role.Name) + " ***"
	case *ast.CreateSubscription:
		l.text = s.Tag() + " " + QuoteIdent(s.Name) + " ***"
	case *ast.AlterSubscription:
		l.text = s.Tag() + " " + QuoteIdent(s.Name) + " ***"
	}
	return l
}

// commentedParent finds the trace that a client names as sqlcommenter does, in a comment at the end.
func commentedParent(script string) string {
	script, commented := strings.CutSuffix(strings.TrimRight(script, "; \n"), "*/")
	if !commented {
		return ""
	}
	_, value, _ := strings.Cut(script[max(0, strings.LastIndex(script, "/*")):], "traceparent='")
	value, _, _ = strings.Cut(value, "'")
	return strings.Clone(value)
}

var (
	// A password may hold anything, so all up to the literal's last @ goes.
	urlAccount   = regexp.MustCompile(`(://[^:@'\s]*:)(?:[^']|'')*@`)
	urlParameter = regexp.MustCompile(`(?i)([?&][\w.-]*(?:password|secret|token|signature)[\w.-]*=)(?:[^']|'')*`)
	// Where a quote may lie within a literal, there is no telling where that ends.
	unusualQuotes = regexp.MustCompile(`\$\w*\$|\\'`)
	afterSecret   = regexp.MustCompile(`(?is)(://[^:@\s]*:|[?&][\w.-]*(?:password|secret|token|signature)[\w.-]*=).*`)
	unclosedURL   = regexp.MustCompile(`://(?:[^']|'')*'?$`)
)

// String returns valid text of a bounded length, without the credentials in any URL.
func (l label) String() string {
	text := strings.TrimSpace(l.text + " " + l.object)
	cut := len(text) > maxShownBytes
	if cut {
		text = unclosedURL.ReplaceAllString(text[:maxShownBytes], "://") // its @ may have been cut off
	}
	if strings.Contains(text, "://") {
		if unusualQuotes.MatchString(text) {
			text = afterSecret.ReplaceAllString(text, "${1}***")
		}
		text = urlParameter.ReplaceAllString(urlAccount.ReplaceAllString(text, "${1}***@"), "${1}***")
	}
	if text = strings.ReplaceAll(strings.ToValidUTF8(text, ""), "\x00", ""); cut {
		return text + "…"
	}
	return text
}
