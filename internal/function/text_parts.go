package function

import (
	"encoding/binary"
	"math"
	"math/bits"
	"strings"
	"unicode/utf8"

	"github.com/millrace-db/millrace/internal/sqlerr"
)

// These functions measure text or return a part of it, so they copy nothing.
func init() {
	texts.register("length", "Number of characters.", example{"length('naïve')", "5"}, takes(text).prepares(int4, lengths))
	texts.register("char_length", "The same as `length`.", example{"char_length('naïve')", "5"}, takes(text).prepares(int4, lengths))
	texts.register("character_length", "The same as `length`.", example{"character_length('')", "0"}, takes(text).prepares(int4, lengths))
	texts.register("octet_length", "Number of bytes in UTF-8.", example{"octet_length('naïve')", "6"},
		takes(text).gives(int4, each1(func(s string) int64 { return int64(len(s)) })))
	texts.register("strpos", "Where the second text first occurs in the first, counting from 1, or 0.", example{"strpos('millrace', 'race')", "5"},
		takes(text, text).prepares(int4, paced(each2(position))))
	texts.register("position", "`strpos` in SQL's syntax.", example{"position('race' IN 'millrace')", "5"},
		takes(text, text).prepares(int4, paced(each2(position))))
	texts.register("bit_length", "Number of bits in UTF-8.", example{"bit_length('é')", "16"},
		takes(text).gives(int4, each1(func(s string) int64 { return 8 * int64(len(s)) })))
	startsWith := each2(func(s, prefix string) int64 { return bit(strings.HasPrefix(s, prefix)) })
	texts.register("starts_with", "Whether text begins with a prefix.", example{"starts_with('millrace', 'mill')", "t"}, takes(text, text).gives(boolean, startsWith))
	texts.register("^@", "`starts_with` as an operator.", example{"'millrace' ^@ 'mill'", "t"}, takes(text, text).gives(boolean, startsWith))

	texts.register("substr", "The characters from a position on, or so many of them.", example{"substr('millrace', 2, 3)", "ill"}, substrings())
	texts.register("substring", "`substr`, also in SQL's syntax.", example{"substring('millrace' FROM 5 FOR 2)", "ra"}, substrings())
	texts.register("left", "The first n characters, or all but the last -n.", example{"left('millrace', 4)", "mill"},
		takes(text, int4).prepares(text, paced(each2(left))))
	texts.register("right", "The last n characters, or all but the first -n.", example{"right('millrace', -4)", "race"},
		takes(text, int4).prepares(text, paced(each2(right))))
	texts.register("btrim", "Removes spaces, or the given characters, from both ends. Also written `trim`.", example{"btrim('--a-b-', '-')", "a-b"},
		trims(strings.Trim, strings.TrimFunc))
	texts.register("ltrim", "`btrim` at the start only.", example{"ltrim('007', '0')", "7"}, trims(strings.TrimLeft, strings.TrimLeftFunc))
	texts.register("rtrim", "`btrim` at the end only.", example{"rtrim('1.500', '0')", "1.5"}, trims(strings.TrimRight, strings.TrimRightFunc))
	texts.register("split_part", "Field n between delimiters, counting from the end if n is negative.", example{"split_part('a/b/c', '/', 2)", "b"},
		takes(text, text, int4).prepares(text, paced(try3(splitPart))))
}

// countChars takes away the bytes that continue a character, eight at a time.
func countChars(s string) int64 {
	count := len(s)
	for ; len(s) >= 8; s = s[8:] {
		word := binary.LittleEndian.Uint64([]byte(s[:8]))
		count -= bits.OnesCount64(word &^ (word << 1) & 0x8080808080808080)
	}
	for _, c := range []byte(s) {
		count -= int(bit(!utf8.RuneStart(c)))
	}
	return int64(count)
}

func lengths(site Site) Kernel {
	pace := newPacer(site)
	return batch1(func(dst []int64, xs []string) error {
		for i, s := range xs {
			dst[i] = int64(len(s))
		}
		for i := range candidates(xs, beyondASCII) {
			dst[i] = countChars(xs[i])
			if err := pace.spend(len(xs[i])); err != nil {
				return err
			}
		}
		return nil
	})
}

// cutChars splits s after n characters.
func cutChars(s string, n int64) (head, tail string) {
	if n < int64(len(s)) {
		for i := range s {
			if n--; n < 0 {
				return s[:i], s[i:]
			}
		}
	}
	return s, ""
}

func position(s, part string) int64 {
	at := strings.Index(s, part)
	if at < 0 {
		return 0
	}
	return countChars(s[:at]) + 1
}

func substrings() []*Func {
	return append(takes(text, int4, int4).prepares(text, paced(try3(substring))),
		takes(text, int4).gives(text, try2(func(s string, start int64) (string, error) { return substring(s, start, math.MaxInt64/2) }))...)
}

func substring(s string, start, count int64) (string, error) {
	if count < 0 {
		return "", sqlerr.New(sqlerr.SubstringError, "negative substring length not allowed")
	}
	_, s = cutChars(s, start-1)
	s, _ = cutChars(s, count+min(start-1, 0))
	return s, nil
}

func left(s string, n int64) string {
	if n < 0 {
		n += countChars(s)
	}
	s, _ = cutChars(s, n)
	return s
}

func right(s string, n int64) string {
	if n >= 0 {
		n -= countChars(s)
	}
	_, s = cutChars(s, -n)
	return s
}

// trims makes a set of many characters, which package strings would search again for each one that it removes.
func trims(trim func(s, characters string) string, trimIf func(string, func(rune) bool) string) []*Func {
	const few = 256
	ofCharacters := each2(func(s, characters string) string {
		if len(s) <= few || len(characters) <= few {
			return trim(s, characters)
		}
		set := map[rune]bool{}
		for _, r := range characters {
			set[r] = true
		}
		return trimIf(s, func(r rune) bool { return set[r] })
	})
	return append(takes(text).gives(text, each1(func(s string) string { return trim(s, " ") })), takes(text, text).prepares(text, paced(ofCharacters))...)
}

func splitPart(s, delimiter string, n int64) (string, error) {
	switch {
	case n == 0:
		return "", sqlerr.New(sqlerr.InvalidParameterValue, "field position must not be zero")
	case delimiter == "" && (n == 1 || n == -1):
		return s, nil
	case delimiter == "":
		return "", nil
	case n < 0:
		n += int64(strings.Count(s, delimiter)) + 2
	}
	for ; n > 0 && s != ""; n-- {
		field, rest, _ := strings.Cut(s, delimiter)
		if s = rest; n == 1 {
			return field, nil
		}
	}
	return "", nil
}
