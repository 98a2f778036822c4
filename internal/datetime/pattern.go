package datetime

import (
	"slices"
	"strings"
	"unicode/utf8"
)

// A Pattern is a template of to_char, to_timestamp and to_date, such as 'FMDDth Mon YYYY'.
type Pattern []piece

// A piece is a field, or one character of text.
type piece struct {
	field
	text    string // as written
	quoted  bool
	compact bool   // FM: no padding
	ordinal string // "TH" or "th"
}

// A part is what a field shows.
type part uint8

// Those from partEra on have no meaning for an interval, and those from partISOYear on a senseless one.
const (
	partText part = iota
	partExact
	partMeridiem
	partHour12
	partHour
	partMinute
	partSecond
	partFraction
	partSecondOfDay
	partCentury
	partYear
	partYearWithComma
	partQuarter
	partMonth
	partRomanMonth
	partWeek
	partWeekOfMonth
	partDayOfYear
	partDay

	partEra
	partMonthName
	partDayName
	partWeekday
	partISOWeekday
	partZone
	partOffset
	partOffsetHour
	partOffsetMinute

	partISOYear
	partISOWeek
	partISODayOfYear
	partJulian
)

type field struct {
	name  string
	part  part
	width int // in digits; for a name, in letters
}

// patternFields has each field before those that are prefixes of it. All may be in lower case too.
var patternFields = []field{
	{"A.D.", partEra, 0}, {"B.C.", partEra, 0}, {"AD", partEra, 0}, {"BC", partEra, 0},
	{"A.M.", partMeridiem, 0}, {"P.M.", partMeridiem, 0}, {"AM", partMeridiem, 0}, {"PM", partMeridiem, 0},
	{"MONTH", partMonthName, 9}, {"Month", partMonthName, 9}, {"MON", partMonthName, 3}, {"Mon", partMonthName, 3},
	{"DAY", partDayName, 9}, {"Day", partDayName, 9}, {"DY", partDayName, 3}, {"Dy", partDayName, 3},
	{"HH24", partHour, 2}, {"HH12", partHour12, 2}, {"HH", partHour12, 2}, {"MI", partMinute, 2},
	{"SSSSS", partSecondOfDay, 5}, {"SSSS", partSecondOfDay, 4}, {"SS", partSecond, 2},
	{"MS", partFraction, 3}, {"US", partFraction, 6}, {"FF1", partFraction, 1}, {"FF2", partFraction, 2},
	{"FF3", partFraction, 3}, {"FF4", partFraction, 4}, {"FF5", partFraction, 5}, {"FF6", partFraction, 6},
	{"Y,YYY", partYearWithComma, 0}, {"YYYY", partYear, 4}, {"YYY", partYear, 3}, {"YY", partYear, 2}, {"Y", partYear, 1},
	{"IDDD", partISODayOfYear, 3}, {"ID", partISOWeekday, 1}, {"IW", partISOWeek, 2},
	{"IYYY", partISOYear, 4}, {"IYY", partISOYear, 3}, {"IY", partISOYear, 2}, {"I", partISOYear, 1},
	{"CC", partCentury, 2}, {"Q", partQuarter, 1}, {"MM", partMonth, 2}, {"RM", partRomanMonth, 4},
	{"WW", partWeek, 2}, {"W", partWeekOfMonth, 1}, {"DDD", partDayOfYear, 3}, {"DD", partDay, 2}, {"D", partWeekday, 1},
	{"TZH", partOffsetHour, 2}, {"TZM", partOffsetMinute, 2}, {"TZ", partZone, 2}, {"OF", partOffset, 2},
	{"J", partJulian, 1}, {"FX", partExact, 0},
}

// The words of the fields that are not numbers. Their names are English, as in the locale C.
var (
	monthWords = strings.Fields("January February March April May June July August September October November December")
	dayWords   = strings.Fields("Sunday Monday Tuesday Wednesday Thursday Friday Saturday")
	romanWords = strings.Fields("I II III IV V VI VII VIII IX X XI XII")
	pairWords  = map[part][2][]string{
		partMeridiem: {{"AM", "PM"}, {"A.M.", "P.M."}},
		partEra:      {{"AD", "BC"}, {"A.D.", "B.C."}},
	}
)

// words returns what a field chooses from, or nil if it is not a word.
func (p *piece) words() []string {
	switch p.part {
	case partMonthName:
		return monthWords
	case partDayName:
		return dayWords
	case partRomanMonth:
		return romanWords
	case partMeridiem, partEra:
		return pairWords[p.part][len(p.name)/4]
	}
	return nil
}

// NewPattern splits a template into fields and text. Every template is valid.
func NewPattern(template string) (pattern Pattern) {
	character := func(quoted bool) {
		_, size := utf8.DecodeRuneInString(template)
		pattern, template = append(pattern, piece{text: template[:size], quoted: quoted}), template[size:]
	}
	take := func(words ...string) string {
		i := slices.IndexFunc(words, func(word string) bool { return strings.HasPrefix(template, word) })
		if i < 0 {
			return ""
		}
		template = template[len(words[i]):]
		return words[i]
	}
	for template != "" {
		var p piece
		prefix := strings.ToUpper(take("FM", "fm", "TM", "tm"))
		for i := 0; i < len(patternFields) && p.text == ""; i++ {
			p.field = patternFields[i]
			p.text = take(p.name, strings.ToLower(p.name))
		}
		switch {
		case p.text != "":
			p.compact = prefix == "FM" || prefix == "TM" && (p.part == partMonthName || p.part == partDayName)
			if p.ordinal = take("TH", "th"); p.ordinal == "" {
				take("SP") // PostgreSQL accepts it, and spells nothing
			}
			pattern = append(pattern, p)
		case take(`"`) != "":
			for template != "" && take(`"`) == "" {
				if len(template) > 1 {
					take(`\`)
				}
				character(true)
			}
		case template != "":
			if strings.HasPrefix(template, `\"`) {
				take(`\`)
			}
			character(false)
		}
	}
	return pattern
}
