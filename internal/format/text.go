package format

import (
	"math/bits"
	"strings"
	"unicode/utf8"

	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

func textForms(t types.Type, _ locale) forms {
	var padded []byte
	parse := func(dst *vector.Vector, row int, src string) error {
		err := CheckText(src)
		if err == nil && t.Mod != 0 {
			src, err = fitLength(t, src)
		}
		if t.Kind == types.Char && t.Mod != 0 && utf8.RuneCountInString(src) < t.Length() {
			padded = AppendPadded(padded[:0], src, t.Length())
			src = dst.CopyBytes(padded)
		}
		dst.Strings[row] = src
		return err
	}
	return forms{parseText: parse, parseBinary: parse, printText: appendString, printBinary: appendString}
}

// AppendPadded appends s, and spaces until there are that many characters.
func AppendPadded(dst []byte, s string, length int) []byte {
	dst = append(dst, s...)
	for range length - utf8.RuneCountInString(s) {
		dst = append(dst, ' ')
	}
	return dst
}

// CheckText refuses what a text value cannot hold: bytes that are not UTF-8, and NUL.
func CheckText(s string) error {
	if utf8.ValidString(s) && strings.IndexByte(s, 0) < 0 {
		return nil
	}
	for {
		r, size := utf8.DecodeRuneInString(s)
		if r == 0 || r == utf8.RuneError && size == 1 {
			break
		}
		s = s[size:]
	}
	claimed := bits.LeadingZeros8(^s[0]) // the length that the first byte announces
	if claimed < 2 || claimed > utf8.UTFMax {
		claimed = 1
	}
	return sqlerr.New(sqlerr.CharacterNotInRepertoire,
		`invalid byte sequence for encoding "UTF8": % #x`, s[:min(claimed, len(s))])
}

// fitLength drops spaces past the length of a varchar(n) or char(n), and refuses anything else there.
func fitLength(t types.Type, s string) (string, error) {
	room := t.Length()
	if len(s) <= room {
		return s, nil
	}
	for at := range s {
		if room--; room >= 0 {
			continue
		}
		if strings.TrimLeft(s[at:], " ") != "" {
			return "", sqlerr.New(sqlerr.StringDataRightTruncation, "value too long for type %s", t)
		}
		return s[:at], nil
	}
	return s, nil
}
