package cli

import (
	"cmp"
	"context"
	"os"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/millrace-db/millrace"
	"github.com/millrace-db/millrace/internal/bridge"
	"github.com/millrace-db/millrace/internal/fileformat"
)

const (
	longestPart      = time.Minute // bounds the work that a crash undoes when rows come slowly
	finishingAtATime = 8
)

// writeParts exports the rows that the folder lacks. If it is stopped, it still finishes the files that are under way.
func writeParts(ctx context.Context, db *millrace.DB, r *scanRequest, folder *scanFolder) error {
	tokens, err := folder.state.tokens()
	if err != nil {
		return err
	}
	work := millrace.Work{Tokens: tokens, Workers: r.workers, ChunkRows: cmp.Or(r.chunkRows, millrace.WholeSplit), Async: 1}
	if earlier := folder.state.Rows; isTerminal(os.Stderr) {
		defer bar.clear()
		work.Progress = func(done millrace.Summary, left int) {
			bar.show(int64(len(tokens)-left+done.Splits), int64(len(tokens)), earlier+done.Rows)
		}
	}
	writers := make([]partWriter, r.workers)
	_, _, err = millrace.Run(ctx, db, work, millrace.Processor[partWriter]{
		Init: func(worker int) *partWriter {
			writers[worker] = partWriter{folder: folder, format: r.Format, fileRows: int64(r.fileRows)}
			return &writers[worker]
		},
		Add: (*partWriter).add,
	})
	var finishing errgroup.Group
	finishing.SetLimit(finishingAtATime)
	for i := range writers {
		finishing.Go(writers[i].finish)
	}
	if err := cmp.Or(err, finishing.Wait()); err != nil {
		return err
	}
	if folder.state.Files == 0 {
		return writeEmptyPart(ctx, db, folder)
	}
	return folder.sync()
}

// writeEmptyPart leaves the columns of a scan that has no rows.
func writeEmptyPart(ctx context.Context, db *millrace.DB, folder *scanFolder) error {
	chunk, err := db.Chunk(ctx, folder.state.Scan, 1)
	if err != nil {
		return err
	}
	defer chunk.Close()
	w := partWriter{folder: folder, format: folder.state.Format}
	if err := w.open(chunk); err != nil {
		w.discard()
		return err
	}
	return w.finish()
}

// A partWriter puts one worker's chunks into one file after another.
type partWriter struct {
	folder   *scanFolder
	format   fileformat.Format
	fileRows int64

	// The part that is under way. Without a file it has no rows, but may have come to the end of empty splits.
	reached map[int]millrace.Token
	rows    int64
	file    *os.File
	out     *output
	opened  time.Time
}

func (w *partWriter) add(split int, chunk *millrace.Chunk) error {
	if err := w.write(chunk); err != nil {
		w.discard()
		return err
	}
	if w.reached == nil {
		w.reached = map[int]millrace.Token{}
	}
	if w.reached[split] = chunk.Token(); w.file != nil && (w.rows >= w.fileRows || time.Since(w.opened) > longestPart) {
		return w.finish()
	}
	return nil
}

func (w *partWriter) write(chunk *millrace.Chunk) error {
	_, next := bridge.Read(chunk)
	for batch := next(); batch != nil; batch = next() {
		if w.file == nil {
			if err := w.open(chunk); err != nil {
				return err
			}
		}
		if err := w.out.result.Write(batch); err != nil {
			return err
		}
		w.rows += int64(batch.Len)
	}
	return chunk.Err()
}

func (w *partWriter) open(chunk *millrace.Chunk) (err error) {
	if w.file, err = w.folder.newDraft(); err != nil {
		return err
	}
	columns, _ := bridge.Read(chunk)
	w.out, w.opened = newOutput(w.file, w.format, false), time.Now()
	return w.out.start(columns, time.UTC)
}

// finish commits the part that is under way, if there is one.
func (w *partWriter) finish() error {
	draft := ""
	if w.file != nil {
		if err := cmp.Or(w.out.end(""), w.file.Sync(), w.file.Close()); err != nil {
			w.discard()
			return err
		}
		draft = w.file.Name()
	} else if len(w.reached) == 0 {
		return nil
	}
	defer w.reset()
	return w.folder.commit(draft, w.rows, w.reached)
}

// discard forgets the part that is under way. The next run reads its rows again.
func (w *partWriter) discard() {
	if w.file != nil {
		_ = w.file.Close()
		_ = os.Remove(w.file.Name()) // or else the next run does
	}
	w.reset()
}

func (w *partWriter) reset() { w.reached, w.rows, w.file, w.out = nil, 0, nil, nil }
