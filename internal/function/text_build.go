package function

import (
	"crypto/md5" //nolint:gosec // SQL's md5 function
	"encoding/hex"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/millrace-db/millrace/internal/vector"
)

func init() {
	texts.register("||", "Joins two texts.", example{"'mill' || 'race'", "millrace"}, takes(text, text).prepares(text, expanding(appendAll)))
	texts.registerTemplate("||", "Joins text and a value of another type, on either side.", example{"'No. ' || 7", "No. 7"},
		template{"text || any → text", joinWithText})
	texts.register("lower", "Changes letters to lower case.", example{"lower('ÉTÉ')", "été"}, takes(text).prepares(text, building(lowerCase.appendRow)))
	texts.register("upper", "Changes letters to upper case.", example{"upper('été')", "ÉTÉ"}, takes(text).prepares(text, building(upperCase.appendRow)))
	texts.register("replace", "Replaces each occurrence of the second text with the third.", example{"replace('a-b-c', '-', '+')", "a+b+c"},
		takes(text, text, text).prepares(text, expanding(appendReplaced)))
	texts.register("repeat", "Repeats text n times.", example{"repeat('ab', 3)", "ababab"}, takes(text, int4).prepares(text, expanding(appendRepeated)))
	texts.register("lpad", "Fills text on the left to a length, with spaces or other text, or cuts it to that length.",
		example{"lpad('7', 3, '0')", "007"}, pads(true))
	texts.register("rpad", "`lpad`, filling on the right.", example{"rpad('a', 4, 'xy')", "axyx"}, pads(false))
	texts.register("md5", "The MD5 hash in hexadecimal.", example{"md5('abc')", "900150983cd24fb0d6963f7d28e17f72"},
		takes(text).prepares(text, building(appendMD5)))
}

// An appender appends the result for one row.
type appender func(dst []byte, args []*vector.Vector, row int) ([]byte, error)

// building makes text without an allocation per row.
func building(appendRow appender) func(Site) Kernel {
	return func(site Site) Kernel { return newPacer(site).building(appendRow) }
}

// An expander is an appender whose result can be many times the size of an argument. It says what to expect.
type expander func(p *pacer, dst []byte, args []*vector.Vector, row int) ([]byte, error)

// expanding is building for an expander.
func expanding(appendRow expander) func(Site) Kernel {
	return func(site Site) Kernel {
		p := newPacer(site)
		return p.building(func(dst []byte, args []*vector.Vector, row int) ([]byte, error) { return appendRow(p, dst, args, row) })
	}
}

func (p *pacer) building(appendRow appender) Kernel {
	var buffer []byte
	return func(dst *vector.Vector, args []*vector.Vector) (err error) {
		isLong := stringBytes(args, 0, dst.Len) > longBatch
		p.beginBatch()
		for row := range dst.Len {
			if buffer, err = appendRow(buffer[:0], args, row); err != nil {
				return err
			}
			if err = p.keep(len(buffer)); err != nil {
				return err
			}
			dst.Strings[row] = dst.CopyBytes(buffer)
			work := len(buffer)
			if isLong {
				work += stringBytes(args, row, row+1)
			}
			if err = p.spend(work); err != nil {
				return err
			}
		}
		return nil
	}
}

func appendAll(p *pacer, dst []byte, args []*vector.Vector, row int) (_ []byte, err error) {
	for _, arg := range args {
		if arg.IsNull(row) {
			continue
		}
		if more := len(arg.Strings[row]); len(dst)+more > cap(dst) {
			if dst, err = p.reserve(dst, more); err != nil {
				return nil, err
			}
		}
		dst = append(dst, arg.Strings[row]...)
	}
	return dst, nil
}

// A letterCase maps each character by itself, by Unicode's simple rules.
type letterCase struct {
	ascii [utf8.RuneSelf]byte
	other func(rune) rune
}

var lowerCase, upperCase = newLetterCase(unicode.ToLower), newLetterCase(unicode.ToUpper)

func newLetterCase(change func(rune) rune) *letterCase {
	c := &letterCase{other: change}
	for i := range c.ascii {
		c.ascii[i] = byte(change(rune(i)))
	}
	return c
}

func (c *letterCase) append(dst []byte, s string) []byte {
	for _, r := range s {
		if r < utf8.RuneSelf {
			dst = append(dst, c.ascii[r])
		} else {
			dst = utf8.AppendRune(dst, c.other(r))
		}
	}
	return dst
}

func (c *letterCase) appendRow(dst []byte, args []*vector.Vector, row int) ([]byte, error) {
	return c.append(dst, args[0].Strings[row]), nil
}

func appendReplaced(p *pacer, dst []byte, args []*vector.Vector, row int) ([]byte, error) {
	s, old, replacement := args[0].Strings[row], args[1].Strings[row], args[2].Strings[row]
	if old == "" {
		return append(dst, s...), nil
	}
	if len(s)*len(replacement) > paceBytes {
		if err := p.expect(len(s) + strings.Count(s, old)*(len(replacement)-len(old))); err != nil {
			return nil, err
		}
	}
	for {
		before, after, found := strings.Cut(s, old)
		if dst = append(dst, before...); !found {
			return dst, nil
		}
		dst, s = append(dst, replacement...), after
		if err := p.spend(len(before) + len(old) + len(replacement)); err != nil {
			return nil, err
		}
	}
}

func appendRepeated(p *pacer, dst []byte, args []*vector.Vector, row int) ([]byte, error) {
	return p.appendCopies(dst, args[0].Strings[row], args[1].Ints[row])
}

func (m *meter) appendCopies(dst []byte, s string, n int64) ([]byte, error) {
	size := len(s) * int(max(n, 0))
	if err := m.expect(len(dst) + size); err != nil {
		return nil, err
	}
	dst = slices.Grow(dst, size)
	copies := dst[len(dst) : len(dst)+size]
	for done := copy(copies, s); done < size; {
		done += copy(copies[done:], copies[:done])
	}
	return dst[:len(dst)+size], nil
}

func pads(onLeft bool) []*Func {
	pad := expanding(func(p *pacer, dst []byte, args []*vector.Vector, row int) ([]byte, error) {
		length, fill := args[1].Ints[row], " "
		if len(args) > 2 {
			fill = args[2].Strings[row]
		}
		if length*utf8.UTFMax > maxTextBytes && fill != "" {
			return nil, errTextTooLong
		}
		s, _ := cutChars(args[0].Strings[row], length)
		missing, fillChars := max(length-countChars(s), 0), max(countChars(fill), 1)
		if !onLeft {
			dst, s = append(dst, s...), ""
		}
		dst, err := p.appendCopies(dst, fill, missing/fillChars)
		return append(append(dst, left(fill, missing%fillChars)...), s...), err
	})
	return append(takes(text, int4).prepares(text, pad), takes(text, int4, text).prepares(text, pad)...)
}

func appendMD5(dst []byte, args []*vector.Vector, row int) ([]byte, error) {
	dst = append(dst, args[0].Strings[row]...)
	sum := md5.Sum(dst) //nolint:gosec // SQL's md5 function
	return hex.AppendEncode(dst[:0], sum[:]), nil
}
