package ingest

import (
	"slices"
	"strconv"
	"strings"

	"github.com/millrace-db/millrace/internal/datetime"
	"github.com/millrace-db/millrace/internal/format"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

// Evidence is the set of the sorts of value that a column has shown. It only grows, so parts of a file
// can be looked at in any order and joined with |.
type Evidence uint16

const (
	sawBool        Evidence = 1 << iota
	sawInteger              // that a double holds too
	sawLongInteger          // that only a bigint holds
	sawFraction
	sawGrouped // like 1.234, which is a whole number where the comma is the decimal mark
	sawNonFinite
	sawDate
	sawTimestamp
	sawTimestampTZ
	sawUUID
	sawText
)

// inferable lists, narrowest first, each type with the sorts of value that it keeps unaltered.
var inferable = [...]struct {
	kind  types.Kind
	holds Evidence
}{
	{types.Bool, sawBool},
	{types.Int8, sawInteger | sawLongInteger},
	{types.Float8, sawInteger | sawFraction | sawGrouped | sawNonFinite},
	{types.Date, sawDate},
	{types.Timestamp, sawDate | sawTimestamp},
	{types.TimestampTZ, sawDate | sawTimestamp | sawTimestampTZ},
	{types.UUID, sawUUID},
}

// Type returns the narrowest type that holds every value seen.
func (e Evidence) Type() types.Type {
	for _, candidate := range inferable {
		if e&^sawNonFinite != 0 && e&^candidate.holds == 0 {
			return candidate.kind.Type()
		}
	}
	return types.Text.Type()
}

// IsFinal reports whether the type is text whatever else is seen.
func (e Evidence) IsFinal() bool { return e&sawText != 0 }

// DoubtPoints is for the columns of a file whose decimal mark may be the comma. Unless some number in it
// has a point that can only be decimal, it keeps those like 1.234 as text.
func DoubtPoints(columns []Evidence) {
	if slices.ContainsFunc(columns, func(e Evidence) bool { return e&sawFraction != 0 && !e.IsFinal() }) {
		return
	}
	for i, e := range columns {
		if e&sawGrouped != 0 {
			columns[i] |= sawText
		}
	}
}

// With adds the evidence of more texts. Blank ones say nothing.
func (e Evidence) With(texts []string) Evidence {
	for _, s := range texts {
		if e.IsFinal() {
			break
		}
		if s = TrimBlanks(s); s != "" {
			e |= classify(s)
		}
	}
	return e
}

// TrimBlanks drops the spaces and tabs round a text.
func TrimBlanks(s string) string {
	if s == "" || s[0] > ' ' && s[len(s)-1] > ' ' {
		return s
	}
	return strings.Trim(s, " \t")
}

func classify(s string) Evidence {
	if sort := classifyNumber(s); sort != 0 {
		return sort
	}
	switch unsigned, _ := cutMinus(s); {
	case s == "t", s == "f", strings.EqualFold(s, "true"), strings.EqualFold(s, "false"):
		return sawBool
	case strings.EqualFold(s, "nan"), strings.EqualFold(unsigned, "inf"), strings.EqualFold(unsigned, "infinity"):
		return sawNonFinite
	case len(s) == 36 && s[8] == '-' && s[13] == '-' && s[18] == '-' && s[23] == '-' && format.IsUUID(s):
		return sawUUID
	}
	order, _ := OrderOf(s)
	switch kind := datetime.Recognize(s, order); kind {
	case types.Date:
		return sawDate
	case types.Timestamp:
		return sawTimestamp
	case types.TimestampTZ:
		return sawTimestampTZ
	default:
		return sawText
	}
}

// classifyNumber returns 0 unless s has the shape of a number. Codes that look like numbers are text:
// 0820, +4930123, 12E3, and more digits than the types keep.
func classifyNumber(s string) Evidence {
	unsigned, sign := cutMinus(s)
	n, whole := appendDigits(0, unsigned)
	rest, hasPoint := strings.CutPrefix(unsigned[whole:], ".")
	_, decimals := appendDigits(0, rest)
	exponent := rest[decimals:]
	switch {
	case whole+decimals == 0, exponent != "" && (exponent[0]|0x20 != 'e' || !isExponent(exponent[1:], hasPoint)):
		return 0
	case whole > 1 && unsigned[0] == '0', hasPoint && decimals == 0:
		return sawText
	case decimals == 3 && exponent == "" && whole <= 3 && n > 0:
		return sawGrouped
	case hasPoint || exponent != "":
		if exponent == "" && whole+decimals <= safeDoubleDigits || survivesDouble(unsigned, unsigned[:whole], rest[:decimals]) {
			return sawFraction
		}
		return sawText
	case whole <= safeIntegerDigits && n <= 1<<53:
		if n == 0 && sign < 0 {
			return sawFraction
		}
		return sawInteger
	}
	if _, err := strconv.ParseInt(s, 10, 64); err != nil {
		return sawText
	}
	return sawLongInteger
}

func isExponent(s string, afterPoint bool) bool {
	signed := s != "" && (s[0] == '+' || s[0] == '-')
	if signed {
		s = s[1:]
	}
	_, digits := appendDigits(0, s)
	return digits > 0 && digits == len(s) && (signed || afterPoint)
}

// survivesDouble reports whether the nearest double to a number, printed to as many places, gives its digits back.
func survivesDouble(number, whole, decimals string) bool {
	const mostDigits = 40
	if len(whole)+len(decimals) > mostDigits {
		return false
	}
	f, err := strconv.ParseFloat(number, 64)
	var written, printed [mostDigits + 8]byte
	digits := strings.Trim(vector.AsString(append(append(written[:0], whole...), decimals...)), "0")
	if err != nil || digits == "" || f == 0 {
		return err == nil && digits == ""
	}
	for _, precision := range [...]int{-1, len(digits) - 1} {
		back, _, _ := strings.Cut(vector.AsString(strconv.AppendFloat(printed[:0], f, 'e', precision, 64)), "e")
		if back[0] == digits[0] && back[min(2, len(back)):] == digits[1:] {
			return true
		}
	}
	return false
}
