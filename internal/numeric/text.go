package numeric

import (
	"bytes"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/millrace-db/millrace/internal/sqlerr"
)

// Parse reads a number as PostgreSQL does: "-1.50", "2e-3", "1_000", "0xff", "NaN", "Infinity".
// It does not retain text.
func Parse(text string) (Decimal, error) {
	if d, ok := parseShort(text); ok {
		return d, nil
	}
	s := strings.ToLower(strings.Trim(text, " \t\n\r\v\f"))
	if s == "nan" {
		return NaN(), nil
	}
	s, negative := cutSign(s)
	d, valid, err := parseUnsigned(s)
	if !valid {
		return Decimal{}, sqlerr.New(sqlerr.InvalidTextRepresentation, "invalid input syntax for type numeric: \"%s\"", strings.Clone(text))
	}
	if negative {
		d = d.Neg()
	}
	return d, err
}

// parseShort reads the usual case: digits that fit in an int64, perhaps with a sign and a point.
func parseShort(s string) (Decimal, bool) {
	s, negative := cutSign(s)
	if len(s) >= wordDigits || s == "" || s == "." {
		return Decimal{}, false
	}
	c, scale := int64(0), -1
	for i := range len(s) {
		switch digit := s[i] - '0'; {
		case digit <= 9:
			c = c*10 + int64(digit)
		case s[i] == '.' && scale < 0:
			scale = len(s) - 1 - i
		default:
			return Decimal{}, false
		}
	}
	if negative {
		c = -c
	}
	return New(c, max(scale, 0)), true
}

func cutSign(s string) (rest string, negative bool) {
	if s != "" && (s[0] == '-' || s[0] == '+') {
		return s[1:], s[0] == '-'
	}
	return s, false
}

func parseUnsigned(s string) (_ Decimal, valid bool, _ error) {
	if s == "inf" || s == "infinity" {
		return Inf(1), true, nil
	}
	if len(s) > 2 && s[0] == '0' && strings.IndexByte("xob", s[1]) >= 0 {
		if len(s) > 8*maxIntegerDigits { // a decimal digit is under four bits, each perhaps after an underscore
			return Decimal{}, true, errOverflow
		}
		c, ok := new(big.Int).SetString(s, 0)
		if !ok {
			return Decimal{}, false, nil
		}
		d, err := fromBig(c, 0).Checked()
		return d, true, err
	}
	mantissa, exponentText, hasExponent := strings.Cut(s, "e")
	whole, fraction, _ := strings.Cut(mantissa, ".")
	exponentText, shrinks := cutSign(exponentText)
	for _, part := range []*string{&whole, &fraction, &exponentText} {
		if *part, valid = plainDigits(*part); !valid {
			return Decimal{}, false, nil
		}
	}
	if whole == "" && fraction == "" || hasExponent && exponentText == "" {
		return Decimal{}, false, nil
	}
	exponent := 0
	if hasExponent {
		var err error
		if exponent, err = strconv.Atoi(exponentText); err != nil || exponent > math.MaxInt32/2 {
			return Decimal{}, true, errOverflow
		}
	}
	if shrinks {
		exponent = -exponent
	}
	d, err := fromDigits(whole+fraction, len(fraction)-exponent)
	return d, true, err
}

// plainDigits removes the underscores, each of which must stand between two digits.
func plainDigits(s string) (string, bool) {
	for i := range len(s) {
		if s[i]-'0' > 9 && (s[i] != '_' || i == 0 || i == len(s)-1 || s[i-1] == '_') {
			return "", false
		}
	}
	return strings.ReplaceAll(s, "_", ""), true
}

