package format

import (
	"math"
	"strconv"
	"strings"

	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

func boolForms(t types.Type, _ locale) forms {
	return forms{
		parseText: func(dst *vector.Vector, row int, src string) (err error) {
			dst.Ints[row], err = parseBool(src)
			return err
		},
		parseBinary: fixedSize(t, func(dst *vector.Vector, row int, src string) error {
			dst.Ints[row] = int64(min(src[0], 1))
			return nil
		}),
		printText:   func(dst []byte, v *vector.Vector, row int) []byte { return append(dst, "ft"[v.Ints[row]]) },
		printBinary: func(dst []byte, v *vector.Vector, row int) []byte { return append(dst, byte(v.Ints[row])) },
	}
}

// parseBool takes any start of a word that fits no other, so "o" is the only one that it refuses.
func parseBool(src string) (int64, error) {
	if s := trimSpace(src); s != "" && s != "o" && s != "O" {
		for i, word := range [...]string{"false", "true", "no", "yes", "0", "1", "off", "on"} {
			if len(s) <= len(word) && strings.EqualFold(s, word[:len(s)]) {
				return int64(i & 1), nil
			}
		}
	}
	return 0, invalidText(types.Bool, src)
}

func integerForms(t types.Type, _ locale) forms {
	size := int(t.Size())
	return forms{
		parseText: func(dst *vector.Vector, row int, src string) (err error) {
			dst.Ints[row], err = parseInteger(t.Kind, src)
			return err
		},
		parseBinary: fixedSize(t, func(dst *vector.Vector, row int, src string) error {
			dst.Ints[row] = bigEndian(src)
			return nil
		}),
		printText:   func(dst []byte, v *vector.Vector, row int) []byte { return strconv.AppendInt(dst, v.Ints[row], 10) },
		printBinary: func(dst []byte, v *vector.Vector, row int) []byte { return appendBigEndian(dst, v.Ints[row], size) },
	}
}

// parseInteger differs from strconv.ParseInt with base 0 in that a leading zero does not mean octal.
func parseInteger(kind types.Kind, src string) (int64, error) {
	s, negative := cutSign(trimSpace(src))
	base := uint64(10)
	if len(s) > 2 && s[0] == '0' {
		if i := strings.IndexByte("box", s[1]|0x20); i >= 0 {
			s, base = strings.TrimPrefix(s[2:], "_"), [...]uint64{2, 8, 16}[i]
		}
	}
	var n uint64
	afterDigit, tooLarge := false, false
	for i := range len(s) {
		switch digit := uint64(digitValue(s[i])); {
		case digit < base:
			tooLarge = tooLarge || n > math.MaxInt64>>4 && n > (1<<63)/base
			n, afterDigit = n*base+digit, true
		case s[i] == '_' && afterDigit:
			afterDigit = false
		default:
			return 0, invalidText(kind, src)
		}
	}
	_, greatest := kind.Range()
	switch {
	case !afterDigit:
		return 0, invalidText(kind, src)
	case !tooLarge && negative && n <= uint64(greatest)+1:
		return -int64(n), nil
	case !tooLarge && n <= uint64(greatest):
		return int64(n), nil
	}
	return 0, sqlerr.New(sqlerr.NumericOutOfRange, `value "%s" is out of range for type %s`, src, kind)
}

func cutSign(s string) (rest string, negative bool) {
	if s != "" && (s[0] == '-' || s[0] == '+') {
		return s[1:], s[0] == '-'
	}
	return s, false
}

// digitValue returns the value of a hexadecimal digit, and 16 for any other byte.
func digitValue(c byte) byte {
	switch {
	case c-'0' < 10:
		return c - '0'
	case (c|0x20)-'a' < 6:
		return (c | 0x20) - 'a' + 10
	}
	return 16
}
