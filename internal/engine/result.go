package engine

import (
	"context"
	"iter"
	"slices"
	"strconv"

	"github.com/millrace-db/millrace/internal/plan"
	"github.com/millrace-db/millrace/internal/sqlerr"
	"github.com/millrace-db/millrace/internal/types"
	"github.com/millrace-db/millrace/internal/vector"
)

var errResultClosed = sqlerr.New(sqlerr.InvalidCursorName, "the result was closed, or its transaction has ended")

// A Result is the outcome of one statement. It holds a snapshot until it is closed or read to its end.
type Result struct {
	Columns []Column // nil unless the statement returns rows

	tag    string
	counts bool // the tag ends in the number of rows
	rows   int64
	text   *vector.Batch // all the rows of SHOW or EXPLAIN, until they are read
	err    error

	// While a query runs:
	x     *execution
	query int // its number within its transaction, or 0
	next  func() (*vector.Batch, error, bool)
	stop  func()
	flat  vector.Batch
}

// setText makes the result the given cells, row after row.
func (r *Result) setText(tag string, cells []string) {
	width := len(r.Columns)
	r.tag, r.text = tag, vector.NewBatch(slices.Repeat([]types.Type{types.Text.Type()}, width))
	r.text.Len = len(cells) / width
	for i, cell := range cells {
		vector.Push(r.text.Cols[i%width], cell)
	}
}

// open makes the result the rows of a plan, which runs as a coroutine whenever the reader asks for more.
func (r *Result) open(x *execution, node plan.Node) {
	r.x, r.counts, x.result = x, true, r
	r.next, r.stop = iter.Pull2(func(yield func(*vector.Batch, error) bool) {
		err := sqlerr.Guard(func() error {
			return x.run(node, func(batch *vector.Batch) error {
				if r.flat.Flatten(batch); batch.Len > 0 && !yield(&r.flat, nil) {
					return context.Canceled
				}
				return nil
			})
		})
		if err != nil {
			yield(nil, err)
		}
	})
	s := x.session
	if s.results = append(s.results, r); s.txn != nil {
		r.query = s.txn.queries
	}
}

// Next returns the next rows, or nil after the last. The batch is Flat, not empty, and borrowed until the next
// call or Close. Its strings may lie in mapped files, so read it under sqlerr.Guard.
func (r *Result) Next() (*vector.Batch, error) {
	batch, err := r.text, r.err
	if r.text = nil; r.next != nil {
		err = r.x.step(func() (err error) {
			if r.query > 0 && r.x.session.txn.failed {
				return errFailedTransaction
			}
			if err = r.x.ctx.Err(); err == nil {
				batch, err, _ = r.next()
			}
			return err
		})
	}
	if batch == nil {
		r.finish(err)
		return nil, err
	}
	r.rows += int64(batch.Len)
	return batch, nil
}

// Rows returns the number of rows that were written, or returned so far.
func (r *Result) Rows() int64 { return r.rows }

// Tag returns PostgreSQL's command tag, such as "INSERT 0 3". A query's is complete after its last row.
func (r *Result) Tag() string {
	switch {
	case !r.counts:
		return r.tag
	case r.tag == "INSERT":
		return "INSERT 0 " + strconv.FormatInt(r.rows, 10)
	}
	return r.tag + " " + strconv.FormatInt(r.rows, 10)
}

// Close stops the query and releases its snapshot. It may be called twice.
func (r *Result) Close() { r.finish(errResultClosed) }

// finish stops a running query. Later calls of Next return err.
func (r *Result) finish(err error) {
	if r.next == nil {
		return
	}
	r.x.cancel(nil)
	r.stop()
	r.x.close()
	s := r.x.session
	s.results = slices.DeleteFunc(s.results, func(open *Result) bool { return open == r })
	r.next, r.stop, r.flat, r.err = nil, nil, vector.Batch{}, err
}
