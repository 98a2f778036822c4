package json

import (
	"strconv"
	"strings"
)

// A layout is how an input holds its records.
type layout struct {
	inArrays bool     // as the elements of arrays, and not one after another
	path     []string // the keys that lead to such an array
}

// A walker steps over what stands between records.
type walker struct {
	*scanner
	layout
	inside bool // an array of records is open
}

const (
	recordSeparator = 0x1e // RFC 7464 puts it before each record
	byteOrderMark   = "\ufeff"
)

// filler passes what may stand between records, also in files that were joined or cut out of an array.
func (s *scanner) filler(i int) int {
	for {
		switch c := s.at(i); {
		case isSpace(c), c == ',', c == recordSeparator:
			i++
		case c == byteOrderMark[0] && strings.HasPrefix(s.text[i:], byteOrderMark):
			i += len(byteOrderMark)
		default:
			return i
		}
	}
}

// next returns the start of the first record from i on, or the end of the text, or failed.
func (w *walker) next(i int) int {
	for i != failed {
		switch i = w.filler(i); {
		case i == len(w.text), !w.inArrays:
			return i
		case !w.inside:
			i, w.inside = w.enter(i), true
		case w.text[i] == ']':
			i, w.inside = w.leave(i+1), false
		default:
			return i
		}
	}
	return failed
}

// enter reads from the start of a document into its array of records.
func (w *walker) enter(i int) int {
	for _, name := range w.path {
		if w.at(i) != '{' {
			return w.fail(i, "an object with the key "+strconv.Quote(name))
		}
		if i = w.find(w.space(i+1), name); i == failed {
			return failed
		}
	}
	if w.at(i) != '[' {
		return w.fail(i, "an array of records")
	}
	return i + 1
}

// find reads an object's members up to the value of the one with a name.
func (w *walker) find(i int, name string) int {
	for more := w.at(i) != '}'; more; {
		spelling, value := w.key(i)
		if value == failed {
			return failed
		}
		if key, _ := w.unescape(spelling); key == name { // a key that is not text is not the one
			return value
		}
		if i, _ = w.value(value, 0); i == failed {
			return failed
		}
		if i, more = w.after(i, '}'); i == failed {
			return failed
		}
	}
	return w.fail(i, "an object with the key "+strconv.Quote(name))
}

// leave reads from the end of an array of records to the end of its document.
func (w *walker) leave(i int) int {
	for open := len(w.path); open > 0 && i != failed; {
		var more bool
		if i, more = w.after(i, '}'); !more {
			open--
		} else if _, i = w.key(i); i != failed {
			i, _ = w.value(i, 0)
		}
	}
	return i
}

// ended checks what follows a record that ends at i, so that {"a":1},"b":2} does not pass for {"a":1}.
func (w *walker) ended(i int) int {
	if i == failed || w.at(i) == '\n' || w.inArrays && (w.text[i-1] == '}' || w.text[i-1] == ']') {
		return i
	}
	next := w.filler(i)
	switch c := w.at(next); {
	case next == len(w.text), c == '{', w.inArrays && (c == ']' || strings.Contains(w.text[i:next], ",")):
		return i
	case w.inArrays:
		return w.fail(next, `"," or "]"`)
	case strings.ContainsAny(w.text[i:next], "\n\r\x1e"):
		return i
	}
	return w.fail(next, "the end of the line")
}

// skipBroken returns the end of the record at start, which has just failed. That is the end of its line,
// unless it goes on with keys on lines of their own: then it lasts until an object opens that is not indented
// further, so that nothing nested in it is taken for a row.
func (w *walker) skipBroken(start int) int {
	end := start + len(firstLine(w.text[start:]))
	next := w.space(end)
	if w.at(next) != '"' || w.failedAt < end && w.indent(next) <= w.indent(start) {
		if alone := (scanner{text: w.text[:end]}); w.failedAt > end { // the lines that follow are not to blame
			if stop, _ := alone.value(start, 0); stop == failed {
				w.fail(alone.failedAt, alone.expected)
			}
		}
		return end
	}
	for indent := w.indent(start); next < len(w.text); next = w.space(end) {
		if c := w.text[next]; c == recordSeparator || c == '{' && w.indent(next) <= indent {
			break
		}
		end = next + len(firstLine(w.text[next:]))
	}
	return end
}

// indent counts the blanks before i.
func (w *walker) indent(i int) int { return i - len(strings.TrimRight(w.text[:i], " \t")) }

// lastRecordEnd scans every record, and returns the end of the last that more text could not change, or 0.
func (w *walker) lastRecordEnd() (last int) {
	for {
		start := w.next(last)
		if start == failed || start == len(w.text) {
			return last
		}
		end, _ := w.value(start, 0)
		if end = w.ended(end); end == failed {
			if w.inArrays || !strings.ContainsAny(w.text[w.failedAt:], "\n\r") {
				return last
			}
			end = w.skipBroken(start)
		}
		if w.filler(end) == len(w.text) {
			return last
		}
		last = end
	}
}
