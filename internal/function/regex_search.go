package function

import (
	"cmp"
	"strings"

	"github.com/millrace-db/millrace/internal/regex"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/vector"
)

// A search is the work of a regexp function on one row after another.
type search struct {
	name       string
	parameters []regexParameter
	cache      regexCache

	re                     *regex.Regexp
	text, replacement      string
	start, nth, end, group int64
	global                 bool

	done                  bool // there are no more pieces, or wanted matches
	pieceStart, lastEnded int

	elements vector.Vector
	rows     []uint32
	buffer   []byte
}

func newSearch(site Site, name string, parameters []regexParameter) *search {
	return &search{name: name, parameters: parameters[:len(site.Args)-2], cache: regexCache{pace: newPacer(site)}}
}

// read takes the arguments of a row.
func (s *search) read(args []*vector.Vector, row int) (err error) {
	s.text, s.start, s.nth, s.end, s.group = args[0].Strings[row], 1, -1, 0, 0
	replaces, flags := s.name == "regexp_replace", ""
	for i, p := range s.parameters {
		var n *int64
		least := int64(0)
		switch arg := args[i+2]; p {
		case replacementParameter:
			s.replacement = arg.Strings[row]
			continue
		case flagsParameter:
			flags = arg.Strings[row]
			continue
		case startParameter:
			n, least = &s.start, 1
		case nthParameter:
			n, least = &s.nth, bit(!replaces)
		case endParameter:
			n = &s.end
		default:
			n = &s.group
		}
		if *n = args[i+2].Ints[row]; *n < least || s.end > 1 {
			return sqlerr.New(sqlerr.InvalidParameterValue, `invalid value for parameter "%s": %d`, p, *n)
		}
	}
	if s.global = strings.Contains(flags, "g"); s.global && !replaces && s.name != "regexp_matches" {
		return sqlerr.New(sqlerr.InvalidParameterValue, `%s() does not support the "global" option`, s.name)
	}
	if s.nth < 0 {
		s.nth = bit(!s.global)
	}
	s.re, err = s.cache.get(args[1].Strings[row], flags)
	return err
}

// begin starts the search, and reports whether its start is within the text.
func (s *search) begin() bool {
	skipped, _ := cutChars(s.text, s.start-1)
	s.re.Search(s.text, len(skipped))
	s.done, s.pieceStart, s.lastEnded = false, 0, 0
	return countChars(skipped) == s.start-1
}

// find returns the wanted group of the wanted match. Its Start is negative if there is none.
func (s *search) find() (regex.Span, error) {
	span, found := regex.Span{}, s.begin()
	for n := s.nth; n > 0 && found; n-- {
		span, found = s.re.Next()
	}
	switch {
	case !found || s.group > int64(max(s.re.Groups(), 1)):
		return regex.Span{Start: -1}, s.re.Err()
	case s.group == 0 || s.re.Groups() == 0:
		return span, nil
	}
	groups, err := s.re.Submatches()
	return groups[s.group], err
}

func (s *search) like(dst *vector.Vector, row int) error {
	found, err := s.re.Matches(s.text)
	dst.Ints[row] = bit(found)
	return err
}

func (s *search) count(dst *vector.Vector, row int) error {
	dst.Ints[row] = 0
	for found := s.begin(); found; dst.Ints[row] += bit(found) {
		_, found = s.re.Next()
	}
	return s.re.Err()
}

func (s *search) position(dst *vector.Vector, row int) error {
	span, err := s.find()
	if dst.Ints[row] = 0; span.Start >= 0 && err == nil {
		dst.Ints[row] = countChars(s.text[:[...]int{span.Start, span.End}[s.end]]) + 1
	}
	return err
}

func (s *search) part(dst *vector.Vector, row int) error {
	span, err := s.find()
	if span.Start < 0 || err != nil {
		dst.SetNull(row)
	} else {
		dst.Strings[row] = s.text[span.Start:span.End]
	}
	return err
}

func (s *search) firstGroup(dst *vector.Vector, row int) error {
	s.group = 1
	return s.part(dst, row)
}

