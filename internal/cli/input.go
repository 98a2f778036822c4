package cli

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"strings"

	"github.com/millrace-db/millrace/internal/shell"
)

// An interruptible reader stops waiting when its context ends. The read that it left goes on, and a later
// call gets what it brings.
type interruptible struct {
	ctx          context.Context
	source       io.Reader
	buffer, rest []byte
	pending      chan readResult
}

type readResult struct {
	n   int
	err error
}

func newInterruptible(ctx context.Context, source io.Reader) *interruptible {
	return &interruptible{ctx: ctx, source: source, buffer: make([]byte, 1<<20)}
}

func (r *interruptible) Read(p []byte) (int, error) {
	for len(r.rest) == 0 {
		if r.pending == nil {
			pending := make(chan readResult, 1)
			r.pending = pending
			go func() {
				n, err := r.source.Read(r.buffer)
				pending <- readResult{n, err}
			}()
		}
		select {
		case <-r.ctx.Done():
			return 0, r.ctx.Err()
		case got := <-r.pending:
			if r.pending, r.rest = nil, r.buffer[:got.n]; got.n == 0 && got.err != nil {
				return 0, got.err
			}
		}
	}
	n := copy(p, r.rest)
	r.rest = r.rest[n:]
	return n, nil
}

// A splitter cuts a stream of SQL into statements without reading past the line on which one ends, so that
// COPY's data can follow.
type splitter struct {
	lines *bufio.Reader
	file  string
	line  int    // how many were read
	rest  string // of the last one

	lexer     shell.Lexer
	statement strings.Builder
	start     int // the line of its first token
	parens    int
	cutShort  bool // the input ended before the last statement's semicolon
}

func newSplitter(source io.Reader, file string) *splitter {
	return &splitter{lines: bufio.NewReaderSize(source, 64<<10), file: file}
}

// next returns the next statement, or a backslash command, which takes the rest of its line, or io.EOF.
func (s *splitter) next() (script, error) {
	s.statement.Reset()
	s.lexer, s.parens = shell.Lexer{}, 0
	for {
		if s.rest == "" {
			line, err := s.lines.ReadString('\n')
			s.cutShort = errors.Is(err, io.EOF) && line == "" && (s.statement.Len() > 0 || s.lexer.InComment())
			switch {
			case s.cutShort && s.statement.Len() > 0:
				return script{s.statement.String(), s.file, s.start}, nil
			case s.cutShort:
				return script{"/*", s.file, s.line}, nil // for the parser to refuse
			case err != nil && (line == "" || !errors.Is(err, io.EOF)):
				return script{}, err
			}
			if s.line++; s.line == 1 {
				line = strings.TrimPrefix(line, "\ufeff")
			}
			s.rest = line
		}
		for s.rest != "" {
			if s.take() {
				return script{s.statement.String(), s.file, s.start}, nil
			}
		}
	}
}

// take moves a token from the line to the statement, and reports whether that is then whole.
func (s *splitter) take() bool {
	length, kind := s.lexer.Next(s.rest)
	token, begun := s.rest[:length], s.statement.Len() > 0
	if !begun {
		s.start = s.line
	}
	if kind == shell.Symbol && token == `\` && !begun {
		length = shell.LineLength(s.rest)
		s.statement.WriteString(strings.TrimSpace(s.rest[:length]))
		s.rest = s.rest[length:]
		return true
	}
	s.rest = s.rest[length:]
	if kind == shell.Symbol {
		s.parens += strings.Count(token, "(") - strings.Count(token, ")")
	}
	ends := kind == shell.Symbol && token == ";" && s.parens <= 0
	if begun || kind != shell.Space && kind != shell.Comment && !ends {
		s.statement.WriteString(token)
	}
	return ends && begun
}

// inlineData reads the lines that follow a COPY FROM STDIN, up to one that holds only `\.`.
type inlineData struct {
	*splitter
	unread         []byte
	midLine, ended bool
}

func (d *inlineData) Read(p []byte) (n int, err error) {
	for n < len(p) && err == nil {
		if len(d.unread) == 0 {
			err = d.nextLine()
		}
		copied := copy(p[n:], d.unread)
		n, d.unread = n+copied, d.unread[copied:]
	}
	return n, err
}

func (d *inlineData) nextLine() error {
	if d.ended {
		return io.EOF
	}
	line, err := d.lines.ReadSlice('\n')
	if !d.midLine && string(bytes.TrimRight(line, "\r\n")) == `\.` {
		line, d.ended = nil, true
	}
	d.unread, d.midLine = line, errors.Is(err, bufio.ErrBufferFull)
	switch {
	case err == nil:
		d.line++
	case errors.Is(err, io.EOF):
		d.ended = true
	case !d.midLine:
		return err
	}
	return nil
}
