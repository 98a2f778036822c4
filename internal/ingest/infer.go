package ingest

import (
	"cmp"

	"github.com/millrace-db/millrace/internal/datetime"
	"github.com/millrace-db/millrace/internal/types"
)

// Evidence is the set of the sorts of value that a column has shown. It only grows, so parts of a file
// can be looked at in any order and joined with |. So can files, once each is settled.
type Evidence uint64

const (
	sawBool        Evidence = 1 << iota
	sawInteger              // that a double holds too
	sawLongInteger          // that only a bigint holds
	sawFraction
	sawDate
	sawTimestamp
	sawTimestampTZ
	sawUUID
	sawText

	// These fit a type, but are words or codes unless other values show it.
	sawYes
	sawNo
	sawOddSign // +1, (1), 1-
	sawNaN
	sawInfinity
	sawNullWord

	// These are the habits of one file, which Settle takes into account.
	sawPoint       // as the decimal mark
	sawComma       // likewise
	sawPointDoubt  // 1.234
	sawCommaDoubt  // 1,234
	sawGroups      // of digits
	sawLooseGroups // 123 456 789 or 192.168.100.200
	sawCurrency
	sawDayFirst
	sawMonthFirst
	sawShortYear
	sawLooseDate // 10.11.12

	weak    = sawYes | sawNo | sawOddSign | sawNaN | sawInfinity | sawNullWord
	habits  = ^(sawPoint - 1)
	numbers = sawInteger | sawLongInteger | sawFraction | sawOddSign | sawPointDoubt | sawCommaDoubt
	times   = sawDate | sawTimestamp | sawTimestampTZ
)

// inferable lists, narrowest first, each type with the sorts of value that it keeps unaltered.
var inferable = [...]struct {
	kind  types.Kind
	holds Evidence
}{
	{types.Bool, sawBool | sawYes | sawNo | sawNaN},
	{types.Int8, sawInteger | sawLongInteger | sawOddSign},
	{types.Float8, sawInteger | sawFraction | sawOddSign | sawNaN | sawInfinity},
	{types.Date, sawDate | sawNaN},
	{types.Timestamp, sawDate | sawTimestamp | sawNaN},
	{types.TimestampTZ, times | sawNaN},
	{types.UUID, sawUUID | sawNaN},
}

func (e Evidence) has(all Evidence) bool { return e&all == all }

// Type returns the narrowest type that holds every value seen.
func (e Evidence) Type() types.Type {
	if e&jsonOnly != 0 {
		return e.jsonType()
	}
	if e = e.Settle(cmp.Or(e.Mark(), '.'), &Options{}); e&^weak == 0 && !e.has(sawYes|sawNo) {
		return types.Text.Type()
	}
	for _, candidate := range inferable {
		if e&^(candidate.holds|sawNullWord) == 0 {
			return candidate.kind.Type()
		}
	}
	return types.Text.Type()
}

// IsFinal reports whether the type is text whatever else is seen.
func (e Evidence) IsFinal() bool { return e&sawText != 0 }

// Settle returns what the column of one file comes to, given its decimal mark.
func (e Evidence) Settle(mark byte, opts *Options) Evidence {
	otherMark, asFraction, asGroups := sawComma, sawPointDoubt, sawCommaDoubt
	if mark == ',' {
		otherMark, asFraction, asGroups = sawPoint, sawCommaDoubt, sawPointDoubt
	}
	if e.has(asFraction) {
		e |= sawFraction
	}
	if e.has(asGroups) {
		e |= sawInteger | sawGroups
	}
	switch {
	case e&(sawText|sawCurrency|otherMark) != 0,
		e.has(sawNullWord) && opts.Nulls != nil,
		e.has(sawGroups) && opts.ungrouped(),
		e.has(sawLooseGroups) && e&(sawFraction|sawPointDoubt) == 0 && opts.Thousands == nil && opts.Decimal == 0,
		e.has(sawDayFirst|sawMonthFirst) && opts.DateOrder == nil,
		e.has(sawLooseDate) && e&(sawDayFirst|sawMonthFirst) == 0 && opts.DateOrder == nil:
		return sawText
	}
	return e &^ habits
}

// Mark returns the decimal mark that the column's numbers prove, or 0.
func (e Evidence) Mark() byte {
	switch {
	case e.has(sawPoint):
		return '.'
	case e.has(sawComma):
		return ','
	}
	return 0
}

// Doubt returns the mark of a number like 1,234 or 1.234, which may be decimal or not, or 0.
func (e Evidence) Doubt() byte {
	switch {
	case e.has(sawPointDoubt):
		return '.'
	case e.has(sawCommaDoubt):
		return ','
	}
	return 0
}

