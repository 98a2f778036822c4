package cache

import (
	"bufio"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/millrace-db/millrace/internal/store"
)

// An object lies in STORE/NAME~SIZE~CHECKSUM, and is STORE/~draft-RANDOM until it is whole.
const (
	draftPrefix = "~draft-"
	draftBuffer = 256 << 10
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func (e *entry) fileName() string { return fmt.Sprintf("%s~%d~%08x", e.name, e.size, e.checksum) }

func (c *Cache) path(e *entry) string { return filepath.Join(c.dir, e.store, e.fileName()) }

// parseFileName returns nil for a file that is not the cache's.
func parseFileName(storeName, file string) *entry {
	name, rest, _ := strings.Cut(file, "~")
	e := &entry{key: key{storeName, name}}
	if _, err := fmt.Sscanf(rest, "%d~%x", &e.size, &e.checksum); err != nil || store.CheckName(name) != nil || e.fileName() != file {
		return nil
	}
	return e
}

// takeStock enters the files of an earlier process, as used in the order of their writing, and removes those that it
// left unfinished. It leaves alone whatever else is there.
func (c *Cache) takeStock() error {
	stores, err := os.ReadDir(c.dir)
	if err != nil {
		return err
	}
	var found []candidate
	for _, s := range slices.DeleteFunc(stores, func(s fs.DirEntry) bool { return !s.IsDir() || store.CheckName(s.Name()) != nil }) {
		files, err := os.ReadDir(filepath.Join(c.dir, s.Name()))
		if err != nil {
			return err
		}
		for _, file := range files {
			e := parseFileName(s.Name(), file.Name())
			if e == nil && !strings.HasPrefix(file.Name(), draftPrefix) {
				continue
			}
			if info, err := file.Info(); e != nil && err == nil && info.Size() == e.size {
				found = append(found, candidate{e, info.ModTime().UnixNano()})
			} else if err := os.Remove(filepath.Join(c.dir, s.Name(), file.Name())); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return err
			}
		}
	}
	for _, e := range oldestFirst(found) {
		c.forget(e.entry.key)
		c.add(e.entry)
	}
	return nil
}

// A draft is a file on its way into the cache, which counts towards the limit as it grows.
type draft struct {
	cache *Cache
	entry *entry
	file  *os.File // nil once it is installed or discarded
	*bufio.Writer
}

func (c *Cache) newDraft(k key) (*draft, error) {
	if c.open.Err() != nil {
		return nil, errClosed
	}
	dir := filepath.Join(c.dir, k.store)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	file, err := os.CreateTemp(dir, draftPrefix)
	if err != nil {
		return nil, err
	}
	d := &draft{cache: c, entry: &entry{key: k}, file: file}
	d.Writer = bufio.NewWriterSize(writerFunc(d.store), draftBuffer)
	return d, nil
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

func (d *draft) store(p []byte) (int, error) {
	if d.file == nil {
		return 0, fs.ErrClosed
	}
	d.entry.checksum = crc32.Update(d.entry.checksum, castagnoli, p)
	d.entry.size += int64(len(p))
	d.cache.grow(int64(len(p)))
	return d.file.Write(p)
}

// finish comes between the last Write and install.
func (d *draft) finish() error { return errors.Join(d.Flush(), d.file.Close()) }

// install gives a finished draft its place, in that of any other file of the object. The caller holds mu.
func (d *draft) install() error {
	c := d.cache
	if c.open.Err() != nil {
		return errClosed
	}
	c.forget(d.entry.key)
	if err := os.Rename(d.file.Name(), c.path(d.entry)); err != nil {
		return err
	}
	c.usage.Bytes -= d.entry.size
	c.add(d.entry)
	d.file = nil
	return nil
}

// discard does nothing after install, so it can be deferred.
func (d *draft) discard() {
	if d.file != nil {
		_ = d.file.Close()
		_ = os.Remove(d.file.Name()) // or the next Open does
		d.cache.grow(-d.entry.size)
		d.file = nil
	}
}
