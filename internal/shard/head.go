package shard

import (
	"context"
	"io"
	"slices"

	"github.com/millrace-db/millrace/internal/sqlerr"
)

// startHead writes the head of a new shard, and refuses a shard that has lost its head.
func (s *Shard) startHead(ctx context.Context) error {
	if name, err := s.config.Head.Load(ctx); err != nil || name != "" {
		return err
	}
	last, err := s.config.Log.Last(ctx)
	if err != nil {
		return err
	}
	names, err := s.config.Store.List(ctx, "")
	if err != nil {
		return err
	}
	if last > 0 || len(names) > 0 {
		return sqlerr.New(sqlerr.DataCorrupted, "the HEAD of a shard that holds data is missing").
			WithHint("Nothing was deleted. Put it back, or restore the whole data directory from one backup.")
	}
	return s.config.Head.Swap(ctx, "", noManifest)
}

func (s *Shard) putManifest(ctx context.Context, name string, saved *Manifest) error {
	return s.objects.put(ctx, name, func(w io.Writer) error {
		data, err := saved.encode()
		if err == nil {
			_, err = w.Write(data)
		}
		return err
	})
}

func (s *Shard) commitManifest(ctx context.Context, saved *Manifest, c checkpoint) error {
	if err := s.putManifest(ctx, c.name, saved); err != nil {
		return err
	}
	s.announce(func() { s.pressure.manifestBytes = int64(saved.size) })
	err := s.config.Head.Swap(ctx, s.head, c.name)
	if c.doubtful = err != nil; err == nil {
		s.head = c.name
	}
	s.objects.hold(c.files)
	holdPins(c.pins)
	s.checkpoints = append(s.checkpoints, c)
	return err
}

// settleHead completes a swap that returned an error, whether or not it moved the head. Until then no further
// manifest is written, as each would have to be kept.
func (s *Shard) settleHead(ctx context.Context) error {
	newest := &s.checkpoints[len(s.checkpoints)-1]
	if !newest.doubtful {
		return nil
	}
	name, err := s.config.Head.Load(ctx)
	if err == nil && name != newest.name {
		err = s.config.Head.Swap(ctx, s.head, newest.name)
	}
	if err == nil {
		s.head, newest.doubtful = newest.name, false
	}
	return err
}

// trim drops the checkpoints that are not retained, and the log that only they needed.
func (s *Shard) trim(ctx context.Context) error {
	s.retire(max(0, len(s.checkpoints)-1-s.config.retainCheckpoints))
	oldest := s.checkpoints[0].sequence
	if s.objects.releaseLogged(s, oldest); s.config.shared { // other replicas may still need it
		return nil
	}
	return s.config.Log.Truncate(context.WithoutCancel(ctx), oldest+1)
}

// retire lets go of the n oldest checkpoints.
func (s *Shard) retire(n int) {
	for _, c := range s.checkpoints[:n] {
		if s.release(c); isManifest(c.name) {
			s.objects.discard(c.name)
		}
	}
	s.checkpoints = slices.Delete(s.checkpoints, 0, n)
}