// fromDigits returns digits / 10^scale, for a scale of either sign.
func fromDigits(digits string, scale int) (Decimal, error) {
	digits = strings.TrimLeft(digits, "0")
	if scale > maxScale || digits != "" && len(digits)-scale > maxIntegerDigits {
		return Decimal{}, errOverflow
	}
	if len(digits) >= len(powersOfTen) {
		head := strings.TrimRight(digits, "0") // the zeros are quicker multiplied in
		c, _ := new(big.Int).SetString(head, 10)
		return fromBig(c, scale-(len(digits)-len(head))).padded(max(scale, 0)), nil
	}
	var m uint128
	for i := range len(digits) {
		m, _ = m.shifted(1)
		m = m.plus(uint64(digits[i] - '0'))
	}
	return m.decimal(false, scale).padded(max(scale, 0)), nil
}

func (d Decimal) String() string { return string(d.AppendText(nil)) }

// AppendText appends d as PostgreSQL prints it, with every digit of its scale.
func (d Decimal) AppendText(dst []byte) []byte {
	if d.Sign() < 0 {
		dst = append(dst, '-')
	}
	switch {
	case d.IsNaN():
		return append(dst, "NaN"...)
	case d.IsInf():
		return append(dst, "Infinity"...)
	}
	dst = d.appendDigits(dst, d.scale+1)
	if d.scale == 0 {
		return dst
	}
	return slices.Insert(dst, len(dst)-d.scale, '.')
}

// appendDigits appends the coefficient's magnitude, after enough zeros to fill width.
func (d Decimal) appendDigits(dst []byte, width int) []byte {
	if d.big != nil {
		return appendBigDigits(dst, d.big, width)
	}
	m := d.magnitude()
	for range width - max(m.digits(), 1) {
		dst = append(dst, '0')
	}
	if m.hi == 0 {
		return strconv.AppendUint(dst, m.lo, 10)
	}
	high, low := m.divide(powersOfTen[wordDigits].lo)
	return Decimal{lo: low}.appendDigits(strconv.AppendUint(dst, high.lo, 10), wordDigits)
}

func appendBigDigits(dst []byte, c *big.Int, width int) []byte {
	start := len(dst)
	c, zeros := cutZeros(c)
	dst = append(new(big.Int).Abs(c).Append(dst, 10), strings.Repeat("0", zeros)...)
	return slices.Insert(dst, start, bytes.Repeat([]byte("0"), max(start+width-len(dst), 0))...)
}

// cutZeros divides out most of a long run of zeros at the end, as 1e100000 has, since printing takes more than linear time.
// There are as many as c has factors of two, less the few of the digits before them.
func cutZeros(c *big.Int) (head *big.Int, zeros int) {
	const spareTwos = 128
	if zeros = (int(c.TrailingZeroBits()) - spareTwos) / powerStride * powerStride; zeros > 0 {
		if head, rest := new(big.Int).QuoRem(c, bigPowerOfTen(zeros), new(big.Int)); rest.Sign() == 0 {
			return head, zeros
		}
	}
	return c, 0
}

// FromFloat converts a double precision value, keeping 15 significant digits as PostgreSQL does.
func FromFloat(f float64) Decimal { return fromFloat(f, 15) }

// FromFloat32 converts a real value, keeping 6 significant digits as PostgreSQL does.
func FromFloat32(f float32) Decimal { return fromFloat(float64(f), 6) }

func fromFloat(f float64, digits int) Decimal {
	var buffer [32]byte
	d, _ := Parse(string(strconv.AppendFloat(buffer[:0], f, 'g', digits, 64))) // every float is a valid numeric
	return d
}

// Float64 returns the nearest float64: an infinity or zero if d is out of its range.
func (d Decimal) Float64() float64 {
	// Both operands are exact, so the division rounds once.
	if c, ok := d.Small(); ok && -1<<53 <= c && c <= 1<<53 && d.scale <= wordDigits {
		return float64(c) / float64(powersOfTen[d.scale].lo)
	}
	return d.nearestFloat(64)
}

// Float32 is Float64 for real.
func (d Decimal) Float32() float32 { return float32(d.nearestFloat(32)) }

func (d Decimal) nearestFloat(size int) float64 {
	f, _ := strconv.ParseFloat(d.String(), size) // out of range gives an infinity
	return f
}
