// Package editor reads entries of several lines from a terminal, with Emacs keys, history, search and completion.
//
// The terminal is raw only during Read. Nothing reaches it except through Escape, and it is never asked a question, so
// what is typed ahead or pasted cannot be mistaken for an answer. An entry may be taller than the screen. The package
// knows nothing of the language that is typed.
package editor

import (
	"context"
	"errors"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"golang.org/x/term"
)

// ErrInterrupted says that Ctrl-C gave an entry up.
var ErrInterrupted = errors.New("interrupted")

// A Prompt says what kind of entry is wanted.
type Prompt struct {
	First, Next string // before the first line and the others; equally wide
	// IsWhole reports whether Enter ends the entry, or only a line. If it is nil, Enter always does.
	IsWhole func(text string) bool
	// Complete returns what could replace text[start:cursor]. If it is nil, Tab is a character.
	Complete func(text string, cursor int) (start int, choices []string)
	History  []string // oldest first
}

// An Editor owns a terminal's input.
type Editor struct {
	keys   keyboard
	screen screen
	cut    string // what Ctrl-Y brings back
}

// New returns an editor that draws on out. Escape must replace the characters that could drive a terminal.
func New(in, out *os.File, escape func(string) string) *Editor {
	return &Editor{keys: keyboard{file: in}, screen: screen{file: out, escape: escape}}
}

const (
	markPastes   = "\x1b[?2004h"
	unmarkPastes = "\x1b[?2004l"
)

// Read returns the next entry. It fails with ErrInterrupted, with io.EOF after Ctrl-D, or when ctx ends.
func (e *Editor) Read(ctx context.Context, prompt Prompt) (string, error) {
	if os.Getenv("TERM") == "dumb" {
		return e.readPlainly(ctx, prompt)
	}
	resized := make(chan os.Signal, 1)
	signal.Notify(resized, syscall.SIGWINCH)
	defer signal.Stop(resized)
	current := &entry{Prompt: prompt, cut: &e.cut, recalled: len(prompt.History), drafts: map[int]string{}}
	for {
		err := e.edit(ctx, current, resized)
		if !errors.Is(err, errSuspended) {
			return current.text, err
		}
		suspend()
	}
}

// suspend stops the process as Ctrl-Z would. The signal may reach another thread, so this one waits to be continued,
// though not for ever: without job control the signal is ignored.
func suspend() {
	continued := make(chan os.Signal, 1)
	signal.Notify(continued, syscall.SIGCONT)
	defer signal.Stop(continued)
	_ = syscall.Kill(0, syscall.SIGTSTP) // at worst the editing goes on
	select {
	case <-continued:
	case <-time.After(time.Second):
	}
}

func (e *Editor) edit(ctx context.Context, current *entry, resized <-chan os.Signal) (err error) {
	terminal := int(e.keys.file.Fd())
	cooked, err := term.MakeRaw(terminal)
	if err != nil {
		return err
	}
	e.screen.write(markPastes)
	defer func() {
		e.screen.leave(current, errors.Is(err, ErrInterrupted))
		e.screen.write(unmarkPastes)
		_ = term.Restore(terminal, cooked) // fails only if the terminal is gone
	}()
	for done := false; !done && err == nil; {
		if e.keys.isIdle() { // so a flood of keys is drawn once
			e.screen.draw(current)
		}
		var pressed key
		if pressed, err = e.keys.next(ctx, resized); pressed.name == "ctrl-l" {
			e.screen.clear()
		} else if pressed != (key{}) {
			done, err = current.press(pressed)
		}
	}
	return err
}

// ReadPassword reads a line without showing it. Ctrl-C and Ctrl-D give io.EOF, and leave the terminal as it was.
func ReadPassword(in, out *os.File, prompt string) (string, error) {
	cooked, err := term.MakeRaw(int(in.Fd()))
	if err != nil {
		return "", err
	}
	password, err := term.NewTerminal(struct {
		io.Reader
		io.Writer
	}{in, out}, "").ReadPassword(prompt)
	if err != nil {
		_, _ = out.WriteString("\r\n") // only for looks
	}
	return password, errors.Join(err, term.Restore(int(in.Fd()), cooked))
}

// readPlainly is for a terminal that cannot move its cursor, and so edits each line itself.
func (e *Editor) readPlainly(ctx context.Context, prompt Prompt) (string, error) {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt)
	defer stop()
	var text string
	for e.screen.write(prompt.First); ; e.screen.write(prompt.Next) {
		line, err := e.keys.until(ctx, "\n")
		if err != nil {
			e.screen.write("\n")
			if !errors.Is(err, io.EOF) && ctx.Err() != nil {
				err = ErrInterrupted
			}
			return "", err
		}
		if text += line + "\n"; prompt.IsWhole == nil || prompt.IsWhole(text) {
			return strings.TrimSuffix(text, "\n"), nil
		}
	}
}
