package datetime

import (
	"math"
	"strings"

	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/types"
)

// A keyword is the meaning of a word in a date. The months are 1 to 12.
type keyword uint8

const (
	weekdayWord keyword = iota + 13
	amWord
	pmWord
	adWord
	bcWord
	timeWord
	julianWord
	noiseWord
	epochWord
	infinityWord
	relativeWord
	labelWord // no part of a date, but a word of its own in the interval 1h30m
)

var keywords = byWord(map[keyword]string{
	1: "jan january", 2: "feb february", 3: "mar march", 4: "apr april", 5: "may", 6: "jun june", 7: "jul july",
	8: "aug august", 9: "sep sept september", 10: "oct october", 11: "nov november", 12: "dec december",
	weekdayWord: "sun sunday mon monday tue tues tuesday wed weds wednesday thu thur thurs thursday " +
		"fri friday sat saturday",
	amWord: "am", pmWord: "pm", adWord: "ad", bcWord: "bc", timeWord: "t", julianWord: "j jd julian",
	noiseWord: "at on", epochWord: "epoch", infinityWord: "infinity",
	relativeWord: "now today tomorrow yesterday", labelWord: "y m d h mm s",
})

// parts is a set of the things that text may give, each at most once.
type parts uint16

const (
	yearPart parts = 1 << iota
	monthPart
	dayPart
	clockPart
	zonePart
	meridiemPart
	eraPart
	weekdayPart

	dateParts = yearPart | monthPart | dayPart
)

// A decoder reads the spellings of a date and time that are not plain ISO. What a number means depends on
// its length and on the parts that came before it.
type decoder struct {
	order  Order
	seen   parts
	prefix keyword // timeWord or julianWord, if that was the last token

	year, month, day, dayOfYear int64
	yearDigits                  int
	namedMonth, separated       bool // the date is like 8 Jan 1999, or like 1999-01-08
	compact                     bool // the date or time is like 19990108
	meridiem, era               keyword
	clock                       clock
	special                     bool // result is complete: epoch or an infinity
	result                      moment
}

func (d *decoder) decode(s string) (moment, error) {
	l := lexer{text: s}
	for t := l.next(); t.kind != endToken; t = l.next() {
		if err := d.token(t); err != nil {
			return moment{}, err
		}
	}
	if d.prefix != 0 {
		return moment{}, errSyntax
	}
	if d.special {
		return d.result, nil
	}
	err := d.finish()
	return d.result, err
}

func (d *decoder) claim(p parts) error {
	if d.seen&p != 0 {
		return errSyntax
	}
	d.seen |= p
	return nil
}

func (d *decoder) token(t token) error {
	prefix := d.prefix
	d.prefix = 0
	switch {
	case prefix == julianWord && t.kind == numberToken:
		return d.julianDay(t.text)
	case prefix == timeWord && t.kind == numberToken:
		return d.runTogether(t.text)
	case prefix == julianWord, prefix == timeWord && t.kind != clockToken && t.kind != compoundToken:
		return errSyntax
	}
	switch t.kind {
	case numberToken:
		return d.loneNumber(t.text)
	case clockToken:
		return d.timeOfDay(t.text)
	case compoundToken:
		return d.compound(t.text)
	case signedToken:
		return d.signed(t)
	case wordToken:
		return d.word(t.text)
	}
	return errSyntax
}

func (d *decoder) julianDay(s string) error {
	n, rest := leadingNumber(s)
	if rest != "" || n > math.MaxInt32 {
		return errSyntax
	}
	year, month, day := Civil(n + MinDate)
	if d.year, d.month, d.day = int64(year), int64(month), int64(day); year <= 0 {
		d.year, d.era = 1-d.year, bcWord
	}
	return d.claim(dateParts)
}

func (d *decoder) timeOfDay(s string) (err error) {
	if d.clock, err = parseClock(s); err != nil {
		return err
	}
	if d.clock.hour > 24 || d.clock.hour*MicrosPerHour+d.clock.withinHour() > MicrosPerDay {
		return errField
	}
	return d.claim(clockPart)
}

func (d *decoder) signed(t token) error {
	if !isDigit(t.text[0]) {
		if word, _ := lookUp(keywords, t.text); word != infinityWord {
			return errSyntax
		}
		if t.negative {
			return d.setSpecial(types.NegInfinity)
		}
		return d.setSpecial(types.Infinity)
	}
	offset, err := parseOffset(t.text, t.negative)
	if err != nil {
		return err
	}
	return d.setOffset(offset)
}

func (d *decoder) setOffset(offset int64) error {
	d.result.offset, d.result.hasOffset = offset, true
	return d.claim(zonePart)
}

func (d *decoder) setSpecial(days int64) error {
	d.special, d.result = true, moment{days: days, hasOffset: true}
	return d.claim(dateParts | clockPart | zonePart)
}

// compound reads a whole date, or after one a zone's name or a time such as 040506-08.
func (d *decoder) compound(s string) error {
	if d.seen&(monthPart|dayPart) != monthPart|dayPart {
		return d.date(s)
	}
	if !isDigit(s[0]) {
		if d.result.location = findZone(s); d.result.location == nil {
			return unknownZone(strings.ToLower(s))
		}
		return d.claim(zonePart)
	}
	digits, zone, found := strings.Cut(s, "-")
	if !found || zone == "" {
		return errSyntax
	}
	if err := d.signed(token{text: zone, negative: true}); err != nil {
		return err
	}
	return d.runTogether(digits)
}

