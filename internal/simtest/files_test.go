package simtest

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"

	"github.com/millrace-db/millrace/internal/log/file"
	"github.com/millrace-db/millrace/internal/shard"
	"github.com/millrace-db/millrace/internal/store/dir"
	"github.com/millrace-db/millrace/internal/vfs/faultfs"
)

const dataDir = "/db"

// listFiles returns the paths of all files under a directory.
func (s *simulation) listFiles(disk *faultfs.FS, dir string) (files []string) {
	names, err := disk.List(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return []string{dir}
	}
	s.check(err)
	for _, name := range names {
		files = append(files, s.listFiles(disk, path.Join(dir, name))...)
	}
	return files
}

func (s *simulation) check(err error) {
	s.t.Helper()
	if err != nil {
		s.fail("%v", err)
	}
}

// verifyFiles checks that a database which has stopped has each file that it needs, and no other. One that has crashed may
// also have those that are new since it was opened.
func (s *simulation) verifyFiles(disk *faultfs.FS, isNew func(path string) bool) {
	s.t.Helper()
	if open := disk.Handles(); open > 0 {
		s.fail("%d files are still open or mapped", open)
	}
	needed := map[string]bool{dataDir + "/FORMAT": true, dataDir + "/LOCK": true}
	for i := range s.opts.Shards {
		s.noteNeeded(disk, fmt.Sprintf("%s/shard-%04d", dataDir, i), needed)
	}
	for _, path := range s.listFiles(disk, dataDir) {
		if !needed[path] && !isNew(path) && !strings.HasSuffix(path, "/log/SYNCED") { // which a log can do without
			s.fail("the file %s has leaked", path)
		}
		delete(needed, path)
	}
	for path := range needed {
		s.fail("the file %s is missing", path)
	}
}

// noteNeeded adds the files that a shard's head and log lead to.
func (s *simulation) noteNeeded(disk *faultfs.FS, root string, needed map[string]bool) {
	objects := root + "/objects/"
	var noteManifest func(name string) uint64
	noteManifest = func(name string) (sequence uint64) {
		data, release, err := disk.Map(objects + name)
		s.check(err)
		defer release()
		m, err := shard.DecodeManifest(name, data)
		s.check(err)
		needed[objects+name] = true
		for _, stored := range m.Rows {
			for _, segment := range stored.Segments {
				needed[objects+segment.Name] = true
				for _, index := range segment.Indexes {
					needed[objects+index] = true
				}
			}
		}
		for _, pin := range m.Pins {
			noteManifest(pin.Manifest)
		}
		return m.Sequence
	}

	var saved uint64
	newest, _, err := shard.NewestManifest(s.t.Context(), dir.ViewHead(disk, root+"/HEAD"))
	s.check(err)
	if needed[root+"/HEAD"] = true; newest != "" {
		saved = noteManifest(newest)
	}
	_, _, verdicts := file.Verify(disk, root+"/log", func(sequence uint64, record []byte) error {
		segments, err := shard.FilesOfRecord(sequence, record)
		for _, segment := range segments {
			if sequence > saved {
				needed[objects+segment.Name] = true
			}
		}
		return err
	})
	for _, v := range verdicts {
		s.check(v.Err)
		needed[v.Path] = true
	}
}
