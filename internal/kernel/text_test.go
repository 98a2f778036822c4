//go:build unix

package kernel

import (
	"testing"
	"unsafe"
)

func TestProbeFindsTheFirstPlace(t *testing.T) {
	eachLength(t, func(t *trial) {
		const alphabet = "abcAB\x00\xe1"
		pick := func(int) byte { return alphabet[t.IntN(len(alphabet))] }
		text := guarded(t, t.n, pick)
		p := Probe{Third: t.IntN(70), Bytes: [3]byte{pick(0), pick(0), pick(0)}, Mask: []byte{0xFF, 0xDF, 0x80}[t.IntN(3)]}
		p.Second = t.IntN(p.Third + 1)
		want := -1
		for at := t.n - p.Third - 1; at >= 0; at-- {
			if text[at]&p.Mask == p.Bytes[0]&p.Mask && text[at+p.Second]&p.Mask == p.Bytes[1]&p.Mask && text[at+p.Third]&p.Mask == p.Bytes[2]&p.Mask {
				want = at
			}
		}
		wantValue(t, p.Find(unsafe.String(unsafe.SliceData(text), t.n)), want)
	})
}

func BenchmarkProbe(b *testing.B) {
	text, p := string(randomCodes[uint8](64)), Probe{Second: 3, Third: 7, Bytes: [3]byte{'0', '1', 'z'}, Mask: 0xFF}
	twins(b, "Find", func() { p.Find(text) })
}