// date reads the pieces of 2024-01-02 or 8-Jan-99. A month's name goes first, as it settles the numbers.
func (d *decoder) date(s string) error {
	d.separated = d.seen&dateParts == 0
	for _, named := range [...]bool{true, false} {
		for l := (lexer{text: s}); l.at < len(s); {
			start := l.at
			var err error
			switch {
			case isLetter(l.peek()):
				if l.skip(isLetter, ""); named {
					err = d.monthName(s[start:l.at])
				}
			case isDigit(l.peek()):
				if l.skip(isDigit, ""); !named {
					err = d.number(s[start:l.at])
				}
			default:
				l.at++
			}
			if err != nil {
				return err
			}
		}
	}
	if d.seen&^zonePart != dateParts {
		return errSyntax
	}
	return nil
}

func (d *decoder) monthName(s string) error {
	word, _ := lookUp(keywords, s)
	if word < 1 || word > 12 {
		return errSyntax
	}
	if d.seen&(monthPart|dayPart) == monthPart && !d.namedMonth && d.month >= 1 && d.month <= 31 {
		d.day, d.seen = d.month, d.seen^(monthPart|dayPart) // the 8 of "8 Jan" was taken for a month
	}
	d.month, d.namedMonth = int64(word), true
	return d.claim(monthPart)
}

func (d *decoder) word(s string) error {
	word, known := lookUp(keywords, s)
	if !known {
		return d.zoneWord(s)
	}
	switch word {
	case weekdayWord:
		return d.claim(weekdayPart)
	case amWord, pmWord:
		d.meridiem = word
		return d.claim(meridiemPart)
	case adWord, bcWord:
		d.era = word
		return d.claim(eraPart)
	case timeWord, julianWord:
		if d.prefix = word; word == timeWord && d.seen&dateParts != dateParts {
			return errSyntax
		}
		return nil
	case noiseWord:
		return nil
	case epochWord:
		return d.setSpecial(0)
	case infinityWord:
		return d.setSpecial(types.Infinity)
	case relativeWord:
		return sqlerr.Unsupported("the date and time literal '%s'", s).WithHint("Use now() or current_date.")
	}
	return d.monthName(s)
}

func (d *decoder) zoneWord(s string) error {
	if minutes, ok := lookUp(abbreviations, s); ok {
		return d.setOffset(int64(minutes) * MicrosPerMinute)
	}
	if d.result.location = findZone(s); d.result.location == nil {
		return errSyntax
	}
	return d.claim(zonePart)
}

func (d *decoder) loneNumber(s string) error {
	point := strings.IndexByte(s, '.')
	switch {
	case point >= 0 && d.seen&dateParts == 0:
		return d.date(s)
	case point > 2, len(s) >= 6 && (d.seen&dateParts == 0 || d.seen&clockPart == 0):
		return d.runTogether(s)
	case point >= 0:
		return errSyntax
	}
	return d.number(s)
}

// number reads digits that are one field of a date.
func (d *decoder) number(s string) error {
	n, _ := leadingNumber(s)
	if n > math.MaxInt32 {
		return errField
	}
	seen, long := d.seen&dateParts, len(s) >= 3
	switch {
	case seen == dateParts:
		return d.runTogether(s)
	case seen == yearPart && len(s) == 3 && n >= 1 && n <= 366:
		d.dayOfYear, d.month, d.day = n, 1, 1
		return d.claim(monthPart | dayPart)
	case seen == monthPart|dayPart, long && (seen == 0 || seen == monthPart && d.namedMonth):
		d.year, d.yearDigits = n, len(s)
		return d.claim(yearPart)
	case seen&monthPart != 0, seen == 0 && d.order == DayFirst:
		d.day = n
		return d.claim(dayPart)
	}
	d.month = n
	return d.claim(monthPart)
}

// runTogether reads yyyymmdd or yymmdd, or after a date hhmmss or hhmm.
func (d *decoder) runTogether(s string) error {
	n, fraction := leadingNumber(s)
	digits := len(s) - len(fraction)
	d.compact = true
	switch {
	case fraction == "" && digits >= 6 && d.seen&dateParts != dateParts:
		d.year, d.month, d.day, d.yearDigits = min(n/10000, math.MaxInt32), n/100%100, n%100, digits-4
		return d.claim(dateParts)
	case digits == 4:
		n *= 100
	case digits != 6:
		return errSyntax
	}
	d.clock = clock{hour: n / 10000, minute: n / 100 % 100, second: n % 100}
	if err := d.clock.setFraction(fraction); err != nil {
		return err
	}
	return d.claim(clockPart)
}

func (d *decoder) finish() error {
	year := int(d.year)
	switch {
	case d.seen&yearPart == 0:
	case (d.yearDigits == 1 || d.yearDigits == 2) && d.era != bcWord:
		year = 1970 + (year+30)%100
	case year == 0:
		return errField
	case d.era == bcWord:
		year = 1 - year
	}
	switch {
	case d.seen&monthPart != 0 && (d.month < 1 || d.month > 12), d.seen&dayPart != 0 && (d.day < 1 || d.day > 31):
		return errField
	case d.seen&dateParts != dateParts:
		return errSyntax
	case int(d.day) > DaysInMonth(year, int(d.month)), d.meridiem != 0 && d.clock.hour > 12:
		return errField
	}
	switch d.meridiem {
	case amWord:
		d.clock.hour %= 12
	case pmWord:
		d.clock.hour = d.clock.hour%12 + 12
	}
	d.result.days = Days(year, int(d.month), int(d.day)) + max(d.dayOfYear-1, 0)
	d.result.hasClock = d.seen&clockPart != 0
	d.result.micros = d.clock.hour*MicrosPerHour + d.clock.withinHour()
	return nil
}
