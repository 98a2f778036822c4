package cli

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"unicode"

	"github.com/millrace-db/millrace/internal/shell"
	"github.com/millrace-db/millrace/internal/sqlerr"
)

// A backslash is a command that the program carries out itself.
type backslash struct {
	name, argument, help string
	run                  func(r *runner, ctx context.Context, argument string) error
}

func backslashes() []backslash {
	var all []backslash
	for _, l := range shell.Listings {
		command := backslash{l.Command, "[PATTERN]", "list " + l.Lists, func(r *runner, ctx context.Context, pattern string) error {
			if l.Command == `\d` && pattern != "" {
				return r.describe(ctx, pattern)
			}
			sql, err := l.SQL(pattern)
			if err != nil {
				return err
			}
			return r.conn.run(ctx, sql, r.out)
		}}
		if l.Command == `\d` {
			command.help += ", or describe those that match"
		}
		all = append(all, command)
	}
	return append(all,
		backslash{`\i`, "FILE", "run the statements in a file, up to the first error", (*runner).include},
		backslash{`\x`, "[on|off|auto]", "print a record for each row; with auto, if a table is too wide", (*runner).setExpansion},
		backslash{`\maxrows`, "N", "print at most so many rows of a table; 0 for all", (*runner).setMaxRows},
		backslash{`\timing`, "[on|off]", "say how long each statement took", (*runner).setTiming},
		backslash{`\?`, "", "print this help", (*runner).help},
		backslash{`\q`, "", "leave", func(*runner, context.Context, string) error { return errQuit }})
}

func backslashNames() (names []string) {
	for _, b := range backslashes() {
		names = append(names, b.name)
	}
	return names
}

// cutBackslash forgives a closing semicolon, and the plus with which psql is asked for details.
func cutBackslash(line string) (name, argument string) {
	name = strings.TrimRight(line, "; \t\r\n")
	if at := strings.IndexFunc(name, unicode.IsSpace); at >= 0 {
		name, argument = name[:at], strings.TrimSpace(name[at:])
	}
	return strings.TrimSuffix(name, "+"), argument
}

func (r *runner) runBackslash(ctx context.Context, s script) error {
	name, argument := cutBackslash(s.sql)
	at := slices.Index(backslashNames(), name)
	if name == `\copy` {
		return sqlerr.Unsupported("the command %s", name).
			WithHint(`millrace load reads your files, and millrace sql -c "..." --format csv > FILE writes one.`)
	}
	if at < 0 {
		return sqlerr.Unsupported("the command %s", name).WithHint(`\? lists the commands.`)
	}
	return backslashes()[at].run(r, ctx, argument)
}

func (r *runner) describe(ctx context.Context, pattern string) error {
	descriptions, err := shell.Describe(r.querier(ctx), pattern)
	if err != nil {
		return err
	}
	defer func(usual layout) { r.out.layout = usual }(r.out.layout)
	r.out.layout = layout{width: r.out.width, noCount: true}
	note := func(string) {} // in other formats, which programs read, the columns stand alone
	if r.out.format == tableFormat {
		note = func(line string) { fmt.Fprintln(r.out.w, visible(line)) }
	}
	for i, d := range descriptions {
		if i > 0 {
			note("")
		}
		note(d.Title)
		if err := r.conn.run(ctx, d.ColumnsSQL, r.out); err != nil {
			return err
		}
		for _, fact := range d.Facts {
			lead := fact.Label + ": "
			for line := range strings.SplitSeq(strings.ReplaceAll(fact.Value, "\t", "  "), "\n") {
				note(lead + line)
				lead = "  "
			}
		}
	}
	return r.out.w.Flush()
}

// deepestInclusion stops a file that includes itself.
const deepestInclusion = 16

func (r *runner) include(ctx context.Context, path string) error {
	if path == "" {
		return badArgument(`\i`, "a file", path)
	}
	if r.included == deepestInclusion {
		return sqlerr.New(sqlerr.StatementTooComplex, "files are included more than %d deep", deepestInclusion)
	}
	path = strings.Trim(path, `'"`)
	if rest, inHome := strings.CutPrefix(path, "~/"); inHome {
		path = os.Getenv("HOME") + "/" + rest
	}
	file, err := os.Open(path)
	if err != nil {
		return sqlerr.New(sqlerr.UndefinedFile, "%w", err)
	}
	defer file.Close()
	r.included++
	defer func() { r.included-- }()
	return r.runStream(ctx, file, path)
}

func badArgument(command, wanted, given string) error {
	return sqlerr.New(sqlerr.InvalidParameterValue, "%s takes %s, not %q", command, wanted, given)
}

func (r *runner) setExpansion(_ context.Context, argument string) error {
	switch wanted := expansion(argument); {
	case wanted == expandAlways || wanted == expandNever || wanted == expandIfWide:
		r.out.expansion = wanted
	case wanted != "":
		return badArgument(`\x`, "on, off or auto", argument)
	case r.out.expansion == expandAlways:
		r.out.expansion = expandNever
	default:
		r.out.expansion = expandAlways
	}
	say("Expanded display is %s.", r.out.expansion)
	return nil
}

func (r *runner) setMaxRows(_ context.Context, argument string) error {
	n, err := strconv.Atoi(argument)
	if err != nil || n < 0 {
		return badArgument(`\maxrows`, "a number of rows", argument)
	}
	r.out.maxRows = n
	return nil
}

func (r *runner) setTiming(_ context.Context, argument string) error {
	if argument != "" && argument != "on" && argument != "off" {
		return badArgument(`\timing`, "on or off", argument)
	}
	if r.timing = argument == "on" || argument == "" && !r.timing; r.timing {
		say("Timing is on.")
	} else {
		say("Timing is off.")
	}
	return nil
}

const keysHelp = `
In a PATTERN, * is any text and ? any character, as in shop.ord*.

Enter	run, if the statement ends with a semicolon; Alt-Enter only adds a line
Tab	complete a keyword, function, table or column; again for the next
Up, Down	move among the lines, and then through the history
Ctrl-R	search the history; again for an older match
Ctrl-C	cancel the running statement, or clear what is typed
Ctrl-D	leave
`

func (r *runner) help(context.Context, string) error {
	columns := tabwriter.NewWriter(r.out.w, 0, 0, 2, ' ', 0)
	for _, b := range backslashes() {
		fmt.Fprintf(columns, "%s %s\t%s\n", b.name, b.argument, b.help)
	}
	fmt.Fprint(columns, keysHelp)
	_ = columns.Flush() // the buffer below keeps its error
	return r.out.w.Flush()
}