func (s *search) match(dst *vector.Vector, row int) error {
	s.begin()
	array, found, err := s.nextGroups()
	if dst.Strings[row] = dst.CopyString(array); !found {
		dst.SetNull(row)
	}
	return err
}

// nextGroups returns the array of the groups of the next match.
func (s *search) nextGroups() (array string, found bool, _ error) {
	if s.done {
		return "", false, nil
	}
	if _, found = s.re.Next(); !found {
		return "", false, s.re.Err()
	}
	groups, err := s.re.Submatches()
	size := 0 // groups within each other repeat the text
	for _, span := range groups[1:] {
		size += span.End - span.Start
	}
	if err := cmp.Or(err, s.cache.pace.expect(size)); err != nil {
		return "", false, err
	}
	s.done = !s.global
	s.elements.Reset(text.Type(), 0)
	for _, span := range groups[min(s.re.Groups(), 1):] {
		if span.Start < 0 {
			s.elements.PushNull()
		} else {
			vector.Push(&s.elements, s.text[span.Start:span.End])
		}
	}
	return s.array(), true, nil
}

// array returns the array of s.elements, which is valid until the next call.
func (s *search) array() string {
	for len(s.rows) < s.elements.Len {
		s.rows = append(s.rows, uint32(len(s.rows)))
	}
	s.buffer = vector.AppendArray(s.buffer[:0], &s.elements, s.rows[:s.elements.Len])
	return vector.AsString(s.buffer)
}

func (s *search) split(dst *vector.Vector, row int) error {
	s.begin()
	s.elements.Reset(text.Type(), 0)
	for {
		piece, found, err := s.nextPiece()
		if err := cmp.Or(err, s.cache.pace.expectElements(s.elements.Len)); err != nil {
			return err
		}
		if !found {
			dst.Strings[row] = dst.CopyString(s.array())
			return nil
		}
		vector.Push(&s.elements, piece)
	}
}

// nextPiece passes over empty matches at the ends of the text and right after another match.
func (s *search) nextPiece() (piece string, found bool, _ error) {
	for !s.done {
		span, found := s.re.Next()
		if s.done = !found; s.done {
			return s.text[s.pieceStart:], true, s.re.Err()
		}
		separates := span.Start < len(s.text) && span.End > s.lastEnded
		if s.lastEnded = span.End; separates {
			piece, s.pieceStart = s.text[s.pieceStart:span.Start], span.End
			return piece, true, nil
		}
	}
	return "", false, nil
}

func (s *search) replace(dst *vector.Vector, row int) error {
	s.buffer = s.buffer[:0]
	copied, within := 0, s.begin()
	for n := int64(1); within && (s.nth == 0 || n <= s.nth); n++ {
		span, found := s.re.Next()
		if !found {
			break
		}
		if n >= s.nth {
			s.buffer, copied = append(s.buffer, s.text[copied:span.Start]...), span.End
			if err := s.appendReplacement(span); err != nil {
				return err
			}
		}
	}
	s.buffer = append(s.buffer, s.text[copied:]...)
	dst.Strings[row] = dst.CopyBytes(s.buffer)
	return s.re.Err()
}

func (s *search) appendReplacement(match regex.Span) (err error) {
	var groups []regex.Span
	for rest := s.replacement; rest != "" && err == nil; {
		piece, size := rest, len(rest)
		switch at := strings.IndexByte(rest, '\\'); {
		case at > 0:
			piece, size = rest[:at], at
		case at < 0 || len(rest) == 1:
		case rest[1] == '\\':
			piece, size = `\`, 2
		case rest[1] == '&':
			piece, size = s.text[match.Start:match.End], 2
		case '1' <= rest[1] && rest[1] <= '9':
			if piece, size = "", 2; groups == nil {
				groups, err = s.re.Submatches()
			}
			if n := int(rest[1] - '0'); err == nil && n < len(groups) && groups[n].Start >= 0 {
				piece = s.text[groups[n].Start:groups[n].End]
			}
		default:
			piece, size = `\`, 1
		}
		if err = cmp.Or(err, s.cache.pace.expect(len(s.buffer)+len(piece)), s.cache.pace.spend(size+len(piece))); err == nil {
			s.buffer, rest = append(s.buffer, piece...), rest[size:]
		}
	}
	return err
}
