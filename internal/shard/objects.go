package shard

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"slices"
	"strings"
	"sync"

	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/store"
	"github.com/millrace-db/millrace/internal/store/cache"
	"github.com/millrace-db/millrace/internal/table"
	"github.com/millrace-db/millrace/internal/vfs"
)

const (
	segmentSuffix  = ".seg"
	indexSuffix    = ".index"
	manifestSuffix = ".manifest"
)

// objects counts who needs each segment and index file: snapshots, Writers, retained checkpoints, and records that
// could be replayed. When nobody does, the file is unmapped, and an owner deletes it.
type objects struct {
	store   store.Store
	shared  bool // with other processes, so all may create, and only a sweep deletes
	reserve *vfs.Share

	mu      sync.Mutex
	open    map[string]*object
	logged  []loggedFile
	owner   bool
	garbage []string

	garbageDue signal
	collecting sync.Mutex
}

type object struct {
	file    *table.File
	unmap   func()
	holders int
	spared  bool // a record or manifest that this process knows nothing of may name it
}

type loggedFile struct {
	replica  *Shard
	sequence uint64
	file     *table.File
}

func newObjects(s store.Store, shared bool) *objects {
	return &objects{store: s, shared: shared, open: map[string]*object{}, garbageDue: make(signal, 1)}
}

// put stores an object whole, or not at all.
func (o *objects) put(ctx context.Context, name string, write func(io.Writer) error) (err error) {
	defer func() { o.reserve.Note(err) }()
	o.mu.Lock()
	owner := o.owner
	o.mu.Unlock()
	if !owner && !o.shared {
		return errClosed
	}
	w, err := o.store.Create(ctx, name)
	if err != nil {
		return err
	}
	defer w.Abort()
	if err := sqlerr.Guard(func() error { return write(o.reserve.Yielding(ctx, w)) }); err != nil {
		return err
	}
	if err = w.Commit(); err != nil {
		o.discard(name)
	}
	return err
}

// create stores a new segment and returns it, held.
func (o *objects) create(ctx context.Context, rows int, write func(context.Context, io.Writer) error) (*table.File, error) {
	return o.createNamed(ctx, store.UniqueName(segmentSuffix), rows, write)
}

func (o *objects) createNamed(ctx context.Context, name string, rows int, write func(context.Context, io.Writer) error) (*table.File, error) {
	if err := o.put(ctx, name, func(w io.Writer) error { return write(ctx, w) }); err != nil {
		return nil, err
	}
	file := o.openFile(ctx, name, rows)
	if err := file.Written(); err != nil {
		o.release([]*table.File{file})
		return nil, err
	}
	return file, nil
}

// openFile returns a segment or an index file, held. If it cannot be opened, the File says why to those who read it.
func (o *objects) openFile(ctx context.Context, name string, rows int) *table.File {
	if file := o.holdOrAdd(name, nil); file != nil {
		return file
	}
	if from, cached := o.store.(*cache.Store); cached {
		file := table.RemoteFile(from, name, rows, strings.HasSuffix(name, indexSuffix))
		return o.holdOrAdd(name, &object{file: file, unmap: func() { from.Unmap(name) }})
	}
	fresh := &object{unmap: func() {}}
	switch data, unmap, err := o.store.Open(ctx, name); {
	case errors.Is(err, store.ErrNotFound):
		fresh.file = table.BrokenFile(name, rows, sqlerr.Corrupt(name, "it is missing"))
	case err != nil:
		fresh.file = table.BrokenFile(name, rows, sqlerr.New(sqlerr.From(err).Code, "could not open file %s: %w", name, err))
	case strings.HasSuffix(name, indexSuffix):
		fresh.file, fresh.unmap = table.OpenIndexFile(name, rows, data), unmap
	default:
		fresh.file, fresh.unmap = table.OpenFile(name, rows, data), unmap
	}
	file := o.holdOrAdd(name, fresh)
	if file != fresh.file {
		fresh.unmap()
	}
	return file
}

