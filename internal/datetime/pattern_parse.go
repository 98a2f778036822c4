package datetime

import (
	"cmp"
	"math"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/millrace-db/millrace/internal/sqlerr"
)

const blanks = " \t\n\r\v\f"

// A scanner gathers the fields that a Pattern finds in text. As in PostgreSQL, a field that is zero is absent.
type scanner struct {
	text, rest string
	exact      bool // FX: blanks count
	spare      int  // blanks passed over, which the pattern's text may stand for

	values             [partJulian + 1]int64
	millis             int64
	twelveHours        bool
	gregorian, isoWeek bool
	offsetSign         int64 // 0 without an offset
	precision          int
}

// ParseDate reads a date. A time in the text is checked and dropped.
func (pattern Pattern) ParseDate(text string) (int64, error) {
	m, _, err := pattern.parse(text)
	if err == nil && (m.days < MinDate || m.days > MaxDate) {
		err = ErrDateRange
	}
	return m.days, explain(err, "date", text)
}

// ParseTimestamp reads a timestamp with time zone. Text that names no zone is on z's wall clock.
func (pattern Pattern) ParseTimestamp(text string, z *Zone) (t int64, err error) {
	m, precision, err := pattern.parse(text)
	if err == nil {
		t, err = m.timestamp(z)
	}
	return Round(t, precision), explain(err, "timestamp", text)
}

func (pattern Pattern) parse(text string) (m moment, precision int, err error) {
	s := scanner{text: text, rest: text, precision: 6}
	for i := 0; i < len(pattern) && s.rest != ""; i++ {
		p := &pattern[i]
		if p.part != partExact && (p.part != partText || i == 0) {
			s.skipBlanks()
		}
		if p.part == partText {
			s.skipText(p)
			continue
		}
		if err := s.field(p, !p.compact && p.ordinal == "" && i+1 < len(pattern) && pattern[i+1].isNumber()); err != nil {
			return m, 0, err
		}
		s.spare = 0
		s.skipBlanks()
	}
	if m.micros, err = s.clock(); err != nil {
		return m, 0, err
	}
	if m.days, err = s.date(); err != nil {
		return m, 0, err
	}
	hours, minutes := s.values[partOffsetHour], s.values[partOffsetMinute]
	if hours < 0 || hours > 15 || minutes < 0 || minutes > 59 {
		return m, 0, errDisplacement
	}
	m.offset, m.hasOffset = s.offsetSign*(hours*60+minutes)*MicrosPerMinute, s.offsetSign != 0
	return m, s.precision, nil
}

// isNumber reports whether a piece begins with digits, so that the field before it must keep to its width.
func (p *piece) isNumber() bool {
	switch p.part {
	case partText:
		return '0' <= p.text[0] && p.text[0] <= '9'
	case partExact, partZone, partOffset, partOffsetHour:
		return false
	}
	return p.words() == nil
}

func (s *scanner) skipBlanks() {
	if trimmed := strings.TrimLeft(s.rest, blanks); !s.exact {
		s.spare, s.rest = s.spare+len(s.rest)-len(trimmed), trimmed
	}
}

func (s *scanner) skipCharacter() {
	_, size := utf8.DecodeRuneInString(s.rest)
	s.rest = s.rest[size:]
}

func startsWithSeparator(s string) bool {
	return s != "" && strings.IndexByte(blanks+"!\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~", s[0]) >= 0
}

// skipText lets a separator match any separator or nothing, and other text any character.
func (s *scanner) skipText(p *piece) {
	switch isSeparator := !p.quoted && startsWithSeparator(p.text); {
	case s.exact, isSeparator && startsWithSeparator(s.rest), !isSeparator && s.spare <= 0:
		s.skipCharacter()
	default:
		s.spare--
	}
}

func badFormat(format string, args ...any) *sqlerr.Error {
	return sqlerr.New(sqlerr.InvalidDatetimeFormat, format, args...)
}

func (p *piece) invalid(value string) *sqlerr.Error {
	return badFormat(`invalid value "%s" for "%s"`, strings.ToValidUTF8(value, ""), p.text)
}

