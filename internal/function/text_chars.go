package function

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/millrace-db/millrace/internal/regex"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/vector"
)

// These functions make text a character at a time.
func init() {
	texts.register("initcap", "Changes the first letter of each word to upper case and the others to lower.", example{"initcap('hi THERE')", "Hi There"},
		takes(text).prepares(text, building(appendCapitalized)))
	texts.register("reverse", "The characters in the opposite order.", example{"reverse('naïve')", "evïan"}, takes(text).prepares(text, building(appendReversed)))
	texts.register("translate", "Replaces each character of the second text with its like in the third, or removes it if that is too short.",
		example{"translate('1,234.5', '.,', ',')", "1234,5"}, takes(text, text, text).prepares(text, translating))
	texts.register("overlay", "Replaces the characters from a position on: as many as are put in, or so many.",
		example{"overlay('millrace' PLACING 'pond' FROM 5)", "millpond"}, withOptional(text, building(appendOverlaid), 3, text, text, int4, int4))
	texts.register("ascii", "The code point of the first character, or 0.", example{"ascii('é')", "233"}, takes(text).gives(int4, each1(firstCodePoint)))
	texts.register("chr", "The character with a code point.", example{"chr(233)", "é"}, takes(int4).prepares(text, building(appendCodePoint)))
	texts.register("to_hex", "A number in hexadecimal, in two's complement.", example{"to_hex(255)", "ff"}, inBase(16))
	texts.register("to_oct", "`to_hex` in octal.", example{"to_oct(8)", "10"}, inBase(8))
	texts.register("to_bin", "`to_hex` in binary.", example{"to_bin(5)", "101"}, inBase(2))
}

func appendCapitalized(dst []byte, args []*vector.Vector, row int) ([]byte, error) {
	inWord := false
	for _, r := range args[0].Strings[row] {
		change := unicode.ToUpper
		if inWord {
			change = unicode.ToLower
		}
		dst, inWord = utf8.AppendRune(dst, change(r)), regex.IsAlphanumeric(r)
	}
	return dst, nil
}

func appendReversed(dst []byte, args []*vector.Vector, row int) ([]byte, error) {
	for s := args[0].Strings[row]; s != ""; {
		r, size := utf8.DecodeLastRuneInString(s)
		dst, s = utf8.AppendRune(dst, r), s[:len(s)-size]
	}
	return dst, nil
}

func translating(site Site) Kernel {
	const removed = -1
	var from, to string
	var ascii [utf8.RuneSelf]rune // 0 for a character that stays
	others := map[rune]rune{}
	return building(func(dst []byte, args []*vector.Vector, row int) ([]byte, error) {
		if from != args[1].Strings[row] || to != args[2].Strings[row] {
			from, to = strings.Clone(args[1].Strings[row]), strings.Clone(args[2].Strings[row])
			clear(ascii[:])
			clear(others)
			targets := []rune(to)
			for i, r := range slices.Backward([]rune(from)) { // of equal characters the first counts
				target := rune(removed)
				if i < len(targets) {
					target = targets[i]
				}
				if r < utf8.RuneSelf {
					ascii[r] = target
				} else {
					others[r] = target
				}
			}
		}
		for _, r := range args[0].Strings[row] {
			var target rune
			if r < utf8.RuneSelf {
				target = ascii[r]
			} else {
				target = others[r]
			}
			if target != removed {
				dst = utf8.AppendRune(dst, cmp.Or(target, r))
			}
		}
		return dst, nil
	})(site)
}

func appendOverlaid(dst []byte, args []*vector.Vector, row int) ([]byte, error) {
	s, patch, start := args[0].Strings[row], args[1].Strings[row], args[2].Ints[row]
	count := countChars(patch)
	if len(args) > 3 {
		count = args[3].Ints[row]
	}
	head, err := substring(s, 1, start-1)
	if err == nil && start+count > math.MaxInt32 {
		err = sqlerr.New(sqlerr.NumericOutOfRange, "integer out of range")
	}
	_, tail := cutChars(s, start+count-1)
	return append(append(append(dst, head...), patch...), tail...), err
}

func firstCodePoint(s string) int64 {
	for _, r := range s {
		return int64(r)
	}
	return 0
}

func appendCodePoint(dst []byte, args []*vector.Vector, row int) ([]byte, error) {
	n := args[0].Ints[row]
	switch {
	case n < 0:
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "character number must be positive")
	case n == 0:
		return nil, sqlerr.New(sqlerr.ProgramLimitExceeded, "null character not permitted")
	case n > unicode.MaxRune:
		return nil, sqlerr.New(sqlerr.ProgramLimitExceeded, "requested character too large for encoding: %d", n)
	case !utf8.ValidRune(rune(n)):
		return nil, sqlerr.New(sqlerr.ProgramLimitExceeded, "requested character not valid for encoding: %d", n)
	}
	return utf8.AppendRune(dst, rune(n)), nil
}

func inBase(base int) []*Func {
	digits := func(mask uint64) func(Site) Kernel {
		return building(func(dst []byte, args []*vector.Vector, row int) ([]byte, error) {
			return strconv.AppendUint(dst, uint64(args[0].Ints[row])&mask, base), nil
		})
	}
	return append(takes(int4).prepares(text, digits(math.MaxUint32)), takes(bigint).prepares(text, digits(math.MaxUint64))...)
}
