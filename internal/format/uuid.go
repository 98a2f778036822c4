package format

import (
	"encoding/binary"
	"encoding/hex"

	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

func uuidForms(t types.Type, _ locale) forms {
	return forms{
		parseText: func(dst *vector.Vector, row int, src string) error {
			var ok bool
			if dst.Pairs[row], ok = parseUUID(src); !ok {
				return invalidText(types.UUID, src)
			}
			return nil
		},
		parseBinary: fixedSize(t, func(dst *vector.Vector, row int, src string) error {
			dst.Pairs[row] = types.Pair{Hi: uint64(bigEndian(src[:8])), Lo: uint64(bigEndian(src[8:]))}
			return nil
		}),
		printText: func(dst []byte, v *vector.Vector, row int) []byte {
			raw := appendUUID(make([]byte, 0, 16), v.Pairs[row])
			for _, size := range [...]int{4, 2, 2, 2} {
				dst, raw = append(hex.AppendEncode(dst, raw[:size]), '-'), raw[size:]
			}
			return hex.AppendEncode(dst, raw)
		},
		printBinary: func(dst []byte, v *vector.Vector, row int) []byte { return appendUUID(dst, v.Pairs[row]) },
	}
}

func appendUUID(dst []byte, id types.Pair) []byte {
	return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(dst, id.Hi), id.Lo)
}

// hexValues is digitValue without branches, which random digits would mispredict.
var hexValues = func() (values [256]byte) {
	for c := range values {
		values[c] = digitValue(byte(c))
	}
	return values
}()

// IsUUID reports whether s is a text form of a uuid.
func IsUUID(s string) bool {
	_, ok := parseUUID(s)
	return ok
}

// parseUUID reads eight groups of four digits, with or without hyphens between them and braces round them.
func parseUUID(s string) (id types.Pair, ok bool) {
	if len(s) > 2 && s[0] == '{' && s[len(s)-1] == '}' {
		s = s[1 : len(s)-1]
	}
	var seen byte
	for group := range 8 {
		if group > 0 && s != "" && s[0] == '-' {
			s = s[1:]
		}
		if len(s) < 4 {
			return id, false
		}
		a, b, c, d := hexValues[s[0]], hexValues[s[1]], hexValues[s[2]], hexValues[s[3]]
		id.Hi, id.Lo = id.Hi<<16|id.Lo>>48, id.Lo<<16|uint64(a<<4|b)<<8|uint64(c<<4|d)
		seen, s = seen|a|b|c|d, s[4:]
	}
	return id, seen < 16 && s == ""
}
