package table

import (
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/millrace-db/millrace/internal/catalog"
	secondary "github.com/millrace-db/millrace/internal/index"
	"github.com/millrace-db/millrace/internal/segment"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/store"
	"github.com/millrace-db/millrace/internal/store/cache"
)

// A remote File lies in a cache, which may evict it between any two reads. Each read therefore holds the cached copy
// only while it runs, and returns nothing that points into it. See docs/cache.md.

const (
	firstRetryDelay = 10 * time.Millisecond
	lastRetryDelay  = time.Second
	damageRetries   = 2
)

// RemoteFile returns a segment or an index file, of which nothing is fetched until it is read.
func RemoteFile(from *cache.Store, name string, rows int, isIndex bool) *File {
	f := &File{Name: name, Rows: rows}
	f.remote = &remote{store: from, file: f, isIndex: isIndex}
	f.trust() // a probe for damage would fetch the whole table
	return f
}

// A remote is what a File keeps while it is not cached.
type remote struct {
	store   *cache.Store
	file    *File
	isIndex bool

	sizing  sync.Once
	size    atomic.Int64 // 0 until it is known
	outline atomic.Pointer[segment.Outline]
	bounds  sync.Map // blockBounds, by column id

	indexDamage atomic.Pointer[error]
	indexUnfit  atomic.Bool // its column has been widened to another kind

	opening  sync.Mutex
	resident atomic.Pointer[resident]
}

// A resident is a remote file for as long as one copy of it is mapped.
type resident struct {
	*cache.Copy
	segment  *segment.Segment
	index    *secondary.Index // in place of that, in memory of its own
	giveBack func(damaged bool)
}

// fetch returns the file's copy, held. A patient reader tries until the store is back.
func (r *remote) fetch(a access) (*cache.Copy, error) {
	ctx := a.context()
	for delay := firstRetryDelay; ; delay = min(2*delay, lastRetryDelay) {
		switch cached, err := r.store.Hold(ctx, r.file.Name); {
		case errors.Is(err, store.ErrNotFound):
			return nil, sqlerr.Corrupt(r.file.Name, "it is missing")
		case err == nil || a.patience == nil:
			return cached, err
		case ctx.Err() != nil:
			a.patience.gaveUp.Store(true)
			return nil, err
		case !errors.Is(err, cache.ErrUnavailable):
			return nil, err
		case delay == firstRetryDelay:
			slog.Warn("a logged write is waiting for the store", "cause", err)
		}
		select {
		case <-time.After(delay):
		case <-ctx.Done():
		}
	}
}

// read runs use while the file is cached.
func (r *remote) read(a access, use func(*resident) error) error {
	held, err := r.hold(a, use)
	if err == nil {
		held.Release()
	}
	return err
}

// hold is read, but leaves the copy held if it succeeds. After damage it runs use again on a new copy.
func (r *remote) hold(a access, use func(*resident) error) (*resident, error) {
	for retries := 0; ; retries++ {
		held, cached, err := r.take(a)
		if err != nil {
			return nil, err
		}
		err = sqlerr.Guard(func() (err error) {
			if held == nil {
				if held, err = r.open(cached); err != nil {
					return err
				}
			}
			return use(held)
		})
		if err == nil {
			return held, nil
		}
		again := sqlerr.Is(err, sqlerr.DataCorrupted) && cached.Doubt() && retries < damageRetries
		if cached.Release(); !again {
			return nil, err
		}
	}
}

// take returns the file's copy, held, and its resident if that is known.
func (r *remote) take(a access) (*resident, *cache.Copy, error) {
	if held := r.resident.Load(); held != nil && held.Hold() {
		return held, held.Copy, nil
	}
	cached, err := r.fetch(a)
	return nil, cached, err
}

