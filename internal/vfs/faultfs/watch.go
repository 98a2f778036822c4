package faultfs

import (
	"maps"
	"slices"
)

// A Moment is the disk just before an operation changes it. It lasts until the watcher returns.
type Moment struct {
	Op, Path string
	fs       *FS
}

// Watch has each changing operation call watcher first, and returns f. Calls do not overlap, and must not use f.
func (f *FS) Watch(watcher func(Moment)) *FS {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.watcher = watcher
	return f
}

// Fail makes the operation fail with EIO. A write stores a part of its bytes, a sync fails as for FailSyncAt, and any
// other does nothing.
func (m Moment) Fail() { m.fs.failAt = m.fs.ops }

// Copy returns a machine that has stopped at this moment, for Reboot or Restart. The original goes on, so one run of a
// workload gives all of its crash points.
func (m Moment) Copy(seed uint64) *FS {
	twins := map[*inode]*inode{nil: nil}
	twin := func(n *inode) *inode {
		if _, copied := twins[n]; !copied {
			n.shared = true
			twins[n] = new(*n)
		}
		return twins[n]
	}
	twinsOf := func(files map[string]*inode) map[string]*inode {
		files = maps.Clone(files)
		for name, n := range files {
			files[name] = twin(n)
		}
		return files
	}
	c := New(seed)
	c.stopped, c.inodes, c.occupied = true, m.fs.inodes, maps.Clone(m.fs.occupied)
	for path, d := range m.fs.dirs {
		unsynced := slices.Clone(d.unsynced)
		for i := range unsynced {
			unsynced[i].node = twin(unsynced[i].node)
		}
		c.dirs[path] = &directory{files: twinsOf(d.files), durable: twinsOf(d.durable), unsynced: unsynced}
	}
	return c
}
