package export

import (
	"bufio"
	"cmp"
	"crypto/rand"
	"io"
	"os"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/millrace-db/millrace/internal/sqlerr"
)

const fileBuffer = 256 << 10

// WriteFile makes a file in dir of what fill writes, compressed as "gzip" or "zstd" or else plain. The file takes
// its name, and the place and permissions of an older one, only once it is whole and synced.
func WriteFile(dir *os.Root, name, compression string, fill func(io.Writer) error) error {
	mode := os.FileMode(0o666)
	old, err := dir.Lstat(name)
	replaces := err == nil
	if replaces {
		if mode = old.Mode(); !mode.IsRegular() {
			return sqlerr.New(sqlerr.WrongObjectType, "%q is not a regular file", name).
				WithHint("Name a file, or use COPY TO STDOUT for a pipe or a device.")
		}
	}
	// The dot keeps the draft from those who load the folder meanwhile.
	draft := ".millrace-" + rand.Text()
	file, err := dir.OpenFile(draft, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	defer func() { // both fail, harmlessly, after a success
		_ = file.Close()
		_ = dir.Remove(draft)
	}()
	if replaces { // the umask may have taken some away
		_ = file.Chmod(mode) // which a file system without permissions refuses
	}
	if err := compressed(file, compression, fill); err != nil {
		return err
	}
	if err := cmp.Or(file.Sync(), file.Close()); err != nil {
		return err
	}
	if err := dir.Rename(draft, name); err != nil {
		return err
	}
	folder, err := dir.Open(".")
	if err != nil {
		return err
	}
	return cmp.Or(folder.Sync(), folder.Close())
}

func compressed(w io.Writer, compression string, fill func(io.Writer) error) (err error) {
	var packer io.WriteCloser
	switch compression {
	case "gzip":
		packer = gzip.NewWriter(w)
	case "zstd":
		if packer, err = zstd.NewWriter(w); err != nil {
			return err
		}
	default:
		return buffered(w, fill)
	}
	return cmp.Or(buffered(packer, fill), packer.Close())
}

func buffered(w io.Writer, fill func(io.Writer) error) error {
	buffer := bufio.NewWriterSize(w, fileBuffer)
	if err := fill(buffer); err != nil {
		return err
	}
	return buffer.Flush()
}
