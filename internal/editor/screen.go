package editor

import (
	"fmt"
	"os"
	"strings"

	"github.com/rivo/uniseg"
	"golang.org/x/term"
)

// A screen draws an entry below whatever was printed before, and knows only where it has left the cursor.
type screen struct {
	file   *os.File
	escape func(string) string

	top   int   // the entry's first row on show, if it has too many
	above []int // the widths of the rows drawn before the cursor, the last of them up to the cursor
}

const (
	eraseRight = "\x1b[K"
	eraseBelow = "\x1b[J"
	tabSpaces  = "    "
	menuHeight = 8
)

func (s *screen) write(text string) { _, _ = s.file.WriteString(text) } // a terminal that is gone fails the next read

func (s *screen) size() (width, height int) {
	width, height, err := term.GetSize(int(s.file.Fd()))
	if err != nil || width < 2 || height < 1 {
		return 80, 24
	}
	return width, height
}

func (s *screen) show(text string) string { return s.escape(strings.ReplaceAll(text, "\t", tabSpaces)) }

// rewind returns what takes the cursor to the start of the drawing. A terminal that has become narrower has folded its rows.
func (s *screen) rewind() string {
	width, _ := s.size()
	rows := 0
	for _, drawn := range s.above {
		rows += 1 + max(0, drawn-1)/width
	}
	s.above = nil
	return "\r" + moveCursor(rows-1, 'A')
}

func moveCursor(steps int, direction rune) string {
	if steps <= 0 {
		return ""
	}
	return fmt.Sprintf("\x1b[%d%c", steps, direction)
}

func (s *screen) draw(e *entry) {
	width, height := s.size()
	width-- // terminals differ on where the cursor is after the last column
	var footer []string
	if e.search != nil {
		footer = []string{clip(s.escape(e.search.status()), width)}
	} else if e.menu != nil {
		footer = e.menu.rows(width, min(menuHeight, height/2), s.escape)
	}
	footer = footer[:min(len(footer), height-1)]
	height -= len(footer)

	rows, row, column := s.layOut(e, width, height)
	s.top = max(0, row-height+1, min(s.top, row, len(rows)-height))
	rows, row = append(rows[s.top:min(len(rows), s.top+height)], footer...), row-s.top
	s.write(s.rewind() + strings.Join(rows, eraseRight+"\r\n") + eraseBelow +
		"\r" + moveCursor(len(rows)-1-row, 'A') + moveCursor(column, 'C'))
	for _, drawn := range rows[:row] {
		s.above = append(s.above, uniseg.StringWidth(drawn))
	}
	s.above = append(s.above, column)
}

// layOut folds an entry into rows, and finds the cursor. Lines too far from it to be seen get one empty row each.
func (s *screen) layOut(e *entry, width, height int) (rows []string, cursorRow, cursorColumn int) {
	cursorLine, at := strings.Count(e.text[:e.cursor], "\n"), 0
	for number, line := range strings.Split(e.text, "\n") {
		start := at
		if at += len(line) + 1; max(number-cursorLine, cursorLine-number) > height {
			rows = append(rows, "")
			continue
		}
		f := folder{width: width}
		if number == 0 {
			f.add(e.First)
		} else {
			f.add(e.Next)
		}
		if number == cursorLine {
			f.add(s.show(line[:e.cursor-start]))
			line = line[e.cursor-start:]
			if f.used == width && line != "" {
				f.endRow()
			}
			cursorRow, cursorColumn = len(rows)+len(f.rows), f.used
		}
		f.add(s.show(line))
		f.endRow()
		rows = append(rows, f.rows...)
	}
	return rows, cursorRow, cursorColumn
}

// leave replaces the drawing by the whole entry, which the terminal folds itself so that it can be copied.
func (s *screen) leave(e *entry, interrupted bool) {
	lines := strings.Split(e.text, "\n")
	for i, line := range lines {
		lines[i] = s.show(line)
	}
	if interrupted {
		lines[len(lines)-1] += "^C"
	}
	s.write(s.rewind() + e.First + eraseBelow + strings.Join(lines, "\r\n"+e.Next) + "\r\n")
	s.top = 0
}

func (s *screen) clear() {
	s.above = nil
	s.write("\x1b[H\x1b[2J")
}

// A folder cuts text into rows of a width.
type folder struct {
	width, used int
	row         strings.Builder
	rows        []string
}

func (f *folder) add(text string) {
	for state := -1; text != ""; {
		var character string
		var width int
		if character, text, width, state = uniseg.FirstGraphemeClusterInString(text, state); f.used+width > f.width {
			f.endRow()
		}
		f.row.WriteString(character)
		f.used += width
	}
}

func (f *folder) endRow() {
	f.rows, f.used = append(f.rows, f.row.String()), 0
	f.row.Reset()
}

// Fold cuts text that holds no control characters into rows of at most so many columns.
func Fold(text string, width int) []string {
	f := folder{width: width}
	f.add(text)
	f.endRow()
	return f.rows
}

func clip(text string, width int) string { return Fold(text, width)[0] }