// field reads one field, in exactly its width if fixed.
func (s *scanner) field(p *piece, fixed bool) error {
	into := p.part
	switch p.part {
	case partExact:
		s.exact = true
		return nil
	case partCentury, partYearWithComma:
		return sqlerr.Unsupported("reading the pattern %s", p.name)
	case partZone, partOffset, partOffsetHour:
		return s.offset(p, fixed)
	case partOffsetMinute:
		s.offsetSign = cmp.Or(s.offsetSign, 1)
	case partMeridiem:
		s.twelveHours = true
	case partHour12:
		s.twelveHours, into = true, partHour
	case partDayName:
		into = partWeekday
	case partMonthName, partRomanMonth:
		s.gregorian, into = true, partMonth
	case partYear, partMonth, partWeek, partWeekOfMonth, partDayOfYear, partDay, partWeekday:
		s.gregorian = true
	case partISOYear:
		s.isoWeek, into = true, partYear
	case partISOWeekday:
		s.isoWeek, into = true, partWeekday
	case partISOWeek, partISODayOfYear:
		s.isoWeek = true
	}
	if s.gregorian && s.isoWeek {
		return badFormat("invalid combination of date conventions").
			WithHint("Do not mix Gregorian and ISO week date conventions in a formatting template.")
	}
	if p.words() != nil {
		return s.word(p, &s.values[into])
	}
	slot := &s.values[into]
	switch {
	case p.name == "MS":
		slot = &s.millis
	case p.part == partQuarter: // says nothing about the day
		slot = new(int64)
	case p.part == partFraction && p.name != "US":
		s.precision = p.width
	}
	length, err := s.number(p, fixed, slot)
	switch {
	case err != nil:
		return err
	case p.part == partFraction && p.name == "MS":
		*slot *= tens[max(3-length, 0)]
	case p.part == partFraction:
		*slot *= tens[max(6-length, 0)]
	case into == partYear && p.width < 4 && length < 4:
		*slot = nearestYear(*slot)
	case p.part == partISOWeekday:
		if *slot++; *slot > 7 {
			*slot = 1
		}
	}
	for range len(p.ordinal) {
		s.skipCharacter()
	}
	return nil
}

// nearestYear completes a year of up to three digits to one near 2020.
func nearestYear(year int64) int64 {
	switch {
	case 70 <= year && year < 100:
		return year + 1900
	case year < 520:
		return year + 2000
	}
	return year + 1000
}

func (p *piece) store(slot *int64, value int64) error {
	if *slot != 0 && *slot != value {
		return badFormat(`conflicting values for "%s" field in formatting string`, p.text)
	}
	*slot = value
	return nil
}

// word reads the longest word that fits. Months and days count from 1.
func (s *scanner) word(p *piece, slot *int64) error {
	found, length := 0, 0
	for i, word := range p.words() {
		if p.width == 3 {
			word = word[:3]
		}
		if length < len(word) && len(word) <= len(s.rest) && strings.EqualFold(s.rest[:len(word)], word) {
			found, length = i, len(word)
		}
	}
	if length == 0 {
		return p.invalid(s.rest[:strings.IndexAny(s.rest+" ", blanks)]).
			WithDetail("The given value did not match any of the allowed values for this field.")
	}
	s.rest = s.rest[length:]
	return p.store(slot, int64(found+min(p.width, 1)))
}

// number reads an integer, and returns how many characters that took.
func (s *scanner) number(p *piece, fixed bool, slot *int64) (length int, err error) {
	rest := strings.TrimLeft(s.rest, blanks)
	shown, source := rest[:min(p.width, len(rest))], rest
	if fixed {
		if source = shown; len(shown) < p.width {
			return 0, badFormat(`source string too short for "%s" formatting field`, p.text)
		}
	}
	unsigned := source
	if source != "" && (source[0] == '+' || source[0] == '-') {
		unsigned = source[1:]
	}
	after := strings.TrimLeft(unsigned, "0123456789")
	if len(after) == len(unsigned) || fixed && after != "" {
		return 0, p.invalid(shown).WithDetail("Value must be an integer.")
	}
	source = source[:len(source)-len(after)]
	n, err := strconv.ParseInt(source, 10, 32)
	if err != nil {
		return 0, sqlerr.New(sqlerr.DatetimeFieldOverflow, `value for "%s" in source string is out of range`, p.text)
	}
	rest = rest[len(source):]
	length, s.rest = len(s.rest)-len(rest), rest
	return length, p.store(slot, n)
}

