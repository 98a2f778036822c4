package datetime

import (
	"errors"
	"math"
	"slices"
	"strings"

	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/types"
)

const maxIntervalTokens = 25

// ParseInterval reads an interval in PostgreSQL's own style (1 day 02:00), SQL's (1-2) or ISO 8601's (P1DT2H).
// A final number without a unit counts in bare, which is Second unless the type says otherwise: '3' DAY.
func ParseInterval(s string, bare Unit) (types.Span, error) {
	var d spanDecoder
	var err error
	if strings.HasPrefix(s, "P") {
		err = d.iso(s[1:])
	} else {
		err = d.words(s, bare)
	}
	switch {
	case errors.Is(err, errField), err == nil && (d.overflow || d.days != int64(int32(d.days))):
		return types.Span{}, sqlerr.New(sqlerr.IntervalFieldOverflow, `interval field value out of range: "%s"`, s)
	case err != nil:
		return types.Span{}, explain(err, "interval", s)
	case d.infinite:
		return infiniteSpan(!d.ago), nil
	}
	span, err := d.span()
	if err == nil && d.ago {
		return NegateSpan(span)
	}
	return span, err
}

type spanDecoder struct {
	spanSum
	seen          uint16 // a bit for each Unit
	ago, infinite bool
}

func (d *spanDecoder) claim(from, to Unit) error {
	mask := uint16(2<<to - 1<<from)
	if d.seen&mask != 0 {
		return errSyntax
	}
	d.seen |= mask
	return nil
}

// words reads from the right, so that each number meets its unit first.
func (d *spanDecoder) words(s string, unit Unit) error {
	tokens := make([]token, 0, maxIntervalTokens)
	l := lexer{text: s}
	for t := l.next(); t.kind != endToken; t = l.next() {
		if t.kind == badToken || len(tokens) == cap(tokens) {
			return errSyntax
		}
		tokens = append(tokens, t)
	}
	if len(tokens) == 1 && strings.EqualFold(tokens[0].text, "infinity") {
		d.infinite, d.ago = true, tokens[0].negative
		return nil
	}
	if last := len(tokens) - 1; last > 0 && strings.EqualFold(tokens[last].text, "ago") {
		d.ago, tokens, unit = true, tokens[:last], Quarter
	}
	needsNumber := len(tokens) == 0
	for _, t := range slices.Backward(tokens) {
		var err error
		switch {
		case t.kind == wordToken:
			var known bool
			if unit, known = ParseUnit(t.text); !known || needsNumber {
				err = errSyntax
			}
		case isLetter(t.text[0]):
			err = errSyntax
		case strings.Contains(t.text, ":"):
			unit, err = Day, d.clock(t)
		default:
			if err = d.quantity(t, unit); unit == Hour {
				unit = Day
			}
		}
		if err != nil {
			return err
		}
		needsNumber = t.kind == wordToken
	}
	if needsNumber {
		return errSyntax
	}
	return nil
}

func (t token) sign() int64 {
	if t.negative {
		return -1
	}
	return 1
}

func (d *spanDecoder) clock(t token) error {
	c, err := parseClock(t.text)
	if err != nil {
		return err
	}
	d.add(&d.micros, c.hour, t.sign()*MicrosPerHour)
	d.add(&d.micros, c.withinHour(), t.sign())
	return d.claim(Microsecond, Hour)
}

// quantity reads 3, 1.5, or the years and months 1-6. No number counts in quarters.
func (d *spanDecoder) quantity(t token, unit Unit) error {
	whole, rest := leadingNumber(t.text)
	if whole == math.MaxInt64 {
		return errField
	}
	if rest, ok := strings.CutPrefix(rest, "-"); ok {
		months, rest := leadingNumber(rest)
		if months > 11 {
			return errField
		}
		if rest != "" {
			return errSyntax
		}
		d.add(&d.months, whole, 12*t.sign())
		d.add(&d.months, months, t.sign())
		return d.claim(Month, Month)
	}
	fraction, ok := parseFraction(rest)
	if !ok || unit == Quarter {
		return errSyntax
	}
	d.addUnits(whole*t.sign(), fraction*float64(t.sign()), unit)
	if unit == Second && fraction != 0 {
		return d.claim(Microsecond, Second)
	}
	return d.claim(unit, unit)
}

// addUnits spills a fraction of a year into whole months, and of anything shorter into days and time.
func (d *spanDecoder) addUnits(whole int64, fraction float64, unit Unit) {
	length := units[unit]
	d.overflow = d.overflow || unit >= Day && whole != int64(int32(whole))
	d.add(&d.months, whole, length.months)
	d.add(&d.days, whole, length.days)
	d.add(&d.micros, whole, length.micros)
	if unit >= Year {
		d.addFloat(&d.months, math.RoundToEven(fraction*float64(length.months)))
		return
	}
	micros := fraction * float64(length.micros)
	if unit >= Day {
		days, rest := math.Modf(fraction * float64(length.days+length.months*daysPerMonth))
		d.addFloat(&d.days, days)
		micros = rest * MicrosPerDay
	}
	d.addFloat(&d.micros, math.Copysign(math.Ceil(math.Abs(micros)-0.5), micros)) // halves go towards zero
}

// iso reads what follows the P of P1Y2M3DT4H5M6S or P0001-02-03T04:05:06.
func (d *spanDecoder) iso(s string) error {
	if s == "" {
		return errSyntax
	}
	date, clock, _ := strings.Cut(s, "T")
	if err := d.isoHalf(date, "YMDW", []Unit{Year, Month, Day, Week}, '-'); err != nil {
		return err
	}
	return d.isoHalf(clock, "HMS", []Unit{Hour, Minute, Second}, ':')
}

// isoHalf reads numbers that either all have a letter, or are up to three with a separator between them.
func (d *spanDecoder) isoHalf(s, letters string, meanings []Unit, separator byte) error {
	lettered := s != "" && isLetter(s[len(s)-1])
	for l, position := (lexer{text: s}), 0; l.at < len(s); l.at, position = l.at+1, position+1 {
		t := token{negative: l.peek() == '-'}
		if t.negative {
			l.at++
		}
		start := l.at
		l.skip(isDigit, ".")
		t.text = s[start:l.at]
		if lettered {
			position = strings.IndexByte(letters, l.peek())
		} else if position > 2 || l.at < len(s) && l.peek() != separator {
			return errSyntax
		}
		if t.text == "" || position < 0 {
			return errSyntax
		}
		d.seen = 0 // a unit may come twice
		if err := d.quantity(t, meanings[position]); err != nil {
			return err
		}
	}
	return nil
}
