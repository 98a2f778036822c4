package format

import (
	"bytes"
	"errors"
	"math"
	"math/bits"
	"strconv"
	"strings"

	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

func floatForms(t types.Type, _ locale) forms {
	size := int(t.Size())
	return forms{
		parseText: func(dst *vector.Vector, row int, src string) (err error) {
			dst.Floats[row], err = parseFloat(t.Kind, src, 8*size)
			return err
		},
		parseBinary: fixedSize(t, func(dst *vector.Vector, row int, src string) error {
			if raw := bigEndian(src); size == 4 {
				dst.Floats[row] = float64(math.Float32frombits(uint32(raw)))
			} else {
				dst.Floats[row] = math.Float64frombits(uint64(raw))
			}
			return nil
		}),
		printText: func(dst []byte, v *vector.Vector, row int) []byte { return appendFloat(dst, v.Floats[row], 8*size) },
		printBinary: func(dst []byte, v *vector.Vector, row int) []byte {
			if size == 4 {
				return appendBigEndian(dst, int64(math.Float32bits(float32(v.Floats[row]))), size)
			}
			return appendBigEndian(dst, int64(math.Float64bits(v.Floats[row])), size)
		},
	}
}

// parseFloat is strconv.ParseFloat with C's syntax, and with underflow as an error.
func parseFloat(kind types.Kind, src string, bitSize int) (float64, error) {
	s := trimSpace(src)
	unsigned, _ := cutSign(s)
	exponentMark := "eE"
	switch {
	case strings.EqualFold(unsigned, "nan"):
		return math.Float64frombits(0x7ff8 << 48), nil
	case strings.Contains(s, "_"):
		return 0, invalidText(kind, src)
	case len(unsigned) > 2 && unsigned[1]|0x20 == 'x':
		if exponentMark = "pP"; !strings.ContainsAny(s, exponentMark) {
			s += "p0"
		}
	}
	f, err := strconv.ParseFloat(s, bitSize)
	if f == 0 && err == nil {
		if end := strings.IndexAny(s, exponentMark); end >= 0 {
			s = s[:end]
		}
		if strings.Trim(s, "+-.0xX") != "" {
			err = strconv.ErrRange
		}
	}
	switch {
	case err == nil:
		return f, nil
	case errors.Is(err, strconv.ErrRange):
		return 0, sqlerr.New(sqlerr.NumericOutOfRange, `"%s" is out of range for type %s`, trimSpace(src), kind)
	}
	return 0, invalidText(kind, src)
}

func appendFloat(dst []byte, f float64, bitSize int) []byte {
	leastPlain, leastScientific, mantissaBits := 1e-4, 1e15, 53
	if bitSize == 32 {
		leastPlain, leastScientific, mantissaBits = float64(float32(1e-4)), 1e6, 24
	}
	size := math.Abs(f)
	switch {
	case math.IsNaN(f):
		return append(dst, "NaN"...)
	case math.IsInf(f, 1):
		return append(dst, "Infinity"...)
	case math.IsInf(f, -1):
		return append(dst, "-Infinity"...)
	case f == 0, size >= leastPlain && size < leastScientific:
		return strconv.AppendFloat(dst, f, 'f', -1, bitSize)
	case f < 0:
		dst = append(dst, '-')
	}
	// Go prints a decimal that is halfway to the next float if it rounds back. PostgreSQL takes more digits.
	start := len(dst)
	dst = strconv.AppendFloat(dst, size, 'e', -1, bitSize)
	for isHalfway(dst[start:], size, mantissaBits) {
		decimals := max(bytes.IndexByte(dst[start:], 'e')-2, 0)
		dst = strconv.AppendFloat(dst[:start], size, 'e', decimals+1, bitSize)
	}
	return dst
}

// isHalfway reports whether text such as 1.5e+23 is exactly halfway between f and a neighbour of f.
func isHalfway(text []byte, f float64, mantissaBits int) bool {
	fraction, exponent := math.Frexp(f)
	if exponent <= mantissaBits {
		return false // halfway has a digit more than f itself
	}
	digits, power, _ := strings.Cut(vector.AsString(text), "e")
	tens, _ := strconv.Atoi(power) // AppendFloat wrote it
	n := uint64(digits[0] - '0')
	for _, c := range digits[min(2, len(digits)):] {
		n, tens = n*10+uint64(c-'0'), tens-1
	}
	twos := bits.TrailingZeros64(n)
	if twos+tens != exponent-mantissaBits-1 {
		return false
	}
	for n >>= twos; tens > 0 && n < 1<<60; tens-- {
		n *= 5
	}
	twice := uint64(math.Ldexp(fraction, mantissaBits+1))
	return tens == 0 && (n == twice-1 || n == twice+1)
}
