package format

import (
	"encoding/hex"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

func byteaForms(types.Type, locale) forms {
	var buffer []byte
	return forms{
		parseText: func(dst *vector.Vector, row int, src string) (err error) {
			if digits, isHex := strings.CutPrefix(src, `\x`); isHex {
				buffer, err = DecodeHex(buffer[:0], digits)
			} else {
				buffer, err = DecodeEscapes(buffer[:0], src)
			}
			dst.Strings[row] = dst.CopyBytes(buffer)
			return err
		},
		parseBinary: func(dst *vector.Vector, row int, src string) error {
			dst.Strings[row] = src
			return nil
		},
		printText: func(dst []byte, v *vector.Vector, row int) []byte {
			return hex.AppendEncode(append(dst, `\x`...), []byte(v.Strings[row]))
		},
		printBinary: appendString,
	}
}

func appendString(dst []byte, v *vector.Vector, row int) []byte {
	return append(dst, v.Strings[row]...)
}

// DecodeHex appends the bytes that pairs of hexadecimal digits spell. There may be space between the pairs.
func DecodeHex(dst []byte, s string) ([]byte, error) {
	for s != "" {
		if c := s[0]; c == ' ' || c == '\n' || c == '\t' || c == '\r' {
			s = s[1:]
			continue
		}
		for i := range 2 {
			if i == len(s) {
				return dst, sqlerr.New(sqlerr.InvalidParameterValue, "invalid hexadecimal data: odd number of digits")
			}
			if hexValues[s[i]] >= 16 {
				r, _ := utf8.DecodeRuneInString(s[i:])
				return dst, sqlerr.New(sqlerr.InvalidParameterValue, `invalid hexadecimal digit: "%c"`, r)
			}
		}
		dst, s = append(dst, hexValues[s[0]]<<4|hexValues[s[1]]), s[2:]
	}
	return dst, nil
}

// DecodeEscapes appends the bytes of s, in which \\ is a backslash and \ooo a byte in octal.
func DecodeEscapes(dst []byte, s string) ([]byte, error) {
	for {
		plain, rest, found := strings.Cut(s, `\`)
		if dst = append(dst, plain...); !found {
			return dst, nil
		}
		if strings.HasPrefix(rest, `\`) {
			dst, s = append(dst, '\\'), rest[1:]
			continue
		}
		octal, err := strconv.ParseUint(rest[:min(3, len(rest))], 8, 8)
		if err != nil || len(rest) < 3 {
			return dst, sqlerr.New(sqlerr.InvalidTextRepresentation, "invalid input syntax for type bytea")
		}
		dst, s = append(dst, byte(octal)), rest[3:]
	}
}
