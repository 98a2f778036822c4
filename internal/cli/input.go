package cli

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"regexp"
	"strings"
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

	statement strings.Builder
	start     int    // the line of its first token
	closer    string // what ends the quoted text that it is in, if any
	escapes   bool   // whether a backslash escapes in that text
	comments  int    // how deeply it is nested in block comments
	parens    int
}

// next returns the next statement, or a line that starts with a backslash, or io.EOF. Before it reads a line
// it calls prompt, saying whether a statement has begun.
func (s *splitter) next(prompt func(begun bool)) (script, error) {
	s.statement.Reset()
	s.closer, s.comments, s.parens = "", 0, 0
	for {
		if s.rest == "" {
			begun := s.statement.Len() > 0 || s.comments > 0
			prompt(begun)
			line, err := s.lines.ReadString('\n')
			switch {
			case errors.Is(err, io.EOF) && line == "" && s.statement.Len() > 0:
				return script{s.statement.String(), s.file, s.start}, nil
			case errors.Is(err, io.EOF) && line == "" && s.comments > 0:
				return script{"/*", s.file, s.line}, nil // for the parser to refuse
			case err != nil && (line == "" || !errors.Is(err, io.EOF)):
				return script{}, err
			}
			if s.line++; s.line == 1 {
				line = strings.TrimPrefix(line, "\ufeff")
			}
			if !begun && strings.HasPrefix(strings.TrimSpace(line), `\`) {
				return script{strings.TrimSpace(line), s.file, s.line}, nil
			}
			s.rest = line
		}
		for s.rest != "" {
			length, blank, ends := s.token()
			if s.statement.Len() == 0 {
				s.start = s.line
			}
			if s.statement.Len() > 0 || !blank && !ends {
				s.statement.WriteString(s.rest[:length])
			}
			if s.rest = s.rest[length:]; ends && s.statement.Len() > 0 {
				return script{s.statement.String(), s.file, s.start}, nil
			}
		}
	}
}

var dollarQuote = regexp.MustCompile(`^\$([\pL_][\pL\d_]*)?\$`)

// token measures the start of s.rest, and says if it is space or comment, or the end of a statement.
func (s *splitter) token() (length int, blank, ends bool) {
	rest := s.rest
	switch c := rest[0]; {
	case s.closer != "":
		return s.quoted(), false, false
	case strings.HasPrefix(rest, "/*"):
		s.comments++
		return 2, true, false
	case s.comments > 0 && strings.HasPrefix(rest, "*/"):
		s.comments--
		return 2, true, false
	case s.comments > 0 || c <= ' ':
		return 1, true, false
	case strings.HasPrefix(rest, "--"):
		return len(rest), true, false
	case c == '\'' || c == '"':
		s.closer, s.escapes = rest[:1], false
	case strings.HasPrefix(rest, "E'") || strings.HasPrefix(rest, "e'"):
		s.closer, s.escapes = "'", true
		return 2, false, false
	case c == '$':
		s.closer, s.escapes = dollarQuote.FindString(rest), false
		return max(1, len(s.closer)), false, false
	case c == '(':
		s.parens++
	case c == ')':
		s.parens--
	default:
		for length < len(rest) && isWordByte(rest[length]) {
			length++
		}
	}
	return max(1, length), false, rest[0] == ';' && s.parens <= 0
}

func isWordByte(c byte) bool {
	return c >= 0x80 || c == '_' || c == '$' || '0' <= c && c <= '9' || 'a' <= c|0x20 && c|0x20 <= 'z'
}

// quoted measures quoted text, up to its end or that of the line.
func (s *splitter) quoted() int {
	for i := 0; i < len(s.rest); i++ {
		switch rest := s.rest[i:]; {
		case s.escapes && (rest[0] == '\\' || strings.HasPrefix(rest, "''")):
			i++
		case strings.HasPrefix(rest, s.closer):
			i += len(s.closer)
			s.closer = ""
			return i
		}
	}
	return len(s.rest)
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