// holdOrAdd holds the open object of that name, or else fresh if it is not nil.
func (o *objects) holdOrAdd(name string, fresh *object) *table.File {
	o.mu.Lock()
	defer o.mu.Unlock()
	obj := o.open[name]
	if obj == nil {
		if obj = fresh; obj == nil {
			return nil
		}
		o.open[name] = obj
	}
	obj.holders++
	return obj.file
}

// openLogged returns a segment that a record names, held until releaseLogged passes that record.
func (o *objects) openLogged(ctx context.Context, replica *Shard, sequence uint64, name string, rows int) *table.File {
	file := o.openFile(ctx, name, rows)
	o.mu.Lock()
	defer o.mu.Unlock()
	o.logged = append(o.logged, loggedFile{replica, sequence, file})
	return file
}

func (o *objects) releaseLogged(replica *Shard, through uint64) {
	var done []*table.File
	o.mu.Lock()
	o.logged = slices.DeleteFunc(o.logged, func(l loggedFile) bool {
		passed := l.replica == replica && l.sequence <= through
		if passed {
			done = append(done, l.file)
		}
		return passed
	})
	o.mu.Unlock()
	o.release(done)
}

// hold adds a holder to each file. It does nothing and returns false if one has none left.
func (o *objects) hold(files []*table.File) bool {
	if len(files) == 0 {
		return true
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	if slices.ContainsFunc(files, func(f *table.File) bool { return o.open[f.Name] == nil }) {
		return false
	}
	for _, f := range files {
		o.open[f.Name].holders++
	}
	return true
}

func (o *objects) release(files []*table.File) {
	if len(files) == 0 {
		return
	}
	var unused []*object
	o.mu.Lock()
	for _, f := range files {
		obj := o.open[f.Name]
		if obj.holders--; obj.holders == 0 {
			delete(o.open, f.Name)
			unused = append(unused, obj)
		}
	}
	o.mu.Unlock()
	for _, obj := range unused {
		if obj.unmap(); !obj.spared {
			o.discard(obj.file.Name)
		}
	}
}

func (o *objects) isHeld(name string) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.open[name] != nil
}

// spare keeps held files in the store until the next Open, which can tell whether the log names them.
func (o *objects) spare(files []*table.File) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, f := range files {
		o.open[f.Name].spared = true
	}
}

// discard has an owner delete an object soon.
func (o *objects) discard(name string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.owner {
		o.garbage = append(o.garbage, name)
		o.garbageDue.raise()
	}
}

// own deletes every manifest but those given and, unless it is to spare them all, the segments that nobody holds.
// It lets garbage be deleted from now on.
func (o *objects) own(ctx context.Context, manifests []string, spare bool) error {
	names, err := o.store.List(ctx, "")
	if err != nil {
		return err
	}
	o.mu.Lock()
	o.owner = true
	for _, obj := range o.open {
		obj.spared = spare
	}
	for _, name := range names {
		if (strings.HasSuffix(name, segmentSuffix) || strings.HasSuffix(name, indexSuffix)) && o.open[name] == nil && !spare ||
			strings.HasSuffix(name, manifestSuffix) && !slices.Contains(manifests, name) {
			o.garbage = append(o.garbage, name)
		}
	}
	o.mu.Unlock()
	o.collect(ctx)
	return nil
}

// disown stops all creating and deleting.
func (o *objects) disown() {
	o.collecting.Lock()
	defer o.collecting.Unlock()
	o.mu.Lock()
	defer o.mu.Unlock()
	o.owner, o.garbage = false, nil
}

// collect deletes the garbage. What it cannot delete is swept by the next Open.
func (o *objects) collect(ctx context.Context) {
	o.collecting.Lock()
	defer o.collecting.Unlock()
	o.mu.Lock()
	garbage := o.garbage
	o.garbage = nil
	o.mu.Unlock()
	for _, name := range garbage {
		if err := o.store.Delete(context.WithoutCancel(ctx), name); err != nil {
			slog.Warn("an unused file could not be deleted", "file", name, "cause", err)
		}
	}
}

func (o *objects) keepCollecting(ctx context.Context) {
	for {
		select {
		case <-o.garbageDue:
			o.collect(ctx)
		case <-ctx.Done():
			return
		}
	}
}