func (s *scanner) offset(p *piece, fixed bool) error {
	if letters := s.rest[:len(s.rest)-len(strings.TrimLeftFunc(s.rest, isASCIILetter))]; p.part == partZone && letters != "" {
		minutes, known := lookUp(abbreviations, letters)
		if !known {
			return p.invalid(s.rest).WithDetail("Time zone abbreviation is not recognized.")
		}
		size := int64(max(minutes, -minutes))
		s.offsetSign, s.rest = int64(minutes>>31|1), s.rest[len(letters):]
		s.values[partOffsetHour], s.values[partOffsetMinute] = size/60, size%60
		return nil
	}
	read := s.text[:len(s.text)-len(s.rest)]
	negative := s.spare > 0 && strings.HasSuffix(read, "-") // a separator of the pattern took the sign
	if s.rest != "" && strings.IndexByte("+- ", s.rest[0]) >= 0 {
		negative, s.rest = s.rest[0] == '-', s.rest[1:]
	}
	if s.offsetSign = 1; negative {
		s.offsetSign = -1
	}
	_, err := s.number(p, fixed, &s.values[partOffsetHour])
	if err == nil && p.part != partOffsetHour && strings.HasPrefix(s.rest, ":") {
		s.rest = s.rest[1:]
		_, err = s.number(p, fixed, &s.values[partOffsetMinute])
	}
	return err
}

func isASCIILetter(r rune) bool { return 'a' <= r|0x20 && r|0x20 <= 'z' }

func (s *scanner) clock() (int64, error) {
	v, ofDay := &s.values, s.values[partSecondOfDay]
	hour, minute, second := cmp.Or(v[partHour], ofDay/3600), cmp.Or(v[partMinute], ofDay/60%60), cmp.Or(v[partSecond], ofDay%60)
	if s.twelveHours {
		if hour < 1 || hour > 12 {
			return 0, badFormat(`hour "%d" is invalid for the 12-hour clock`, hour).
				WithHint("Use the 24-hour clock, or give an hour between 1 and 12.")
		}
		hour = hour%12 + 12*v[partMeridiem]
	}
	fraction := s.millis*1000 + v[partFraction]
	if min(hour, minute, second, fraction) < 0 || hour > 23 || max(minute, second) > 59 || fraction >= MicrosPerSecond {
		return 0, errField
	}
	return ((hour*60+minute)*60+second)*MicrosPerSecond + fraction, nil
}

func (s *scanner) date() (int64, error) {
	v := &s.values
	year, month, day := int(v[partYear]), 1, 1
	if v[partEra] != 0 {
		year = -year
	}
	if year < 0 {
		year++
	}
	if v[partJulian] != 0 {
		year, month, day = Civil(v[partJulian] + MinDate)
	}
	isoStart := monday(Days(year, 1, 4))
	if week := v[partISOWeek]; week != 0 {
		year, month, day = Civil(isoStart + (week-1)*7 + (cmp.Or(v[partWeekday], 2)+5)%7)
	}
	weekStart := func(week, otherwise int64) int64 {
		if week == 0 {
			return otherwise
		}
		return min(week*7-6, math.MaxInt32)
	}
	month, day = cmp.Or(int(v[partMonth]), month), cmp.Or(int(weekStart(v[partWeekOfMonth], v[partDay])), day)
	if ofYear := weekStart(v[partWeek], cmp.Or(v[partDayOfYear], v[partISODayOfYear])); ofYear != 0 && min(month, day) <= 1 {
		first := Days(year, 1, 1)
		switch {
		case year == 0 && v[partEra] == 0:
			return 0, badFormat("cannot calculate day of year without year information")
		case s.isoWeek:
			return isoStart + ofYear - 1, nil
		case ofYear < 0 || first+ofYear > Days(year+1, 1, 1):
			return 0, errField
		}
		_, m, d := Civil(first + ofYear - 1)
		month, day = cmp.Or(max(month-1, 0), m-1)+1, cmp.Or(max(day-1, 0), d-1)+1
	}
	if month < 1 || month > 12 || day < 1 || day > DaysInMonth(year, month) {
		return 0, errField
	}
	return Days(year, month, day), nil
}