// Order returns the only order that fits the column's dates, if there is one.
func (e Evidence) Order() (order datetime.Order, settled bool) {
	if e.has(sawDayFirst) {
		order = datetime.DayFirst
	}
	return order, e.has(sawDayFirst) != e.has(sawMonthFirst) && !e.IsFinal()
}

// DateOrder returns the name of Order, or "".
func (e Evidence) DateOrder() string {
	if order, settled := e.Order(); settled && IsTime(e.Type()) {
		return orderNames[order]
	}
	return ""
}

// Retypes reports whether more evidence gives another type, or makes it certain that the type is text.
func (e Evidence) Retypes(more Evidence) bool {
	return e != more && (e.Type() != more.Type() || !e.IsFinal() && more.IsFinal())
}

// HasShortYears reports whether some date has a year of two digits.
func (e Evidence) HasShortYears() bool { return e.has(sawShortYear) && !e.IsFinal() }

// IsMoney reports whether the column would be of numbers, but for currency signs.
func (e Evidence) IsMoney() bool { return e.has(sawCurrency) && IsNumber((e &^ sawCurrency).Type()) }

// A Family is the rough sort of one value, by which a header can be told from data.
type Family uint8

// The families.
const (
	Nothing Family = iota // blank, or a word for NULL
	Word
	Number // or a code of digits
	Time
	Truth
	UUID
)

// FamilyOf returns a text's family.
func FamilyOf(text string) Family {
	switch e := Evidence(0).With([]string{text}); {
	case e&^(sawNullWord|sawNaN) == 0:
		return Nothing
	case e&numbers != 0, isDigits(TrimBlanks(text)):
		return Number
	case e&times != 0:
		return Time
	case e&(sawBool|sawYes|sawNo) != 0 && len(TrimBlanks(text)) > 1:
		return Truth
	case e == sawUUID:
		return UUID
	}
	return Word
}

// With adds the evidence of more texts. Blank ones say nothing.
func (e Evidence) With(texts []string) Evidence {
	for i := 0; i < len(texts) && !e.IsFinal(); i++ {
		if i += e.countFamiliar(texts[i:]); i < len(texts) {
			e |= classify(TrimBlanks(texts[i]))
		}
	}
	return e
}

// WithNumbers is With that passes over whatever is not a number.
func (e Evidence) WithNumbers(texts []string) Evidence {
	for i := 0; i < len(texts); i++ {
		if i += e.countFamiliar(texts[i:]); i < len(texts) {
			if sort := classify(TrimBlanks(texts[i])); sort&numbers != 0 {
				e |= sort &^ sawCurrency
			}
		}
	}
	return e
}

// countFamiliar counts the texts, from the first, that plainly say nothing new. Nearly all of a file's do.
func (e Evidence) countFamiliar(texts []string) int {
	switch {
	case e.has(sawFraction | sawPoint):
		return countPlainNumbers(texts, '.')
	case e.has(sawFraction | sawComma):
		return countPlainNumbers(texts, ',')
	case e.has(sawInteger):
		return countPlainNumbers(texts, '0')
	case e.has(sawTimestamp):
		for i, s := range texts {
			if _, ok := datetime.ParseISOTimestamp(s); !ok {
				return i
			}
		}
		return len(texts)
	case e.has(sawBool):
		for i, s := range texts {
			if s != "false" && s != "true" {
				return i
			}
		}
		return len(texts)
	}
	return 0
}

// countPlainNumbers counts short numbers without a leading zero. With a digit for the mark, they are whole.
func countPlainNumbers(texts []string, mark byte) int {
	for i, s := range texts {
		if s == "" {
			continue
		}
		unsigned, sign := cutMinus(s)
		_, whole := appendDigits(0, unsigned)
		length := whole
		if whole+1 < len(unsigned) && unsigned[whole] == mark {
			_, decimals := appendDigits(0, unsigned[whole+1:])
			length += 1 + decimals
		}
		if length != len(unsigned) || whole == 0 || length > safeDoubleDigits ||
			unsigned[0] == '0' && (whole > 1 || sign < 0 && length == 1) {
			return i
		}
	}
	return len(texts)
}

// Fits reports whether a type is sure to hold every value seen, unaltered. The evidence is settled.
func (e Evidence) Fits(t types.Type) bool {
	e &^= sawNullWord
	if t == types.Numeric.Type() {
		return e&^(numbers|sawNaN|sawInfinity) == 0
	}
	for _, candidate := range inferable {
		if t == candidate.kind.Type() {
			return e&^candidate.holds == 0
		}
	}
	return e == 0 || t == types.Text.Type()
}
