package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/jedib0t/go-pretty/v6/text"

	"github.com/millrace-db/millrace/internal/sqlerr"
)

// A script is SQL text and where it came from.
type script struct {
	sql  string
	file string // empty for text from the command line or the shell
	line int    // the number of its first line
}

// A scriptError is an error whose Offset, if it has one, points into a script.
type scriptError struct {
	error
	script script
}

func (e scriptError) Unwrap() error { return e.error }

// report prints an error for a person to read.
func report(w io.Writer, err error) {
	failed, _ := errors.AsType[scriptError](err)
	_, _ = io.WriteString(w, describe("ERROR", sqlerr.From(err), failed.script)) // there is nowhere else to complain
}

// warnings is a log handler for commands that a person watches: it prints trouble in the background as it would a
// statement's warning. Nothing logs with groups or preset attributes.
type warnings struct{ out io.Writer }

func (warnings) Enabled(_ context.Context, level slog.Level) bool { return level >= slog.LevelWarn }
func (w warnings) WithAttrs([]slog.Attr) slog.Handler             { return w }
func (w warnings) WithGroup(string) slog.Handler                  { return w }

func (w warnings) Handle(_ context.Context, record slog.Record) error {
	warning := &sqlerr.Error{Code: sqlerr.SuccessfulCompletion, Message: record.Message}
	for attr := range record.Attrs {
		if err, ok := attr.Value.Any().(error); ok {
			cause := sqlerr.From(err)
			warning.Code, warning.Hint = cause.Code, cause.Hint
			warning.Message += ": " + cause.Error()
		} else {
			warning.Detail += attr.Key + ": " + attr.Value.String() + "\n"
		}
	}
	_, err := io.WriteString(w.out, describe("WARNING", warning, script{}))
	return err
}

func describe(severity string, e *sqlerr.Error, s script) string {
	var out strings.Builder
	if s.file != "" {
		fmt.Fprintf(&out, "%s:%d: ", visible(s.file), s.line)
	}
	if e.Code != sqlerr.SuccessfulCompletion {
		severity += " " + string(e.Code)
	}
	fmt.Fprintf(&out, "%s: %s\n", visible(severity), visible(e.Message))
	if 0 < e.Offset && e.Offset <= len(s.sql)+1 && s.sql != "" {
		out.WriteString(pointAt(s, e.Offset-1))
	}
	for _, part := range [][2]string{{"WHERE", e.Where}, {"DETAIL", e.Detail}, {"HINT", e.Hint}} {
		for line := range strings.Lines(part[1]) {
			fmt.Fprintf(&out, "%s: %s\n", part[0], visible(strings.TrimSuffix(line, "\n")))
		}
	}
	return out.String()
}

// pointAt shows the line of a script that holds a byte, with a caret under it.
func pointAt(s script, at int) string {
	const reach = 50 // characters on each side
	before := []rune(s.sql[strings.LastIndexByte(s.sql[:at], '\n')+1 : at])
	rest, _, _ := strings.Cut(s.sql[at:], "\n")
	after := []rune(strings.TrimSuffix(rest, "\r"))
	if len(before) > reach {
		before = append([]rune("..."), before[len(before)-reach:]...)
	}
	if len(after) > reach {
		after = append(after[:reach], []rune("...")...)
	}
	show := func(part []rune) string { return visible(strings.ReplaceAll(string(part), "\t", " ")) }
	lead := fmt.Sprintf("LINE %d: %s", s.line+strings.Count(s.sql[:at], "\n"), show(before))
	return lead + show(after) + "\n" + strings.Repeat(" ", text.StringWidth(lead)) + "^\n"
}

// visible replaces the characters that could drive a terminal, or reorder what it shows, with JSON's escapes.
func visible(s string) string {
	hidden := func(r rune) bool {
		return unicode.IsControl(r) || r > unicode.MaxLatin1 && unicode.Is(unicode.Bidi_Control, r)
	}
	if utf8.ValidString(s) && !strings.ContainsFunc(s, hidden) {
		return s
	}
	var out strings.Builder
	for _, r := range s {
		switch short := strings.IndexRune("\n\r\t", r); {
		case short >= 0:
			out.WriteString(`\` + "nrt"[short:short+1])
		case hidden(r):
			fmt.Fprintf(&out, `\u%04x`, r)
		default:
			out.WriteRune(r)
		}
	}
	return out.String()
}
