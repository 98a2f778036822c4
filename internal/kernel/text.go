package kernel

import (
	"strings"
	"unsafe"
)

// A Probe is three bytes that a text may hold at fixed distances from each other. Only the bits of Mask count.
type Probe struct {
	Second, Third int // how far these are from the first; 0 <= Second <= Third
	Bytes         [3]byte
	Mask          byte
}

// Find returns the first place at which text holds the probe, or -1.
func (p *Probe) Find(text string) int {
	places := max(len(text)-p.Third, 0)
	a, b, c := p.Bytes[0]&p.Mask, p.Bytes[1]&p.Mask, p.Bytes[2]&p.Mask
	first, second, third := text[:places], text[min(p.Second, len(text)):][:places], text[len(text)-places:]
	n := head(places)
	if n > 0 {
		if at := findProbeAVX2(unsafe.StringData(text), n, p.Second, p.Third, uint64(p.Mask), uint64(a), uint64(b), uint64(c)); at < n {
			return at
		}
	}
	for at := n; at < places; at++ {
		if p.Mask == 0xFF {
			skipped := strings.IndexByte(first[at:], a)
			if at += skipped; skipped < 0 {
				break
			}
		}
		if ((first[at]^a)|(second[at]^b)|(third[at]^c))&p.Mask == 0 {
			return at
		}
	}
	return -1
}
