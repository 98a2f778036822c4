package editor

import (
	"strings"
	"unicode"

	"github.com/rivo/uniseg"
)

// A buffer is text with a cursor. Places in it are in bytes, and lie between the characters that a person sees.
type buffer struct {
	text   string
	cursor int
}

// replace puts text between two places, and the cursor after it.
func (b *buffer) replace(from, to int, text string) {
	b.text, b.cursor = b.text[:from]+text+b.text[to:], from+len(text)
}

func (b *buffer) insert(text string) { b.replace(b.cursor, b.cursor, text) }

func (b *buffer) lineStart(at int) int { return strings.LastIndexByte(b.text[:at], '\n') + 1 }

func (b *buffer) lineEnd(at int) int {
	line, _, _ := strings.Cut(b.text[at:], "\n")
	return at + len(line)
}

func (b *buffer) after(at int) int {
	character, _, _, _ := uniseg.FirstGraphemeClusterInString(b.text[at:], -1)
	return at + len(character)
}

func (b *buffer) before(at int) int {
	place := b.lineStart(max(0, at-1))
	for b.after(place) < at {
		place = b.after(place)
	}
	return place
}

func isInWord(r rune) bool {
	return r == '_' || unicode.In(r, unicode.Letter, unicode.Digit, unicode.Mark)
}

func not(is func(rune) bool) func(rune) bool { return func(r rune) bool { return !is(r) } }

func (b *buffer) wordStart(inWord func(rune) bool) int {
	return len(strings.TrimRightFunc(strings.TrimRightFunc(b.text[:b.cursor], not(inWord)), inWord))
}

func (b *buffer) wordEnd() int {
	return len(b.text) - len(strings.TrimLeftFunc(strings.TrimLeftFunc(b.text[b.cursor:], not(isInWord)), isInWord))
}

// moveToLine takes the cursor to the line that holds a place, in the same column if the line is that long.
func (b *buffer) moveToLine(at int) {
	column := uniseg.GraphemeClusterCount(b.text[b.lineStart(b.cursor):b.cursor])
	end := b.lineEnd(at)
	for b.cursor = b.lineStart(at); column > 0 && b.cursor < end; column-- {
		b.cursor = b.after(b.cursor)
	}
}
