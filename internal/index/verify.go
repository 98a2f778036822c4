package index

import "encoding/binary"

// Verify checks every byte of an index file against its checksum. If rows is not 0, the file must belong to a segment
// of so many.
func Verify(name string, rows int, data []byte) error {
	if rows == 0 {
		var h header
		_, _ = binary.Decode(data, binary.LittleEndian, &h) // Open says what is wrong
		rows = int(h.Rows)
	}
	x, err := Open(name, rows, data)
	if err != nil {
		return err
	}
	for page := range x.pages() {
		x.verifyPage(page)
	}
	return x.Damage()
}