// open returns the resident for a held copy.
func (r *remote) open(cached *cache.Copy) (_ *resident, err error) {
	r.opening.Lock()
	defer r.opening.Unlock()
	if held := r.resident.Load(); held != nil && held.Copy == cached {
		return held, nil
	}
	f, data := r.file, cached.Bytes()
	held := &resident{Copy: cached, giveBack: func(damaged bool) {
		if damaged {
			cached.Doubt()
		}
		cached.Release()
	}}
	if r.isIndex {
		if held.index, err = secondary.Open(f.Name, f.Rows, append([]byte(nil), data...)); err == nil {
			cached.Charge(len(data))
		}
	} else if held.segment, err = segment.OpenEvictable(f.Name, data, cached.Charge); err == nil {
		err = r.noteOutline(held.segment.Outline())
	}
	if err != nil {
		return nil, err
	}
	r.size.Store(int64(len(data)))
	r.resident.Store(held)
	cached.OnUnmap(func() {
		r.resident.CompareAndSwap(held, nil)
		f.dictionaries.Clear()
		f.digestOrders.Clear()
	})
	return held, nil
}

func (r *remote) noteOutline(outline *segment.Outline, err error) error {
	if err == nil {
		err = r.file.checkRows(outline.Rows())
	}
	if err == nil {
		r.outline.CompareAndSwap(nil, outline)
	}
	return err
}

// ranges returns a way to read a little of the file without fetching it all, or nil if that is no gain or cannot be done.
// If it fails, the whole file tells an outage from damage.
func (r *remote) ranges(a access) segment.RangeReader {
	if r.size.Load() == 0 || !r.store.FetchesRanges() || r.store.Has(r.file.Name) {
		return nil
	}
	return func(offset, length int64) ([]byte, error) {
		return r.store.FetchRange(a.context(), r.file.Name, offset, length)
	}
}

// loadOutline returns the segment's outline, which is kept for good.
func (r *remote) loadOutline(a access) (_ *segment.Outline, err error) {
	if outline := r.outline.Load(); outline != nil {
		return outline, nil
	}
	if read := r.ranges(a); read == nil || r.noteOutline(segment.ReadOutline(r.file.Name, r.size.Load(), read)) != nil {
		err = r.read(a, func(*resident) error { return nil })
	}
	return r.outline.Load(), err
}

// loadBounds returns those of a column, which are kept for good.
func (r *remote) loadBounds(a access, column catalog.ColumnID) (b blockBounds, _ error) {
	if known, ok := r.bounds.Load(column); ok {
		return known.(blockBounds), nil
	}
	outline, err := r.loadOutline(a)
	if err != nil {
		return b, err
	}
	read := r.ranges(a)
	if read != nil {
		b.lowest, b.highest, err = outline.ReadBounds(column, read)
	}
	if read == nil || err != nil {
		err = r.read(a, func(held *resident) (err error) {
			b.lowest, b.highest, err = held.segment.Bounds(column)
			return err
		})
	}
	if err == nil {
		r.bounds.Store(column, b)
	}
	return b, err
}

// loadIndex returns an index file's index, or nil. An index is never needed, so nobody waits for one.
func (r *remote) loadIndex() (x *secondary.Index) {
	if r.indexDamage.Load() != nil || r.resident.Load() == nil && r.store.Ailing() && !r.store.Has(r.file.Name) {
		return nil
	}
	err := r.read(access{}, func(held *resident) error {
		x = held.index
		return x.Damage()
	})
	if err == nil {
		return x
	}
	if sqlerr.Is(err, sqlerr.DataCorrupted) || sqlerr.Is(err, sqlerr.FeatureNotSupported) { // or of a newer format
		r.indexDamage.Store(&err)
	}
	return nil
}

// settleSize sets the File's Size, once, before any reader has it. Unless a manifest lists that, it fetches the file.
func (r *remote) settleSize(a access, listed int) (err error) {
	r.sizing.Do(func() {
		if r.size.CompareAndSwap(0, int64(listed)); r.size.Load() == 0 {
			err = r.read(a, func(*resident) error { return nil })
		}
		r.file.Size = int(r.size.Load())
	})
	return err
}
