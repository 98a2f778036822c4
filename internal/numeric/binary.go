package numeric

import (
	"encoding/binary"

	"github.com/millrace-db/millrace/internal/sqlerr"
)

// PostgreSQL's binary format is a header of four 16-bit words (count, weight, sign, scale), then count digits
// in base 10000, the first of which is worth 10000^weight.
const (
	headerBytes     = 8
	signPositive    = 0x0000
	signNegative    = 0x4000
	signNaN         = 0xc000
	signInfinity    = 0xd000
	signNegInfinity = 0xf000
	infinityScale   = 32 // means nothing, but is what PostgreSQL sends
)

// AppendPGBinary appends d in PostgreSQL's binary format.
func (d Decimal) AppendPGBinary(dst []byte) []byte {
	switch {
	case d.IsNaN():
		return appendHeader(dst, 0, 0, signNaN, 0)
	case d.scale == scaleInfinity:
		return appendHeader(dst, 0, 0, signInfinity, infinityScale)
	case d.scale == scaleNegInfinity:
		return appendHeader(dst, 0, 0, signNegInfinity, infinityScale)
	case d.Sign() == 0:
		return appendHeader(dst, 0, 0, signPositive, d.scale)
	}
	sign := signPositive
	if d.Sign() < 0 {
		sign = signNegative
	}
	var buffer [48]byte
	aligned := d.padded(wholeGroups(d.scale))
	if aligned.big != nil {
		head, zeros := cutZeros(aligned.big) // whole groups of them
		aligned = fromBig(head, aligned.scale-zeros)
	}
	digits := aligned.appendDigits(append(buffer[:0], "000"...), 0)
	digits = digits[len(digits)%groupDigits:] // which keeps as many of those zeros as fill the first group
	weight := (len(digits)-aligned.scale)/groupDigits - 1
	for string(digits[len(digits)-groupDigits:]) == "0000" {
		digits = digits[:len(digits)-groupDigits]
	}
	dst = appendHeader(dst, len(digits)/groupDigits, weight, sign, d.scale)
	for ; len(digits) > 0; digits = digits[groupDigits:] {
		var group uint16
		for _, digit := range digits[:groupDigits] {
			group = group*10 + uint16(digit-'0')
		}
		dst = binary.BigEndian.AppendUint16(dst, group)
	}
	return dst
}

func wholeGroups(digits int) int { return (digits + groupDigits - 1) / groupDigits * groupDigits }

func appendHeader(dst []byte, count, weight, sign, scale int) []byte {
	for _, word := range [...]int{count, weight, sign, scale} {
		dst = binary.BigEndian.AppendUint16(dst, uint16(word))
	}
	return dst
}

// ParsePGBinary reads a value in PostgreSQL's binary format. It does not retain data.
func ParsePGBinary(data []byte) (Decimal, error) {
	word := func(i int) int { return int(binary.BigEndian.Uint16(data[2*i:])) }
	if len(data) < headerBytes || len(data) != headerBytes+2*word(0) {
		return invalidBinary("length")
	}
	count, weight, sign, scale := word(0), int(int16(word(1))), word(2), word(3)
	switch {
	case sign == signNaN:
		return NaN(), nil
	case sign == signInfinity:
		return Inf(1), nil
	case sign == signNegInfinity:
		return Inf(-1), nil
	case sign != signPositive && sign != signNegative:
		return invalidBinary("sign")
	case scale > maxScale:
		return invalidBinary("scale")
	}
	digits := make([]byte, 0, 32)
	for i := range count {
		group := word(headerBytes/2 + i)
		if group > 9999 {
			return invalidBinary("digit")
		}
		digits = append(digits, '0'+byte(group/1000), '0'+byte(group/100%10), '0'+byte(group/10%10), '0'+byte(group%10))
	}
	sentScale := (count - 1 - weight) * groupDigits
	if hidden := sentScale - scale; hidden > 0 {
		digits, sentScale = digits[:max(len(digits)-hidden, 0)], scale
	}
	d, err := fromDigits(string(digits), sentScale)
	if sign == signNegative {
		d = d.Neg()
	}
	return d.padded(scale), err
}

func invalidBinary(part string) (Decimal, error) {
	return Decimal{}, sqlerr.New(sqlerr.InvalidBinaryRepresentation, "invalid %s in external \"numeric\" value", part)
}
