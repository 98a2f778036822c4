package cli

import (
	"context"
	"errors"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"golang.org/x/term"

	"github.com/millrace-db/millrace/internal/editor"
	"github.com/millrace-db/millrace/internal/engine"
	"github.com/millrace-db/millrace/internal/shell"
	"github.com/millrace-db/millrace/internal/sqlerr"
)

// shownRows keeps a forgotten LIMIT from flooding the terminal.
const shownRows = 1000

var prompts = map[engine.Status]string{engine.Idle: "millrace=> ", engine.InTransaction: "millrace*> ", engine.Failed: "millrace!> "}

// commandWords are what people type first in a shell that they do not know.
var commandWords = map[string]string{"help": `\?`, "exit": `\q`, "quit": `\q`}

// An interactive runner takes its statements from a person.
type interactive struct {
	*runner
	editor  *editor.Editor
	history *editor.History
	names   completer
}

func runShell(r *runner, keyboard *os.File) error {
	// An interrupt ends a statement and never the shell, not even between two statements.
	signal.Notify(make(chan os.Signal, 1), os.Interrupt)
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	context.AfterFunc(ctx, stop)

	s := &interactive{runner: r, editor: editor.New(keyboard, os.Stderr, visible), names: completer{runner: r}}
	if r.timing = true; r.out.onTerminal {
		r.out.layout = layout{expansion: expandIfWide, maxRows: shownRows}
	}
	say(`Millrace %s. End a statement with a semicolon. Tab completes, \? helps and \q leaves.`, version())
	var err error
	s.history, err = editor.OpenHistory(historyPath())
	warnOfHistory(err)
	for {
		switch err := s.turn(ctx); {
		case errors.Is(err, errQuit) || ctx.Err() != nil:
			return nil
		case err != nil:
			return err
		}
	}
}

// historyPath is "" if none is to be kept.
func historyPath() string {
	home, err := os.UserHomeDir()
	if path, set := os.LookupEnv("MILLRACE_HISTORY"); set || err != nil {
		return path
	}
	return filepath.Join(home, ".millrace_history")
}

func warnOfHistory(err error) {
	if err != nil {
		printNotice("WARNING", sqlerr.New(sqlerr.SuccessfulCompletion, "the history will not be saved: %w", err).
			WithHint("MILLRACE_HISTORY names another file."))
	}
}

// turn reads one entry and runs it. It reports a statement's error itself.
func (s *interactive) turn(ctx context.Context) error {
	s.names.fresh = false
	// Only what is typed at this prompt opens a new session: anything earlier may count on the old one's transaction.
	prompt, offline := prompts[s.conn.status()], !s.conn.alive()
	if offline {
		prompt = "millrace?> "
	}
	entry, err := s.editor.Read(ctx, editor.Prompt{
		First: prompt, Next: "        -> ", History: s.history.Entries, IsWhole: isWhole, Complete: s.names.complete,
	})
	switch {
	case errors.Is(err, editor.ErrInterrupted):
		return nil
	case errors.Is(err, io.EOF):
		return errQuit
	case err != nil:
		return err
	}
	warnOfHistory(s.history.Add(strings.TrimRight(entry, " \t\n"), strings.HasPrefix(entry, " ") || shell.MayHoldSecret(entry)))
	s.out.width, _, _ = term.GetSize(int(os.Stdout.Fd())) // 0 for a file or a pipe

	ctx, stop := signal.NotifyContext(ctx, os.Interrupt)
	defer stop()
	if name, _ := cutBackslash(strings.TrimSpace(expandWord(entry))); offline && name != `\q` {
		if err := s.conn.(*remote).open(ctx); err != nil {
			report(os.Stderr, err)
			return nil
		}
		say("Connected again, in a new session.")
	}
	if err = s.runEntry(ctx, entry); err == nil && !s.conn.alive() {
		say("The session is gone, with its settings and any open transaction. Enter connects again.")
	}
	return err
}

// runEntry stops at the first error, since what was pasted after it was written for its success.
func (s *interactive) runEntry(ctx context.Context, entry string) error {
	typed := &typedData{editor: s.editor, unread: strings.NewReader(expandWord(entry) + "\n")}
	statements := newSplitter(typed, "")
	for {
		next, err := statements.next()
		if err != nil {
			return nil // the entry's end
		}
		if statements.cutShort { // it was pasted after a COPY's data
			say("The last statement has no semicolon, and was not run.")
			return nil
		}
		data := &inlineData{splitter: statements}
		s.data = func(ctx context.Context) io.Reader {
			typed.asking = ctx
			return data
		}
		err = s.run(ctx, next)
		if typed.asking != nil && err != nil && !typed.interrupted {
			typed.asking = ctx
			_, _ = io.Copy(io.Discard, data) // what is still to come of the data must not run as SQL
		}
		if typed.asking = nil; errors.Is(err, errQuit) {
			return err
		}
		if err != nil {
			if ctx.Err() != nil {
				say("") // after the terminal's ^C
			}
			report(os.Stderr, err)
			if _, err := statements.next(); err == nil {
				say("The rest was not run. Up brings it all back.")
			}
			return nil
		}
	}
}

func expandWord(entry string) string {
	if command, ok := commandWords[strings.ToLower(strings.TrimRight(entry, "; \n"))]; ok {
		return command
	}
	return entry
}

// isWhole reports whether an entry ends with the end of a statement, or within the data of a COPY.
func isWhole(entry string) bool {
	statements := newSplitter(strings.NewReader(expandWord(entry)), "")
	for {
		s, err := statements.next()
		if err != nil || statements.cutShort {
			return !statements.cutShort
		}
		if shell.TakesData(s.sql) {
			_, _ = io.Copy(io.Discard, &inlineData{splitter: statements}) // from a string
		}
	}
}

// typedData reads an entry, and then, while a COPY is asking, the lines that are typed for it.
type typedData struct {
	editor            *editor.Editor
	unread            *strings.Reader
	asking            context.Context // or nil
	told, interrupted bool
}

func (d *typedData) Read(p []byte) (int, error) {
	if d.unread.Len() == 0 && d.asking != nil {
		if !d.told {
			say(`Enter the data, and end it with a line that holds only \.`)
			d.told = true
		}
		line, err := d.editor.Read(d.asking, editor.Prompt{First: ">> ", Next: ">> "})
		if d.interrupted = errors.Is(err, editor.ErrInterrupted); d.interrupted {
			err = context.Canceled
		}
		if err != nil {
			return 0, err
		}
		d.unread.Reset(strings.TrimSuffix(line, "\n") + "\n")
	}
	return d.unread.Read(p)
}
