package function

import (
	"strings"
	"unicode/utf8"
)

// A finder looks for a segment of a LIKE pattern in one pass, however often the text nearly matches.
//
// Bit j of its state says that the first j+1 units of the segment end at the current byte. A unit is a plain
// byte, or an underscore: that takes the first byte of a character, and then stays set over the others.
type finder struct {
	prefix      string // plain text that a match starts with
	plain       bool   // and that is all
	maskOf      [256]uint8
	masks       []uint64 // the units that a byte matches
	underscores uint64
	last        uint64
	tail        segment // what did not fit in the state, and is compared at each candidate
	tailBytes   int
}

func newFinder(g segment) *finder {
	f := &finder{prefix: g[0].text, plain: g[0].skip == 0}
	const sharedMasks = 2 // of the bytes that the segment lacks: those that start a character, and the others
	f.masks = make([]uint64, sharedMasks)
	for c := range f.maskOf {
		f.maskOf[c] = uint8(bit(!utf8.RuneStart(byte(c))))
	}
	units := 0
	for i, p := range g {
		n := min(len(p.text), 64-units)
		for n > 0 && n < len(p.text) && !utf8.RuneStart(p.text[n]) {
			n--
		}
		for _, c := range []byte(p.text[:n]) {
			if f.maskOf[c] < sharedMasks {
				f.maskOf[c], f.masks = uint8(len(f.masks)), append(f.masks, 0)
			}
			f.masks[f.maskOf[c]] |= 1 << units
			units++
		}
		for p.text = p.text[n:]; p.text == "" && p.skip > 0 && units < 64; p.skip-- {
			f.underscores |= 1 << units
			units++
		}
		if p != (piece{}) {
			f.tail = append(segment{p}, g[i+1:]...)
			break
		}
	}
	for c, index := range f.maskOf {
		if utf8.RuneStart(byte(c)) {
			f.masks[index] |= f.underscores
		}
	}
	for _, p := range f.tail {
		f.tailBytes += len(p.text) + p.skip
	}
	f.last = 1 << max(units-1, 0)
	return f
}

// cutFirst returns what follows the earliest match.
func (f *finder) cutFirst(s string, pace *pacer) (rest string, ok bool, err error) {
	start := strings.Index(s, f.prefix)
	if start < 0 {
		return "", false, nil
	}
	if f.plain {
		return s[start+len(f.prefix):], true, nil
	}
	var state uint64
	masks, last := f.masks, f.last
	for i := start; i < len(s); i++ {
		c, before := s[i], state
		if state = (state<<1 | 1) & masks[f.maskOf[c]]; !utf8.RuneStart(c) {
			state |= before & f.underscores
		}
		if state&last == 0 || i+1 < len(s) && !utf8.RuneStart(s[i+1]) {
			continue
		}
		if rest, ok = f.tail.cutPrefix(s[i+1:]); ok {
			return rest, true, nil
		}
		if err = pace.spend(f.tailBytes); err != nil {
			break
		}
	}
	return "", false, err
}
