package file

import (
	"errors"
	"testing"

	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/vfs/faultfs"
)

// Whatever is written over the newest file or behind it, the log has its first records unchanged or says that it is damaged.
func FuzzRecovery(f *testing.F) {
	f.Add(uint16(70), []byte{1})
	f.Add(uint16(300), make([]byte, 40))
	f.Fuzz(func(t *testing.T, at uint16, patch []byte) {
		disk := faultfs.New(1)
		l := mustOpen(t, disk)
		appendThrough(t, l, 4)
		must(t, l.Close())
		file, err := disk.Reopen(l.path(l.files.active()))
		must(t, err)
		_, err = file.WriteAt(patch, int64(at%512))
		must(t, errors.Join(err, file.Close()))
		if l, err = open(disk, dir, tiny); err == nil {
			err = errors.Join(verify(t, l), l.Close())
		}
		if err != nil && !sqlerr.Is(err, sqlerr.DataCorrupted) {
			t.Fatal(err)
		}
	})
}
