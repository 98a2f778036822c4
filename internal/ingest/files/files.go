// Package files is the one way in for rows that lie in files: it finds the files that paths stand for, undoes their
// compression, picks a reader for each, and reads them all as if they were one.
//
// Rows come in the order of the files and of their lines, although all cores work on them. A file is open only
// while it is being read. A damaged or cut-off file ends a pass with an error, so a caller that commits after
// the pass never loads a part of one.
package files

import (
	"context"
	"regexp"
	"slices"
	"sync"

	"github.com/millrace-db/millrace/internal/ingest"
	"github.com/millrace-db/millrace/internal/sqlerr"
)

// maxWarnings keeps what is true of each of many files from burying the result.
const maxWarnings = 50

// Files are the inputs of one load or one query, in the order in which later rows replace earlier ones.
type Files struct {
	opts    *ingest.Options
	list    lister
	spool   ingest.Spool
	stored  []*ingest.Input
	members []member
	empty   []string // the names of the inputs that have no bytes

	// These are set by Fields.
	columns   []Column
	dateOrder string // that some inputs show and none contradicts
}

// A lister returns files as they are stored.
type lister func(context.Context, *ingest.Options, *ingest.Spool) ([]*ingest.Input, error)

type member struct {
	*ingest.Input
	reader ingest.Reader
}

// Open finds the files that paths stand for, and the format of each. A path is a file, a folder, a glob, "-" for
// standard input, or any of the first three after s3://. The Files take opts over, and call its Warn and its
// Progress one at a time, from any goroutine.
func Open(ctx context.Context, paths []string, opts *ingest.Options, access ingest.Access) (*Files, error) {
	return open(ctx, opts, func(ctx context.Context, opts *ingest.Options, spool *ingest.Spool) ([]*ingest.Input, error) {
		return find(ctx, paths, opts, access, spool)
	})
}

// Of is Open for one file that the caller has at hand.
func Of(ctx context.Context, stored *ingest.Input, opts *ingest.Options) (*Files, error) {
	return open(ctx, opts, func(context.Context, *ingest.Options, *ingest.Spool) ([]*ingest.Input, error) {
		return []*ingest.Input{stored}, nil
	})
}

func open(ctx context.Context, opts *ingest.Options, list lister) (*Files, error) {
	f := &Files{opts: opts, list: list}
	if opts.Warn != nil {
		opts.Warn = rationed(opts.Warn)
	}
	var err error
	if f.stored, err = list(ctx, opts, &f.spool); err == nil {
		err = f.identify(ctx)
	}
	if err != nil {
		f.Close()
		return nil, err
	}
	return f, nil
}

// identify looks at the start of every stored file.
func (f *Files) identify(ctx context.Context) error {
	stored := f.stored
	unpackers := make([]unpacker, len(stored))
	err := inOrder(ctx, len(stored), func(int) int64 { return 1 }, func(ctx context.Context, i int, _ inTurn) error {
		unpackers[i] = unpacker{opts: f.opts, spool: &f.spool, budget: &budget{Expansion: f.opts.Expansion(stored[i])}}
		return unpackers[i].add(ctx, stored[i], 0)
	})
	if err != nil {
		return err
	}
	var skipped []string
	for _, u := range unpackers {
		u.budget.unmeasured = u.members
		f.members, f.empty, skipped = append(f.members, u.members...), append(f.empty, u.empty...), append(skipped, u.skipped...)
	}
	warnSkipped(f.opts, notData, skipped)
	warnSkipped(f.opts, "empty", f.empty)
	f.warnOfPartitions()
	return nil
}

var partitionFolder = regexp.MustCompile(`(?:^|[/:])(\w+=[^/]+)/`)

// warnOfPartitions is for the layout of Hive, Spark and pyarrow, whose files may lack the columns that name their folders.
func (f *Files) warnOfPartitions() {
	for _, m := range f.members {
		if folder := partitionFolder.FindStringSubmatch(m.Name); folder != nil {
			f.opts.Warning(sqlerr.New(sqlerr.Warning, "values in the names of folders, such as %s, are not read", folder[1]).
				WithHint("If the files lack such a column, write them again with it.").In("%s", m.Name))
			return
		}
	}
}

// rationed passes on one warning at a time, each message only for the first file, and no more than maxWarnings.
func rationed(warn func(*sqlerr.Error)) func(*sqlerr.Error) {
	var mu sync.Mutex
	var given []string
	return func(warning *sqlerr.Error) {
		mu.Lock()
		defer mu.Unlock()
		if len(given) > maxWarnings || slices.Contains(given, warning.Message) {
			return
		}
		if given = append(given, warning.Message); len(given) > maxWarnings {
			warning = sqlerr.New(sqlerr.Warning, "there are more warnings than the %d shown", maxWarnings)
		}
		warn(warning)
	}
}

// Close releases what was spooled.
func (f *Files) Close() { f.spool.Close() }

// Changed reports whether the paths now stand for other files, or for other contents. What came through a pipe
// cannot be looked at again, and has not changed.
func (f *Files) Changed(ctx context.Context) bool {
	if slices.ContainsFunc(f.stored, func(in *ingest.Input) bool { return in.Version == "" }) {
		return false
	}
	var spool ingest.Spool
	defer spool.Close()
	now, err := f.list(ctx, &ingest.Options{}, &spool)
	return err != nil || !slices.EqualFunc(f.stored, now, func(a, b *ingest.Input) bool {
		return a.Name == b.Name && a.Size == b.Size && a.Version == b.Version
	})
}
