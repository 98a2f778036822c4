package shard

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/millrace-db/millrace/internal/store"
)

// In a cluster no process knows who else reads an object, or is about to commit one. So objects are deleted by their
// age, and by how long ago the head left the manifests which name them. That is safe on any replica, also on an owner that
// has been replaced.

const (
	// An object that no manifest ever named is kept this long, since a write may still commit it.
	orphanAge = 25 * time.Hour
	// The rest is for clocks that differ.
	longestWrite = orphanAge - time.Hour
)

// A listing is what a sweep needs of a manifest.
type listing struct {
	sequence    uint64
	files, pins []string
}

// A sighting is what the head named at some moment. A manifest's own time cannot tell when it was committed, or if it was.
type sighting struct {
	head string
	at   time.Time
}

// A sweeper remembers the manifests that it has read, as they never change.
type sweeper struct {
	*Shard
	read      map[string]listing
	sightings []sighting // oldest first
}

func (s *Shard) keepSweeping(ctx context.Context) {
	w := &sweeper{Shard: s, read: map[string]listing{}}
	for {
		select {
		case <-time.After(s.config.Grace / 4):
			s.report(ctx, "deleting garbage", w.sweep(ctx, time.Now))
		case <-ctx.Done():
			return
		}
	}
}

// sweep deletes the manifests that were replaced before the grace period, the files and records that only they needed,
// and orphans. It deletes nothing if it cannot read something.
func (w *sweeper) sweep(ctx context.Context, clock func() time.Time) error {
	oldest, err := w.oldestInUse(ctx, clock)
	if err != nil || !isManifest(oldest) {
		return err
	}
	base, err := w.listingOf(ctx, oldest)
	if err != nil {
		return err
	}
	// The log after that manifest may name any object that was not too old to commit when the manifest was made.
	settled := clock()
	if last, err := w.config.Log.Last(ctx); err != nil {
		return err
	} else if last > base.sequence {
		settled, _ = store.MadeAt(oldest)
	}
	names, err := w.config.Store.List(ctx, "")
	if err != nil {
		return err
	}
	var files, retained, replaced []string
	for _, name := range names {
		if !strings.HasSuffix(name, manifestSuffix) {
			if made, ok := store.MadeAt(name); ok && settled.Sub(made) > orphanAge {
				files = append(files, name)
			}
			continue
		}
		switch c, err := w.listingOf(ctx, name); {
		case err != nil:
			return err
		case c.sequence >= base.sequence:
			retained = append(retained, name)
		default:
			files, replaced = append(files, c.files...), append(replaced, name)
		}
	}
	kept, err := w.mark(ctx, append(retained, oldest))
	if err != nil {
		return err
	}
	slices.Sort(files)
	for _, name := range append(slices.Compact(files), replaced...) { // those last, so that a pass can be cut short
		if _, stored := slices.BinarySearch(names, name); !stored || kept[name] || w.objects.isHeld(name) {
			continue
		}
		if err := w.config.Store.Delete(ctx, name); err != nil {
			return err
		}
		delete(w.read, name)
	}
	return w.config.Log.Truncate(ctx, base.sequence+1)
}

// oldestInUse returns what the head named a grace period ago, or "" if the sweeper has not watched it for that long.
func (w *sweeper) oldestInUse(ctx context.Context, clock func() time.Time) (string, error) {
	head, err := w.config.Head.Load(ctx)
	if err != nil {
		return "", err
	}
	now := clock()
	w.sightings = append(w.sightings, sighting{head, now})
	recent := slices.IndexFunc(w.sightings, func(s sighting) bool { return now.Sub(s.at) < w.config.Grace })
	if recent < 1 {
		return "", nil
	}
	w.sightings = w.sightings[recent-1:]
	return w.sightings[0].head, nil
}

// mark returns all that some manifests name, themselves included.
func (w *sweeper) mark(ctx context.Context, manifests []string) (map[string]bool, error) {
	kept := map[string]bool{}
	for i := 0; i < len(manifests); i++ {
		c, err := w.listingOf(ctx, manifests[i])
		if err != nil {
			return nil, err
		}
		kept[manifests[i]] = true
		for _, name := range c.files {
			kept[name] = true
		}
		for _, pin := range c.pins {
			if !kept[pin] {
				kept[pin], manifests = true, append(manifests, pin)
			}
		}
	}
	return kept, nil
}

func (w *sweeper) listingOf(ctx context.Context, name string) (listing, error) {
	if c, known := w.read[name]; known {
		return c, nil
	}
	m, err := readManifest(ctx, w.config.Store, name)
	if err != nil {
		return listing{}, err
	}
	c := listing{sequence: m.Sequence}
	for _, stored := range m.Rows {
		for _, part := range stored.Segments {
			c.files = append(c.files, part.Name)
			for _, index := range part.Indexes {
				c.files = append(c.files, index)
			}
		}
	}
	for _, pin := range m.Pins {
		c.pins = append(c.pins, pin.Manifest)
	}
	w.read[name] = c
	return c, nil
}
