package file

import (
	"encoding/binary"
	"hash/crc32"
)

const headerSize = 28

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// A frame is a record as stored. See docs/formats/log.md.
type frame struct {
	seq    uint64
	synced uint64 // the newest record that was durable when this one was written
	record []byte
	sum    uint32 // of record
}

// appendHeader seeds the checksum with the log's salt, so that a record's contents cannot pass for a header.
func (f frame) appendHeader(dst []byte, salt uint32) []byte {
	start := len(dst)
	dst = binary.LittleEndian.AppendUint64(dst, f.seq)
	dst = binary.LittleEndian.AppendUint64(dst, f.synced)
	dst = binary.LittleEndian.AppendUint32(dst, uint32(len(f.record)))
	dst = binary.LittleEndian.AppendUint32(dst, f.sum)
	return binary.LittleEndian.AppendUint32(dst, crc32.Update(salt, castagnoli, dst[start:]))
}

func startsWithHeader(data []byte, salt uint32) bool {
	const summed = headerSize - 4
	return len(data) >= headerSize &&
		crc32.Update(salt, castagnoli, data[:summed]) == binary.LittleEndian.Uint32(data[summed:])
}

func seqOf(header []byte) uint64    { return binary.LittleEndian.Uint64(header) }
func syncedOf(header []byte) uint64 { return binary.LittleEndian.Uint64(header[8:]) }

// parseFrame returns the frame at offset, if its header is sound and says seq, and its record is all there.
func parseFrame(data []byte, offset int, salt uint32, seq uint64) (frame, bool) {
	data = data[offset:]
	if !startsWithHeader(data, salt) || seqOf(data) != seq {
		return frame{}, false
	}
	length := int(binary.LittleEndian.Uint32(data[16:]))
	if length > len(data)-headerSize {
		return frame{}, false
	}
	return frame{seq, syncedOf(data), data[headerSize:][:length], binary.LittleEndian.Uint32(data[20:])}, true
}

func (f frame) size() int    { return headerSize + len(f.record) }
func (f frame) intact() bool { return crc32.Checksum(f.record, castagnoli) == f.sum }

// vouchedFor reports whether a header anywhere in tail was written after record seq was durable. If so, a bad
// frame for seq is damage. If not, it belongs to the last write, whose parts may have landed in any order.
func vouchedFor(tail []byte, salt uint32, seq uint64) bool {
	for rest := tail; len(rest) >= headerSize; rest = rest[1:] {
		// A file holds far fewer than 2^32 records, which rules out most places without a checksum.
		if synced := syncedOf(rest); synced >= seq && synced-seq < 1<<32 && startsWithHeader(rest, salt) {
			return true
		}
	}
	return false
}
