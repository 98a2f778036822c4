package backup

import (
	"context"
	"errors"
	"io"
	"maps"
	"math/bits"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/millrace-db/millrace/internal/catalog"
	"github.com/millrace-db/millrace/internal/index"
	"github.com/millrace-db/millrace/internal/segment"
	"github.com/millrace-db/millrace/internal/shard"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/store"
	"github.com/millrace-db/millrace/internal/table"
)

const (
	partitions = 4096

	// So many objects are under way at once. That hides a store's latency, and bounds the memory that they take.
	transfers = 4
)

// CheckShardCount accepts the numbers of shards that a database can have.
func CheckShardCount(n int) error {
	if n < 1 || n > partitions || bits.OnesCount(uint(n)) != 1 {
		return sqlerr.New(sqlerr.InvalidParameterValue, "%d shards is not a power of two up to %d", n, partitions)
	}
	return nil
}

// inParallel runs tasks 0 to n-1 under sqlerr.Guard, until one fails.
func inParallel(ctx context.Context, n int, task func(ctx context.Context, i int) error) error {
	group, running := errgroup.WithContext(ctx)
	group.SetLimit(transfers)
	for i := 0; i < n && running.Err() == nil; i++ {
		group.Go(func() error { return sqlerr.Guard(func() error { return task(running, i) }) })
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return ctx.Err()
}

var errMissing = errors.New("missing")

// open is the store's Open, for an object that should be there.
func (p Place) open(ctx context.Context, name string) (data []byte, release func(), err error) {
	if data, release, err = p.Open(ctx, name); errors.Is(err, store.ErrNotFound) {
		return nil, nil, sqlerr.New(sqlerr.DataCorrupted, "file %s is %w", p.Prefix+name, errMissing)
	}
	return data, release, err
}

// Read lends an object's bytes to use, under sqlerr.Guard.
func (p Place) Read(ctx context.Context, name string, use func(path string, data []byte) error) error {
	data, release, err := p.open(ctx, name)
	if err != nil {
		return err
	}
	defer release()
	return sqlerr.Guard(func() error { return use(p.Prefix+name, data) })
}

func (p Place) readManifest(ctx context.Context, name string) (m *shard.Manifest, err error) {
	err = p.Read(ctx, name, func(path string, data []byte) (err error) {
		m, err = decodeManifest(path, data)
		return err
	})
	return m, err
}

// decodeManifest also blames the manifest for a name that no object can have.
func decodeManifest(path string, data []byte) (*shard.Manifest, error) {
	m, err := shard.DecodeManifest(path, data)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, stored := range m.Rows {
		for _, s := range stored.Segments {
			names = slices.AppendSeq(append(names, s.Name), maps.Values(s.Indexes))
		}
	}
	if err := checkNames(path, names); err != nil {
		return nil, err
	}
	return m, nil
}

// checkNames is given the objects that the file at path refers to.
func checkNames(path string, names []string) error {
	for _, name := range names {
		if err := store.CheckName(name); err != nil {
			return sqlerr.Corrupt(path, "%v", err)
		}
	}
	return nil
}

// put stores an object whole, or not at all, and returns its size.
func put(ctx context.Context, to store.Store, name string, write func(io.Writer) error) (bytes int, _ error) {
	w, err := to.Create(ctx, name)
	if err != nil {
		return 0, err
	}
	defer w.Abort()
	counted := &counter{to: w}
	if err := write(counted); err != nil {
		return 0, err
	}
	return counted.bytes, w.Commit()
}

type counter struct {
	to    io.Writer
	bytes int
}

func (c *counter) Write(p []byte) (int, error) {
	c.bytes += len(p)
	return c.to.Write(p)
}

func putBytes(ctx context.Context, to store.Store, name string, data []byte) error {
	_, err := put(ctx, to, name, func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	})
	return err
}

// verify checks every byte of an object whose name tells its format. Unless rows is 0, a segment must have so many.
func verify(path string, rows int, data []byte) (err error) {
	switch {
	case shard.SegmentObject.Names(path):
		return verifySegment(path, rows, data)
	case shard.IndexObject.Names(path):
		return index.Verify(path, rows, data)
	case shard.ManifestObject.Names(path):
		_, err = decodeManifest(path, data)
	}
	return err
}

func verifySegment(path string, rows int, data []byte) error {
	s, err := segment.Open(path, data)
	if err != nil {
		return err
	}
	if rows != 0 && s.Rows() != rows {
		return sqlerr.Corrupt(path, "it has %d rows, and should have %d", s.Rows(), rows)
	}
	return s.Verify()
}

// lasting returns a catalog without the temporary schemas, whose sessions no restored database has.
func lasting(c *catalog.Catalog) (*catalog.Catalog, error) {
	return c.Apply(c.DropSchemas(func(s catalog.Schema) bool { return s.Temporary }))
}

// keptSegments returns those of a manifest that a backup holds: all but those of feeds and of temporary tables.
func keptSegments(m *shard.Manifest) (kept []table.StoredPart, _ error) {
	c, err := lasting(m.Catalog)
	if err != nil {
		return nil, err
	}
	for _, def := range c.Tables {
		if def.Role != catalog.Feed {
			kept = append(kept, m.Rows[def.ID].Segments...)
		}
	}
	return kept, nil
}
