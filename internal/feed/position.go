package feed

import (
	"cmp"
	"encoding/base64"
	"encoding/binary"
	"hash/crc32"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/sqlerr"
)

// The format is described in docs/formats/feed.md.
const positionVersion = 1

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// A Mark names one event of a shard. The zero Mark lies before all events.
type Mark struct {
	Sequence uint64 // of the commit
	Left     uint64 // how many events of that commit follow
	Time     int64  // tells it from an event with the same numbers in a copy of the database that went another way
}

// compare orders marks as their events lie.
func (m Mark) compare(other Mark) int {
	return cmp.Or(cmp.Compare(m.Sequence, other.Sequence), cmp.Compare(other.Left, m.Left))
}

// A position is the last event that a reader has had from each shard. Since it moves only with events, that of a
// reader who has had them all stays good however long the table is quiet.
type position struct {
	feed  catalog.TableID // a new one each time that the feed is made
	marks []Mark
}

// appendText appends p in characters that need no escaping in a URL, a header or JSON.
func (p position) appendText(dst []byte) []byte {
	start := len(dst)
	dst = binary.AppendUvarint(append(dst, positionVersion), uint64(p.feed))
	for _, m := range p.marks {
		dst = binary.AppendUvarint(binary.AppendUvarint(binary.AppendUvarint(dst, m.Sequence), m.Left), uint64(m.Time))
	}
	dst = binary.LittleEndian.AppendUint32(dst, crc32.Checksum(dst[start:], castagnoli))
	end := len(dst)
	dst = base64.RawURLEncoding.AppendEncode(dst, dst[start:end])
	return append(dst[:start], dst[end:]...)
}

func parsePosition(text string) (position, error) {
	raw, err := base64.RawURLEncoding.Strict().DecodeString(text)
	end := len(raw) - crc32.Size
	if err != nil || end < 1 || binary.LittleEndian.Uint32(raw[end:]) != crc32.Checksum(raw[:end], castagnoli) {
		return position{}, errDamaged
	}
	if raw[0] != positionVersion {
		return position{}, sqlerr.New(sqlerr.InvalidParameterValue,
			"the position has format version %d, and this build reads %d", raw[0], positionVersion).WithHint(startAgain)
	}
	var numbers []uint64
	for rest := raw[1:end]; len(rest) > 0; {
		x, size := binary.Uvarint(rest)
		if size <= 0 {
			return position{}, errDamaged
		}
		numbers, rest = append(numbers, x), rest[size:]
	}
	if len(numbers)%3 != 1 {
		return position{}, errDamaged
	}
	p := position{feed: catalog.TableID(numbers[0])}
	for n := numbers[1:]; len(n) > 0; n = n[3:] {
		p.marks = append(p.marks, Mark{n[0], n[1], int64(n[2])})
	}
	return p, nil
}

const startAgain = "Take a new position with from=now, read the table, and follow from that position."

var (
	errDamaged = sqlerr.New(sqlerr.InvalidParameterValue, "the position is damaged, or is not a position").
			WithHint("Give earliest, now, or a position exactly as the feed sent it.")
	errFuture = sqlerr.New(sqlerr.SnapshotTooOld, "the position lies in the future of this database").
			WithDetail("It comes from another database, or this one was restored from an earlier copy.").WithHint(startAgain)
	errDiverged = sqlerr.New(sqlerr.SnapshotTooOld, "the position names an event that this feed never had").
			WithDetail("It comes from another database, or this one was restored from an earlier copy.").WithHint(startAgain)
	errExpired = sqlerr.New(sqlerr.SnapshotTooOld, "the position is too old: changes that followed it have expired").
			WithDetail("The table option changes says how long they are kept.").WithHint(startAgain)
	errOtherFeed = sqlerr.New(sqlerr.SnapshotTooOld, "the position belongs to a feed that has been dropped, or to another table").
			WithHint(startAgain)
)
