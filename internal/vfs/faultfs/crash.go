package faultfs

import (
	"bytes"
	"cmp"
	"maps"
	"math/rand/v2"
	"slices"
)

// Reboot stops the machine if it still runs, and returns the disk as power loss left it, with no faults set.
// Each unsynced change of a name is kept or lost, in any combination; each unsynced write is kept, lost or torn.
func (f *FS) Reboot() *FS {
	return f.next(func(d *directory, random *rand.Rand) *directory {
		files, keep := maps.Clone(d.durable), fate(random)
		for _, r := range d.unsynced {
			if keep() {
				r.apply(files)
			}
		}
		byAge := func(a, b string) int { return cmp.Or(files[a].number-files[b].number, cmp.Compare(a, b)) }
		for _, name := range slices.SortedFunc(maps.Keys(files), byAge) {
			data := files[name].survivor(random)
			files[name] = &inode{data: data, durable: data, number: files[name].number, shared: true}
		}
		return &directory{files: files, durable: maps.Clone(files)}
	})
}

// Restart is like Reboot, but as if only the process had died: what was unsynced is still there, and still
// unsynced. The result takes over f's files, so f cannot be rebooted or restarted again.
func (f *FS) Restart() *FS {
	return f.next(func(d *directory, _ *rand.Rand) *directory { return d })
}

func (f *FS) next(carry func(*directory, *rand.Rand) *directory) *FS {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.stopped = true
	next := New(f.random.Uint64() + uint64(f.ops))
	next.occupied, next.inodes = maps.Clone(f.occupied), f.inodes
	for _, path := range slices.Sorted(maps.Keys(f.dirs)) {
		next.dirs[path] = carry(f.dirs[path], next.random)
	}
	return next
}

// fate decides, for a series of unsynced changes, which reached the disk.
func fate(random *rand.Rand) (keep func() bool) {
	switch random.IntN(5) {
	case 0:
		return func() bool { return false }
	case 1:
		return func() bool { return true }
	case 2:
		inOrder := true
		return func() bool {
			inOrder = inOrder && random.IntN(4) > 0
			return inOrder
		}
	}
	return func() bool { return random.IntN(2) == 0 }
}

// survivor returns what the disk holds if the unsynced edits are abandoned. Writes tear at any byte, which is
// harsher than sectors, and lets small tests meet every case.
func (n *inode) survivor(random *rand.Rand) []byte {
	if len(n.unsynced) == 0 {
		n.shared = true
		return n.durable
	}
	contents, keep := bytes.Clone(n.durable), fate(random)
	for _, e := range n.unsynced {
		if e.data == nil && keep() {
			contents = e.apply(contents)
		}
		for done := 0; done < len(e.data); {
			end := min(done+1+random.IntN(len(e.data)), len(e.data))
			if keep() {
				contents = edit{e.offset + done, e.data[done:end]}.apply(contents)
			}
			done = end
		}
	}
	if len(contents) < len(n.data) && random.IntN(2) == 0 {
		contents = edit{offset: len(n.data)}.apply(contents) // the size arrived and the data did not
	}
	return contents
}
